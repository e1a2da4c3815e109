//! The device copies of all that one clause, one `Managed` value or one global holds.

use super::buffer::Buffer;
use super::copies::{Bytes, Copies, HostAccess, Position};
use super::device_copy::{DeviceCopy, Target};
use super::pending::Work;
use super::placement::Placement;
use super::ranges::{self, Addresses, EVERYTHING, Offsets};
use crate::device::{self, Edition, Queue, raise};
use crate::mutex::lock;
use crate::site::Site;
use crate::trace::{Cause, Reason};
use acc_kernels::facts::Footprint;
use std::collections::VecDeque;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

/// How many tables of row offsets and the like a mirror keeps for later launches.
const TABLES: usize = 32;

/// A shared handle on the device copies of one place.
#[derive(Clone, Default)]
pub struct Mirror(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    /// A bit for each [`HostAccess`] that has work to do, so that the others take no lock.
    digest: AtomicU8,
    /// `exit_data!` has taken it off the device, or its region has ended.
    absent: AtomicBool,
    /// How many `enter_data!` have had no `exit_data!` yet.
    entries: AtomicUsize,
    /// Changes whenever one of its arrays may be freed or given away.
    generation: AtomicUsize,
    /// How many launches on the CPU are using it through its owner.
    holds: AtomicUsize,
    /// Counts the edits of the state, each before it begins.
    edits: AtomicUsize,
    /// The clause that made it.
    clause: Option<Clause>,
}

/// What a mirror knows of the data clause that made it.
pub(super) struct Clause {
    /// The place, if that is one array. A copy of anything else takes the name that a kernel uses.
    pub(super) array: Option<&'static str>,
    pub(super) site: Site,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) copies: Copies,
    /// What the data clauses name, and so what is worth allocating.
    pub(super) named: Addresses,
    /// Its arrays may have other names by now, so `create` must not discard them.
    pub(super) is_renamed: bool,
    /// The host code that last took values off the device.
    last_write: Option<Cause>,
    tables: VecDeque<Arc<[u8]>>,
}

/// Host bytes that work on the device needs.
#[derive(Clone, Copy)]
pub(super) enum Wanted<'a> {
    /// `run`, and the array that it is a part of.
    Part {
        run: &'a Addresses,
        of: &'a Addresses,
    },
    /// Rows that lie end to end on the device.
    Rows(&'a [Addresses]),
}

/// Work on one copy, between [`Mirror::prepare`] and [`Mirror::record`].
pub(super) struct Prepared {
    pub(super) buffer: Buffer,
    /// Where the bytes that were wanted start.
    pub(super) at: Position,
    pub(super) work: Work,
    pub(super) overwritten: Offsets,
    /// The mirror's count of edits, if the work needs no record as long as that stays.
    pub(super) steady_at: Option<usize>,
}

impl Prepared {
    /// `footprint` counts from `at`.
    #[inline]
    pub(super) fn work(footprint: &Footprint, offset: usize) -> (Work, Offsets) {
        let work = Work {
            touched: ranges::shifted(&footprint.touched, offset),
            written: ranges::shifted(&footprint.written, offset),
            may_panic: false,
        };
        (work, ranges::shifted(&footprint.overwritten, offset))
    }

    /// The device address of the first byte that was wanted.
    #[inline]
    pub(super) fn address(&self) -> u64 {
        self.buffer.address_of(self.at.offset)
    }
}

/// The locked state. A failure such as a lack of memory unwinds only while that is consistent.
struct Open<'a>(MutexGuard<'a, State>, &'a AtomicU8);

impl Drop for Open<'_> {
    #[inline]
    fn drop(&mut self) {
        let copies = &self.0.copies;
        let digest = u8::from(copies.ahead > 0) << HostAccess::Read as u8
            | u8::from(copies.filled > 0) << HostAccess::Write as u8
            | u8::from(!copies.is_empty()) << HostAccess::Free as u8;
        self.1.store(digest, Ordering::Release);
    }
}

