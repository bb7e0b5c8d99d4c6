//! Random expressions of a given type. `depth` bounds their nesting.

use super::tables::{EDGE_DOUBLES, EDGE_INTS, EDGE_LONGS, INTRINSICS, OPERATIONS};
use super::{Generator, MAX_CALL_COST};
use crate::fuzz::program::*;
use jitra_bytecode::opcode::*;
use jitra_bytecode::{BasicType, Literal, MethodDescriptor};

/// About how many nodes an instance method runs.
const INSTANCE_METHOD_COST: usize = 15;

impl Generator {
    pub(super) fn expression(&mut self, ty: Type, depth: u32) -> Node {
        self.cost += self.repeats;
        let Some(depth) = depth.checked_sub(1) else {
            return self.leaf(ty);
        };
        match self.rng.u32(..40) {
            0..8 => self.leaf(ty),
            8..11 => self.choice(depth, |this| this.expression(ty, depth)),
            11 if self.one_in(2) => self.switch(depth, |this| this.leaf(ty)),
            12 => Node::sequence(
                vec![self.statement(depth.min(1))],
                self.expression(ty, depth),
            ),
            13..16 => self.call(Some(ty), depth).unwrap_or_else(|| self.leaf(ty)),
            _ => match ty {
                Type::Cell => self.cell(depth),
                Type::Array(_) => self.new_array(ty, depth),
                Type::Boxed => {
                    let value_of = ("java/lang/Integer", "valueOf", "(I)Ljava/lang/Integer;");
                    Node::member(INVOKESTATIC, value_of, [self.expression(Type::Int, depth)])
                }
                _ => self.number(ty, depth),
            },
        }
    }

    pub(super) fn leaf(&mut self, ty: Type) -> Node {
        if ty == Type::Int && self.one_in(3) {
            return self.counter();
        }
        let is_number = matches!(ty, Type::Int | Type::Long | Type::Float | Type::Double);
        if is_number && self.one_in(4) {
            return self.literal(ty);
        }
        let local = self.var_where(|own| own == ty).filter(|_| !self.one_in(8));
        if let Some(var) = local {
            return Node::load(var);
        }
        match self.field_in(STATIC_FIELDS, ty).filter(|_| !self.one_in(3)) {
            Some((name, descriptor)) => Node::member(GETSTATIC, (MAIN, name, descriptor), []),
            None if is_number => self.literal(ty),
            None => Node::simplest(ty),
        }
    }

    /// The number of the round or a loop's counter, the innermost most often.
    pub(super) fn counter(&mut self) -> Node {
        let count = self.counters.len();
        let index = self.rng.usize(..count).max(self.rng.usize(..count));
        Node::load(self.counters[index])
    }

    pub(super) fn literal(&mut self, ty: Type) -> Node {
        let style = self.rng.u32(..5);
        let small = self.rng.i32(-4..17);
        let integer = match style {
            0 if ty == Type::Long => self.pick(EDGE_LONGS),
            0 => self.pick(EDGE_INTS).into(),
            1 => self.rng.i64(..) >> self.rng.u32(..60),
            _ => small.into(),
        };
        let real = match style {
            0 => self.pick(EDGE_DOUBLES),
            _ => integer as f64 / 4.0,
        };
        let literal = match ty {
            Type::Long => Literal::Long(integer),
            Type::Float => Literal::Float(real as f32),
            Type::Double => Literal::Double(real),
            _ => Literal::Int(integer as i32),
        };
        Node::new(Op::Literal(literal), ty, [])
    }

    fn number(&mut self, ty: Type, depth: u32) -> Node {
        let gives_type = |descriptor: &str| descriptor.ends_with(&ty.descriptor());
        match self.rng.u32(..24) {
            0..3 => {
                let stored = std::iter::repeat_with(|| self.element_type());
                let stored = stored.take(20).find(|stored| Type::of(*stored) == ty);
                let Some(stored) = stored else {
                    return self.leaf(ty);
                };
                if stored == BasicType::Byte && self.one_in(2) {
                    return self.assembled_bytes();
                }
                let array = self.expression(Type::Array(stored), depth.min(1));
                element(stored, array, self.index(depth))
            }
            3..6 => {
                let cell = self.expression(Type::Cell, depth.min(1));
                self.field_of(cell, ty)
            }
            6..8 => {
                let rows: Vec<_> = INTRINSICS.iter().filter(|row| gives_type(row.1)).collect();
                let &(class, descriptor, names) = self.pick(&rows);
                let method = (class, self.pick(names), descriptor);
                Node::member(INVOKESTATIC, method, self.operands(descriptor, depth))
            }
            8..10 if matches!(ty, Type::Int | Type::Long) => self.division(ty, depth),
            10..13 if ty == Type::Int => self.int_of_object(depth),
            13..15 if ty == Type::Int && self.counters.len() > 1 => self.chain(),
            _ => {
                let rows: Vec<_> = OPERATIONS.iter().filter(|row| gives_type(row.0)).collect();
                // Early rows are the commonest in real code.
                let row = self
                    .rng
                    .usize(..rows.len())
                    .min(self.rng.usize(..rows.len()));
                let &(descriptor, codes) = rows[row];
                Node::plain(self.pick(codes), ty, self.operands(descriptor, depth))
            }
        }
    }

