//! Rows that an array of offsets marks out, as in a sparse matrix.
//!
//! A loop that fails the launch test is tried again as if such an array never decreased. If it then
//! passes, each launch looks at the array. So it does for counts that a scan adds up, which must
//! only be too small to make the total wrap.

use super::Footprint;
use super::symbolic::decode;
use super::walk::Walk;
use crate::dependence::Interval;
use crate::typed::{BufferId, ParamSource, Scalar, Space};

/// Offsets lie in here, so that no index made from one wraps.
const OFFSETS: Interval = Interval::new(0, (1 << 48) - 1);

/// An array whose entries must pass a test for a loop to be independent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offsets {
    /// Where it is.
    pub buffer: BufferId,
    ty: Scalar,
    name: String,
    /// No entry is negative or above this.
    most: i128,
    /// They never decrease. Otherwise they are counts.
    pub(super) ascends: bool,
}

impl Offsets {
    /// Tests the part of the buffer's `bytes` that a launch uses. An error is a clause for the user.
    pub fn test(&self, bytes: &[u8], footprint: &Footprint) -> Result<(), String> {
        let size = self.ty.size();
        let start = footprint.touched.start / size * size;
        let used = &bytes[start..footprint.touched.end];
        let most = self.most as u64;
        let flaw = match size {
            1 => first_flaw(used, most, self.ascends, |it| u8::from_le_bytes(it).into()),
            2 => first_flaw(used, most, self.ascends, |it| u16::from_le_bytes(it).into()),
            4 => first_flaw(used, most, self.ascends, |it| u32::from_le_bytes(it).into()),
            _ => first_flaw(used, most, self.ascends, u64::from_le_bytes),
        };
        let Some((at, bits)) = flaw else {
            return Ok(());
        };
        let (name, at) = (&self.name, start / size + at);
        let value = decode(self.ty, bits.into()).unwrap_or_default();
        Err(match bits > most {
            _ if !self.ascends => {
                format!("`{name}` holds {value} at {at}, so the scan may go back or wrap")
            }
            true => {
                format!("`{name}` holds {value} at {at}, which is no offset, so rows may overlap")
            }
            false => {
                format!("the offsets in `{name}` go back to {value} at {at}, so rows may overlap")
            }
        })
    }
}

impl Walk<'_> {
    /// The range that the entries of the constant `space` are taken to lie in, and whether they are
    /// taken to ascend. If nothing is taken for granted, notes what might be worth it.
    pub(super) fn premise(&mut self, space: Space, ty: Scalar) -> Option<(Interval, bool)> {
        let (Space::Buffer(buffer), true) = (space, ty.is_integer() && ty.bits() <= 64) else {
            return None;
        };
        let (record, range) = (
            &self.kernel.buffers[buffer.index()],
            Interval::of(ty).meet(OFFSETS),
        );
        let is_it = |it: &&Offsets| (it.buffer, it.ty) == (buffer, ty);
        if record.ascends {
            return Some((range, true));
        }
        if let Some(taken) = self.offsets.iter().find(is_it) {
            return Some((Interval::new(0, taken.most), taken.ascends));
        }
        if self.flow.shapes_from(self.kernel, space) && !self.suspects.iter().any(|it| is_it(&it)) {
            let limits = [(self.largest_count(), false), (Some(range.high), true)];
            self.suspects
                .extend(limits.into_iter().filter_map(|(most, ascends)| {
                    let (name, most) = (record.name.clone(), most?.min(range.high));
                    Some(Offsets {
                        buffer,
                        ty,
                        name,
                        most,
                        ascends,
                    })
                }));
        }
        None
    }

    /// What every iteration could add to the scanned counters a few times, if there are any.
    fn largest_count(&self) -> Option<i128> {
        let room = self
            .flow
            .scanned
            .iter()
            .map(|&it| Interval::of(self.ty(it)).high / 8)
            .min()?;
        let params = self.kernel.params.iter().zip(self.values.params);
        let trips = params.filter(|it| matches!(it.0.source, ParamSource::Trips(_)));
        Some(trips.fold(room, |room, (_, &trips)| room / trips.max(1) as i128))
    }
}

/// The position and the bits of the first number that is above `most`, or does not ascend.
fn first_flaw<const N: usize>(
    bytes: &[u8],
    most: u64,
    ascends: bool,
    read: impl Fn([u8; N]) -> u64,
) -> Option<(usize, u64)> {
    let entries = bytes.as_chunks::<N>().0;
    let first = read(*entries.first()?);
    let pairs = entries
        .iter()
        .zip(&entries[1..])
        .map(|(&a, &b)| (read(a), read(b)));
    let is_flaw = |&(last, number): &(u64, u64)| (number > most) | ascends & (number < last);
    // With no early exit, the usual case is vectorised.
    match (
        first > most,
        pairs.clone().fold(false, |any, it| any | is_flaw(&it)),
    ) {
        (true, _) => Some((0, first)),
        (_, true) => (1..)
            .zip(pairs)
            .find(|it| is_flaw(&it.1))
            .map(|(at, pair)| (at, pair.1)),
        _ => None,
    }
}
