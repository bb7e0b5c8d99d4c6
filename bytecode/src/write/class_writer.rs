//! Writes the bytes of a class file.

use crate::version::JAVA_5;
use crate::{Literal, opcode};
use std::collections::HashMap;

/// The last version that needs no stack maps.
const MAJOR_VERSION: u16 = JAVA_5;

/// A constant pool that holds each entry once.
#[derive(Default)]
pub struct Pool {
    bytes: Vec<u8>,
    indices: HashMap<Vec<u8>, u16>,
    used: u16,
}

impl Pool {
    fn entry(&mut self, tag: u8, contents: &[u8]) -> u16 {
        let entry = [&[tag], contents].concat();
        *self.indices.entry(entry).or_insert_with_key(|entry| {
            let index = self.used + 1;
            self.bytes.extend(entry);
            self.used += if matches!(tag, 5 | 6) { 2 } else { 1 };
            index
        })
    }

    fn utf8(&mut self, text: impl AsRef<[u8]>) -> u16 {
        let text = text.as_ref();
        self.entry(1, &[&words([text.len() as u16]), text].concat())
    }

    pub fn string(&mut self, text: impl AsRef<[u8]>) -> u16 {
        let text = self.utf8(text);
        self.entry(8, &words([text]))
    }

    pub fn class(&mut self, name: impl AsRef<[u8]>) -> u16 {
        let name = self.utf8(name);
        self.entry(7, &words([name]))
    }

    /// The index of a number. Null has none.
    pub fn literal(&mut self, literal: Literal) -> Option<u16> {
        Some(match literal {
            Literal::Null => return None,
            Literal::Int(value) => self.entry(3, &value.to_be_bytes()),
            Literal::Float(value) => self.entry(4, &value.to_be_bytes()),
            Literal::Long(value) => self.entry(5, &value.to_be_bytes()),
            Literal::Double(value) => self.entry(6, &value.to_be_bytes()),
        })
    }

    pub fn name_and_type(&mut self, name: impl AsRef<[u8]>, descriptor: impl AsRef<[u8]>) -> u16 {
        let parts = words([self.utf8(name), self.utf8(descriptor)]);
        self.entry(12, &parts)
    }

    /// The kind of reference that `opcode` needs.
    pub fn member(
        &mut self,
        opcode: u8,
        class: impl AsRef<[u8]>,
        name: impl AsRef<[u8]>,
        descriptor: impl AsRef<[u8]>,
    ) -> u16 {
        let tag = match opcode {
            opcode::GETSTATIC..=opcode::PUTFIELD => 9,
            opcode::INVOKEINTERFACE => 11,
            _ => 10,
        };
        let signature = self.name_and_type(name, descriptor);
        let reference = words([self.class(class), signature]);
        self.entry(tag, &reference)
    }
}

#[derive(Default)]
pub struct ClassWriter {
    pub pool: Pool,
    fields: Vec<Vec<u8>>,
    methods: Vec<Vec<u8>>,
}

impl ClassWriter {
    pub fn field(&mut self, access: u16, name: impl AsRef<[u8]>, descriptor: impl AsRef<[u8]>) {
        let field = [access, self.pool.utf8(name), self.pool.utf8(descriptor), 0];
        self.fields.push(words(field));
    }

    /// Adds a method, with the contents of its `Code` attribute unless it is abstract.
    pub fn method(
        &mut self,
        access: u16,
        name: impl AsRef<[u8]>,
        descriptor: impl AsRef<[u8]>,
        code: Option<Vec<u8>>,
    ) {
        let (name, descriptor) = (self.pool.utf8(name), self.pool.utf8(descriptor));
        let mut method = words([access, name, descriptor, code.is_some().into()]);
        if let Some(code) = code {
            method.extend(self.pool.utf8("Code").to_be_bytes());
            method.extend((code.len() as u32).to_be_bytes());
            method.extend(code);
        }
        self.methods.push(method);
    }

    pub fn finish(
        mut self,
        access: u16,
        name: impl AsRef<[u8]>,
        parent: impl AsRef<[u8]>,
        interfaces: &[impl AsRef<[u8]>],
    ) -> Vec<u8> {
        let header = [access, self.pool.class(name), self.pool.class(parent)];
        let interfaces = interfaces.iter().map(|name| words([self.pool.class(name)]));
        let tables = [interfaces.collect(), self.fields, self.methods, Vec::new()];
        let mut bytes = words([0xcafe, 0xbabe, 0, MAJOR_VERSION, self.pool.used + 1]);
        bytes.extend(self.pool.bytes);
        bytes.extend(words(header));
        for table in tables {
            bytes.extend(words([table.len() as u16]));
            bytes.extend(table.concat());
        }
        bytes
    }
}

/// Big-endian 16-bit words.
pub(crate) fn words(words: impl IntoIterator<Item = u16>) -> Vec<u8> {
    words.into_iter().flat_map(u16::to_be_bytes).collect()
}
