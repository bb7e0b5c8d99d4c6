//! Whether the sums of later trips can be computed ahead, and from what.

use rustc_hash::FxHashSet;

use crate::analysis::{CountedLoop, Nest, Write};
use crate::ir::{Alias, BinaryOp, Cond, Graph, Op, Temp, Type, Var};

const LARGEST_BODY: usize = 40;
const MOST_SUMS: usize = 3;
const FEWEST_INNER_TRIPS: f32 = 4.0;

type Refusable<T> = Result<T, &'static str>;

/// Where a sum is kept from one inner trip to the next.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Var(Var),
    /// The element that this store writes.
    Element(Temp),
}

pub(super) struct Sum {
    pub place: Place,
    /// The inner loop's load of it.
    pub own: Temp,
    /// Its value before the inner loop. If that is `own`, the element must be loaded.
    pub start: Temp,
    pub next: Temp,
}

pub(super) struct Plan {
    pub outer: CountedLoop,
    pub inner: CountedLoop,
    pub sums: Vec<Sum>,
    /// The inner loop's loads, computations and guards, in order.
    pub work: Vec<Temp>,
    /// The outer loop's stores, with the inner loop's.
    pub stores: Vec<Temp>,
}

impl Plan {
    /// `None` if the inner loop has no floating-point sum.
    pub fn new(
        graph: &Graph,
        nest: &Nest,
        outer: CountedLoop,
        inner: CountedLoop,
        trips: i64,
    ) -> Option<Refusable<Plan>> {
        let is_plain = nest.loops.blocks(inner.id) == [inner.test, inner.body]
            && graph[inner.body].succs.len() == 1
            && (graph.constant_bits(inner.step), inner.cond, inner.offset)
                == (Some(1), Cond::Lt, 0)
            && graph
                .constant_bits(outer.step)
                .is_some_and(|step| step.abs() < 1 << 16)
            && outer.test == outer.header
            && nest.work(graph, inner.id).nth(LARGEST_BODY).is_none();
        let mut plan = is_plain.then(|| Plan {
            outer,
            inner,
            sums: Vec::new(),
            work: Vec::new(),
            stores: Vec::new(),
        })?;
        plan.find_sums(graph, nest)?;
        let is_worth_it =
            inner.trips(graph) >= FEWEST_INNER_TRIPS && outer.trips(graph) > trips as f32;
        Some(match is_worth_it {
            true => plan.check(graph, nest).map(|()| plan),
            false => Err("its loops make too few trips"),
        })
    }

    fn find_sums(&mut self, graph: &Graph, nest: &Nest) -> Option<()> {
        let CountedLoop {
            id,
            header,
            preheader,
            body,
            ..
        } = self.inner;
        for phi in graph[header]
            .phis
            .iter()
            .filter(|phi| graph.base(phi.dest) != self.inner.var)
        {
            let from = |pred| {
                nest.versions
                    .value(graph, phi.inputs[graph.pred_index(pred, header)])
            };
            self.sums.push(Sum {
                place: Place::Var(graph.base(phi.dest)),
                own: nest.versions.value(graph, phi.dest)?,
                start: from(preheader)?,
                next: from(body)?,
            });
        }
        for &temp in graph[header].body.iter().chain(&graph[body].body) {
            let inst = &graph[temp];
            match inst.op {
                Op::Store { access, .. }
                    if nest.homes[temp] == Some(body) && access.width.ty().is_floating() =>
                {
                    let is_same = |&load: &Temp| {
                        graph[load].op == Op::Load(access) && graph[load].args == &inst.args[..2]
                    };
                    let is_fixed = inst.args[..2].iter().all(|&arg| nest.is_invariant(arg, id));
                    let own = self
                        .work
                        .remove(self.work.iter().position(is_same).filter(|_| is_fixed)?);
                    let (place, next) = (Place::Element(temp), inst.args[2]);
                    self.sums.push(Sum {
                        place,
                        own,
                        start: own,
                        next,
                    });
                }
                Op::LdVar(_) | Op::StVar(_) | Op::Poll | Op::Anchor => {}
                Op::Guard { .. } => self.work.push(temp),
                _ => self
                    .work
                    .push(Some(temp).filter(|_| can_copy(graph, temp))?),
            }
        }
        let is_slow = self.sums.iter().any(|sum| graph[sum.own].ty.is_floating());
        (is_slow && self.sums.len() <= MOST_SUMS).then_some(())
    }