    /// An `int` put together from neighbouring unsigned bytes, in either order.
    fn assembled_bytes(&mut self) -> Node {
        let array = self.leaf(Type::Array(BasicType::Byte));
        let count = self.pick(&[1, 2, 4]);
        let (first, is_big_endian) = (self.rng.i32(0..=MIN_LENGTH - count), self.one_in(2));
        let join = self.pick::<&[u8]>(&[&[IOR], &[IADD]]);
        let piece = |place: i32| {
            let byte = element(BasicType::Byte, array.clone(), Node::int(first + place));
            let unsigned = Node::plain(&[IAND], Type::Int, [byte, Node::int(0xff)]);
            let significance = if is_big_endian {
                count - 1 - place
            } else {
                place
            };
            Node::plain(&[ISHL], Type::Int, [unsigned, Node::int(8 * significance)])
        };
        (1..count).fold(piece(0), |whole, place| {
            Node::plain(join, Type::Int, [whole, piece(place)])
        })
    }

    /// One operation on a counter and on values that its loop may leave alone.
    fn chain(&mut self) -> Node {
        let code = self.pick::<&[u8]>(&[&[IADD], &[IADD], &[IMUL], &[IXOR], &[IAND]]);
        let mut chain = self.counter();
        for _ in 0..self.rng.u32(2..4) {
            chain = Node::plain(code, Type::Int, [chain, self.leaf(Type::Int)]);
        }
        chain
    }

    fn operands(&mut self, descriptor: &str, depth: u32) -> Vec<Node> {
        let parsed = MethodDescriptor::parse(descriptor.into());
        let types = parsed.iter().flat_map(MethodDescriptor::parameter_types);
        types
            .map(|stored| self.expression(Type::of(stored), depth))
            .collect()
    }

    fn division(&mut self, ty: Type, depth: u32) -> Node {
        let dividend = self.expression(ty, depth);
        let (codes, make_odd): ([&[u8]; 2], &[u8]) = match ty {
            Type::Int => ([&[IDIV], &[IREM]], &[ICONST_1, IOR]),
            _ => ([&[LDIV], &[LREM]], &[LCONST_1, LOR]),
        };
        let divisor = match self.rng.u32(..8) {
            0 => self.expression(ty, depth),
            1..4 => Node::plain(make_odd, ty, [self.expression(ty, depth)]),
            _ => self.literal(ty),
        };
        let both: &[u8] = &[DUP2, IREM, DUP_X2, POP, IDIV, ISUB];
        let code = if ty == Type::Int && self.one_in(4) {
            both
        } else {
            self.pick(&codes)
        };
        Node::plain(code, ty, [dividend, divisor])
    }

    fn int_of_object(&mut self, depth: u32) -> Node {
        match self.rng.u32(..8) {
            0 => {
                let array = self.array();
                Node::plain(&[ARRAYLENGTH], Type::Int, [array])
            }
            1 => unbox(self.expression(Type::Boxed, depth)),
            2.. if self.in_main && !self.one_in(4) => {
                self.cost += self.repeats * INSTANCE_METHOD_COST;
                let (opcode, class, name) = self.pick(&[
                    (INVOKEVIRTUAL, CELL, "apply"),
                    (INVOKEVIRTUAL, CELL, "rare"),
                    (INVOKEINTERFACE, FUNCTION, "apply"),
                ]);
                let receiver = self.expression(Type::Cell, depth + 1);
                let round = Node::load(self.counters[0]);
                let operands = [receiver, round, self.expression(Type::Int, depth)];
                Node::member(opcode, (class, name, "(II)I"), operands)
            }
            _ => {
                let class = self.pick(&[CELL, FUNCTION, SUBCLASSES[0], SUBCLASSES[1]]);
                let cell = self.expression(Type::Cell, depth);
                Node::new(Op::TypeTest(INSTANCEOF, class), Type::Int, [cell])
            }
        }
    }

