//! `v.push(x)` in a parallel nest.
//!
//! An iteration pushes at most once. So the `Vec` gets room for an item of each, a chunk writes from
//! the place of its first iteration on, and the gaps are closed afterwards.

use super::Chunk;
use crate::mutex::lock;
use crate::reflect::Structure;
use crate::reflect::seen;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};

/// The new end of a `Vec`. A panic leaves the `Vec` with what it held before.
pub struct Tail<T> {
    name: &'static str,
    vector: *mut Vec<T>,
    /// Its length and capacity before the loop.
    before: (usize, usize),
    was_panicking: bool,
    room: AtomicPtr<T>,
    /// The iteration whose item would lie first in the room.
    first: AtomicUsize,
    /// The parts of the room that the chunks have filled.
    filled: Mutex<Vec<Range<usize>>>,
}

/// A [`Tail`] of any type.
pub trait Growing {
    /// The `Vec`, as the user wrote it.
    fn name(&self) -> &str;

    /// Makes room for an item of each of `iterations`, if there is the memory.
    fn try_reserve(&self, iterations: Range<usize>) -> Option<*mut u8>;

    /// Says that this part of the room holds items.
    ///
    /// # Safety
    /// It does, and no other part that was named overlaps it.
    unsafe fn fill(&self, items: Range<usize>);

    /// Adds the items in the room to the `Vec`.
    fn commit(&self);

    /// The structure and the size of an item.
    fn item(&self) -> (Structure, usize);
}

impl<T> Tail<T> {
    /// # Safety
    /// Nothing else uses `vector` while the result lives.
    pub unsafe fn new(name: &'static str, vector: *mut Vec<T>) -> Self {
        // SAFETY: the caller's promise.
        let before = unsafe { ((*vector).len(), (*vector).capacity()) };
        Self {
            name,
            vector,
            before,
            was_panicking: std::thread::panicking(),
            room: AtomicPtr::default(),
            first: AtomicUsize::new(0),
            filled: Mutex::default(),
        }
    }

    /// Where `chunk` pushes.
    #[inline(always)]
    pub fn sink(&self, chunk: &Chunk<'_>) -> Sink<'_, T> {
        let start = chunk
            .iterations
            .start
            .saturating_sub(self.first.load(Relaxed));
        Sink {
            tail: self,
            room: self.room.load(Relaxed),
            items: start..start,
        }
    }
}

impl<T> Growing for Tail<T> {
    fn name(&self) -> &str {
        self.name
    }

    fn try_reserve(&self, iterations: Range<usize>) -> Option<*mut u8> {
        // SAFETY: `new` was promised that it is ours.
        let vector = unsafe { &mut *self.vector };
        vector.try_reserve(iterations.len()).ok()?;
        let room = vector.as_mut_ptr().wrapping_add(vector.len());
        self.room.store(room, Relaxed);
        self.first.store(iterations.start, Relaxed);
        Some(room.cast())
    }

    unsafe fn fill(&self, items: Range<usize>) {
        lock(&self.filled).push(items);
    }

    fn item(&self) -> (Structure, usize) {
        (seen::structure::<T>(), size_of::<T>())
    }

    fn commit(&self) {
        let (mut filled, room, mut count) = (lock(&self.filled), self.room.load(Relaxed), 0);
        filled.sort_by_key(|items| items.start);
        for items in filled.drain(..) {
            if items.start != count {
                // SAFETY: both lie in the room, and the items move towards its start.
                unsafe { room.add(items.start).copy_to(room.add(count), items.len()) };
            }
            count += items.len();
        }
        // SAFETY: the room follows the last element, and now starts with that many items.
        unsafe { (*self.vector).set_len((*self.vector).len() + count) };
    }
}

impl<T> Drop for Tail<T> {
    fn drop(&mut self) {
        // SAFETY: `new` was promised that it is ours.
        let (vector, (len, capacity)) = (unsafe { &mut *self.vector }, self.before);
        if std::thread::panicking() && !self.was_panicking {
            vector.truncate(len);
        }
        vector.shrink_to(capacity.max(2 * vector.len()));
    }
}

/// One chunk's part of a [`Tail`].
pub struct Sink<'a, T> {
    tail: &'a Tail<T>,
    room: *mut T,
    items: Range<usize>,
}

impl<T> Sink<'_, T> {
    /// # Safety
    /// The tail has room for the chunk, and each iteration pushes at most once.
    #[inline(always)]
    pub unsafe fn push(&mut self, item: T) {
        // SAFETY: the caller's promise.
        unsafe { self.room.add(self.items.end).write(item) };
        self.items.end += 1;
    }

    /// Hands in the chunk's items.
    #[inline(always)]
    pub fn finish(self) {
        // SAFETY: they have been written, and lie among the places of this chunk's iterations.
        unsafe { self.tail.fill(self.items) };
    }
}
