//! `#[acc::atomic]` on ordinary memory.

use crate::mutex;
use std::cell::Cell;
use std::mem::transmute_copy;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed};

thread_local! {
    static IS_ALONE: Cell<bool> = const { Cell::new(false) };
}

/// Says, until it is dropped, whether this thread is the only one that runs its nest. If so, its
/// updates are plain ones, which are many times quicker.
pub(super) struct Solitude(bool);

impl Solitude {
    pub(super) fn enter(is_alone: bool) -> Self {
        Self(IS_ALONE.replace(is_alone))
    }
}

impl Drop for Solitude {
    fn drop(&mut self) {
        IS_ALONE.set(self.0);
    }
}

/// The values of a place around an atomic access.
pub struct Change<T> {
    /// Before.
    pub old: T,
    /// After.
    pub new: T,
}

macro_rules! is_one_of {
    ($type:ty: $($candidate:ty)*) => {
        $(typeid::of::<$type>() == typeid::of::<$candidate>())||*
    };
}

/// Whether `T` is an integer or `bool` that fits a machine word.
#[inline(always)]
pub(super) fn is_integer<T>() -> bool {
    is_one_of!(T: usize u32 u64 i32 i64 isize u8 i8 u16 i16 bool)
}

/// Runs `$code` with `$cell` as the atomic integer that lies over the number at `$place`.
macro_rules! with_cell {
    ($place:ident: $type:ty, |$cell:ident| $code:expr) => {
        match size_of::<$type>() {
            1 => with_cell!(@AtomicU8, $place, $cell, $code),
            2 => with_cell!(@AtomicU16, $place, $cell, $code),
            4 => with_cell!(@AtomicU32, $place, $cell, $code),
            _ => with_cell!(@AtomicU64, $place, $cell, $code),
        }
    };
    (@$atomic:ident, $place:ident, $cell:ident, $code:expr) => {{
        let $cell = $atomic::from_ptr($place.cast());
        $code
    }};
}

/// Replaces the value at `place` by `change` of it, indivisibly.
///
/// # Safety
/// `place` is valid for writing, and all concurrent accesses to it go through this module.
#[inline(always)]
pub unsafe fn update<T: Copy>(place: *mut T, change: impl Fn(T) -> T) -> Change<T> {
    let is_alone = IS_ALONE.get();
    if is_alone || !is_word::<T>() {
        let _held = (!is_alone).then(|| lock(place.addr()));
        // SAFETY: there are no other accesses, or the lock excludes them.
        let old = unsafe { place.read() };
        let new = change(old);
        // SAFETY: as above.
        unsafe { place.write(new) };
        return Change { old, new };
    }
    // SAFETY: `T` has the cell's size and alignment, and the bits are always those of a `T`.
    unsafe {
        with_cell!(place: T, |cell| {
            let mut seen = cell.load(Relaxed);
            loop {
                let old: T = transmute_copy(&seen);
                let new = change(old);
                let bits = transmute_copy(&new);
                // A maximum seldom changes, and then the cache line can stay shared.
                if bits == seen {
                    return Change { old, new };
                }
                match cell.compare_exchange_weak(seen, bits, Relaxed, Relaxed) {
                    Ok(_) => return Change { old, new },
                    Err(other) => seen = other,
                }
            }
        })
    }
}

/// [`update`], where `change` adds `operand`, or subtracts it if `negated`. Integers need no retry.
///
/// # Safety
/// As for [`update`].
#[inline(always)]
pub unsafe fn add<T: Copy, E>(
    place: *mut T,
    operand: &E,
    negated: bool,
    change: impl Fn(T) -> T,
) -> Change<T> {
    // SAFETY: the caller's promise; and in the first branch both types have the cell's layout.
    unsafe {
        if is_integer::<T>() && typeid::of::<E>() == typeid::of::<T>() && !IS_ALONE.get() {
            let old: T = with_cell!(place: T, |cell| transmute_copy(&match negated {
                false => cell.fetch_add(transmute_copy(operand), Relaxed),
                true => cell.fetch_sub(transmute_copy(operand), Relaxed),
            }));
            // This is the user's own operator, so it panics on overflow if theirs does.
            let new = change(old);
            Change { old, new }
        } else {
            update(place, change)
        }
    }
}

/// Reads `place` indivisibly.
///
/// # Safety
/// `place` is valid, and all concurrent writes to it go through this module.
#[inline(always)]
pub unsafe fn read<T: Copy>(place: *const T) -> T {
    let place = place.cast_mut();
    // SAFETY: as in `update`. A relaxed load of a word also works on read-only memory.
    unsafe {
        if is_word::<T>() {
            with_cell!(place: T, |cell| transmute_copy(&cell.load(Relaxed)))
        } else {
            let _held = lock(place.addr());
            place.read()
        }
    }
}

/// Calls the user's `operator`, whose parameters so get their types.
#[inline(always)]
pub fn apply<T, E>(old: T, operand: E, operator: impl Fn(T, E) -> T) -> T {
    operator(old, operand)
}

/// The change that `operator` makes to a place with `operand`.
#[inline(always)]
pub fn bind<T, E: Copy>(_: *mut T, operand: E, operator: impl Fn(T, E) -> T) -> impl Fn(T) -> T {
    move |old| operator(old, operand)
}

#[inline(always)]
pub(super) fn is_word<T>() -> bool {
    is_one_of!(T: f64 f32) || is_integer::<T>()
}

/// Guards the places that no atomic instruction covers, such as an `i128` or a `Complex`.
fn lock(address: usize) -> impl Drop {
    static LOCKS: [Mutex<()>; 61] = [const { Mutex::new(()) }; 61];
    let lock = &LOCKS[address % LOCKS.len()];
    mutex::lock(lock)
}
