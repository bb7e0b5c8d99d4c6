//! Lays out the metadata of a class that is being defined.

use std::sync::atomic::AtomicU8;

use jitra_bytecode::{BasicType, ClassFile, Member, Pool, Text, access, opcode};

use super::hierarchy::Supertypes;
use super::layout::Layout;
use super::{Definition, unload, verify, vtable};
use crate::known;
use crate::memory::{Arena, CLASS_FILES, METADATA, Realm, Span};
use crate::metadata::{
    Class, ClassRef, DISPLAY_SIZE, Field, Identity, LoaderKind, Method, PoolCache, Resolved, Shape,
    State, Traits,
};
use crate::object::{HEADER_SIZE, MIRRORED_OFFSET, STATICS_OFFSET, synthetic};
use crate::throw::Result;

pub(super) fn build(
    mut file: ClassFile<'static>,
    definition: &Definition,
    supertypes: &Supertypes,
    realm: Option<Realm>,
) -> Result<ClassRef> {
    let metadata = METADATA.of(realm);
    let Supertypes { superclass, .. } = *supertypes;
    let declared_fields = file.fields.len();
    adapt_fields(&mut file);
    let is_class_class = file.name == known::CLASS.name;
    let own_start = if is_class_class {
        MIRRORED_OFFSET + 4
    } else {
        HEADER_SIZE
    } as u32;
    let start = superclass
        .map_or(0, |class| class.fields_end)
        .max(own_start);
    let instance = Layout::new(&file.fields, false, start);
    assert!(!is_class_class || instance.end as usize <= STATICS_OFFSET);
    let statics = Layout::new(&file.fields, true, STATICS_OFFSET as u32);
    let inherited_references = superclass
        .map(|class| class.reference_offsets.get())
        .unwrap_or_default();
    let plan = vtable::Plan::new(&file, definition.loader, superclass);
    let resolved = PoolCache::new(file.pool.count(), realm);

    let class = metadata.put_cyclic(
        plan.length as usize * 4,
        |this: ClassRef| -> Result<Class> {
            let fields = file.fields.iter().enumerate().map(|(slot, field)| Field {
                class: this,
                offset: instance.offsets[slot].max(statics.offsets[slot]),
                access: field.access,
                basic_type: BasicType::of(field.descriptor),
                hints: Default::default(),
                slot: slot as u16,
                injected: (slot >= declared_fields).into(),
                identity: Identity::new(field.name, field.descriptor, &metadata),
                attributes_offset: field.attributes.offset_in(file.pool.bytes()),
            });
            let mut methods = Vec::with_capacity(file.methods.len());
            for (slot, (member, &(dispatch, index))) in
                (0..).zip(file.methods.iter().zip(&plan.dispatch))
            {
                let mut method = Method::new(
                    this,
                    realm,
                    resolved,
                    member,
                    file.pool.bytes(),
                    verify::code_attribute(&file, member, realm)?,
                )?;
                (method.slot, method.dispatch, method.index) = (slot, dispatch, index);
                let is_replaced =
                    |&(class, name): &(&str, &str)| file.name == class && member.name == name;
                if known::REPLACED_METHODS.iter().any(is_replaced) {
                    method.replace_by_native();
                }
                methods.push(method);
            }
            let mut display = superclass.map_or([None; DISPLAY_SIZE], |class| class.display);
            let free = display
                .iter()
                .position(Option::is_none)
                .filter(|_| file.access & access::INTERFACE == 0);
            free.inspect(|&depth| display[depth] = Some(this));
            let name = match definition.hidden {
                Some(_) => hidden_name(definition.name.unwrap_or(file.name), this, &metadata),
                None => Text(metadata.copy(file.name.0)),
            };
            let all_interfaces = metadata.copy(&supertypes.all_interfaces());
            Ok(Class {
                display,
                interface_table: Class::table_of(all_interfaces),
                instance_size: instance.end.next_multiple_of(8),
                shape: shape(file.name, superclass),
                state: AtomicU8::new(State::Loaded as u8),
                access: file.access,
                traits: traits(&file, definition, superclass, &methods),
                reference_offsets: Span::of(
                    metadata.copy(&[inherited_references, &instance.references].concat()),
                ),
                depth: free.unwrap_or(DISPLAY_SIZE) as u32,
                superclass,
                fields_end: instance.end,
                static_reference_offsets: metadata.copy(&statics.references),
                vtable_length: plan.length,
                major_version: file.major_version.into(),
                this_index: file.this_class.into(),
                interfaces: metadata.copy(&supertypes.interfaces),
                all_interfaces,
                fields: metadata.collect(fields),
                methods: metadata.collect(methods.into_iter()),
                pool: Pool::from_parts(
                    file.pool.bytes(),
                    CLASS_FILES.of(realm).copy(file.pool.offsets()),
                ),
                resolved,
                attributes: file.attributes,
                ..synthetic::blank(
                    this,
                    name,
                    definition.loader,
                    realm,
                    statics.end.next_multiple_of(8),
                )
            })
        },
    )?;
    plan.fill(class);
    resolved.fill(file.this_class, Resolved::Class(class));
    if let Some(hidden) = &definition.hidden {
        let host = hidden.nest_host.unwrap_or(class);
        unload::depend(realm, host);
        class.nest_host.set(host);
    }
    Ok(class)
}

