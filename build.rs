//! Makes the executable stand in for `libjvm.so`, which the JDK's native libraries link against.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg=-Wl,-soname,libjvm.so");
    // Linking the unwinder in spares each run the loading of `libgcc_s`.
    println!("cargo::rustc-link-arg=-Wl,--whole-archive,-lgcc_eh,--no-whole-archive");
    for symbols in ["JVM_*", "JNI_*", "jio_*"] {
        println!("cargo::rustc-link-arg=-Wl,--export-dynamic-symbol={symbols}");
    }
}
