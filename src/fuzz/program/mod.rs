//! A generated program, as trees of operations.
//!
//! Every well-typed tree assembles to valid code that terminates: loops bound themselves, array
//! sizes are clamped, and a use of a variable or loop that is out of scope does nothing. So the
//! shrinker may cut and graft freely.

mod emit;
mod scaffold;

pub use scaffold::{CELL_FIELDS, ClassFile, ROUNDS, STATIC_FIELDS};

use jitra_bytecode::{BasicType, Kind, Literal};

/// The class with the static methods and `main`.
pub const MAIN: &str = "fuzz/Main";
/// The class of all objects. It has the methods `apply` and `rare`.
pub const CELL: &str = "fuzz/Cell";
/// The interface of [`CELL`], with `apply`.
pub const FUNCTION: &str = "fuzz/Function";
/// Subclasses that override `apply`.
pub const SUBCLASSES: [&str; 2] = ["fuzz/Left", "fuzz/Right"];
/// The one subclass that overrides `rare`. It loads when its static `make` is first called.
pub const LATE: &str = "fuzz/Late";

#[derive(Clone)]
pub struct Program {
    /// The last is `Main.test`, which is called once a round. Each calls only earlier ones.
    pub methods: Vec<Method>,
}

#[derive(Clone)]
pub struct Method {
    pub class: &'static str,
    pub name: String,
    pub access: u16,
    /// With the receiver first, if there is one.
    pub parameters: Vec<Var>,
    /// Its type is the method's result.
    pub body: Node,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    Void,
    Int,
    Long,
    Float,
    Double,
    Cell,
    /// `java.lang.Integer`.
    Boxed,
    /// An array of references holds cells.
    Array(BasicType),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Var {
    pub id: u32,
    pub ty: Type,
}

/// An expression, or with type `Void` a statement.
#[derive(Clone)]
pub struct Node {
    pub op: Op,
    pub ty: Type,
    pub children: Vec<Node>,
}

/// What a node does. Brackets list its children.
#[derive(Clone)]
pub enum Op {
    /// The simplest value of its type: nothing, zero, or a new object.
    Simplest,
    Literal(Literal),
    Load(Var),
    /// `[value]`
    Store(Var),
    Increment(Var, i8),
    /// `[value, body]`. Scopes side by side reuse a slot.
    Let(Var),
    /// `[statements…, value]`. Within an expression, it runs above a stack that is not empty.
    Sequence,
    /// `[operands…]`, then these instructions.
    Plain(&'static [u8]),
    /// `[operands…]`, then an opcode with a class, a name and a descriptor.
    Member(u8, &'static str, String, String),
    /// `[object]`, then `checkcast` or `instanceof`.
    TypeTest(u8, &'static str),
    /// `[seed]`
    New(&'static str),
    /// `[size]`. The class is that of the elements, if they are references.
    NewArray(&'static str),
    /// `[operands…, otherwise, taken]` of this branch opcode.
    If(u8),
    /// `[key, cases…, default]`. Case `i` falls through if bit `i` is set.
    Switch {
        keys: Vec<i32>,
        falls_through: u32,
    },
    /// `[bound, body]`: counts between `low` and a small bound, downward if the step is negative.
    Range {
        var: Var,
        low: i8,
        step: i8,
    },
    /// `[start, limit, body]`: counts from anywhere until the opcode `exit` is taken or fuel ends.
    Count {
        var: Var,
        step: i8,
        exit: u8,
    },
    /// `[condition, first, second]`: an irreducible loop that can be entered at either part.
    Tangle,
    /// Leaves or continues the loop that counts this variable.
    Leave {
        counter: Var,
        continues: bool,
    },
    /// `[value]`
    Return,
    /// Throws a new exception of this class.
    Throw(&'static str),
    /// `[body, handler]`, catching this class.
    Try(&'static str),
    /// `[body, between]`: calls the body with `jsr`, before and after the other statement.
    Subroutine,
    /// `[object, body]`
    Synchronized,
}

/// Every array has at least this many elements, and at most this many plus [`SIZE_MASK`].
pub const MIN_LENGTH: i32 = 8;
pub const SIZE_MASK: i32 = 31;
/// The most turns of a [`Op::Count`] or [`Op::Tangle`] loop.
pub const FUEL: i32 = 7;

impl Type {
    /// The type on the stack of a field or an element.
    pub fn of(stored: BasicType) -> Type {
        match stored.kind() {
            Kind::Int => Type::Int,
            Kind::Long => Type::Long,
            Kind::Float => Type::Float,
            Kind::Double => Type::Double,
            Kind::Reference => Type::Cell,
        }
    }

    /// The type of a descriptor that a program can contain.
    pub fn named(descriptor: &str) -> Type {
        match descriptor.strip_prefix('[') {
            Some(element) => Type::Array(BasicType::of(element.into())),
            None if descriptor == "V" => Type::Void,
            None if descriptor == "Ljava/lang/Integer;" => Type::Boxed,
            None => Type::of(BasicType::of(descriptor.into())),
        }
    }

    pub fn descriptor(self) -> String {
        match self {
            Type::Void => "V".into(),
            Type::Int => "I".into(),
            Type::Long => "J".into(),
            Type::Float => "F".into(),
            Type::Double => "D".into(),
            Type::Cell => format!("L{CELL};"),
            Type::Boxed => "Ljava/lang/Integer;".into(),
            Type::Array(element) if Type::of(element) == Type::Cell => format!("[L{CELL};"),
            Type::Array(element) => format!("[{}", char::from(element.letter())),
        }
    }

    fn slots(self) -> u16 {
        match self {
            Type::Void => 0,
            Type::Long | Type::Double => 2,
            _ => 1,
        }
    }

    /// Its form of a typed opcode, given the form for `int`.
    pub fn typed(self, int_opcode: u8) -> u8 {
        let numbers = [Type::Int, Type::Long, Type::Float, Type::Double];
        int_opcode + numbers.iter().position(|ty| *ty == self).unwrap_or(4) as u8
    }
}

impl Method {
    pub fn is_static(&self) -> bool {
        self.access & jitra_bytecode::access::STATIC != 0
    }

    pub fn descriptor(&self) -> String {
        let parameters = self.parameters.iter().skip(usize::from(!self.is_static()));
        let parameters: String = parameters.map(|var| var.ty.descriptor()).collect();
        format!("({parameters}){}", self.body.ty.descriptor())
    }
}

impl Node {
    pub fn new(op: Op, ty: Type, children: impl Into<Vec<Node>>) -> Node {
        let children = children.into();
        Node { op, ty, children }
    }

    pub fn simplest(ty: Type) -> Node {
        Node::new(Op::Simplest, ty, [])
    }

    pub fn int(value: i32) -> Node {
        Node::new(Op::Literal(Literal::Int(value)), Type::Int, [])
    }

    pub fn load(var: Var) -> Node {
        Node::new(Op::Load(var), var.ty, [])
    }

    pub fn plain(code: &'static [u8], ty: Type, operands: impl Into<Vec<Node>>) -> Node {
        Node::new(Op::Plain(code), ty, operands)
    }

    /// A field access or a call. Its type follows from the opcode and the descriptor.
    pub fn member(
        opcode: u8,
        (class, name, descriptor): (&'static str, &str, &str),
        operands: impl Into<Vec<Node>>,
    ) -> Node {
        use jitra_bytecode::opcode::{PUTFIELD, PUTSTATIC};
        let ty = match descriptor.rsplit(')').next() {
            Some(result) if opcode != PUTFIELD && opcode != PUTSTATIC => Type::named(result),
            _ => Type::Void,
        };
        let op = Op::Member(opcode, class, name.into(), descriptor.into());
        Node::new(op, ty, operands)
    }

    /// The statements, then the value.
    pub fn sequence(mut statements: Vec<Node>, value: Node) -> Node {
        let ty = value.ty;
        statements.push(value);
        Node::new(Op::Sequence, ty, statements)
    }

    /// The number of nodes in the tree.
    pub fn size(&self) -> usize {
        1 + self.children.iter().map(Node::size).sum::<usize>()
    }
}
