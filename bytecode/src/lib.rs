//! Class files: reading, decoding and data flow.
#![forbid(unsafe_code)]
