//! IR to x86-64 machine code.
#![forbid(unsafe_code)]
