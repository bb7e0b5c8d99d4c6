//! Random loops over arrays, of the kinds that the loop passes look for: maps, reductions,
//! searches, recurrences and nests, on arrays that may be the same one.

use super::Generator;
use super::expression::element;
use super::statement::{RANGE_TURNS, element_of, nothing, store, void};
use super::tables::OPERATIONS;
use crate::fuzz::program::*;
use jitra_bytecode::BasicType;
use jitra_bytecode::opcode::*;

/// What the body of such a loop may use.
struct Walk {
    counter: Var,
    /// Each is at least as long as the counter's range.
    arrays: Vec<Node>,
    /// Whether indices are mostly the counter itself.
    is_dense: bool,
    /// The counter of an inner loop.
    inner: Option<Var>,
    /// In a nest that walks down the columns of a grid, the index of the current cell.
    cell: Option<Node>,
}

/// The most rows of a grid.
const ROWS: i32 = 4;

fn int(code: &'static [u8], operands: impl Into<Vec<Node>>) -> Node {
    Node::plain(code, Type::Int, operands)
}

/// `Math.min` or `Math.max`.
fn extreme(name: &'static str, a: Node, b: Node) -> Node {
    let descriptor = match a.ty {
        Type::Long => "(JJ)J",
        Type::Float => "(FF)F",
        Type::Double => "(DD)D",
        _ => "(II)I",
    };
    Node::member(INVOKESTATIC, ("java/lang/Math", name, descriptor), [a, b])
}

fn converted(value: Node, to: Type) -> Node {
    let wanted = format!("({}){}", value.ty.descriptor(), to.descriptor());
    let row = OPERATIONS
        .iter()
        .find(|row| row.0 == wanted && value.ty != to);
    row.map_or(value.clone(), |row| Node::plain(row.1[0], to, [value]))
}

impl Generator {
    pub(super) fn array_loop(&mut self) -> Node {
        let is_nest = self.repeats == 1 && self.one_in(5);
        let mut vars: Vec<Var> = (0..self.rng.usize(1..4))
            .map(|_| self.new_array_var())
            .collect();
        if is_nest {
            let stored = self.pick(&[BasicType::Float, BasicType::Double, BasicType::Double]);
            vars.push(self.new_var(Type::Array(stored)));
        }
        let is_copy = !is_nest && self.one_in(4);
        if is_copy {
            vars = vec![vars[0], self.new_var(vars[0].ty)];
        }
        let arrays: Vec<Node> = vars.iter().map(|&var| Node::load(var)).collect();
        let is_grid = !is_nest && self.repeats == 1 && self.one_in(if is_copy { 3 } else { 10 });
        let is_dense = is_grid || !self.one_in(4);
        let lengths = arrays
            .iter()
            .map(|array| int(&[ARRAYLENGTH], [array.clone()]));
        let mut bound = lengths
            .reduce(|a, b| extreme("min", a, b))
            .unwrap_or(Node::int(0));
        if is_grid {
            bound = int(&[IDIV], [bound, Node::int(ROWS)]);
        } else if !is_dense {
            bound = int(&[ICONST_1, ISHR, ICONST_1, ISUB], [bound]);
        }
        let (counter, body) = self.counted(RANGE_TURNS, |this, counter| {
            let (arrays, inner) = (arrays.clone(), None);
            let mut walk = Walk {
                counter,
                arrays,
                is_dense,
                inner,
                cell: None,
            };
            if is_grid {
                return this.column(&mut walk, bound.clone(), is_copy);
            } else if is_copy {
                return this.copy(&walk);
            }
            if let Some(sums) = walk.arrays.pop_if(|_| is_nest) {
                return this.inner_sum(&mut walk, sums);
            }
            let count = this.pick(&[1, 1, 2, 3]);
            let steps = (0..count).map(|_| this.step(&mut walk, 2));
            void(Op::Sequence, steps.collect::<Vec<_>>())
        });
        self.cost += self.repeats * RANGE_TURNS * body.size();
        let (low, step) = (
            self.pick(&[0, 1, 1]),
            self.pick(&[1, 1, 1, 1, 1, -1, -1, 2]),
        );
        let mut whole = vec![void(
            Op::Range {
                var: counter,
                low,
                step,
            },
            [bound, body],
        )];
        whole.extend(arrays.into_iter().map(|array| self.observe(array)));
        let declare = |body, &var: &Var| void(Op::Let(var), [self.expression(var.ty, 1), body]);
        vars.iter().fold(void(Op::Sequence, whole), declare)
    }

    fn new_array_var(&mut self) -> Var {
        use BasicType::*;
        let stored = self.pick(&[Int, Int, Int, Long, Byte, Byte, Short, Char, Float, Double]);
        self.new_var(Type::Array(stored))
    }

