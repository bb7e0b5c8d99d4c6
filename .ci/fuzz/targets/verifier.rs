//! The verifier, on class files that pass the format checks. The analysis that the collector and
//! the compiler rest on must take whatever it accepts.
#![no_main]

use jitra_bytecode::{
    ClassFile, Code, Flow, Hierarchy, Text, check_format, inline_subroutines, verify,
};

/// Says yes to everything, so that as much code as possible gets through.
struct Lenient;

impl<'a> Hierarchy<'a> for Lenient {
    fn is_interface(&mut self, class: Text<'a>) -> Option<bool> {
        Some(class.0.ends_with(b"able"))
    }

    fn is_subclass(&mut self, _: Text<'a>, _: Text<'a>) -> Option<bool> {
        Some(true)
    }

    fn common_superclass(&mut self, _: Text<'a>, _: Text<'a>) -> Option<Text<'a>> {
        Some("java/lang/Object".into())
    }

    fn is_protected_elsewhere(&mut self, _: Text<'a>, _: Text<'a>, _: Text<'a>) -> Option<bool> {
        Some(false)
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let class = ClassFile::parse(bytes);
    let Some(class) = class.ok().filter(|class| check_format(class).is_ok()) else {
        return;
    };
    for method in &class.methods {
        if verify(&class, method, &mut Lenient).is_ok()
            && let Some(code) = method.code(&class.pool).unwrap()
        {
            let inlined = inline_subroutines(&code, &class.pool).unwrap();
            let code = inlined
                .as_ref()
                .map_or(code, |bytes| Code::parse(bytes).unwrap());
            Flow::new(&code, &class.pool).unwrap();
        }
    }
});
