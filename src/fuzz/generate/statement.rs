//! Random statements. `depth` bounds their nesting.

use super::expression::{element, element_opcodes};
use super::tables::{EDGE_INTS, EXCEPTIONS, OPERATIONS};
use super::{Generator, MAX_REPEATS};
use crate::fuzz::program::*;
use jitra_bytecode::BasicType;
use jitra_bytecode::opcode::*;

/// The usual length of an array, and so of a loop over a range.
pub(super) const RANGE_TURNS: usize = 20;

pub(super) fn void(op: Op, children: impl Into<Vec<Node>>) -> Node {
    Node::new(op, Type::Void, children)
}

pub(super) fn nothing() -> Node {
    Node::simplest(Type::Void)
}

impl Generator {
    /// A statement at the top of a method, often in a handler so that the rest runs too.
    pub(super) fn guarded_statement(&mut self) -> Node {
        let statement = self.statement(3);
        if self.one_in(3) {
            return void(Op::Try(EXCEPTIONS[0]), [statement, nothing()]);
        }
        statement
    }

    pub(super) fn statement(&mut self, depth: u32) -> Node {
        self.cost += self.repeats;
        let Some(depth) = depth.checked_sub(1) else {
            return self.simple_statement();
        };
        let fits = |turns: usize| self.repeats * turns <= MAX_REPEATS;
        let (long_loop, short_loop) = (fits(RANGE_TURNS), fits(FUEL as usize));
        match self.rng.u32(..36) {
            0..5 => self.choice(2, |this| this.block(depth)),
            5 => self.switch(1, |this| this.statement(0)),
            6..9 if long_loop => self.range_loop(depth),
            9..11 | 25..28 if long_loop => self.array_loop(),
            11..13 if short_loop => self.wild_loop(depth),
            13 if short_loop => {
                let entry = Node::plain(&[ICONST_1, IAND], Type::Int, [self.leaf(Type::Int)]);
                let [first, second] =
                    self.repeated(FUEL as usize, |this| [this.block(depth), this.statement(0)]);
                void(Op::Tangle, [entry, first, second])
            }
            14..16 => {
                let class = self.pick(EXCEPTIONS);
                void(Op::Try(class), [self.block(depth), self.statement(0)])
            }
            16 => void(
                Op::Synchronized,
                [self.expression(Type::Cell, 1), self.block(depth)],
            ),
            17..19 => self.scope(2, |this| this.block(depth)),
            19..22 => self.jump(),
            23..25 => self.aliasing(),
            22 if self.one_in(2) => void(
                Op::Subroutine,
                self.repeated(2, |this| [this.statement(depth), this.statement(0)]),
            ),
            _ => self.simple_statement(),
        }
    }

    fn block(&mut self, depth: u32) -> Node {
        let statements = (0..self.rng.usize(1..3)).map(|_| self.statement(depth));
        void(Op::Sequence, statements.collect::<Vec<_>>())
    }

    fn simple_statement(&mut self) -> Node {
        let chosen = match self.rng.u32(..32) {
            0..13 => self.var_where(|_| true).map(|var| self.assignment(var)),
            13..15 => (self.var_where(|ty| ty == Type::Int))
                .map(|var| void(Op::Increment(var, self.rng.i8(..)), [])),
            15..19 => {
                let (name, descriptor) = self.pick(CELL_FIELDS);
                let operands = [
                    self.leaf(Type::Cell),
                    self.expression(Type::named(descriptor), 2),
                ];
                Some(Node::member(PUTFIELD, (CELL, name, descriptor), operands))
            }
            19..21 => {
                let (name, descriptor) = self.pick(STATIC_FIELDS);
                let value = self.expression(Type::named(descriptor), 2);
                Some(Node::member(PUTSTATIC, (MAIN, name, descriptor), [value]))
            }
            21..25 => {
                let (array, index) = (self.array(), self.index(1));
                let value = self.expression(Type::of(element_of(&array)), 2);
                Some(store(array, index, value))
            }
            25 => Some(self.bulk_operation()),
            26..28 => self.call(None, 1).map(|result| self.observe(result)),
            _ => None,
        };
        chosen.unwrap_or_else(|| {
            let ty = self.number_type();
            let value = self.expression(ty, 2);
            self.observe(value)
        })
    }

    /// Often builds on the old value, so that earlier work stays visible.
    fn assignment(&mut self, var: Var) -> Node {
        let mut value = self.expression(var.ty, 2);
        if self.one_in(2) {
            value = self.combine(Node::load(var), value);
        }
        void(Op::Store(var), [value])
    }

    /// A plain binary operation on two numbers, or else the second value.
    pub(super) fn combine(&mut self, first: Node, second: Node) -> Node {
        let wanted = format!("({0}{0}){0}", first.ty.descriptor());
        match OPERATIONS.iter().find(|row| row.0 == wanted) {
            Some((_, codes)) => Node::plain(self.pick(codes), first.ty, [first, second]),
            None => second,
        }
    }

