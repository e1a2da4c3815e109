//! Values that lie scattered on the host, and side by side on a device.

use super::ByteSpan;
use crate::reflect::Owner;
use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::ops::Range;

/// Values of one type at equal distances.
#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    /// Null for values that an absent variant would hold.
    pub(super) address: *mut u8,
    pub(super) count: usize,
    pub(super) stride: usize,
    /// The length, if the one value is a slice.
    pub(super) len: usize,
    pub(super) writable: bool,
    pub(crate) owner: Option<&'a Owner>,
}

/// The values of some runs, and room for a dense copy of them.
pub(crate) struct Column<'a> {
    pub(crate) runs: Vec<Run<'a>>,
    element_bytes: usize,
    bytes: usize,
    /// Until it is gathered into, it costs no page of memory.
    staging: Box<[MaybeUninit<UnsafeCell<u128>>]>,
}

impl<'a> Run<'a> {
    /// Each value by itself.
    pub(super) fn each(self) -> impl Iterator<Item = Run<'a>> {
        (0..self.count).map(move |number| Self {
            count: 1,
            ..self.shifted(number * self.stride)
        })
    }

    /// What lies `offset` bytes into each value.
    pub(super) fn shifted(self, offset: usize) -> Self {
        match self.address.is_null() {
            true => self,
            false => Self {
                address: self.address.wrapping_add(offset),
                ..self
            },
        }
    }
}

impl<'a> Column<'a> {
    pub(super) fn new(runs: Vec<Run<'a>>, element_bytes: usize) -> Self {
        let count: usize = runs.iter().map(|run| run.count).sum();
        Self::with_room(runs, element_bytes, count * element_bytes)
    }

    /// Numbers that the host does not hold anywhere else.
    pub(super) fn of_numbers(numbers: &[usize]) -> Self {
        let column = Self::with_room(Vec::new(), size_of::<usize>(), size_of_val(numbers));
        // SAFETY: the room is that of the numbers.
        unsafe {
            (column.address().cast::<usize>())
                .copy_from_nonoverlapping(numbers.as_ptr(), numbers.len())
        };
        column
    }

    fn with_room(runs: Vec<Run<'a>>, element_bytes: usize, bytes: usize) -> Self {
        let staging = Box::new_uninit_slice(bytes.div_ceil(size_of::<u128>()));
        Self {
            runs,
            element_bytes,
            bytes,
            staging,
        }
    }

    fn address(&self) -> *mut u8 {
        UnsafeCell::raw_get(self.staging.as_ptr().cast::<UnsafeCell<u128>>()).cast()
    }

    /// The host's addresses of the values, in the order of the copy. An absent value has none.
    pub(crate) fn rows(&self) -> Vec<Range<usize>> {
        let mut rows = Vec::with_capacity(self.runs.len());
        let mut add = |run: Run<'_>| {
            let start = run.address.expose_provenance();
            rows.push(start..start + run.count * self.element_bytes);
        };
        for &run in self.runs.iter().filter(|run| !run.address.is_null()) {
            match run.stride == self.element_bytes {
                true => add(run),
                false => run.each().for_each(&mut add),
            }
        }
        rows
    }

    /// Whether each value lies in the host's memory, and in no `Managed`.
    pub(crate) fn is_all_rows(&self) -> bool {
        (self.runs.iter())
            .all(|run| run.owner.is_none() && (run.count == 0 || !run.address.is_null()))
    }

    /// The dense copy.
    pub(crate) fn span(&self) -> ByteSpan {
        ByteSpan {
            address: self.address(),
            bytes: self.bytes,
            element_bytes: self.element_bytes,
            dense: true,
        }
    }

    /// Brings these bytes of the copy up to date.
    ///
    /// # Safety
    /// The runs may be read.
    pub(crate) unsafe fn gather(&self, bytes: &Range<usize>) {
        // SAFETY: each piece lies in a run and in the copy.
        self.each_piece(bytes, |host, copy, bytes| unsafe {
            match host.is_null() {
                true => copy.write_bytes(0, bytes),
                false => copy.copy_from_nonoverlapping(host, bytes),
            }
        });
    }

    /// Stores these bytes of the copy in the runs.
    ///
    /// # Safety
    /// The runs may be written, and the bytes were gathered.
    pub(crate) unsafe fn scatter(&self, bytes: &Range<usize>) {
        self.each_piece(bytes, |host, copy, bytes| {
            if !host.is_null() {
                // SAFETY: each piece lies in a run and in the copy.
                unsafe { host.copy_from_nonoverlapping(copy, bytes) };
            }
        });
    }

    /// Visits what is contiguous of `wanted`: on the host, in the copy, and its size.
    fn each_piece(&self, wanted: &Range<usize>, visit: impl Fn(*mut u8, *mut u8, usize)) {
        let (size, mut start) = (self.element_bytes, 0);
        let piece = |run: Run<'_>, at: usize, bytes: usize| {
            let (from, to) = (at.max(wanted.start), (at + bytes).min(wanted.end));
            if from < to {
                visit(
                    run.shifted(from - at).address,
                    self.address().wrapping_add(from),
                    to - from,
                );
            }
        };
        for &run in self.runs.iter().take_while(|_| !wanted.is_empty()) {
            match run.stride == size {
                true => piece(run, start, run.count * size),
                false => {
                    (run.each().zip(0..)).for_each(|(one, k)| piece(one, start + k * size, size))
                }
            }
            start += run.count * size;
        }
    }
}
