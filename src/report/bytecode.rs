//! Bytecode as text, much as `javap` shows it.

use jitra_bytecode::{Code, Constant, Instruction, Literal, Pool, opcode};

/// The instruction at `bci`, with names in place of pool indices and slots.
pub fn describe(code: &Code, pool: &Pool, bci: u32, instruction: Instruction) -> String {
    use Instruction::*;
    let at = bci as usize + usize::from(code.bytes[bci as usize] == opcode::WIDE);
    let mnemonic = opcode::mnemonic(code.bytes[at]);
    let local = |slot: u16, more: String| {
        // A local comes into scope just after the store that first sets it.
        let is_near = |range: &std::ops::Range<u32>| range.start <= bci + 2 && bci < range.end;
        let mut variables = code.local_variables(pool).into_iter();
        let named = variables.find(|variable| variable.slot == slot && is_near(&variable.range));
        let name = named.map_or(String::new(), |variable| format!("  ; {}", variable.name));
        let slot = if mnemonic.contains('_') {
            String::new()
        } else {
            slot.to_string()
        };
        slot + &more + &name
    };
    let operand = match instruction {
        Push(Literal::Int(value)) if !mnemonic.contains('_') => value.to_string(),
        Load { local: slot, .. } | Store { local: slot, .. } => local(slot, String::new()),
        Increment { local: slot, by } => local(slot, format!(", {by}")),
        IfZero { target, .. } | If { target, .. } | Goto(target) => target.to_string(),
        Switch(switch) => {
            let cases = switch
                .cases()
                .map(|(key, target)| format!("{key}: {target}, "));
            format!("{}default: {}", cases.collect::<String>(), switch.default)
        }
        NewPrimitiveArray(element) => element.name().into(),
        Ldc(index)
        | New(index)
        | NewReferenceArray(index)
        | CheckCast(index)
        | InstanceOf(index)
        | NewMultiArray { class: index, .. } => constant(pool, index),
        GetStatic(index)
        | PutStatic(index)
        | GetField(index)
        | PutField(index)
        | Invoke(_, index) => member(pool, index).unwrap_or_default(),
        _ => String::new(),
    };
    format!("{mnemonic} {operand}").trim_end().into()
}

fn member(pool: &Pool, index: u16) -> Option<String> {
    let (name, descriptor) = pool.signature(index).ok()?;
    let class = pool
        .member(index)
        .and_then(|member| pool.class_name(member.class));
    let class = class.map_or(String::new(), |class| class.dotted() + ".");
    let separator = if descriptor.0.starts_with(b"(") {
        ""
    } else {
        ": "
    };
    Some(format!("{class}{name}{separator}{descriptor}"))
}

fn constant(pool: &Pool, index: u16) -> String {
    match pool.get(index) {
        Ok(Constant::Class(name)) => pool.utf8(name).unwrap_or_default().dotted(),
        Ok(Constant::String(text)) => format!("{:?}", pool.utf8(text).unwrap_or_default()),
        Ok(Constant::Int(value)) => value.to_string(),
        Ok(Constant::Long(value)) => format!("{value}L"),
        Ok(Constant::Float(value)) => format!("{value:?}f"),
        Ok(Constant::Double(value)) => format!("{value:?}"),
        _ => format!("#{index}"),
    }
}
