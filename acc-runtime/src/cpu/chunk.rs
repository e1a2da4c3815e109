//! A run of iterations that one thread takes, as the generated code sees it.

use super::reduce::Partials;
use super::{Duplicate, Reduced, Stash, Variant};
use crate::typing::bounds::Reducible;
use std::mem::{MaybeUninit, transmute_copy};
use std::ops::Range;

/// How many partial results a float reduction keeps in a chunk. Each iteration of a row updates its
/// own, so the row is an elementwise loop that vectorises with no licence to reorder.
const LANES: usize = 256;

/// Consecutive iterations of a nest, in row-major order.
pub struct Chunk<'a> {
    pub(super) iterations: Range<usize>,
    pub(super) trips: &'a [usize],
    pub(super) reductions: &'a [Reduced],
    /// For each of `reductions`, where this chunk keeps its result.
    pub(super) partials: &'a [*mut u8],
    /// Those are its own, and not the user's variables.
    pub(super) is_part: bool,
    /// For each of `reductions`, the results of all chunks, if this one is to join them.
    pub(super) joined: &'a [Partials],
}

/// Consecutive iterations of a nest's innermost loop.
pub struct Row<const DEPTH: usize> {
    /// The position in each loop of the first one.
    pub start: [usize; DEPTH],
    /// How many there are.
    pub len: usize,
}

/// The rows of a chunk.
pub struct Rows<const DEPTH: usize> {
    next: [usize; DEPTH],
    trips: [usize; DEPTH],
    left: usize,
    longest: usize,
}

impl<const DEPTH: usize> Iterator for Rows<DEPTH> {
    type Item = Row<DEPTH>;

    #[inline(always)]
    fn next(&mut self) -> Option<Row<DEPTH>> {
        if self.left == 0 {
            return None;
        }
        let (start, mut level) = (self.next, DEPTH - 1);
        let len = (self.trips[level] - start[level]).min(self.left);
        let len = len.min(self.longest);
        self.left -= len;
        self.next[level] += len;
        while level > 0 && self.next[level] == self.trips[level] {
            self.next[level] = 0;
            level -= 1;
            self.next[level] += 1;
        }
        Some(Row { start, len })
    }
}

impl Chunk<'_> {
    /// Its rows, which are cut to fit the lanes if `laned`.
    #[inline(always)]
    pub fn rows<const DEPTH: usize>(&self, laned: bool) -> Rows<DEPTH> {
        let (mut next, mut trips) = ([0; DEPTH], [0; DEPTH]);
        self.locate(&mut next, &mut trips);
        Rows {
            next,
            trips,
            left: self.iterations.len(),
            longest: if laned { self.lanes() } else { usize::MAX },
        }
    }

    /// A short chunk would spend its time on starting and joining all the lanes.
    #[inline]
    fn lanes(&self) -> usize {
        match self.iterations.len() < 8 * LANES {
            true => LANES / 4,
            false => LANES,
        }
    }

    #[inline]
    fn locate(&self, first: &mut [usize], trips: &mut [usize]) {
        let mut rest = self.iterations.start;
        for level in (0..first.len()).rev() {
            trips[level] = self.trips[level];
            (rest, first[level]) = match level {
                0 => (0, rest),
                _ => (rest / trips[level], rest % trips[level]),
            };
        }
    }

    /// This chunk's copy of the array that reduction `number` updates.
    ///
    /// # Safety
    /// `array` is the place that the reduction was made from.
    #[inline(always)]
    pub unsafe fn array<S: Duplicate + ?Sized>(
        &self,
        number: usize,
        array: *mut S,
        stash: &mut Stash,
    ) -> *mut S::Moved {
        // SAFETY: the partial is the array's own span, or a copy.
        unsafe { S::moved(array, self.partials[number], stash) }
    }

    /// This chunk's state of the scalar that reduction `number` updates. It is spread over `cells`
    /// if the variant may reorder and that helps.
    ///
    /// # Safety
    /// `_scalar` is the place that the reduction was made from.
    #[inline(always)]
    pub unsafe fn scalar<'c, T: Reducible>(
        &self,
        number: usize,
        _scalar: *mut T,
        spread: Option<(Variant, &'c mut LaneCells)>,
    ) -> Lanes<'c, T> {
        // SAFETY: the partial holds a `T`.
        let single = unsafe { self.partials[number].cast::<T>().read_unaligned() };
        // The optimiser reorders integer reductions by itself.
        let helps = size_of::<T>() <= size_of::<u128>() && !super::atomic::is_integer::<T>();
        let cells = spread
            .filter(|(variant, _)| variant.reorders && helps)
            .map(|(_, cells)| {
                let widest = self.trips[self.trips.len() - 1].min(self.iterations.len());
                let first = cells.0.as_mut_ptr().cast::<MaybeUninit<T>>();
                // SAFETY: a `T` is no larger than a cell, and so no more aligned.
                let cells =
                    unsafe { std::slice::from_raw_parts_mut(first, widest.min(self.lanes())) };
                // SAFETY: a `T` is `Copy`.
                cells.fill_with(|| MaybeUninit::new(unsafe { std::ptr::read(&single) }));
                cells
            });
        Lanes {
            number,
            single,
            cells,
            opaque_zero: std::hint::black_box(0),
        }
    }
}

