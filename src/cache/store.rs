//! The folders that hold boot images.

use std::fs::{self, File, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub const VARIABLE: &str = "JITRA_CACHE";
/// A folder keeps this many images, the latest built.
const MAX_IMAGES: usize = 4;
/// A build that was begun and left no image is not tried again for this long.
const RETRY_AFTER: Duration = Duration::from_secs(600);
const PREFIX: &str = "boot-";

/// The places of the image for one JDK.
pub struct Store {
    name: String,
}

/// The folder that this user's builds go to.
pub fn own_folder() -> io::Result<PathBuf> {
    let named = |name| {
        std::env::var_os(name)
            .filter(|path| !path.is_empty())
            .map(PathBuf::from)
    };
    let caches = || named("XDG_CACHE_HOME").or_else(|| Some(named("HOME")?.join(".cache")));
    let folder = named(VARIABLE).or_else(|| Some(caches()?.join("jitra")));
    let missing = || io::Error::other(format!("there is no home folder; set {VARIABLE}"));
    std::path::absolute(folder.ok_or_else(missing)?)
}

/// Every file of ours in the folder: images, claims and unfinished builds.
fn files_in(folder: &Path) -> impl Iterator<Item = (PathBuf, fs::Metadata)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let ours = entries.filter(|entry| {
        entry
            .file_name()
            .as_encoded_bytes()
            .starts_with(PREFIX.as_bytes())
    });
    ours.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?)))
}

/// The images in a folder, latest first.
pub fn images_in(folder: &Path) -> Vec<(PathBuf, fs::Metadata)> {
    let is_image = |path: &Path| {
        path.extension()
            .is_some_and(|extension| extension == "image")
    };
    let mut images: Vec<_> = files_in(folder)
        .filter(|(path, _)| is_image(path))
        .collect();
    images.sort_by_key(|(_, file)| std::cmp::Reverse(file.modified().ok()));
    images
}

fn remove(path: &Path, file: &fs::Metadata) -> io::Result<()> {
    if file.is_dir() {
        fs::remove_dir_all(path)
    } else {
        fs::remove_file(path)
    }
}

fn is_old(file: &fs::Metadata) -> bool {
    file.modified()
        .is_ok_and(|time| time.elapsed().is_ok_and(|age| age > RETRY_AFTER))
}

fn make_own_folder() -> io::Result<PathBuf> {
    let folder = own_folder()?;
    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o755)
        .create(&folder)
        .map(|()| folder)
}

impl Store {
    pub fn of(java_home: &Path) -> io::Result<Self> {
        let mut hasher = DefaultHasher::new();
        jitra_vm::image::identity(java_home)?.hash(&mut hasher);
        Ok(Self {
            name: format!("{PREFIX}{:016x}.image", hasher.finish()),
        })
    }

    /// The image from the user's folder, or else from beside the executable.
    pub fn open(&self) -> Result<(PathBuf, File), String> {
        let beside = || std::env::current_exe().map(|path| path.with_file_name(&self.name));
        let own = own_folder().map(|folder| folder.join(&self.name));
        let mut reason = String::from("none has been built for this JDK; run `jitra cache build`");
        for path in std::iter::once(own)
            .chain(std::iter::once_with(beside))
            .flatten()
        {
            match open_trusted(&path) {
                Ok(file) => return Ok((path, file)),
                Err(cause) if cause.kind() == ErrorKind::NotFound => {}
                Err(cause) => reason = format!("{}: {cause}", path.display()),
            }
        }
        Err(reason)
    }

    /// Whether this process should start a build: of many first runs, only one does.
    pub fn claim_build(&self) -> bool {
        let Ok(folder) = make_own_folder() else {
            return false;
        };
        let claim = folder.join(&self.name).with_extension("claim");
        if claim.metadata().is_ok_and(|claim| is_old(&claim)) {
            let _ = fs::remove_file(&claim);
        }
        File::create_new(claim).is_ok()
    }

    /// Has `write` fill a new file, which then takes the image's name in one step. It also gets
    /// an empty folder to work in.
    pub fn replace(
        &self,
        write: impl FnOnce(&Path, &mut File) -> anyhow::Result<()>,
    ) -> anyhow::Result<PathBuf> {
        let folder = make_own_folder()?;
        let mut draft = tempfile::Builder::new()
            .prefix(PREFIX)
            .tempfile_in(&folder)?;
        let stage = tempfile::Builder::new()
            .prefix(PREFIX)
            .tempdir_in(&folder)?;
        write(stage.path(), draft.as_file_mut())?;
        stage.close()?;
        draft
            .as_file()
            .set_permissions(Permissions::from_mode(0o444))?;
        draft.as_file().sync_all()?;
        let path = folder.join(&self.name);
        draft.persist(&path)?;
        let kept: Vec<_> = images_in(&folder)
            .into_iter()
            .take(MAX_IMAGES)
            .map(|(path, _)| path)
            .collect();
        for (other, file) in files_in(&folder).filter(|(other, _)| !kept.contains(other)) {
            let is_image = other
                .extension()
                .is_some_and(|extension| extension == "image");
            if is_image || is_old(&file) || other == path.with_extension("claim") {
                // Another build may be tidying too.
                let _ = remove(&other, &file);
            }
        }
        Ok(path)
    }

    /// Empties the user's folder, and returns how many files it held.
    pub fn clear() -> io::Result<usize> {
        files_in(&own_folder()?).try_fold(0, |count, (path, file)| {
            remove(&path, &file).map(|()| count + 1)
        })
    }
}

/// An image is code that this process will run, so nobody else may have been able to write it.
fn open_trusted(path: &Path) -> io::Result<File> {
    let file = File::open(path)?;
    let (image, user) = (file.metadata()?, jitra_vm::os::user());
    if ![0, user].contains(&image.uid()) || image.mode() & 0o022 != 0 {
        return Err(io::Error::other(
            "someone other than you and root can write it",
        ));
    }
    jitra_vm::image::check(&file)?;
    Ok(file)
}