impl Mirror {
    /// The mirror that a value's reflection names as its owner.
    #[inline]
    pub(crate) fn of(owner: Option<&crate::reflect::Owner>) -> Option<&Self> {
        owner.map(|it| it.downcast_ref().expect("only mirrors own values"))
    }

    pub(super) fn of_clause(clause: Clause) -> Self {
        Self(Arc::new(Shared {
            clause: Some(clause),
            ..Shared::default()
        }))
    }

    /// Edits the state, and then raises the panic of any kernel that this waited for.
    #[inline]
    pub(super) fn edit<R>(&self, edit: impl FnOnce(&mut State) -> R) -> R {
        let mut open = Open(lock(&self.0.state), &self.0.digest);
        self.0.edits.fetch_add(1, Ordering::SeqCst);
        let (result, panic) = (edit(&mut open.0), open.0.copies.panic.take());
        drop(open);
        raise(panic);
        result
    }

    #[inline]
    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Tells mirrors apart.
    #[inline]
    pub(super) fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    #[inline]
    pub(super) fn is_present(&self) -> bool {
        !self.0.absent.load(Ordering::Relaxed)
    }

    /// Whether its region has ended, so that no link to it counts any more.
    #[inline]
    pub(super) fn is_closed(&self) -> bool {
        self.0.clause.is_some() && !self.is_present()
    }

    #[inline]
    pub(super) fn set_present(&self, present: bool) {
        self.0.absent.store(!present, Ordering::Relaxed);
    }

    #[inline]
    pub(super) fn generation(&self) -> usize {
        self.0.generation.load(Ordering::Relaxed)
    }

    pub(super) fn next_generation(&self) {
        self.0.generation.fetch_add(1, Ordering::Relaxed);
    }

    /// Counts an `enter_data!`.
    pub(super) fn enter(&self) {
        self.0.entries.fetch_add(1, Ordering::Relaxed);
    }

    /// Counts an `exit_data!`, and says whether no `enter_data!` is left open.
    pub(super) fn exit(&self, finalize: bool) -> bool {
        let fewer = |open: usize| Some(if finalize { 0 } else { open.saturating_sub(1) });
        let before = (self.0.entries).fetch_update(Ordering::Relaxed, Ordering::Relaxed, fewer);
        finalize || before.is_ok_and(|open| open <= 1)
    }

    /// Whether host code that makes `access` has anything to do here.
    #[inline]
    pub(crate) fn minds(&self, access: HostAccess) -> bool {
        self.0.digest.load(Ordering::Acquire) >> access as u8 & 1 != 0
    }

