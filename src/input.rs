//! Reads the files that users name, within one limit on size.

use anyhow::{Context, Result, bail};
use std::fs::File;
use std::io::Read;
use std::path::Path;

const MAX_MEBIBYTES: u64 = 64;

/// All that `source` gives. One that never ends, or unpacks to gigabytes, is refused.
pub fn read_all(source: impl Read) -> Result<Vec<u8>> {
    let limit = MAX_MEBIBYTES << 20;
    let mut bytes = Vec::new();
    if source.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        bail!("it is larger than the limit of {MAX_MEBIBYTES} MiB");
    }
    Ok(bytes)
}

pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let bytes = File::open(path).map_err(Into::into).and_then(read_all);
    bytes.with_context(|| format!("cannot read {}", path.display()))
}

/// A text file, without its byte-order mark, and with every kind of line end as `\n`.
pub fn read_text(path: &Path) -> Result<String> {
    text_of(&read_bytes(path)?).with_context(|| format!("cannot read {}", path.display()))
}

fn text_of(bytes: &[u8]) -> Result<String> {
    let bytes = unmarked(bytes)?;
    let text = str::from_utf8(bytes).map_err(|error| {
        let line = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n');
        anyhow::anyhow!("line {} is not UTF-8; save it as UTF-8", line.count())
    });
    Ok(text?.replace("\r\n", "\n").replace('\r', "\n"))
}

/// The bytes of some text, without its byte-order mark.
pub fn unmarked(bytes: &[u8]) -> Result<&[u8]> {
    if bytes.contains(&0) {
        bail!("it is binary or UTF-16; save it as UTF-8");
    }
    Ok(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes))
}
