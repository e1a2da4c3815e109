//! A stable radix sort, a byte at a time from the lowest, in kernel Rust.
//!
//! Each gang is one warp, with a run of the keys. A pass counts each gang's digits, scans the counts,
//! and moves the keys. To make its stores adjoin, a gang first sorts a tile in shared memory.

use super::{Array, scratch};
use crate::__private::sort::{AsPrimitive, is_signed};
use crate::DeviceType;

const DIGITS: usize = 256;
const LANES: usize = 32;
/// The keys that a gang sorts in shared memory at a time.
const TILE: usize = 1024;
/// The digits of one lane.
const EACH: usize = DIGITS / LANES;
const BINS: usize = DIGITS + DIGITS / LANES;
/// Enough to fill a GPU several times over, and few enough that their counts are soon scanned.
const MOST_GANGS: usize = 8192;

/// Which byte of the keys a pass sorts by. Counting from the least key saves passes, and sorts signs.
#[derive(Clone, Copy, acc::DeviceType)]
struct Pass {
    least: u64,
    shift: u32,
    /// How many keys a gang has.
    span: usize,
    gangs: usize,
}

/// Where a gang's tables have a digit. With the gaps, no two lanes' own digits share a bank.
#[acc::routine]
fn bin(digit: usize) -> usize {
    digit + digit / LANES
}

#[acc::routine]
fn digit<K: DeviceType + AsPrimitive<u64>>(key: K, pass: Pass) -> usize {
    (key.as_().wrapping_sub(pass.least) >> pass.shift) as u8 as usize
}

/// The keys in order and, with `PLACES`, where each of them was.
#[acc::offload]
pub(super) fn sort<K, const PLACES: bool>(mut keys: Array<K>) -> (Array<K>, Array<u32>)
where
    K: DeviceType + Ord + AsPrimitive<u64>,
{
    let count = keys.len();
    let span = count.div_ceil(MOST_GANGS).next_multiple_of(TILE).max(TILE);
    let gangs = count.div_ceil(span);
    let (mut later, mut starts) = (scratch(count), scratch(DIGITS * gangs));
    let [mut places, mut later_places] = [(); 2].map(|()| scratch(if PLACES { count } else { 0 }));
    let (mut least, mut most) = (u64::MAX, 0);
    // Flipping the sign bit gives signed keys the order of unsigned ones.
    let sign = if is_signed::<K>() { 1 << 63 } else { 0 };
    #[acc::parallel_loop(reduction(min: least), reduction(max: most))]
    for i in 0..count {
        let bits = keys[i].as_() ^ sign;
        least = least.min(bits);
        most = most.max(bits);
    }
    for shift in (0..=most.saturating_sub(least).checked_ilog2().unwrap_or(0)).step_by(8) {
        let pass = Pass {
            least: least ^ sign,
            shift,
            span,
            gangs,
        };
        find_starts(&keys, pass, &mut starts);
        scatter::<K, PLACES>(&keys, &places, pass, &starts, &mut later, &mut later_places);
        std::mem::swap(&mut keys, &mut later);
        std::mem::swap(&mut places, &mut later_places);
    }
    (keys, places)
}

/// Finds where each gang's first key with each digit goes.
#[acc::offload]
fn find_starts<K: DeviceType + AsPrimitive<u64>>(
    keys: &Array<K>,
    pass: Pass,
    starts: &mut Array<u32>,
) {
    #[acc::parallel_loop(gang)]
    for (gang, own) in keys.chunks(pass.span).enumerate() {
        let mut counts = [0u32; DIGITS];
        #[acc::for_loop(vector)]
        for &key in own {
            #[acc::atomic]
            counts[digit(key, pass)] += 1;
        }
        #[acc::for_loop(vector)]
        for (value, &count) in counts.iter().enumerate() {
            starts[value * pass.gangs + gang] = count;
        }
    }
    let mut total = 0;
    #[acc::parallel_loop(scan(+: total))]
    for start in starts.iter_mut() {
        let count = std::mem::replace(start, total);
        total += count;
    }
}

