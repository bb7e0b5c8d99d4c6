//! Making and copying arrays.

use jitra_bytecode::BasicType;

use crate::heap::{self, strings};
use crate::known;
use crate::metadata::{ClassRef, Shape};
use crate::object::{ELEMENTS_OFFSET, Handle, Object, array_of};
use crate::thread::Thread;
use crate::throw::{ARRAY_INDEX, ARRAY_STORE, NEGATIVE_ARRAY_SIZE, Result, Throw};

pub fn of_class(thread: &Thread, element: ClassRef, length: usize) -> Result<Handle> {
    heap::new_array(thread, array_of(element), length)
}

/// An array with what `make` gives for each item.
pub fn build<I, H: Into<Option<Handle>>>(
    thread: &Thread,
    element: ClassRef,
    items: impl IntoIterator<Item = I>,
    mut make: impl FnMut(I) -> Result<H>,
) -> Result<Handle> {
    let items: Vec<I> = items.into_iter().collect();
    let array = of_class(thread, element, items.len())?;
    for (index, item) in items.into_iter().enumerate() {
        thread.scope(|| make(item).map(|value| array.set_element(index, value)))?;
    }
    Ok(array)
}

/// A `Class[]`.
pub fn of_mirrors(thread: &Thread, classes: impl IntoIterator<Item = ClassRef>) -> Result<Handle> {
    build(thread, known::CLASS.loaded(), classes, |class| {
        Ok(thread.mirror(class))
    })
}

/// `multianewarray`. `class` has at least as many dimensions as there are lengths.
pub fn new_multi(thread: &Thread, class: ClassRef, lengths: &[i32]) -> Result<Handle> {
    if let Some(negative) = lengths.iter().find(|&&length| length < 0) {
        return Err(NEGATIVE_ARRAY_SIZE.with(negative));
    }
    let array = heap::new_array(thread, class, lengths[0] as usize)?;
    if let (Some(element), inner @ [_, ..]) = (class.element, &lengths[1..]) {
        for index in 0..array.length() {
            thread.scope(|| {
                new_multi(thread, element, inner).map(|row| array.set_element(index, row))
            })?;
        }
    }
    Ok(array)
}

/// `System.arraycopy`. It never collects.
#[inline]
pub fn copy(source: Object, from: i32, target: Object, to: i32, count: i32) -> Result<()> {
    let (source_class, target_class) = (source.class(), target.class());
    let are_alike = source_class == target_class && source_class.is_array()
        || source_class.shape == Shape::ReferenceArray
            && target_class.shape == Shape::ReferenceArray;
    if !are_alike {
        return Err(mismatch(source_class, target_class));
    }
    let fits = |start: i32, array: Object| start as usize + count as usize <= array.length();
    if from | to | count < 0 || !fits(from, source) || !fits(to, target) {
        return Err(out_of_bounds(source, from, target, to, count));
    }
    let (from, to, count) = (from as usize, to as usize, count as usize);
    let mut storable = count;
    if source_class != target_class
        && !source_class.is_subtype_of(target_class)
        && let Some(element) = target_class.element
    {
        // Each element is read once, so that a racing store cannot slip past the check.
        storable = (0..count)
            .take_while(|index| {
                let value = source.slot(ELEMENTS_OFFSET + (from + index) * 4).load();
                let fits = value.is_none_or(|value| value.class().is_subtype_of(element));
                if fits {
                    target.slot(ELEMENTS_OFFSET + (to + index) * 4).store(value);
                }
                fits
            })
            .count();
    } else {
        source.copy_elements(from, target, to, count);
    }
    if storable < count {
        return Err(element_mismatch(source_class, target_class));
    }
    Ok(())
}

fn kind_name(array: ClassRef) -> &'static str {
    match array.element.map(|element| element.basic_type) {
        Some(BasicType::Reference) | None => "object array",
        Some(primitive) => primitive.name(),
    }
}

#[cold]
fn mismatch(source: ClassRef, target: ClassRef) -> Throw {
    ARRAY_STORE.with(if !source.is_array() {
        format!("arraycopy: source type {source} is not an array")
    } else if !target.is_array() {
        format!("arraycopy: destination type {target} is not an array")
    } else {
        let (source, target) = (kind_name(source), kind_name(target));
        format!("arraycopy: type mismatch: can not copy {source}[] into {target}[]")
    })
}

#[cold]
fn element_mismatch(source: ClassRef, target: ClassRef) -> Throw {
    let [source, target] = [source, target].map(|array| array.element.unwrap_or(array));
    ARRAY_STORE.with(if target.is_subtype_of(source) {
        format!(
            "arraycopy: element type mismatch: can not cast one of the elements of {source}[] \
             to the type of the destination array, {target}"
        )
    } else {
        format!("arraycopy: type mismatch: can not copy {source}[] into {target}[]")
    })
}

#[cold]
fn out_of_bounds(source: Object, from: i32, target: Object, to: i32, count: i32) -> Throw {
    let last = |start: i32| i64::from(start) + i64::from(count);
    let (which, index, array) = match () {
        () if from < 0 => ("source", from.into(), source),
        () if to < 0 => ("destination", to.into(), target),
        () if count < 0 => {
            return ARRAY_INDEX.with(format_args!("arraycopy: length {count} is negative"));
        }
        () if last(from) > source.length() as i64 => ("last source", last(from), source),
        () => ("last destination", last(to), target),
    };
    let (kind, length) = (kind_name(array.class()), array.length());
    ARRAY_INDEX.with(format_args!(
        "arraycopy: {which} index {index} out of bounds for {kind}[{length}]"
    ))
}

/// A `String[]`.
pub fn of_strings(
    thread: &Thread,
    texts: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<Handle> {
    build(thread, known::STRING.loaded(), texts, |text| {
        strings::new(thread, text.as_ref())
    })
}
