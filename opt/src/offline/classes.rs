//! Loading class files, and finding members in them.

use std::cell::Ref;
use std::ops::Range;

use jitra_bytecode::{ClassFile, Code, Pool, Text, access, inline_subroutines};

use super::{ClassBytes, ClassPathVm, text};
use crate::ir::Width;
use crate::vm::{ClassId, ClassInfo, FieldId, MethodId};

/// Made-up addresses, so that ids and static fields look as they do in a VM.
const FIRST_CLASS: u32 = 0x1000_0000;
const FIRST_STATIC: i32 = 0x2000_0000;
const CLASS_SIZE: u32 = 256;
const HEADER_SIZE: i32 = 8;

#[derive(Default)]
pub(super) struct Class<'s> {
    pub info: ClassInfo<'s>,
    pub is_trusted: bool,
    /// Itself, its superclasses from the nearest on, and then its interfaces.
    pub ancestors: Vec<ClassId>,
    pub methods: Range<u32>,
    fields: Range<u32>,
    instance_size: i32,
    pool: (&'s [u8], &'s [u32]),
}

#[derive(Clone, Copy)]
pub(super) struct Method<'s> {
    pub class: ClassId,
    pub name: Text<'s>,
    pub descriptor: Text<'s>,
    pub access: u16,
    pub code: Option<Code<'s>>,
}

#[derive(Clone, Copy)]
pub(super) struct Field<'s> {
    pub class: ClassId,
    pub name: Text<'s>,
    pub descriptor: Text<'s>,
    pub access: u16,
    pub offset: i32,
}

impl<'s> ClassPathVm<'s> {
    pub(super) fn class_data(&self, class: ClassId) -> Ref<'_, Class<'s>> {
        Ref::map(self.classes.borrow(), |classes| {
            &classes[((class.0 - FIRST_CLASS) / CLASS_SIZE) as usize]
        })
    }

