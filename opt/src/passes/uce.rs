//! `uce`: removes unreachable code.

use crate::analysis::Order;
use crate::{Action, Needs, Session, decide};

pub const UCE: Action = Action::new(
    "uce",
    "Removes the blocks that nothing leads to",
    Needs::Any,
    run,
);

fn run(session: &mut Session) -> bool {
    if crate::logs_decisions() {
        let order = Order::new(session.graph);
        for block in session
            .graph
            .block_ids()
            .filter(|&block| !order.contains(block))
        {
            decide!(
                session,
                session.graph.exit_position(block),
                "block removed",
                "nothing leads to {block}"
            );
        }
    }
    session.graph.remove_unreachable()
}
