//! `jitra cache`: builds, lists and removes boot images.

use super::{Subcommand, print};
use crate::cache::{self, Store};
use crate::cli::{self, Request};
use crate::launch::Jdk;
use anyhow::{Context, Result, bail, ensure};
use std::ffi::OsString;
use std::fmt::Write;
use std::path::Path;
use std::process::ExitCode;

pub const COMMAND: Subcommand = Subcommand {
    name: "cache",
    operands: "[--jdk DIR] build | info | clear",
    summary: "Build, show or remove the boot image that makes runs start fast",
    options: Vec::new,
    run,
    trouble: 1,
};

fn run(arguments: Vec<OsString>, _: jitra_opt::Config) -> Result<ExitCode> {
    let line = cli::parse_tool::<()>(arguments, &[])?;
    if line.settings.request == Request::Help {
        return COMMAND.help();
    }
    let home = || Jdk::find(line.settings.jdk.as_deref()).map(|jdk| jdk.home);
    match &line.operands[..] {
        [word] if word == "build" => {
            let status = cache::builder(&home()?, "write")?.status()?;
            Ok(if status.success() {
                ExitCode::SUCCESS
            } else {
                ExitCode::FAILURE
            })
        }
        // What `build` runs, in processes with an empty environment.
        [word] if word == "write" => write(&home()?),
        [word, stage] if word == "rehearse" => {
            match jitra_vm::image::rehearse(&home()?, stage.as_ref())? {}
        }
        [word] if word == "info" => info(&home()?),
        [word] if word == "clear" => print(&format!("Removed {} files.\n", Store::clear()?)),
        _ => bail!("say what to do: jitra cache build | info | clear"),
    }
}

fn write(java_home: &Path) -> Result<ExitCode> {
    let folder = cache::own_folder()?;
    let built = Store::of(java_home)?.replace(|stage, file| {
        let mut rehearsal = cache::builder(java_home, "rehearse")?;
        let ended = rehearsal.arg(stage).env("LC_ALL", "C.UTF-8").output()?;
        let complaint = String::from_utf8_lossy(&ended.stderr);
        ensure!(ended.status.success(), "the rehearsal failed: {complaint}");
        Ok(jitra_vm::image::build(java_home, stage, file)?)
    });
    let path = built.with_context(|| format!("cannot build an image in {}", folder.display()))?;
    print(&format!("Built {}.\n", path.display()))
}

fn info(java_home: &Path) -> Result<ExitCode> {
    let mut text = format!("JDK: {}\n", java_home.display());
    match Store::of(java_home)?.open() {
        Ok((path, _)) => writeln!(text, "Image: {}", path.display())?,
        Err(reason) => writeln!(text, "No image: {reason}")?,
    }
    if let Ok(folder) = cache::own_folder() {
        let images = cache::images_in(&folder);
        let mebibytes = images.iter().map(|(_, file)| file.len()).sum::<u64>() >> 20;
        writeln!(
            text,
            "Cache: {} holds {} images, {mebibytes} MiB",
            folder.display(),
            images.len()
        )?;
    }
    print(&text)
}
