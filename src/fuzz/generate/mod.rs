//! Draws a random program from a seed.
//!
//! Most checks pass, so that most code runs. Some things happen only in the late rounds, when the
//! code has been compiled on the belief that they never do.

mod arrays;
mod expression;
mod statement;
mod tables;

use super::program::{CELL, LATE, MAIN, Method, Node, Op, Program, SUBCLASSES, Type, Var};
use fastrand::Rng;
use jitra_bytecode::access::{PUBLIC, STATIC, SYNCHRONIZED};
use jitra_bytecode::{BasicType, opcode};

/// The most times that one place may run in one call of its method.
const MAX_REPEATS: usize = 160;
/// The most nodes that one call site may run in one call of its method.
const MAX_CALL_COST: usize = 2500;

pub fn generate(seed: u64) -> Program {
    let mut generator = Generator {
        rng: Rng::with_seed(seed),
        callees: Vec::new(),
        vars: Vec::new(),
        counters: Vec::new(),
        declared: 0,
        result: Type::Void,
        repeats: 1,
        cost: 0,
        in_main: false,
    };
    let mut methods = Vec::new();
    let overrides = [
        (CELL, "apply"),
        (SUBCLASSES[0], "apply"),
        (SUBCLASSES[1], "apply"),
    ];
    for (class, name) in overrides
        .into_iter()
        .chain([(CELL, "rare"), (LATE, "rare")])
    {
        methods.push(generator.instance_method(class, name));
    }
    generator.in_main = true;
    for index in 0..generator.rng.usize(..3) {
        let helper = generator.helper(format!("helper{index}"));
        generator.callees.push((helper.clone(), generator.cost));
        methods.push(helper);
    }
    let size = generator.rng.usize(4..10);
    methods.push(generator.static_method("test".into(), &[], Type::Long, size));
    Program { methods }
}

struct Generator {
    rng: Rng,
    /// The static methods so far, each with its cost.
    callees: Vec<(Method, usize)>,
    /// The variables in scope that may be assigned.
    vars: Vec<Var>,
    /// The read-only variables in scope: the number of the round, then each loop's counter.
    counters: Vec<Var>,
    declared: u32,
    /// The result type of the method.
    result: Type,
    /// About how often this place runs in one call of the method.
    repeats: usize,
    /// About how many nodes one call of the method runs.
    cost: usize,
    /// Instance methods call no generated method, so nothing recurses.
    in_main: bool,
}

impl Generator {
    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn number_type(&mut self) -> Type {
        use Type::*;
        self.pick(&[Int, Int, Int, Int, Long, Long, Float, Double])
    }

    fn element_type(&mut self) -> BasicType {
        use BasicType::*;
        let rare = self.pick(&[Boolean, Char, Short, Float]);
        self.pick(&[Int, Int, Int, Long, Byte, Double, Reference, rare])
    }

    fn any_type(&mut self) -> Type {
        match self.rng.u32(..20) {
            0..3 => Type::Cell,
            3..7 => Type::Array(self.element_type()),
            7 => Type::Boxed,
            _ => self.number_type(),
        }
    }

    fn new_var(&mut self, ty: Type) -> Var {
        self.declared += 1;
        let id = self.declared;
        Var { id, ty }
    }

    /// A variable in scope whose type passes the test.
    fn var_where(&mut self, test: impl Fn(Type) -> bool) -> Option<Var> {
        let found: Vec<Var> = self
            .vars
            .iter()
            .copied()
            .filter(|var| test(var.ty))
            .collect();
        self.rng.choice(found)
    }

    /// Starts a method. The first `int` is the number of the round.
    fn begin(&mut self, types: &[Type], result: Type) -> Vec<Var> {
        let parameters: Vec<Var> = types.iter().map(|ty| self.new_var(*ty)).collect();
        let round = types.iter().position(|ty| *ty == Type::Int).unwrap_or(0);
        self.counters = vec![parameters[round]];
        self.vars = parameters.clone();
        self.vars.remove(round);
        (self.result, self.cost) = (result, 0);
        parameters
    }

