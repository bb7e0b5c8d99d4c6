//! Ending the process.

use std::io::{self, Write};
use std::path::Path;

use parking_lot::Mutex;
use serde_json::json;

use super::boot::options;
use crate::thread::Thread;
use crate::{heap, jit, link};

type Hook = Box<dyn FnOnce() + Send>;

static HOOKS: Mutex<Vec<Hook>> = Mutex::new(Vec::new());

/// Has `hook` run just before the process ends, after Java's shutdown hooks.
pub fn at_exit(hook: impl FnOnce() + Send + 'static) {
    HOOKS.lock().push(Box::new(hook));
}

/// Ends the process now, with other threads still running.
pub fn halt(thread: &Thread, mut status: i32) -> ! {
    thread.become_safe();
    // A second thread that halts waits here for the end.
    let mut hooks = HOOKS.lock();
    jit::stop();
    hooks.drain(..).for_each(|hook| hook());
    if let Some(path) = &options().stats
        && let Err(cause) = write_statistics(path)
    {
        let _ = writeln!(
            io::stderr(),
            "jitra: cannot write {}: {cause}",
            path.display()
        );
        status = status.max(1);
    }
    // SAFETY: neither call has a precondition. `exit` would run destructors under other threads.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::_exit(status)
    }
}

fn write_statistics(path: &Path) -> io::Result<()> {
    let collector = heap::statistics();
    let mut statistics = json!({
        "seconds": super::boot::uptime().as_secs_f64(),
        "classes_loaded": link::all_classes().count() as u64 + link::unload::unloaded_count(),
        "classes_unloaded": link::unload::unloaded_count(),
        "collections": collector.collections(),
        "longest_pause_seconds": collector.young.longest().max(collector.full.longest()).as_secs_f64(),
        "full_collections": collector.full.count(),
        "collection_seconds": (collector.young.time() + collector.full.time()).as_secs_f64(),
    });
    jit::add_statistics(&mut statistics);
    super::phase::add_statistics(&mut statistics);
    let path = path
        .to_string_lossy()
        .replace("%p", &std::process::id().to_string());
    std::fs::write(path, format!("{statistics:#}\n"))
}
