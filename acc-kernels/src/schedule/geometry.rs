//! The size of the grid, and the numbers that go with it.

use super::locals::{Scratch, bytes_per_block};
use super::routes::Records;
use super::survey::{AccessKind, Survey};
use super::{GROUP, Mapping, Route, Schedule, Setting, TICKETS, Variant, WARP, teams};
use crate::typed::{Kernel, Reduction, Stmt};

/// CUDA's limit on a grid's first dimension.
const MOST_BLOCKS: u64 = i32::MAX as u64;

/// How many times over a grid fills the GPU when each block has a fixed cost. With more than one
/// wave, the blocks that do not fit at first do not leave the GPU half empty at the end.
const WAVES: u64 = 4;

/// The same, for a kernel that writes arrays as well. Blocks that live long drift apart, and then
/// no longer meet their neighbours' data in the cache.
const WAVES_WHEN_WRITING: u64 = 16;

/// The iterations of a split loop that each lane should have at least.
const TRIPS_PER_PART: u64 = 16;

/// The bytes that each value of a partial result takes in the workspace.
pub fn slot_bytes(kernel: &Kernel, reductions: &[Reduction]) -> u64 {
    let accumulators = reductions.iter().flat_map(|it| &it.accumulators);
    let sizes = accumulators.map(|it| kernel.registers[it.index()].ty.size() as u64);
    sizes.fold(4, u64::max)
}

fn partial_bytes(kernel: &Kernel, reductions: &[Reduction], extra_slots: u64) -> u64 {
    let slots: usize = reductions.iter().map(|it| it.accumulators.len()).sum();
    (slots as u64 + extra_slots) * slot_bytes(kernel, reductions)
}

pub(super) fn complete(
    survey: &Survey<'_>,
    mut variant: Variant,
    scratch: &[Scratch],
    records: &[Records],
) -> Schedule {
    let (kernel, machine) = (survey.kernel, survey.request.machine);
    let skew = matches!(variant.mapping, Mapping::Rows(_)).then(|| skew(survey));
    let (radices, units) = numbering(survey, &variant.mapping, skew.flatten());
    let mut settings = vec![
        (Setting::Units, units),
        (Setting::Iterations, survey.iterations),
    ];
    settings.extend(skew.map(|skew| (Setting::Skew, skew.unwrap_or(0))));
    let teams_per_block = u64::from(variant.block / variant.team);
    let wave = machine.threads.div_ceil(variant.block.into());
    let writes = survey.request.summary.buffers.iter().any(|it| it.written);
    let waves = if writes { WAVES_WHEN_WRITING } else { WAVES };
    let has_partials = (variant.buffers.iter()).any(|it| matches!(it, Route::Partial(_)));
    let limits = [
        survey.request.gangs.map(|gangs| gangs as u64),
        (!survey.reductions.is_empty()).then_some((waves * wave).min(TICKETS / 2 * GROUP)),
        has_partials.then_some(wave),
        (machine.scratch_bytes).checked_div(bytes_per_block(scratch, variant.block)),
        (!scratch.is_empty()).then_some(wave),
    ];
    let limit = limits.into_iter().flatten().min();
    let needed = units.div_ceil(teams_per_block);
    let mut blocks = needed.min(limit.unwrap_or(needed)).clamp(1, MOST_BLOCKS);
    variant.strides = limit.is_some() || blocks < needed;
    // The groups' own results take at most as much again.
    let mut workspace = 2 * blocks * partial_bytes(kernel, survey.reductions, 0);

    let can_split = !variant.strides && survey.iterations <= TICKETS;
    let split = split(survey, &variant, WAVES * wave / blocks).filter(|_| can_split);
    variant.split = variant.split.filter(|_| split.is_some());
    if let Some((parts, reductions)) = split {
        settings.push((Setting::Parts, parts));
        blocks *= parts;
        // The extra slot says whether the part has failed.
        workspace = survey.iterations * parts * partial_bytes(kernel, reductions, 1);
    }

    let threads = blocks * u64::from(variant.block);
    variant.small_nest = [units, survey.iterations, threads].map(|it| it < 1 << 30) == [true; 3];
    for (depth, &radix) in radices.iter().enumerate().skip(1) {
        settings.push((Setting::Radix(depth), radix));
        if variant.small_nest {
            let shift = 31 + radix.next_power_of_two().ilog2();
            settings.push((Setting::Magic(depth), (1u64 << shift).div_ceil(radix)));
            settings.push((Setting::Shift(depth), shift.into()));
        }
    }
    for it in scratch {
        workspace = workspace.next_multiple_of(256);
        settings.push((Setting::ScratchStart(it.local), workspace));
        settings.push((Setting::ScratchPitch(it.local), it.pitch));
        workspace += threads / u64::from(it.lanes) * it.pitch;
    }
    for it in records {
        settings.push((Setting::RecordStart(it.buffer), it.start as u64));
        for (depth, &step) in it.steps.iter().enumerate() {
            settings.push((Setting::RecordStep(it.buffer, depth), step as u64));
        }
    }
    if variant.block > WARP && (variant.team > WARP || !survey.reductions.is_empty()) {
        variant.exchange = Some(variant.take_shared(8 * variant.block));
    }
    let values;
    (variant.settings, values) = settings.into_iter().unzip();
    Schedule {
        variant,
        blocks: blocks as u32,
        settings: values,
        workspace_bytes: workspace,
    }
}

