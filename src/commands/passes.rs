//! `jitra passes`: lists the actions, their options and the pipelines.

use super::{Subcommand, print};
use crate::cli::{self, Request};
use crate::watch::Plan;
use anyhow::{Result, ensure};
use jitra_opt::Config;
use jitra_opt::ir::Form;
use std::ffi::OsString;
use std::process::ExitCode;

pub const COMMAND: Subcommand = Subcommand {
    name: "passes",
    operands: "[--config FILE]",
    summary: "List the passes, their options and the pipelines",
    options: Vec::new,
    run,
    trouble: 1,
};

/// How many steps of a pipeline stand on one line.
const STEPS_PER_LINE: usize = 8;

fn run(arguments: Vec<OsString>, config: Config) -> Result<ExitCode> {
    let line = cli::parse_tool::<()>(arguments, &[])?;
    if line.settings.request == Request::Help {
        return COMMAND.help();
    }
    ensure!(line.operands.is_empty(), "passes takes no operands");
    let config = Plan::new(&line.settings.watching, config, Form::Plain)?.config;
    let mut text = String::from("Passes:\n");
    for action in config.actions() {
        text += &format!(
            "  {:<12}{} (needs {})\n",
            action.name, action.description, action.needs
        );
        for option in action.options {
            let setting = format!("{}.{}={}", action.name, option.name, option.default);
            text += &format!("{:14}{setting:<30}{}\n", "", option.description);
        }
    }
    text += "\nPipelines:\n";
    for pipeline in config.pipelines() {
        text += &format!("  {:<12}{}\n", pipeline.name, pipeline.description);
        let settings = pipeline.settings.iter();
        text.extend(
            settings.map(|(action, name, value)| format!("{:14}{action}.{name}={value}\n", "")),
        );
        let steps: Vec<&str> = pipeline.actions.iter().map(|action| action.name).collect();
        text.extend(
            steps
                .chunks(STEPS_PER_LINE)
                .map(|steps| format!("{:14}{}\n", "", steps.join(" "))),
        );
    }
    print(&(text + "\nA list for --passes may mix them: full,-dce,translate.fold=0\n"))
}
