//! The operations and constants from which programs are drawn.

use jitra_bytecode::opcode::*;

/// Instructions on numbers, under the descriptor of what they take and leave.
#[rustfmt::skip]
pub const OPERATIONS: &[(&str, &[&[u8]])] = &[
    ("(II)I", &[&[IADD], &[ISUB], &[IMUL], &[IXOR], &[IADD], &[IAND], &[IOR]]),
    ("(II)I", &[&[ISHL], &[ISHR], &[IUSHR], &[SWAP, ISUB], &[DUP_X1, IMUL, IADD], &[DUP2, IOR, ISUB, IADD]]),
    ("(III)I", &[&[DUP_X2, IXOR, ISUB, IADD], &[IMUL, IADD], &[ISHL, IADD]]),
    ("(I)I", &[&[INEG], &[I2B], &[I2C], &[I2S], &[DUP, IMUL], &[DUP, ISUB], &[ICONST_M1, IXOR]]),
    ("(J)I", &[&[L2I]]),
    ("(JJ)I", &[&[LCMP]]),
    ("(F)I", &[&[F2I]]),
    ("(D)I", &[&[D2I]]),
    ("(FF)I", &[&[FCMPL], &[FCMPG]]),
    ("(DD)I", &[&[DCMPL], &[DCMPG]]),
    ("(JJ)J", &[&[LADD], &[LSUB], &[LMUL], &[LXOR], &[LAND], &[LOR], &[DUP2_X2, LMUL, LSUB]]),
    ("(JJ)J", &[&[LADD], &[LSUB], &[LXOR]]),
    ("(JI)J", &[&[LSHL], &[LSHR], &[LUSHR]]),
    ("(IJ)J", &[&[DUP2_X1, POP2, I2L, LSUB]]),
    ("(J)J", &[&[LNEG], &[DUP2, LADD], &[L2I, I2L]]),
    ("(I)J", &[&[I2L]]),
    ("(F)J", &[&[F2L]]),
    ("(D)J", &[&[D2L]]),
    ("(FF)F", &[&[FADD], &[FSUB], &[FMUL]]),
    ("(FF)F", &[&[FADD], &[FDIV], &[FREM]]),
    ("(F)F", &[&[FNEG], &[F2D, D2F]]),
    ("(I)F", &[&[I2F]]),
    ("(J)F", &[&[L2F]]),
    ("(D)F", &[&[D2F]]),
    ("(DD)D", &[&[DADD], &[DSUB], &[DMUL]]),
    ("(DD)D", &[&[DADD], &[DDIV], &[DREM]]),
    ("(D)D", &[&[DNEG], &[D2F, F2D]]),
    ("(I)D", &[&[I2D]]),
    ("(J)D", &[&[L2D]]),
    ("(F)D", &[&[F2D]]),
];

const MATH: &str = "java/lang/Math";
const INTEGER: &str = "java/lang/Integer";
const LONG: &str = "java/lang/Long";

/// Static library methods that compilers replace and whose results are exactly specified.
#[rustfmt::skip]
pub const INTRINSICS: &[(&str, &str, &[&str])] = &[
    (MATH, "(II)I", &["min", "max", "addExact", "floorMod"]),
    (MATH, "(I)I", &["abs"]),
    (MATH, "(JJ)J", &["min", "max", "multiplyHigh"]),
    (MATH, "(J)J", &["abs"]),
    (MATH, "(FF)F", &["min", "max"]),
    (MATH, "(FFF)F", &["fma"]),
    (MATH, "(DDD)D", &["fma"]),
    (MATH, "(F)F", &["abs"]),
    (MATH, "(F)I", &["round"]),
    (MATH, "(D)J", &["round"]),
    (MATH, "(DD)D", &["min", "max"]),
    (MATH, "(D)D", &["abs", "sqrt", "floor", "ceil", "rint"]),
    (INTEGER, "(I)I", &["bitCount", "numberOfLeadingZeros", "numberOfTrailingZeros", "reverseBytes"]),
    (INTEGER, "(II)I", &["rotateLeft", "rotateRight", "compare", "compareUnsigned"]),
    (LONG, "(J)I", &["bitCount", "numberOfLeadingZeros", "numberOfTrailingZeros"]),
    (LONG, "(JI)J", &["rotateLeft", "rotateRight"]),
    (LONG, "(J)J", &["reverseBytes"]),
    ("java/lang/Float", "(F)I", &["floatToIntBits"]),
    ("java/lang/Float", "(I)F", &["intBitsToFloat"]),
    ("java/lang/Double", "(D)J", &["doubleToLongBits"]),
    ("java/lang/Double", "(J)D", &["longBitsToDouble"]),
];

/// What a handler may catch, the most useful first.
pub const EXCEPTIONS: &[&str] = &[
    "java/lang/RuntimeException",
    "java/lang/ArithmeticException",
    "java/lang/IndexOutOfBoundsException",
    "java/lang/NullPointerException",
    "java/lang/ClassCastException",
];

#[rustfmt::skip]
pub const EDGE_INTS: &[i32] = &[
    0, 1, -1, 2, 31, 32, 33, 63, 64, 127, 128, -128, 255, 256, 32767, 65535, 65536, 1 << 30,
    i32::MAX, i32::MAX - 1, i32::MAX - 5, i32::MIN, i32::MIN + 1, i32::MIN + 5,
];

#[rustfmt::skip]
pub const EDGE_LONGS: &[i64] = &[
    0, 1, -1, 1 << 31, 1 << 32, 0xffff_ffff, (1 << 53) + 1, i64::MAX, i64::MIN, i64::MIN + 1,
];

#[rustfmt::skip]
pub const EDGE_DOUBLES: &[f64] = &[
    0.0, -0.0, 1.0, -1.0, 2.0, 0.5, 0.1, 2147483648.0, -9.3e18, 1e-45, 5e-324, 3.4e38, f64::MAX,
    -0.5, 0.49999999999999994, f64::NAN, f64::INFINITY, f64::NEG_INFINITY,
];
