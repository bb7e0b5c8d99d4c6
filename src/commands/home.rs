//! `jitra home`: a folder shaped like a JDK whose `bin/java` is Jitra, so that the JVMs which
//! build tools start are Jitra too.

use super::{Subcommand, print};
use crate::cli::{self, Request};
use crate::launch::Jdk;
use anyhow::{Context, Result, bail};
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::ExitCode;

pub const COMMAND: Subcommand = Subcommand {
    name: "home",
    operands: "[--jdk DIR] DIR",
    summary: "Make a JDK-shaped folder of links whose bin/java is Jitra",
    options: Vec::new,
    run,
    trouble: 1,
};

fn run(arguments: Vec<OsString>, _: jitra_opt::Config) -> Result<ExitCode> {
    let line = cli::parse_tool::<()>(arguments, &[])?;
    if line.settings.request == Request::Help {
        return COMMAND.help();
    }
    let [folder] = &line.operands[..] else {
        bail!("name one folder to make: jitra home DIR");
    };
    let folder = std::path::absolute(folder)?;
    let shown = folder.display();
    if fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_some()) {
        bail!("{shown} is not empty; remove it or name another folder");
    }
    let jdk = Jdk::find(line.settings.jdk.as_deref())?;
    build(&jdk, &folder).with_context(|| format!("cannot make {shown}"))?;
    print(&format!(
        "Made {shown}. Set JAVA_HOME to it, or run its bin/java.\n"
    ))
}

fn build(jdk: &Jdk, folder: &Path) -> std::io::Result<()> {
    link_all(&jdk.home, folder, "bin")?;
    link_all(&jdk.home.join("bin"), &folder.join("bin"), "java")?;
    symlink(std::env::current_exe()?, folder.join("bin/java"))
}

fn link_all(from: &Path, to: &Path, except: &str) -> std::io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        if name != except {
            symlink(from.join(&name), to.join(&name))?;
        }
    }
    Ok(())
}
