//! A set of device copies, by the host addresses that they stand for. No address has two.

use super::device_copy::DeviceCopy;
use super::placement::Placement;
use super::ranges::{self, Addresses, EVERYTHING, Offsets};
use crate::device::KernelPanic;
use crate::trace::Cause;
use smallvec::SmallVec;
use std::collections::BTreeMap;

/// What host code does to bytes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum HostAccess {
    Read,
    Write,
    /// It may also move or free them.
    Free,
}

/// Host bytes: a run, or evenly spaced stripes of one.
#[derive(Clone)]
pub(crate) struct Bytes {
    pub(crate) hull: Addresses,
    /// The width of a stripe, and the distance from its start to the next one's.
    pub(crate) stripes: Option<(usize, usize)>,
    /// They are one element, and these go along once single elements have become too many.
    pub(crate) element_of: Option<Addresses>,
}

impl Bytes {
    pub(crate) const ALL: Self = Self::run(EVERYTHING);

    #[inline]
    pub(crate) const fn run(hull: Addresses) -> Self {
        Self {
            hull,
            stripes: None,
            element_of: None,
        }
    }

    fn runs(&self) -> impl Iterator<Item = Addresses> {
        let whole = self.hull.len().max(1);
        let (width, pitch) = self.stripes.unwrap_or((whole, whole));
        (self.hull.clone().step_by(pitch)).map(move |start| start..start + width)
    }
}

/// Which copy an address belongs to, and its offset there.
#[derive(Clone, Copy)]
pub(super) struct Position {
    pub(super) copy: usize,
    pub(super) offset: usize,
}

#[derive(Default)]
pub(super) struct Copies {
    slots: Vec<Option<DeviceCopy>>,
    vacant: Vec<usize>,
    /// The end and the position of each run of each copy, by its start.
    runs: BTreeMap<usize, (usize, Position)>,
    /// How many copies have newer values than the host, and how many have any.
    pub(super) ahead: usize,
    pub(super) filled: usize,
    /// The first panic that a wait found. It is raised once the set is consistent again.
    pub(super) panic: Option<KernelPanic>,
}

impl Copies {
    pub(super) fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    pub(super) fn any(&self, test: impl Fn(&DeviceCopy) -> bool) -> bool {
        self.slots.iter().flatten().any(test)
    }

    /// Where `run` starts, if one run of one copy covers it.
    #[inline]
    pub(super) fn covering(&self, run: &Addresses) -> Option<Position> {
        let (start, &(end, Position { copy, offset })) = match self.runs.len() {
            1 => self.runs.first_key_value(),
            _ => self.runs.range(..=run.start).next_back(),
        }?;
        (*start <= run.start && run.end <= end).then(|| Position {
            copy,
            offset: offset + (run.start - start),
        })
    }

    /// Where `rows` start, if they lie end to end in one copy.
    pub(super) fn with_rows(&self, rows: &[Addresses]) -> Option<Position> {
        let at = self.covering(rows.iter().find(|row| !row.is_empty())?)?;
        let placement = &self.slots[at.copy].as_ref()?.placement;
        placement.has_rows(at.offset, rows).then_some(at)
    }

    /// The address, the copy and the offsets of each piece that the copies have of `run`.
    pub(super) fn pieces(&self, run: Addresses) -> impl Iterator<Item = (usize, usize, Offsets)> {
        let first = self.runs.range(..=run.start).next_back();
        let from = first.map_or(run.start, |(start, _)| *start);
        let reached = self.runs.range(from..run.end.max(from));
        reached.filter_map(move |(&start, &(end, at))| {
            let part = ranges::common(&run, &(start..end));
            (!part.is_empty()).then(|| {
                (
                    part.start,
                    at.copy,
                    ranges::shifted(&part, at.offset.wrapping_sub(start)),
                )
            })
        })
    }

    /// Each copy that has some of `bytes`, with those offsets in ascending order.
    fn select(&self, bytes: &Bytes) -> Vec<(usize, SmallVec<[Offsets; 1]>)> {
        if bytes.hull == EVERYTHING {
            let used = (0..self.slots.len()).filter(|copy| self.slots[*copy].is_some());
            return used.map(|copy| (copy, [EVERYTHING].into())).collect();
        }
        let mut pieces = Vec::from_iter(bytes.runs().flat_map(|run| self.pieces(run)));
        pieces.sort_by_key(|(_, copy, piece)| (*copy, piece.start));
        let of_one = |same: &[(usize, usize, Offsets)]| {
            (same[0].1, same.iter().map(|it| it.2.clone()).collect())
        };
        pieces.chunk_by(|a, b| a.1 == b.1).map(of_one).collect()
    }

    #[inline]
    pub(super) fn get(&self, copy: usize) -> Option<&DeviceCopy> {
        self.slots.get(copy)?.as_ref()
    }