/// Room for the lanes of one reduction.
#[repr(align(64))]
pub struct LaneCells(MaybeUninit<[u128; LANES]>);

impl LaneCells {
    /// Room that holds nothing yet.
    #[inline(always)]
    pub fn empty() -> Self {
        Self(MaybeUninit::uninit())
    }
}

/// The partial results of one scalar in one chunk.
pub struct Lanes<'c, T> {
    number: usize,
    single: T,
    /// One for each iteration of the longest row, all initialised.
    cells: Option<&'c mut [MaybeUninit<T>]>,
    opaque_zero: u64,
}

// A `T` is `Copy`. To say so here would repeat the error for one that is not.
impl<T> Lanes<'_, T> {
    /// Whether there is more than one.
    #[inline(always)]
    pub fn is_laned(&self) -> bool {
        self.cells.is_some()
    }

    /// The one for iteration `lane` of a row.
    ///
    /// # Safety
    /// The row comes from [`Chunk::rows`], with `laned` set if [`Self::is_laned`].
    #[inline(always)]
    pub unsafe fn get(&self, lane: usize) -> T {
        // SAFETY: no row is longer than the cells, and a `T` is `Copy`.
        unsafe {
            match &self.cells {
                Some(cells) => cells.get_unchecked(lane).assume_init_read(),
                None => std::ptr::read(&self.single),
            }
        }
    }

    /// Replaces what [`Self::get`] gives.
    ///
    /// # Safety
    /// As there.
    #[inline(always)]
    pub unsafe fn set(&mut self, lane: usize, value: T) {
        let Some(cells) = &mut self.cells else {
            self.single = value;
            return;
        };
        // LLVM makes a masked store of a lane that may keep its value, which takes several times
        // as long on AMD's processors. It cannot, once the bits pass through an unknown mask.
        // SAFETY: each float has the size of its integer, and no row is longer than the cells.
        unsafe {
            let value = if typeid::of::<T>() == typeid::of::<f32>() {
                transmute_copy(&(transmute_copy::<T, u32>(&value) ^ self.opaque_zero as u32))
            } else if typeid::of::<T>() == typeid::of::<f64>() {
                transmute_copy(&(transmute_copy::<T, u64>(&value) ^ self.opaque_zero))
            } else {
                value
            };
            cells.get_unchecked_mut(lane).write(value);
        }
    }

    /// Hands in the chunk's result.
    ///
    /// # Safety
    /// `chunk` made `self`.
    #[inline(always)]
    pub unsafe fn finish(self, chunk: &Chunk<'_>) {
        // SAFETY: the cells and the partial hold values of the reduction's type.
        unsafe {
            let result = match self.cells {
                Some(cells) => {
                    chunk.reductions[self.number].fold(cells.as_mut_ptr().cast(), cells.len());
                    cells[0].assume_init_read()
                }
                None => self.single,
            };
            let partial = chunk.partials[self.number].cast::<T>();
            partial.write_unaligned(result);
        }
    }
}
