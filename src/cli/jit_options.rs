//! The options that steer and watch the compiler.

use super::Takes::Word;
use super::{Flag, Settings, flag};

#[rustfmt::skip]
pub const FLAGS: &[Flag<Settings>] = &[
    flag!("--stats", Word("FILE"), "Write statistics as JSON at exit; %p is the process id",
        |s, file| s.vm.stats = Some(file.into())),
    flag!("--repeatable", super::Takes::Nothing, "Make identity hashes and the order of Set.of the same in every run",
        |s, _| s.vm.repeatable = true),
];