    fn check(&mut self, graph: &Graph, nest: &Nest) -> Refusable<()> {
        let (outer, inner) = (self.outer, self.inner);
        let passes_inner = |latch| nest.dominators.dominates(inner.preheader, latch);
        if !nest.latches(graph, outer.id).all(passes_inner) {
            return Err("not every outer trip reaches it");
        }
        for temp in nest.work(graph, outer.id) {
            match Write::of(graph[temp].op) {
                Write::Nothing => {}
                Write::Slice(_) if matches!(graph[temp].op, Op::Store { .. }) => {
                    self.stores.push(temp)
                }
                _ => return Err("the outer loop may change what it reads"),
            }
        }
        (0..self.sums.len()).try_for_each(|index| self.find_start(graph, nest, index))?;
        let mut pending: Vec<Temp> = self
            .sums
            .iter()
            .flat_map(|sum| [sum.start, sum.next])
            .collect();
        pending.extend(self.work.iter().chain([&inner.start, &inner.limit]));
        let (mut seen, mut loads) = (FxHashSet::default(), Vec::new());
        while let Some(temp) = pending.pop() {
            let is_sum = self
                .sums
                .iter()
                .any(|sum| sum.own == temp && sum.start != temp);
            let is_given = is_sum || temp == inner.counter || temp == outer.counter;
            if is_given || nest.is_invariant(temp, outer.id) || !seen.insert(temp) {
                continue;
            }
            if !can_copy(graph, temp) && !self.work.contains(&temp) || seen.len() > 2 * LARGEST_BODY
            {
                return Err("it depends on an earlier outer trip, or on a branch");
            }
            loads.extend(matches!(graph[temp].op, Op::Load(_)).then_some(temp));
            pending.extend(graph[temp].args);
        }
        let in_elements = self
            .sums
            .iter()
            .filter(|sum| matches!(sum.place, Place::Element(_)));
        let elements: Vec<_> = in_elements.map(|sum| sum.own).collect();
        for &load in loads.iter().chain(&elements) {
            for store in self.rivals(graph, load) {
                let (ours, theirs) = (
                    graph.uncast(graph[load].args[0]),
                    graph.uncast(graph[store].args[0]),
                );
                let is_element = matches!(
                    graph[load].op.access().map(|access| access.alias),
                    Some(Alias::Element(_))
                );
                if ours == theirs || !is_element || !nest.is_invariant(theirs, outer.id) {
                    return Err("the outer loop may change what it reads");
                }
            }
        }
        let by_rows = loads.iter().any(|&load| self.walks_rows(graph, nest, load));
        (by_rows || !elements.is_empty())
            .then_some(())
            .ok_or("it is left to the vectorizer")
    }

    /// A sum in an element of its own trip starts from what that trip stored there, if anything.
    fn find_start(&mut self, graph: &Graph, nest: &Nest, index: usize) -> Refusable<()> {
        let Place::Element(store) = self.sums[index].place else {
            return Ok(());
        };
        let linear = nest.linear(graph, &self.outer, graph[store].args[1]);
        let is_own = linear.is_some_and(|linear| {
            linear.stride.is_none() && (1..64).contains(&linear.scale.unsigned_abs())
        });
        let comes_before = |&other: &Temp| {
            other != store
                && is_same_place(graph, other, store)
                && nest.homes[other].is_none_or(|home| {
                    home == self.inner.body || !nest.dominators.dominates(self.inner.header, home)
                })
        };
        let is_certain = |other: Temp| {
            nest.homes[other]
                .is_some_and(|home| nest.dominators.dominates(home, self.inner.preheader))
        };
        match self
            .stores
            .iter()
            .copied()
            .filter(comes_before)
            .collect::<Vec<_>>()[..]
        {
            _ if !is_own || !nest.is_invariant(graph[store].args[0], self.outer.id) => {}
            [] => return Ok(()),
            [other] if is_certain(other) => {
                self.sums[index].start = graph[other].args[2];
                return Ok(());
            }
            _ => {}
        }
        Err("outer trips may share its sum")
    }

    /// The stores whose arrays must differ from a load's.
    pub fn rivals(&self, graph: &Graph, load: Temp) -> Vec<Temp> {
        let alias = |temp: Temp| graph[temp].op.access().map(|access| access.alias);
        let is_sum = self.sums.iter().any(|sum| sum.own == load);
        let is_rival = |&store: &Temp| {
            alias(store) == alias(load) && !(is_sum && is_same_place(graph, store, load))
        };
        self.stores.iter().copied().filter(is_rival).collect()
    }

    /// Whether neighbouring outer trips load from places that are far apart.
    fn walks_rows(&self, graph: &Graph, nest: &Nest, load: Temp) -> bool {
        let moves = |temp: Temp| {
            nest.is_invariant(temp, self.inner.id) && !nest.is_invariant(temp, self.outer.id)
        };
        let index = nest.linear(graph, &self.inner, graph[load].args[1]);
        let is_far = |&(term, _): &(Temp, i32)| {
            moves(term)
                && nest
                    .linear(graph, &self.outer, term)
                    .is_none_or(|term| term.stride.is_some() || term.scale != 1)
        };
        !nest.is_invariant(load, self.inner.id)
            && (moves(graph[load].args[0])
                || index.is_some_and(|index| index.terms.iter().any(is_far)))
    }
}

fn is_same_place(graph: &Graph, a: Temp, b: Temp) -> bool {
    graph[a].op.access() == graph[b].op.access() && graph[a].args[..2] == graph[b].args[..2]
}

/// Whether a copy can be made safe by checks of its own.
fn can_copy(graph: &Graph, temp: Temp) -> bool {
    let inst = &graph[temp];
    match inst.op {
        Op::Load(access) => {
            let is_element = matches!(access.alias, Alias::Element(_))
                && access.scale == access.width.bytes()
                && graph[inst.args[1]].ty == Type::Int;
            !access.volatile && (is_element || matches!(access.alias, Alias::Field(_)))
        }
        Op::Binary(BinaryOp::Div | BinaryOp::Rem) => inst.proof.is_none(),
        Op::Length | Op::Cast { .. } => true,
        Op::Unary(_)
        | Op::Binary(_)
        | Op::MulAdd
        | Op::Convert
        | Op::Select(_)
        | Op::Reinterpret => true,
        _ => false,
    }
}