    fn instance_method(&mut self, class: &'static str, name: &str) -> Method {
        let parameters = self.begin(&[Type::Cell, Type::Int, Type::Int], Type::Int);
        let effects = (0..self.rng.usize(..2))
            .map(|_| self.statement(0))
            .collect();
        let body = Node::sequence(effects, self.expression(Type::Int, 2));
        self.method(class, name.into(), PUBLIC, parameters, body)
    }

    fn helper(&mut self, name: String) -> Method {
        // Long lists overflow the argument registers.
        let count = if self.one_in(6) {
            12
        } else {
            self.rng.usize(..4)
        };
        let types: Vec<Type> = (0..count).map(|_| self.any_type()).collect();
        let (result, size) = (self.any_type(), self.rng.usize(..3));
        self.static_method(name, &types, result, size)
    }

    fn static_method(&mut self, name: String, types: &[Type], result: Type, size: usize) -> Method {
        let parameters = self.begin(&[&[Type::Int], types].concat(), result);
        let locals = if size > 2 && self.one_in(5) {
            20
        } else {
            size + 1
        };
        let body = self.with_locals(locals, size);
        self.method(MAIN, name, STATIC, parameters, body)
    }

    fn method(
        &mut self,
        class: &'static str,
        name: String,
        access: u16,
        parameters: Vec<Var>,
        body: Node,
    ) -> Method {
        Method {
            class,
            name,
            access: access | if self.one_in(10) { SYNCHRONIZED } else { 0 },
            parameters,
            body,
        }
    }

    /// Declares locals, runs statements, shows most locals to the checksum, and gives the result.
    fn with_locals(&mut self, locals: usize, size: usize) -> Node {
        if locals > 0 {
            return self.scope(1, |this| this.with_locals(locals - 1, size));
        }
        let mut statements: Vec<Node> = (0..size).map(|_| self.guarded_statement()).collect();
        for var in self.vars.clone() {
            if size > 0 && !self.one_in(5) {
                statements.push(self.observe(Node::load(var)));
            }
        }
        Node::sequence(statements, self.expression(self.result, 2))
    }

    /// Declares a variable of any type around a body.
    fn scope(&mut self, depth: u32, body: impl FnOnce(&mut Self) -> Node) -> Node {
        let ty = self.any_type();
        let (value, var) = (self.expression(ty, depth), self.new_var(ty));
        self.vars.push(var);
        let body = body(self);
        self.vars.pop();
        Node::new(Op::Let(var), body.ty, [value, body])
    }

    /// Mixes a value into the checksum. Every NaN counts as the same one.
    fn observe(&mut self, value: Node) -> Node {
        let call = |method, value| Node::member(opcode::INVOKESTATIC, method, [value]);
        let simpler = match value.ty {
            Type::Void => return value,
            Type::Long => return call((MAIN, "mix", "(J)V"), value),
            Type::Int => Node::plain(&[opcode::I2L], Type::Long, [value]),
            Type::Float => Node::plain(&[opcode::F2D], Type::Double, [value]),
            Type::Double => call(("java/lang/Double", "doubleToLongBits", "(D)J"), value),
            Type::Boxed => expression::unbox(value),
            Type::Cell => {
                let ty = self.number_type();
                self.field_of(value, ty)
            }
            Type::Array(BasicType::Reference) => {
                Node::plain(&[opcode::ARRAYLENGTH], Type::Int, [value])
            }
            Type::Array(element) if self.repeats > 1 || self.one_in(3) => {
                let index = self.index(0);
                expression::element(element, value, index)
            }
            Type::Array(_) => {
                let descriptor = format!("({})I", value.ty.descriptor());
                Node::member(
                    opcode::INVOKESTATIC,
                    ("java/util/Arrays", "hashCode", &descriptor),
                    [value],
                )
            }
        };
        self.observe(simpler)
    }
}
