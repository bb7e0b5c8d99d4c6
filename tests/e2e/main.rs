//! Tests of the `jitra` executable, in one binary because linking is slow.

mod launcher;
mod programs;
mod support;