    /// Edits a copy, if it is still there.
    #[inline]
    pub(super) fn edit<R>(
        &mut self,
        copy: usize,
        edit: impl FnOnce(&mut DeviceCopy) -> R,
    ) -> Option<R> {
        /// Counts the copy again, also when a lack of memory unwinds.
        struct Counted<'a>(&'a mut DeviceCopy, &'a mut usize, &'a mut usize);
        impl Drop for Counted<'_> {
            #[inline]
            fn drop(&mut self) {
                *self.1 += usize::from(self.0.host_is_behind());
                *self.2 += usize::from(self.0.device_has_values());
            }
        }
        let copy = self.slots.get_mut(copy)?.as_mut()?;
        self.ahead -= usize::from(copy.host_is_behind());
        self.filled -= usize::from(copy.device_has_values());
        let counted = Counted(copy, &mut self.ahead, &mut self.filled);
        let result = edit(counted.0);
        if let Some(panic) = counted.0.take_panic() {
            self.panic.get_or_insert(panic);
        }
        Some(result)
    }

    /// Calls `each` for every piece of `run` that a copy has.
    pub(super) fn edit_run(
        &mut self,
        run: &Addresses,
        mut each: impl FnMut(&mut DeviceCopy, &Offsets),
    ) {
        for (copy, pieces) in self.select(&Bytes::run(run.clone())) {
            self.edit(copy, |copy| {
                pieces.iter().for_each(|piece| each(copy, piece))
            });
        }
    }

    /// Prepares for host code, and says whether that took values off the device.
    pub(super) fn use_on_host(&mut self, bytes: &Bytes, access: HostAccess, cause: Cause) -> bool {
        let (selected, writes) = (self.select(bytes), access > HostAccess::Read);
        for (copy, pieces) in &selected {
            if access == HostAccess::Free {
                self.evict(*copy, cause);
                continue;
            }
            let is_too_slow = self.edit(*copy, |copy| {
                // The rows of a list are as costly to move one by one as elements are.
                let is_small = bytes.element_of.is_some() || copy.placement.array().is_none();
                let is_too_slow = is_small && copy.is_one_too_many(&pieces[0], writes);
                let pieces = match is_too_slow && copy.placement.array().is_none() {
                    true => &[EVERYTHING][..],
                    false => pieces,
                };
                copy.fetch(pieces, cause);
                if writes {
                    copy.invalidate(pieces);
                }
                is_too_slow
            });
            if let (Some(true), Some(array)) = (is_too_slow, &bytes.element_of) {
                self.use_on_host(&Bytes::run(array.clone()), access, cause);
            }
        }
        writes && !selected.is_empty()
    }

    /// Adds a copy, after bringing home and removing those that have any of its addresses.
    pub(super) fn insert(&mut self, copy: DeviceCopy, cause: Cause) -> usize {
        for (run, _) in copy.placement.runs() {
            while let Some((_, other, _)) = { self.pieces(run.clone()).next() } {
                self.evict(other, cause);
            }
        }
        let slot = self.vacant.pop().unwrap_or(self.slots.len());
        self.slots
            .resize_with(self.slots.len().max(slot + 1), || None);
        for (run, offset) in copy.placement.runs() {
            let at = Position {
                copy: slot,
                offset: *offset,
            };
            self.runs.insert(run.start, (run.end, at));
        }
        self.ahead += usize::from(copy.host_is_behind());
        self.filled += usize::from(copy.device_has_values());
        self.slots[slot] = Some(copy);
        slot
    }

    fn remove(&mut self, slot: usize) -> Option<DeviceCopy> {
        let copy = self.slots[slot].take()?;
        for (run, _) in copy.placement.runs() {
            self.runs.remove(&run.start);
        }
        self.ahead -= usize::from(copy.host_is_behind());
        self.filled -= usize::from(copy.device_has_values());
        self.vacant.push(slot);
        Some(copy)
    }

    fn evict(&mut self, slot: usize, cause: Cause) {
        self.edit(slot, |copy| {
            copy.fetch(&[EVERYTHING], cause);
            copy.release();
        });
        self.remove(slot);
    }

    /// Takes out the arrays that lie wholly in `run`. What else has some of it goes to the host.
    pub(super) fn split_off(&mut self, run: &Addresses, cause: Cause) -> Self {
        let mut taken = Self::default();
        for (slot, _) in self.select(&Bytes::run(run.clone())) {
            let array = self.slots[slot]
                .as_ref()
                .and_then(|it| it.placement.array());
            if array.is_some_and(|array| ranges::covers(run, array)) {
                taken.extend(self.remove(slot), cause);
            }
        }
        self.use_on_host(&Bytes::run(run.clone()), HostAccess::Write, cause);
        taken
    }

    /// Follows the arrays in `from`, whose bytes are about to move to the address `to`.
    pub(super) fn follow_move(&mut self, from: &Addresses, to: usize, cause: Cause) {
        if self.pieces(from.clone()).next().is_none() {
            return;
        }
        for mut copy in self.split_off(from, cause).slots.into_iter().flatten() {
            if let Some(array) = copy.placement.array() {
                copy.placement =
                    Placement::of_array(ranges::shifted(array, to.wrapping_sub(from.start)));
            }
            self.insert(copy, cause);
        }
    }

    pub(super) fn append(&mut self, mut other: Self, cause: Cause) {
        let panic = self.panic.take().or(other.panic.take());
        match self.is_empty() {
            true => *self = other,
            false => self.extend(other.slots.into_iter().flatten(), cause),
        }
        self.panic = panic.or(self.panic.take());
    }

    fn extend(&mut self, copies: impl IntoIterator<Item = DeviceCopy>, cause: Cause) {
        for copy in copies {
            self.insert(copy, cause);
        }
    }
}
