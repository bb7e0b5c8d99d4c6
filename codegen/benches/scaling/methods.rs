//! Class files whose one method grows in one dimension.

use jitra_bytecode::opcode::*;

/// The body of `static int f(int)`.
#[derive(Default)]
pub struct Method {
    pub code: Vec<u8>,
    handlers: Vec<[u16; 4]>,
    locals: u16,
}

type Generator = fn(&mut Method, usize);

pub const SHAPES: [(&str, Generator); 6] = [
    ("blocks in a chain", chain),
    ("nested branches", nested_branches),
    ("nested loops", nested_loops),
    ("switch cases", cases),
    ("vars", vars),
    ("handlers", handlers),
];

impl Method {
    /// Local 0 is the argument, and local 1 the result.
    pub fn new(generate: Generator, size: usize) -> Self {
        let mut method = Method {
            locals: 2,
            ..Method::default()
        };
        method.code.extend([ICONST_0, ISTORE_1]);
        generate(&mut method, size);
        method.code.extend([ILOAD_1, IRETURN]);
        method
    }

    fn here(&self) -> u16 {
        self.code.len() as u16
    }

    fn with_operand(&mut self, opcode: u8, operand: u16) {
        self.code.push(opcode);
        self.code.extend(operand.to_be_bytes());
    }

    fn on_local(&mut self, opcode: u8, local: u16) {
        self.code.push(WIDE);
        self.with_operand(opcode, local);
    }

    /// Emits a forward jump, for [`Method::land`].
    fn leap(&mut self, opcode: u8) -> u16 {
        self.with_operand(opcode, 0);
        self.here() - 3
    }

    fn land(&mut self, jump: u16) {
        let distance = (self.here() - jump).to_be_bytes();
        self.code[usize::from(jump) + 1..][..2].copy_from_slice(&distance);
    }

    fn jump_back(&mut self, opcode: u8, target: u16) {
        self.with_operand(opcode, target.wrapping_sub(self.here()));
    }

    /// Jumps if the result so far equals the argument, which nothing can predict.
    fn test(&mut self) -> u16 {
        self.code.extend([ILOAD_1, ILOAD_0]);
        self.leap(IF_ICMPEQ)
    }

    fn scramble(&mut self) {
        self.code
            .extend([ILOAD_1, ILOAD_0, IXOR, ICONST_3, IADD, ISTORE_1]);
    }

    pub fn class_file(&self) -> Vec<u8> {
        let words = |words: &[u16]| {
            words
                .iter()
                .flat_map(|word| word.to_be_bytes())
                .collect::<Vec<_>>()
        };
        let mut code = words(&[4, self.locals, 0, self.here()]);
        code.extend(&self.code);
        code.extend(words(
            &[
                &[self.handlers.len() as u16],
                self.handlers.as_flattened(),
                &[0],
            ]
            .concat(),
        ));
        let mut file = words(&[0xcafe, 0xbabe, 0, 49, 6]);
        for text in ["Grown", "f", "(I)I", "Code"] {
            file.extend([1, 0, text.len() as u8]);
            file.extend(text.bytes());
        }
        file.extend([7, 0, 1]);
        // The class with no supertypes and no fields, and one static method with one attribute.
        file.extend(words(&[1, 5, 0, 0, 0, 1, 8, 2, 3, 1, 4]));
        file.extend((code.len() as u32).to_be_bytes());
        [file, code, words(&[0])].concat()
    }
}

fn chain(method: &mut Method, size: usize) {
    for _ in 0..size {
        let skip = method.test();
        method.scramble();
        method.land(skip);
    }
}

fn nested_branches(method: &mut Method, size: usize) {
    let mut skips = Vec::new();
    for _ in 0..size {
        skips.push(method.test());
        method.scramble();
    }
    for skip in skips.into_iter().rev() {
        method.land(skip);
        method.code.extend([IINC, 1, 1]);
    }
}

fn nested_loops(method: &mut Method, size: usize) {
    let heads: Vec<_> = (0..size).map(|_| (method.here(), method.test())).collect();
    for (head, exit) in heads.into_iter().rev() {
        method.scramble();
        method.jump_back(GOTO, head);
        method.land(exit);
    }
}

fn cases(method: &mut Method, size: usize) {
    const CASE_BYTES: usize = 6;
    method.code.extend([ILOAD_0, TABLESWITCH]);
    // The switch lies at offset 3, so its table needs no padding.
    let first = 13 + 4 * size;
    let table = [first + CASE_BYTES * size, 0, size - 1]
        .into_iter()
        .chain((0..size).map(|case| first + CASE_BYTES * case));
    method
        .code
        .extend(table.flat_map(|word| (word as u32).to_be_bytes()));
    let mut breaks = Vec::new();
    for case in 0..size {
        method.code.extend([IINC, 1, case as u8]);
        breaks.push(method.leap(GOTO));
    }
    breaks.into_iter().for_each(|jump| method.land(jump));
}

fn vars(method: &mut Method, size: usize) {
    method.locals += size as u16;
    for local in 2..method.locals {
        method.code.push(ICONST_0);
        method.on_local(ISTORE, local);
    }
    let (head, exit) = (method.here(), method.test());
    method.code.push(ILOAD_1);
    for local in 2..method.locals {
        method.on_local(ILOAD, local);
        method.code.extend([IADD, DUP]);
        method.on_local(ISTORE, local);
    }
    method.code.push(ISTORE_1);
    method.jump_back(GOTO, head);
    method.land(exit);
}

fn handlers(method: &mut Method, size: usize) {
    for _ in 0..size {
        let start = method.here();
        method.code.extend([ILOAD_0, ILOAD_1, IDIV, ISTORE_1]);
        let end = method.leap(GOTO);
        method.handlers.push([start, end, method.here(), 0]);
        method.code.extend([POP, IINC, 1, 1]);
        method.land(end);
    }
}
