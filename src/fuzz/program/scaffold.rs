//! The classes around a program's methods: fields, constructors, the checksum and `main`.

use super::{CELL, FUNCTION, LATE, MAIN, Method, Node, Op, Program, SUBCLASSES, Type, Var, emit};
use jitra_bytecode::access::{ABSTRACT, INTERFACE, PUBLIC, STATIC, SUPER, VOLATILE};
use jitra_bytecode::opcode::*;
use jitra_bytecode::write::Assembler;
use jitra_bytecode::write::ClassWriter;

/// How often `Main.test` is called, with the number of the round.
pub const ROUNDS: i32 = 24;

/// The fields of a cell, as names and descriptors. The constructor sets the first.
pub const CELL_FIELDS: &[(&str, &str)] = &[
    ("value", "I"),
    ("other", "I"),
    ("volatileInt", "I"),
    ("long", "J"),
    ("float", "F"),
    ("double", "D"),
    ("byte", "B"),
    ("char", "C"),
    ("short", "S"),
    ("next", "Lfuzz/Cell;"),
];

/// The static fields of `Main`. References start out as new objects.
pub const STATIC_FIELDS: &[(&str, &str)] = &[
    ("int", "I"),
    ("byte", "B"),
    ("long", "J"),
    ("volatileLong", "J"),
    ("float", "F"),
    ("double", "D"),
    ("cell", "Lfuzz/Cell;"),
    ("ints", "[I"),
    ("longs", "[J"),
    ("bytes", "[B"),
    ("doubles", "[D"),
];

const OBJECT: &str = "java/lang/Object";
const THROWABLE: &str = "java/lang/Throwable";

pub struct ClassFile {
    /// In internal form.
    pub name: &'static str,
    pub bytes: Vec<u8>,
}

impl ClassFile {
    /// The number of bytecode instructions in the classes.
    pub fn count_instructions(classes: &[ClassFile]) -> usize {
        let parsed = classes
            .iter()
            .flat_map(|class| jitra_bytecode::ClassFile::parse(&class.bytes));
        let in_class = |class: jitra_bytecode::ClassFile| -> usize {
            let bodies = class
                .methods
                .iter()
                .filter_map(|method| method.code(&class.pool).ok()?);
            bodies.map(|code| code.instructions().count()).sum()
        };
        parsed.map(in_class).sum()
    }
}

impl Program {
    /// A program whose `test` does nothing.
    pub fn empty() -> Program {
        let mut test = static_method("test", Node::simplest(Type::Long));
        test.parameters.push(Var {
            id: 0,
            ty: Type::Int,
        });
        Program {
            methods: vec![test],
        }
    }

    /// The program's class files. `Main.run()` returns its checksum, and `Main.main` prints it.
    pub fn assemble(&self) -> Vec<ClassFile> {
        let class = |name, mut writer: ClassWriter, parent, interfaces: &[&str]| {
            for method in self.methods.iter().filter(|method| method.class == name) {
                add_method(&mut writer, method);
            }
            let bytes = writer.finish(PUBLIC | SUPER, name, parent, interfaces);
            ClassFile { name, bytes }
        };
        let mut classes = vec![
            class(MAIN, main_class(), OBJECT, &[]),
            class(CELL, cell_class(), OBJECT, &[FUNCTION]),
            class(LATE, late_class(), CELL, &[]),
            function_interface(),
        ];
        classes.extend(SUBCLASSES.map(|name| class(name, subclass(), CELL, &[])));
        classes
    }
}

fn add_method(writer: &mut ClassWriter, method: &Method) {
    let code = emit::code(method, &mut writer.pool);
    writer.method(method.access, &method.name, method.descriptor(), Some(code));
}

/// Adds a short method that is written by hand.
fn add_code(
    writer: &mut ClassWriter,
    access: u16,
    name: &str,
    descriptor: &str,
    write: impl FnOnce(&mut Assembler),
) {
    let mut asm = Assembler::new(&mut writer.pool);
    write(&mut asm);
    let code = asm.finish(6, 2);
    writer.method(access, name, descriptor, Some(code));
}

fn with_fields(fields: &[(&str, &str)], access: u16) -> ClassWriter {
    let mut writer = ClassWriter::default();
    for (name, descriptor) in fields {
        let volatile = if name.starts_with("volatile") {
            VOLATILE
        } else {
            0
        };
        writer.field(access | volatile, name, descriptor);
    }
    writer
}

fn function_interface() -> ClassFile {
    let mut writer = ClassWriter::default();
    writer.method(PUBLIC | ABSTRACT, "apply", "(II)I", None);
    let bytes = writer.finish(
        PUBLIC | INTERFACE | ABSTRACT,
        FUNCTION,
        OBJECT,
        &[] as &[&str],
    );
    let name = FUNCTION;
    ClassFile { name, bytes }
}

