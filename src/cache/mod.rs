//! Where boot images are kept, which may be trusted, and when one is built.

mod store;

pub use store::{Store, images_in, own_folder};

use crate::cli::{Settings, Sharing};
use anyhow::{Result, bail};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

/// If this variable is set, no run builds an image in the background.
const NO_BUILD: &str = "JITRA_NO_CACHE_BUILD";

/// Gives the VM an image if there is one that it may use. If none has been built, has one built
/// once this run has ended.
pub fn attach(settings: &mut Settings) -> Result<()> {
    if settings.sharing == Sharing::Off {
        return Ok(());
    }
    settings.vm.requires_image = settings.sharing == Sharing::On;
    let found = match jitra_vm::image::obstacle(&settings.vm) {
        Some(obstacle) => Err(obstacle),
        None => find(&settings.vm.java_home),
    };
    match found {
        Ok(image) => settings.vm.image = Some(Arc::new(image)),
        Err(reason) if settings.vm.requires_image => bail!("no boot image: {reason}"),
        Err(_) => {}
    }
    Ok(())
}

fn find(java_home: &Path) -> Result<std::fs::File, String> {
    let store = Store::of(java_home).map_err(|error| error.to_string())?;
    let found = store.open().map(|(_, image)| image);
    if found.is_err() && std::env::var_os(NO_BUILD).is_none() {
        let java_home = java_home.to_owned();
        jitra_vm::before_exit(move || {
            if store.claim_build() {
                // The run has its result, whatever becomes of the build.
                let _ = builder(&java_home, "write").and_then(|mut builder| {
                    builder
                        .stdout(Stdio::null())
                        .stderr(Stdio::null())
                        .process_group(0)
                        .spawn()
                });
            }
            Ok(())
        });
    }
    found
}

/// The command for one step of a build, with nothing of this run's surroundings but where to put it.
pub fn builder(java_home: &Path, step: &str) -> std::io::Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command
        .arg0("jitra")
        .args(["cache", step, "--jdk"])
        .arg(java_home);
    command
        .env_clear()
        .env(store::VARIABLE, store::own_folder()?);
    command.current_dir("/").stdin(Stdio::null());
    Ok(command)
}
