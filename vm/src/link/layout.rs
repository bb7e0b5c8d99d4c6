//! Where fields lie in instances and in mirrors.

use jitra_bytecode::{BasicType, Member};

use crate::object::size_of_type;

/// The offsets of a class's static fields, or of its instance fields.
pub(super) struct Layout {
    /// By field. Those of the other sort have zero.
    pub offsets: Vec<u32>,
    pub references: Vec<u32>,
    pub end: u32,
}

impl Layout {
    /// Places fields from `start` on, largest first, after filling the gap up to the next word.
    pub fn new(fields: &[Member], statics: bool, start: u32) -> Self {
        let type_of = |index: usize| BasicType::of(fields[index].descriptor);
        let size = |index: usize| size_of_type(type_of(index)) as u32;
        let mut waiting: Vec<usize> = (0..fields.len())
            .filter(|&index| fields[index].is_static() == statics)
            .collect();
        waiting.sort_by_key(|&index| std::cmp::Reverse(size(index)));

        let mut layout = Self {
            offsets: vec![0; fields.len()],
            references: Vec::new(),
            end: start,
        };
        let place = |layout: &mut Self, index: usize| {
            let offset = layout.end.next_multiple_of(size(index));
            layout.offsets[index] = offset;
            layout.end = offset + size(index);
            if type_of(index) == BasicType::Reference {
                layout.references.push(offset);
            }
        };
        while !layout.end.is_multiple_of(8)
            && let Some(fitting) = waiting
                .iter()
                .position(|&index| layout.end.is_multiple_of(size(index)))
        {
            place(&mut layout, waiting.remove(fitting));
        }
        waiting
            .into_iter()
            .for_each(|index| place(&mut layout, index));
        layout
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_fields_fill_the_gap_that_a_superclass_leaves() {
        let field = |descriptor: &'static str| Member {
            access: 0,
            name: "field".into(),
            descriptor: descriptor.into(),
            attributes: Default::default(),
        };
        let layout = Layout::new(&["Z", "J", "[I", "S", "B"].map(field), false, 13);
        assert_eq!(layout.offsets, [13, 16, 24, 14, 28]);
        assert_eq!((layout.references, layout.end), (vec![24], 29));
    }
}