    fn step(&mut self, walk: &mut Walk, depth: u32) -> Node {
        let array = self.pick(&walk.arrays);
        let ty = Type::of(element_of(&array));
        let carried = self.var_where(|own| own == ty || own == Type::Int || own == Type::Long);
        match (self.rng.u32(..20), carried) {
            (0..4, _) if depth > 0 => {
                let otherwise = if self.one_in(2) {
                    nothing()
                } else {
                    self.step(walk, depth - 1)
                };
                let taken = self.step(walk, depth - 1);
                self.lane_choice(walk, [otherwise, taken])
            }
            (4, _) => {
                let (counter, continues) = (walk.counter, false);
                let leave = void(Op::Leave { counter, continues }, []);
                let operands = [
                    self.lane_value(walk, Type::Int, 0),
                    self.leaf(Type::Int),
                    nothing(),
                    leave,
                ];
                void(Op::If(IF_ICMPEQ), operands)
            }
            (14, _) => {
                let near = self.pick(&[-1, 0, 38, 40, i32::MAX - 20, i32::MIN + 20]);
                let value = int(
                    &[IMUL, IADD],
                    [
                        self.leaf(Type::Int),
                        Node::load(walk.counter),
                        Node::int(self.rng.i32(-3..4)),
                    ],
                );
                let rare = self.observe(Node::load(walk.counter));
                void(
                    Op::If(IF_ICMPLT + self.rng.u8(..4)),
                    [value, Node::int(near), nothing(), rare],
                )
            }
            (5..11, Some(var)) => self.reduction(walk, var),
            (11..14, _)
                if walk.inner.is_none() && walk.cell.is_none() && self.repeats <= RANGE_TURNS =>
            {
                self.inner_sum(walk, array)
            }
            (15, _) => {
                let index = self.lane_index(walk, true);
                let old = element(element_of(&array), array.clone(), index.clone());
                let operand = self.lane_value(walk, ty, 1);
                store(array, index, self.combine(old, operand))
            }
            _ => store(
                array,
                self.lane_index(walk, true),
                self.lane_value(walk, ty, 2),
            ),
        }
    }

    fn reduction(&mut self, walk: &mut Walk, var: Var) -> Node {
        let (own, value) = (Node::load(var), self.lane_value(walk, var.ty, 1));
        let next = match self.rng.u32(..8) {
            0 if var.ty == Type::Int => int(&[IADD], [int(&[BIPUSH, 31, IMUL], [own]), value]),
            1 if var.ty == Type::Int => {
                let keep = void(Op::Store(var), [value.clone()]);
                return void(
                    Op::If(IF_ICMPLT + self.rng.u8(..4)),
                    [value, own, nothing(), keep],
                );
            }
            2 => self.combine(own, value),
            3 => extreme(self.pick(&["min", "max"]), own, value),
            4 => {
                let (first, second) = (self.combine(own, value), self.lane_value(walk, var.ty, 0));
                self.combine(first, second)
            }
            _ => Node::plain(sum_code(var.ty), var.ty, [own, value]),
        };
        void(Op::Store(var), [next])
    }

    /// A store from one array to another that has nothing to check, so that it may be reordered.
    fn copy(&mut self, walk: &Walk) -> Node {
        let [target, source] = [0, 1].map(|place| walk.arrays[place].clone());
        let old = element(element_of(&source), source, self.lane_index(walk, true));
        let (ty, addend) = (old.ty, converted(Node::load(walk.counter), old.ty));
        let value = Node::plain(sum_code(ty), ty, [old, addend]);
        store(target, self.lane_index(walk, true), value)
    }

    /// An inner loop down a column of a grid, whose rows may be so short that they overlap.
    fn column(&mut self, walk: &mut Walk, columns: Node, is_copy: bool) -> Node {
        let (var, shortfall) = (self.new_var(Type::Int), self.pick(&[0, 0, 0, 1, 2]));
        let width = int(&[ISUB], [columns, Node::int(shortfall)]);
        walk.cell = Some(int(
            &[IMUL, IADD],
            [Node::load(walk.counter), Node::load(var), width],
        ));
        let steps: Vec<_> = (0..self.pick(&[1, 1, 2]))
            .map(|_| {
                if is_copy {
                    self.copy(walk)
                } else {
                    self.step(walk, 1)
                }
            })
            .collect();
        let rows = int(
            &[ICONST_1, IAND, ISUB],
            [Node::int(ROWS), Node::load(self.counters[0])],
        );
        let (low, step) = (0, self.pick(&[1, 1, -1]));
        void(
            Op::Range { var, low, step },
            [rows, void(Op::Sequence, steps)],
        )
    }

    /// A sum over an inner loop, kept in a variable or in the element that it is for.
    fn inner_sum(&mut self, walk: &mut Walk, array: Node) -> Node {
        let (stored, index) = (element_of(&array), Node::load(walk.counter));
        let (sum, inner) = (self.new_var(Type::of(stored)), self.new_var(Type::Int));
        walk.inner = Some(inner);
        let term = self.lane_value(walk, sum.ty, 2);
        walk.inner = None;
        let plus = |own| Node::plain(sum_code(sum.ty), sum.ty, [own, term]);
        // The second stays the same for most rounds, which invites a bet on it.
        let bounds: &[&[u8]] = &[
            &[ICONST_3, IAND, ICONST_4, IADD],
            &[BIPUSH, ROUNDS as u8 - 3, IDIV, ICONST_3, IADD],
        ];
        let bound = int(
            bounds[usize::from(self.one_in(4))],
            [Node::load(self.counters[0])],
        );
        let repeat = |body| {
            void(
                Op::Range {
                    var: inner,
                    low: 0,
                    step: 1,
                },
                [bound, body],
            )
        };
        if self.one_in(3) {
            return repeat(store(
                array.clone(),
                index.clone(),
                plus(element(stored, array, index)),
            ));
        }
        let steps = [
            repeat(void(Op::Store(sum), [plus(Node::load(sum))])),
            store(array, index, Node::load(sum)),
        ];
        void(
            Op::Let(sum),
            [self.literal(sum.ty), void(Op::Sequence, steps)],
        )
    }

