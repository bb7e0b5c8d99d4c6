//! The message of a `NullPointerException`: what failed, and which expression was null.

use std::collections::BTreeMap;

use jitra_bytecode::{
    BasicType, Code, Effect, Instruction, InvokeKind, Literal, MethodDescriptor, Pool,
};

use crate::metadata::MethodRef;
use crate::thread::stack::Activation;

/// How deeply an expression is spelt out.
const MAX_DEPTH: usize = 5;

/// What is known just before an instruction.
#[derive(Clone, Default, PartialEq)]
struct State {
    /// For each slot, the one instruction that pushed it.
    sources: Vec<Option<u32>>,
    /// Which of the first 64 locals may have been stored to.
    written: u64,
}

struct Analysis {
    method: MethodRef,
    code: Code<'static>,
    pool: &'static Pool<'static>,
    states: BTreeMap<u32, State>,
}

/// `None` if the program made the exception itself.
pub fn explain(Activation { method, bci }: Activation) -> Option<String> {
    let (code, pool) = (method.code(), &method.class.get().pool);
    let (instruction, _) = code.decode(bci).ok()?;
    let Effect::Replace(operands, _) = instruction.effect(pool).ok()? else {
        return None;
    };
    let mut analysis = Analysis {
        method,
        code,
        pool,
        states: BTreeMap::new(),
    };
    let action = analysis.action(&instruction)?;
    analysis.solve()?;
    // The null is always the instruction's first operand.
    let Some(expression) = analysis.expression(bci, operands, MAX_DEPTH) else {
        return Some(action);
    };
    let is_call = matches!(
        analysis.source(bci, operands),
        Some((_, Instruction::Invoke(..)))
    );
    let prefix = if is_call { "the return value of " } else { "" };
    Some(format!("{action} because {prefix}\"{expression}\" is null"))
}

impl Analysis {
    fn action(&self, instruction: &Instruction) -> Option<String> {
        let array = |element: BasicType| {
            if element == BasicType::Byte {
                "byte/boolean"
            } else {
                element.name()
            }
        };
        let name = |index| Some(self.pool.member(index).ok()?.name);
        Some(match *instruction {
            Instruction::ArrayLoad(element) => format!("Cannot load from {} array", array(element)),
            Instruction::ArrayStore(element) => format!("Cannot store to {} array", array(element)),
            Instruction::ArrayLength => "Cannot read the array length".into(),
            Instruction::Throw => "Cannot throw exception".into(),
            Instruction::MonitorEnter => "Cannot enter synchronized block".into(),
            Instruction::MonitorExit => "Cannot exit synchronized block".into(),
            Instruction::GetField(index) => format!("Cannot read field \"{}\"", name(index)?),
            Instruction::PutField(index) => format!("Cannot assign field \"{}\"", name(index)?),
            Instruction::Invoke(InvokeKind::Static | InvokeKind::Dynamic, _) => return None,
            Instruction::Invoke(_, index) if name(index)? != "<init>" => {
                format!("Cannot invoke \"{}\"", self.method_name(index)?)
            }
            _ => return None,
        })
    }

    fn solve(&mut self) -> Option<()> {
        let caught = |handler: jitra_bytecode::Handler| {
            (
                handler.target,
                State {
                    sources: vec![None],
                    written: 0,
                },
            )
        };
        self.states.extend(
            self.code
                .handlers()
                .map(caught)
                .chain([(0, State::default())]),
        );
        let mut pending: std::collections::BTreeSet<u32> = self.states.keys().copied().collect();
        while let Some(bci) = pending.pop_first() {
            let (instruction, next) = self.code.decode(bci).ok()?;
            let after = self.step(bci, &instruction)?;
            let mut targets = Vec::from_iter(instruction.falls_through().then_some(next));
            instruction.for_each_target(|target| targets.push(target));
            for target in targets {
                let mut merged = after.clone();
                if let Some(known) = self.states.get(&target) {
                    merged.written |= known.written;
                    for (source, other) in merged.sources.iter_mut().zip(&known.sources) {
                        *source = source.filter(|_| source == other);
                    }
                }
                if self.states.insert(target, merged.clone()) != Some(merged) {
                    pending.insert(target);
                }
            }
        }
        Some(())
    }

