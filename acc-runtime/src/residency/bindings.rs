//! Gives one launch its arrays on the device.

use super::buffer::{Buffer, Label};
use super::copies::{Bytes, HostAccess, Position};
use super::device_copy::Target;
use super::home::Home;
use super::mirror::{Mirror, Prepared, Wanted};
use super::placement::Placement;
use super::ranges::{self, Addresses, Offsets};
use super::referent::addresses_of;
use crate::device::{Device, Edition, Queue, raise};
use crate::queues::{self, QueueId};
use crate::site::Site;
use crate::trace::{Cause, Direction, Reason};
use acc_kernels::facts::Footprint;
use smallvec::SmallVec;
use std::borrow::Cow;
use std::mem::MaybeUninit;
use std::sync::Arc;

/// An array as a kernel captures it: one run of host bytes.
#[derive(Clone, Copy)]
pub(crate) struct HostArray<'a> {
    /// The place, as the user wrote it.
    pub(crate) name: &'a str,
    /// Writable if the kernel may write it. For an owned array it may be stale.
    pub(crate) address: *mut u8,
    pub(crate) bytes: usize,
    pub(crate) home: Home<'a>,
    /// Set for the contents of a `Managed` or a global, and then `home` does not matter.
    pub(crate) owner: Option<&'a Mirror>,
}

impl<'a> HostArray<'a> {
    /// Whether a data region, a loan or an owner keeps it on the device between launches.
    #[inline]
    pub(crate) fn is_resident(&self) -> bool {
        self.owner.is_some() || self.home.link(&self.run()).is_some()
    }

    /// Tells whether these bytes of it change, if they are current on the device.
    pub(crate) fn edition(&self, bytes: &Offsets) -> Option<Edition> {
        let mirror = self
            .owner
            .or_else(|| Some(&self.home.link(&self.run())?.mirror))?;
        mirror.edition(&ranges::shifted(bytes, self.run().start))
    }

    /// Whether any mirror may have some of it.
    #[inline]
    pub(crate) fn is_linked(&self) -> bool {
        self.mirrors().next().is_some()
    }

    /// Whether a mirror has charge of the list that has `rows`.
    pub(crate) fn keeps_rows(&self, rows: &[Addresses]) -> bool {
        rows.iter()
            .find(|row| !row.is_empty())
            .is_some_and(|row| self.home.link(row).is_some())
    }

    /// Makes the host's bytes current, for host code that reads them and, if `writes`, changes them.
    #[inline]
    pub(crate) fn use_on_host(&self, writes: bool, site: Site) {
        self.use_parts_on_host(|| [Bytes::run(self.run())], writes, site);
    }

    /// As [`Self::use_on_host`], for a list or a view with gaps, whose bytes are those of `parts`.
    #[inline]
    pub(crate) fn use_parts_on_host<P: IntoIterator<Item = Bytes>>(
        &self,
        parts: impl Fn() -> P,
        writes: bool,
        site: Site,
    ) {
        let access = if writes {
            HostAccess::Write
        } else {
            HostAccess::Read
        };
        for mirror in self.mirrors().filter(|it| it.minds(access)) {
            for bytes in parts().into_iter().take_while(|_| mirror.minds(access)) {
                mirror.use_on_host(&bytes, access, Cause::new(site, Reason::OnCpu));
            }
        }
    }

    /// Its current values somewhere else, if they must not be downloaded to where a `&T` points.
    #[inline]
    pub(crate) fn snapshot(&self, site: Site) -> Option<Snapshot> {
        let run = self.run();
        let link = self
            .home
            .links()
            .find(|link| link.frozen && link.mirror.is_stale(&run))?;
        let mut room = Box::new_uninit_slice(self.bytes + Snapshot::ALIGNMENT);
        let start = room.as_mut_ptr().expose_provenance();
        // It is aligned as the array is.
        let offset = run.start.wrapping_sub(start) % Snapshot::ALIGNMENT;
        // SAFETY: the launch borrows the array, and the room is new.
        unsafe {
            link.mirror
                .read_into(&run, start + offset, Cause::new(site, Reason::OnCpu))
        };
        Some(Snapshot { room, offset })
    }

    #[inline]
    fn run(&self) -> Addresses {
        let start = self.address.expose_provenance();
        start..start + self.bytes
    }

    /// Every mirror that may have some of it.
    #[inline]
    fn mirrors(&self) -> impl Iterator<Item = &'a Mirror> {
        let linked = self.home.links().map(|link| &link.mirror);
        self.owner.into_iter().chain(linked)
    }
}

/// A copy of an array's current values in the host's memory.
pub(crate) struct Snapshot {
    room: Box<[MaybeUninit<u8>]>,
    offset: usize,
}

impl Snapshot {
    const ALIGNMENT: usize = 4096;

    /// Readable for the size of the array.
    pub(crate) fn address(&self) -> *mut u8 {
        self.room[self.offset..].as_ptr().cast_mut().cast()
    }
}

