//! A pipeline: actions in order, and the values of their options.

use super::{Action, PipelineError};
use crate::ir::Form;
use crate::passes;

#[derive(Clone, Debug)]
pub struct Pipeline {
    pub name: String,
    pub description: String,
    /// What runs after `translate`.
    pub actions: Vec<Action>,
    /// Each option that was set: its action, its name and its value.
    pub settings: Vec<(&'static str, &'static str, i64)>,
}

impl Pipeline {
    /// The value of an option of `translate` or of one of the actions.
    ///
    /// # Panics
    /// If there is no such option.
    pub fn option(&self, action: &str, name: &str) -> i64 {
        let mut settings = self.settings.iter().rev();
        if let Some(setting) = settings.find(|set| (set.0, set.1) == (action, name)) {
            return setting.2;
        }
        let rows = self.actions.iter().chain(passes::ACTIONS);
        let mut options = rows
            .filter(|row| row.name == action)
            .flat_map(|row| row.options);
        let option = options.find(|option| option.name == name);
        option.expect("the action declares the option").default
    }

    /// Checks that each action gets the form that it needs, and returns the form at the end.
    pub fn check(&self, start: Form) -> Result<Form, PipelineError> {
        let mut steps = self.actions.iter().zip(1..);
        steps.try_fold(start, |form, (action, step)| {
            action
                .after(form)
                .map_err(|advice| PipelineError::OutOfOrder {
                    action: action.name,
                    step,
                    needs: action.needs,
                    advice,
                })
        })
    }

    /// Whether its code goes on profiling, and so expects to be replaced.
    pub fn profiles(&self) -> bool {
        self.option("translate", "profile") != 0
    }
}
