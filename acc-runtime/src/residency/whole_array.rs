//! `fill`, `copy_from_slice` and their like, on the device.

use super::copies::Bytes;
use super::device_copy::Target;
use super::home::resolve;
use super::links::Intent;
use super::mirror::{Mirror, Prepared, Wanted};
use super::part::is_one_of;
use super::ranges::{self, Addresses};
use super::referent::Elements;
use super::uses::{Step, Use};
use crate::device::{self, Rows};
use crate::queues;
use crate::site::Site;
use crate::trace::Reason;
use acc_kernels::facts::Footprint;
use acc_kernels::typed::Ty;
use std::ptr::{copy_nonoverlapping, with_exposed_provenance, with_exposed_provenance_mut};

/// Whether no `Clone` of the user's has a part in cloning a `ty`.
pub(crate) fn clones_bitwise(ty: &Ty) -> bool {
    match ty {
        _ if let Some(id) = ty.user() => crate::reflect::seen::derives_clone(id),
        Ty::Scalar(_) | Ty::Char | Ty::Enum(..) => true,
        Ty::Array(element, _) => clones_bitwise(element),
        Ty::Optional(optional) => clones_bitwise(&optional.payload),
        Ty::Record(record) => record.fields.iter().all(|field| clones_bitwise(&field.ty)),
        _ => false,
    }
}

/// Plain elements in a mirror's charge, with any gaps between them.
struct Resident<'a> {
    elements: &'a Elements,
    mirror: Mirror,
    /// The array that they are a part of.
    array: Addresses,
    name: &'static str,
}

impl Resident<'_> {
    fn run(&self) -> &Addresses {
        &self.elements.bytes.hull
    }

    fn prepare(&self, on: Target<'_>, overwrites: bool) -> Option<Prepared> {
        let all = 0..self.run().len();
        let written = if overwrites { all.clone() } else { 0..0 };
        let footprint = Footprint {
            touched: all,
            overwritten: if self.elements.are_dense {
                written.clone()
            } else {
                0..0
            },
            written,
        };
        let wanted = Wanted::Part {
            run: self.run(),
            of: &self.array,
        };
        // SAFETY: the elements are plain data, and the call that this replaces borrows them.
        unsafe { self.mirror.prepare(on, self.name, wanted, &footprint) }
    }
}

impl Mirror {
    /// Counts what the device holds of `array` as current, with no upload.
    ///
    /// # Safety
    /// `array` is plain data that this mirror stands for. Unless the device shares the host's memory,
    /// kernels write each element before anything reads it.
    pub(crate) unsafe fn assume_on_device(&self, array: &Addresses, name: &str, site: Site) {
        let device = device::current();
        let queue = &queues::get(device, None);
        let footprint = Footprint {
            touched: 0..array.len(),
            overwritten: 0..array.len(),
            written: 0..0,
        };
        let wanted = Wanted::Part {
            run: array,
            of: array,
        };
        // SAFETY: the caller vouches for the bytes.
        let work = unsafe {
            self.prepare(
                Target {
                    device,
                    queue,
                    site,
                },
                name,
                wanted,
                &footprint,
            )
        };
        if let Some(work) = work {
            self.record(&work, queue, &work.overwritten);
        }
    }
}

