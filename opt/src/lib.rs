//! The IR, its passes and the pipeline.
#![forbid(unsafe_code)]
