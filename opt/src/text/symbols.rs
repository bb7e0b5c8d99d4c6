//! The VM behind a parsed graph, which knows only what the text says.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::Width;
use crate::vm::{
    ClassId, ClassInfo, FieldId, FieldInfo, InlineHint, Layout, MethodId, MethodInfo, Vm,
};

/// The classes and members that a piece of IR text names.
#[derive(Debug, Default)]
pub struct TextVm {
    pub layout: Layout,
    pub(super) classes: Vec<ClassInfo<'static>>,
    pub(super) methods: Vec<MethodInfo<'static>>,
    pub(super) subtypes: FxHashSet<(ClassId, ClassId)>,
    fields: Vec<FieldInfo<'static>>,
    /// The number of each name, by its kind.
    numbers: [FxHashMap<String, u32>; 3],
}

impl TextVm {
    pub(super) fn class_named(&mut self, name: &str) -> ClassId {
        let next = self.classes.len() as u32;
        let number = *self.numbers[0].entry(name.into()).or_insert(next);
        if number == next {
            self.classes.push(ClassInfo {
                name: name.replace('.', "/").into(),
                is_initialized: true,
                element: name
                    .strip_prefix('[')
                    .and_then(|rest| rest.bytes().next())
                    .map(Width::of_descriptor),
                ..ClassInfo::default()
            });
        }
        ClassId(number)
    }

    /// `None` unless the name has the form `Class.method(descriptor)`.
    pub(super) fn method_named(&mut self, full: &str) -> Option<MethodId> {
        let (qualified, descriptor) = full.split_at(full.find('(')?);
        let (class, name) = qualified.rsplit_once('.')?;
        let (class, next) = (self.class_named(class), self.methods.len() as u32);
        let number = *self.numbers[1].entry(full.into()).or_insert(next);
        if number == next {
            self.methods.push(MethodInfo {
                class,
                name: name.to_owned().into(),
                descriptor: descriptor.to_owned().into(),
                is_static: true,
                is_synchronized: false,
                is_trusted: false,
                inlining: InlineHint::None,
            });
        }
        Some(MethodId(number))
    }

    /// `None` unless the name has the form `Class.field`.
    pub(super) fn field_named(&mut self, full: &str, width: Width, offset: i32) -> Option<FieldId> {
        let (class, name) = full.rsplit_once('.')?;
        let (class, next) = (self.class_named(class), self.fields.len() as u32);
        let number = *self.numbers[2].entry(full.into()).or_insert(next);
        if number == next {
            self.fields.push(FieldInfo {
                class,
                name: name.to_owned().into(),
                width,
                offset,
                is_volatile: false,
                is_final: false,
                is_stable: false,
            });
        }
        Some(FieldId(number))
    }
}

impl Vm for TextVm {
    fn layout(&self) -> Layout {
        self.layout
    }

    fn class(&self, class: ClassId) -> ClassInfo<'_> {
        self.classes
            .get(class.0 as usize)
            .cloned()
            .unwrap_or_default()
    }

    fn method(&self, method: MethodId) -> MethodInfo<'_> {
        self.methods[method.0 as usize].clone()
    }

    fn field(&self, field: FieldId) -> FieldInfo<'_> {
        self.fields[field.0 as usize].clone()
    }

    fn is_subtype(&self, sub: ClassId, of: ClassId) -> bool {
        sub == of || self.subtypes.contains(&(sub, of)) || self.class(of).name == "java/lang/Object"
    }
}
