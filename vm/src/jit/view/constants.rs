//! Objects and values that a compilation may treat as constants.

use jitra_bytecode::{BasicType, Kind, access};
use jitra_codegen::machine::ObjectPlace;
use jitra_opt::ir::Type;
use jitra_opt::vm::{Constant, ObjectId};

use super::View;
use crate::jit::sweep;
use crate::memory::layout;
use crate::metadata::{FieldRef, Hint, Traits};
use crate::object::{ELEMENTS_OFFSET, Object};
use crate::thread::Value;

/// The JDK never changes the final fields of the classes whose names start so.
const IMMUTABLE: [&str; 13] = [
    "java/lang/invoke/",
    "sun/invoke/",
    "java/lang/String",
    "java/lang/Boolean",
    "java/lang/Byte",
    "java/lang/Short",
    "java/lang/Character",
    "java/lang/Integer",
    "java/lang/Long",
    "java/lang/Float",
    "java/lang/Double",
    "java/lang/Enum",
    "java/util/concurrent/atomic/",
];

/// Whether a field keeps the value that its initializer gave it.
fn is_really_final(field: FieldRef) -> bool {
    let class = field.class.name;
    // The VM itself sets the standard streams, and the targets of call sites.
    let is_set_natively = class == "java/lang/invoke/CallSite" && !field.is_static()
        || class == "java/lang/System"
            && ["in", "out", "err"]
                .iter()
                .any(|name| field.name() == *name);
    let is_immutable = || {
        IMMUTABLE
            .iter()
            .any(|start| class.0.starts_with(start.as_bytes()))
    };
    !is_set_natively
        && (field.is_trusted_final()
            || field.has(access::FINAL) && field.class.is(Traits::TRUSTED) && is_immutable())
}

impl View<'_> {
    /// The thread must be running.
    pub(super) fn object_id(&self, object: Object) -> ObjectId {
        let mut objects = self.objects.borrow_mut();
        let index = objects
            .iter()
            .position(|known| known.0.object() == object)
            .unwrap_or_else(|| {
                objects.push((self.thread.handle(object), None));
                objects.len() - 1
            });
        ObjectId(index as u32)
    }

    pub(super) fn inspect<R>(&self, object: ObjectId, look: impl FnOnce(Object) -> R) -> R {
        let handle = self.objects.borrow()[object.0 as usize].0;
        self.running(|| look(handle.object()))
    }

    pub(super) fn place(&self, object: ObjectId) -> ObjectPlace {
        let (handle, place) = &mut self.objects.borrow_mut()[object.0 as usize];
        *place.get_or_insert_with(|| {
            self.running(|| match handle.object().address() {
                address if layout::PINNED.contains(&address) => ObjectPlace::Pinned(address as u32),
                _ => ObjectPlace::Cell(
                    self.roots
                        .borrow_mut()
                        .push_mut(sweep::new_root(*handle))
                        .address(),
                ),
            })
        })
    }

    /// The thread must be running.
    pub(super) fn constant(&self, value: Value) -> Constant {
        match value {
            Value::Bits(Kind::Int, bits) => Constant::Bits(Type::Int, (bits as i32).into()),
            Value::Bits(Kind::Float, bits) => Constant::Bits(Type::Float, (bits as u32).into()),
            Value::Bits(Kind::Double, bits) => Constant::Bits(Type::Double, bits as i64),
            Value::Bits(_, bits) => Constant::Bits(Type::Long, bits as i64),
            Value::Reference(Some(object)) => Constant::Object(self.object_id(object.object())),
            Value::Reference(None) | Value::Void => Constant::Bits(Type::Ref, 0),
        }
    }

    /// What a field or an element holds now. The thread must be running.
    fn read(&self, holder: Object, offset: usize, basic_type: BasicType) -> Constant {
        let holder = self.thread.handle(holder);
        self.constant(Value::load(self.thread, holder, offset, basic_type))
    }

    /// The value of a field, if it can never change.
    pub(super) fn settled_value(
        &self,
        object: Option<ObjectId>,
        field: FieldRef,
    ) -> Option<Constant> {
        let is_final =
            is_really_final(field) && (!field.is_static() || field.class.is_initialized());
        if !is_final && !field.has_hint(Hint::Stable) || field.is_static() != object.is_none() {
            return None;
        }
        let read = |holder: Object| self.read(holder, field.offset as usize, field.basic_type);
        let value = match object {
            Some(object) => self.inspect(object, |holder| {
                holder
                    .class()
                    .is_subtype_of(field.class)
                    .then(|| read(holder))
            })?,
            None => self.running(|| read(Object::mirror(field.class))),
        };
        // A stable field is unset while it is zero, and the library fills some final references late.
        let is_unset = match value {
            Constant::Bits(Type::Ref, 0) => !(is_final && field.is_static()),
            Constant::Bits(_, 0) => !is_final,
            _ => false,
        };
        (!is_unset).then_some(value)
    }

    pub(super) fn element(&self, array: ObjectId, index: i32) -> Option<Constant> {
        self.inspect(array, |array| {
            let (class, index) = (array.class(), usize::try_from(index).ok()?);
            let element = class.element.filter(|_| index < array.length())?.basic_type;
            Some(self.read(
                array,
                ELEMENTS_OFFSET + (index << class.element_shift),
                element,
            ))
        })
    }
}
