//! Follows the orders of `-XX:CompileCommand`.

use jitra_opt::vm::InlineHint;

use super::options;
use crate::metadata::MethodRef;
use crate::options::Order;

fn is_ordered(order: Order, method: MethodRef) -> bool {
    let mut commands = options()
        .commands
        .iter()
        .filter(|command| command.order == order);
    commands.any(|command| command.matches(method.class.name, method.name(), method.descriptor()))
}

pub(super) fn is_excluded(method: MethodRef) -> bool {
    let is_selective = options()
        .commands
        .iter()
        .any(|command| command.order == Order::CompileOnly);
    is_ordered(Order::Exclude, method) || is_selective && !is_ordered(Order::CompileOnly, method)
}

pub(super) fn inline_hint(method: MethodRef) -> Option<InlineHint> {
    if is_ordered(Order::Blackhole, method) && method.is_static() && method.result_slots == 0 {
        Some(InlineHint::Blackhole)
    } else if is_ordered(Order::DontInline, method) || is_excluded(method) {
        Some(InlineHint::Never)
    } else {
        is_ordered(Order::Inline, method).then_some(InlineHint::Always)
    }
}
