//! Calls. The translator and the `inline` action share all of this: a call is linked through
//! constant method handles, given a direct target, and then replaced, inlined or emitted.

use jitra_bytecode::{InvokeKind, MethodDescriptor};

use super::method::Translator;
use super::profile::{UNTYPED, cell};
use super::{Exits, Settings, Tally, type_of};
use crate::build::{Builder, Condition};
use crate::decide;
use crate::ir::{
    Block, Dispatch, Frame, Graph, Inst, Link, Op, Position, Reason, Resume, State, StateId, Temp,
    Test, Type,
};
use crate::text::method_name;
use crate::vm::{ClassId, MethodId, Vm};

/// A call whose receiver, if it has one, is known not to be null.
#[derive(Clone)]
pub(crate) struct Site<'a> {
    pub position: Position,
    pub method: MethodId,
    pub dispatch: Dispatch,
    pub args: Vec<Temp>,
    pub result: Type,
    /// The state during the call.
    pub after: StateId,
    /// The operands of the bytecode, if they are known, so that a guard can have it run again.
    pub operands: Option<&'a [Temp]>,
    /// The class that the bytecode names.
    pub named_class: Option<ClassId>,
    /// Whether its exceptions need code.
    pub catches: bool,
    /// The instruction, if the call has one already, and the block for which it is bound.
    pub existing: Option<(Temp, Block)>,
}

impl<'a> Site<'a> {
    /// A call instruction as the translator saw it, unless escape analysis has changed its state.
    pub fn of_call(graph: &Graph, vm: &dyn Vm, call: &Inst<'a>) -> Option<Self> {
        let Op::Call { method, dispatch } = call.op else {
            return None;
        };
        let after = call
            .state
            .filter(|&state| matches!(graph[state].link, Link::Frame(_)))?;
        let linked = vm.call_at(graph.scopes[call.position.scope].method, call.position.bci);
        // A call that was linked through a method handle is not the one in the bytecode.
        let original = linked.filter(|linked| {
            linked.appendix.is_none()
                && (linked.method == method
                    || vm.method(linked.method).name == vm.method(method).name)
        });
        Some(Site {
            position: call.position,
            method,
            dispatch,
            args: call.args.to_vec(),
            result: call.ty,
            after,
            operands: original.map(|_| call.args),
            named_class: original.and_then(|linked| linked.named_class),
            catches: false,
            existing: None,
        })
    }

    /// The state from which the interpreter makes the call.
    pub fn state_before(&self, graph: &mut Graph) -> StateId {
        let State {
            link: Link::Frame(frame),
            values,
            next,
        } = graph[self.after]
        else {
            unreachable!("a site has operands only if its state starts with a frame");
        };
        let (slots, lock) = values.split_at(values.len() - usize::from(frame.locked));
        let operands = self.operands.expect("the site may be guarded").iter();
        let operands = operands.flat_map(|&value| {
            [value, graph.dead()]
                .into_iter()
                .take(graph[value].ty.slots())
        });
        let values = graph.collect(
            slots
                .iter()
                .copied()
                .chain(operands)
                .chain(lock.iter().copied()),
        );
        let link = Link::Frame(Frame {
            resume: Resume::Reexecute,
            ..frame
        });
        graph.states.push(State { link, values, next })
    }
}

/// Emits calls.
pub(crate) struct Invoker<'i, 'b, 'a> {
    pub builder: &'i mut Builder<'b, 'a>,
    pub settings: Settings,
    pub tally: &'i mut Tally,
}

impl Translator<'_, '_, '_> {
    pub fn invoke(&mut self, kind: InvokeKind, index: u16) -> Option<Temp> {
        let target = self.linked(self.b.vm.call_at(self.body.method, self.bci))?;
        let descriptor = self
            .body
            .pool
            .signature(index)
            .and_then(|(_, text)| MethodDescriptor::parse(text));
        let descriptor = descriptor.expect("the flow analysis parsed it");
        let has_receiver = !matches!(kind, InvokeKind::Static | InvokeKind::Dynamic);
        let slots = descriptor.slots + usize::from(has_receiver);
        let operands = (0..slots).rev().map(|above| self.peek(above));
        let operands = self
            .b
            .graph
            .collect(operands.filter(|&slot| slot != self.b.graph.dead()));

        if let Some(cells) = self.profile_cells().filter(|_| self.settings.profiles) {
            // While the target is unique, the receiver's class would tell the inliner nothing.
            let has_one_target = match (target.dispatch, target.named_class) {
                (Dispatch::Direct, _) => true,
                (Dispatch::Virtual(_), Some(class)) => self
                    .b
                    .vm
                    .assume_unique_target(class, target.method)
                    .is_some(),
                _ => false,
            };
            match has_one_target {
                true => self.b.op(Op::Count(cell(cells, UNTYPED)), Type::Void, &[]),
                false => self.b.op(Op::CountType(cells), Type::Void, &operands[..1]),
            };
        }
        if has_receiver {
            self.check_null(operands[0])?;
        } else {
            self.initialize(self.b.vm.method(target.method).class);
        }
        let is_unchecked =
            kind == InvokeKind::Interface && !matches!(target.dispatch, Dispatch::Interface(_));
        if let Some(class) = target.named_class.filter(|_| is_unchecked) {
            let implements = Test::Instance { class, null: true };
            self.guard(
                Condition::new(implements, &operands[..1], true),
                Reason::ClassCast,
            )?;
        }
        self.discard(slots);
        let appendix = target
            .appendix
            .map(|appendix| self.b.graph.object(appendix));
        let site = Site {
            position: self.position(),
            method: target.method,
            dispatch: target.dispatch,
            args: operands.iter().copied().chain(appendix).collect(),
            result: descriptor
                .result_type()
                .map_or(Type::Void, |ty| type_of(ty.kind())),
            after: self.state_at(self.bci, Resume::AfterCall),
            operands: Some(operands),
            named_class: target.named_class,
            catches: self.catches(),
            existing: None,
        };
        let mut invoker = Invoker {
            builder: self.b,
            settings: self.settings,
            tally: self.tally,
        };
        let exits = invoker.call(site);
        for (block, exception) in exits.throws {
            self.throw(block, exception);
        }
        self.b.join_values(&exits.returns)
    }
}

