//! Learns what else programs run, from a process whose state is thrown away.
//!
//! Threads, files and seeds cannot be saved. But the code that handles them can be loaded, linked
//! and compiled ahead. So `Rehearsal.java` runs elsewhere, and only the names of what it ran come back.

use std::convert::Infallible;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::{fs, io};

use jitra_bytecode::{Instruction, InvokeKind};
use serde::{Deserialize, Serialize};

use super::{topics, training};
use crate::error::Error;
use crate::link::{self, dynamic, polymorphic};
use crate::memory::Meta;
use crate::metadata::{Body, ClassRef, Loader, MethodRef, State, Traits};
use crate::options::{Entry, Launch, Options};
use crate::runtime::exit;
use crate::thread::Thread;
use crate::throw::Result;
use crate::{boot, interpreter, known};

const MAIN: &str = "jitra/Rehearsal";
const CLASSES: [(&str, &[u8]); 4] = [
    ("", include_bytes!("../../training/jitra/Rehearsal.class")),
    (
        "$Note",
        include_bytes!("../../training/jitra/Rehearsal$Note.class"),
    ),
    (
        "$Parcel",
        include_bytes!("../../training/jitra/Rehearsal$Parcel.class"),
    ),
    (
        "$Size",
        include_bytes!("../../training/jitra/Rehearsal$Size.class"),
    ),
];
const REPORT: &str = "report.json";

/// What a rehearsal saw of the boot loader's classes.
#[derive(Serialize, Deserialize)]
pub(super) struct Report {
    /// In the order of loading.
    classes: Vec<String>,
    /// The methods that launching ran, and then those that each topic added.
    topics: Vec<Vec<Run>>,
}

#[derive(Serialize, Deserialize)]
struct Run {
    class: String,
    slot: u16,
    uses: u32,
    /// The offsets of its instructions that were linked.
    linked: Vec<u32>,
}

fn is_named_in_jdk(class: ClassRef) -> bool {
    class.loader.is_boot() && !class.is(Traits::HIDDEN)
}

/// Rehearses in `folder`, leaves the report there, and ends the process.
pub fn rehearse(java_home: &Path, folder: &Path) -> std::result::Result<Infallible, Error> {
    fs::create_dir(folder.join("jitra")).map_err(Error::Build)?;
    for (suffix, bytes) in CLASSES {
        fs::write(folder.join(format!("{MAIN}{suffix}.class")), bytes).map_err(Error::Build)?;
    }
    let thread = boot::boot(Options {
        properties: vec![("java.class.path".into(), folder.display().to_string())],
        ..super::options(java_home)
    })?;
    let topics = thread.scope(|| perform(thread));
    let topics = topics.map_err(|throw| Error::Boot(throw.describe(thread)))?;
    let mut classes: Vec<_> = link::all_classes()
        .filter(|&class| is_named_in_jdk(class))
        .collect();
    classes.sort_by_key(|class| class.address());
    let runs = |methods: &Vec<MethodRef>| {
        let named = methods
            .iter()
            .filter(|method| is_named_in_jdk(method.class));
        named.map(|&method| Run::of(method)).collect()
    };
    let report = Report {
        classes: classes.iter().map(|class| class.name.to_string()).collect(),
        topics: topics.iter().map(runs).collect(),
    };
    let report = serde_json::to_vec(&report).expect("it is plain data");
    fs::write(folder.join(REPORT), report).map_err(Error::Build)?;
    exit::halt(thread, 0)
}

fn perform(thread: &Thread) -> Result<Vec<Vec<MethodRef>>> {
    let mut recorder = topics::Recorder::start();
    let launch = Launch {
        entry: Entry::Class(MAIN.into()),
        arguments: Vec::new(),
    };
    boot::run_main(thread, &launch)?;
    let launching = recorder.take();
    let loader = link::all_classes()
        .find(|class| class.name == MAIN)
        .expect("it ran")
        .loader;
    let rest = training::run_topics(
        thread,
        link::load(thread, loader, MAIN.into())?,
        &mut recorder,
    )?;
    Ok([vec![launching], rest].concat())
}