    fn step(&self, bci: u32, instruction: &Instruction) -> Option<State> {
        let mut state = self.states.get(&bci)?.clone();
        if let Instruction::Store { local, .. } = *instruction {
            state.written |= 1_u64.checked_shl(local.into()).unwrap_or(0);
        }
        match instruction.effect(self.pool).ok()? {
            _ if matches!(instruction, Instruction::CheckCast(_)) => {}
            Effect::Shuffle(op) => op.apply(&mut state.sources)?,
            Effect::Replace(popped, pushed) => {
                state
                    .sources
                    .truncate(state.sources.len().checked_sub(popped)?);
                state.sources.extend(std::iter::repeat_n(
                    Some(bci),
                    pushed.map_or(0, |kind| kind.slots()),
                ));
            }
        }
        Some(state)
    }

    /// The instruction that pushed the operand `depth` slots down at `bci`.
    fn source(&self, bci: u32, depth: usize) -> Option<(u32, Instruction<'static>)> {
        let source = (*self.states.get(&bci)?.sources.iter().nth_back(depth - 1)?)?;
        Some((source, self.code.decode(source).ok()?.0))
    }

    fn expression(&self, bci: u32, depth: usize, detail: usize) -> Option<String> {
        let detail = detail.checked_sub(1)?;
        let (source, instruction) = self.source(bci, depth)?;
        Some(match instruction {
            Instruction::Load { local, .. } => self.local_name(bci, source, local),
            Instruction::Push(Literal::Null) => "null".into(),
            Instruction::Push(Literal::Int(value)) => value.to_string(),
            Instruction::ArrayLoad(BasicType::Int | BasicType::Reference) => {
                let parts = [
                    self.expression(source, 2, detail),
                    self.expression(source, 1, detail + 1),
                ];
                let [array, index] = parts.map(|part| part.unwrap_or_else(|| "...".into()));
                format!("{array}[{index}]")
            }
            Instruction::GetStatic(index) => self.qualified_name(index)?,
            Instruction::GetField(index) => {
                let object = self
                    .expression(source, 1, detail)
                    .map(|object| object + ".");
                format!(
                    "{}{}",
                    object.unwrap_or_default(),
                    self.pool.member(index).ok()?.name
                )
            }
            Instruction::Invoke(_, index) => self.method_name(index)?,
            _ => return None,
        })
    }

    fn local_name(&self, used_at: u32, loaded_at: u32, local: u16) -> String {
        let mut variables = self.code.local_variables(self.pool).into_iter();
        if let Some(variable) =
            variables.find(|variable| variable.slot == local && variable.range.contains(&loaded_at))
        {
            return variable.name.to_string();
        }
        let is_untouched = local < 64 && self.states[&used_at].written >> local & 1 == 0;
        let argument = self
            .method
            .arguments()
            .position(|(slot, _)| slot == usize::from(local));
        match argument
            .filter(|_| is_untouched)
            .map(|argument| argument + usize::from(self.method.is_static()))
        {
            Some(0) => "this".into(),
            Some(number) => format!("<parameter{number}>"),
            None => format!("<local{local}>"),
        }
    }

    fn qualified_name(&self, index: u16) -> Option<String> {
        let member = self.pool.member(index).ok()?;
        let class = self.pool.class_name(member.class).ok()?.dotted();
        let is_short = class == "java.lang.Object" || class == "java.lang.String";
        Some(format!(
            "{}.{}",
            if is_short { shorten(&class) } else { &class },
            member.name
        ))
    }

    fn method_name(&self, index: u16) -> Option<String> {
        let signature = MethodDescriptor::parse(self.pool.member(index).ok()?.descriptor).ok()?;
        let parameters: Vec<_> = signature
            .parameters()
            .map(|name| shorten(&BasicType::source_name(name)).to_owned())
            .collect();
        Some(format!(
            "{}({})",
            self.qualified_name(index)?,
            parameters.join(", ")
        ))
    }
}

fn shorten(name: &str) -> &str {
    let short = name.strip_prefix("java.lang.");
    short
        .filter(|short| short.starts_with("Object") || short.starts_with("String"))
        .unwrap_or(name)
}
