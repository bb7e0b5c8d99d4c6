//! The made-up heap in which the evaluator runs a graph.
//!
//! Whatever the graph has not written is a function of the seed and the place, so two graphs see
//! the same world whichever loads they make, in whichever order. Objects come from a small pool for
//! each class, so that references often alias.

use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::arith;
use crate::ir::{Type, Width};
use crate::vm::{ClassId, Constant, ObjectId, Vm};

/// References to objects that the graph allocated have this bit.
const FRESH: i64 = 1 << 30;

#[derive(Clone, Copy, Default)]
pub(super) struct Object {
    pub class: Option<ClassId>,
    pub length: i64,
    pub constant: Option<ObjectId>,
}

pub(super) struct World<'w> {
    vm: &'w dyn Vm,
    seed: u64,
    objects: FxHashMap<i64, Object>,
    /// Written memory, by object and offset. Array elements of primitive types go byte by byte.
    written: FxHashMap<(i64, i64), i64>,
    /// Sums up what is different in the objects that were there before.
    pub digest: u64,
}

/// A place, and what is declared of its contents.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub object: i64,
    pub offset: i64,
    pub width: Width,
    pub declared: Option<ClassId>,
    /// For an array of primitives, the width of its own elements.
    pub bytes_of: Option<Width>,
}

impl<'w> World<'w> {
    pub fn new(vm: &'w dyn Vm, seed: u64) -> Self {
        World {
            vm,
            seed,
            objects: FxHashMap::default(),
            written: FxHashMap::default(),
            digest: 0,
        }
    }

    pub fn hash(&self, key: impl Hash) -> u64 {
        fastrand::Rng::with_seed(FxBuildHasher.hash_one((self.seed, key))).u64(..)
    }

    pub fn object(&self, reference: i64) -> Object {
        self.objects.get(&reference).copied().unwrap_or_default()
    }

    /// A value that depends on `key` alone: mostly small, and at times on an edge.
    pub fn invent(&mut self, key: impl Hash, ty: Type, declared: Option<ClassId>) -> i64 {
        let mut random = fastrand::Rng::with_seed(self.hash(key));
        let (min, max) = if ty == Type::Int {
            (i32::MIN.into(), i32::MAX.into())
        } else {
            (i64::MIN, i64::MAX)
        };
        match (ty, random.u8(..16)) {
            (Type::Ref, 0) => 0,
            (Type::Ref, _) => self.pooled(declared, random.u8(..3)),
            (Type::Float | Type::Double, 0) => {
                arith::real_bits(ty, [f64::NAN, -0.0, f64::INFINITY][random.usize(..3)])
            }
            (Type::Float | Type::Double, _) => arith::real_bits(ty, f64::from(random.i8(..)) / 4.0),
            (_, 0) => [min, max, -1][random.usize(..3)],
            (_, 1) => random.i64(min..=max),
            (_, 2) => random.i64(0..80),
            _ => random.i64(0..12),
        }
    }

    pub fn pooled(&mut self, class: Option<ClassId>, number: u8) -> i64 {
        let hash = self.hash((class, number));
        self.enter(
            hash,
            Object {
                class,
                length: (hash >> 40) as i64 % 80,
                constant: None,
            },
        )
    }

    fn enter(&mut self, hash: u64, object: Object) -> i64 {
        let reference = hash as i64 & (FRESH - 1) | 1;
        self.objects.insert(reference, object);
        reference
    }

    pub fn constant(&mut self, constant: Constant) -> i64 {
        match constant {
            Constant::Bits(_, bits) => bits,
            Constant::Object(object) => {
                let length = self.vm.array_length(object).unwrap_or(0).into();
                self.enter(
                    self.hash(object),
                    Object {
                        class: self.vm.class_of(object),
                        length,
                        constant: Some(object),
                    },
                )
            }
        }
    }

    pub fn allocate(&mut self, class: Option<ClassId>, length: i64) -> i64 {
        let reference = FRESH | self.objects.len() as i64;
        self.objects.insert(
            reference,
            Object {
                class,
                length,
                constant: None,
            },
        );
        reference
    }

    /// A value as two runs can compare it: which allocation made an object does not matter, nor
    /// which NaN a NaN is.
    pub fn portable(&self, ty: Type, value: i64) -> i64 {
        match ty {
            Type::Ref if value & FRESH != 0 => FRESH,
            _ if arith::holds(crate::ir::Cond::Ne, ty, value, value) => {
                arith::real_bits(ty, f64::NAN)
            }
            _ => value,
        }
    }

    pub fn read(&mut self, cell: Cell) -> i64 {
        let Some(own) = cell.bytes_of else {
            let known = self.written.get(&(cell.object, cell.offset)).copied();
            return known.unwrap_or_else(|| self.original(cell));
        };
        let mut bytes = [0; 8];
        for (offset, byte) in (cell.offset..).zip(&mut bytes[..cell.width.bytes().into()]) {
            let within = offset % i64::from(own.bytes());
            let known = self.written.get(&(cell.object, offset)).copied();
            *byte = known.unwrap_or_else(|| {
                self.original(Cell {
                    offset: offset - within,
                    width: own,
                    ..cell
                }) >> (8 * within)
            }) as u8;
        }
        arith::narrow(cell.width, i64::from_le_bytes(bytes))
    }

    fn original(&mut self, cell: Cell) -> i64 {
        if cell.object & FRESH != 0 {
            return 0;
        }
        let value = self.invent((cell.object, cell.offset), cell.width.ty(), cell.declared);
        if cell.width == Width::U8 {
            value & 1
        } else {
            arith::narrow(cell.width, value)
        }
    }

    pub fn write(&mut self, cell: Cell, value: i64) {
        let ty = cell.width.ty();
        let value = arith::narrow(cell.width, value);
        if cell.object & FRESH == 0 {
            let old = self.read(cell);
            for contents in [old, value] {
                self.digest ^= self.hash((cell.object, cell.offset, self.portable(ty, contents)));
            }
        }
        match cell.bytes_of {
            Some(_) => (0..cell.width.bytes().into()).for_each(|byte: i64| {
                self.written
                    .insert((cell.object, cell.offset + byte), value >> (8 * byte));
            }),
            None => drop(self.written.insert((cell.object, cell.offset), value)),
        }
    }
}
