//! The program under test, which runs in a new process each time, with the same standard input.

use crate::text::shell_command;
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, IsTerminal, Read, Seek, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// A run that prints more than this is stopped, as one that never ends.
const MAX_OUTPUT: u64 = 256 << 20;
/// A compilation that fails would otherwise pass for agreement with the interpreter.
const ALWAYS: [&str; 2] = ["--repeatable", "--strict"];

/// All of our standard input that any run has asked for.
static INPUT: Mutex<Vec<u8>> = Mutex::new(Vec::new());

pub struct Subject {
    /// The options of every run.
    pub options: Vec<String>,
    /// The program and its arguments.
    pub operands: Vec<OsString>,
    pub timeout: Duration,
    pub reads_input: bool,
}

/// What a run did.
pub struct Outcome {
    pub stdout: Vec<u8>,
    pub stderr: String,
    /// `None` if it had to be stopped.
    pub status: Option<ExitStatus>,
    pub time: Duration,
}

impl Subject {
    /// Runs it on this executable, with more options.
    pub fn run(&self, mode: &[String]) -> Result<Outcome> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(ALWAYS).args(&self.options).args(mode);
        self.run_on(command)
    }

    /// The command line of [`Subject::run`], for the user.
    pub fn command_line(&self, mode: &[String]) -> String {
        let options = self.options.iter().chain(mode).map(OsString::from);
        let words = ALWAYS.map(OsString::from).into_iter().chain(options);
        shell_command(words.chain(self.operands.iter().cloned()))
    }

    /// Runs it on a JVM that already has its options.
    pub fn run_on(&self, mut jvm: Command) -> Result<Outcome> {
        // Files, unlike pipes, cannot be held open against us by the program's own children.
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let has_input = self.reads_input && !io::stdin().is_terminal();
        jvm.args(&self.operands);
        jvm.stdin(Stdio::null());
        if has_input {
            let (reader, writer) = io::pipe()?;
            let replay = std::thread::Builder::new().spawn(move || replay_input(writer));
            replay.context("cannot start a thread")?;
            jvm.stdin(reader);
        }
        jvm.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let start = Instant::now();
        let started = jvm.spawn();
        let mut child =
            started.with_context(|| format!("cannot start {}", jvm.get_program().display()))?;
        let status = self.wait(&mut child, [&stdout, &stderr])?;
        Ok(Outcome {
            time: start.elapsed(),
            status,
            stdout: contents(stdout)?,
            stderr: String::from_utf8_lossy(&contents(stderr)?).into(),
        })
    }

    fn wait(&self, child: &mut Child, outputs: [&File; 2]) -> io::Result<Option<ExitStatus>> {
        let start = Instant::now();
        let is_flooded = |file: &&File| file.metadata().is_ok_and(|data| data.len() > MAX_OUTPUT);
        while start.elapsed() < self.timeout && !outputs.iter().any(is_flooded) {
            if let Some(status) = child.try_wait()? {
                return Ok(Some(status));
            }
            std::thread::sleep(Duration::from_millis(3));
        }
        child.kill()?;
        child.wait()?;
        Ok(None)
    }
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads our input only as fast as a run takes it, so that an input that never ends does no harm.
fn replay_input(mut pipe: impl Write) -> io::Result<()> {
    let recorded = || INPUT.lock().unwrap_or_else(PoisonError::into_inner);
    let mut sent = 0;
    loop {
        if recorded().len() == sent {
            let mut input = io::stdin().lock();
            // An earlier run's thread may have read more while this one waited for the lock.
            if recorded().len() == sent {
                let more = input.fill_buf()?.to_vec();
                input.consume(more.len());
                recorded().extend(more);
            }
        }
        let unsent = recorded()[sent..].to_vec();
        if unsent.is_empty() {
            return Ok(());
        }
        pipe.write_all(&unsent)?;
        sent += unsent.len();
    }
}

pub fn describe_status(status: Option<ExitStatus>) -> String {
    match status.map(|status| (status.code(), status.signal())) {
        Some((Some(code), _)) => format!("exit status {code}"),
        Some((_, signal)) => format!("crashed with signal {}", signal.unwrap_or_default()),
        None => "did not end".into(),
    }
}

/// The whole records in a log of JSON lines. A crash may have cut the last one short.
pub fn read_log(log: &Path) -> Vec<serde_json::Value> {
    let text = std::fs::read_to_string(log).unwrap_or_default();
    let records = text.lines().map(serde_json::from_str);
    records.filter_map(Result::ok).collect()
}