    fn cell(&mut self, depth: u32) -> Node {
        let unusual = match self.rng.u32(..16) {
            0..3 => Node::member(INVOKESTATIC, (LATE, "make", "()Lfuzz/Cell;"), []),
            3 => Node::new(Op::Literal(Literal::Null), Type::Cell, []),
            4 => {
                let cast = Op::TypeTest(CHECKCAST, self.pick(&SUBCLASSES));
                Node::new(cast, Type::Cell, [self.expression(Type::Cell, depth)])
            }
            5..7 => {
                let cell = self.leaf(Type::Cell);
                let next = self.field_of(cell, Type::Cell);
                return self.or_another(next);
            }
            7..9 => {
                let cells = self.leaf(Type::Array(BasicType::Reference));
                let found = element(BasicType::Reference, cells, self.index(depth));
                return self.or_another(found);
            }
            _ => {
                let class = self.pick(&[CELL, CELL, SUBCLASSES[0], SUBCLASSES[1]]);
                return Node::new(
                    Op::New(class),
                    Type::Cell,
                    [self.expression(Type::Int, depth)],
                );
            }
        };
        let usual = self.leaf(Type::Cell);
        self.late(unusual, usual)
    }

    /// A cell that may be null, or another in place of null.
    fn or_another(&mut self, cell: Node) -> Node {
        let var = self.new_var(Type::Cell);
        let arms = [Node::load(var), Node::load(var), self.leaf(Type::Cell)];
        let chosen = Node::new(Op::If(IFNULL), Type::Cell, arms);
        Node::new(Op::Let(var), Type::Cell, [cell, chosen])
    }

    fn new_array(&mut self, ty: Type, depth: u32) -> Node {
        let class = if self.one_in(8) { SUBCLASSES[0] } else { CELL };
        Node::new(Op::NewArray(class), ty, [self.expression(Type::Int, depth)])
    }

    /// An array of any type, from a variable if there is one.
    pub(super) fn array(&mut self) -> Node {
        let fallback = Type::Array(self.element_type());
        let local = self.var_where(|ty| matches!(ty, Type::Array(_)));
        local.map_or_else(|| self.leaf(fallback), Node::load)
    }

    /// An index that is usually in range.
    pub(super) fn index(&mut self, depth: u32) -> Node {
        match self.rng.u32(..24) {
            0 => {
                let (wild, safe) = (self.expression(Type::Int, depth), Node::int(0));
                self.late(wild, safe)
            }
            1..4 if self.counters.len() > 1 => self.counter(),
            1..12 => Node::int(self.rng.i32(0..MIN_LENGTH)),
            _ => {
                let operands = [self.expression(Type::Int, depth), Node::int(MIN_LENGTH - 1)];
                Node::plain(&[IAND], Type::Int, operands)
            }
        }
    }

    pub(super) fn field_in(
        &mut self,
        fields: &[(&'static str, &'static str)],
        ty: Type,
    ) -> Option<(&'static str, &'static str)> {
        let fields = fields.iter().filter(|field| Type::named(field.1) == ty);
        self.rng.choice(fields.copied().collect::<Vec<_>>())
    }

    pub(super) fn field_of(&mut self, cell: Node, ty: Type) -> Node {
        match self.field_in(CELL_FIELDS, ty) {
            Some((name, descriptor)) => Node::member(GETFIELD, (CELL, name, descriptor), [cell]),
            None => self.leaf(ty),
        }
    }

    /// A call of a static method, with this result if one is wanted.
    pub(super) fn call(&mut self, result: Option<Type>, depth: u32) -> Option<Node> {
        let fitting = self.callees.iter().filter(|(callee, cost)| {
            result.is_none_or(|ty| ty == callee.body.ty) && cost * self.repeats <= MAX_CALL_COST
        });
        let (callee, cost) = self.rng.choice(fitting.collect::<Vec<_>>())?;
        self.cost += cost * self.repeats;
        let (name, descriptor) = (callee.name.clone(), callee.descriptor());
        let types: Vec<Type> = callee.parameters[1..].iter().map(|var| var.ty).collect();
        let depth = if types.len() > 4 { 0 } else { depth.min(1) };
        let mut operands = vec![Node::load(self.counters[0])];
        operands.extend(types.into_iter().map(|ty| self.expression(ty, depth)));
        Some(Node::member(
            INVOKESTATIC,
            (MAIN, &name, &descriptor),
            operands,
        ))
    }

