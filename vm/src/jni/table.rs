//! The JNI function table, in the order that `jni.h` fixes.

use std::sync::LazyLock;

use super::types::{Boolean, Buffer, Reference};
use super::variadic::VaList;
use super::{arrays, calls, ids, invocation, objects, references, strings};

const RESERVED: usize = 4;
const LENGTH: usize = 236;
const PRIMITIVES: usize = 8;

/// The address that a `JNIEnv` holds.
pub fn function_table() -> usize {
    static TABLE: LazyLock<Vec<usize>> = LazyLock::new(build);
    TABLE.as_ptr() as usize
}

fn build() -> Vec<usize> {
    let mut table = vec![0; RESERVED];
    macro_rules! add {
        ($($function:expr),* $(,)?) => {
            table.extend([$($function as *const () as usize),*])
        };
    }
    // Adds a family's members for each primitive type, and for a type before and after those.
    macro_rules! for_types {
        ($family:ident: $($before:ty)?; $($after:ty)?) => {
            for_types!(@ $family: $($before,)? Boolean, i8, u16, i16, i32, i64, f32, f64 $(, $after)?)
        };
        (@ $family:ident: $($type:ty),*) => {{ $($family!($type);)* }};
    }
    macro_rules! call {
        ($type:ty) => {
            add!(
                calls::call_method_variadic::<$type>,
                calls::call_method::<$type, &mut VaList>,
                calls::call_method::<$type, Buffer<u64>>,
            )
        };
    }
    macro_rules! call_nonvirtual {
        ($type:ty) => {
            add!(
                calls::call_nonvirtual_variadic::<$type>,
                calls::call_nonvirtual::<$type, &mut VaList>,
                calls::call_nonvirtual::<$type, Buffer<u64>>,
            )
        };
    }
    macro_rules! get {
        ($type:ty) => {
            add!(objects::get_field::<$type>)
        };
    }
    macro_rules! set {
        ($type:ty) => {
            add!(objects::set_field::<$type>)
        };
    }
    macro_rules! new_array {
        ($type:ty) => {
            add!(arrays::new_primitive_array::<$type>)
        };
    }

    add!(
        objects::get_version,
        objects::define_class,
        objects::find_class,
        ids::from_reflected_method,
        ids::from_reflected_field,
        ids::to_reflected_method,
        objects::get_superclass,
        objects::is_assignable_from,
        ids::to_reflected_field,
        objects::throw,
        objects::throw_new,
        objects::exception_occurred,
        objects::exception_describe,
        objects::exception_clear,
        objects::fatal_error,
        references::push_local_frame,
        references::pop_local_frame,
        references::new_global::<false>,
        references::delete_global::<false>,
        references::delete_local,
        references::is_same_object,
        references::new_local,
        references::ensure_local_capacity,
        objects::alloc_object,
        calls::new_object_variadic,
        calls::new_object::<&mut VaList>,
        calls::new_object::<Buffer<u64>>,
        objects::get_object_class,
        objects::is_instance_of,
    );
    add!(ids::get_method_id::<false>);
    for_types!(call: Reference; ());
    for_types!(call_nonvirtual: Reference; ());
    add!(ids::get_field_id::<false>);
    for_types!(get: Reference;);
    for_types!(set: Reference;);
    add!(ids::get_method_id::<true>);
    for_types!(call: Reference; ());
    add!(ids::get_field_id::<true>);
    for_types!(get: Reference;);
    for_types!(set: Reference;);
    add!(
        strings::new_string,
        strings::length,
        strings::get_chars,
        strings::release_chars
    );
    add!(
        strings::new_string_utf,
        strings::utf_length,
        strings::get_utf_chars,
        strings::release_chars
    );
    add!(
        arrays::length,
        arrays::new_object_array,
        arrays::get_element,
        arrays::set_element
    );
    for_types!(new_array: ;);
    (0..PRIMITIVES).for_each(|_| add!(arrays::get_elements));
    (0..PRIMITIVES).for_each(|_| add!(arrays::release_elements));
    (0..PRIMITIVES).for_each(|_| add!(arrays::get_region));
    (0..PRIMITIVES).for_each(|_| add!(arrays::set_region));
    add!(
        objects::register_natives,
        objects::unregister_natives,
        objects::monitor_enter,
        objects::monitor_exit,
        invocation::get_java_vm,
        strings::get_region,
        strings::get_utf_region,
        arrays::get_critical,
        arrays::release_critical,
        strings::get_chars,
        strings::release_chars,
        references::new_global::<true>,
        references::delete_global::<true>,
        objects::exception_check,
        arrays::new_direct_buffer,
        arrays::direct_buffer_address,
        arrays::direct_buffer_capacity,
        references::reference_type,
        objects::get_module,
        objects::is_virtual_thread,
        strings::utf_length,
    );
    assert_eq!(table.len(), LENGTH);
    table
}
