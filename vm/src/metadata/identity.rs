//! The name and descriptor of a field or a method.

use std::hash::BuildHasher;

use jitra_bytecode::Text;
use rustc_hash::FxBuildHasher;

use crate::memory::{Arena, Counted};

/// What a member is searched by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Wanted<'a> {
    digest: u32,
    name: Text<'a>,
    descriptor: Text<'a>,
}

impl<'a> Wanted<'a> {
    pub fn new(name: Text<'a>, descriptor: Text<'a>) -> Self {
        Self {
            digest: FxBuildHasher.hash_one((name, descriptor)) as u32,
            name,
            descriptor,
        }
    }

    pub fn digest(&self) -> u32 {
        self.digest
    }
}

/// What a member is known by. The digest lets a search pass it without reading its class file.
#[repr(C)]
pub struct Identity {
    pub digest: u32,
    pub(crate) name: Counted<2>,
    pub(crate) descriptor: Counted<2>,
}

impl Identity {
    pub fn new(name: Text<'static>, descriptor: Text<'static>, arena: &Arena) -> Self {
        Self {
            digest: Wanted::new(name, descriptor).digest,
            name: Counted::of(name.0, arena),
            descriptor: Counted::of(descriptor.0, arena),
        }
    }

    #[inline]
    pub fn name(&self) -> Text<'static> {
        Text(self.name.get())
    }

    #[inline]
    pub fn descriptor(&self) -> Text<'static> {
        Text(self.descriptor.get())
    }

    #[inline]
    pub fn is(&self, wanted: &Wanted) -> bool {
        self.digest == wanted.digest && self.wanted() == *wanted
    }

    /// What to search for, to find members of the same name and descriptor.
    #[inline]
    pub fn wanted(&self) -> Wanted<'static> {
        Wanted {
            digest: self.digest,
            name: self.name(),
            descriptor: self.descriptor(),
        }
    }
}
