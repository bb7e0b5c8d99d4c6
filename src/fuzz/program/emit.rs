//! Turns a method's tree into bytecode.

use super::{CELL, FUEL, MAIN, MIN_LENGTH, Method, Node, Op, SIZE_MASK, Type, Var};
use jitra_bytecode::BasicType;
use jitra_bytecode::opcode::*;
use jitra_bytecode::write::Pool;
use jitra_bytecode::write::{Assembler, Label};

/// The stack slots that one operation may use above its operands.
const SCRATCH_SLOTS: u16 = 4;

/// The contents of the method's `Code` attribute.
pub fn code(method: &Method, pool: &mut Pool) -> Vec<u8> {
    let mut emitter = Emitter {
        asm: Assembler::new(pool),
        stack: Vec::new(),
        max_stack: 0,
        vars: Vec::new(),
        free_slot: 0,
        max_locals: 0,
        loops: Vec::new(),
        locks: Vec::new(),
    };
    for &parameter in &method.parameters {
        let slot = emitter.reserve(parameter.ty);
        emitter.vars.push((parameter, slot));
    }
    emitter.node(&method.body);
    emitter.return_value(method.body.ty);
    let max_stack = emitter.max_stack + SCRATCH_SLOTS;
    emitter.asm.finish(max_stack, emitter.max_locals)
}

struct Emitter<'p> {
    asm: Assembler<'p>,
    /// The operands that wait for an operation further out.
    stack: Vec<Type>,
    max_stack: u16,
    vars: Vec<(Var, u16)>,
    free_slot: u16,
    max_locals: u16,
    loops: Vec<Loop>,
    /// The slots of the objects that are locked.
    locks: Vec<u16>,
}

#[derive(Clone, Copy)]
struct Loop {
    counter: Var,
    next: Label,
    end: Label,
    stack_depth: usize,
    lock_depth: usize,
}

