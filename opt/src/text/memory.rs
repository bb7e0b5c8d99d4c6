//! Notes on the versions of memory that each block merges and each instruction reads or defines.

use super::field_name;
use crate::analysis::{Loops, MemoryVersions, Order, Slices};
use crate::ir::{Alias, Block, Graph, Op, Table, Temp};
use crate::vm::Vm;

#[derive(Default)]
pub(super) struct MemoryNotes {
    pub of_blocks: Table<Block, Option<String>>,
    pub of_insts: Table<Temp, Option<String>>,
}

/// Classes that share a slice share its name.
fn slice_names(slices: &Slices, vm: &dyn Vm) -> Vec<String> {
    let mut names = vec![Vec::new(); slices.count()];
    names[Slices::DEFAULT].push("memory".to_owned());
    for (alias, slice) in slices.aliases() {
        names[slice].push(match alias {
            Alias::Field(field) => field_name(vm, field).replace(char::is_control, "?"),
            Alias::Element(width) => format!("{width}[]"),
            Alias::Immutable => "immutable".into(),
            Alias::Native => "native".into(),
            Alias::Raw => "raw".into(),
        });
        names[slice].sort_unstable();
    }
    names.iter().map(|shared| shared.join("+")).collect()
}

pub(super) fn notes(graph: &Graph, vm: &dyn Vm) -> MemoryNotes {
    let order = Order::new(graph);
    let loops = Loops::new(graph, &order);
    let mut memory = MemoryVersions::new(graph, &loops);
    let names = slice_names(&memory.slices, vm);
    let name = |slice: usize, versions: &[u32]| format!("{}.{}", names[slice], versions[slice]);
    let (mut notes, mut merges) = (MemoryNotes::default(), Vec::new());
    for &block in &order.blocks {
        let older = memory.count;
        memory.enter(graph, &order, &loops, block);
        let merged = (0..names.len()).filter(|&slice| memory.current[slice] >= older);
        merges.extend(merged.map(|slice| (block, slice, name(slice, &memory.current))));
        for &temp in &graph[block].body {
            let op = graph[temp].op;
            *notes.of_insts.entry(temp) = match (memory.pass(op), op) {
                (Some((slice, _)), _) => Some(format!("defines {}", name(slice, &memory.current))),
                (_, Op::Load(access) | Op::LoadLanes { access, .. }) => {
                    let is_read = |slice| match access.alias {
                        Alias::Immutable => false,
                        Alias::Raw => true,
                        alias => {
                            slice == Slices::DEFAULT || memory.slices.number(alias) == Some(slice)
                        }
                    };
                    let read = (0..names.len()).rev().filter(|&slice| is_read(slice));
                    let read: Vec<_> = read.map(|slice| name(slice, &memory.current)).collect();
                    (!read.is_empty()).then(|| format!("reads {}", read.join(", ")))
                }
                _ => None,
            };
        }
        memory.leave(block);
    }
    for (block, slice, merged) in merges {
        let ends = graph[block].preds.iter();
        let input = |&pred| {
            memory
                .at_end(pred)
                .map_or("_".into(), |end| name(slice, end))
        };
        let inputs: Vec<_> = ends.map(input).collect();
        let phi = format!("phi {merged} = {}", inputs.join(", "));
        let note = notes.of_blocks.entry(block);
        *note = Some(
            note.take()
                .map_or(phi.clone(), |old| format!("{old}; {phi}")),
        );
    }
    notes
}
