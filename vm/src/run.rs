//! A whole run, from the launcher's options to the end of the process.

use std::convert::Infallible;

use crate::boot::{self, crash};
use crate::error::Error;
use crate::options::{self, Launch, Options};
use crate::os::{self, signals};
use crate::runtime::{dispatcher, exit, groups, lifecycle};
use crate::thread::registry;
use crate::{image, known};

/// Boots the JDK, runs the program, and ends the process with its exit status.
pub fn run(options: Options, launch: Launch) -> Result<Infallible, Error> {
    options::install(options)?;
    os::limit_malloc_arenas();
    crash::install();
    signals::install();
    // The process's first thread has a stack of the shell's choosing, not of `-Xss`'s.
    let main = registry::os_thread(0).name("main".into());
    let ended = dispatcher::dispatch_beside(main, move || {
        boot::prepare()?;
        let set_up = match image::map_if_fit(options::current())? {
            true => image::resume,
            false => boot::start_jdk,
        };
        let thread = boot::start(set_up)?;
        let outcome = boot::run_main(thread, &launch).map_err(|throw| throw.raise(thread));
        lifecycle::end_java_thread(thread);
        lifecycle::wait_for_user_threads(thread);
        // Shutdown hooks that fail change nothing about how the program ended.
        let _ = groups::join(thread, None, "DestroyJavaVM", false)
            .and_then(|()| known::SHUT_DOWN.call(thread, &[]));
        exit::halt(thread, outcome.is_err().into())
    });
    ended.map_err(Error::Thread)?
}