/// No class file can name a hidden class, since no name there has a dot.
fn hidden_name(stem: Text, class: ClassRef, metadata: &Arena) -> Text<'static> {
    let suffix = format!(".{:#018x}", class.address());
    Text(metadata.copy(&[stem.0, suffix.as_bytes()].concat()))
}

fn adapt_fields(file: &mut ClassFile<'static>) {
    for (class, name, descriptor) in known::INJECTED_FIELDS {
        if file.name == class && file.fields.iter().all(|field| field.name != name) {
            let (name, descriptor) = (name.into(), descriptor.into());
            file.fields.push(Member {
                access: access::PRIVATE,
                name,
                descriptor,
                attributes: Default::default(),
            });
        }
    }
    for (class, name) in known::VOLATILE_FIELDS {
        if file.name == class {
            let fields = file.fields.iter_mut().filter(|field| field.name == name);
            fields.for_each(|field| field.access |= access::VOLATILE);
        }
    }
}

fn shape(name: Text, superclass: Option<ClassRef>) -> Shape {
    match name.0 {
        b"java/lang/Class" => Shape::Mirror,
        b"java/lang/ref/SoftReference" => Shape::SoftReference,
        b"java/lang/ref/WeakReference" => Shape::WeakReference,
        b"java/lang/ref/FinalReference" => Shape::FinalReference,
        b"java/lang/ref/PhantomReference" => Shape::PhantomReference,
        _ => superclass.map_or(Shape::Instance, |class| class.shape),
    }
}

fn traits(
    file: &ClassFile,
    definition: &Definition,
    superclass: Option<ClassRef>,
    methods: &[Method],
) -> Traits {
    let finalizer = methods
        .iter()
        .find(|method| method.name() == "finalize" && method.descriptor() == "()V");
    let is_finalizable =
        match finalizer.filter(|method| !method.has(access::STATIC | access::PRIVATE)) {
            Some(method) => method.bytecode() != [opcode::RETURN],
            None => superclass.is_some_and(|class| class.is(Traits::FINALIZABLE)),
        };
    let is_record = file.super_name == Some("java/lang/Record".into())
        && file.attributes.get(&file.pool, "Record").is_some();
    let mut traits = Traits::empty();
    traits.set(Traits::FINALIZABLE, is_finalizable);
    let is_loader = superclass.is_some_and(|class| class.is(Traits::LOADER));
    traits.set(Traits::LOADER, is_loader || file.name == known::LOADER.name);
    traits.set(Traits::RECORD, is_record);
    traits.set(Traits::PREVIEW, file.minor_version == u16::MAX);
    traits.set(Traits::HIDDEN, definition.hidden.is_some());
    traits.set(Traits::TRUSTED, definition.is_from_jdk);
    traits.set(
        Traits::ACCESSOR,
        definition.loader.kind == LoaderKind::Accessor,
    );
    traits
}
