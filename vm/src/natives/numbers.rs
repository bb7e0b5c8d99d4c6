//! The bits of floating-point numbers, and their functions.

use super::builtin::Bits;
use crate::runtime::math;
use crate::thread::Thread;

natives! {
    "java/lang/Float" {
        "floatToRawIntBits" | "intBitsToFloat" => same_bits,
    }
    "java/lang/Double" {
        "doubleToRawLongBits" | "longBitsToDouble" => same_bits,
    }
    "java/lang/Math" {
        "sin" => |_: &Thread, x: f64| math::sin(x),
        "cos" => |_: &Thread, x: f64| math::cos(x),
        "tan" => |_: &Thread, x: f64| math::tan(x),
        "exp" => |_: &Thread, x: f64| math::exp(x),
        "log" => |_: &Thread, x: f64| math::log(x),
        "log10" => |_: &Thread, x: f64| math::log10(x),
        "pow" => |_: &Thread, x: f64, y: f64| math::pow(x, y),
    }
    "java/lang/StrictMath" {
        "sqrt" => |_: &Thread, value: f64| value.sqrt(),
    }
}

fn same_bits(_: &Thread, Bits(bits): Bits) -> i64 {
    bits as i64
}
