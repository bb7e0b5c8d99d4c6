//! Reading the interpreter's profiles.

use jitra_bytecode::Instruction;

use crate::vm::{ClassId, MethodId, Vm};

/// A site must have run this often before what it never did counts as unlikely.
pub(super) const ENOUGH_RUNS: u32 = 32;

/// The first cell of a call or a type check counts the objects that it saw. This one counts nulls,
/// and the calls whose receivers nobody looked at.
pub(super) const UNTYPED: usize = 1;

/// The address of cell number `index` of the profile at `cells`.
pub(super) fn cell(cells: u32, index: usize) -> u32 {
    cells + 4 * index as u32
}

/// The objects that a call or a type check has seen.
pub(super) struct TypeProfile {
    pub has_nulls: bool,
    /// Up to two classes, the commoner first, each with its share of the objects.
    pub classes: Vec<(ClassId, f32)>,
    /// Whether it saw no other class.
    pub is_complete: bool,
}

impl TypeProfile {
    pub fn read(vm: &dyn Vm, method: MethodId, bci: u32) -> Option<Self> {
        let cells = vm.profile_at(method, bci)?;
        let [count, nulls, first, firsts, second, seconds] =
            std::array::from_fn(|index| vm.read_counter(cell(cells, index)));
        let objects = count.max(firsts.saturating_add(seconds));
        let seen = [(first, firsts), (second, seconds)]
            .into_iter()
            .filter(|&(class, _)| class != 0);
        let mut classes: Vec<_> = seen
            .map(|(class, times)| (ClassId(class), times as f32 / objects as f32))
            .collect();
        classes.sort_by(|a, b| b.1.total_cmp(&a.1));
        let is_complete = second == 0 || firsts.saturating_add(seconds) == objects;
        (objects > 0 && first != 0).then_some(TypeProfile {
            has_nulls: nulls > 0,
            classes,
            is_complete,
        })
    }

    pub fn only_class(&self) -> Option<ClassId> {
        (self.classes.len() == 1).then(|| self.classes[0].0)
    }
}

/// Whether a method has neither branches nor handlers.
pub(super) fn is_straight(vm: &dyn Vm, method: MethodId) -> bool {
    let branches = |(_, instruction): (u32, Instruction)| {
        let mut has_target = false;
        instruction.for_each_target(|_| has_target = true);
        has_target
    };
    vm.code(method).is_some_and(|(code, _)| {
        code.handlers().len() == 0 && !code.instructions().flatten().any(branches)
    })
}

/// How often a call runs for each entry to its method, if it has a profile.
fn call_share(vm: &dyn Vm, (method, bci): (MethodId, u32)) -> Option<f32> {
    let cells = vm.profile_at(method, bci)?;
    let calls = vm.read_counter(cells) as f32 + vm.read_counter(cell(cells, UNTYPED)) as f32;
    let counters = vm.counters(method)?;
    let entries = vm.read_counter(counters.invocations);
    let share = calls / entries.max(1) as f32;
    match vm.read_counter(counters.back_edges) {
        // A method that is compiled at its first call has told nothing yet.
        0 => (entries > 1).then_some(share.min(1.0)),
        _ => Some(share),
    }
}

/// How often the first call of a chain runs for each entry to the method of its last, if it has a
/// profile. A call in straight code needs none, and runs as often as the next. A call further out
/// that has none counts as running once.
pub(super) fn call_frequency(
    vm: &dyn Vm,
    chain: impl Iterator<Item = (MethodId, u32)>,
) -> Option<f32> {
    let mut shares = chain.map(|call| (call.0, call_share(vm, call)));
    let (_, own) = shares.find(|&(method, share)| share.is_some() || !is_straight(vm, method))?;
    Some(own? * shares.filter_map(|(_, share)| share).product::<f32>())
}