    /// Reads and writes one field or element through two references that may be the same.
    fn aliasing(&mut self) -> Node {
        let stored = self.element_type();
        let ty = if self.one_in(2) {
            Type::Cell
        } else {
            Type::Array(stored)
        };
        let vars = [self.new_var(ty), self.new_var(ty)];
        let first = self.expression(ty, 1);
        let mut arms = vec![Node::load(vars[0]), self.leaf(ty)];
        let second = self.choice(1, |_| arms.remove(0));
        let (name, descriptor) = self.pick(CELL_FIELDS);
        let field = (CELL, name, descriptor);
        let indices = [self.index(0), self.index(0)];
        let access = |_| {
            let (object, index) = (Node::load(self.pick(&vars)), self.pick(&indices));
            match (ty, self.one_in(2)) {
                (Type::Cell, true) => Node::member(
                    PUTFIELD,
                    field,
                    [object, self.leaf(Type::named(descriptor))],
                ),
                (Type::Cell, false) => self.observe(Node::member(GETFIELD, field, [object])),
                (_, true) => store(object, index, self.leaf(Type::of(stored))),
                (_, false) => self.observe(element(stored, object, index)),
            }
        };
        let accesses = void(Op::Sequence, (0..5).map(access).collect::<Vec<_>>());
        void(
            Op::Let(vars[0]),
            [first, void(Op::Let(vars[1]), [second, accesses])],
        )
    }

    fn bulk_operation(&mut self) -> Node {
        if self.repeats == 1 && self.one_in(3) {
            let collect = Node::member(INVOKESTATIC, ("java/lang/System", "gc", "()V"), []);
            return self.late(collect, nothing());
        }
        let source = self.array();
        let target = self.leaf(source.ty);
        let [from, to, length] =
            [(); 3].map(|()| Node::plain(&[ICONST_3, IAND], Type::Int, [self.leaf(Type::Int)]));
        let descriptor = "(Ljava/lang/Object;ILjava/lang/Object;II)V";
        let copy = ("java/lang/System", "arraycopy", descriptor);
        Node::member(INVOKESTATIC, copy, [source, from, target, to, length])
    }

    /// A conditional break, continue, return or throw.
    fn jump(&mut self) -> Node {
        if self.counters.len() > 1 && !self.one_in(4) {
            let counter = self.counters[self.rng.usize(1..self.counters.len())];
            let continues = self.one_in(2);
            let mut arms = vec![void(Op::Leave { counter, continues }, []), nothing()];
            return self.choice(1, |_| arms.remove(0));
        }
        let jump = if self.one_in(2) {
            void(Op::Return, [self.expression(self.result, 1)])
        } else {
            void(Op::Throw(self.pick(EXCEPTIONS)), [])
        };
        let when = Node::plain(&[BIPUSH, 7, IAND], Type::Int, [self.counter()]);
        let operands = [when, Node::int(self.rng.i32(1..8)), jump, nothing()];
        void(Op::If(IF_ICMPNE), operands)
    }

    fn repeated<T>(&mut self, turns: usize, body: impl FnOnce(&mut Self) -> T) -> T {
        self.repeats *= turns;
        let body = body(self);
        self.repeats /= turns;
        body
    }

    /// A new counter, and a body in which it is in scope.
    pub(super) fn counted(
        &mut self,
        turns: usize,
        body: impl FnOnce(&mut Self, Var) -> Node,
    ) -> (Var, Node) {
        let var = self.new_var(Type::Int);
        self.counters.push(var);
        let body = self.repeated(turns, |this| body(this, var));
        self.counters.pop();
        (var, body)
    }

    fn range(&mut self, var: Var, bound: Node, body: Node) -> Node {
        let low = self.pick(&[0, 0, 0, 1, 3]);
        let step = self.pick(&[1, 1, 1, 1, -1, -1, 2, 3, -2]);
        void(Op::Range { var, low, step }, [bound, body])
    }

    fn range_loop(&mut self, depth: u32) -> Node {
        let bound = self.expression(Type::Int, 1);
        let (var, body) = self.counted(RANGE_TURNS, |this, _| this.block(depth));
        self.range(var, bound, body)
    }

    /// A loop that starts or ends anywhere, often where its counter overflows.
    fn wild_loop(&mut self, depth: u32) -> Node {
        let edge = self.pick(EDGE_INTS);
        let start = self.pick(&[edge, i32::MAX - 4, i32::MIN + 4]);
        let limit = Node::int(start.saturating_add(self.rng.i32(-6..7)));
        let [start, limit] = [Node::int(start), limit].map(|near| match self.rng.u32(..4) {
            0 => self.leaf(Type::Int),
            1 => Node::plain(&[ICONST_3, IAND, ISUB], Type::Int, [near, self.counter()]),
            _ => near,
        });
        let [start, limit] = match self.var_where(|ty| ty == Type::Int) {
            Some(var) if self.one_in(4) => [(); 2].map(|()| {
                Node::plain(
                    &[IADD],
                    Type::Int,
                    [Node::load(var), Node::int(self.rng.i32(-2..3))],
                )
            }),
            _ => [start, limit],
        };
        let (step, exit) = (
            self.pick(&[1, 1, 2, 5, -1, -3]),
            IF_ICMPEQ + self.rng.u8(..6),
        );
        let (var, body) = self.counted(FUEL as usize, |this, _| this.block(depth));
        void(Op::Count { var, step, exit }, [start, limit, body])
    }
}

pub(super) fn element_of(array: &Node) -> BasicType {
    match array.ty {
        Type::Array(stored) => stored,
        _ => BasicType::Reference,
    }
}

pub(super) fn store(array: Node, index: Node, value: Node) -> Node {
    let code = &element_opcodes(element_of(&array))[1..];
    Node::plain(code, Type::Void, [array, index, value])
}
