use super::*;

/// A cache in a folder of its own, which is removed afterwards.
struct Fixture {
    folder: PathBuf,
    cache: Cache,
}

impl Fixture {
    fn new(most_bytes: u64) -> Self {
        let folder = std::env::temp_dir().join(unique_name());
        let cache = Cache::open(&folder, most_bytes).unwrap();
        Self { folder, cache }
    }

    /// Asks for `key`, checks the answer, and says whether it came from the cache.
    fn hits(&self, key: &str) -> bool {
        let (code, mut hit) = (key.repeat(100).into_bytes(), true);
        let answer = self.cache.get_or_compile(key, || {
            hit = false;
            Ok(code.clone())
        });
        assert_eq!(answer.unwrap(), code);
        hit
    }

    fn entries(&self) -> Vec<PathBuf> {
        let list = |folder: &Path| fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
        list(&self.cache.root).flat_map(|it| list(&it)).collect()
    }
}

impl Drop for Fixture {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.folder).unwrap();
    }
}

#[test]
fn only_the_same_key_hits() {
    let it = Fixture::new(1 << 20);
    let hits = ["a", "a", "ab", "a", "ab"].map(|key| it.hits(key));
    assert_eq!(hits, [false, true, false, true, true]);
}

#[test]
fn a_damaged_entry_is_replaced() {
    let it = Fixture::new(1 << 20);
    it.hits("key");
    let path = &it.entries()[0];
    let whole = fs::read(path).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() - 1] ^= 1;
    for damaged in [
        &whole[..0],
        &whole[..5],
        &whole[..whole.len() - 1],
        &flipped,
    ] {
        fs::write(path, damaged).unwrap();
        assert!(!it.hits("key"));
        assert!(it.hits("key"));
    }
}

#[test]
fn it_keeps_to_its_size() {
    const MOST: u64 = 32_000;
    let it = Fixture::new(MOST);
    (0..400).for_each(|key| assert!(!it.hits(&format!("key {key}"))));
    let sizes = it
        .entries()
        .into_iter()
        .map(|it| it.metadata().unwrap().len());
    assert!((MOST / 2..=MOST).contains(&sizes.sum()));
}

#[test]
fn a_folder_that_takes_no_files_costs_only_time() {
    let it = Fixture::new(1 << 20);
    for folder in 0..FOLDERS {
        fs::write(it.cache.root.join(format!("{folder:x}")), "in the way").unwrap();
    }
    assert_eq!([it.hits("key"), it.hits("key")], [false, false]);
}

#[test]
fn many_writers_leave_whole_entries() {
    let it = Fixture::new(1 << 20);
    let keys = || (0..20).map(|key| format!("key {key}"));
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| keys().filter(|key| it.hits(key)).count());
        }
    });
    assert_eq!(it.entries().len(), 20);
    assert!(keys().all(|key| it.hits(&key)));
}

#[cfg(unix)]
#[test]
fn a_folder_that_others_can_write_is_not_used() {
    use std::os::unix::fs::PermissionsExt;
    let it = Fixture::new(1 << 20);
    assert!(Cache::open(&it.folder, 1).is_some());
    fs::set_permissions(&it.cache.root, fs::Permissions::from_mode(0o777)).unwrap();
    assert!(Cache::open(&it.folder, 1).is_none());
}
