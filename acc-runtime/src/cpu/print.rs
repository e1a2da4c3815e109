//! Collects what the threads of a launch print, and writes it in the order of the iterations.

use crate::mutex::lock;
use crate::site::Site;
use crate::trace;
pub use acc_kernels::ir::Stream;
use acc_kernels::typed::Outlet;
use std::cell::RefCell;
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

thread_local! {
    static PART: RefCell<Option<Part>> = const { RefCell::new(None) };
}

/// What one launch prints. Dropping it writes that, also after a panic.
pub(crate) struct Printout {
    site: Site,
    bytes: AtomicUsize,
    parts: Mutex<Vec<(usize, Text)>>,
}

/// What a run of iterations has printed.
#[derive(Default)]
pub(crate) struct Text {
    runs: Vec<(Stream, String)>,
    /// How many messages found no room.
    pub(crate) dropped: u64,
}

struct Part {
    printout: Arc<Printout>,
    text: Text,
}

/// Sends what this thread prints to a [`Printout`], until it is dropped.
pub(super) struct Collecting {
    first_iteration: usize,
    outer: Option<Part>,
}

/// `print!` and its kin, in a kernel or a routine.
pub fn print(stream: Stream, message: fmt::Arguments<'_>, ends_line: bool) {
    let is_dropped = PART.with_borrow_mut(|part| {
        let full = part
            .as_mut()
            .filter(|it| it.printout.bytes.load(Relaxed) >= Outlet::LOG_BYTES);
        full.map(|it| it.text.dropped += 1).is_some()
    });
    if is_dropped {
        return;
    }
    // The user's `Display` may print too, so no borrow is held meanwhile.
    let text = format!("{message}{}", if ends_line { "\n" } else { "" });
    PART.with_borrow_mut(|part| match part {
        Some(part) => {
            // A message costs at least what it does on a GPU.
            part.printout.bytes.fetch_add(text.len().max(16), Relaxed);
            part.text.add(stream, &text);
        }
        None => write(stream, &text),
    });
}

/// The macros, so that a test harness can capture it.
fn write(stream: Stream, text: &str) {
    match stream {
        Stream::Out => print!("{text}"),
        Stream::Error => eprint!("{text}"),
    }
}

impl Text {
    pub(crate) fn add(&mut self, stream: Stream, text: &str) {
        match self.runs.last_mut() {
            Some((last, run)) if *last == stream => *run += text,
            _ => self.runs.push((stream, text.to_owned())),
        }
    }
}

impl Printout {
    pub(crate) fn new(site: Site) -> Self {
        Self {
            site,
            bytes: AtomicUsize::new(0),
            parts: Mutex::default(),
        }
    }

    pub(crate) fn add(&self, first_iteration: usize, text: Text) {
        lock(&self.parts).push((first_iteration, text));
    }

    pub(super) fn collect(self: &Arc<Self>, first_iteration: usize) -> Collecting {
        let outer = PART.replace(Some(Part {
            printout: Arc::clone(self),
            text: Text::default(),
        }));
        Collecting {
            first_iteration,
            outer,
        }
    }
}

impl Drop for Collecting {
    fn drop(&mut self) {
        if let Some(Part { printout, text }) = PART.replace(self.outer.take()) {
            printout.add(self.first_iteration, text);
        }
    }
}

impl Drop for Printout {
    fn drop(&mut self) {
        let mut parts = std::mem::take(&mut *lock(&self.parts));
        parts.sort_by_key(|(first_iteration, _)| *first_iteration);
        let runs = parts.iter().flat_map(|(_, text)| &text.runs);
        runs.for_each(|(stream, run)| write(*stream, run));
        let dropped: u64 = parts.iter().map(|(_, text)| text.dropped).sum();
        if dropped > 0 && !std::thread::panicking() {
            let (site, limit) = (self.site, Outlet::LOG_BYTES >> 20);
            trace::warn(format_args!(
                "{site}: this loop printed over {limit} MiB, so {dropped} messages were dropped"
            ));
        }
    }
}