    fn lane_index(&mut self, walk: &Walk, is_store: bool) -> Node {
        let counter = Node::load(walk.counter);
        if let Some(cell) = walk.cell.clone().filter(|_| !self.one_in(4)) {
            return cell;
        }
        match (self.rng.u32(..16), walk.inner) {
            (0..8, Some(inner)) => Node::load(inner),
            (8..10, Some(inner)) => int(&[IADD, BIPUSH, 7, IAND], [counter, Node::load(inner)]),
            (10..13, Some(inner)) => int(&[ICONST_1, IAND, IADD], [Node::load(inner), counter]),
            (0, _) if !is_store => int(&[ICONST_1, ISUB], [counter]),
            (1, _) if !is_store => self.index(0),
            (2..6, _) if !walk.is_dense => int(
                &[ICONST_1, ISHL, IADD],
                [Node::int(self.rng.i32(0..2)), counter],
            ),
            (6..8, _) if !walk.is_dense => int(
                &[ICONST_3, IAND, IADD],
                [counter, Node::load(self.counters[0])],
            ),
            (8, _) if !walk.is_dense => int(&[ISUB], [Node::int(MIN_LENGTH - 1), counter]),
            _ => counter,
        }
    }

    fn lane_value(&mut self, walk: &Walk, ty: Type, depth: u32) -> Node {
        let rows: Vec<_> = OPERATIONS
            .iter()
            .filter(|row| row.0.ends_with(&ty.descriptor()))
            .collect();
        match self.rng.u32(..16) {
            0..7 if depth > 0 => {
                let row = self
                    .rng
                    .usize(..rows.len())
                    .min(self.rng.usize(..2 * rows.len()) / 4);
                let (descriptor, codes) = *rows[row];
                let types = descriptor[1..descriptor.len() - 2]
                    .split_inclusive(|_| true)
                    .map(Type::named);
                let operands: Vec<_> = types
                    .map(|ty| self.lane_value(walk, ty, depth - 1))
                    .collect();
                Node::plain(self.pick(codes), ty, operands)
            }
            7 if depth > 0 => {
                let arms = [(); 2].map(|()| self.lane_value(walk, ty, depth - 1));
                self.lane_choice(walk, arms)
            }
            8 if depth > 0 && ty == Type::Int => {
                let codes: &[&[u8]] = &[
                    &[SIPUSH, 0, 255, IAND],
                    &[ICONST_3, ISHR],
                    &[ICONST_4, IDIV],
                    &[BIPUSH, 7, IREM],
                    &[ICONST_2, IDIV],
                ];
                int(self.pick(codes), [self.lane_value(walk, ty, depth - 1)])
            }
            11 if depth > 0 => {
                let [a, b] = [(); 2].map(|()| self.lane_value(walk, ty, depth - 1));
                extreme(self.pick(&["min", "max"]), a, b)
            }
            9 | 10 => self.leaf(ty),
            _ => {
                let array = self.pick(&walk.arrays);
                converted(
                    element(element_of(&array), array, self.lane_index(walk, false)),
                    ty,
                )
            }
        }
    }

    fn lane_choice(&mut self, walk: &Walk, [otherwise, taken]: [Node; 2]) -> Node {
        let compared = Type::of(element_of(&self.pick(&walk.arrays)));
        let mut operands = [1, 0].map(|depth| self.lane_value(walk, compared, depth));
        if compared == Type::Int && self.one_in(4) {
            let remainder = int(
                &[IREM],
                [operands[0].clone(), Node::int(self.pick(&[2, 4]))],
            );
            operands = [remainder, Node::int(self.rng.i32(-1..3))];
        }
        let (relation, ty) = (self.rng.u8(..6), taken.ty);
        let code: &[u8] = match compared {
            Type::Long => &[LCMP],
            Type::Float => self.pick(&[&[FCMPL], &[FCMPG]]),
            Type::Double => self.pick(&[&[DCMPL], &[DCMPG]]),
            _ => {
                return Node::new(
                    Op::If(IF_ICMPEQ + relation),
                    ty,
                    [&operands[..], &[otherwise, taken]].concat(),
                );
            }
        };
        Node::new(
            Op::If(IFEQ + relation),
            ty,
            [int(code, operands), otherwise, taken],
        )
    }
}

fn sum_code(ty: Type) -> &'static [u8] {
    match ty {
        Type::Long => &[LADD],
        Type::Float => &[FADD],
        Type::Double => &[DADD],
        _ => &[IADD],
    }
}
