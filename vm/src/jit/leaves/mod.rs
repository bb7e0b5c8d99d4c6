//! Functions that compiled code calls directly. They never collect, block or throw.
//!
//! Each takes its arguments as the method that it stands for would, so it can also be that
//! method's entry. An `int` or a `boolean` comes back as a zero-extended `u64`.

mod arrays;
mod attempts;
mod base64;
mod big_integers;
mod ciphers;
mod digests;
mod numbers;

pub(super) use self::arrays::copy_references;
pub(super) use self::numbers::{double_remainder, float_remainder};
use jitra_bytecode::access;

use crate::metadata::{Body, FieldOffset, MethodRef, Traits};
use crate::object::Object;
use crate::runtime::math;
use crate::thread::{Thread, registry};
use crate::{known, os};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    /// Its result depends on its arguments alone.
    Pure,
    /// It changes nothing that a load could see.
    Reads,
    Impure,
    /// The leaf serves only as an entry, and may pass the call on.
    Attempt,
}

/// A method's name and descriptor, and the function that does its work.
type Leaf = (&'static str, &'static str, Effect, *const ());

macro_rules! leaves {
    ($($class:literal { $($effect:ident $name:literal $descriptor:literal => $function:path,)* })*) => {
        const LEAVES: &[(&str, &[Leaf])] =
            &[$(($class, &[$(($name, $descriptor, Effect::$effect, $function as *const ())),*])),*];
    };
}

leaves! {
    "java/lang/Object" {
        Attempt "clone" "()Ljava/lang/Object;" => attempts::clone,
        Reads "hashCode" "()I" => identity_hash,
    }
    "java/lang/System" {
        Attempt "arraycopy" "(Ljava/lang/Object;ILjava/lang/Object;II)V" => attempts::copy_array,
        Reads "identityHashCode" "(Ljava/lang/Object;)I" => identity_hash,
        Impure "nanoTime" "()J" => nano_time,
        Impure "currentTimeMillis" "()J" => current_time_millis,
    }
    "java/lang/Thread" {
        Reads "scopedValueCache" "()[Ljava/lang/Object;" => scoped_value_cache,
    }
    "java/lang/reflect/Array" {
        Attempt "getLength" "(Ljava/lang/Object;)I" => attempts::array_length,
        Attempt "newArray" "(Ljava/lang/Class;I)Ljava/lang/Object;" => attempts::new_array,
    }
    "jdk/internal/misc/Unsafe" {
        Impure "copyMemory0" "(Ljava/lang/Object;JLjava/lang/Object;JJ)V" => arrays::copy_memory,
        Attempt "allocateInstance" "(Ljava/lang/Class;)Ljava/lang/Object;" => attempts::allocate_instance,
    }
    "java/lang/ref/Reference" {
        Reads "refersTo0" "(Ljava/lang/Object;)Z" => refers_to,
    }
    "sun/security/provider/SHA" {
        Impure "implCompress0" "([BI)V" => digests::sha1,
    }
    "sun/security/provider/SHA2" {
        Impure "implCompress0" "([BI)V" => digests::sha256,
    }
    "sun/security/provider/SHA5" {
        Impure "implCompress0" "([BI)V" => digests::sha512,
    }
    "java/util/zip/CRC32C" {
        Reads "updateBytes" "(I[BII)I" => digests::crc32c,
    }
    "java/util/zip/CRC32" {
        Pure "update" "(II)I" => digests::crc32_byte,
        Reads "updateBytes0" "(I[BII)I" => digests::crc32,
    }
    "java/util/zip/Adler32" {
        Reads "updateBytes" "(I[BII)I" => digests::adler32,
    }
    "com/sun/crypto/provider/AESCrypt" {
        Impure "implEncryptBlock" "([BI[BI)V" => ciphers::aes::<false>,
        Impure "implDecryptBlock" "([BI[BI)V" => ciphers::aes::<true>,
    }
    "com/sun/crypto/provider/GHASH" {
        Impure "processBlocks" "([BII[J[J)V" => ciphers::ghash,
    }
    "java/util/Base64$Encoder" {
        Impure "encodeBlock" "([BII[BIZ)V" => base64::encode,
    }
    "java/util/Base64$Decoder" {
        Impure "decodeBlock" "([BII[BIZZ)I" => base64::decode,
    }
    "java/lang/Math" {
        Pure "sin" "(D)D" => math::sin,
        Pure "cos" "(D)D" => math::cos,
        Pure "tan" "(D)D" => math::tan,
        Pure "exp" "(D)D" => math::exp,
        Pure "log" "(D)D" => math::log,
        Pure "log10" "(D)D" => math::log10,
        Pure "pow" "(DD)D" => math::pow,
        Pure "fma" "(DDD)D" => numbers::fused_double,
        Pure "fma" "(FFF)F" => numbers::fused_float,
    }
    "java/math/BigInteger" {
        Attempt "implMultiplyToLen" "([II[II[I)[I" => big_integers::multiply,
        Impure "implSquareToLen" "([II[II)[I" => big_integers::square,
        Impure "implMontgomeryMultiply" "([I[I[IIJ[I)[I" => big_integers::montgomery_multiply,
        Impure "implMontgomerySquare" "([I[IIJ[I)[I" => big_integers::montgomery_square,
    }
    "java/lang/Class" {
        Attempt "isAssignableFrom" "(Ljava/lang/Class;)Z" => attempts::is_assignable_from,
        Reads "getSuperclass" "()Ljava/lang/Class;" => superclass,
        Reads "isInstance" "(Ljava/lang/Object;)Z" => is_instance,
        Reads "getModifiers" "()I" => modifiers,
        Reads "isArray" "()Z" => is_array,
        Reads "isInterface" "()Z" => is_interface,
        Reads "isPrimitive" "()Z" => is_primitive,
    }
    "jdk/internal/reflect/Reflection" {
        Reads "getClassAccessFlags" "(Ljava/lang/Class;)I" => access_flags,
    }
    "java/lang/StrictMath" {
        Pure "sin" "(D)D" => numbers::sin,
        Pure "cos" "(D)D" => numbers::cos,
        Pure "tan" "(D)D" => numbers::tan,
        Pure "asin" "(D)D" => numbers::asin,
        Pure "acos" "(D)D" => numbers::acos,
        Pure "atan" "(D)D" => numbers::atan,
        Pure "atan2" "(DD)D" => numbers::atan2,
        Pure "log" "(D)D" => numbers::log,
        Pure "log10" "(D)D" => numbers::log10,
        Pure "log1p" "(D)D" => numbers::log1p,
        Pure "expm1" "(D)D" => numbers::expm1,
        Pure "sinh" "(D)D" => numbers::sinh,
        Pure "cosh" "(D)D" => numbers::cosh,
        Pure "tanh" "(D)D" => numbers::tanh,
    }
    "java/lang/StringLatin1" {
        Impure "inflate" "([BI[CII)V" => arrays::inflate,
        Reads "equals" "([B[B)Z" => arrays::equals,
        Reads "compareTo" "([B[B)I" => arrays::compare_latin1,
        Reads "hashCode" "([B)I" => arrays::hash_latin1,
        Reads "indexOfChar" "([BIII)I" => arrays::index_of_char,
        Reads "indexOf" "([BI[BII)I" => arrays::index_of_text::<1>,
    }
    "java/lang/StringUTF16" {
        Impure "compress" "([CI[BII)I" => arrays::compress,
        Reads "indexOfUnsafe" "([BI[BII)I" => arrays::index_of_text::<2>,
        Reads "equals" "([B[B)Z" => arrays::equals,
    }
    "java/lang/StringCoding" {
        Impure "implEncodeAsciiArray" "([CI[BII)I" => arrays::encode_ascii,
        Reads "countPositives" "([BII)I" => arrays::count_positives,
        Reads "hasNegatives" "([BII)Z" => arrays::has_negatives,
    }
    "jdk/internal/util/ArraysSupport" {
        Reads "vectorizedMismatch" "(Ljava/lang/Object;JLjava/lang/Object;JII)I" => arrays::mismatch,
    }
}

