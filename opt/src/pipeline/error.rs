//! What can go wrong in setting up a pipeline, and in running one.

use super::Needs;

#[derive(Debug, thiserror::Error)]
pub enum PipelineError {
    #[error("there is no {what} `{name}`; {advice}")]
    Unknown {
        what: &'static str,
        name: String,
        advice: String,
    },
    #[error("`{action}` (step {step}) {}: {advice}", describe(*needs, advice))]
    OutOfOrder {
        action: &'static str,
        step: usize,
        needs: Needs,
        advice: &'static str,
    },
    #[error("`{option}` takes a number from 0 to {max}, not `{value}`")]
    BadValue {
        option: String,
        value: String,
        max: i64,
    },
    #[error("the name `{0}` is taken")]
    Taken(String),
    #[error("`{pattern}` is not a method pattern: {reason}")]
    BadPattern {
        pattern: String,
        reason: &'static str,
    },
    #[error("{0}")]
    Syntax(#[from] toml::de::Error),
    #[error("the file has format version {0}, and this release reads only version 1")]
    Version(i64),
    #[error("in pipeline `{0}`: {1}")]
    Within(String, Box<PipelineError>),
}

fn describe(needs: Needs, advice: &str) -> String {
    if advice.contains("`lower`") {
        "cannot run on lowered code".into()
    } else {
        format!("needs {needs}")
    }
}

impl PipelineError {
    /// The error for a name that is none of `known`, with the likeliest of them.
    pub(super) fn unknown(what: &'static str, name: &str, known: &[&str]) -> Self {
        let advice = match crate::spelling::nearest(name, known.iter().zip(known)) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None if known.is_empty() => "there are none to choose from".into(),
            None => format!("the choices are {}", known.join(", ")),
        };
        PipelineError::Unknown {
            what,
            name: name.into(),
            advice,
        }
    }
}

/// Why a method could not be compiled.
#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    #[error("the method has no bytecode")]
    NoCode,
    #[error("bad bytecode: {0}")]
    Bytecode(#[from] jitra_bytecode::Error),
    #[error("the method is too large to compile")]
    TooLarge,
    #[error("no loop starts at bytecode {0}")]
    BadOsrEntry(u32),
    #[error(transparent)]
    Pipeline(#[from] PipelineError),
    #[error("the IR is invalid after `{action}`: {problem}")]
    Invalid {
        action: &'static str,
        problem: String,
    },
    #[error("`{action}` changed what the method does: {difference}")]
    Miscompiled {
        action: &'static str,
        difference: String,
    },
    #[error("`{action}` crashed: {message}")]
    Crashed {
        action: &'static str,
        message: String,
    },
}
