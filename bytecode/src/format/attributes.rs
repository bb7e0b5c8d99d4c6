//! Which attributes count where, and how their contents must fit the rest of the class.

use super::{Screened, ensure, flags};
use crate::descriptor::is_field_descriptor;
use crate::version::{JAVA_1, JAVA_5, JAVA_6, JAVA_7, JAVA_11, JAVA_16, JAVA_17};
use crate::{
    Attributes, BasicType, ClassFile, Code, Constant, Kind, Member, Reader, Result, access,
};

/// How an attribute is treated in the versions that know it.
#[derive(Clone, Copy, PartialEq)]
enum Rule {
    /// At most one, which `cafebabe` checks.
    Once,
    Repeatable,
    /// At most one, whose contents are read only when they are used.
    Opaque,
}

/// A name, the first version that knows it, and its rule. Any other attribute is ignored.
type Known = (&'static str, u16, Rule);

use Rule::{Once, Opaque, Repeatable};

const ON_DECLARATIONS: &[Known] = &[
    ("Synthetic", JAVA_1, Repeatable),
    ("Deprecated", JAVA_1, Repeatable),
    ("Signature", JAVA_5, Once),
    ("RuntimeVisibleAnnotations", JAVA_5, Opaque),
    ("RuntimeInvisibleAnnotations", JAVA_5, Opaque),
    ("RuntimeVisibleTypeAnnotations", JAVA_5, Opaque),
    ("RuntimeInvisibleTypeAnnotations", JAVA_5, Opaque),
];
const ON_CLASSES: &[Known] = &[
    ("SourceFile", JAVA_1, Once),
    ("SourceDebugExtension", JAVA_1, Opaque),
    ("InnerClasses", JAVA_1, Once),
    ("EnclosingMethod", JAVA_5, Once),
    ("BootstrapMethods", JAVA_7, Once),
    ("NestHost", JAVA_11, Once),
    ("NestMembers", JAVA_11, Once),
    ("Record", JAVA_16, Once),
    ("PermittedSubclasses", JAVA_17, Once),
];
const ON_STATIC_FIELDS: &[Known] = &[("ConstantValue", JAVA_1, Once)];
const ON_METHODS: &[Known] = &[
    ("Code", JAVA_1, Once),
    ("Exceptions", JAVA_1, Repeatable),
    ("MethodParameters", JAVA_1, Opaque),
    ("AnnotationDefault", JAVA_5, Opaque),
    ("RuntimeVisibleParameterAnnotations", JAVA_5, Opaque),
    ("RuntimeInvisibleParameterAnnotations", JAVA_5, Opaque),
];
const ON_CODE: &[Known] = &[
    ("LineNumberTable", JAVA_1, Repeatable),
    ("LocalVariableTable", JAVA_1, Repeatable),
    ("LocalVariableTypeTable", JAVA_5, Repeatable),
    ("StackMapTable", JAVA_6, Opaque),
];

/// Refuses duplicates, and hides from `cafebabe` what it must not judge.
fn screen(
    class: &ClassFile,
    attributes: Attributes,
    known: [&[Known]; 2],
    copy: &mut Screened,
) -> Result<()> {
    let mut seen = 0_u32;
    for attribute in attributes {
        let name = class.pool.utf8(attribute.name)?;
        let mut rows = known.into_iter().flatten().enumerate();
        let found = rows.find(|(_, row)| name == row.0 && class.major_version >= row.1);
        if let Some((index, _)) = found.filter(|(_, row)| row.2 != Repeatable) {
            ensure(seen >> index & 1 == 0, || {
                format!("Multiple {name} attributes")
            })?;
            seen |= 1 << index;
        }
        if found.is_none_or(|(_, row)| row.2 == Opaque) {
            copy.hide(attribute.bytes);
        }
    }
    Ok(())
}

pub(super) fn check_field(class: &ClassFile, field: &Member, copy: &mut Screened) -> Result<()> {
    ensure(is_field_descriptor(field.descriptor), || {
        format!("Illegal descriptor of field {}", field.name)
    })?;
    let own = if field.is_static() {
        ON_STATIC_FIELDS
    } else {
        &[]
    };
    screen(class, field.attributes, [own, ON_DECLARATIONS], copy)?;
    let Some(index) = field
        .attributes
        .index(&class.pool, "ConstantValue")
        .filter(|_| field.is_static())
    else {
        return Ok(());
    };
    let fits = match (
        class.pool.get(index)?,
        BasicType::of(field.descriptor).kind(),
    ) {
        (Constant::String(_), _) => field.descriptor == "Ljava/lang/String;",
        (_, kind) => kind != Kind::Reference && class.pool.loadable_kind(index)? == kind,
    };
    ensure(fits, || {
        format!(
            "The constant value of field {} has the wrong type",
            field.name
        )
    })
}

pub(super) fn check_method(
    class: &ClassFile,
    method: &Member,
    argument_slots: usize,
    copy: &mut Screened,
) -> Result<()> {
    screen(
        class,
        method.attributes,
        [ON_METHODS, ON_DECLARATIONS],
        copy,
    )?;
    let name = method.name;
    if let Some(parameters) = method.attributes.get(&class.pool, "MethodParameters") {
        let length = 1 + 4 * usize::from(Reader::new(parameters).u8()?);
        ensure(parameters.len() == length, || {
            format!("The parameters of method {name} have the wrong length")
        })?;
    }
    let needs_code = method.access & (access::ABSTRACT | access::NATIVE) == 0;
    let code = method.code(&class.pool)?;
    ensure(code.is_some() == needs_code, || {
        format!("Method {name} must have code exactly if it is neither native nor abstract")
    })?;
    let Some(code) = code else {
        return Ok(());
    };
    ensure(argument_slots <= code.max_locals.into(), || {
        format!("The arguments of method {name} do not fit its locals")
    })?;
    screen(class, code.attributes, [ON_CODE, &[]], copy)?;
    let length = code.bytes.len() as u32;
    let handlers_fit = code
        .handlers()
        .all(|row| row.start < row.end && row.end <= length && row.target < length);
    ensure(handlers_fit, || {
        format!("Illegal exception table range in method {name}")
    })?;
    let lines_fit = code
        .lines(&class.pool)
        .iter()
        .all(|[start, _]| u32::from(*start) < length);
    ensure(lines_fit, || {
        format!("Invalid pc in the LineNumberTable of method {name}")
    })?;
    ensure(variables_fit(class, &code), || {
        format!("Invalid LocalVariableTable in method {name}")
    })
}

fn variables_fit(class: &ClassFile, code: &Code) -> bool {
    let rows = |name| code.attributes.rows::<5>(&class.pool, name);
    let fits = |&[start, length, _, descriptor, slot]: &[u16; 5]| {
        let descriptor = class.pool.utf8(descriptor).unwrap_or_default();
        let slots = BasicType::of(descriptor).kind().slots();
        let (start, length) = (usize::from(start), usize::from(length));
        is_field_descriptor(descriptor)
            && start < code.bytes.len()
            && start + length <= code.bytes.len()
            && usize::from(slot) + slots <= code.max_locals.into()
    };
    let key = |[start, length, name, _, slot]: [u16; 5]| [start, length, name, slot];
    let variables = rows("LocalVariableTable");
    let mut keys: Vec<_> = variables.iter().copied().map(key).collect();
    keys.sort_unstable();
    let is_declared = |row| keys.is_empty() || keys.binary_search(&key(row)).is_ok();
    let is_consistent = || {
        keys.is_sorted_by(|a, b| a < b)
            && rows("LocalVariableTypeTable").into_iter().all(is_declared)
    };
    variables.iter().all(fits) && (class.major_version < JAVA_5 || is_consistent())
}

pub(super) fn check_class(class: &ClassFile, copy: &mut Screened) -> Result<()> {
    screen(class, class.attributes, [ON_CLASSES, ON_DECLARATIONS], copy)?;
    let get = |name: &str| {
        let is_known = ON_CLASSES
            .iter()
            .any(|row| row.0 == name && class.major_version >= row.1);
        class.attributes.get(&class.pool, name).filter(|_| is_known)
    };
    ensure(
        get("NestHost").is_none() || get("NestMembers").is_none(),
        || "Conflicting NestHost and NestMembers attributes".into(),
    )?;
    let is_final = class.access & access::FINAL != 0;
    ensure(!is_final || get("PermittedSubclasses").is_none(), || {
        "A final class permits subclasses".into()
    })?;
    check_inner_classes(class)?;
    get("BootstrapMethods").map_or(Ok(()), |table| {
        screen_bootstrap_arguments(class, table, copy)
    })?;
    get("Record").map_or(Ok(()), |components| {
        screen_components(class, components, copy)
    })
}

fn check_inner_classes(class: &ClassFile) -> Result<()> {
    let mut rows = class.attributes.rows::<4>(&class.pool, "InnerClasses");
    for &[inner, outer, _, modifiers] in &rows {
        flags::check_class(modifiers, class.major_version)?;
        let is_in_array = class
            .pool
            .class_name(outer)
            .is_ok_and(|name| name.0.starts_with(b"["));
        ensure(inner != outer && !is_in_array, || {
            "Illegal outer class in InnerClasses".into()
        })?;
    }
    rows.sort_unstable();
    ensure(
        class.major_version < JAVA_5 || rows.is_sorted_by(|a, b| a < b),
        || "Duplicate entry in InnerClasses".into(),
    )
}

/// A dynamic constant is a legal argument, which `cafebabe` refuses.
fn screen_bootstrap_arguments(class: &ClassFile, table: &[u8], copy: &mut Screened) -> Result<()> {
    let mut reader = Reader::new(table);
    for _ in 0..reader.u16()? {
        reader.u16()?;
        for _ in 0..reader.u16()? {
            let offset = copy.offset_of(reader.rest());
            if matches!(class.pool.get(reader.u16()?)?, Constant::Dynamic { .. }) {
                copy.set_index(offset, class.this_class);
            }
        }
    }
    Ok(())
}

fn screen_components(class: &ClassFile, components: &[u8], copy: &mut Screened) -> Result<()> {
    let mut reader = Reader::new(components);
    for _ in 0..reader.u16()? {
        let (name, descriptor) = (
            class.pool.utf8(reader.u16()?)?,
            class.pool.utf8(reader.u16()?)?,
        );
        ensure(is_field_descriptor(descriptor), || {
            format!("Illegal descriptor of record component {name}")
        })?;
        screen(
            class,
            Attributes::parse(&mut reader)?,
            [&ON_DECLARATIONS[2..], &[]],
            copy,
        )?;
    }
    Ok(())
}
