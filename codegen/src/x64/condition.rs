//! Conditions on the flags, and the instructions that test them.

use iced_x86::Code;

/// In encoding order, so that opposite conditions differ in the lowest bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cond {
    Overflow,
    NoOverflow,
    Below,
    AboveOrEqual,
    Equal,
    NotEqual,
    BelowOrEqual,
    Above,
    Sign,
    NoSign,
    Parity,
    NoParity,
    Less,
    GreaterOrEqual,
    LessOrEqual,
    Greater,
}

impl Cond {
    pub fn negated(self) -> Self {
        use Cond::*;
        #[rustfmt::skip]
        const IN_ORDER: [Cond; 16] = [
            Overflow, NoOverflow, Below, AboveOrEqual, Equal, NotEqual, BelowOrEqual, Above,
            Sign, NoSign, Parity, NoParity, Less, GreaterOrEqual, LessOrEqual, Greater,
        ];
        IN_ORDER[self as usize ^ 1]
    }

    /// The condition that holds when the compared operands change places.
    pub fn swapped(self) -> Self {
        match self {
            Self::Below => Self::Above,
            Self::Above => Self::Below,
            Self::AboveOrEqual => Self::BelowOrEqual,
            Self::BelowOrEqual => Self::AboveOrEqual,
            Self::Less => Self::Greater,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            Self::LessOrEqual => Self::GreaterOrEqual,
            symmetric => symmetric,
        }
    }

    pub fn set(self) -> Code {
        self.member(Code::Seto_rm8, 1)
    }

    pub fn cmov(self, wide: bool) -> Code {
        self.member(
            if wide {
                Code::Cmovo_r64_rm64
            } else {
                Code::Cmovo_r32_rm32
            },
            3,
        )
    }

    pub fn jump(self, short: bool) -> Code {
        self.member(
            if short {
                Code::Jo_rel8_64
            } else {
                Code::Jo_rel32_64
            },
            3,
        )
    }

    /// The encoder lists each family in condition order, with `stride` operand sizes for each.
    fn member(self, first: Code, stride: usize) -> Code {
        Code::try_from(first as usize + self as usize * stride)
            .expect("each family has sixteen conditions")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn families_are_in_condition_order() {
        assert_eq!(Cond::Greater.set(), Code::Setg_rm8);
        assert_eq!(Cond::Below.cmov(false), Code::Cmovb_r32_rm32);
        assert_eq!(Cond::Greater.cmov(true), Code::Cmovg_r64_rm64);
        assert_eq!(Cond::Greater.jump(true), Code::Jg_rel8_64);
        assert_eq!(Cond::Greater.negated().jump(false), Code::Jle_rel32_64);
    }
}
