//! The functions of `Math` that need not give `StrictMath`'s bits.
//!
//! The C library's are several times as fast, and as a rule correctly rounded. The interpreter and
//! compiled code call the same ones.

macro_rules! as_in_c {
    ($($name:ident = $function:ident,)*) => {$(
        pub extern "C" fn $name(x: f64) -> f64 {
            x.$function()
        }
    )*};
}

as_in_c! {
    sin = sin,
    cos = cos,
    tan = tan,
    exp = exp,
    log = ln,
    log10 = log10,
}

pub extern "C" fn pow(base: f64, exponent: f64) -> f64 {
    if exponent == 2.0 {
        base * base
    } else if base.abs() == 1.0 && !exponent.is_finite() {
        // C gives 1.
        f64::NAN
    } else {
        base.powf(exponent)
    }
}