    /// `unusual` in one of the last rounds, and `usual` in all others.
    pub(super) fn late(&mut self, unusual: Node, usual: Node) -> Node {
        let round = Node::load(self.counters[0]);
        let when = Node::int(self.rng.i32(ROUNDS * 2 / 3..ROUNDS));
        Node::new(Op::If(IF_ICMPEQ), usual.ty, [round, when, usual, unusual])
    }

    /// A two-way branch between arms of one type.
    pub(super) fn choice(&mut self, depth: u32, mut arm: impl FnMut(&mut Self) -> Node) -> Node {
        let depth = depth.min(2);
        let relation = self.rng.u8(..6);
        let (opcode, mut children) = match self.rng.u32(..12) {
            0 => {
                let (unusual, usual) = (arm(self), arm(self));
                return self.late(unusual, usual);
            }
            1 => (
                IF_ACMPEQ + relation % 2,
                vec![self.leaf(Type::Cell), self.leaf(Type::Cell)],
            ),
            2..5 => {
                let (descriptor, code) = self.pick::<(_, &[u8])>(&[
                    ("(JJ)I", &[LCMP]),
                    ("(FF)I", &[FCMPL]),
                    ("(FF)I", &[FCMPG]),
                    ("(DD)I", &[DCMPL]),
                    ("(DD)I", &[DCMPG]),
                ]);
                let comparison = Node::plain(code, Type::Int, self.operands(descriptor, depth));
                (IFEQ + relation, vec![comparison])
            }
            5..8 => {
                let operands = [
                    self.expression(Type::Int, depth),
                    Node::int(self.rng.i32(1..4)),
                ];
                (
                    IFEQ + relation % 2,
                    vec![Node::plain(&[IAND], Type::Int, operands)],
                )
            }
            8 => (IFEQ + relation, self.operands("(I)V", depth)),
            _ => (IF_ICMPEQ + relation, self.operands("(II)V", depth)),
        };
        let arms = [arm(self), arm(self)];
        let ty = arms[0].ty;
        children.extend(arms);
        Node::new(Op::If(opcode), ty, children)
    }

    /// A dense or sparse switch between arms of one type.
    pub(super) fn switch(&mut self, depth: u32, mut arm: impl FnMut(&mut Self) -> Node) -> Node {
        let low = self.rng.i32(-2..3);
        let mut keys: Vec<i32> = (low..low + self.rng.i32(1..7)).collect();
        if self.one_in(2) {
            keys[0] = self.pick(EDGE_INTS);
            keys.sort_unstable();
            keys.dedup();
        }
        let mut key = self.expression(Type::Int, depth.min(1));
        if !self.one_in(4) {
            key = Node::plain(&[BIPUSH, 7, IREM], Type::Int, [key]);
        }
        let mut children = vec![key];
        children.extend((0..=keys.len()).map(|_| arm(self)));
        let falls_through = self.rng.u32(..) & self.rng.u32(..);
        Node::new(
            Op::Switch {
                keys,
                falls_through,
            },
            children[1].ty,
            children,
        )
    }
}

pub fn unbox(boxed: Node) -> Node {
    Node::member(
        INVOKEVIRTUAL,
        ("java/lang/Integer", "intValue", "()I"),
        [boxed],
    )
}

/// The load and the store of an element.
pub fn element_opcodes(stored: BasicType) -> &'static [u8; 2] {
    match stored {
        BasicType::Boolean | BasicType::Byte => &[BALOAD, BASTORE],
        BasicType::Char => &[CALOAD, CASTORE],
        BasicType::Short => &[SALOAD, SASTORE],
        BasicType::Int => &[IALOAD, IASTORE],
        BasicType::Long => &[LALOAD, LASTORE],
        BasicType::Float => &[FALOAD, FASTORE],
        BasicType::Double => &[DALOAD, DASTORE],
        BasicType::Reference => &[AALOAD, AASTORE],
    }
}

pub fn element(stored: BasicType, array: Node, index: Node) -> Node {
    Node::plain(
        &element_opcodes(stored)[..1],
        Type::of(stored),
        [array, index],
    )
}