    /// Turns its owner's hooks off, for a launch on the CPU that has made its values current.
    pub(crate) fn hold(&self) -> impl Drop {
        struct Held<'a>(&'a AtomicUsize);
        impl Drop for Held<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(1, Ordering::Release);
            }
        }
        self.0.holds.fetch_add(1, Ordering::Release);
        Held(&self.0.holds)
    }

    #[inline]
    pub(crate) fn is_held(&self) -> bool {
        self.0.holds.load(Ordering::Acquire) > 0
    }

    /// Whether a device with memory of its own has some of it.
    pub(crate) fn is_elsewhere(&self) -> bool {
        self.edit(|state| state.copies.any(DeviceCopy::is_elsewhere))
    }

    /// Whether `run` lies in one copy. Its bytes are plain data then, since a kernel has used them.
    pub(super) fn covers(&self, run: &Addresses) -> bool {
        self.minds(HostAccess::Free) && self.edit(|it| it.copies.covering(run).is_some())
    }

    /// Whether the device has newer values of some of `run`.
    pub(super) fn is_stale(&self, run: &Addresses) -> bool {
        let mut is_stale = false;
        if self.minds(HostAccess::Read) {
            self.edit(|it| {
                (it.copies).edit_run(run, |copy, piece| is_stale |= copy.is_stale(piece))
            });
        }
        is_stale
    }

    pub(super) fn edition(&self, run: &Addresses) -> Option<Edition> {
        self.edit(|state| {
            let Position { copy, offset } = state.copies.covering(run)?;
            (state.copies).edit(copy, |it| it.edition(offset..offset + run.len()))?
        })
    }

    /// Prepares for host code that makes `access` to `bytes`.
    #[inline]
    pub(crate) fn use_on_host(&self, bytes: &Bytes, access: HostAccess, cause: Cause) {
        if self.minds(access) {
            self.edit(|state| {
                if state.copies.use_on_host(bytes, access, cause) {
                    state.last_write = Some(cause);
                }
            });
        }
    }

    /// Copies the current values of `run` to `address`, and leaves the host's bytes of `run` alone.
    ///
    /// # Safety
    /// `run` is readable, and `address` is writable for as many other bytes. Both are exposed.
    pub(super) unsafe fn read_into(&self, run: &Addresses, address: usize, cause: Cause) {
        self.edit(|state| {
            let (from, to) = (
                with_exposed_provenance::<u8>(run.start),
                with_exposed_provenance_mut(address),
            );
            // SAFETY: the caller vouches for both, and the lock keeps downloads out.
            unsafe { from.copy_to_nonoverlapping(to, run.len()) };
            for (start, copy, piece) in Vec::from_iter(state.copies.pieces(run.clone())) {
                // SAFETY: the piece lies in the run.
                let fetch = |copy: &mut DeviceCopy| unsafe {
                    copy.fetch_to(&piece, address + (start - run.start), cause)
                };
                state.copies.edit(copy, fetch);
            }
        });
    }

    /// Gives up the device's values of `run`, newer or not.
    pub(super) fn discard(&self, run: &Addresses) {
        if self.minds(HostAccess::Write) {
            self.edit(|state| state.copies.edit_run(run, DeviceCopy::discard));
        }
    }

    /// Prepares for host code that replaces all that it holds.
    pub(crate) fn clear(&self, cause: Cause) {
        self.discard(&EVERYTHING);
        self.use_on_host(&Bytes::ALL, HostAccess::Free, cause);
    }

    /// Takes everything off the device, copying back what is newer there.
    pub(super) fn close(&self, site: Site) {
        self.set_present(false);
        self.use_on_host(&Bytes::ALL, HostAccess::Free, self.opening(site));
    }

    /// Why arrays move when it is opened or closed.
    fn opening(&self, site: Site) -> Cause {
        match &self.0.clause {
            Some(clause) => Cause::new(clause.site, Reason::Region),
            None => Cause::new(site, Reason::NewOwner),
        }
    }

    /// Makes `footprint` of the bytes that are `wanted` current on the device, in order with other
    /// queues. It finds nothing only if rows overlap.
    ///
    /// # Safety
    /// All that is wanted is plain data that this mirror stands for, with exposed provenance.
    #[inline]
    pub(super) unsafe fn prepare(
        &self,
        on: Target<'_>,
        name: &str,
        wanted: Wanted<'_>,
        footprint: &Footprint,
    ) -> Option<Prepared> {
        self.set_present(true);
        if let Wanted::Part { run, .. } = wanted
            && let Some(prepared) = self.steady(on, run, footprint)
        {
            return Some(prepared);
        }
        self.edit(|state| {
            let cause = state.last_write.unwrap_or(self.opening(on.site));
            let found = match wanted {
                Wanted::Part { run, .. } => state.copies.covering(run),
                Wanted::Rows(rows) => state.copies.with_rows(rows),
            };
            let at = found.or_else(|| self.add_copy(state, name, wanted, cause))?;
            let (work, overwritten) = Prepared::work(footprint, at.offset);
            // SAFETY: the caller vouches for the bytes.
            let prepare =
                |copy: &mut DeviceCopy| unsafe { copy.prepare(on, &work, &overwritten, cause) };
            Some(Prepared {
                buffer: state.copies.edit(at.copy, prepare)?,
                at,
                work,
                overwritten,
                steady_at: None,
            })
        })
    }

    /// As [`Self::prepare`], where that would change nothing.
    #[inline]
    fn steady(&self, on: Target<'_>, run: &Addresses, footprint: &Footprint) -> Option<Prepared> {
        let state = lock(&self.0.state);
        let at = state.copies.covering(run)?;
        let (work, overwritten) = Prepared::work(footprint, at.offset);
        let buffer = state.copies.get(at.copy)?.steady_buffer(on.queue, &work)?;
        device::same(buffer.device, on.device).then(|| Prepared {
            buffer: buffer.clone(),
            at,
            work,
            overwritten,
            steady_at: Some(self.0.edits.load(Ordering::SeqCst)),
        })
    }

    #[cold]
    fn add_copy(
        &self,
        state: &mut State,
        name: &str,
        wanted: Wanted<'_>,
        cause: Cause,
    ) -> Option<Position> {
        let (placement, offset, named) = match wanted {
            Wanted::Part { run, of } => {
                let named =
                    ranges::shifted(&ranges::common(&state.named, of), of.start.wrapping_neg());
                (Placement::of_array(of.clone()), run.start - of.start, named)
            }
            Wanted::Rows(rows) if ranges::are_disjoint(rows) => (Placement::of_rows(rows), 0, 0..0),
            Wanted::Rows(_) => return None,
        };
        let name = self
            .0
            .clause
            .as_ref()
            .and_then(|it| it.array)
            .unwrap_or(name);
        let copy = state
            .copies
            .insert(DeviceCopy::new(name, placement, named), cause);
        Some(Position { copy, offset })
    }

    /// Records work that is on `queue` and has defined `defined`. Says whether the buffer is still
    /// this mirror's.
    #[inline]
    pub(super) fn record(
        &self,
        done: &Prepared,
        queue: &Arc<dyn Queue>,
        defined: &Offsets,
    ) -> bool {
        if !done.work.may_panic && done.steady_at == Some(self.0.edits.load(Ordering::SeqCst)) {
            return true;
        }
        let record = |copy: &mut DeviceCopy| copy.record(&done.buffer, queue, &done.work, defined);
        self.edit(|state| state.copies.edit(done.at.copy, record)) == Some(true)
    }

    /// Bytes equal to `bytes`, at an address that stays the same from launch to launch.
    pub(super) fn table(&self, bytes: &[u8], site: Site) -> Arc<[u8]> {
        self.edit(|state| {
            let known = state.tables.iter().position(|it| **it == *bytes);
            let table = known.and_then(|at| state.tables.remove(at));
            let table = table.unwrap_or_else(|| bytes.into());
            state.tables.push_front(table.clone());
            for old in state.tables.drain(state.tables.len().min(TABLES)..) {
                let old = Bytes::run(super::addresses_of(&*old));
                state
                    .copies
                    .use_on_host(&old, HostAccess::Free, Cause::requested(site));
            }
            table
        })
    }

    /// Takes out all its copies, for the mirror of the place that their owner moves to.
    pub(super) fn take_copies(&self, site: Site) -> Copies {
        self.edit(|state| {
            for table in std::mem::take(&mut state.tables) {
                let table = Bytes::run(super::addresses_of(&*table));
                state
                    .copies
                    .use_on_host(&table, HostAccess::Free, Cause::requested(site));
            }
            std::mem::take(&mut state.copies)
        })
    }

    /// Clones `array` on both sides. `on_host` gives the clone and its address, while no other thread
    /// can download to the array.
    pub(crate) fn duplicate<C>(
        &self,
        array: &Addresses,
        on_host: impl FnOnce() -> (C, usize),
        site: Site,
    ) -> Option<(C, Self)> {
        let duplicate = |copy: &mut DeviceCopy| {
            (copy.placement.array() == Some(array)).then(|| {
                let (clone, start) = on_host();
                (
                    clone,
                    copy.duplicate(Placement::of_array(start..start + array.len()), site),
                )
            })
        };
        let (clone, copy) = self.edit(|state| {
            state
                .copies
                .edit(state.copies.covering(array)?.copy, duplicate)?
        })?;
        let mirror = Self::default();
        mirror.edit(|state| state.copies.insert(copy, Cause::requested(site)));
        Some((clone, mirror))
    }
}
