//! HotSpot's `-XX:` flags. Most only tune HotSpot and are ignored, so that existing scripts run.

use super::Settings;
use anyhow::{Context, Result, bail};
use jitra_codegen::x64::Level;
use jitra_vm::options::CompileCommand;

/// Applies the text after `-XX:`.
pub fn apply(settings: &mut Settings, flag: &str) -> Result<()> {
    let (name, value) = flag.split_once('=').unwrap_or((flag, ""));
    match name {
        "MaxHeapSize" => settings.vm.max_heap = Some(parse_size(value)?),
        "ThreadStackSize" => {
            let bytes = parse_size(value)?.saturating_mul(1024);
            settings.vm.stack_size = Some(bytes).filter(|bytes| *bytes > 0);
        }
        "MaxDirectMemorySize" => {
            let bytes = parse_size(value)?.to_string();
            settings.set_property("sun.nio.MaxDirectMemorySize", &bytes);
        }
        "-BackgroundCompilation" => settings.vm.jit.batch = true,
        "UseAVX" => {
            settings.vm.jit.cpu_level = match value {
                "0" | "1" => Level::Sse,
                "2" => Level::Avx2,
                _ => Level::Avx512,
            }
        }
        "CompileCommand" => add_commands(settings, value)?,
        "CompileCommandFile" => add_commands(settings, &crate::input::read_text(value.as_ref())?)?,
        "+PrintCompilation" => settings.watching.log.push("jit".into()),
        "AutoBoxCacheMax" => settings.set_property("java.lang.Integer.IntegerCache.high", value),
        "ReservedCodeCacheSize" => settings.vm.jit.code_cache_size = Some(parse_size(value)?),
        "MaxRAM" => settings.vm.max_memory = Some(parse_size(value)?),
        "MaxRAMPercentage" => {
            let percent = value
                .parse()
                .ok()
                .filter(|percent| (0.0..=100.0).contains(percent));
            settings.vm.max_memory_percent = Some(percent.context("expected 0 to 100")?);
        }
        "ActiveProcessorCount" => {
            let count: i32 = value.parse().context("expected a count")?;
            settings.vm.processors = (count > 0).then_some(count as usize);
        }
        "+ExitOnOutOfMemoryError" => settings.vm.exit_on_out_of_memory = true,
        "+CrashOnOutOfMemoryError" | "OnOutOfMemoryError" => {
            lacking("actions on running out of memory")?;
        }
        "StartFlightRecording" => lacking("flight recordings")?,
        "Flags" | "VMOptionsFile" => bail!("give the file of options as @{value}"),
        _ => {}
    }
    Ok(())
}

fn add_commands(settings: &mut Settings, text: &str) -> Result<()> {
    for line in text.lines() {
        let command = CompileCommand::parse(line).map_err(anyhow::Error::msg)?;
        settings.vm.jit.commands.extend(command);
    }
    Ok(())
}

/// Refuses an option that would change behaviour.
pub fn lacking(feature: &str) -> Result<()> {
    bail!("Jitra does not support {feature}")
}

/// Reads a number of bytes such as `512m`.
pub fn parse_size(text: &str) -> Result<usize> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit = text[digits.len()..].to_ascii_lowercase();
    let power = ["", "k", "m", "g", "t"].iter().position(|u| *u == unit);
    power
        .zip(digits.parse::<usize>().ok())
        .and_then(|(power, count)| count.checked_mul(1 << (10 * power)))
        .context("expected a size such as 512k, 64m or 2g")
}

#[cfg(test)]
mod tests {
    use super::parse_size;

    #[test]
    fn sizes_have_binary_units() {
        assert_eq!(parse_size("123").unwrap(), 123);
        assert_eq!(parse_size("2k").unwrap(), 2048);
        assert_eq!(parse_size("3G").unwrap(), 3 << 30);
        for bad in ["", "m", "1.5g", "12mb", "-1", "99999999999t"] {
            assert!(parse_size(bad).is_err(), "{bad}");
        }
    }
}
