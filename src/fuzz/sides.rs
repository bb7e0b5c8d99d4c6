//! The JVMs that run each generated program, and how their answers are compared.

use super::program::{ClassFile, Program};
use super::worker::{Answer, Worker};
use anyhow::{Result, bail};
use std::ffi::OsString;
use std::time::Duration;

/// Compiles only generated code, early enough that it reaches `full` well before the late rounds.
const COMPILED: [&str; 4] = [
    "-Xbatch",
    "--verify-ir",
    "--thresholds=2,6,400",
    "--compile=fuzz.*",
];

/// How to start the sides.
pub struct Setup {
    /// Options for both of Jitra's sides.
    pub options: Vec<String>,
    /// Options for the compiled side.
    pub mode: Vec<String>,
    /// Another JVM that must agree too.
    pub against: Option<String>,
}

/// The JVMs that one job compares.
pub struct Sides {
    interpreted: Worker,
    pub compiled: Worker,
    other: Option<Worker>,
}

/// How the sides disagree.
pub struct Disagreement {
    pub expected: Answer,
    pub actual: Answer,
    /// Whether it is between the other JVM and the interpreter.
    pub with_other: bool,
}

impl Setup {
    /// The options of the compiled side.
    pub fn compiled_mode(&self) -> Vec<String> {
        let usual = COMPILED.map(String::from);
        [&usual[..], &self.mode].concat()
    }

    /// `more` are further options for the compiled side.
    pub fn sides(&self, more: &[String]) -> Result<Sides> {
        let jitra = |mode: &[String]| -> Result<Vec<OsString>> {
            let options = self.options.iter().chain(mode).map(OsString::from);
            Ok([std::env::current_exe()?.into()]
                .into_iter()
                .chain(options)
                .collect())
        };
        let other = |java: &String| Worker::new(vec![java.into(), "-Xint".into()], false);
        Ok(Sides {
            interpreted: Worker::new(jitra(&["-Xint".into()])?, false)?,
            compiled: Worker::new(jitra(&[&self.compiled_mode(), more].concat())?, true)?,
            other: self.against.as_ref().map(other).transpose()?,
        })
    }

    /// A VM that cannot boot is trouble, not a finding.
    pub fn check_workers(&self, timeout: Duration) -> Result<()> {
        let classes = Program::empty().assemble();
        match self.sides(&[])?.interpreted.run(&classes, timeout)? {
            Answer::Checksum(_) => Ok(()),
            other => bail!("a worker cannot run even an empty program: {other}"),
        }
    }
}

impl Sides {
    pub fn check(
        &mut self,
        classes: &[ClassFile],
        timeout: Duration,
    ) -> Result<Option<Disagreement>> {
        let interpreted = self.interpreted.run(classes, timeout)?;
        if let Some(other) = &mut self.other {
            let expected = other.run(classes, timeout)?;
            if expected != interpreted {
                let (actual, with_other) = (interpreted, true);
                return Ok(Some(Disagreement {
                    expected,
                    actual,
                    with_other,
                }));
            }
        }
        let actual = self.compiled.run(classes, timeout)?;
        let agrees = actual == interpreted && matches!(actual, Answer::Checksum(_));
        Ok((!agrees).then_some(Disagreement {
            expected: interpreted,
            actual,
            with_other: false,
        }))
    }
}
