//! The instruction-set extensions that generated code may use beyond x86-64-v2.

/// The default is plain x86-64-v2.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features {
    /// Three-operand floating point and 256-bit vectors.
    pub avx2: bool,
    /// BMI1, BMI2 and `lzcnt`.
    pub bmi: bool,
    pub fma: bool,
}

impl Features {
    /// What the processor that we are running on offers.
    pub fn detect() -> Self {
        let avx2 = is_x86_feature_detected!("avx2");
        Self {
            avx2,
            bmi: is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("lzcnt"),
            fma: avx2 && is_x86_feature_detected!("fma"),
        }
    }
}
