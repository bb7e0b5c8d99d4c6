//! The loops of `Shapes.java` as one would write them in Rust, to show what the machine can do.
//! It takes the same arguments, and prints each shape's name and the nanoseconds of one call.

use std::hint::black_box;
use std::time::{Duration, Instant};

const TAPS: usize = 16;

fn time(name: &str, mut shape: impl FnMut() -> i64) {
    let words: Vec<String> = std::env::args().skip(2).collect();
    if !words.is_empty() && !words.iter().any(|word| name.contains(word)) {
        return;
    }
    let shape: &mut dyn FnMut() -> i64 = black_box(&mut shape);
    let mut sample = |calls: u32| {
        let start = Instant::now();
        (0..calls).for_each(|_| _ = black_box(shape()));
        start.elapsed()
    };
    let mut calls = 1;
    while sample(calls) < Duration::from_millis(2) {
        calls *= 2;
    }
    let fastest = (0..7).map(|_| sample(calls)).min().unwrap_or_default();
    println!("{name} {}", fastest.as_nanos() as f64 / f64::from(calls));
}

fn map<To: Copy, From>(
    out: &mut [To],
    input: impl IntoIterator<Item = From>,
    convert: impl Fn(From) -> To,
) -> i64 {
    for (out, value) in out.iter_mut().zip(input) {
        *out = convert(value);
    }
    black_box(out[out.len() / 2]);
    0
}

fn main() {
    let length = std::env::args().nth(1).and_then(|word| word.parse().ok());
    let length: usize = length.expect("the first argument is a length");
    let mut state = 1_u64;
    let mut random = |bound: u64| -> Vec<i32> {
        let mut next = |_| {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1);
            ((state >> 33) % bound) as i32
        };
        (0..length).map(&mut next).collect()
    };
    let [mut ints, others] =
        [(); 2].map(|()| Vec::from_iter(random(2000).iter().map(|x| x - 1000)));
    ints[length - 1] = 1000;
    let (indices, table) = (random(256), Vec::from_iter(0..256));
    let doubles = Vec::from_iter(random(1 << 30).iter().map(|&x| f64::from(x) / 1e9));
    let floats = Vec::from_iter(doubles.iter().map(|&x| x as f32));
    let (signal, taps) = ([&floats[..], &[0.0; TAPS]].concat(), vec![0.5_f32; TAPS]);
    let shorts = Vec::from_iter(ints.iter().map(|&x| x as i16));
    let stereo = shorts.repeat(2);
    let bytes = Vec::from_iter(indices.iter().map(|&x| x as u8));
    let text = Vec::from_iter(indices.iter().map(|&x| 32 + x as u16 % 95));
    let mut same_text = text.clone();
    same_text[length - 1] += 1;
    let rows = vec![doubles[..length.isqrt()].to_vec(); length.isqrt()];
    let (mut ints_out, mut floats_out) = (ints.clone(), floats.clone());
    let (mut doubles_out, mut shorts_out) = (doubles.clone(), shorts.clone());
    let (mut bytes_out, mut text_out) = (bytes.clone(), text.clone());
    let (table, taps) = black_box((table, taps));

    time("scaleAndAdd", || {
        map(&mut floats_out, &floats, |x| 1.5 * x + 1.0)
    });
    time("sum", || ints.iter().sum::<i32>().into());
    time("sumAsLong", || ints.iter().map(|&x| i64::from(x)).sum());
    time("dotShorts", || {
        let products = shorts
            .iter()
            .zip(&stereo)
            .map(|(&a, &b)| i32::from(a) * i32::from(b));
        products.fold(0, i32::wrapping_add).into()
    });
    time("bytesToFloats", || {
        map(&mut floats_out, &bytes, |&x| f32::from(x) * (1.0 / 255.0))
    });
    time("brighten", || {
        map(&mut bytes_out, &bytes, |&x| {
            ((u32::from(x) * 5) >> 2).min(255) as u8
        })
    });
    time("addAtOffset", || map(&mut ints_out, &ints, |x| x + 7));
    time("keepLarger", || {
        for ((out, &a), &b) in ints_out.iter_mut().zip(&ints).zip(&others) {
            if a > b {
                *out = a;
            }
        }
        ints_out[length / 2].into()
    });
    time("sumPositive", || {
        ints.iter()
            .filter(|&&x| x > 0)
            .fold(0_i32, |a, &b| a.wrapping_add(b))
            .into()
    });
    time("rectify", || {
        map(&mut doubles_out, &doubles, |&x| {
            if x > 0.5 { x } else { 0.01 * x }
        })
    });
    time("upperCase", || {
        map(&mut text_out, &text, |&c| {
            if (97..=122).contains(&c) { c - 32 } else { c }
        })
    });
    time("countNegative", || {
        bytes
            .iter()
            .map(|&x| i32::from(x >= 128))
            .sum::<i32>()
            .into()
    });
    time("indexOf", || {
        ints.iter().take_while(|&&x| x != 1000).count() as i64
    });
    time("commonPrefix", || {
        text.iter()
            .zip(&same_text)
            .take_while(|(a, b)| a == b)
            .count() as i64
    });
    time("minimum", || {
        ints.iter().copied().fold(i32::MAX, i32::min).into()
    });
    time("indexOfMaximum", || {
        let better =
            |best: (usize, f32), (at, &x): (usize, &f32)| if x > best.1 { (at, x) } else { best };
        floats
            .iter()
            .enumerate()
            .fold((0, f32::NEG_INFINITY), better)
            .0 as i64
    });
    time("stereoToMono", || {
        let mean = |pair: &[i16]| ((i32::from(pair[0]) + i32::from(pair[1])) >> 1) as i16;
        map(&mut shorts_out, stereo.chunks_exact(2), mean)
    });
    time("reverse", || map(&mut ints_out, ints.iter().rev(), |&x| x));
    time("lookUp", || {
        map(&mut ints_out, &indices, |&at| table[at as usize])
    });
    time("hash", || {
        let step = |hash: i32, &c: &u16| hash.wrapping_mul(31).wrapping_add(c.into());
        text.iter().fold(0, step).into()
    });
    time("prefixSums", || {
        let sums = ints.iter().scan(0_i32, |total, &x| {
            *total = total.wrapping_add(x);
            Some(*total)
        });
        map(&mut ints_out, sums, |total| total)
    });
    time("filter", || {
        let weighted = |window: &[f32]| window.iter().zip(&taps).map(|(x, tap)| x * tap).sum();
        map(&mut floats_out, signal.windows(taps.len()), weighted)
    });
    time("matrixTimesVector", || {
        let dot = |row: &Vec<f64>| row.iter().zip(&doubles).map(|(a, b)| a * b).sum();
        map(&mut doubles_out, &rows, dot)
    });
}
