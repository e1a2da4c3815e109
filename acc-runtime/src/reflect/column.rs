//! Values that lie scattered on the host, and side by side on a device.

use super::ByteSpan;
use crate::reflect::Owner;
use std::cell::{OnceCell, UnsafeCell};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;
use std::rc::Rc;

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

/// The values of some runs, with what a launch asks of them all.
pub(super) struct Scattered<'a> {
    pub(super) runs: Vec<Run<'a>>,
    pub(super) element_bytes: usize,
    pub(super) count: usize,
    pub(super) writable: bool,
    /// The runs are equally long.
    pub(super) is_even: bool,
    has_owners: bool,
    has_absent: bool,
    rows: OnceCell<Vec<Range<usize>>>,
}

/// Scattered values, and room for a dense copy of them.
pub(crate) struct Column<'a> {
    values: Rc<Scattered<'a>>,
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

impl<'a> Scattered<'a> {
    /// This exposes the provenance of the runs.
    pub(super) fn new(runs: Vec<Run<'a>>, element_bytes: usize) -> Self {
        let len = runs.first().map_or(0, |run| run.count);
        let mut all = Self {
            runs: Vec::new(),
            element_bytes,
            count: 0,
            writable: true,
            is_even: true,
            has_owners: false,
            has_absent: false,
            rows: OnceCell::new(),
        };
        for run in &runs {
            all.count += run.count;
            all.writable &= run.writable;
            all.is_even &= run.count == len;
            all.has_owners |= run.owner.is_some();
            all.has_absent |= run.address.expose_provenance() == 0 && run.count > 0;
        }
        Self { runs, ..all }
    }

    fn find_rows(&self) -> Vec<Range<usize>> {
        let mut rows = Vec::with_capacity(self.runs.len());
        let mut add = |run: Run<'_>| {
            let start = run.address.addr();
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
}

impl<'a> Column<'a> {
    pub(super) fn new(values: Rc<Scattered<'a>>) -> Self {
        let bytes = values.count * values.element_bytes;
        Self::with_room(values, bytes)
    }

    /// Numbers that the host does not hold anywhere else.
    pub(super) fn of_numbers(numbers: &[usize]) -> Self {
        let column = Self::with_room(
            Scattered::new(Vec::new(), size_of::<usize>()).into(),
            size_of_val(numbers),
        );
        // SAFETY: the room is that of the numbers.
        unsafe {
            (column.address().cast::<usize>())
                .copy_from_nonoverlapping(numbers.as_ptr(), numbers.len())
        };
        column
    }

    fn with_room(values: Rc<Scattered<'a>>, bytes: usize) -> Self {
        let staging = Box::new_uninit_slice(bytes.div_ceil(size_of::<u128>()));
        Self {
            values,
            bytes,
            staging,
        }
    }

    fn address(&self) -> *mut u8 {
        UnsafeCell::raw_get(self.staging.as_ptr().cast::<UnsafeCell<u128>>()).cast()
    }

    /// The host's addresses of the values, in the order of the copy. An absent value has none.
    pub(crate) fn rows(&self) -> &[Range<usize>] {
        self.values.rows.get_or_init(|| self.values.find_rows())
    }

    pub(crate) fn runs(&self) -> &[Run<'a>] {
        &self.values.runs
    }

    /// The `Managed`s that hold any of the values.
    pub(crate) fn owners(&self) -> impl Iterator<Item = &'a Owner> {
        let runs = self.runs().iter().take_while(|_| self.values.has_owners);
        runs.filter_map(|run| run.owner)
    }

    /// Whether each value lies in the host's memory, and in no `Managed`.
    pub(crate) fn is_all_rows(&self) -> bool {
        !self.values.has_owners && !self.values.has_absent
    }

    /// The dense copy.
    pub(crate) fn span(&self) -> ByteSpan {
        ByteSpan {
            address: self.address(),
            bytes: self.bytes,
            element_bytes: self.values.element_bytes,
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
        let (size, mut start) = (self.values.element_bytes, 0);
        let piece = |run: Run<'_>, at: usize, bytes: usize| {
            let (from, to) = (at.max(wanted.start), (at + bytes).min(wanted.end));
            if from < to {
                visit(
                    ptr::with_exposed_provenance_mut(run.shifted(from - at).address.addr()),
                    self.address().wrapping_add(from),
                    to - from,
                );
            }
        };
        for &run in self.values.runs.iter().take_while(|_| !wanted.is_empty()) {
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
