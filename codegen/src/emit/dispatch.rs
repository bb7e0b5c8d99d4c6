//! Gives each hot case of a switch in a loop its own copy of the way to the next dispatch.
//!
//! That saves a jump, and the processor predicts each copy from its own history, which is what makes
//! interpreters fast. The copies are made after register allocation, so they need no moves.

use super::layout::Layout;
use crate::mir::{Exit, Function, Step, indices};

const MOST_BLOCKS: usize = 4;
const MOST_STEPS: usize = 32;
/// A case must run this often for each call, and lead to this share of the dispatches.
const HOT: f32 = 0.5;
const HOT_SHARE: f32 = 0.01;

/// The blocks to emit once more in place of the jump that ends `block`. The last has a jump table.
pub(super) fn copied_after(
    function: &Function,
    layout: &Layout,
    block: u32,
    next: Option<u32>,
) -> Vec<u32> {
    let from = &function.blocks[block as usize];
    let likeliest = |block: u32| {
        let edges = function.blocks[block as usize].successors.iter();
        let edge = edges.max_by(|a, b| a.frequency.total_cmp(&b.frequency))?;
        Some(layout.destinations[edge.target as usize])
    };
    let is_hot_jump =
        from.exit == Exit::Goto && from.frequency >= HOT && from.successors.len() == 1;
    let first = is_hot_jump
        .then(|| likeliest(block))
        .flatten()
        .filter(|&first| Some(first) != next);
    let (mut run, mut size) = (Vec::new(), 0);
    for id in std::iter::successors(first, |&id| likeliest(id)).take(MOST_BLOCKS) {
        let copied = &function.blocks[id as usize];
        run.push(id);
        for inst in &function.insts[indices(&copied.insts)] {
            let steps = function.steps[indices(&inst.steps)].iter();
            for step in steps.take_while(|step| !matches!(step, Step::OutOfLine)) {
                size += usize::from(!matches!(step, Step::Label(_)));
                match step {
                    _ if size > MOST_STEPS => return Vec::new(),
                    Step::Returns(_) => return Vec::new(),
                    Step::JumpTable { .. } if from.frequency >= HOT_SHARE * copied.frequency => {
                        return run;
                    }
                    _ => {}
                }
            }
        }
        if copied.exit == Exit::None {
            break;
        }
    }
    Vec::new()
}