impl Run {
    fn of(method: MethodRef) -> Self {
        let is_linked = |(bci, instruction): &(u32, Instruction)| match *instruction {
            Instruction::Invoke(InvokeKind::Dynamic, index) => {
                dynamic::linked_site(method, *bci, index).is_some()
            }
            _ => instruction
                .pool_index()
                .is_some_and(|index| method.resolved.get(index).is_some()),
        };
        let linked = method.code().instructions().flatten().filter(is_linked);
        Self {
            class: method.class.name.to_string(),
            slot: method.slot,
            uses: topics::uses(method),
            linked: linked.map(|(bci, _)| bci).collect(),
        }
    }
}

impl Report {
    pub fn read(folder: &Path) -> io::Result<Self> {
        Ok(serde_json::from_slice(&fs::read(folder.join(REPORT))?)?)
    }

    /// Loads and links here what the rehearsal did, and initializes nothing of it. Returns the
    /// methods of each topic, with their counts.
    pub fn replay(&self, thread: &Thread) -> Result<Vec<Vec<MethodRef>>> {
        let find = |name: &str| link::find(thread, Loader::boot(), name.into());
        for name in &self.classes {
            find(name)?.map_or(Ok(()), |class| link::link(thread, class))?;
        }
        let replay_topic = |runs: &Vec<Run>| {
            let mut methods = Vec::new();
            for run in runs {
                // The library generates a few named classes as it goes.
                let Some(class) = find(&run.class)? else {
                    continue;
                };
                let method = Meta::of(&class.get().methods[usize::from(run.slot)]);
                methods.push(method);
                let first = methods.len() - 1;
                for &bci in &run.linked {
                    methods.extend(thread.scope(|| link_instruction(thread, method, bci))?);
                }
                for method in &methods[first..] {
                    method.counters.invocations.fetch_add(run.uses, Relaxed);
                }
            }
            Ok(methods)
        };
        self.topics.iter().map(replay_topic).collect()
    }
}

/// Does the part of linking that runs Java code. Returns the methods that this generated.
fn link_instruction(thread: &Thread, method: MethodRef, bci: u32) -> Result<Vec<MethodRef>> {
    match method.code().decode(bci)?.0 {
        Instruction::Invoke(InvokeKind::Dynamic, index) => {
            let class = dynamic::link_site(thread, method, bci, index)?
                .adapter
                .class;
            let own = class
                .get()
                .methods
                .iter()
                .filter(|_| class.is(Traits::HIDDEN));
            return Ok(own.map(Meta::of).collect());
        }
        Instruction::Invoke(_, index) => drop(polymorphic::site(thread, method.class, index)?),
        Instruction::Ldc(index) => drop(dynamic::constant(thread, method.class, index)?),
        _ => {}
    }
    Ok(Vec::new())
}

/// Initializes the classes for which no run could come to another result, and then lets the
/// interpreter use, with no further check, all that these methods name and that is ready.
pub(super) fn settle(thread: &Thread, methods: &[MethodRef]) -> Result<()> {
    let mut classes: Vec<_> = link::all_classes().collect();
    // Supertypes come first.
    classes.sort_by_key(|class| class.address());
    for class in classes {
        if class.state() == State::Linked && is_harmless(class) {
            link::initialize(thread, class)?;
        }
    }
    methods
        .iter()
        .for_each(|&method| interpreter::link_quietly(thread, method));
    Ok(())
}

fn is_harmless(class: ClassRef) -> bool {
    let has_bodies = |interface: &&ClassRef| interface.has_default_methods();
    let mut supertypes = class
        .superclass
        .iter()
        .chain(class.all_interfaces.iter().filter(has_bodies));
    let is_own = |index| {
        class
            .pool
            .member(index)
            .is_ok_and(|member| u32::from(member.class) == class.this_index)
    };
    let only_computes = |instruction| match instruction {
        Instruction::GetStatic(index) | Instruction::PutStatic(index) => is_own(index),
        // An image serves no run that turns the library's assertions on.
        Instruction::Invoke(_, index) => class.pool.member(index).is_ok_and(|member| {
            member.name == "desiredAssertionStatus"
                && class.pool.class_name(member.class) == Ok(known::CLASS.name.into())
        }),
        Instruction::New(_) => false,
        _ => true,
    };
    let initializer = class.declared_method("<clinit>".into(), "()V".into());
    let mut instructions = initializer
        .into_iter()
        .flat_map(|method| method.code().instructions().flatten());
    supertypes.all(|supertype| supertype.is_initialized())
        && class
            .methods
            .iter()
            .all(|method| method.body != Body::Native)
        && instructions.all(|(_, instruction)| only_computes(instruction))
}
