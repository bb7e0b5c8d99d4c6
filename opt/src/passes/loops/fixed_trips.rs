//! Finding the loops that make the same number of trips each time, for certain or as a bet.

use super::{guard_entry, hoisting_failed};
use crate::Session;
use crate::analysis::{CountedLoop, LoopId, Nest};
use crate::build::Condition;
use crate::ir::{BinaryOp, Cond, Graph, Op, Position, Temp, Type};

/// A profile's mean that is this near to a whole number is taken to be that of every run.
const TOLERANCE: f32 = 0.02;

#[derive(Clone, Copy)]
pub(super) struct FixedTrips {
    pub counted: CountedLoop,
    pub trips: i64,
    pub is_bet: bool,
}

impl FixedTrips {
    pub fn find(session: &mut Session, nest: &Nest, id: LoopId) -> Option<FixedTrips> {
        let graph = &*session.graph;
        let counted = nest.counted(graph, id)?;
        let step = graph.constant_bits(counted.step)?;
        let [start, limit] = [counted.start, counted.limit].map(|bound| split(graph, bound));
        let trips = ((limit.1 + counted.slack() - start.1 + step) / step).max(0);
        let fixed = |trips, is_bet| FixedTrips {
            counted,
            trips,
            is_bet,
        };
        if (start.0, limit.0) == (None, None) {
            let last_tested = start.1 + trips * step + counted.offset;
            return i32::try_from(last_tested)
                .is_ok()
                .then(|| fixed(trips, false));
        }
        let may_bet = step.abs() == 1
            && counted.offset == 0
            && !hoisting_failed(graph, session.vm, position_of_bet(graph, &counted));
        let trips = if start.0 == limit.0 {
            trips
        } else {
            // Bounds that change within the loop around it are likely to differ in the end.
            let outer = nest.loops.all[id].parent?;
            let is_steady = [counted.start, counted.limit]
                .iter()
                .all(|&bound| nest.is_invariant(bound, outer));
            let mean = counted.trips(graph) - 1.0;
            let is_whole = (mean - mean.round()).abs() <= TOLERANCE
                || session.random.as_mut().is_some_and(|random| random.bool());
            (is_steady && is_whole).then_some(mean.round() as i64)?
        };
        (may_bet && trips > 0).then(|| fixed(trips, true))
    }

    /// Guards a bet at the end of the preheader.
    pub fn make_sure(&self, graph: &mut Graph, nest: &Nest) {
        let counted = &self.counted;
        let Some(entry) = nest.preheader(graph, counted.id).filter(|_| self.is_bet) else {
            return;
        };
        let (step, position) = (
            if counted.rises() { 1 } else { -1 },
            position_of_bet(graph, counted),
        );
        let expected = graph.long((self.trips - 1) * step - counted.slack());
        let extreme = graph.int(if counted.rises() { i32::MAX } else { i32::MIN });
        let mut emit =
            |op, args: &[Temp]| graph.append(entry.0, graph.inst(op, Type::Long, args, position));
        let ends = [counted.limit, counted.start].map(|end| emit(Op::Convert, &[end]));
        let span = emit(Op::Binary(BinaryOp::Sub), &ends);
        guard_entry(
            graph,
            entry,
            Condition::compare(span, Cond::Eq, expected),
            position,
        );
        // `i <= MAX_VALUE` never fails.
        if counted.slack() == 0 {
            let ends = Condition::compare(counted.limit, Cond::Ne, extreme);
            guard_entry(graph, entry, ends, position);
        }
    }
}

/// That of the loop's head. A failure at its test would keep its bounds checks in too.
fn position_of_bet(graph: &Graph, counted: &CountedLoop) -> Position {
    match graph.place_of_poll(counted.header) {
        Some(place) => graph[graph[counted.header].body[place]].position,
        None => graph.exit_position(counted.test),
    }
}

/// A value as another one, if any, plus a constant.
fn split(graph: &Graph, temp: Temp) -> (Option<Temp>, i64) {
    match (graph[temp].op, graph[temp].args) {
        (Op::Const(bits), _) => (None, bits),
        (Op::Binary(BinaryOp::Add), &[base, addend])
            if let Some(bits) = graph.constant_bits(addend) =>
        {
            (Some(base), bits)
        }
        _ => (Some(temp), 0),
    }
}
