//! The memory in which a device leaves what a kernel prints or pushes. Nothing is uploaded to it, and
//! only what was used comes back.

use crate::cpu::{Growing, Printout, Text};
use crate::device::{Allocation, Binding, Device, KernelPanic, Plan, Queue};
use crate::reflect::Structure;
use crate::residency::Bindings;
use crate::site::Site;
use crate::trace::{self, Direction, Transfer};
use acc_kernels::typed::{Local, Message, Outlet, Piece};

const HEAD_BYTES: usize = 2 * size_of::<u64>();
/// The room for rows whose length has no known bound.
const MOST_UNBOUNDED_BYTES: usize = 1 << 30;

/// Those of one launch.
pub(super) struct Outlets<'a> {
    each: Vec<Room<'a>>,
    device: &'static dyn Device,
    site: Site,
}

struct Room<'a> {
    buffer: usize,
    name: &'a str,
    outlet: &'a Outlet,
    /// Its size after the header.
    bytes: usize,
    memory: Box<dyn Allocation>,
}

impl<'a> Outlets<'a> {
    #[inline]
    pub(super) fn new(
        plan: &'a Plan,
        trips: &[usize],
        device: &'static dyn Device,
        site: Site,
    ) -> Self {
        let rooms = plan.instance.kernel.buffers.iter().enumerate().filter_map(|(buffer, record)| {
            let (name, outlet) = (&*record.name, record.outlet.as_ref()?);
            let bytes = match *outlet {
                _ if device.shares_host_memory() => 0,
                Outlet::Log(_) => Outlet::LOG_BYTES,
                Outlet::Items { bytes, .. } => trips.iter().fold(bytes, |all, &n| all.saturating_mul(n)),
                Outlet::Rows { .. } => room_for_rows(plan, trips, device),
            };
            let memory = device.allocate(bytes.min(isize::MAX as usize / 2) + Outlet::HEADER_BYTES);
            let memory = memory.unwrap_or_else(|error| {
                panic!(
                    "acc: {site}: out of device memory for `{name}`, which needs room for what every \
                     iteration may add: {bytes} bytes asked for, {} bytes free",
                    error.free_bytes
                )
            });
            Some(Room { buffer, name, outlet, bytes, memory })
        });
        Self {
            each: rooms.collect(),
            device,
            site,
        }
    }

    /// The empty memory for buffer number `buffer`, if that is an outlet.
    pub(super) fn bind(&self, buffer: usize, bindings: &Bindings<'_>) -> Option<Binding> {
        let room = self.each.iter().find(|it| it.buffer == buffer)?;
        let address = room.memory.address();
        // SAFETY: the memory starts with the header, and `print` waits before it is freed.
        unsafe {
            bindings.queue().fill(address, 2, &[0; size_of::<u64>()]);
            if let Outlet::Rows { .. } = room.outlet {
                let second = address + size_of::<u64>() as u64;
                (bindings.queue()).fill(second, 1, &(room.bytes as u64).to_le_bytes());
            }
        }
        Some(Binding::Device {
            address,
            bytes: Outlet::HEADER_BYTES + room.bytes,
        })
    }

    pub(super) fn has_items(&self) -> bool {
        self.each
            .iter()
            .any(|it| !matches!(it.outlet, Outlet::Log(_)))
    }

    /// Waits for a kernel that has outlets, and prints its log even if it has panicked.
    pub(super) fn print(
        &self,
        queue: &dyn Queue,
        submitted: Result<(), KernelPanic>,
    ) -> Result<(), KernelPanic> {
        if self.each.is_empty() {
            return submitted;
        }
        let outcome = submitted.and(queue.finish());
        for room in &self.each {
            if let Outlet::Log(messages) = room.outlet {
                let [used, dropped] = room.header(queue);
                let mut log = vec![0; room.bytes.min(used as usize)];
                // SAFETY: the log has room for what is fetched.
                unsafe { self.fetch(queue, room, log.as_mut_ptr(), log.len()) };
                let mut text = read_log(&log, messages);
                text.dropped = dropped;
                Printout::new(self.site).add(0, text);
            }
        }
        outcome
    }

    /// Adds to a `Vec` what the finished kernel has pushed to it.
    pub(super) fn append(&self, queue: &dyn Queue, tail: &dyn Growing) {
        let (name, site) = (tail.name(), self.site);
        let room = self.each.iter().find(|it| it.name == name);
        let (room, bytes, is_full) = match room.map(|it| (it, it.outlet)) {
            Some((room, &Outlet::Items { bytes, is_full })) => (room, bytes, is_full),
            Some((room, &Outlet::Rows { bytes })) => {
                return self.append_rows(queue, room, bytes, tail);
            }
            _ => unreachable!("acc: {site}: `{name}` has no outlet"),
        };
        let used = if is_full {
            room.bytes
        } else {
            room.bytes.min(room.header(queue)[0] as usize)
        };
        let Some(to) = tail.try_reserve(0..used / bytes) else {
            panic!("acc: {site}: out of memory for `{name}`");
        };
        // SAFETY: the `Vec` has room for these items, and the kernel has written each of them.
        unsafe {
            self.fetch(queue, room, to, used);
            tail.fill(0..used / bytes);
        }
        tail.commit();
    }

