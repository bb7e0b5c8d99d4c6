//! The instructions on objects and arrays.

use std::sync::atomic::Ordering::SeqCst;

use jitra_bytecode::{BasicType, access};

use super::Machine;
use crate::heap;
use crate::interpreter::linking;
use crate::metadata::{ClassRef, FieldRef, Use};
use crate::object::{ELEMENTS_OFFSET, Object, size_of_type};
use crate::runtime::{arrays, faults};
use crate::throw::Result;

impl Machine<'_> {
    /// The reference `depth` slots down, which must not be null.
    #[inline(always)]
    pub fn object_at(&self, depth: usize) -> Result<Object> {
        match self.registers.peek(depth) {
            Some(object) => Ok(object),
            None => Err(self.fail(faults::null_pointer())),
        }
    }

    /// The array `depth` slots down, and the offset that the index above it selects.
    #[inline(always)]
    fn element(&self, depth: usize, element: BasicType) -> Result<(Object, usize)> {
        let array = self.object_at(depth)?;
        let index: i32 = self.registers.peek(depth - 1);
        if index as usize >= array.length() {
            return Err(self.fail(faults::index_out_of_bounds(index, array.length())));
        }
        Ok((
            array,
            ELEMENTS_OFFSET + index as usize * size_of_type(element),
        ))
    }

    #[inline(always)]
    pub fn load_element(&mut self, element: BasicType) -> Result<()> {
        let (array, offset) = self.element(2, element)?;
        self.registers.discard(2);
        self.registers
            .push_slots(array.load(offset, element), element.kind().slots());
        self.registers.advance(1);
        Ok(())
    }

    #[inline(always)]
    pub fn store_element(&mut self, element: BasicType) -> Result<()> {
        let slots = element.kind().slots();
        let (array, offset) = self.element(2 + slots, element)?;
        let mut bits: u64 = self.registers.peek(slots);
        let declared = || array.class().element;
        if element == BasicType::Reference
            && let Some(class) = self.record_type(1)
            && !declared().is_some_and(|declared| class.is_subtype_of(declared))
        {
            return Err(self.fail(faults::array_store(class)));
        }
        if element == BasicType::Byte
            && declared().is_some_and(|declared| declared.basic_type == BasicType::Boolean)
        {
            bits &= 1;
        }
        array.store(offset, element, bits);
        self.registers.discard(2 + slots);
        self.registers.advance(1);
        Ok(())
    }

    #[inline(always)]
    fn field(&self, usage: Use) -> Result<FieldRef> {
        let (method, index) = (self.registers.method(), self.registers.index());
        if let Some(field) = method.resolved.field(index, usage) {
            return Ok(field);
        }
        self.registers.save();
        linking::field(self.thread, method, index, usage)
    }

    /// Pops the object that has an instance field, or gives the mirror that has a static one.
    #[inline(always)]
    fn holder(&mut self, field: FieldRef, usage: Use) -> Result<Object> {
        if usage.is_of_static_field() {
            return Ok(Object::mirror(field.class));
        }
        let object = self.object_at(1)?;
        self.registers.discard(1);
        Ok(object)
    }

    #[inline(always)]
    pub fn get_field(&mut self, usage: Use) -> Result<()> {
        let field = self.field(usage)?;
        let (holder, offset) = (self.holder(field, usage)?, field.offset as usize);
        // Tests for the common types predict better than one shared table of jumps.
        if field.basic_type == BasicType::Reference {
            self.registers.push(holder.slot(offset).load());
        } else if field.basic_type == BasicType::Int {
            self.registers.push(holder.get::<i32>(offset));
        } else {
            self.registers.push_slots(
                holder.load(offset, field.basic_type),
                field.basic_type.kind().slots(),
            );
        }
        self.registers.advance(3);
        Ok(())
    }

    #[inline(always)]
    pub fn put_field(&mut self, usage: Use) -> Result<()> {
        let field = self.field(usage)?;
        self.registers.discard(field.basic_type.kind().slots());
        let bits = self.registers.peek(0);
        self.holder(field, usage)?
            .store(field.offset as usize, field.basic_type, bits);
        // x86-64 orders all accesses as volatile ones must be, except a store before a load.
        if field.has(access::VOLATILE) {
            std::sync::atomic::fence(SeqCst);
        }
        self.registers.advance(3);
        Ok(())
    }

    /// The class that the instruction names.
    #[inline(always)]
    pub fn class(&self) -> Result<ClassRef> {
        let (method, index) = (self.registers.method(), self.registers.index());
        if let Some(class) = method.resolved.class(index) {
            return Ok(class);
        }
        self.registers.save();
        linking::class(self.thread, method, index)
    }

    #[inline(always)]
    pub fn new_instance(&mut self) -> Result<()> {
        let (method, index) = (self.registers.method(), self.registers.index());
        self.registers.save();
        let class = match method.resolved.class(index) {
            Some(class) if class.is_initialized() && class.is_instantiable() => class,
            _ => linking::class_for_new(self.thread, method, index)?,
        };
        self.constant(Some(heap::allocate_instance(self.thread, class)?), 3);
        Ok(())
    }

    #[inline(always)]
    pub fn new_array(&mut self, class: ClassRef, length: isize) -> Result<()> {
        self.registers.save();
        let array = heap::allocate_array(self.thread, class, self.registers.pop())?;
        self.constant(Some(array), length);
        Ok(())
    }

    #[inline(always)]
    pub fn new_multi_array(&mut self) -> Result<()> {
        let (thread, class) = (self.thread, self.class()?);
        self.registers.save();
        let mut lengths = vec![0; self.registers.byte(3).into()];
        for length in lengths.iter_mut().rev() {
            *length = self.registers.pop();
        }
        let array = thread
            .scope(|| arrays::new_multi(thread, class, &lengths).map(|array| array.object()))?;
        self.constant(Some(array), 4);
        Ok(())
    }

    #[inline(always)]
    pub fn check_cast(&mut self) -> Result<()> {
        if let Some(class) = self.record_type(1) {
            let target = self.class()?;
            if !class.is_subtype_of(target) {
                return Err(self.fail(faults::class_cast(self.thread, class, target)));
            }
        }
        self.registers.advance(3);
        Ok(())
    }

    #[inline(always)]
    pub fn instance_of(&mut self) -> Result<()> {
        let is_instance = match self.record_type(1) {
            Some(class) => class.is_subtype_of(self.class()?),
            None => false,
        };
        self.registers.discard(1);
        self.constant(i32::from(is_instance), 3);
        Ok(())
    }
}
