//! Any bytes as a class file: the index, the format checks and every lazy reader.
#![no_main]

use jitra_bytecode::{ClassFile, check_format};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(class) = ClassFile::parse(bytes) else {
        return;
    };
    let is_well_formed = check_format(&class).is_ok();
    for index in 0..class.pool.count() {
        _ = (class.pool.member(index), class.pool.signature(index));
    }
    _ = (class.name.to_string(), class.source_file());
    for method in &class.methods {
        let code = method.code(&class.pool);
        assert!(code.is_ok() || !is_well_formed);
        if let Ok(Some(code)) = code {
            _ = (code.instructions().count(), code.handlers().count());
            _ = (code.lines(&class.pool), code.local_variables(&class.pool));
        }
    }
});
