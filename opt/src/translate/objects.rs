//! Fields, arrays, allocation and type checks.

use jitra_bytecode::BasicType;

use super::method::Translator;
use super::profile::TypeProfile;
use crate::build::Condition;
use crate::decide;
use crate::ir::{
    Access, Alias, BinaryOp, Cond, Fault, Helper, Op, Reason, Temp, Test, Type, Width,
};
use crate::text::class_name;
use crate::vm::{ClassId, FieldId, Vm};

/// Whether this is the field by which a weak, soft or phantom reference refers to its object.
pub(super) fn is_referent(vm: &dyn Vm, field: FieldId) -> bool {
    let info = vm.field(field);
    info.name == "referent" && vm.class(info.class).name == "java/lang/ref/Reference"
}

impl Translator<'_, '_, '_> {
    pub fn initialize(&mut self, class: ClassId) {
        // A class's own static methods run only after this check, or inside its initializer.
        let is_inside = self.body.info.is_static && self.body.info.class == class;
        if !is_inside && !self.b.vm.class(class).is_initialized {
            self.throwing(Op::Runtime(Helper::Initialize(class)), Type::Void, &[]);
        }
    }

    /// The access, address and proof for the current instruction's field. A store has its value
    /// on top of the stack.
    fn field_address(
        &mut self,
        is_static: bool,
        is_store: bool,
    ) -> Option<(Access, [Temp; 2], Temp)> {
        let field = self.linked(self.b.vm.field_at(self.body.method, self.bci))?;
        let mut access = self.b.field_access(field);
        let zero = self.b.graph.int(0);
        if is_static {
            self.initialize(self.b.vm.field(field).class);
            let address = std::mem::take(&mut access.offset);
            return Some((
                access,
                [self.b.graph.long(address.into()), zero],
                self.b.graph.dead(),
            ));
        }
        let object = self.peek(if is_store {
            access.width.ty().slots()
        } else {
            0
        });
        Some((access, [object, zero], self.check_null(object)?))
    }

    pub fn load_field(&mut self, is_static: bool) -> Option<Temp> {
        let (mut access, address, proof) = self.field_address(is_static, false)?;
        self.discard(usize::from(!is_static));
        // The collector clears a referent at any safepoint, so a load of one never moves.
        if matches!(access.alias, Alias::Field(field) if is_referent(self.b.vm, field)) {
            access.alias = Alias::Raw;
        }
        Some(
            self.b
                .proven(Op::Load(access), access.width.ty(), &address, proof),
        )
    }

    pub fn store_field(&mut self, is_static: bool) -> Option<()> {
        let (access, address, proof) = self.field_address(is_static, true)?;
        let mut value = self.pop(access.width.ty());
        if access.width == Width::U8 {
            value = self.b.binary_with(BinaryOp::And, value, 1);
        }
        self.discard(usize::from(!is_static));
        self.b.store(access, address, value, proof);
        Some(())
    }

    /// Checks the array and the index that lie under `above` slots. Returns them, and the proof.
    fn element_address(&mut self, above: usize) -> Option<([Temp; 2], Temp)> {
        let (array, index) = (self.peek(above + 1), self.peek(above));
        let nonnull = self.check_null(array)?;
        let length = self.b.proven(Op::Length, Type::Int, &[array], nonnull);
        let in_bounds = self.check(
            Condition::compare(index, Cond::ULt, length),
            Fault::Bounds,
            &[index, length],
        )?;
        Some((
            [array, index],
            if in_bounds == self.b.graph.dead() {
                nonnull
            } else {
                in_bounds
            },
        ))
    }

    pub fn load_element(&mut self, element: BasicType) -> Option<Temp> {
        let access = self
            .b
            .element_access(Width::of_descriptor(element.letter()));
        let (address, proof) = self.element_address(0)?;
        self.discard(2);
        Some(
            self.b
                .proven(Op::Load(access), access.width.ty(), &address, proof),
        )
    }

    pub fn store_element(&mut self, element: BasicType) -> Option<()> {
        let access = self
            .b
            .element_access(Width::of_descriptor(element.letter()));
        let slots = access.width.ty().slots();
        let (address, proof) = self.element_address(slots)?;
        let mut value = self.peek(slots - 1);
        match access.width {
            Width::Ref => self.check_store(address[0], value, proof)?,
            Width::I8 => value = self.fit_to_booleans(address[0], value, proof),
            _ => {}
        }
        self.discard(slots + 2);
        self.b.store(access, address, value, proof);
        Some(())
    }

    /// `bastore` stores only the lowest bit in an array of `boolean`.
    fn fit_to_booleans(&mut self, array: Temp, value: Temp, proof: Temp) -> Temp {
        let range = self.b.range(value);
        let booleans = self.b.vm.class_of_descriptor(self.body.method, "[Z");
        let Some(booleans) =
            booleans.filter(|_| !self.body.info.is_trusted && (range.min < 0 || range.max > 1))
        else {
            return value;
        };
        let class = self.b.proven(Op::ClassOf, Type::Int, &[array], proof);
        let [booleans, lowest, all] = [booleans.0 as i32, 1, -1].map(|bits| self.b.graph.int(bits));
        let mask = self.b.op(
            Op::Select(Cond::Eq),
            Type::Int,
            &[class, booleans, lowest, all],
        );
        self.b.binary(BinaryOp::And, value, mask)
    }

    fn check_store(&mut self, array: Temp, value: Temp, proof: Temp) -> Option<()> {
        let storable = Condition::new(Test::Storable, &[array, value], true);
        // Most arrays are of just their declared class, which is cheaper to check.
        let declared = self
            .b
            .ref_fact(self.b.refined(array))
            .class
            .filter(|&class| {
                let element = self.b.vm.class(class).element_class;
                element.is_some_and(|element| {
                    !self.b.vm.class(element).is_abstract
                        && self.b.fits(self.b.refined(value), element)
                })
            });
        if let Some(class) =
            declared.filter(|_| self.may_bet_on_types() && self.b.decide(storable).is_none())
        {
            return self.bet_on_class(array, class, proof).map(drop);
        }
        self.check(storable, Fault::ArrayStore, &[value]).map(drop)
    }

    pub fn new_object(&mut self) -> Option<Temp> {
        let class = self.b.vm.class_at(self.body.method, self.bci);
        let class = self.linked(class.filter(|&class| !self.b.vm.class(class).is_abstract))?;
        self.initialize(class);
        Some(self.allocate(Op::New(class), &[]))
    }

    /// Running out of memory is too rare for a landing block, unless it has happened.
    pub fn allocate(&mut self, op: Op, args: &[Temp]) -> Temp {
        if self.has_failed(Reason::Exception) {
            return self.throwing(op, Type::Ref, args);
        }
        let state = self.state_before();
        self.b.stateful(op, Type::Ref, args, state)
    }

    pub fn new_array(&mut self) -> Option<Temp> {
        let class = self.b.vm.class_at(self.body.method, self.bci);
        let (class, element) =
            self.linked(class.and_then(|class| Some((class, self.b.vm.class(class).element?))))?;
        let length = self.peek(0);
        let is_size = self.b.compare_with(length, Cond::Ge, 0);
        self.check(is_size, Fault::NegativeSize, &[length])?;
        let array = self.allocate(Op::NewArray { class, element }, &[length]);
        self.discard(1);
        Some(array)
    }

    pub fn new_multi_array(&mut self, dimensions: usize) -> Option<Temp> {
        let class = self.linked(self.b.vm.class_at(self.body.method, self.bci))?;
        let lengths: Vec<_> = (0..dimensions)
            .rev()
            .map(|above| self.peek(above))
            .collect();
        if let Some(rows) = self.few_rows(&lengths) {
            return self.new_table(class, rows);
        }
        let array = self.throwing(
            Op::Runtime(Helper::NewMultiArray(class)),
            Type::Ref,
            &lengths,
        );
        self.discard(dimensions);
        Some(array)
    }

    fn few_rows(&self, lengths: &[Temp]) -> Option<i32> {
        const MOST_ROWS: i64 = 8;
        let is_usual =
            lengths.len() == 2 && self.settings.speculates && !self.has_failed(Reason::Exception);
        let rows = self.b.graph.constant_bits(lengths[0]);
        Some(rows.filter(|rows| is_usual && (1..=MOST_ROWS).contains(rows))? as i32)
    }

    /// Allocates an array of arrays piece by piece, which needs no call and may be optimized away.
    fn new_table(&mut self, class: ClassId, rows: i32) -> Option<Temp> {
        let (vm, length) = (self.b.vm, self.peek(0));
        let row_class = self.linked(vm.class(class).element_class)?;
        let element = self.linked(vm.class(row_class).element)?;
        let is_size = self.b.compare_with(length, Cond::Ge, 0);
        self.check(is_size, Fault::NegativeSize, &[length])?;
        let table = self.allocate(
            Op::NewArray {
                class,
                element: Width::Ref,
            },
            &[self.peek(1)],
        );
        for index in 0..rows {
            let row = self.allocate(
                Op::NewArray {
                    class: row_class,
                    element,
                },
                &[length],
            );
            let (access, index) = (self.b.element_access(Width::Ref), self.b.graph.int(index));
            self.b
                .store(access, [table, index], row, self.b.graph.dead());
        }
        self.discard(2);
        Some(table)
    }

    fn may_bet_on_types(&self) -> bool {
        self.settings.speculates
            && self.profile_cells().is_some()
            && !self.has_failed(Reason::TypeProfile)
    }

    /// Guards that a non-null object is of just this class, and returns it as such.
    fn bet_on_class(&mut self, object: Temp, class: ClassId, nonnull: Temp) -> Option<Temp> {
        decide!(
            self.b,
            self.position(),
            "type guessed",
            "{object} is taken to be a {}",
            class_name(self.b.vm, class)
        );
        let is_class = self.b.has_class(object, class, nonnull);
        let proof = self.guard(is_class, Reason::TypeProfile)?;
        Some(
            self.b
                .proven(Op::Cast { class, exact: true }, Type::Ref, &[object], proof),
        )
    }

    /// The class that a type check names, and its object, narrowed to the one class that it has
    /// always had here, or at least shown not to be null. The class is absent if it is not linked and the object is null.
    fn checked_object(&mut self) -> Option<(Option<ClassId>, Temp)> {
        let mut object = self.b.refined(self.peek(0));
        if let Some(cells) = self.profile_cells().filter(|_| self.settings.profiles) {
            self.b.op(Op::CountType(cells), Type::Void, &[object]);
        }
        let nonnull = self.b.nonnull(object);
        let Some(class) = self.b.vm.class_at(self.body.method, self.bci) else {
            // The interpreter does not link for null, so only another object may be sent to it.
            self.guard(nonnull.negated(), Reason::Unlinked)?;
            return Some((None, self.b.graph.null()));
        };
        let fits = self.b.simplest(Condition::new(
            Test::Instance { class, null: true },
            &[object],
            true,
        ));
        let is_open = self
            .b
            .ref_fact(object)
            .is_instance(class, self.b.vm)
            .is_none()
            && self.b.decide(fits).is_none();
        let profile = (is_open && self.may_bet_on_types())
            .then(|| TypeProfile::read(self.b.vm, self.body.method, self.bci));
        let Some(profile) = profile.flatten().filter(|profile| !profile.has_nulls) else {
            return Some((Some(class), object));
        };
        let seen = profile.only_class();
        if seen.is_some() || self.b.vm.class(class).is_final {
            let proof = self.guard(nonnull, Reason::TypeProfile)?;
            object = seen.map_or(Some(object), |seen| self.bet_on_class(object, seen, proof))?;
        }
        Some((Some(class), object))
    }

    pub fn check_cast(&mut self) -> Option<Temp> {
        let (class, mut object) = self.checked_object()?;
        if let Some(class) = class {
            let fits = Condition::new(Test::Instance { class, null: true }, &[object], true);
            let proof = self.check(fits, Fault::ClassCast, &[object])?;
            object = self.b.cast(object, class, proof);
        }
        self.discard(1);
        Some(object)
    }

    pub fn instance_of(&mut self) -> Option<Temp> {
        let (class, object) = self.checked_object()?;
        self.discard(1);
        Some(match class {
            Some(class) => self.b.op(
                Op::Test(Test::Instance { class, null: false }),
                Type::Int,
                &[object],
            ),
            None => self.b.graph.int(0),
        })
    }
}
