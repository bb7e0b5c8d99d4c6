//! The table of `--time-passes`: what each pass cost, and what it did to the size of the IR.

use super::sink::{Paint, Sink};
use crate::cli::LogFormat;
use serde::Serialize;
use std::time::Duration;

#[derive(Default)]
pub struct PassTimes {
    /// In the order in which the passes first ran.
    rows: Vec<Row>,
}

#[derive(Default, Serialize)]
struct Row {
    pass: &'static str,
    runs: u64,
    changes: u64,
    milliseconds: f64,
    instructions_before: usize,
    instructions_after: usize,
}

impl PassTimes {
    pub fn add(&mut self, pass: &'static str, changed: bool, time: Duration, sizes: [usize; 2]) {
        let index = self
            .rows
            .iter()
            .position(|row| row.pass == pass)
            .unwrap_or_else(|| {
                self.rows.push(Row {
                    pass,
                    ..Row::default()
                });
                self.rows.len() - 1
            });
        let row = &mut self.rows[index];
        row.runs += 1;
        row.changes += u64::from(changed);
        row.milliseconds += time.as_secs_f64() * 1e3;
        row.instructions_before += sizes[0];
        row.instructions_after += sizes[1];
    }

    pub fn write(&self, sink: &Sink) {
        if sink.format == LogFormat::Json {
            let records = self
                .rows
                .iter()
                .map(|row| format!("{}\n", serde_json::json!(row)));
            return sink.write(&records.collect::<String>());
        }
        let total: f64 = self.rows.iter().map(|row| row.milliseconds).sum();
        let heading =
            "pass                runs   changed         ms   share    IR before     IR after";
        let mut text = sink.line(Some(Paint::Heading), heading);
        for row in &self.rows {
            text += &format!(
                "{:<14}{:>10}{:>10}{:>11.2}{:>7.1}%{:>13}{:>13}\n",
                row.pass,
                row.runs,
                row.changes,
                row.milliseconds,
                100.0 * row.milliseconds / total,
                row.instructions_before,
                row.instructions_after,
            );
        }
        sink.write(&(text + &format!("{:<34}{total:>11.2}\n", "total")));
    }
}
