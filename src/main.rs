//! The `jitra` command.

fn main() {}
