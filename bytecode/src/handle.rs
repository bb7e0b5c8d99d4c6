//! The reference kinds of method handles. Each kind of store is two after its load.

pub const GET_FIELD: u8 = 1;
pub const GET_STATIC: u8 = 2;
pub const INVOKE_VIRTUAL: u8 = 5;
pub const INVOKE_STATIC: u8 = 6;
pub const INVOKE_SPECIAL: u8 = 7;
pub const NEW_INSTANCE: u8 = 8;
pub const INVOKE_INTERFACE: u8 = 9;
