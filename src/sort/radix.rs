//! A stable radix sort, a byte at a time from the lowest, in kernel Rust.
//!
//! Each gang is one warp, with a run of the keys. A pass counts each gang's digits, scans the counts,
//! and moves the keys. To make its stores adjoin, a gang first sorts a tile in shared memory.

use super::{Array, scratch};
use crate::__private::sort::{AsPrimitive, is_signed};
use crate::DeviceType;

const DIGITS: usize = 256;
const LANES: usize = 32;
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

#[acc::routine]
fn digit<K: DeviceType + AsPrimitive<u64>>(key: K, pass: Pass) -> usize {
    (key.as_().wrapping_sub(pass.least) >> pass.shift) as u8 as usize
}

/// The keys in order and, with `PLACES`, where each of them was.
#[acc::offload]
pub(super) fn sort<K, const PLACES: bool, const TILE: usize>(
    mut keys: Array<K>,
) -> (Array<K>, Array<u32>)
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
        scatter::<K, PLACES, TILE>(&keys, &places, pass, &starts, &mut later, &mut later_places);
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
fn scatter<K: DeviceType + AsPrimitive<u64>, const PLACES: bool, const TILE: usize>(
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
        // For each digit: its next place in the result and in the tile, and the distance between those.
        let (mut next, mut in_tile, mut distance) =
            ([0u32; DIGITS], [0u32; DIGITS], [0u32; DIGITS]);
        // For each digit, the lanes whose key has it.
        let mut peers = [0u32; DIGITS];
        let mut sums = [0u32; LANES];
        let (mut sorted, mut origins) = ([own[0]; TILE], [0u16; TILE]);
        #[acc::for_loop(vector)]
        for value in 0..DIGITS {
            next[value] = starts[value * pass.gangs + gang];
        }
        for (number, tile) in own.chunks(TILE).enumerate() {
            #[acc::for_loop(vector)]
            for &key in tile {
                #[acc::atomic]
                in_tile[digit(key, pass)] += 1;
            }
            #[acc::for_loop(vector)]
            for lane in 0..LANES {
                sums[lane] = in_tile[lane * EACH..][..EACH].iter().sum();
            }
            #[acc::for_loop(vector)]
            for lane in 0..LANES {
                let mut place: u32 = sums[..lane].iter().sum();
                for value in lane * EACH..(lane + 1) * EACH {
                    let count = std::mem::replace(&mut in_tile[value], place);
                    distance[value] = next[value].wrapping_sub(place);
                    next[value] += count;
                    place += count;
                }
            }
            for (round, row) in tile.chunks(LANES).enumerate() {
                #[acc::for_loop(vector)]
                for (lane, &key) in row.iter().enumerate() {
                    #[acc::atomic]
                    peers[digit(key, pass)] |= 1 << lane;
                }
                #[acc::for_loop(vector, unsafe(independent))]
                for (lane, &key) in row.iter().enumerate() {
                    let value = digit(key, pass);
                    let earlier = (peers[value] & !(u32::MAX << lane)).count_ones();
                    let place = (in_tile[value] + earlier) as usize % TILE;
                    sorted[place] = key;
                    if PLACES {
                        origins[place] = (round * LANES + lane) as u16;
                    }
                }
                #[acc::for_loop(vector)]
                for &key in row {
                    #[acc::atomic]
                    in_tile[digit(key, pass)] += 1;
                    #[acc::atomic]
                    peers[digit(key, pass)] = 0;
                }
            }
            #[acc::for_loop(vector, unsafe(independent))]
            for (place, &key) in sorted[..tile.len()].iter().enumerate() {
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
            #[acc::for_loop(vector)]
            for count in &mut in_tile {
                *count = 0;
            }
        }
    }
}
