//! The memory in which a device leaves what a kernel prints or pushes. Nothing is uploaded to it, and
//! only what was used comes back.

use crate::cpu::{Growing, Printout, Text};
use crate::device::{Allocation, Binding, Device, KernelPanic, Queue};
use crate::residency::Bindings;
use crate::site::Site;
use crate::trace::{self, Direction, Transfer};
use acc_kernels::typed::{Kernel, Message, Outlet, Piece};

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
        kernel: &'a Kernel,
        trips: &[usize],
        device: &'static dyn Device,
        site: Site,
    ) -> Self {
        let rooms = kernel.buffers.iter().enumerate().filter_map(|(buffer, record)| {
            let (name, outlet) = (&*record.name, record.outlet.as_ref()?);
            let bytes = match *outlet {
                _ if device.shares_host_memory() => 0,
                Outlet::Log(_) => Outlet::LOG_BYTES,
                Outlet::Items { bytes, .. } => trips.iter().fold(bytes, |all, &n| all.saturating_mul(n)),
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
        unsafe { bindings.queue().fill(address, 2, &[0; size_of::<u64>()]) };
        Some(Binding::Device {
            address,
            bytes: Outlet::HEADER_BYTES + room.bytes,
        })
    }

    pub(super) fn has_items(&self) -> bool {
        self.each
            .iter()
            .any(|it| matches!(it.outlet, Outlet::Items { .. }))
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
        let Some(
            room @ &Room {
                outlet: &Outlet::Items { bytes, is_full },
                ..
            },
        ) = room
        else {
            unreachable!("acc: {site}: `{name}` has no outlet");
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

/// The text of a [log](Outlet::Log).
fn read_log(mut log: &[u8], messages: &[Message]) -> Text {
    fn head(log: &mut &[u8]) -> Option<[usize; 2]> {
        let words = log.split_off(..16)?.as_chunks().0;
        Some([words[0], words[1]].map(|it| u64::from_le_bytes(it) as usize))
    }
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
