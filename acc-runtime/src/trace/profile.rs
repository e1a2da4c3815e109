//! The table that `ACC_TIME=1` prints at exit.

use super::{Direction, Transfer, say};
use crate::mutex::lock;
use crate::site::Site;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

/// An array is pointed out once a line has moved it this often in one direction,
const OFTEN: u64 = 3;
/// in pieces of at least this many bytes: a halo or a scalar is meant to travel.
const LARGE: u64 = 16 << 10;

#[derive(Default)]
struct Profile(BTreeMap<Site, Line>);

#[derive(Default)]
struct Line {
    launches: u64,
    kernel: Duration,
    compiling: Duration,
    copying: Duration,
    variables: BTreeMap<String, Traffic>,
}

#[derive(Default)]
struct Traffic {
    up: Count,
    down: Count,
    resident: bool,
}

#[derive(Clone, Copy, Default)]
struct Count {
    transfers: u64,
    large_transfers: u64,
    bytes: u64,
}

impl Count {
    fn is_wasteful(self) -> bool {
        self.large_transfers >= OFTEN
    }
}

fn profile() -> MutexGuard<'static, Profile> {
    static PROFILE: Mutex<Profile> = Mutex::new(Profile(BTreeMap::new()));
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
    let traffic = line.variables.entry(transfer.variable.to_owned());
    let traffic = traffic.or_default();
    traffic.resident = transfer.resident;
    let count = match transfer.direction {
        Direction::Upload => &mut traffic.up,
        Direction::Download => &mut traffic.down,
    };
    count.transfers += 1;
    count.large_transfers += u64::from(transfer.bytes as u64 >= LARGE);
    count.bytes += transfer.bytes as u64;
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
            let traffic = || line.variables.values();
            write!(
                f,
                "\n{:width$}  {:8}  {:10.3}  {:10.3}  {:12}  {:12}  {:11.3}",
                site.to_string(),
                line.launches,
                ms(line.kernel),
                ms(line.compiling),
                traffic().map(|it| it.up.bytes).sum::<u64>(),
                traffic().map(|it| it.down.bytes).sum::<u64>(),
                ms(line.copying)
            )?;
        }
        for (site, line) in &self.0 {
            for (variable, traffic) in &line.variables {
                advise(f, *site, variable, traffic)?;
            }
        }
        Ok(())
    }
}

fn advise(f: &mut fmt::Formatter<'_>, site: Site, name: &str, traffic: &Traffic) -> fmt::Result {
    let Traffic { up, down, resident } = *traffic;
    if !up.is_wasteful() && !down.is_wasteful() {
        return Ok(());
    }
    let (times, bytes) = (up.transfers + down.transfers, up.bytes + down.bytes);
    write!(
        f,
        "\nacc: advice: {site} copied `{name}` {times} times, {bytes} bytes in all: "
    )?;
    let clause = if down.transfers > 0 { "copy" } else { "copyin" };
    match resident {
        false => write!(
            f,
            "put `#[acc::data({clause}({name}))]` on the loop that repeats this line, in whichever \
             function has that loop"
        ),
        true => write!(
            f,
            "if its `acc::data` stands inside a loop, move it onto that loop; if host code uses \
             the array between kernels, name a range (`{name}[lo..hi]`) or make that code a kernel"
        ),
    }
}