pub(super) fn addresses() -> impl Iterator<Item = *const ()> {
    LEAVES
        .iter()
        .flat_map(|(_, leaves)| leaves.iter().map(|leaf| leaf.3))
}

/// For each of the [`addresses`], whether it is an attempt.
pub(super) fn attempts() -> Vec<bool> {
    let leaves = LEAVES.iter().flat_map(|(_, leaves)| leaves.iter());
    leaves.map(|leaf| leaf.2 == Effect::Attempt).collect()
}

/// The place among [`addresses`] of the function for `method`.
pub(super) fn find(method: MethodRef) -> Option<(usize, Effect)> {
    let class = LEAVES
        .iter()
        .position(|(name, _)| method.class.name == *name)?;
    let leaves = LEAVES[class].1;
    let index = leaves
        .iter()
        .position(|leaf| method.name() == leaf.0 && method.descriptor() == leaf.1)?;
    let exists = match method.class.name {
        // Later releases write it in Java.
        name if name == "java/lang/StrictMath" => method.body == Body::Native,
        name if name == known::AES.name => is_x86_feature_detected!("aes"),
        _ => true,
    };
    let earlier: usize = LEAVES[..class].iter().map(|(_, leaves)| leaves.len()).sum();
    (exists && method.class.is(Traits::TRUSTED)).then_some((earlier + index, leaves[index].2))
}

fn int(value: i32) -> u64 {
    u64::from(value as u32)
}

fn current_thread() -> &'static Thread {
    registry::current().expect("compiled code runs on attached threads")
}

extern "C" fn identity_hash(object: Option<Object>) -> u64 {
    object.map_or(0, |object| int(current_thread().identity_hash(object)))
}

extern "C" fn nano_time() -> i64 {
    os::nano_time()
}

extern "C" fn current_time_millis() -> i64 {
    os::wall_clock().as_millis() as i64
}

extern "C" fn is_instance(mirror: Object, object: Option<Object>) -> u64 {
    object
        .is_some_and(|object| object.class().is_subtype_of(mirror.mirrored()))
        .into()
}

extern "C" fn is_array(mirror: Object) -> u64 {
    mirror.mirrored().is_array().into()
}

extern "C" fn modifiers(mirror: Object) -> u64 {
    mirror.mirrored().modifiers().into()
}

extern "C" fn access_flags(mirror: Option<Object>) -> u64 {
    mirror.map_or(0, |mirror| mirror.mirrored().access.into())
}

extern "C" fn is_interface(mirror: Object) -> u64 {
    mirror.mirrored().has(access::INTERFACE).into()
}

extern "C" fn is_primitive(mirror: Object) -> u64 {
    mirror.mirrored().is(Traits::PRIMITIVE).into()
}

extern "C" fn superclass(mirror: Object) -> Option<Object> {
    let class = mirror.mirrored();
    class
        .superclass
        .filter(|_| !class.is_interface())
        .map(Object::mirror)
}

extern "C" fn refers_to(reference: Object, object: Option<Object>) -> u64 {
    (reference.slot(known::REFERENCE_REFERENT.offset()).load() == object).into()
}

extern "C" fn scoped_value_cache() -> Option<Object> {
    let object = current_thread().object.get()?;
    object.slot(known::THREAD_SCOPED_CACHE.offset()).load()
}