/// The arrays of one launch. It does not allocate when they are all resident and current.
pub(crate) struct Bindings<'a> {
    device: &'static dyn Device,
    queue: Arc<dyn Queue>,
    is_async: bool,
    site: Site,
    bound: SmallVec<[Bound<'a>; 8]>,
    /// What [`Self::bind_table`] has bound.
    tables: Vec<Arc<[u8]>>,
}

struct Bound<'a> {
    prepared: Prepared,
    /// Who has charge of the buffer once the launch has ended. Without, it serves one launch alone.
    mirror: Option<Cow<'a, Mirror>>,
    name: Cow<'a, str>,
    /// The host's bytes, for what must be copied back at once.
    host: Host<'a>,
}

enum Host<'a> {
    Array(Addresses),
    Rows(Cow<'a, [Addresses]>),
}

impl Host<'_> {
    fn placement(&self) -> Placement {
        match self {
            Self::Array(array) => Placement::of_array(array.clone()),
            Self::Rows(rows) => Placement::of_rows(rows),
        }
    }

    fn runs(&self) -> &[Addresses] {
        match self {
            Self::Array(array) => std::slice::from_ref(array),
            Self::Rows(rows) => rows,
        }
    }
}

impl<'a> Bindings<'a> {
    /// `queue` is the value of the `async` clause, if there is one.
    #[inline(always)]
    pub(crate) fn new(device: &'static dyn Device, queue: Option<QueueId>, site: Site) -> Self {
        Self {
            device,
            queue: queues::get(device, queue),
            is_async: queue.is_some(),
            site,
            bound: SmallVec::new(),
            tables: Vec::new(),
        }
    }

