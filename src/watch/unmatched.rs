//! Says why `--method` chose no compilation, and gives a command in which it would.

use crate::text::printable;
use crate::text::shell_command;
use jitra_opt::MethodPattern;
use std::ffi::OsString;

/// A method with bytecode.
pub struct Loaded {
    pub class: String,
    pub name: String,
    pub descriptor: String,
    /// `None` if no program ran.
    pub calls: Option<u32>,
}

impl Loaded {
    /// As a user would write it: no package, and no descriptor.
    fn short_name(&self) -> String {
        let class = self.class.rsplit(['/', '.']).next().unwrap_or_default();
        printable(&format!("{class}.{}", self.name)).into()
    }
}

pub fn explain(
    texts: &[String],
    patterns: &[MethodPattern],
    loaded: &mut dyn Iterator<Item = Loaded>,
) -> String {
    let is_match = |method: &Loaded| {
        let Loaded {
            class,
            name,
            descriptor,
            ..
        } = method;
        patterns
            .iter()
            .any(|pattern| pattern.matches_name(class, name, descriptor))
    };
    let (matching, others): (Vec<_>, Vec<_>) = loaded.partition(is_match);
    let text = &texts[0];
    let Some(best) = matching.iter().max_by_key(|method| method.calls) else {
        let mut message = format!("no method matches '{}'", printable(text));
        if let Some(meant) = nearest(text, &others) {
            let has_run = others.iter().any(|method| method.calls.is_some());
            message += &format!(
                "; did you mean '{meant}'?\n  {}",
                command(text, &meant, has_run)
            );
        }
        return message;
    };
    let reason = match best.calls.unwrap_or(0) {
        0 => {
            let advice = "To compile it without running it, give its class file to `jitra opt`.";
            return format!("{} was never called. {advice}", best.short_name());
        }
        1 => "only once".into(),
        2 => "only twice".into(),
        calls => format!("{calls} times"),
    };
    format!(
        "{} was called {reason}, and was not compiled. To compile it at its first call:\n  {}",
        best.short_name(),
        command(text, text, true)
    )
}

/// The pattern that was probably meant: a method, or every method of a class.
fn nearest(text: &str, methods: &[Loaded]) -> Option<String> {
    let wanted = text.split('(').next().unwrap_or_default();
    let spellings = methods
        .iter()
        .filter(|method| method.calls != Some(0))
        .flat_map(|method| {
            let (short, class) = (method.short_name(), method.class.replace('/', "."));
            let simple = class.rsplit('.').next().unwrap_or_default().to_owned();
            [
                (short.clone(), short.clone()),
                (method.name.clone(), short.clone()),
                (format!("{class}.{}", method.name), short),
                (format!("{simple}.*"), format!("{simple}.*")),
                (simple.clone(), format!("{simple}.*")),
            ]
        });
    jitra_opt::spelling::nearest(wanted, spellings)
}

/// This process's command line with another pattern, and if it runs a program, with options that
/// compile what the pattern matches at once.
fn command(old: &str, new: &str, runs: bool) -> String {
    let given = std::env::args_os().skip(1).filter(|word| word != "-Xint");
    let given = given.map(|word| match word.to_str() {
        Some(word) if word.strip_prefix("--method=").unwrap_or(word) == old => {
            word.replace(old, new).into()
        }
        _ => word,
    });
    // A first compilation is otherwise `quick`, which lacks most passes, and it has no profile to
    // speculate on. A `--passes` of the user's own comes later, and wins.
    let passes = "--passes=full,translate.speculate=0";
    let eager = ["-Xcomp", passes, "--compile", new].map(OsString::from);
    shell_command(eager.into_iter().filter(|_| runs).chain(given))
}
