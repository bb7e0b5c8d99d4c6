//! Puts a [`Director`] in charge of a running VM's compilations.

use super::{Director, Loaded, Task, events};
use crate::cli::{Settings, Watching};
use crate::text::warn;
use anyhow::Result;
use jitra_opt::Config;
use jitra_opt::ir::Form;
use jitra_vm::options::{self, Job, LoadedMethod, Run};
use std::fmt;
use std::sync::Arc;

/// With no option that needs one, and no `config`, the VM is left to itself.
pub fn attach(settings: &mut Settings, config: Option<Config>) -> Result<()> {
    settings.vm.jit.verify = settings.watching.verify;
    settings.vm.jit.is_strict |= settings.watching.verify;
    let plain = Watching {
        verify: settings.watching.verify,
        ..Watching::default()
    };
    if config.is_none() && settings.watching == plain {
        return events::subscribe(false, None);
    }
    let director = Director::new(settings, config.unwrap_or_default(), Form::Plain, false)?;
    settings.vm.jit.director = Some(Arc::new(director));
    Ok(())
}

impl options::Director for Director {
    fn compile(&self, job: &Job, run: &mut Run) {
        let Some(pipeline) = self.plan.pipeline(job.vm, job.method, job.pipeline) else {
            return;
        };
        let task = Task {
            vm: job.vm,
            method: job.method,
            pipeline,
            osr_bci: job.osr_bci,
            seed: job.seed,
            back_end: job.back_end,
        };
        // The VM has seen the outcome, and deals with a failure itself.
        let _ = self.compile(&task, run);
    }

    fn exit(&self, methods: &mut dyn Iterator<Item = LoadedMethod>) {
        self.finish();
        let mut loaded = methods.map(|method| Loaded {
            class: method.class,
            name: method.name,
            descriptor: method.descriptor,
            calls: Some(method.calls),
        });
        if let Some(reason) = self.explain_no_match(&mut loaded) {
            warn(&reason);
        }
    }
}

impl fmt::Debug for Director {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Director").finish_non_exhaustive()
    }
}
