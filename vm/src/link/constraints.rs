//! Loader constraints: loaders whose classes exchange a type must agree on what it is.

use jitra_bytecode::{MethodDescriptor, Text};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::memory::Condemned;
use crate::metadata::{ClassRef, LoaderRef};
use crate::runtime::faults;
use crate::thread::Thread;
use crate::throw::{LINKAGE, Result};

type Groups = Vec<Vec<LoaderRef>>;

/// For each class name, the disjoint groups of loaders that must agree on it.
static CONSTRAINTS: Mutex<FxHashMap<Vec<u8>, Groups>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// Whether the loaders that know `name`, and `candidate`, all mean one class by it.
fn agree(group: &[LoaderRef], name: Text, candidate: Option<ClassRef>) -> bool {
    let mut classes = group
        .iter()
        .filter_map(|loader| loader.classes.get(name).copied())
        .chain(candidate);
    let first = classes.next();
    classes.all(|class| Some(class) == first)
}

/// Notes that `loader` means `class` by its name, and returns the class that stands.
pub(super) fn record(thread: &Thread, loader: LoaderRef, class: ClassRef) -> Result<ClassRef> {
    let constraints = CONSTRAINTS.lock();
    let groups = constraints.get(class.name.0).into_iter().flatten();
    if groups
        .filter(|group| group.contains(&loader))
        .all(|group| agree(group, class.name, Some(class)))
    {
        super::unload::depend(loader.realm, class);
        return Ok(*loader.classes.insert(loader.realm, class.name, class));
    }
    let loader = faults::loader_name(thread, loader);
    Err(LINKAGE.with(format_args!(
        "loader constraint violation: loader {loader} wants to load class {class}. \
         A different class with the same name was previously loaded by another loader."
    )))
}

/// Requires the loaders of two classes to agree on every class in a member's descriptor.
pub(super) fn require(
    first: ClassRef,
    second: ClassRef,
    member: Text,
    descriptor: Text,
) -> Result<()> {
    let loaders = [first.loader, second.loader];
    if loaders[0] == loaders[1] || loaders.iter().all(|loader| loader.is_built_in()) {
        return Ok(());
    }
    let types: Vec<Text> = match MethodDescriptor::parse(descriptor) {
        Ok(signature) => signature.parameters().chain([signature.result]).collect(),
        Err(_) => vec![descriptor],
    };
    for descriptor in types {
        let dimensions = descriptor.dimensions();
        // Only the JDK can define a class under `java/`.
        if let [b'L', name @ .., b';'] = &descriptor.0[dimensions..]
            && !name.starts_with(b"java/")
            && !join(Text(name), loaders)
        {
            return Err(LINKAGE.with(format_args!(
                "loader constraint violation: when linking {member} between {first} and {second}, \
                 their class loaders have different Class objects for the type {}",
                Text(name).dotted()
            )));
        }
    }
    Ok(())
}

fn join(name: Text, loaders: [LoaderRef; 2]) -> bool {
    let mut constraints = CONSTRAINTS.lock();
    let groups = constraints.entry(name.0.to_vec()).or_default();
    let is_involved = |group: &Vec<LoaderRef>| loaders.iter().any(|loader| group.contains(loader));
    let mut joined: Vec<_> = groups
        .iter()
        .filter(|group| is_involved(group))
        .flatten()
        .copied()
        .collect();
    joined.retain(|loader| !loaders.contains(loader));
    joined.extend(loaders);
    let holds = agree(&joined, name, None);
    if holds {
        groups.retain(|group| !is_involved(group));
        groups.push(joined);
    }
    holds
}

pub(super) fn forget(dead: &Condemned) {
    CONSTRAINTS.lock().retain(|_, groups| {
        groups.retain_mut(|group| {
            group.retain(|&loader| !dead.holds(loader));
            group.len() > 1
        });
        !groups.is_empty()
    });
}