/// How far to shift long rows so that each warp stores whole cache lines. Memory takes much longer
/// over a line that two warps each write a part of.
fn skew(survey: &Survey<'_>) -> Option<u64> {
    let [.., row, column] = *survey.loops else {
        return None;
    };
    (*survey.trips.last()? >= 8 * u64::from(WARP)).then_some(())?;
    let accesses = survey.accesses(&survey.kernel.body).into_iter();
    let mut stores = accesses.filter(|it| it.kind == AccessKind::Store);
    stores.find_map(|store| {
        let (size, (_, offset)) = (store.ty.size() as i64, survey.in_buffer(store)?);
        (offset.coefficient(column.register) == size && offset.coefficient(row.register) % 32 == 0)
            .then(|| (offset.constant / size).rem_euclid(WARP.into()) as u64)
    })
}

/// The radix of each loop in the numbering of units or iterations, and the number of units.
fn numbering(survey: &Survey<'_>, mapping: &Mapping, skew: Option<u64>) -> (Vec<u64>, u64) {
    let mut radices = survey.trips.clone();
    let product = |radices: &[u64]| {
        radices
            .iter()
            .fold(1, |all: u64, &it| all.saturating_mul(it))
    };
    let units = match *mapping {
        Mapping::Flat { width, rounds: 1 } => survey.iterations.div_ceil(width.into()),
        Mapping::Flat { width, rounds } => {
            let warps = survey.iterations.div_ceil((WARP * width * rounds).into());
            warps * u64::from(WARP)
        }
        Mapping::Rows(rows) => {
            let row = radices.len() - 2;
            radices[row] = radices[row].div_ceil(rows.into());
            if let Some(skew) = skew {
                radices[row + 1] = (radices[row + 1] + skew).next_multiple_of(WARP.into());
            }
            product(&radices)
        }
        Mapping::Tiled(ref sizes) => {
            let sizes: Vec<u64> = sizes.iter().map(|&size| size.into()).collect();
            for (radix, size) in radices.iter_mut().zip(&sizes) {
                *radix = radix.div_ceil(*size);
            }
            product(&radices).saturating_mul(product(&sizes))
        }
    };
    (radices, units)
}

/// Among how many blocks to split the loop that allows it, and that loop's reductions.
fn split<'a>(
    survey: &Survey<'a>,
    variant: &Variant,
    wanted: u64,
) -> Option<(u64, &'a [Reduction])> {
    (survey.kernel.body.iter()).find_map(|statement| match statement {
        Stmt::For {
            counter,
            body,
            parallel: Some(parallel),
        } if Some(counter.register) == variant.split => {
            let each = TRIPS_PER_PART * u64::from(variant.team);
            let parts = wanted.min(teams::trips(survey, *counter, body) / each);
            (parts > 1 && wanted >= WAVES).then_some((parts, &parallel.reductions[..]))
        }
        _ => None,
    })
}