#[acc::offload]
fn scatter<K: DeviceType + AsPrimitive<u64>, const PLACES: bool>(
    keys: &Array<K>,
    places: &Array<u32>,
    pass: Pass,
    starts: &Array<u32>,
    later: &mut Array<K>,
    later_places: &mut Array<u32>,
) {
    // No two keys get one place, since the counts are those of these very keys.
    #[acc::parallel_loop(gang, vector_length = 32, unsafe(independent))]
    for (gang, own) in keys.chunks(pass.span).enumerate() {
        // For each digit: its next place in the result, and how many of the tile's keys have it.
        let mut next = [0u32; BINS];
        let mut counts = [0u32; BINS];
        // First a bit for each lane whose key has it, then how far its keys move from the tile.
        let mut marks = [0u32; BINS];
        // For each lane: first its digit and that digit's new count, then the sum of its own digits.
        let mut notes = [0u32; LANES];
        // For each key of the tile: its digit, and then how many before it have that digit.
        let mut ranks = [0u16; TILE];
        let mut sorted = [own[0]; TILE];
        let mut origins = [0u16; TILE];
        #[acc::for_loop(vector)]
        for value in 0..DIGITS {
            next[bin(value)] = starts[value * pass.gangs + gang];
        }
        for (number, tile) in own.chunks(TILE).enumerate() {
            let len = tile.len() as u32;
            // The places after the last key get the last digit, and so stay where they are.
            #[acc::for_loop(vector)]
            for at in 0..TILE {
                let value = digit(tile[at.min(tile.len() - 1)], pass);
                ranks[at] = if (at as u32) < len {
                    value as u16
                } else {
                    DIGITS as u16 - 1
                };
            }
            for row in 0..TILE / LANES {
                #[acc::for_loop(vector)]
                for lane in 0..LANES {
                    let value = ranks[row * LANES + lane] as u8;
                    #[acc::atomic]
                    marks[bin(value.into())] |= 1 << lane;
                }
                #[acc::for_loop(vector)]
                for lane in 0..LANES {
                    let value = ranks[row * LANES + lane] as u8;
                    let (peers, count) = (marks[bin(value.into())], counts[bin(value.into())]);
                    let rank = count.wrapping_add((peers & !(u32::MAX << lane)).count_ones());
                    ranks[row * LANES + lane] = rank as u16;
                    // The last of the peers updates the tables.
                    notes[lane] = if peers >> lane == 1 {
                        rank.wrapping_add(1) << 8 | u32::from(value)
                    } else {
                        0
                    };
                }
                #[acc::for_loop(vector, unsafe(independent))]
                for &note in &notes {
                    if note > 0 {
                        let at = bin(usize::from(note as u8));
                        (marks[at], counts[at]) = (0, note >> 8);
                    }
                }
            }
            #[acc::for_loop(vector)]
            for lane in 0..LANES {
                notes[lane] = (0..EACH).map(|it| counts[bin(lane * EACH + it)]).sum();
            }
            // Each count becomes the digit's first place in the tile.
            #[acc::for_loop(vector)]
            for lane in 0..LANES {
                let mut place: u32 = (0..LANES)
                    .map(|it| if it < lane { notes[it] } else { 0 })
                    .sum();
                for at in (0..EACH).map(|it| bin(lane * EACH + it)) {
                    let count = std::mem::replace(&mut counts[at], place);
                    marks[at] = next[at].wrapping_sub(place);
                    next[at] = next[at].wrapping_add(count);
                    place += count;
                }
            }
            #[acc::for_loop(vector, unsafe(independent))]
            for at in 0..TILE {
                let key = tile[at.min(tile.len() - 1)];
                if (at as u32) < len {
                    let first = counts[bin(digit(key, pass))] as usize;
                    let place = (first + usize::from(ranks[at])) % TILE;
                    sorted[place] = key;
                    if PLACES {
                        origins[place] = at as u16;
                    }
                }
            }
            #[acc::for_loop(vector, unsafe(independent))]
            for place in 0..TILE {
                if (place as u32) < len {
                    let key = sorted[place];
                    let to = marks[bin(digit(key, pass))].wrapping_add(place as u32) as usize;
                    later[to] = key;
                    if PLACES {
                        let from = gang * pass.span + number * TILE + usize::from(origins[place]);
                        later_places[to] = if pass.shift == 0 {
                            from as u32
                        } else {
                            places[from]
                        };
                    }
                }
            }
            #[acc::for_loop(vector)]
            for at in 0..BINS {
                (marks[at], counts[at]) = (0, 0);
            }
        }
    }
}
