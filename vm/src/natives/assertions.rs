//! Which classes have assertions on.

use jitra_bytecode::BasicType;

use crate::metadata::ClassRef;
use crate::object::{Handle, primitive_array};
use crate::runtime::arrays;
use crate::thread::Thread;
use crate::throw::Result;
use crate::{heap, known, options};

natives! {
    "java/lang/Class" {
        "desiredAssertionStatus0" => wants_assertions,
    }
    "java/lang/ClassLoader" {
        "retrieveDirectives" => assertion_directives,
    }
}

/// The package that a rule such as `com.acme...` names.
fn package_rule(rule: &str) -> Option<&str> {
    rule.strip_suffix("...")
}

fn last_rule(matches: impl Fn(&str) -> bool) -> Option<bool> {
    options::current()
        .assertions
        .iter()
        .rfind(|(rule, _)| matches(rule))
        .map(|&(_, is_on)| is_on)
}

fn user_default() -> bool {
    last_rule(str::is_empty).unwrap_or(false)
}

/// The last rule for the class decides, else that for its nearest package, else the default.
fn wants_assertions(_: &Thread, class: ClassRef) -> bool {
    let name = class.java_name();
    let mut packages = name
        .rmatch_indices('.')
        .map(|(end, _)| &name[..end])
        .chain((!name.contains('.')).then_some(""));
    last_rule(|rule| rule == name)
        .or_else(|| {
            packages.find_map(|package| last_rule(|rule| package_rule(rule) == Some(package)))
        })
        .unwrap_or_else(|| {
            if class.loader.is_boot() {
                options::current().system_assertions
            } else {
                user_default()
            }
        })
}

fn assertion_directives(thread: &Thread) -> Result<Handle> {
    let directives = heap::new_instance(thread, known::ASSERTIONS.initialized(thread)?)?;
    let rules = options::current()
        .assertions
        .iter()
        .filter(|(rule, _)| !rule.is_empty());
    let (packages, classes): (Vec<_>, Vec<_>) =
        rules.partition(|(rule, _)| package_rule(rule).is_some());
    let lists = [
        (
            classes,
            &known::ASSERTION_CLASSES,
            &known::ASSERTION_CLASS_FLAGS,
        ),
        (
            packages,
            &known::ASSERTION_PACKAGES,
            &known::ASSERTION_PACKAGE_FLAGS,
        ),
    ];
    for (rules, names_field, flags_field) in lists {
        let names = rules
            .iter()
            .map(|(rule, _)| package_rule(rule).unwrap_or(rule));
        directives.set_reference(names_field, arrays::of_strings(thread, names)?);
        let flags = heap::new_array(thread, primitive_array(BasicType::Boolean), rules.len())?;
        flags.with_elements(|flags: &mut [u8]| {
            flags
                .iter_mut()
                .zip(&rules)
                .for_each(|(flag, rule)| *flag = rule.1.into())
        });
        directives.set_reference(flags_field, flags);
    }
    directives.set(&known::ASSERTION_DEFAULT, u8::from(user_default()));
    Ok(directives)
}
