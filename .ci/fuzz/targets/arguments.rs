//! Any bytes as an argument file, and its words as the launcher's command line.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // That option would read whichever file it names.
    if !bytes.windows(4).any(|word| word == b"File") {
        _ = jitra::check_argument_file(bytes);
    }
});
