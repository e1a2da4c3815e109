//! Verifies `unsafe(independent)` in debug builds, by running the loop in order and noting which
//! iteration touches each byte.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::mem::transmute_copy;
use std::ops::{Index, IndexMut};

const PAGE: usize = 1024;

/// The record of one execution of a loop. It does nothing unless `ON`.
///
/// An access is written `audit[touch]`, so that rustc's choice between `Index` and `IndexMut` tells
/// a read from a write.
pub struct Audit<const ON: bool> {
    /// The variables of the loop's pattern.
    names: &'static [&'static str],
    log: RefCell<Log>,
    /// The audit of a loop around this one, which sees the same accesses.
    outer: Option<*mut Self>,
}

#[derive(Default)]
struct Log {
    /// The number of the current iteration, from 1.
    current: usize,
    /// For each iteration, the value of each name if that is an integer.
    counters: Vec<Option<i128>>,
    pages: BTreeMap<usize, Vec<Users>>,
}

/// The first iterations to read and to write a byte, or 0.
#[derive(Clone, Copy, Default)]
struct Users {
    reader: usize,
    writer: usize,
}

/// An access to `place`, which is part of the variable `name`.
pub struct Touch<T: ?Sized> {
    place: *mut T,
    name: &'static str,
}

impl<T: ?Sized> Touch<T> {
    /// # Safety
    /// The body may borrow `place` in the way that the result is then used.
    #[inline(always)]
    pub unsafe fn new(place: *mut T, name: &'static str) -> Self {
        Self { place, name }
    }
}

/// The value of a loop's variable, if it is an integer.
#[inline(always)]
pub fn counter<T>(variable: &T) -> Option<i128> {
    macro_rules! integers {
        ($($integer:ty)*) => {$(
            if typeid::of::<T>() == typeid::of::<$integer>() {
                // SAFETY: that is its type.
                return Some(unsafe { transmute_copy::<T, $integer>(variable) } as i128);
            }
        )*};
    }
    integers!(usize isize i32 u32 i64 u64 i16 u16 i8 u8);
    None
}

impl<const ON: bool> Audit<ON> {
    /// For a loop whose pattern binds `names`.
    ///
    /// # Safety
    /// `outer` outlives the result.
    #[inline(always)]
    pub unsafe fn new(names: &'static [&'static str], outer: Option<*mut Self>) -> Self {
        Self {
            names,
            log: RefCell::default(),
            outer,
        }
    }

    /// Starts the next iteration, given the [`counter`] of each name.
    #[inline(always)]
    pub fn begin(&self, counters: &[Option<i128>]) {
        if ON {
            let mut log = self.log.borrow_mut();
            log.current += 1;
            log.counters.extend(counters);
        }
    }

    #[track_caller]
    fn note<T: ?Sized>(&self, touch: &Touch<T>, writes: bool) {
        if let Some(outer) = self.outer {
            // SAFETY: `new` was promised that it lives.
            unsafe { &*outer }.note(touch, writes);
        }
        // SAFETY: `Touch::new` was promised a valid place.
        let bytes = size_of_val(unsafe { &*touch.place });
        let mut log = self.log.borrow_mut();
        if let Some((other, wrote)) = log.note(touch.place.addr(), bytes, writes) {
            let verb = |writes| if writes { "writes" } else { "reads" };
            panic!(
                "`unsafe(independent)` does not hold: {} {} an element of `{}` that {} {}",
                log.describe(log.current, self.names),
                verb(writes),
                touch.name,
                log.describe(other, self.names),
                verb(wrote),
            );
        }
    }
}

impl Log {
    /// Returns an earlier iteration that collides with the access, and whether it wrote.
    fn note(&mut self, mut address: usize, bytes: usize, writes: bool) -> Option<(usize, bool)> {
        let (current, end) = (self.current, address + bytes);
        while address < end {
            let page = self.pages.entry(address / PAGE);
            let page = page.or_insert_with(|| vec![Users::default(); PAGE]);
            let within = address % PAGE..PAGE.min(address % PAGE + end - address);
            address += within.len();
            for users in &mut page[within] {
                if users.writer != 0 && users.writer != current {
                    return Some((users.writer, true));
                }
                if writes && users.reader != 0 && users.reader != current {
                    return Some((users.reader, false));
                }
                if writes {
                    users.writer = current;
                } else if users.reader == 0 {
                    users.reader = current;
                }
            }
        }
        None
    }

    fn describe(&self, iteration: usize, names: &[&str]) -> String {
        let counters = &self.counters[(iteration - 1) * names.len()..];
        let known: Vec<_> = (names.iter().zip(counters))
            .filter_map(|(name, value)| Some(format!("{name} = {}", (*value)?)))
            .collect();
        match known.is_empty() {
            true => format!("iteration {}", iteration - 1),
            false => format!("the iteration with {}", known.join(", ")),
        }
    }
}

impl<const ON: bool, T: ?Sized> Index<Touch<T>> for Audit<ON> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, touch: Touch<T>) -> &T {
        if ON {
            self.note(&touch, false);
        }
        // SAFETY: `Touch::new` was promised this borrow.
        unsafe { &*touch.place }
    }
}

impl<const ON: bool, T: ?Sized> IndexMut<Touch<T>> for Audit<ON> {
    #[inline(always)]
    #[track_caller]
    fn index_mut(&mut self, touch: Touch<T>) -> &mut T {
        if ON {
            self.note(&touch, true);
        }
        // SAFETY: `Touch::new` was promised this borrow.
        unsafe { &mut *touch.place }
    }
}
