//! JNI's ids of fields and methods, and the reflective objects that stand for the same.

use jitra_bytecode::Text;

use super::types::{CText, Env, Id, Reference, enter};
use crate::memory::Meta;
use crate::metadata::ClassRef;
use crate::throw::{ExceptionClass, NO_SUCH_FIELD, NO_SUCH_METHOD};
use crate::{link, reflect};

/// The id of what `find` finds in the class, which is initialized first.
fn find_id<T: 'static>(
    env: Env,
    (class, name, descriptor): (Reference, CText, CText),
    missing: ExceptionClass,
    find: impl FnOnce(ClassRef, Text, Text) -> Option<Meta<T>>,
) -> i64 {
    enter(env, |thread| {
        let (class, name, descriptor) = (class.class()?, name.get()?, descriptor.get()?);
        link::initialize(thread, class)?;
        let member = find(class, name, descriptor).ok_or_else(|| missing.with(name))?;
        Ok(i64::from(member.address()))
    })
}

pub extern "C" fn get_method_id<const IS_STATIC: bool>(
    env: Env,
    class: Reference,
    name: CText,
    descriptor: CText,
) -> i64 {
    let wanted = (class, name, descriptor);
    find_id(env, wanted, NO_SUCH_METHOD, |class, name, descriptor| {
        link::find_method(class, name, descriptor).filter(|method| method.is_static() == IS_STATIC)
    })
}

pub extern "C" fn get_field_id<const IS_STATIC: bool>(
    env: Env,
    class: Reference,
    name: CText,
    descriptor: CText,
) -> i64 {
    let wanted = (class, name, descriptor);
    find_id(env, wanted, NO_SUCH_FIELD, |class, name, descriptor| {
        link::find_field(class, name, descriptor).filter(|field| field.is_static() == IS_STATIC)
    })
}

pub extern "C" fn from_reflected_method(env: Env, method: Reference) -> i64 {
    enter(env, |thread| {
        let method = reflect::method_of(thread, method.get()?);
        link::initialize(thread, method.class).map(|()| i64::from(method.address()))
    })
}

pub extern "C" fn from_reflected_field(env: Env, field: Reference) -> i64 {
    enter(env, |thread| {
        let field = reflect::field_of(thread, field.get()?);
        link::initialize(thread, field.class).map(|()| i64::from(field.address()))
    })
}

pub extern "C" fn to_reflected_method(env: Env, _class: Reference, id: Id) -> Reference {
    enter(env, |thread| reflect::reflect_method(thread, id.method()?))
}

pub extern "C" fn to_reflected_field(env: Env, _class: Reference, id: Id) -> Reference {
    enter(env, |thread| reflect::reflect_field(thread, id.field()?))
}