impl<'a> Invoker<'_, '_, 'a> {
    pub fn call(&mut self, mut site: Site<'a>) -> Exits {
        let mut exits = Exits::default();
        if self.link_handle(&mut site).is_some() {
            match site.dispatch {
                Dispatch::Direct => self.call_direct(&site, &mut exits),
                _ => drop(self.call_dynamic(site.clone(), &mut exits)),
            }
        }
        self.builder.position = site.position;
        exits
    }

    pub(super) fn call_direct(&mut self, site: &Site, exits: &mut Exits) {
        self.builder.position = site.position;
        if self.call_intrinsic(site, exits) {
            return;
        }
        let Some(mut inner) = self.inline(site) else {
            return self.emit_call(site, exits);
        };
        for (block, value) in &mut inner.returns {
            // The adapter of a method handle may return a value where the site wants none.
            if site.result == Type::Void {
                *value = self.builder.graph.dead();
            }
            exits.returns.push((*block, *value));
        }
        exits.throws.append(&mut inner.throws);
        self.builder.position = site.position;
    }

    pub(super) fn emit_call(&mut self, site: &Site, exits: &mut Exits) {
        let op = Op::Call {
            method: site.method,
            dispatch: site.dispatch,
        };
        let builder = &mut *self.builder;
        if let Some((call, _)) = site
            .existing
            .filter(|&(call, home)| builder.graph[call].op == op && builder.block == home)
        {
            let inst = Inst {
                state: Some(site.after),
                ..builder.inst(op, site.result, &site.args)
            };
            return exits
                .returns
                .push((builder.block, builder.emit_as(Some(call), inst)));
        }
        let result = self
            .builder
            .stateful(op, site.result, &site.args, site.after);
        if site.catches {
            exits.throws.push(self.builder.land());
        }
        let result = if site.result == Type::Void {
            self.builder.graph.dead()
        } else {
            result
        };
        exits.returns.push((self.builder.block, result));
    }

    /// Whether a guard for `reason` may stand before the call.
    pub(super) fn may_guard(&self, site: &Site, reason: Reason) -> bool {
        let method = self.builder.graph.scopes[site.position.scope].method;
        site.operands.is_some()
            && !self
                .builder
                .vm
                .has_failed(method, Some(site.position.bci), reason)
    }

    /// Makes sure of a condition, or lets the interpreter make the call. It needs
    /// [`Invoker::may_guard`].
    pub(super) fn guard(
        &mut self,
        site: &Site,
        condition: Condition,
        reason: Reason,
    ) -> Option<Temp> {
        self.builder.guard(condition, reason, |builder| {
            site.state_before(builder.graph)
        })
    }

    /// Turns a call through a constant method handle or member name into a call of its target.
    fn link_handle(&mut self, site: &mut Site) -> Option<()> {
        let vm = self.builder.vm;
        let linker = vm.method(site.method);
        let is_basic = linker.name == "invokeBasic";
        if !linker.is_trusted || !is_basic && !linker.name.starts_with("linkTo") {
            return Some(());
        }
        let key = if is_basic {
            site.args.first()
        } else {
            site.args.last()
        };
        let target =
            key.and_then(
                |&key| match self.builder.graph[self.builder.graph.uncast(key)].op {
                    Op::Object(object) => vm.linker_target(site.method, object),
                    _ => None,
                },
            );
        let Some(target) = target else {
            return Some(());
        };
        let callee = vm.method(target.method);
        if !callee.is_static && !is_basic {
            if !self.may_guard(site, Reason::NullCheck) {
                return Some(());
            }
            let nonnull = self.builder.nonnull(site.args[0]);
            self.guard(site, nonnull, Reason::NullCheck)?;
        } else if !vm.class(callee.class).is_initialized {
            return Some(());
        }
        decide!(
            self.builder,
            site.position,
            "handle linked",
            "it is constant, and calls {}",
            method_name(vm, target.method)
        );
        site.args.truncate(site.args.len() - usize::from(!is_basic));
        (site.method, site.dispatch, site.named_class) = (target.method, target.dispatch, None);
        Some(())
    }
}
