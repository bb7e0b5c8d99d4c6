//! The checks of classes that no compiler emits: odd subroutines and names, and methods past the limits.

use jitra_bytecode::opcode::*;
use jitra_bytecode::write::{Assembler, ClassWriter};
use jitra_bytecode::{ClassFile, Hierarchy, Text, access, check_format, verify};

/// These methods name no class, so none need be known.
struct NoClasses;

impl<'a> Hierarchy<'a> for NoClasses {
    fn is_interface(&mut self, _: Text<'a>) -> Option<bool> {
        None
    }

    fn is_subclass(&mut self, _: Text<'a>, _: Text<'a>) -> Option<bool> {
        None
    }

    fn common_superclass(&mut self, _: Text<'a>, _: Text<'a>) -> Option<Text<'a>> {
        None
    }

    fn is_protected_elsewhere(&mut self, _: Text<'a>, _: Text<'a>, _: Text<'a>) -> Option<bool> {
        None
    }
}

/// What the verifier says of a `static void f(int)` with this body.
fn verdict(body: impl FnOnce(&mut Assembler)) -> String {
    let mut writer = ClassWriter::default();
    let mut code = Assembler::new(&mut writer.pool);
    body(&mut code);
    let code = code.finish(4, u16::MAX);
    writer.method(access::STATIC, "f", "(I)V", Some(code));
    let bytes = writer.finish(access::SUPER, "A", "java/lang/Object", &[""; 0]);
    let class = ClassFile::parse(&bytes).unwrap();
    check_format(&class).unwrap();
    match verify(&class, &class.methods[0], &mut NoClasses) {
        Ok(()) => "accepted".into(),
        Err(error) => error.to_string(),
    }
}

#[track_caller]
fn assert_starts(verdict: String, start: &str) {
    assert!(verdict.starts_with(start), "{verdict}");
}

/// Each copy of the merge is right by itself, so only comparing them shows the fault.
#[test]
fn a_path_with_a_return_address_cannot_join_one_without() {
    let joined_by = |jump| {
        verdict(|code| {
            let merge = code.label();
            code.bytes(&[ILOAD_0]);
            code.branch(IFEQ, merge);
            code.branch(jump, merge);
            code.bind(merge);
            code.bytes(&[RETURN]);
        })
    };
    assert_eq!(joined_by(GOTO), "accepted");
    assert_starts(joined_by(JSR), "Mismatched stack types");
}

fn calling(subroutine: &[u8]) -> String {
    verdict(|code| {
        let start = code.label();
        code.branch(JSR, start);
        code.bytes(&[RETURN]);
        code.bind(start);
        code.bytes(subroutine);
    })
}

#[test]
fn a_return_address_serves_only_to_return() {
    assert_eq!(calling(&[ASTORE_1, RET, 1]), "accepted");
    assert_starts(
        calling(&[ATHROW]),
        "Bad type on operand stack: a return address",
    );
    for subroutine in [
        &[ASTORE_1, RET, 2][..],
        &[ASTORE_1, ICONST_0, ISTORE_1, RET, 1],
        &[ASTORE_1, LCONST_0, LSTORE_0, RET, 1],
    ] {
        assert_starts(calling(subroutine), "The local holds no return address");
    }
    for subroutine in [
        &[ASTORE_1, ALOAD_1, POP, RET, 1][..],
        &[ASTORE_1, ALOAD_1, ATHROW],
    ] {
        assert_starts(
            calling(subroutine),
            "Bad local variable type: local 1 holds a return address",
        );
    }
}

#[test]
fn a_descriptor_that_nothing_uses_must_still_be_legal() {
    let is_legal = |descriptor: &str| {
        let mut writer = ClassWriter::default();
        writer.pool.name_and_type("f", descriptor);
        let bytes = writer.finish(access::SUPER, "A", "java/lang/Object", &[""; 0]);
        check_format(&ClassFile::parse(&bytes).unwrap()).is_ok()
    };
    assert!(is_legal("([La/B;I)La;") && is_legal("[[La/B;"));
    for descriptor in ["([La.B;)V", "()L;", "La//B;", "[La[;"] {
        assert!(!is_legal(descriptor), "{descriptor}");
    }
}

/// Each subroutine calls the next twice, so the copies double at each level.
#[test]
fn subroutines_that_multiply_are_refused() {
    let nested = |depth: u8| {
        verdict(|code| {
            for level in 0..=depth {
                let next = code.label();
                if level > 0 {
                    code.bytes(&[ASTORE, level]);
                }
                if level < depth {
                    code.branch(JSR, next);
                    code.branch(JSR, next);
                }
                match level {
                    0 => code.bytes(&[RETURN]),
                    _ => code.bytes(&[RET, level]),
                }
                code.bind(next);
            }
        })
    };
    assert_eq!(nested(8), "accepted");
    assert_starts(nested(200), "The method is too large once");
}

#[test]
fn too_many_wide_frames_are_refused() {
    let with_merges = |count| {
        verdict(|code| {
            code.int(0);
            code.local(ISTORE, 60_000);
            for _ in 0..count {
                let next = code.label();
                code.branch(GOTO, next);
                code.bind(next);
            }
            code.bytes(&[RETURN]);
        })
    };
    assert_eq!(with_merges(100), "accepted");
    assert_starts(with_merges(20_000), "The method has too many large frames");
}