impl Emitter<'_> {
    /// Emits code that leaves the node's value on the stack.
    fn node(&mut self, node: &Node) {
        let scope = (self.stack.len(), self.vars.len(), self.free_slot);
        self.operation(node);
        self.stack.truncate(scope.0);
        self.vars.truncate(scope.1);
        self.free_slot = scope.2;
    }

    fn operands(&mut self, operands: &[Node]) {
        let depth = self.stack.len();
        for operand in operands {
            self.node(operand);
            self.stack.push(operand.ty);
            let slots = self.stack.iter().map(|ty| ty.slots()).sum();
            self.max_stack = self.max_stack.max(slots);
        }
        self.stack.truncate(depth);
    }

    fn operation(&mut self, node: &Node) {
        let children = &node.children[..];
        match node.op {
            Op::Simplest => self.simplest(node.ty),
            Op::Literal(literal) => self.asm.literal(literal),
            Op::Load(var) => match self.slot_of(var) {
                Some(slot) => self.asm.local(var.ty.typed(ILOAD), slot),
                None => self.simplest(var.ty),
            },
            Op::Store(var) => {
                self.operands(children);
                match self.slot_of(var) {
                    Some(slot) => self.asm.local(var.ty.typed(ISTORE), slot),
                    None => self.pop(var.ty),
                }
            }
            Op::Increment(var, by) => {
                if let Some(slot) = self.slot_of(var) {
                    self.asm.increment(slot, by);
                }
            }
            Op::Let(var) => {
                self.node(&children[0]);
                self.declare(var);
                self.node(&children[1]);
            }
            Op::Sequence => children.iter().for_each(|child| self.node(child)),
            Op::Plain(code) => {
                self.operands(children);
                self.asm.bytes(code);
            }
            Op::Member(opcode, class, ref name, ref descriptor) => {
                self.operands(children);
                self.asm.member(opcode, class, name, descriptor);
            }
            Op::TypeTest(opcode, class) => {
                self.operands(children);
                self.asm.class(opcode, class);
            }
            Op::New(class) => {
                self.operands(children);
                self.construct(class);
            }
            Op::NewArray(class) => {
                self.operands(children);
                self.clamp_size();
                self.new_array(node.ty, class);
            }
            Op::If(opcode) => self.choice(opcode, children),
            Op::Switch {
                ref keys,
                falls_through,
            } => self.switch(keys, falls_through, children),
            Op::Range { var, low, step } => self.range(var, low, step, children),
            Op::Count { var, step, exit } => self.count(var, step, exit, children),
            Op::Tangle => self.tangle(children),
            Op::Leave { counter, continues } => self.leave(counter, continues),
            Op::Return => {
                self.operands(children);
                self.unlock_down_to(0);
                self.return_value(children[0].ty);
            }
            Op::Throw(class) => {
                self.asm.class(NEW, class);
                self.asm.bytes(&[DUP]);
                self.asm.member(INVOKESPECIAL, class, "<init>", "()V");
                self.asm.bytes(&[ATHROW]);
            }
            Op::Try(class) => self.attempt(class, children),
            Op::Subroutine => self.subroutine(children),
            Op::Synchronized => self.synchronized(children),
        }
    }

    fn slot_of(&self, var: Var) -> Option<u16> {
        let found = self.vars.iter().rfind(|(own, _)| *own == var);
        found.map(|(_, slot)| *slot)
    }

    fn reserve(&mut self, ty: Type) -> u16 {
        let slot = self.free_slot;
        self.free_slot += ty.slots();
        self.max_locals = self.max_locals.max(self.free_slot);
        slot
    }

    /// Moves the top of the stack to a free slot.
    fn keep(&mut self, ty: Type) -> u16 {
        let slot = self.reserve(ty);
        self.asm.local(ty.typed(ISTORE), slot);
        slot
    }

    fn declare(&mut self, var: Var) -> u16 {
        let slot = self.keep(var.ty);
        self.vars.push((var, slot));
        slot
    }

    fn pop(&mut self, ty: Type) {
        self.asm.bytes(&[if ty.slots() == 2 { POP2 } else { POP }]);
    }

    fn return_value(&mut self, ty: Type) {
        let is_void = ty == Type::Void;
        self.asm
            .bytes(&[if is_void { RETURN } else { ty.typed(IRETURN) }]);
    }

    fn simplest(&mut self, ty: Type) {
        match ty {
            Type::Void => {}
            Type::Int => self.asm.int(0),
            Type::Long => self.asm.bytes(&[LCONST_0]),
            Type::Float => self.asm.bytes(&[FCONST_0]),
            Type::Double => self.asm.bytes(&[DCONST_0]),
            Type::Cell => {
                self.asm.int(0);
                self.construct(CELL);
            }
            Type::Boxed => {
                self.asm.int(0);
                let descriptor = "(I)Ljava/lang/Integer;";
                self.asm
                    .member(INVOKESTATIC, "java/lang/Integer", "valueOf", descriptor);
            }
            Type::Array(_) => {
                self.asm.int(MIN_LENGTH);
                self.new_array(ty, CELL);
            }
        }
    }

    /// Makes an object from the `int` on the stack.
    fn construct(&mut self, class: &str) {
        self.asm.class(NEW, class);
        self.asm.bytes(&[DUP_X1, SWAP]);
        self.asm.member(INVOKESPECIAL, class, "<init>", "(I)V");
    }

    fn clamp_size(&mut self) {
        self.asm.bytes(&[
            BIPUSH,
            SIZE_MASK as u8,
            IAND,
            BIPUSH,
            MIN_LENGTH as u8,
            IADD,
        ]);
    }

    fn new_array(&mut self, ty: Type, class: &str) {
        let mut codes = (4..).zip(BasicType::PRIMITIVES);
        match codes.find(|(_, element)| ty == Type::Array(*element)) {
            Some((code, _)) => self.asm.bytes(&[NEWARRAY, code]),
            None => self.asm.class(ANEWARRAY, class),
        }
    }

    fn choice(&mut self, opcode: u8, children: &[Node]) {
        let (operands, arms) = children.split_at(children.len() - 2);
        let (taken, end) = (self.asm.label(), self.asm.label());
        self.operands(operands);
        self.asm.branch(opcode, taken);
        self.node(&arms[0]);
        self.asm.branch(GOTO, end);
        self.asm.bind(taken);
        self.node(&arms[1]);
        self.asm.bind(end);
    }

    fn switch(&mut self, keys: &[i32], falls_through: u32, children: &[Node]) {
        let end = self.asm.label();
        let arms = &children[1..];
        let labels: Vec<Label> = arms.iter().map(|_| self.asm.label()).collect();
        self.node(&children[0]);
        self.asm.switch(keys, &labels, labels[keys.len()]);
        for (index, (arm, label)) in arms.iter().zip(labels).enumerate() {
            self.asm.bind(label);
            self.node(arm);
            if arm.ty != Type::Void || falls_through >> index & 1 == 0 {
                self.asm.branch(GOTO, end);
            }
        }
        self.asm.bind(end);
    }

    fn range(&mut self, var: Var, low: i8, step: i8, children: &[Node]) {
        self.node(&children[0]);
        if !matches!(children[0].op, Op::Plain([ARRAYLENGTH])) {
            self.clamp_size();
        }
        let (limit, exit) = if step > 0 {
            let limit = self.keep(Type::Int);
            self.asm.int(low.into());
            (limit, IF_ICMPGE)
        } else {
            self.asm.bytes(&[ICONST_1, ISUB]);
            self.asm.int(low.into());
            (self.keep(Type::Int), IF_ICMPLT)
        };
        self.repeat(var, step, (exit, limit), None, &children[1]);
    }

    fn count(&mut self, var: Var, step: i8, exit: u8, children: &[Node]) {
        self.operands(&children[..2]);
        let limit = self.keep(Type::Int);
        let fuel = self.fuel();
        self.repeat(var, step, (exit, limit), Some(fuel), &children[2]);
    }

    fn fuel(&mut self) -> u16 {
        self.asm.int(FUEL);
        self.keep(Type::Int)
    }

    fn burn(&mut self, fuel: u16, again: Label) {
        self.asm.increment(fuel, -1);
        self.asm.local(ILOAD, fuel);
        self.asm.branch(IFGT, again);
    }

    /// A loop whose counter starts at the `int` on the stack.
    fn repeat(&mut self, counter: Var, step: i8, exit: (u8, u16), fuel: Option<u16>, body: &Node) {
        let slot = self.declare(counter);
        let [head, next, end] = [(); 3].map(|()| self.asm.label());
        self.asm.local(ILOAD, slot);
        self.asm.local(ILOAD, exit.1);
        self.asm.branch(exit.0, end);
        self.loops.push(Loop {
            counter,
            next,
            end,
            stack_depth: self.stack.len(),
            lock_depth: self.locks.len(),
        });
        self.node(body);
        self.loops.pop();
        self.asm.bind(next);
        self.asm.increment(slot, step);
        match fuel {
            Some(fuel) => self.burn(fuel, head),
            None => self.asm.branch(GOTO, head),
        }
        self.asm.bind(end);
    }

    fn tangle(&mut self, children: &[Node]) {
        let fuel = self.fuel();
        let second = self.asm.label();
        self.node(&children[0]);
        self.asm.branch(IFNE, second);
        let first = self.asm.label();
        self.node(&children[1]);
        self.asm.bind(second);
        self.node(&children[2]);
        self.burn(fuel, first);
    }

    fn leave(&mut self, counter: Var, continues: bool) {
        let Some(&target) = self.loops.iter().rfind(|own| own.counter == counter) else {
            return;
        };
        for depth in (target.stack_depth..self.stack.len()).rev() {
            self.pop(self.stack[depth]);
        }
        self.unlock_down_to(target.lock_depth);
        self.asm
            .branch(GOTO, if continues { target.next } else { target.end });
    }

    fn unlock_down_to(&mut self, depth: usize) {
        for &slot in self.locks[depth..].iter().rev() {
            self.asm.local(ALOAD, slot);
            self.asm.bytes(&[MONITOREXIT]);
        }
    }

    /// A handler starts with an empty stack, so waiting operands sit in locals meanwhile.
    fn attempt(&mut self, class: &str, children: &[Node]) {
        let waiting = std::mem::take(&mut self.stack);
        let slots: Vec<u16> = waiting.iter().rev().map(|ty| self.keep(*ty)).collect();
        let loops = self.loops.clone();
        self.loops.retain(|outer| outer.stack_depth == 0);

        let (start, done) = (self.asm.label(), self.asm.label());
        self.node(&children[0]);
        let end = self.asm.label();
        self.asm.branch(GOTO, done);
        self.asm.handler(start, end, Some(class));
        self.asm
            .member(INVOKESTATIC, MAIN, "caught", "(Ljava/lang/Throwable;)V");
        self.node(&children[1]);
        self.asm.bind(done);

        for (ty, slot) in waiting.iter().zip(slots.iter().rev()) {
            self.asm.local(ty.typed(ILOAD), *slot);
        }
        (self.stack, self.loops) = (waiting, loops);
    }

    fn subroutine(&mut self, children: &[Node]) {
        let (entry, done) = (self.asm.label(), self.asm.label());
        // Verifiers differ on a jump out of a subroutine that leads back into it.
        let loops = std::mem::take(&mut self.loops);
        self.asm.branch(JSR, entry);
        self.node(&children[1]);
        self.asm.branch(JSR, entry);
        self.asm.branch(GOTO, done);
        self.asm.bind(entry);
        let address = self.keep(Type::Cell);
        self.node(&children[0]);
        self.asm.local(RET, address);
        self.asm.bind(done);
        self.loops = loops;
    }

    fn synchronized(&mut self, children: &[Node]) {
        self.node(&children[0]);
        self.asm.bytes(&[DUP]);
        let slot = self.keep(Type::Cell);
        self.asm.bytes(&[MONITORENTER]);
        let depth = self.locks.len();
        self.locks.push(slot);

        let (start, done) = (self.asm.label(), self.asm.label());
        self.node(&children[1]);
        self.unlock_down_to(depth);
        let end = self.asm.label();
        self.asm.branch(GOTO, done);
        self.asm.handler(start, end, None);
        self.unlock_down_to(depth);
        self.asm.bytes(&[ATHROW]);
        self.asm.bind(done);
        self.locks.pop();
    }
}
