//! The major version of class files that each release of Java brought.

pub const JAVA_1: u16 = 45;
pub const JAVA_5: u16 = 49;
pub const JAVA_6: u16 = 50;
pub const JAVA_7: u16 = 51;
pub const JAVA_8: u16 = 52;
pub const JAVA_9: u16 = 53;
pub const JAVA_11: u16 = 55;
pub const JAVA_12: u16 = 56;
pub const JAVA_16: u16 = 60;
pub const JAVA_17: u16 = 61;
