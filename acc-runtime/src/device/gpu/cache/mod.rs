//! Compiled kernels on disk. The cache is only ever a shortcut: whatever goes wrong with it is a
//! miss.
//!
//! An entry is a checksum, the whole key and the code. It appears by a rename, so readers see all
//! of it or none. Entries are spread over folders that each keep to their share of the size limit.

use crate::device::{DeviceError, settings};
use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

const DEFAULT_BYTES: usize = 256 << 20;
const FOLDERS: u64 = 16;

struct Cache {
    root: PathBuf,
    most_bytes: u64,
}

/// The code that `key` stands for: from the cache, or else from `compile`.
pub(in crate::device) fn get_or_compile(
    key: &str,
    compile: impl FnOnce() -> Result<Vec<u8>, DeviceError>,
) -> Result<Vec<u8>, DeviceError> {
    static CACHE: LazyLock<Result<Option<Cache>, DeviceError>> = LazyLock::new(|| {
        let meaning = "the most bytes that compiled kernels may take on disk";
        let bytes = settings::number("ACC_CACHE_BYTES", 0, meaning)?.unwrap_or(DEFAULT_BYTES);
        let folder = users_folder().filter(|_| bytes > 0);
        Ok(folder.and_then(|folder| Cache::open(&folder, bytes as u64)))
    });
    match CACHE.as_ref().map_err(DeviceError::clone)? {
        Some(cache) => cache.get_or_compile(key, compile),
        None => compile(),
    }
}

/// Tells one version of a compiler from another without running or loading it.
pub(in crate::device) fn identity(program: &Path) -> String {
    let program = program.canonicalize().unwrap_or_else(|_| program.into());
    let stamp = fs::metadata(&program).map(|it| (it.len(), it.modified().ok()));
    format!("{} {:?}", program.display(), stamp.ok())
}

pub(super) fn digest(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

/// A name that no other thread or running process uses.
pub(in crate::device) fn unique_name() -> String {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    let number = NEXT.fetch_add(1, Ordering::Relaxed);
    // Processes on different machines, or in containers, can share a folder and a process id.
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    format!("acc-{}-{number}-{}", std::process::id(), now.subsec_nanos())
}

/// Makes folders that only this user can enter.
pub(in crate::device) fn private_folders() -> DirBuilder {
    #[cfg_attr(not(unix), expect(unused_mut))]
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
}

fn users_folder() -> Option<PathBuf> {
    settings::path("ACC_CACHE_DIR").or_else(|| {
        let caches = settings::path("XDG_CACHE_HOME").or_else(|| settings::path("LOCALAPPDATA"));
        let caches = caches.or_else(|| Some(settings::path("HOME")?.join(".cache")));
        Some(caches.filter(|it| it.is_absolute())?.join("acc-rs"))
    })
}

/// This user's folder in `folder`. What is in it gets executed, so nobody else may write there.
#[cfg(unix)]
fn own_folder(folder: &Path) -> Option<PathBuf> {
    use std::os::unix::fs::MetadataExt;
    // SAFETY: it takes nothing and cannot fail.
    let user = unsafe { libc::geteuid() };
    let own = folder.join(format!("kernels-{user}"));
    private_folders().recursive(true).create(&own).ok()?;
    let metadata = fs::symlink_metadata(&own).ok()?;
    (metadata.is_dir() && metadata.uid() == user && metadata.mode() & 0o077 == 0).then_some(own)
}

#[cfg(not(unix))]
fn own_folder(folder: &Path) -> Option<PathBuf> {
    Some(folder.join("kernels"))
}

impl Cache {
    fn open(folder: &Path, most_bytes: u64) -> Option<Self> {
        own_folder(folder).map(|root| Self { root, most_bytes })
    }

    fn get_or_compile(
        &self,
        key: &str,
        compile: impl FnOnce() -> Result<Vec<u8>, DeviceError>,
    ) -> Result<Vec<u8>, DeviceError> {
        let key = format!("{}\n{key}", key.len());
        let hash = digest(key.as_bytes());
        let folder = self.root.join(format!("{:x}", hash % FOLDERS));
        let path = folder.join(format!("{hash:016x}"));
        if let Some(code) = load(&path, key.as_bytes()) {
            return Ok(code);
        }
        let code = compile()?;
        let temporary = folder.join(unique_name());
        let contents = [key.as_bytes(), &code].concat();
        let store = || {
            private_folders().recursive(true).create(&folder)?;
            let checksum = digest(&contents).to_le_bytes();
            fs::write(&temporary, [&checksum[..], &contents].concat())?;
            fs::rename(&temporary, &path)
        };
        if store().is_err() {
            let _ = fs::remove_file(&temporary);
        }
        let _ = trim(&folder, self.most_bytes / FOLDERS);
        Ok(code)
    }
}

fn load(path: &Path, key: &[u8]) -> Option<Vec<u8>> {
    let entry = fs::read(path).ok()?;
    let (checksum, contents) = entry.split_first_chunk()?;
    let code = contents.strip_prefix(key)?;
    (u64::from_le_bytes(*checksum) == digest(contents)).then_some(())?;
    let file = File::options().append(true).open(path);
    let _ = file.and_then(|file| file.set_modified(SystemTime::now()));
    Some(code.to_vec())
}

/// Removes the files that were used longest ago, until the rest take at most `most_bytes`.
fn trim(folder: &Path, most_bytes: u64) -> io::Result<()> {
    let files = fs::read_dir(folder)?.filter_map(|entry| {
        let (path, metadata) = entry.and_then(|it| Ok((it.path(), it.metadata()?))).ok()?;
        Some((metadata.modified().ok()?, metadata.len(), path))
    });
    let mut files: Vec<_> = files.collect();
    files.sort_unstable();
    let mut bytes = 0;
    for (_, size, path) in files.into_iter().rev() {
        bytes += size;
        if bytes > most_bytes {
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests;