fn cell_class() -> ClassWriter {
    let mut writer = with_fields(CELL_FIELDS, 0);
    add_code(&mut writer, 0, "<init>", "(I)V", |asm| {
        asm.bytes(&[ALOAD_0, DUP]);
        asm.member(INVOKESPECIAL, OBJECT, "<init>", "()V");
        asm.bytes(&[ILOAD_1]);
        asm.member(PUTFIELD, CELL, "value", "I");
        asm.bytes(&[RETURN]);
    });
    writer
}

fn subclass() -> ClassWriter {
    let mut writer = ClassWriter::default();
    add_code(&mut writer, 0, "<init>", "(I)V", |asm| {
        asm.bytes(&[ALOAD_0, ILOAD_1]);
        asm.member(INVOKESPECIAL, CELL, "<init>", "(I)V");
        asm.bytes(&[RETURN]);
    });
    writer
}

/// Its factory returns a plain cell, so that verifying a caller does not load it.
fn late_class() -> ClassWriter {
    let mut writer = subclass();
    let body = Node::new(Op::New(LATE), Type::Cell, [Node::int(1)]);
    add_method(&mut writer, &static_method("make", body));
    writer
}

fn static_method(name: &str, body: Node) -> Method {
    Method {
        class: MAIN,
        name: name.into(),
        access: STATIC,
        parameters: Vec::new(),
        body,
    }
}

fn main_class() -> ClassWriter {
    let mut writer = with_fields(STATIC_FIELDS, STATIC);
    writer.field(STATIC, "checksum", "J");
    let fields = STATIC_FIELDS.iter().map(|&(name, descriptor)| {
        let value = Node::simplest(Type::named(descriptor));
        Node::member(PUTSTATIC, (MAIN, name, descriptor), [value])
    });
    let initializer = Node::new(Op::Sequence, Type::Void, fields.collect::<Vec<_>>());
    add_method(&mut writer, &static_method("<clinit>", initializer));

    add_code(&mut writer, STATIC, "mix", "(J)V", mix);
    add_code(
        &mut writer,
        STATIC,
        "caught",
        "(Ljava/lang/Throwable;)V",
        caught,
    );
    add_code(&mut writer, PUBLIC | STATIC, "run", "()J", run);
    add_code(
        &mut writer,
        PUBLIC | STATIC,
        "main",
        "([Ljava/lang/String;)V",
        |asm| {
            asm.member(
                GETSTATIC,
                "java/lang/System",
                "out",
                "Ljava/io/PrintStream;",
            );
            asm.member(INVOKESTATIC, MAIN, "run", "()J");
            asm.member(INVOKEVIRTUAL, "java/io/PrintStream", "println", "(J)V");
            asm.bytes(&[RETURN]);
        },
    );
    writer
}

/// `checksum = checksum * 31 + value`
fn mix(asm: &mut Assembler) {
    asm.member(GETSTATIC, MAIN, "checksum", "J");
    asm.bytes(&[BIPUSH, 31, I2L, LMUL, LLOAD_0, LADD]);
    asm.member(PUTSTATIC, MAIN, "checksum", "J");
    asm.bytes(&[RETURN]);
}

/// Mixes in an exception's class, and for a bad index its message, which names the operands.
fn caught(asm: &mut Assembler) {
    let (without_message, named) = (asm.label(), asm.label());
    asm.bytes(&[ALOAD_0, DUP]);
    asm.class(INSTANCEOF, "java/lang/ArrayIndexOutOfBoundsException");
    asm.branch(IFEQ, without_message);
    asm.member(
        INVOKEVIRTUAL,
        THROWABLE,
        "getMessage",
        "()Ljava/lang/String;",
    );
    asm.branch(GOTO, named);
    asm.bind(without_message);
    asm.member(INVOKEVIRTUAL, OBJECT, "getClass", "()Ljava/lang/Class;");
    asm.member(
        INVOKEVIRTUAL,
        "java/lang/Class",
        "getName",
        "()Ljava/lang/String;",
    );
    asm.bind(named);
    asm.member(INVOKEVIRTUAL, "java/lang/String", "hashCode", "()I");
    asm.bytes(&[I2L]);
    asm.member(INVOKESTATIC, MAIN, "mix", "(J)V");
    asm.bytes(&[RETURN]);
}

/// Mixes in the result or the exception of each round.
fn run(asm: &mut Assembler) {
    asm.bytes(&[ICONST_0, ISTORE_0]);
    let (start, next) = (asm.label(), asm.label());
    asm.bytes(&[ILOAD_0]);
    asm.member(INVOKESTATIC, MAIN, "test", "(I)J");
    asm.member(INVOKESTATIC, MAIN, "mix", "(J)V");
    let end = asm.label();
    asm.branch(GOTO, next);
    asm.handler(start, end, Some("java/lang/RuntimeException"));
    asm.member(INVOKESTATIC, MAIN, "caught", "(Ljava/lang/Throwable;)V");
    asm.bind(next);
    asm.bytes(&[IINC, 0, 1, ILOAD_0, BIPUSH, ROUNDS as u8]);
    asm.branch(IF_ICMPLT, start);
    asm.member(GETSTATIC, MAIN, "checksum", "J");
    asm.bytes(&[LRETURN]);
}