    /// `element` is the size of the rows' elements.
    fn append_rows(&self, queue: &dyn Queue, room: &Room<'_>, element: usize, tail: &dyn Growing) {
        let (name, site, used) = (room.name, self.site, room.header(queue)[0] as usize);
        let (
            Structure::Pointer {
                make: Some(make), ..
            },
            stride,
        ) = tail.item()
        else {
            panic!("acc: {site}: a GPU can add only `Vec`s to `{name}`");
        };
        assert!(
            used <= room.bytes,
            "acc: {site}: out of device memory for the rows of `{name}`: {used} bytes needed, {} set aside",
            room.bytes
        );
        let (mut records, mut rows) = (vec![0; used], Vec::new());
        // SAFETY: `records` has room for what is fetched.
        unsafe { self.fetch(queue, room, records.as_mut_ptr(), used) };
        let mut rest = &records[..];
        while let Some([iteration, len]) = head(&mut rest) {
            rows.push((iteration, rest.as_ptr(), len));
            rest = &rest[(len * element).next_multiple_of(HEAD_BYTES)..];
        }
        rows.sort_unstable();
        let Some(to) = tail.try_reserve(0..rows.len()) else {
            panic!("acc: {site}: out of memory for `{name}`");
        };
        // SAFETY: the `Vec` has room for these rows, whose elements the kernel has written.
        unsafe {
            for (number, &(_, elements, len)) in rows.iter().enumerate() {
                make(to.add(number * stride), elements, len);
            }
            tail.fill(0..rows.len());
        }
        tail.commit();
    }

    /// # Safety
    /// `to` is writable for `bytes`, which the room has.
    unsafe fn fetch(&self, queue: &dyn Queue, room: &Room<'_>, to: *mut u8, bytes: usize) {
        let transfer = Transfer {
            direction: Direction::Download,
            variable: room.name,
            site: self.site,
            bytes,
            cause: trace::Cause::requested(self.site),
            device: self.device.kind(),
        };
        let from = room.memory.address() + Outlet::HEADER_BYTES as u64;
        if bytes > 0 {
            // SAFETY: the caller's promise.
            trace::transfer(transfer, || unsafe { queue.download(from, to, bytes) });
        }
    }
}

impl Room<'_> {
    fn header(&self, queue: &dyn Queue) -> [u64; 2] {
        let mut words = [0; 2];
        // SAFETY: the memory starts with two words.
        unsafe {
            queue.download(
                self.memory.address(),
                words.as_mut_ptr().cast(),
                size_of_val(&words),
            )
        };
        words
    }
}

/// The most that the rows of a launch can take, or as much of that as the device has.
fn room_for_rows(plan: &Plan, trips: &[usize], device: &dyn Device) -> usize {
    let longest = plan.facts.local_bytes.iter().flatten().max();
    let longest = longest.map_or(0, |&it| it as usize);
    let record = HEAD_BYTES + longest.next_multiple_of(HEAD_BYTES);
    let all = trips.iter().fold(record, |all, &n| all.saturating_mul(n));
    let all = match longest == Local::MOST_GROWN_BYTES {
        true => all.min(MOST_UNBOUNDED_BYTES),
        false => all.min(isize::MAX as usize / 2),
    };
    let probe = device.allocate(all + Outlet::HEADER_BYTES);
    probe.map_or_else(|error| error.free_bytes / 2, |_| all)
}

/// Takes the two numbers that start a record.
fn head(records: &mut &[u8]) -> Option<[usize; 2]> {
    let words = records.split_off(..HEAD_BYTES)?.as_chunks().0;
    Some([words[0], words[1]].map(|it| u64::from_le_bytes(it) as usize))
}

/// The text of a [log](Outlet::Log).
fn read_log(mut log: &[u8], messages: &[Message]) -> Text {
    let mut records = Vec::new();
    while let Some([iteration, number @ (1..)]) = head(&mut log) {
        let message = &messages[number - 1];
        let pieces = message.pieces.iter().filter_map(|piece| match piece {
            Piece::Text(text) => Some(text.clone()),
            Piece::Value(formatter) => {
                let [bytes, sizes] = head(&mut log)?;
                let value = &log.split_off(..bytes.next_multiple_of(16))?[..bytes];
                Some(formatter.0(value, [sizes as u32 as usize, sizes >> 32]))
            }
        });
        records.push((iteration, message.stream, pieces.collect::<String>()));
    }
    // An iteration's own records are in order already.
    records.sort_by_key(|(iteration, ..)| *iteration);
    let mut text = Text::default();
    records
        .iter()
        .for_each(|(_, stream, said)| text.add(*stream, said));
    text
}
