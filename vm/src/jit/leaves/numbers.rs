//! Floating-point functions.

use std::sync::LazyLock;

use crate::jni;

pub extern "C" fn float_remainder(dividend: f32, divisor: f32) -> f32 {
    double_remainder(dividend.into(), divisor.into()) as f32
}

pub extern "C" fn double_remainder(dividend: f64, divisor: f64) -> f64 {
    // Scripting languages keep their integers in doubles, and `fmod` works a bit at a time.
    let (whole_dividend, whole_divisor) = (dividend as i64, divisor as i64);
    let are_whole = whole_dividend as f64 == dividend && whole_divisor as f64 == divisor;
    if are_whole && whole_divisor > 0 && whole_dividend.max(whole_divisor) < i64::MAX {
        return ((whole_dividend % whole_divisor) as f64).copysign(dividend);
    }
    dividend % divisor
}

pub extern "C" fn fused_double(left: f64, right: f64, addend: f64) -> f64 {
    left.mul_add(right, addend)
}

pub extern "C" fn fused_float(left: f32, right: f32, addend: f32) -> f32 {
    left.mul_add(right, addend)
}

/// The very functions that the interpreter calls through JNI, so the bits are the same.
macro_rules! from_the_library {
    ($($name:ident($($argument:ident),*))*) => {$(
        pub extern "C" fn $name($($argument: f64),*) -> f64 {
            type Function = extern "C" fn(usize, usize, $($argument: f64),*) -> f64;
            static FUNCTION: LazyLock<Function> = LazyLock::new(|| {
                let symbol = concat!("Java_java_lang_StrictMath_", stringify!($name));
                let address = jni::java_library_symbol(symbol).expect("the method is native");
                // SAFETY: that is its signature, and it uses neither its environment nor its class.
                unsafe { std::mem::transmute::<usize, Function>(address) }
            });
            FUNCTION(0, 0, $($argument),*)
        }
    )*};
}

from_the_library! {
    sin(x) cos(x) tan(x) asin(x) acos(x) atan(x) atan2(y, x)
    log(x) log10(x) log1p(x) expm1(x) sinh(x) cosh(x) tanh(x)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remainders_are_those_of_fmod() {
        let magnitudes = [
            0.0,
            0.5,
            1.0,
            3.0,
            6.0,
            1e9,
            2_f64.powi(62),
            2_f64.powi(63),
            1e300,
            f64::INFINITY,
        ];
        let values = magnitudes.into_iter().flat_map(|value| [value, -value]);
        let same = |a: f64, b: f64| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan();
        for (a, b) in values
            .clone()
            .flat_map(|a| values.clone().map(move |b| (a, b)))
        {
            assert!(same(double_remainder(a, b), a % b), "{a} % {b}");
            let (a, b) = (a as f32, b as f32);
            assert!(
                same(float_remainder(a, b).into(), (a % b).into()),
                "{a} % {b}"
            );
        }
    }
}
