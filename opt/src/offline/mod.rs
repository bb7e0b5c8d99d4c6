//! A [`Vm`] over class files alone, for compiling methods without running them.
//!
//! It has no objects, and only the profiles that it is given. It takes every class as initialized, and never assumes that
//! it has seen all subclasses. A reference to a missing class stays unlinked.

mod classes;

use std::borrow::Cow;
use std::cell::RefCell;

use jitra_bytecode::{self as bytecode, Code, Instruction, InvokeKind, Pool, Text, access};
use rustc_hash::FxHashMap;

use crate::ir::{Dispatch, Type};
use crate::vm::{
    CallTarget, ClassId, ClassInfo, Constant, FieldId, FieldInfo, InlineHint, Layout,
    MethodCounters, MethodId, MethodInfo, ObjectId, Vm,
};
use classes::{Class, Field, Method};

/// Holds the class files that a [`ClassPathVm`] has read.
#[derive(Default)]
pub struct Storage {
    files: typed_arena::Arena<Vec<u8>>,
    offsets: typed_arena::Arena<u32>,
}

/// A class file, and whether it is the JDK's.
pub struct ClassBytes {
    pub bytes: Vec<u8>,
    pub is_trusted: bool,
}

type Loader<'s> = Box<dyn Fn(&str) -> Option<ClassBytes> + 's>;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Object {
    Mirror(ClassId),
    Text(String),
    /// Another loadable constant, by its class and pool index.
    Other(ClassId, u16),
}

pub struct ClassPathVm<'s> {
    pub layout: Layout,
    storage: &'s Storage,
    loader: Loader<'s>,
    by_name: RefCell<FxHashMap<String, Option<ClassId>>>,
    classes: RefCell<Vec<Class<'s>>>,
    methods: RefCell<Vec<Method<'s>>>,
    fields: RefCell<Vec<Field<'s>>>,
    adapters: RefCell<FxHashMap<(ClassId, u16), MethodId>>,
    /// Where each profile starts among the cells, and with no index, a method's counters.
    profiles: FxHashMap<(MethodId, Option<u32>), u32>,
    cells: Vec<u32>,
    objects: RefCell<(Vec<Object>, FxHashMap<Object, ObjectId>)>,
}

