//! The instruction-set extensions that generated code may use beyond x86-64-v2.

use jitra_opt::vm::Vectors;

use crate::lower::supports;

/// The default is plain x86-64-v2.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features {
    /// Three-operand floating point and 256-bit vectors.
    pub avx2: bool,
    /// 512-bit vectors and masks: the F, BW, DQ and VL parts of AVX-512.
    pub avx512: bool,
    /// BMI1, BMI2 and `lzcnt`.
    pub bmi: bool,
    pub fma: bool,
}

/// A generation of vector instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Sse,
    Avx2,
    #[default]
    Avx512,
}

impl Level {
    pub fn vector_bytes(self) -> u32 {
        16 << self as u32
    }
}

impl Features {
    /// What the processor that we are running on offers.
    pub fn detect() -> Self {
        let avx2 = is_x86_feature_detected!("avx2");
        Self {
            avx2,
            avx512: avx2
                && is_x86_feature_detected!("avx512f")
                && is_x86_feature_detected!("avx512bw")
                && is_x86_feature_detected!("avx512dq")
                && is_x86_feature_detected!("avx512vl"),
            bmi: is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("lzcnt"),
            fma: avx2 && is_x86_feature_detected!("fma"),
        }
    }

    /// Without what came after a generation.
    pub fn up_to(self, level: Level) -> Self {
        match level {
            Level::Sse => Self::default(),
            Level::Avx2 => Self {
                avx512: false,
                ..self
            },
            Level::Avx512 => self,
        }
    }

    pub fn level(self) -> Level {
        match (self.avx2, self.avx512) {
            (_, true) => Level::Avx512,
            (true, _) => Level::Avx2,
            _ => Level::Sse,
        }
    }

    /// What the optimizer may do with vectors.
    pub fn vectors(self) -> Vectors {
        Vectors {
            bytes: self.level().vector_bytes(),
            has_bit_masks: self.avx512,
            supports: match self.level() {
                Level::Sse => |op| supports(Level::Sse, op),
                Level::Avx2 => |op| supports(Level::Avx2, op),
                Level::Avx512 => |op| supports(Level::Avx512, op),
            },
        }
    }
}
