//! The JDK's `lib/modules`: a perfect hash table of resources, read in place.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::OnceLock;

use jitra_bytecode::{ClassFile, Text};

use crate::error::Error;
use crate::known;
use crate::memory::{layout, map_file};
use crate::os::Decompressor;

const MAGIC: u32 = 0xcafe_dada;
const HEADER_WORDS: usize = 7;
const HASH_PRIME: u32 = 0x0100_0193;

// The attributes of a resource. The first four are offsets of strings.
const MODULE: usize = 1;
const FOLDER: usize = 2;
const BASE: usize = 3;
const EXTENSION: usize = 4;
const OFFSET: usize = 5;
const COMPRESSED_SIZE: usize = 6;
const SIZE: usize = 7;

static IMAGE: OnceLock<ModuleImage> = OnceLock::new();

pub struct ModuleImage {
    pub bytes: &'static [u8],
    redirects: &'static [[u8; 4]],
    offsets: &'static [[u8; 4]],
    locations: &'static [u8],
    strings: &'static [u8],
    file: File,
    /// Where the resources start in the file.
    resources: usize,
    decompressor: Decompressor,
}

/// Opens the image of the JDK that this process runs on, and checks its version.
pub fn open_module_image(home: &Path) -> Result<(), Error> {
    let image = ModuleImage::open(home)?;
    let object = image.class("java.base".into(), known::OBJECT.name.into());
    let version = object.and_then(|bytes| ClassFile::version(&bytes).ok());
    let (major, _) = version.ok_or_else(|| Error::ModuleImage(home.join("lib/modules")))?;
    known::release::select(major).map_err(|found| Error::JdkVersion {
        home: home.to_owned(),
        found,
        supported: &known::release::SUPPORTED,
    })?;
    IMAGE.get_or_init(|| image);
    Ok(())
}

pub fn module_image() -> &'static ModuleImage {
    IMAGE.get().expect("the image is opened at boot")
}

impl ModuleImage {
    /// Maps the image of the JDK in `home` for the rest of the process.
    pub fn open(home: &Path) -> Result<Self, Error> {
        let path = home.join("lib/modules");
        let map = |file| {
            Ok((
                map_file(&file, layout::free_part(layout::MODULE_IMAGE).start)?,
                file,
            ))
        };
        match File::open(&path).and_then(map) {
            Ok((bytes, file)) => Self::index(bytes, file, home).ok_or(Error::ModuleImage(path)),
            Err(cause) => Err(Error::Read { path, cause }),
        }
    }

    fn index(bytes: &'static [u8], file: File, home: &Path) -> Option<Self> {
        let mut resources = bytes;
        let mut take = |size: usize| resources.split_off(..size);
        let header: [[u8; 4]; HEADER_WORDS] =
            *take(HEADER_WORDS * 4)?.as_chunks().0.first_chunk()?;
        let [magic, _, _, _, length, locations, strings] = header.map(u32::from_le_bytes);
        (magic == MAGIC && length > 0).then_some(())?;
        Some(Self {
            bytes,
            redirects: take(length as usize * 4)?.as_chunks().0,
            offsets: take(length as usize * 4)?.as_chunks().0,
            locations: take(locations as usize)?,
            strings: take(strings as usize)?,
            file,
            resources: bytes.len() - resources.len(),
            decompressor: Decompressor::new(home),
        })
    }

    /// The class file of a class, named with slashes.
    pub fn class(&self, module: Text, name: Text) -> Option<Vec<u8>> {
        let path = [b"/", module.0, b"/", name.0, b".class"].concat();
        let slot = |seed: u32| {
            let hash = path.iter().fold(seed, |hash, &byte| {
                hash.wrapping_mul(HASH_PRIME) ^ u32::from(byte)
            });
            (hash & 0x7fff_ffff) as usize % self.offsets.len()
        };
        let index = match i32::from_le_bytes(self.redirects[slot(HASH_PRIME)]) {
            0 => return None,
            direct @ ..0 => !direct as usize,
            seed => slot(seed as u32),
        };
        let location = self.location(index)?;
        // A perfect hash sends names that it lacks to some other resource.
        (self.string(location[MODULE]) == module && self.class_name(&location)? == name.0)
            .then_some(())?;
        if location[COMPRESSED_SIZE] != 0 {
            let offset = u32::from_le_bytes(self.offsets[index]);
            return self.decompressor.read(offset, location[SIZE]);
        }
        // Touching the mapping instead would bring in a dozen neighbouring classes too.
        let start = self.resources + location[OFFSET];
        let mut contents = vec![0; self.bytes.get(start..)?.get(..location[SIZE])?.len()];
        self.file.read_exact_at(&mut contents, start as u64).ok()?;
        Some(contents)
    }

    /// The module and name of every class.
    pub fn classes(&self) -> impl Iterator<Item = (Text<'static>, Vec<u8>)> {
        (0..self.offsets.len()).filter_map(|index| {
            let location = self.location(index)?;
            Some((self.string(location[MODULE]), self.class_name(&location)?))
        })
    }

    fn location(&self, index: usize) -> Option<[usize; 8]> {
        let mut rest = self
            .locations
            .get(u32::from_le_bytes(*self.offsets.get(index)?) as usize..)?;
        let mut attributes = [0; 8];
        loop {
            let head = usize::from(*rest.split_off_first()?);
            if head >> 3 == 0 {
                return Some(attributes);
            }
            let value = rest.split_off(..=head & 7)?;
            *attributes.get_mut(head >> 3)? = value
                .iter()
                .fold(0, |value, &byte| value << 8 | usize::from(byte));
        }
    }

    fn string(&self, offset: usize) -> Text<'static> {
        let rest = self.strings.get(offset..).unwrap_or_default();
        Text(rest.split(|&byte| byte == 0).next().unwrap_or_default())
    }

    fn class_name(&self, location: &[usize; 8]) -> Option<Vec<u8>> {
        let (folder, base) = (
            self.string(location[FOLDER]).0,
            self.string(location[BASE]).0,
        );
        let name = || {
            if folder.is_empty() {
                base.to_vec()
            } else {
                [folder, b"/", base].concat()
            }
        };
        (self.string(location[EXTENSION]) == "class").then(name)
    }
}
