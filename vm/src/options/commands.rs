//! HotSpot's `-XX:CompileCommand`, as far as benchmarks rely on it.

use std::fmt::Debug;

use jitra_bytecode::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Blackhole,
    DontInline,
    Inline,
    Exclude,
    CompileOnly,
}

/// An order about the methods that match a pattern.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompileCommand {
    pub(crate) order: Order,
    /// With slashes. This and the name may start or end with `*`.
    class: String,
    name: String,
    /// The start of a descriptor.
    descriptor: String,
}

impl CompileCommand {
    /// Reads `COMMAND,PATTERN`, or a line of a command file. Gives `None` for a comment, and for a
    /// command that only concerns HotSpot, such as `quiet` or `print`.
    pub fn parse(line: &str) -> Result<Option<Self>, String> {
        let mut words = line
            .split([',', ' ', '\t', '\r'])
            .filter(|word| !word.is_empty());
        let order = match words.next().map(str::to_ascii_lowercase).as_deref() {
            Some("blackhole") => Order::Blackhole,
            Some("dontinline") => Order::DontInline,
            Some("inline") => Order::Inline,
            Some("exclude") => Order::Exclude,
            Some("compileonly") => Order::CompileOnly,
            _ => return Ok(None),
        };
        let rest = words.collect::<Vec<_>>().join(" ");
        let (pattern, descriptor) = rest.split_at(rest.find('(').unwrap_or(rest.len()));
        let pattern = pattern.trim_end();
        let parts = pattern
            .rsplit_once("::")
            .or(pattern.split_once(' '))
            .or(pattern.rsplit_once('.'));
        let Some((class, name)) = parts.or((pattern == "*").then_some(("*", "*"))) else {
            return Err(format!(
                "`{}` names no method; write Class::method or package/Class.method",
                line.trim()
            ));
        };
        Ok(Some(Self {
            order,
            class: class.replace('.', "/"),
            name: name.into(),
            descriptor: descriptor.into(),
        }))
    }

    pub(crate) fn matches(&self, class: Text, name: Text, descriptor: Text) -> bool {
        fits(&self.class, class)
            && fits(&self.name, name)
            && descriptor.to_string().starts_with(&self.descriptor)
    }
}

fn fits(pattern: &str, text: Text) -> bool {
    let (core, text) = (pattern.trim_matches('*'), text.to_string());
    match (pattern.starts_with('*'), pattern.ends_with('*')) {
        (true, true) => text.contains(core),
        (true, false) => text.ends_with(core),
        (false, true) => text.starts_with(core),
        (false, false) => text == core,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn picks(line: &str) -> bool {
        let command = CompileCommand::parse(line).unwrap().unwrap();
        command.matches("java/lang/String".into(), "indexOf".into(), "(II)I".into())
    }

    #[test]
    fn every_spelling_of_a_pattern_is_read() {
        for line in [
            "dontinline,java/lang/String.indexOf",
            "DontInline,java.lang.String::indexOf",
            "exclude java/lang/String indexOf\r",
            "inline,*.*Of",
            "inline,*String::index*(II)",
            "exclude,*",
        ] {
            assert!(picks(line), "{line}");
        }
        assert!(!picks("inline,java/lang/String.index"));
        assert!(!picks("inline,java/lang/String.indexOf(J)"));
    }

    #[test]
    fn other_commands_are_skipped_and_bad_patterns_refused() {
        assert_eq!(CompileCommand::parse("quiet"), Ok(None));
        assert_eq!(CompileCommand::parse("# exclude,A.b"), Ok(None));
        assert!(
            CompileCommand::parse("exclude,String")
                .unwrap_err()
                .contains("names no method")
        );
    }
}
