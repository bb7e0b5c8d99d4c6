//! `jitra generate`: the manual page and shell completions, made from the tables of options.

use super::{SUBCOMMANDS, Subcommand, print, run};
use crate::cli::{self, Request, Takes, Usage};
use anyhow::{Result, bail};
use std::ffi::OsString;
use std::process::ExitCode;

pub const COMMAND: Subcommand = Subcommand {
    name: "generate",
    operands: "man | bash | zsh | fish",
    summary: "Print the manual page, or the completions for a shell",
    options: Vec::new,
    run,
    trouble: 1,
};

const ENVIRONMENT: [(&str, &str); 5] = [
    ("JAVA_HOME", "The JDK to use, unless --jdk names one"),
    ("CLASSPATH", "The class path, unless -cp gives one"),
    (
        "JAVA_TOOL_OPTIONS, JDK_JAVA_OPTIONS",
        "Options that come before the command line's",
    ),
    (
        "JITRA_CACHE",
        "The folder of boot images. Default: ~/.cache/jitra",
    ),
    (
        "JITRA_NO_CACHE_BUILD",
        "If it is set, no run builds a boot image in the background",
    ),
];

fn run(arguments: Vec<OsString>, _: jitra_opt::Config) -> Result<ExitCode> {
    let line = cli::parse_tool::<()>(arguments, &[])?;
    if line.settings.request == Request::Help {
        return COMMAND.help();
    }
    let [wanted] = &line.operands[..] else {
        bail!("say what to print: jitra generate {}", COMMAND.operands);
    };
    let writers: [(_, fn() -> String); 4] = [
        ("man", manual),
        ("bash", bash),
        ("zsh", zsh),
        ("fish", fish),
    ];
    print(&cli::choose(&wanted.to_string_lossy(), &writers)?())
}

fn manual() -> String {
    let roff = |text: &str| {
        text.replace('\\', "\\e")
            .replace('-', "\\-")
            .replace('\'', "\\(aq")
    };
    let entry =
        |term: &str, meaning: &str| format!(".TP\n\\fB{}\\fR\n{}.\n", roff(term), roff(meaning));
    let entries = |options: Vec<Usage>| -> String {
        options
            .iter()
            .map(|option| entry(&option.spelling(), option.help))
            .collect()
    };
    let mut page = format!(
        ".TH JITRA 1 \"\" \"Jitra {}\"\n.SH NAME\njitra \\- {}\n.SH SYNOPSIS\n.B jitra\n{}\n\
         .br\n.B jitra\nCOMMAND ...\n.SH DESCRIPTION\n{}\n",
        env!("CARGO_PKG_VERSION"),
        env!("CARGO_PKG_DESCRIPTION"),
        roff(run::OPERANDS),
        run::SUMMARY,
    );
    for (heading, options) in cli::shared_options() {
        page += &format!(".SH {}\n{}", heading.to_uppercase(), entries(options));
    }
    page += ".SH COMMANDS\n";
    for command in SUBCOMMANDS {
        let (name, operands, summary) =
            (command.name, roff(command.operands), roff(command.summary));
        page += &format!(
            ".SS jitra {name}\n{operands}\n.PP\n{summary}.\n{}",
            entries((command.options)())
        );
    }
    page += ".SH ENVIRONMENT\n";
    page.extend(ENVIRONMENT.map(|(name, meaning)| entry(name, meaning)));
    page + ".SH SEE ALSO\n.BR java (1)\n"
}

fn shared() -> Vec<Usage> {
    cli::shared_options()
        .into_iter()
        .flat_map(|(_, options)| options)
        .collect()
}

fn names(options: &[Usage]) -> String {
    let names: Vec<&str> = options.iter().map(|option| option.name).collect();
    names.join(" ")
}

/// The arms of a shell's `case` on the first word, which add that command's options to `words`.
fn own_option_arms() -> String {
    let arm = |command: &Subcommand| {
        format!(
            "    {}) words+=({}) ;;\n",
            command.name,
            names(&(command.options)())
        )
    };
    SUBCOMMANDS.iter().map(arm).collect()
}

fn command_names() -> String {
    let names: Vec<&str> = SUBCOMMANDS.iter().map(|command| command.name).collect();
    names.join(" ")
}

fn bash() -> String {
    let (shared, arms, commands) = (names(&shared()), own_option_arms(), command_names());
    format!(
        r#"_jitra() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=({shared})
  case ${{COMP_WORDS[1]}} in
{arms}  esac
  if [[ $word == -* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "${{words[*]}}" -- "$word")
  elif ((COMP_CWORD == 1)); then
    mapfile -t COMPREPLY < <(compgen -f -W "{commands}" -- "$word")
  fi
}}
complete -o default -o filenames -F _jitra jitra
"#
    )
}

fn zsh() -> String {
    let (shared, arms, commands) = (names(&shared()), own_option_arms(), command_names());
    format!(
        r"#compdef jitra
local first=$words[2]
if [[ $PREFIX == -* ]]; then
  local -a words=({shared})
  case $first in
{arms}  esac
  compadd -- $words
else
  ((CURRENT == 2)) && compadd -- {commands}
  _files
fi
"
    )
}

fn fish() -> String {
    let quoted = |text: &str| format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"));
    let line = |condition: &str, option: &Usage| {
        let name = match option.name.strip_prefix("--") {
            Some(long) => format!("-l {long}"),
            None => format!("-o {}", &option.name[1..]),
        };
        let value = if matches!(option.takes, Takes::Word(_)) {
            " -r"
        } else {
            ""
        };
        format!(
            "complete -c jitra {condition}{name}{value} -d {}\n",
            quoted(option.help)
        )
    };
    let mut text: String = shared().iter().map(|option| line("", option)).collect();
    for command in SUBCOMMANDS {
        let (name, summary) = (command.name, quoted(command.summary));
        text += &format!("complete -c jitra -n __fish_is_first_arg -a {name} -d {summary}\n");
        let condition = format!("-n '__fish_seen_subcommand_from {name}' ");
        text.extend(
            (command.options)()
                .iter()
                .map(|option| line(&condition, option)),
        );
    }
    text
}