    pub(super) fn method_data(&self, method: MethodId) -> Method<'s> {
        self.methods.borrow()[method.0 as usize]
    }

    pub(super) fn pool_of(&self, class: ClassId) -> Pool<'s> {
        let (bytes, offsets) = self.class_data(class).pool;
        Pool::from_parts(bytes, offsets)
    }

    pub(super) fn place_in_class(&self, method: MethodId) -> u32 {
        method.0
            - self
                .class_data(self.method_data(method).class)
                .methods
                .start
    }

    /// The class of this name in internal form, if it and all its supertypes can be read.
    pub fn load(&self, name: &str) -> Option<ClassId> {
        if let Some(&known) = self.by_name.borrow().get(name) {
            return known;
        }
        // Until it is done it counts as missing, which ends any cycle of supertypes.
        self.by_name.borrow_mut().insert(name.into(), None);
        let class = match name.strip_prefix('[') {
            Some(element) => self.define_array(name, element)?,
            None => self.read((self.loader)(name)?, true).ok()??,
        };
        self.by_name.borrow_mut().insert(name.into(), Some(class));
        Some(class)
    }

    /// Adds a class from its bytes, in place of any that the loader has under its name. Its own
    /// methods can be compiled even if a supertype is missing.
    pub fn define(&self, file: ClassBytes) -> Result<ClassId, jitra_bytecode::Error> {
        let class = self.read(file, false)?.expect("no supertype is required");
        let name = self.class_data(class).info.name.to_string();
        self.by_name.borrow_mut().insert(name, Some(class));
        Ok(class)
    }

    pub(super) fn load_descriptor(&self, descriptor: &str) -> Option<ClassId> {
        match descriptor.strip_prefix('L') {
            Some(rest) => self.load(rest.strip_suffix(';')?),
            None => self.load(Some(descriptor).filter(|name| name.starts_with('['))?),
        }
    }

    fn add(&self, mut class: Class<'s>, supertypes: &[ClassId]) -> ClassId {
        let id = self.next_class();
        class.ancestors.push(id);
        for &supertype in supertypes {
            for ancestor in &self.class_data(supertype).ancestors {
                if !class.ancestors.contains(ancestor) {
                    class.ancestors.push(*ancestor);
                }
            }
        }
        class.ancestors[1..].sort_by_key(|&ancestor| self.class_data(ancestor).info.is_interface);
        class.info.is_initialized = true;
        self.classes.borrow_mut().push(class);
        id
    }

    fn next_class(&self) -> ClassId {
        ClassId(FIRST_CLASS + CLASS_SIZE * self.classes.borrow().len() as u32)
    }

    fn define_array(&self, name: &str, element: &str) -> Option<ClassId> {
        let width = Width::of_descriptor(
            *element
                .as_bytes()
                .first()
                .filter(|_| !name.starts_with(&"[".repeat(256)))?,
        );
        let element_class = if width == Width::Ref {
            Some(self.load_descriptor(element)?)
        } else {
            None
        };
        let supertypes = [
            "java/lang/Object",
            "java/lang/Cloneable",
            "java/io/Serializable",
        ];
        let supertypes: Vec<_> = supertypes
            .into_iter()
            .filter_map(|name| self.load(name))
            .collect();
        let info = ClassInfo {
            name: name.to_owned().into(),
            is_final: element_class.is_none_or(|class| self.class_data(class).info.is_final),
            element: Some(width),
            element_class,
            ..ClassInfo::default()
        };
        Some(self.add(
            Class {
                info,
                ..Class::default()
            },
            &supertypes,
        ))
    }

    fn read(
        &self,
        file: ClassBytes,
        needs_supertypes: bool,
    ) -> Result<Option<ClassId>, jitra_bytecode::Error> {
        let (is_trusted, bytes) = (file.is_trusted, self.storage.files.alloc(file.bytes));
        let file = ClassFile::parse(bytes)?;
        let names = file.super_name.iter().chain(&file.interfaces);
        let supertypes: Vec<_> = names.map(|&name| self.load(&text(name))).collect();
        if needs_supertypes && supertypes.contains(&None) {
            return Ok(None);
        }
        let supertypes: Vec<_> = supertypes.into_iter().flatten().collect();
        let class = self.next_class();
        let mut declared = Vec::new();
        for member in &file.methods {
            let (name, descriptor, access) = (member.name, member.descriptor, member.access);
            let mut code = member.code(&file.pool)?;
            if let Some(original) = code
                && let Some(inlined) = inline_subroutines(&original, &file.pool)?
            {
                code = Some(Code::parse(self.storage.files.alloc(inlined))?);
            }
            declared.push(Method {
                class,
                name,
                descriptor,
                access,
                code,
            });
        }
        let finalizes =
            file.super_name.is_some() && declared.iter().any(|method| method.name == "finalize");
        let first_method = self.methods.borrow().len() as u32;
        self.methods.borrow_mut().append(&mut declared);

        let parent = supertypes.first().map(|&parent| self.class_data(parent));
        let (mut size, inherits_special) = parent.map_or((HEADER_SIZE, false), |parent| {
            (parent.instance_size, parent.info.is_special)
        });
        let first_field = self.fields.borrow().len() as u32;
        for (number, member) in (first_field as i32..).zip(&file.fields) {
            let bytes = i32::from(
                Width::of_descriptor(member.descriptor.0.first().copied().unwrap_or(b'I')).bytes(),
            );
            let mut offset = FIRST_STATIC + 8 * number;
            if !member.is_static() {
                offset = (size + bytes - 1) / bytes * bytes;
                size = offset + bytes;
            }
            let (name, descriptor, access) = (member.name, member.descriptor, member.access);
            self.fields.borrow_mut().push(Field {
                class,
                name,
                descriptor,
                access,
                offset,
            });
        }
        let info = ClassInfo {
            name: text(file.name),
            is_interface: file.access & access::INTERFACE != 0,
            is_abstract: file.access & (access::INTERFACE | access::ABSTRACT) != 0,
            is_final: file.access & access::FINAL != 0,
            is_special: inherits_special || finalizes || file.name == "java/lang/ref/Reference",
            ..ClassInfo::default()
        };
        let data = Class {
            info,
            is_trusted,
            ancestors: Vec::new(),
            methods: first_method..first_method + file.methods.len() as u32,
            fields: first_field..first_field + file.fields.len() as u32,
            instance_size: size,
            pool: (
                bytes,
                self.storage
                    .offsets
                    .alloc_extend(file.pool.offsets().iter().copied()),
            ),
        };
        Ok(Some(self.add(data, &supertypes)))
    }

    pub(super) fn find_method(
        &self,
        class: ClassId,
        name: Text,
        descriptor: Text,
    ) -> Option<MethodId> {
        let (class, methods) = (self.class_data(class), self.methods.borrow());
        let mut all = class
            .ancestors
            .iter()
            .flat_map(|&ancestor| self.class_data(ancestor).methods.clone());
        let is_wanted =
            |method: &Method| method.name.0 == name.0 && method.descriptor.0 == descriptor.0;
        all.find(|&index| is_wanted(&methods[index as usize]))
            .map(MethodId)
    }

    pub(super) fn find_field(
        &self,
        class: ClassId,
        name: Text,
        descriptor: Text,
    ) -> Option<FieldId> {
        let (class, fields) = (self.class_data(class), self.fields.borrow());
        let mut all = class
            .ancestors
            .iter()
            .flat_map(|&ancestor| self.class_data(ancestor).fields.clone());
        let is_wanted =
            |field: &Field| field.name.0 == name.0 && field.descriptor.0 == descriptor.0;
        all.find(|&index| is_wanted(&fields[index as usize]))
            .map(FieldId)
    }

    /// The size in bytes of an instance, before rounding.
    pub fn instance_size(&self, class: ClassId) -> u32 {
        self.class_data(class).instance_size as u32
    }
}
