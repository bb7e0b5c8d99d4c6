//! The `jitra` executable.

fn main() -> std::process::ExitCode {
    jitra::main()
}
