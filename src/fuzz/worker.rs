//! A JVM in another process that runs one generated program after another.

use super::program::ClassFile;
use crate::diff::describe_status;
use anyhow::{Context, Result};
use serde_json::Value;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use tempfile::TempDir;

/// `Worker.java`, compiled, so that the fuzzer needs no `javac`.
const WORKER_CLASS: &[u8] = include_bytes!("Worker.class");
/// Classes are never unloaded, so a process is replaced after this many programs.
const PROGRAMS_PER_BOOT: usize = 400;
/// What a process gets on top of a program's time, for its boot.
const BOOT_TIME: Duration = Duration::from_secs(20);

pub struct Worker {
    /// The executable and its options.
    jvm: Vec<OsString>,
    logs: bool,
    folder: TempDir,
    process: Option<Process>,
    /// The log records that nobody has taken yet.
    records: Vec<Value>,
}

struct Process {
    child: Child,
    answers: Receiver<String>,
    log: BufReader<File>,
    programs: usize,
}

/// How a program ended.
#[derive(Debug, PartialEq)]
pub enum Answer {
    Checksum(i64),
    /// An error, a crash or a failed check.
    Failed(String),
    Hung,
}

impl Worker {
    /// With `logs`, the JVM must be Jitra, and its events and pass counts are collected.
    pub fn new(jvm: Vec<OsString>, logs: bool) -> Result<Worker> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("Worker.class"), WORKER_CLASS)?;
        Ok(Worker {
            jvm,
            logs,
            folder,
            process: None,
            records: Vec::new(),
        })
    }

    pub fn run(&mut self, classes: &[ClassFile], timeout: Duration) -> Result<Answer> {
        if self
            .process
            .as_ref()
            .is_some_and(|process| process.programs == PROGRAMS_PER_BOOT)
        {
            self.stop()?;
        }
        let process = match self.process.take() {
            Some(process) => process,
            None => self.start()?,
        };
        let process = self.process.insert(process);
        let timeout = timeout
            + if process.programs == 0 {
                BOOT_TIME
            } else {
                Duration::ZERO
            };
        process.programs += 1;
        if let Some(input) = &mut process.child.stdin {
            // A process that has died shows as one that gives no answer.
            let _ = input.write_all(&encode(classes));
        }
        match process.answers.recv_timeout(timeout) {
            Ok(line) => {
                self.records.extend(process.new_records());
                Ok(line.parse().map_or(Answer::Failed(line), Answer::Checksum))
            }
            Err(RecvTimeoutError::Timeout) => {
                self.process = None;
                Ok(Answer::Hung)
            }
            Err(RecvTimeoutError::Disconnected) => {
                let status = describe_status(Some(process.child.wait()?));
                self.process = None;
                let stderr = fs::read(self.folder.path().join("stderr"))?;
                let stderr = String::from_utf8_lossy(&stderr);
                Ok(Answer::Failed(format!("{status}: {:.300}", stderr.trim())))
            }
        }
    }

    /// Lets the process exit, which is when it logs its table of passes.
    pub fn stop(&mut self) -> Result<()> {
        if let Some(mut process) = self.process.take() {
            process.child.wait()?;
            self.records.extend(process.new_records());
        }
        Ok(())
    }

    pub fn take_records(&mut self) -> Vec<Value> {
        std::mem::take(&mut self.records)
    }

    fn start(&self) -> Result<Process> {
        let folder = self.folder.path();
        let log = folder.join("log");
        File::create(&log)?;
        let mut command = Command::new(&self.jvm[0]);
        command.args(&self.jvm[1..]);
        if self.logs {
            command
                .args([
                    "--log=jit",
                    "--log-format=json",
                    "--time-passes",
                    "--log-file",
                ])
                .arg(&log);
        }
        command.arg("-cp").arg(folder).arg("Worker");
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        command.stderr(File::create(folder.join("stderr"))?);
        let started = command.spawn();
        let mut child =
            started.with_context(|| format!("cannot start {}", self.jvm[0].display()))?;
        let output = BufReader::new(child.stdout.take().context("no pipe from the worker")?);
        let (sender, answers) = mpsc::channel();
        let mut lines = output.lines().map_while(Result::ok);
        std::thread::Builder::new()
            .spawn(move || lines.try_for_each(|line| sender.send(line)))
            .context("cannot start a thread")?;
        Ok(Process {
            child,
            answers,
            log: BufReader::new(File::open(log)?),
            programs: 0,
        })
    }
}

impl Process {
    fn new_records(&mut self) -> impl Iterator<Item = Value> {
        let lines = (&mut self.log).lines().map_while(Result::ok);
        lines.filter_map(|line| serde_json::from_str(&line).ok())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Either fails only for a process that is already gone.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A program as `Worker.java` reads it.
fn encode(classes: &[ClassFile]) -> Vec<u8> {
    let mut bytes = vec![classes.len() as u8];
    for class in classes {
        bytes.extend((class.name.len() as u16).to_be_bytes());
        bytes.extend(class.name.replace('/', ".").bytes());
        bytes.extend((class.bytes.len() as u32).to_be_bytes());
        bytes.extend(&class.bytes);
    }
    bytes
}

impl std::fmt::Display for Answer {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Answer::Checksum(checksum) => write!(out, "checksum {checksum}"),
            Answer::Failed(reason) => out.write_str(reason),
            Answer::Hung => out.write_str("did not end"),
        }
    }
}
