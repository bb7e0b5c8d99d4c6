//! Prints Jitra's times beside its fastest peer's, a row as soon as it is measured.

use crate::geometric_mean;

/// A table with `N` kinds of time side by side.
pub struct Table<const N: usize> {
    speeds: Vec<[f64; N]>,
}

impl<const N: usize> Table<N> {
    pub fn start(kinds: [&str; N]) -> Self {
        print_row("", kinds.map(|kind| format!("{kind:>30}")));
        print_row("", ["     jitra      java     speed"; N].map(String::from));
        Table { speeds: Vec::new() }
    }

    /// Each kind has Jitra's time, and then the peer's.
    pub fn row(&mut self, name: &str, times: [[f64; 2]; N]) {
        let cell = |[ours, java]: [f64; 2]| format!("{ours:10.1}{java:10.1}{:10.2}", java / ours);
        print_row(name, times.map(cell));
        self.speeds.push(times.map(|[ours, java]| java / ours));
    }

    pub fn finish(self) {
        if self.speeds.is_empty() {
            return;
        }
        let mean = |kind: usize| geometric_mean(self.speeds.iter().map(|speeds| speeds[kind]));
        let cells: [_; N] = std::array::from_fn(|kind| format!("{:30.2}", mean(kind)));
        print_row("geometric mean", cells);
        println!();
    }
}

fn print_row<const N: usize>(name: &str, cells: [String; N]) {
    println!("{name:<24}{}", cells.concat());
}
