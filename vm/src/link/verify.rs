//! The checks on class files that do not come from the JDK.

use jitra_bytecode::version::{JAVA_1, JAVA_6, JAVA_9, JAVA_12};
use jitra_bytecode::{ClassFile, Error, Hierarchy, Member, Text, access};

use super::{load, lookup};
use crate::known::release;
use crate::memory::{CLASS_FILES, Realm};
use crate::metadata::ClassRef;
use crate::options;
use crate::phase::Phase;
use crate::thread::Thread;
use crate::throw::{
    CLASS_FORMAT, NO_CLASS_DEF_FOUND, Result, Throw, UNSUPPORTED_CLASS_VERSION, VERIFY,
};

const OLDEST_VERSION: u16 = JAVA_1;
const FIRST_WITH_MODULES: u16 = JAVA_9;
/// From this version on, the minor version only says whether preview features are used.
const FIRST_WITH_PREVIEWS: u16 = JAVA_12;
const PREVIEW: u16 = u16::MAX;

pub(super) fn check_format(bytes: &[u8], name: Option<Text>) -> Result<()> {
    let _phase = Phase::Verifying.enter();
    let name = name.unwrap_or("<Unknown>".into());
    let damaged = |error| CLASS_FORMAT.with(format_args!("{error} in class file {name}"));
    check_version(name, ClassFile::version(bytes).map_err(damaged)?)?;
    let file = ClassFile::parse(bytes).map_err(damaged)?;
    if file.access & access::MODULE != 0 && file.major_version >= FIRST_WITH_MODULES {
        return Err(NO_CLASS_DEF_FOUND.with(format_args!("{name} is a module, not a class")));
    }
    jitra_bytecode::check_format(&file).map_err(damaged)
}

fn check_version(name: Text, (major, minor): (u16, u16)) -> Result<()> {
    let version = format_args!("class file version {major}.{minor}");
    let newest = release::class_version();
    let fault = match (major, minor) {
        _ if major > newest => format!(
            "has been compiled by a more recent version of the Java Runtime ({version}), this \
             version of the Java Runtime only recognizes class file versions up to {newest}.0{}",
            options::advice_on_release(major - release::MAJOR_VERSION_BASE)
        ),
        (OLDEST_VERSION..FIRST_WITH_PREVIEWS, _) | (FIRST_WITH_PREVIEWS.., 0) => return Ok(()),
        (_, PREVIEW) if major == newest && options::current().enable_preview => return Ok(()),
        (_, PREVIEW) if major == newest => {
            format!("({version}) uses preview features; try --enable-preview")
        }
        _ => format!("has the unsupported {version}"),
    };
    Err(UNSUPPORTED_CLASS_VERSION.with(format_args!("{name} {fault}")))
}

/// A method's `Code` attribute with its subroutines inlined, or nothing if it has none.
pub(super) fn code_attribute(
    file: &ClassFile<'static>,
    method: &Member<'static>,
    realm: Option<Realm>,
) -> Result<&'static [u8]> {
    const LAST_WITH_SUBROUTINES: u16 = JAVA_6;
    if file.major_version <= LAST_WITH_SUBROUTINES
        && let Some(code) = method.code(&file.pool)?
        // The verifier reports a failure, when the class is linked.
        && let Ok(Some(inlined)) = jitra_bytecode::inline_subroutines(&code, &file.pool)
    {
        return Ok(CLASS_FILES.of(realm).copy(&inlined));
    }
    Ok(method
        .attributes
        .get(&file.pool, "Code")
        .unwrap_or_default())
}

pub(super) fn verify(thread: &Thread, class: ClassRef) -> Result<()> {
    let _phase = Phase::Verifying.enter();
    let file = ClassFile::parse(class.pool.bytes())?;
    let mut classes = Classes {
        thread,
        class,
        own_name: file.name,
        failure: None,
    };
    for method in &file.methods {
        let Err(error) = jitra_bytecode::verify(&file, method, &mut classes) else {
            continue;
        };
        let kind = if matches!(error, Error::Format(_) | Error::Truncated) {
            CLASS_FORMAT
        } else {
            VERIFY
        };
        let (name, descriptor) = (method.name, method.descriptor);
        let described = || kind.with(format_args!("{error} in {class}.{name}{descriptor}"));
        return Err(classes.failure.unwrap_or_else(described));
    }
    Ok(())
}

/// The classes as the loader of the class being verified knows them.
struct Classes<'t> {
    thread: &'t Thread,
    class: ClassRef,
    /// The name in its class file, which for a hidden class no loader knows.
    own_name: Text<'static>,
    /// Why a class could not be loaded.
    failure: Option<Throw>,
}

impl Classes<'_> {
    fn load(&mut self, name: Text) -> Option<ClassRef> {
        if name == self.own_name {
            return Some(self.class);
        }
        if self.failure.is_some() {
            return None;
        }
        let loaded = load::load(self.thread, self.class.loader, name);
        loaded.map_err(|throw| self.failure = Some(throw)).ok()
    }
}

impl Hierarchy<'static> for Classes<'_> {
    fn is_interface(&mut self, class: Text<'static>) -> Option<bool> {
        Some(self.load(class)?.is_interface())
    }

    fn is_subclass(&mut self, class: Text<'static>, of: Text<'static>) -> Option<bool> {
        let (of, class) = (self.load(of)?, self.load(class)?);
        Some(class.is_subtype_of(of))
    }

    fn common_superclass(
        &mut self,
        first: Text<'static>,
        second: Text<'static>,
    ) -> Option<Text<'static>> {
        let (first, second) = (self.load(first)?, self.load(second)?);
        let common = first
            .ancestry()
            .find(|&class| second.is_subtype_of(class))?;
        Some(if common == self.class {
            self.own_name
        } else {
            common.name
        })
    }

    fn is_protected_elsewhere(
        &mut self,
        class: Text<'static>,
        name: Text<'static>,
        descriptor: Text<'static>,
    ) -> Option<bool> {
        let Some(named) = self
            .class
            .ancestry()
            .skip(1)
            .find(|superclass| superclass.name == class)
        else {
            return Some(false);
        };
        let member = match descriptor.0 {
            [b'(', ..] => lookup::find_method(named, name, descriptor)
                .map(|method| (method.class, method.access)),
            _ => {
                lookup::find_field(named, name, descriptor).map(|field| (field.class, field.access))
            }
        };
        Some(member.is_some_and(|(owner, flags)| {
            flags & access::PROTECTED != 0 && !owner.is_in_same_package(&self.class)
        }))
    }
}