impl Use<'_> {
    /// `place.fill(value)`. Says whether that is done, and else prepares for the call.
    #[inline]
    pub fn fill<T>(self, value: &T) -> bool {
        let is_done = (self.links.is_some() || self.managed().is_some())
            && self.fill_on_device(value).is_some();
        if !is_done {
            self.touch(Intent::Write);
        }
        is_done
    }

    /// `place.copy_from_slice(source)`, or if it `clones`, `clone_from_slice` or `assign`. Says
    /// whether that is done, and else prepares the place for the call.
    #[inline]
    pub fn copy_from(self, source: Use<'_>, clones: bool) -> bool {
        let is_done = (source.links.is_some() || source.managed().is_some())
            && self.copy_on_device(&source, clones).is_some();
        if !is_done {
            self.touch(Intent::Write);
        }
        is_done
    }

    fn fill_on_device<T>(&self, value: &T) -> Option<()> {
        let to = self
            .resident(true)
            .filter(|it| it.elements.type_id == typeid::of::<T>())?;
        let rows = match to.elements.are_dense {
            true => Rows::one(to.run().len()),
            false => to.elements.rows?,
        };
        let count = rows.width / size_of::<T>();
        self.on_device(|on| {
            let work = to.prepare(on, true)?;
            let element = std::ptr::from_ref(value);
            if on.device.shares_host_memory() {
                for start in rows.starts() {
                    let first = with_exposed_provenance_mut::<T>(to.run().start + start);
                    // SAFETY: these are elements, which the call borrows mutably, and they are `Copy`.
                    (0..count).for_each(|at| unsafe { first.add(at).write(element.read()) });
                }
            } else {
                // SAFETY: the mirror keeps the buffer until the work has ended. Padding is only copied.
                unsafe {
                    let bytes = std::slice::from_raw_parts(element.cast(), size_of::<T>());
                    on.queue.fill(work.address(), count, bytes);
                    let mut done = 1;
                    while done < rows.count {
                        let count = done.min(rows.count - done);
                        let next = work.address() + (done * rows.pitch) as u64;
                        on.queue.copy_rows(
                            work.address(),
                            Rows { count, ..rows },
                            next,
                            rows.pitch,
                        );
                        done += count;
                    }
                }
            }
            to.mirror
                .record(&work, on.queue, &work.overwritten)
                .then_some(())
        })
    }

    fn copy_on_device(&self, source: &Use<'_>, clones: bool) -> Option<()> {
        let (elements, from) = (self.seen()?.elements.as_ref()?, source.resident(clones)?);
        let kind = |it: &Elements| (it.type_id, it.shape);
        (kind(elements) == kind(from.elements)).then_some(())?;
        let (rows, target) = match (from.elements.rows?, elements.rows?) {
            (one, rows) if one.count == 1 => (
                Rows {
                    pitch: rows.width,
                    ..rows
                },
                rows,
            ),
            (rows, one) if one.count == 1 => (
                rows,
                Rows {
                    pitch: rows.width,
                    ..rows
                },
            ),
            (rows, target) => (rows.width == target.width).then_some((rows, target))?,
        };
        let Some(to) = self.resident(clones) else {
            (rows.count == 1).then_some(())?;
            return self.copy_to_host(&from, &elements.bytes.hull);
        };
        self.on_device(|on| {
            let (read, written) = (from.prepare(on, false)?, to.prepare(on, true)?);
            // SAFETY: the call borrows both, so they are apart, and each buffer lives until the
            // queue has finished.
            unsafe {
                if on.device.shares_host_memory() {
                    for (start, at) in rows.starts().zip(target.starts()) {
                        let source = with_exposed_provenance::<u8>(from.run().start + start);
                        let row = with_exposed_provenance_mut(to.run().start + at);
                        copy_nonoverlapping(source, row, rows.width);
                    }
                } else if rows.count == 1 {
                    on.queue.copy(read.address(), written.address(), rows.width);
                } else {
                    on.queue
                        .copy_rows(read.address(), rows, written.address(), target.pitch);
                }
            }
            if !from.mirror.record(&read, on.queue, &(0..0)) {
                device::raise(on.queue.finish().err());
            }
            to.mirror
                .record(&written, on.queue, &written.overwritten)
                .then_some(())
        })
    }

    /// The newer values go straight to `to`, since a shared reference may point at the source.
    fn copy_to_host(&self, from: &Resident<'_>, to: &Addresses) -> Option<()> {
        (self.managed().is_none() && from.mirror.is_stale(from.run())).then_some(())?;
        self.use_on_host(Intent::Write, None);
        // SAFETY: the call borrows both, and `to` mutably.
        unsafe {
            from.mirror
                .read_into(from.run(), to.start, self.expression.cause(Reason::Write))
        };
        Some(())
    }

    fn on_device<R>(&self, work: impl FnOnce(Target<'_>) -> R) -> R {
        let device = device::current();
        work(Target {
            device,
            queue: &queues::get(device, None),
            site: self.expression.site,
        })
    }

    fn resident(&self, clones: bool) -> Option<Resident<'_>> {
        let elements = self.seen()?.elements.as_ref()?;
        let Bytes { hull, .. } = &elements.bytes;
        let is_bitwise = |kernel_type: fn() -> Ty| !clones || clones_bitwise(&kernel_type());
        let is_plain = elements.are_numbers || elements.kernel_type.is_some_and(is_bitwise);
        (!hull.is_empty() && (is_plain || !clones)).then_some(())?;
        let mut array = if self.step == Step::Range {
            self.array.clone()
        } else {
            hull.clone()
        };
        let mut has_hull = false;
        let mirror = match self.managed() {
            Some(owner) => owner.is_present().then(|| owner.clone())?,
            None => {
                let list = self.links?.list.borrow();
                let link = resolve(&list, (self.path, ""), hull)?;
                has_hull = ranges::covers(&link.array, hull) && link.anchor.elements == *hull;
                array = link.array_around(&array).clone();
                link.mirror.clone()
            }
        };
        // The gaps of a view must belong to a resident array too.
        let has_gaps = !elements.are_dense && !has_hull;
        (is_plain && !has_gaps || mirror.covers(hull)).then_some(Resident {
            elements,
            mirror,
            array,
            name: self.expression.text,
        })
    }
}

/// The value of a call that has been done on the device.
///
/// # Panics
/// If that is not `()`.
#[inline]
pub fn unit<R>() -> R {
    assert!(is_one_of!(R: ()));
    // SAFETY: `R` is `()`.
    unsafe { std::mem::transmute_copy(&()) }
}
