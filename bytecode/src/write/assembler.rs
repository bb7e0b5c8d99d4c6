//! Assembles one method's instructions, with labels for branch targets.

use super::class_writer::{Pool, words};
use crate::opcode::*;
use crate::{Literal, MethodDescriptor, Text};

#[derive(Clone, Copy)]
pub struct Label(usize);

/// A branch offset that waits for its label.
struct Patch {
    label: Label,
    instruction: usize,
    at: std::ops::Range<usize>,
}

pub struct Assembler<'p> {
    pub pool: &'p mut Pool,
    code: Vec<u8>,
    labels: Vec<usize>,
    patches: Vec<Patch>,
    handlers: Vec<([Label; 3], u16)>,
}

impl<'p> Assembler<'p> {
    pub fn new(pool: &'p mut Pool) -> Self {
        Assembler {
            pool,
            code: Vec::new(),
            labels: Vec::new(),
            patches: Vec::new(),
            handlers: Vec::new(),
        }
    }

    pub fn bytes(&mut self, code: &[u8]) {
        self.code.extend(code);
    }

    fn indexed(&mut self, opcode: u8, index: u16) {
        self.code.push(opcode);
        self.code.extend(index.to_be_bytes());
    }

    pub fn int(&mut self, value: i32) {
        self.literal(Literal::Int(value));
    }

    pub fn literal(&mut self, literal: Literal) {
        match literal {
            Literal::Int(value @ -1..=5) => self.bytes(&[(i32::from(ICONST_0) + value) as u8]),
            Literal::Int(value @ -128..=127) => self.bytes(&[BIPUSH, value as u8]),
            Literal::Int(value @ -32768..=32767) => self.indexed(SIPUSH, value as u16),
            _ => match self.pool.literal(literal) {
                Some(index) if literal.kind().slots() == 2 => self.indexed(LDC2_W, index),
                Some(index) => self.indexed(LDC_W, index),
                None => self.bytes(&[ACONST_NULL]),
            },
        }
    }

    /// A load or a store.
    pub fn local(&mut self, opcode: u8, slot: u16) {
        match u8::try_from(slot) {
            Ok(slot) => self.bytes(&[opcode, slot]),
            Err(_) => {
                self.code.push(WIDE);
                self.indexed(opcode, slot);
            }
        }
    }

    pub fn increment(&mut self, slot: u16, by: i8) {
        self.local(IINC, slot);
        let by = i16::from(by).to_be_bytes();
        self.bytes(&by[usize::from(slot < 256)..]);
    }

    pub fn class(&mut self, opcode: u8, class: impl AsRef<[u8]>) {
        let index = self.pool.class(class);
        self.indexed(opcode, index);
    }

    pub fn string(&mut self, text: impl AsRef<[u8]>) {
        let index = self.pool.string(text);
        self.indexed(LDC_W, index);
    }

    /// Returns the member's index in the pool.
    pub fn member(
        &mut self,
        opcode: u8,
        class: impl AsRef<[u8]>,
        name: impl AsRef<[u8]>,
        descriptor: impl AsRef<[u8]>,
    ) -> u16 {
        let index = self.pool.member(opcode, class, name, &descriptor);
        self.indexed(opcode, index);
        if opcode == INVOKEINTERFACE {
            let parsed = MethodDescriptor::parse(Text(descriptor.as_ref()));
            self.bytes(&[1 + parsed.map_or(0, |parsed| parsed.slots as u8), 0]);
        }
        index
    }

    /// A label that stands here until it is bound elsewhere.
    pub fn label(&mut self) -> Label {
        self.labels.push(self.code.len());
        Label(self.labels.len() - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0] = self.code.len();
    }

    pub fn branch(&mut self, opcode: u8, target: Label) {
        self.code.push(opcode);
        self.offset(self.code.len() - 1, target, 2);
    }

    fn offset(&mut self, instruction: usize, label: Label, size: usize) {
        let at = self.code.len()..self.code.len() + size;
        self.code.resize(at.end, 0);
        self.patches.push(Patch {
            label,
            instruction,
            at,
        });
    }

    /// A switch over rising keys: a table if they are consecutive.
    pub fn switch(&mut self, keys: &[i32], cases: &[Label], default: Label) {
        let start = self.code.len();
        let is_table = keys.windows(2).all(|pair| pair[0] + 1 == pair[1]);
        self.code
            .push(if is_table { TABLESWITCH } else { LOOKUPSWITCH });
        self.code.resize(self.code.len().next_multiple_of(4), 0);
        self.offset(start, default, 4);
        if is_table {
            self.bytes(&keys[0].to_be_bytes());
            self.bytes(&keys[keys.len() - 1].to_be_bytes());
        } else {
            self.bytes(&(keys.len() as u32).to_be_bytes());
        }
        for (key, case) in keys.iter().zip(cases) {
            if !is_table {
                self.bytes(&key.to_be_bytes());
            }
            self.offset(start, *case, 4);
        }
    }

    /// Starts a handler here for the code from `start` to `end`. Inner handlers must come first.
    pub fn handler(&mut self, start: Label, end: Label, class: Option<&str>) {
        let class = class.map_or(0, |class| self.pool.class(class));
        let here = self.label();
        if self.labels[start.0] < self.labels[end.0] {
            self.handlers.push(([start, end, here], class));
        }
    }

    /// The contents of the `Code` attribute.
    pub fn finish(mut self, max_stack: u16, max_locals: u16) -> Vec<u8> {
        for patch in self.patches {
            let offset = self.labels[patch.label.0] as i32 - patch.instruction as i32;
            let unused = 4 - patch.at.len();
            self.code[patch.at].copy_from_slice(&offset.to_be_bytes()[unused..]);
        }
        let mut bytes = words([max_stack, max_locals, 0, self.code.len() as u16]);
        bytes.extend(self.code);
        bytes.extend(words([self.handlers.len() as u16]));
        for (labels, class) in self.handlers {
            bytes.extend(words(labels.map(|label| self.labels[label.0] as u16)));
            bytes.extend(words([class]));
        }
        bytes.extend(words([0]));
        bytes
    }
}
