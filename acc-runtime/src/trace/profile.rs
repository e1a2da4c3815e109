//! The table that `ACC_TIME=1` prints at exit.

use super::advice::Advice;
use super::{Direction, Transfer, say};
use crate::mutex::lock;
use crate::site::Site;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

struct Profile(BTreeMap<Site, Line>, Advice);

#[derive(Default)]
struct Line {
    launches: u64,
    kernel: Duration,
    compiling: Duration,
    copying: Duration,
    bytes_up: u64,
    bytes_down: u64,
}

fn profile() -> MutexGuard<'static, Profile> {
    static PROFILE: Mutex<Profile> = Mutex::new(Profile(BTreeMap::new(), Advice::NONE));
    lock(&PROFILE)
}

pub(super) fn print() {
    say(format_args!("{}", profile()));
}

pub(super) fn add_launch(site: Site, kernel: Duration) {
    let mut profile = profile();
    let line = profile.0.entry(site).or_default();
    line.launches += 1;
    line.kernel += kernel;
}

#[cfg(any(feature = "cuda", feature = "emulator"))]
pub(super) fn add_compiling(site: Site, time: Duration) {
    profile().0.entry(site).or_default().compiling += time;
}

pub(super) fn add_transfer(transfer: &Transfer<'_>, time: Duration) {
    let mut profile = profile();
    let line = profile.0.entry(transfer.site).or_default();
    line.copying += time;
    match transfer.direction {
        Direction::Upload => line.bytes_up += transfer.bytes as u64,
        Direction::Download => line.bytes_down += transfer.bytes as u64,
    }
    profile.1.add(transfer);
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lengths = self.0.keys().map(|site| site.to_string().len());
        let width = lengths.max().unwrap_or(0).max("line".len());
        write!(
            f,
            "acc: profile\n{:width$}  launches   kernel ms  compile ms      bytes up    bytes down  transfer ms",
            "line"
        )?;
        for (site, line) in &self.0 {
            let ms = |time: Duration| time.as_secs_f64() * 1e3;
            write!(
                f,
                "\n{:width$}  {:8}  {:10.3}  {:10.3}  {:12}  {:12}  {:11.3}",
                site.to_string(),
                line.launches,
                ms(line.kernel),
                ms(line.compiling),
                line.bytes_up,
                line.bytes_down,
                ms(line.copying)
            )?;
        }
        self.1.fmt(f)
    }
}