    /// The same bindings, borrowing nothing.
    pub(super) fn into_owned(mut self) -> Bindings<'static> {
        let bound = self.bound.drain(..).map(|bound| Bound {
            prepared: bound.prepared,
            mirror: bound.mirror.map(|it| Cow::Owned(it.into_owned())),
            name: bound.name.into_owned().into(),
            host: match bound.host {
                Host::Array(array) => Host::Array(array),
                Host::Rows(rows) => Host::Rows(rows.into_owned().into()),
            },
        });
        Bindings {
            device: self.device,
            queue: self.queue.clone(),
            is_async: self.is_async,
            site: self.site,
            bound: bound.collect(),
            tables: std::mem::take(&mut self.tables),
        }
    }

    /// The queue to launch on.
    pub(crate) fn queue(&self) -> &Arc<dyn Queue> {
        &self.queue
    }

    /// Makes the footprint current on the device, in order with other queues, and gives the device
    /// address of the array's byte 0.
    ///
    /// # Safety
    /// The array stays borrowed, mutably if it is written, until [`Self::finish`] returns.
    #[inline]
    pub(crate) unsafe fn bind(&mut self, array: HostArray<'a>, footprint: &Footprint) -> u64 {
        assert!(
            footprint.touched.end <= array.bytes || footprint.touched.is_empty(),
            "footprint too long"
        );
        // SAFETY: the caller vouches for the array.
        unsafe { self.bind_host(array, Host::Array(array.run()), footprint) }
    }

    /// As [`Self::bind`], for the rows of a list, which lie end to end on the device. The footprint
    /// counts bytes there, and the address and size of `list` do not matter.
    ///
    /// # Safety
    /// As for [`Self::bind`], and the provenance of the rows is exposed.
    pub(crate) unsafe fn bind_rows(
        &mut self,
        list: HostArray<'a>,
        rows: &'a [Addresses],
        footprint: &Footprint,
    ) -> u64 {
        // SAFETY: the caller vouches for the rows.
        unsafe { self.bind_host(list, Host::Rows(rows.into()), footprint) }
    }

    /// Gives the device address of `bytes`, which were computed from `list` and are only read. They
    /// stay on the device for as long as the list does.
    pub(crate) fn bind_table(&mut self, list: HostArray<'a>, bytes: &[u8]) -> u64 {
        let mirror = list.mirrors().find(|it| !it.is_closed());
        let table = mirror.map_or_else(|| bytes.into(), |it| it.table(bytes, self.site));
        let footprint = Footprint {
            touched: 0..bytes.len(),
            written: 0..0,
            overwritten: 0..0,
        };
        let (home, host) = (Home::UNTRACKED, Host::Array(addresses_of(&*table)));
        self.tables.push(table);
        // SAFETY: the bindings and the mirror each keep the table while they use it.
        unsafe {
            self.bind_host(
                HostArray {
                    home,
                    owner: mirror,
                    ..list
                },
                host,
                &footprint,
            )
        }
    }

    /// # Safety
    /// As for [`Self::bind`], of the bytes in `host`.
    #[inline]
    unsafe fn bind_host(
        &mut self,
        array: HostArray<'a>,
        host: Host<'a>,
        footprint: &Footprint,
    ) -> u64 {
        let Some(run) = host
            .runs()
            .iter()
            .find(|it| !it.is_empty() && !footprint.touched.is_empty())
        else {
            return 0;
        };
        let link = array
            .owner
            .is_none()
            .then(|| array.home.link(run))
            .flatten();
        let mirror = array.owner.or(link.map(|link| &link.mirror));
        let wanted = match &host {
            Host::Array(run) => Wanted::Part {
                run,
                of: link.map_or(run, |link| link.array_around(run)),
            },
            Host::Rows(rows) => Wanted::Rows(rows),
        };
        let is_other = |it: &&Mirror| mirror.is_none_or(|own| !own.is(it));
        for other in array.mirrors().filter(is_other) {
            self.take_off(other, &host, footprint);
        }
        // SAFETY: the caller vouches for the bytes, which a kernel uses and so are plain data.
        let prepared = mirror
            .and_then(|it| unsafe { it.prepare(self.target(), array.name, wanted, footprint) });
        if let Some(prepared) = prepared {
            return self.push(prepared, mirror, array.name, host);
        }
        mirror.inspect(|mirror| self.take_off(mirror, &host, footprint));
        // SAFETY: as above.
        let prepared = unsafe { self.prepare_alone(array.name, &host, footprint) };
        self.push(prepared, None, array.name, host)
    }

    /// Brings back what `mirror` has of bytes that this launch takes from the host.
    fn take_off(&self, mirror: &Mirror, host: &Host<'_>, footprint: &Footprint) {
        let access = if footprint.written.is_empty() {
            HostAccess::Read
        } else {
            HostAccess::Write
        };
        for run in host.runs().iter().take_while(|_| mirror.minds(access)) {
            mirror.use_on_host(
                &Bytes::run(run.clone()),
                access,
                Cause::requested(self.site),
            );
        }
    }

    /// # Safety
    /// What `footprint` reads of `host` is readable.
    unsafe fn prepare_alone(&self, name: &str, host: &Host<'_>, footprint: &Footprint) -> Prepared {
        let (work, overwritten) = Prepared::work(footprint, 0);
        let buffer = Buffer::new(self.device, work.touched.clone(), name, self.site);
        let needed: SmallVec<[Offsets; 2]> = work.touched_except(&overwritten).collect();
        let from = (&host.placement(), &needed[..]);
        // SAFETY: the caller vouches for the bytes.
        unsafe { buffer.transfer(Direction::Upload, &*self.queue, from, self.label(name)) };
        Prepared {
            buffer,
            at: Position { copy: 0, offset: 0 },
            work,
            overwritten,
            steady_at: None,
        }
    }

    #[inline]
    fn push(
        &mut self,
        prepared: Prepared,
        mirror: Option<&'a Mirror>,
        name: &'a str,
        host: Host<'a>,
    ) -> u64 {
        let address = prepared.address();
        self.bound.push(Bound {
            prepared,
            mirror: mirror.map(Cow::Borrowed),
            name: name.into(),
            host,
        });
        address
    }

    #[inline]
    fn target(&self) -> Target<'_> {
        Target {
            device: self.device,
            queue: &self.queue,
            site: self.site,
        }
    }

    fn label<'n>(&self, variable: &'n str) -> Label<'n> {
        Label {
            variable,
            site: self.site,
            cause: Cause::new(self.site, Reason::NotResident),
        }
    }

    /// Ends a launch: records what it wrote and copies back what is not resident. It waits if it
    /// copied, or if the kernel `may_panic` and is not `async`, and then raises the kernel's panic.
    /// Dropping the bindings instead, as a panic does, keeps the mirrors sound.
    pub(crate) fn finish(&mut self, may_panic: bool) {
        let (queue, is_async) = (&self.queue, self.is_async);
        self.bound.retain(|bound| {
            bound.prepared.work.may_panic = may_panic && is_async;
            !bound.record(queue, &bound.prepared.overwritten)
        });
        if self.bound.is_empty() && (is_async || !may_panic) {
            return;
        }
        let panic = self.queue.finish().err();
        for bound in std::mem::take(&mut self.bound) {
            let Prepared {
                buffer, at, work, ..
            } = bound.prepared;
            if !work.written.is_empty() {
                let written = [ranges::shifted(&work.written, at.offset.wrapping_neg())];
                let (to, label) = (
                    (&bound.host.placement(), &written[..]),
                    self.label(&bound.name),
                );
                // SAFETY: the array is still borrowed mutably.
                unsafe {
                    buffer.starting_at(at.offset).transfer(
                        Direction::Download,
                        &*self.queue,
                        to,
                        label,
                    )
                };
            }
        }
        raise(panic);
    }
}

impl Bound<'_> {
    /// Says whether a mirror has taken charge of the buffer.
    #[inline]
    fn record(&self, queue: &Arc<dyn Queue>, defined: &Offsets) -> bool {
        (self.mirror.as_ref()).is_some_and(|mirror| mirror.record(&self.prepared, queue, defined))
    }
}

impl Drop for Bindings<'_> {
    /// The kernel may have run in part or not at all, so it has defined nothing for sure.
    fn drop(&mut self) {
        if !self.bound.is_empty() {
            for bound in &self.bound {
                bound.record(&self.queue, &(0..0));
            }
            raise(self.queue.finish().err());
        }
    }
}
