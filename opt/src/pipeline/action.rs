//! A session action: one row in the table of passes.

use crate::Session;
use crate::ir::Form;

/// A pass, and all that the driver and the user need to know about it.
#[derive(Clone, Copy, Debug)]
pub struct Action {
    pub name: &'static str,
    /// One line, for `jitra passes`.
    pub description: &'static str,
    pub needs: Needs,
    /// The form in which it may leave the graph, if that is not the one that it found.
    pub leaves: Option<Form>,
    pub options: &'static [ActionOption],
    /// Does the work, and says whether it changed anything.
    pub run: fn(&mut Session) -> bool,
}

/// A tunable number. A switch is 0 or 1.
#[derive(Clone, Copy, Debug)]
pub struct ActionOption {
    pub name: &'static str,
    pub description: &'static str,
    pub default: i64,
    /// The largest value allowed. The smallest is 0.
    pub max: i64,
}

/// The forms of graph that an action accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Needs {
    #[strum(to_string = "any form")]
    Any,
    #[strum(to_string = "plain vars")]
    Plain,
    #[strum(to_string = "SSA")]
    Ssa,
    #[strum(to_string = "SSA, with or without plain vars")]
    SsaOrMixed,
}

impl Action {
    /// An action with no options, which keeps the graph's form.
    pub const fn new(
        name: &'static str,
        description: &'static str,
        needs: Needs,
        run: fn(&mut Session) -> bool,
    ) -> Self {
        Action {
            name,
            description,
            needs,
            leaves: None,
            options: &[],
            run,
        }
    }

    pub const fn leaving(self, form: Form) -> Self {
        Action {
            leaves: Some(form),
            ..self
        }
    }

    pub const fn with_options(self, options: &'static [ActionOption]) -> Self {
        Action { options, ..self }
    }

    /// The form after this action has run on `form`, or the advice for a user who ran it there.
    pub(super) fn after(&self, form: Form) -> Result<Form, &'static str> {
        match (self.needs, form) {
            (_, Form::Lowered) => Err("put it before `lower`"),
            (Needs::Plain, Form::Ssa | Form::Mixed) => Err("put `dessa` before it"),
            (Needs::Ssa | Needs::SsaOrMixed, Form::Plain) => Err("put `ssa` before it"),
            (Needs::Ssa, Form::Mixed) => Err("put `fixupvars` before it"),
            (_, Form::Plain) if self.leaves == Some(Form::Mixed) => Ok(Form::Plain),
            _ => Ok(self.leaves.unwrap_or(form)),
        }
    }
}

impl ActionOption {
    pub const fn number(
        name: &'static str,
        description: &'static str,
        default: i64,
        max: i64,
    ) -> Self {
        ActionOption {
            name,
            description,
            default,
            max,
        }
    }

    pub const fn switch(name: &'static str, description: &'static str, default: bool) -> Self {
        ActionOption::number(name, description, default as i64, 1)
    }
}
