//! `BigInteger`'s multiplications, on 64-bit limbs where Java has 32-bit ones.
//!
//! Java's magnitudes are `int[]`s with the most significant word first. Limbs go the other way.

use smallvec::{SmallVec, smallvec};

use super::arrays::elements;
use super::attempts::{Attempt, making};
use crate::heap;
use crate::object::Object;

type Limbs = SmallVec<[u64; 96]>;

fn words<'a>(magnitude: Object, length: i32) -> &'a mut [u32] {
    // SAFETY: a magnitude is an `int[]`, and no caller holds two views of one at once.
    let all = unsafe { elements::<u32>(magnitude) };
    let length = all.len().min(length as usize);
    &mut all[..length]
}

fn read(magnitude: Object, length: i32) -> Limbs {
    let limb = |pair: &[u32]| {
        pair.iter()
            .fold(0, |limb, &word| limb << 32 | u64::from(word))
    };
    words(magnitude, length).rchunks(2).map(limb).collect()
}

fn write(magnitude: Object, length: i32, limbs: &[u64]) {
    let halves = limbs
        .iter()
        .flat_map(|&limb| [limb as u32, (limb >> 32) as u32]);
    let targets = words(magnitude, length).iter_mut().rev();
    targets
        .zip(halves.chain(std::iter::repeat(0)))
        .for_each(|(word, half)| *word = half);
}

/// Adds `factors * multiplier` to the start of `sum`, and returns what carries out of there.
fn multiply_add(sum: &mut [u64], factors: &[u64], multiplier: u64) -> u64 {
    let mut carry = 0;
    for (limb, &factor) in sum.iter_mut().zip(factors) {
        (*limb, carry) = factor.carrying_mul_add(multiplier, carry, *limb);
    }
    carry
}

fn product(left: &[u64], right: &[u64]) -> Limbs {
    let mut result: Limbs = smallvec![0; left.len() + right.len()];
    for (index, &multiplier) in right.iter().enumerate() {
        result[index + left.len()] = multiply_add(&mut result[index..], left, multiplier);
    }
    result
}

/// `left * right / 2^(64 * limbs) mod modulus`, where `inverse * modulus` is -1 modulo 2^64.
fn montgomery(left: &[u64], right: &[u64], modulus: &[u64], inverse: u64) -> Limbs {
    let (mut sum, length, mut overflow) = (product(left, right), modulus.len(), false);
    sum.resize(2 * length, 0);
    for index in 0..length {
        let multiplier = sum[index].wrapping_mul(inverse);
        let carry = multiply_add(&mut sum[index..], modulus, multiplier);
        (sum[index + length], overflow) = sum[index + length].carrying_add(carry, overflow);
    }
    let result = &mut sum[length..];
    if overflow || result.iter().rev().ge(modulus.iter().rev()) {
        let mut borrow = false;
        for (limb, &subtrahend) in result.iter_mut().zip(modulus) {
            (*limb, borrow) = limb.borrowing_sub(subtrahend, borrow);
        }
    }
    Limbs::from_slice(result)
}

/// Makes the result's array, unless it is given one that is long enough.
pub extern "C" fn multiply(
    left: Object,
    left_length: i32,
    right: Object,
    right_length: i32,
    result: Option<Object>,
) -> Attempt {
    making(|thread| {
        let length = left_length
            .checked_add(right_length)
            .filter(|_| left_length.min(right_length) > 0)?;
        let given = result.filter(|given| given.length() >= length as usize);
        let result = given.or_else(|| heap::try_allocate_array(thread, left.class(), length))?;
        write(
            result,
            length,
            &product(&read(left, left_length), &read(right, right_length)),
        );
        Some(result)
    })
}

pub extern "C" fn square(value: Object, length: i32, result: Object, result_length: i32) -> Object {
    let limbs = read(value, length);
    write(result, result_length, &product(&limbs, &limbs));
    result
}

pub extern "C" fn montgomery_multiply(
    left: Object,
    right: Object,
    modulus: Object,
    length: i32,
    inverse: u64,
    result: Object,
) -> Object {
    let [left, right, modulus] = [left, right, modulus].map(|value| read(value, length));
    write(
        result,
        length,
        &montgomery(&left, &right, &modulus, inverse),
    );
    result
}

pub extern "C" fn montgomery_square(
    value: Object,
    modulus: Object,
    length: i32,
    inverse: u64,
    result: Object,
) -> Object {
    montgomery_multiply(value, value, modulus, length, inverse, result)
}
