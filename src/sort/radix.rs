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

/// What a gang knows of one digit.
#[derive(Clone, Copy, acc::DeviceType)]
#[repr(align(8))]
struct Bin {
    /// A bit for each lane whose key has it.
    lanes: u32,
    /// How many keys of the tile's earlier rows have it.
    count: u32,
}

impl Bin {
    const EMPTY: Self = Self { lanes: 0, count: 0 };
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
    let span = count.div_ceil(MOST_GANGS).next_multiple_of(TILE).max(TILE);
    let gangs = count.div_ceil(span);
    let (mut later, mut starts) = (scratch(count), scratch(DIGITS * gangs));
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
        // For each digit: its next place in the result, and how far that is from its place in the tile.
        let mut next = [0u32; DIGITS];
        let mut distance = [0u32; DIGITS];
        let mut bins = [Bin::EMPTY; DIGITS];
        let mut sums = [0u32; LANES];
        // For each lane: its digit, and the digit's new count if no later lane has it.
        let mut values = [0u8; LANES];
        let mut counts = [0u32; LANES];
        // For each key of the tile: its digit, and then how many before it have that digit.
        let mut ranks = [0u16; TILE];
        let mut sorted = [own[0]; TILE];
        let mut origins = [0u16; TILE];
        #[acc::for_loop(vector)]
        for value in 0..DIGITS {
            next[value] = starts[value * pass.gangs + gang];
        }
        for (number, tile) in own.chunks(TILE).enumerate() {
            // The places after the last key get the last digit, and so stay where they are.
            #[acc::for_loop(vector)]
            for at in 0..TILE {
                let value = digit(tile[at.min(tile.len() - 1)], pass);
                ranks[at] = if at < tile.len() {
                    value as u16
                } else {
                    DIGITS as u16 - 1
                };
            }
            for row in 0..TILE / LANES {
                #[acc::for_loop(vector)]
                for lane in 0..LANES {
                    values[lane] = ranks[row * LANES + lane] as u8;
                    #[acc::atomic]
                    bins[usize::from(values[lane])].lanes |= 1 << lane;
                }
                #[acc::for_loop(vector)]
                for lane in 0..LANES {
                    let Bin { lanes, count } = bins[usize::from(values[lane])];
                    let rank = count.wrapping_add((lanes & !(u32::MAX << lane)).count_ones());
                    ranks[row * LANES + lane] = rank as u16;
                    counts[lane] = if lanes >> lane == 1 {
                        rank.wrapping_add(1)
                    } else {
                        0
                    };
                }
                #[acc::for_loop(vector, unsafe(independent))]
                for lane in 0..LANES {
                    if counts[lane] > 0 {
                        bins[usize::from(values[lane])] = Bin {
                            lanes: 0,
                            count: counts[lane],
                        };
                    }
                }
            }
            #[acc::for_loop(vector)]
            for lane in 0..LANES {
                sums[lane] = bins[lane * EACH..][..EACH].iter().map(|it| it.count).sum();
            }
            // Each count becomes the digit's first place in the tile.
            #[acc::for_loop(vector)]
            for lane in 0..LANES {
                let mut place: u32 = (0..LANES)
                    .map(|it| if it < lane { sums[it] } else { 0 })
                    .sum();
                for value in (0..EACH).map(|it| lane * EACH + it) {
                    let count = std::mem::replace(&mut bins[value].count, place);
                    distance[value] = next[value].wrapping_sub(place);
                    next[value] = next[value].wrapping_add(count);
                    place += count;
                }
            }
            #[acc::for_loop(vector, unsafe(independent))]
            for at in 0..TILE {
                let key = tile[at.min(tile.len() - 1)];
                if at < tile.len() {
                    let place =
                        (bins[digit(key, pass)].count as usize + usize::from(ranks[at])) % TILE;
                    sorted[place] = key;
                    if PLACES {
                        origins[place] = at as u16;
                    }
                }
            }
            #[acc::for_loop(vector, unsafe(independent))]
            for place in 0..TILE {
                if place < tile.len() {
                    let key = sorted[place];
                    let to = distance[digit(key, pass)].wrapping_add(place as u32) as usize;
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
            for bin in &mut bins {
                *bin = Bin::EMPTY;
            }
        }
    }
}
