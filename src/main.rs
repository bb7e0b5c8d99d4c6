//! The `jitra` executable.

#[global_allocator]
static ALLOCATOR: jitra_vm::memory::Recycler = jitra_vm::memory::Recycler;

fn main() -> std::process::ExitCode {
    jitra::main()
}