fn text(text: Text<'_>) -> Cow<'_, str> {
    str::from_utf8(text.0).map_or_else(|_| text.to_string().into(), Cow::from)
}

impl<'s> ClassPathVm<'s> {
    /// `loader` finds a class file by its name in internal form, such as `java/lang/String`.
    pub fn new(storage: &'s Storage, loader: impl Fn(&str) -> Option<ClassBytes> + 's) -> Self {
        ClassPathVm {
            layout: Layout::default(),
            storage,
            loader: Box::new(loader),
            by_name: RefCell::default(),
            classes: RefCell::default(),
            methods: RefCell::default(),
            fields: RefCell::default(),
            adapters: RefCell::default(),
            profiles: FxHashMap::default(),
            cells: Vec::new(),
            objects: RefCell::default(),
        }
    }

    /// The methods that a class declares and that have bytecode.
    pub fn methods_of(&self, class: ClassId) -> Vec<MethodId> {
        let declared = self.class_data(class).methods.clone().map(MethodId);
        declared
            .filter(|&method| self.method_data(method).code.is_some())
            .collect()
    }

    /// Gives a bytecode the cells of a profile, as [`Vm::profile_at`] describes them. With no `bci`
    /// they are the method's counts of calls and back edges.
    pub fn set_profile(&mut self, method: MethodId, bci: Option<u32>, cells: &[u32]) {
        self.profiles
            .insert((method, bci), 4 * self.cells.len() as u32);
        self.cells.extend(cells);
    }

    fn intern(&self, object: Object) -> ObjectId {
        let (all, ids) = &mut *self.objects.borrow_mut();
        *ids.entry(object).or_insert_with_key(|object| {
            all.push(object.clone());
            ObjectId(all.len() as u32 - 1)
        })
    }

    fn instruction_at(&self, method: MethodId, bci: u32) -> Option<(Instruction<'s>, Pool<'s>)> {
        let method = self.method_data(method);
        Some((method.code?.decode(bci).ok()?.0, self.pool_of(method.class)))
    }

    fn class_in(&self, pool: &Pool, index: u16) -> Option<ClassId> {
        self.load(&text(pool.class_name(index).ok()?))
    }

    /// A static method without code that stands for whatever a dynamic call site would link to.
    fn adapter(&self, caller: ClassId, index: u16, has_receiver: bool) -> Option<MethodId> {
        let (name, descriptor) = self.pool_of(caller).signature(index).ok()?;
        let class = self.load(if has_receiver {
            "java/lang/invoke/MethodHandle"
        } else {
            "java/lang/invoke/CallSite"
        });
        let access = if has_receiver { 0 } else { access::STATIC };
        let method = Method {
            class: class.unwrap_or(caller),
            name,
            descriptor,
            access,
            code: None,
        };
        Some(
            *self
                .adapters
                .borrow_mut()
                .entry((caller, index))
                .or_insert_with(|| {
                    let mut methods = self.methods.borrow_mut();
                    methods.push(method);
                    MethodId(methods.len() as u32 - 1)
                }),
        )
    }
}

impl Vm for ClassPathVm<'_> {
    fn layout(&self) -> Layout {
        self.layout
    }

    fn class(&self, class: ClassId) -> ClassInfo<'_> {
        self.class_data(class).info.clone()
    }

    fn method(&self, method: MethodId) -> MethodInfo<'_> {
        let data = self.method_data(method);
        MethodInfo {
            class: data.class,
            name: text(data.name),
            descriptor: text(data.descriptor),
            is_static: data.access & access::STATIC != 0,
            is_synchronized: data.access & access::SYNCHRONIZED != 0,
            is_trusted: self.class_data(data.class).is_trusted,
            inlining: InlineHint::None,
        }
    }

    fn field(&self, field: FieldId) -> FieldInfo<'_> {
        let data = self.fields.borrow()[field.0 as usize];
        FieldInfo {
            class: data.class,
            name: text(data.name),
            width: crate::ir::Width::of_descriptor(
                data.descriptor.0.first().copied().unwrap_or(b'I'),
            ),
            offset: data.offset,
            is_volatile: data.access & access::VOLATILE != 0,
            is_final: data.access & access::FINAL != 0,
            is_stable: false,
        }
    }

    fn field_class(&self, field: FieldId) -> Option<ClassId> {
        let data = self.fields.borrow()[field.0 as usize];
        self.load_descriptor(&text(data.descriptor))
    }

    fn code(&self, method: MethodId) -> Option<(Code<'_>, Pool<'_>)> {
        let data = self.method_data(method);
        Some((data.code?, self.pool_of(data.class)))
    }

    fn class_at(&self, method: MethodId, bci: u32) -> Option<ClassId> {
        use Instruction::*;
        match self.instruction_at(method, bci)? {
            (
                New(index)
                | CheckCast(index)
                | InstanceOf(index)
                | NewMultiArray { class: index, .. },
                pool,
            ) => self.class_in(&pool, index),
            (NewPrimitiveArray(element), _) => {
                self.load(&format!("[{}", char::from(element.letter())))
            }
            (NewReferenceArray(index), pool) => match text(pool.class_name(index).ok()?) {
                name if name.starts_with('[') => self.load(&format!("[{name}")),
                name => self.load(&format!("[L{name};")),
            },
            _ => None,
        }
    }

    fn field_at(&self, method: MethodId, bci: u32) -> Option<FieldId> {
        use Instruction::*;
        let (instruction, pool) = self.instruction_at(method, bci)?;
        let (index, is_static) = match instruction {
            GetStatic(index) | PutStatic(index) => (index, true),
            GetField(index) | PutField(index) => (index, false),
            _ => return None,
        };
        let member = pool.member(index).ok()?;
        let field = self.find_field(
            self.class_in(&pool, member.class)?,
            member.name,
            member.descriptor,
        )?;
        ((self.fields.borrow()[field.0 as usize].access & access::STATIC != 0) == is_static)
            .then_some(field)
    }

    fn call_at(&self, caller: MethodId, bci: u32) -> Option<CallTarget> {
        let (Instruction::Invoke(kind, index), pool) = self.instruction_at(caller, bci)? else {
            return None;
        };
        let direct = |method| CallTarget {
            method,
            dispatch: Dispatch::Direct,
            named_class: None,
            appendix: None,
        };
        let caller = self.method_data(caller).class;
        if kind == InvokeKind::Dynamic {
            return self.adapter(caller, index, false).map(direct);
        }
        let member = pool.member(index).ok()?;
        let named = self.class_in(&pool, member.class)?;
        let Some(method) = self.find_method(named, member.name, member.descriptor) else {
            let name = self.class(named).name;
            let is_polymorphic =
                name == "java/lang/invoke/MethodHandle" || name == "java/lang/invoke/VarHandle";
            return self
                .adapter(caller, index, kind != InvokeKind::Static)
                .filter(|_| is_polymorphic)
                .map(direct);
        };
        let data = self.method_data(method);
        let is_fixed =
            data.access & (access::FINAL | access::PRIVATE) != 0 || self.class(named).is_final;
        let dispatch = match kind {
            _ if (data.access & access::STATIC != 0) != (kind == InvokeKind::Static) => {
                return None;
            }
            InvokeKind::Static | InvokeKind::Special => Dispatch::Direct,
            _ if is_fixed => Dispatch::Direct,
            _ if self.class(data.class).is_interface => {
                Dispatch::Interface(8 * self.place_in_class(method))
            }
            _ => Dispatch::Virtual(self.place_in_class(method)),
        };
        Some(CallTarget {
            method,
            dispatch,
            named_class: Some(named),
            appendix: None,
        })
    }

    fn constant_at(&self, method: MethodId, bci: u32) -> Option<Constant> {
        let (Instruction::Ldc(index), pool) = self.instruction_at(method, bci)? else {
            return None;
        };
        let object = match pool.get(index).ok()? {
            bytecode::Constant::Int(value) => return Some(Constant::Bits(Type::Int, value.into())),
            bytecode::Constant::Long(value) => return Some(Constant::Bits(Type::Long, value)),
            bytecode::Constant::Float(value) => {
                return Some(Constant::Bits(Type::Float, value.to_bits().into()));
            }
            bytecode::Constant::Double(value) => {
                return Some(Constant::Bits(Type::Double, value.to_bits() as i64));
            }
            bytecode::Constant::Class(_) => Object::Mirror(self.class_in(&pool, index)?),
            bytecode::Constant::String(contents) => {
                Object::Text(pool.utf8(contents).ok()?.to_string())
            }
            bytecode::Constant::Dynamic { .. } => return None,
            _ => Object::Other(self.method_data(method).class, index),
        };
        Some(Constant::Object(self.intern(object)))
    }

    fn catch_class(&self, method: MethodId, index: u16) -> Option<ClassId> {
        self.class_in(&self.pool_of(self.method_data(method).class), index)
    }

    fn class_of_descriptor(&self, _: MethodId, descriptor: &str) -> Option<ClassId> {
        self.load_descriptor(descriptor)
    }

    fn is_subtype(&self, sub: ClassId, of: ClassId) -> bool {
        let elements = self
            .class_data(sub)
            .info
            .element_class
            .zip(self.class_data(of).info.element_class);
        let is_listed = self.class_data(sub).ancestors.contains(&of);
        is_listed || elements.is_some_and(|(sub, of)| self.is_subtype(sub, of))
    }

    fn select(&self, receiver: ClassId, method: MethodId) -> Option<MethodId> {
        let wanted = self.method_data(method);
        let found = self.find_method(receiver, wanted.name, wanted.descriptor)?;
        let data = self.method_data(found);
        // Choosing among default methods, or across packages, is left to the VM.
        let is_certain =
            wanted.access & (access::PUBLIC | access::PROTECTED) != 0 || found == method;
        let is_callable = data.access & (access::ABSTRACT | access::STATIC) == 0;
        (is_certain && is_callable && !self.class(data.class).is_interface).then_some(found)
    }

    fn counters(&self, method: MethodId) -> Option<MethodCounters> {
        let &invocations = self.profiles.get(&(method, None))?;
        Some(MethodCounters {
            invocations,
            back_edges: invocations + 4,
        })
    }

    fn profile_at(&self, method: MethodId, bci: u32) -> Option<u32> {
        self.profiles.get(&(method, Some(bci))).copied()
    }

    fn read_counter(&self, address: u32) -> u32 {
        self.cells.get(address as usize / 4).copied().unwrap_or(0)
    }

    fn mirror(&self, class: ClassId) -> Option<ObjectId> {
        Some(self.intern(Object::Mirror(class)))
    }

    fn mirrored_class(&self, object: ObjectId) -> Option<ClassId> {
        match self.objects.borrow().0[object.0 as usize] {
            Object::Mirror(class) => Some(class),
            _ => None,
        }
    }

    fn class_of(&self, object: ObjectId) -> Option<ClassId> {
        let name = match self.objects.borrow().0[object.0 as usize] {
            Object::Mirror(_) => "java/lang/Class",
            Object::Text(_) => "java/lang/String",
            Object::Other(..) => return None,
        };
        self.load(name)
    }
}
