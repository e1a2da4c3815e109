//! Runs a parallel loop nest: picks the variant of its code, cuts it into chunks and joins their
//! results.

use super::CpuRun;
use super::atomic::Solitude;
use super::print::Printout;
use super::reduce::Partials;
use super::threads::Team;
use super::{Chunk, Growing, Reduced, Update};
use crate::global::KernelScope;
use acc_kernels::typed::Kernel;
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;

/// The least work in a chunk, in statements. Unoptimised code takes far longer over each.
const GRAIN: u64 = if cfg!(debug_assertions) { 512 } else { 16_384 };
/// The least work that may repay waking a thread.
const WORK_PER_THREAD: u64 = 4 * GRAIN;
/// Bounds the memory for partial results.
const MOST_CHUNKS: u64 = 2048;
/// Array reductions of at most this size get several parts for each thread, for balance.
const SMALL_ARRAYS: u64 = 256 << 10;
/// How many iterations that may push run in order before the `Vec`s grow again.
const ROUND: usize = 1 << 20;
/// How many reductions a short nest keeps on the stack.
const FEW_SCALARS: usize = 8;

/// What one compiled copy of a nest's body may assume. Optimised, it is a constant in each.
#[derive(Clone, Copy)]
pub struct Variant {
    /// Indices that the region marks `hoistable` must be checked.
    pub checks: bool,
    /// Reductions may be spread over lanes, a replayed peak's companions dropped, and the roots of
    /// trees copied.
    pub reorders: bool,
}

/// Chooses among the compiled copies.
#[derive(Clone, Copy, PartialEq)]
enum Code {
    /// The user's operations in the user's order, for the crate's own target.
    Exact,
    Fast,
    Unchecked,
}

/// What the macro knows of a nest.
pub struct Nest<'a> {
    /// What it reduces.
    pub reductions: &'a [Reduced],
    /// The `Vec`s that it pushes to.
    pub tails: &'a [&'a dyn Growing],
    /// It has a peak and changes nothing but scalar reductions. So the fast code seeks only each
    /// chunk's peak, and the winning chunk is run again for the companions.
    pub replays: bool,
    /// Its fast code reorders the reductions of an inner loop.
    pub reorders_inner: bool,
}

/// Runs a region that has no parallel loop.
#[inline]
pub fn run_once(run: CpuRun<'_>, body: impl FnOnce()) {
    let _scope = KernelScope::enter(run.holds_globals);
    body();
}

impl Nest<'_> {
    /// Runs `body` on every iteration. `HOISTS` says whether it has hoistable checks.
    ///
    /// # Safety
    /// `body` may run on several threads at once for distinct chunks, unless `run` says in order.
    #[inline]
    pub unsafe fn run<const HOISTS: bool>(
        &self,
        run: CpuRun<'_>,
        body: impl Fn(Variant, &Chunk<'_>),
    ) {
        self.drive(run, &|code, chunk| {
            if cfg!(debug_assertions) {
                // Unoptimised code gains nothing from more copies, but rounds as they do.
                let (checks, reorders) = (true, code != Code::Exact);
                body(Variant { checks, reorders }, chunk);
            } else if code == Code::Exact {
                exact(&body, chunk);
            } else if HOISTS && code == Code::Unchecked {
                // SAFETY: `fastest` has found the processor's features.
                unsafe { fast::<false>(&body, chunk) };
            } else {
                // SAFETY: as above.
                unsafe { fast::<true>(&body, chunk) };
            }
        });
    }

    /// Gives a closure the signature of a nest's code.
    #[inline(always)]
    pub fn code<F: Fn(Variant, &Chunk<'_>)>(body: F) -> F {
        body
    }

    /// As [`Self::run`], given two closures with the same text, each of which is compiled once.
    ///
    /// The library's code that takes a closure of the user's is generic over its type. Called from
    /// several variants, it would stay out of line, and know nothing that they do.
    ///
    /// # Safety
    /// As there.
    #[inline]
    pub unsafe fn run_apart<const HOISTS: bool>(
        &self,
        run: CpuRun<'_>,
        checked: impl Fn(Variant, &Chunk<'_>),
        quick: impl Fn(Variant, &Chunk<'_>),
    ) {
        self.drive(run, &|code, chunk| {
            if cfg!(debug_assertions) || code == Code::Exact || HOISTS && code == Code::Fast {
                let (checks, reorders) = (true, code != Code::Exact);
                checked(Variant { checks, reorders }, chunk);
            } else if HOISTS {
                // SAFETY: `fastest` has found the processor's features.
                unsafe { fast::<false>(&quick, chunk) };
            } else {
                // SAFETY: as above.
                unsafe { fast::<true>(&quick, chunk) };
            }
        });
    }

    fn drive(&self, run: CpuRun<'_>, body: &dyn Fn(Code, &Chunk<'_>)) {
        if let Some(append) = run.append {
            return self.tails.iter().for_each(|&tail| append(tail));
        }
        let iterations = run.trips.iter().fold(1, |all, &n| n.saturating_mul(all));
        let launch = Launch {
            nest: self,
            run,
            body,
            iterations,
            printout: (run.kernel.is_some_and(Kernel::prints))
                .then(|| Arc::new(Printout::new(run.site))),
            // The thread count plays no part, so it cannot change how a sum rounds.
            chunks: ((run.work / GRAIN).clamp(1, MOST_CHUNKS) as usize).min(iterations),
        };
        let splits = self.reductions.iter().all(Reduced::splits);
        let is_small_scalar = |it: &Reduced| {
            matches!(it.update, Update::Scalar { .. })
                && !it.is_seeded
                && it.bytes() <= size_of::<u128>()
        };
        let lanes_pay = (self.reorders_inner || (iterations >= 64 && !self.reductions.is_empty()))
            && self.reductions.len() <= FEW_SCALARS
            && self.reductions.iter().all(is_small_scalar);
        let _alone = Solitude::enter(true);
        match Team::of(run.threads).filter(|_| splits) {
            Some(team) if run.work >= 2 * WORK_PER_THREAD && self.reserve(0..iterations) => {
                launch.in_chunks(team);
            }
            Some(_) if lanes_pay && self.reserve(0..iterations) => launch.in_lanes(),
            _ => launch.in_order(),
        }
        self.commit();
    }

    fn reserve(&self, iterations: Range<usize>) -> bool {
        self.tails
            .iter()
            .all(|it| it.try_reserve(iterations.clone()).is_some())
    }

    fn commit(&self) {
        self.tails.iter().for_each(|it| it.commit());
    }
}

#[inline(never)]
fn exact(body: &impl Fn(Variant, &Chunk<'_>), chunk: &Chunk<'_>) {
    let variant = Variant {
        checks: true,
        reorders: false,
    };
    body(variant, chunk);
}

/// # Safety
/// The processor has the features that [`fastest`] asks for.
#[cfg_attr(
    target_arch = "x86_64",
    target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")
)]
unsafe fn fast<const CHECKS: bool>(body: &impl Fn(Variant, &Chunk<'_>), chunk: &Chunk<'_>) {
    let variant = Variant {
        checks: CHECKS,
        reorders: true,
    };
    body(variant, chunk);
}

fn fastest(run: &CpuRun<'_>) -> Code {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;
        let vectors = has!("avx2") && has!("fma");
        if !(vectors && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt")) {
            return Code::Exact;
        }
    }
    match run.checks_proven {
        // The fast code works on copies of the roots.
        _ if !run.keeps_roots => Code::Exact,
        true => Code::Unchecked,
        false => Code::Fast,
    }
}

struct Launch<'a> {
    nest: &'a Nest<'a>,
    run: CpuRun<'a>,
    body: &'a dyn Fn(Code, &Chunk<'_>),
    iterations: usize,
    chunks: usize,
    printout: Option<Arc<Printout>>,
}

// SAFETY: the caller of `Nest::run` vouches for the body, and threads write distinct partials.
unsafe impl Sync for Launch<'_> {}

/// The partial results of each reduction: one for each chunk of a scalar, or each part of an array.
struct Results(SmallVec<[Partials; 4]>);

// SAFETY: each partial result belongs to one thread at a time.
unsafe impl Sync for Results {}

impl Results {
    /// Each reduction's partial result number `slot`.
    fn of(&self, slot: usize) -> impl Iterator<Item = *mut u8> {
        self.0.iter().map(move |partials| partials.get(slot))
    }
}

impl Launch<'_> {
    fn fastest(&self) -> Code {
        // Lanes would combine by the library's operators.
        match self.run.has_own_operator() || self.nest.reductions.iter().any(|it| it.is_seeded) {
            true => Code::Exact,
            false => fastest(&self.run),
        }
    }

    fn chunk<'c>(&'c self, iterations: Range<usize>, partials: &'c [*mut u8]) -> Chunk<'c> {
        Chunk {
            iterations,
            trips: self.run.trips,
            reductions: self.nest.reductions,
            partials,
            is_part: true,
            joined: &[],
        }
    }

    fn enter(&self, code: Code, chunk: &Chunk<'_>) {
        let _scope = KernelScope::enter(self.run.holds_globals);
        let _collecting = self
            .printout
            .as_ref()
            .map(|it| it.collect(chunk.iterations.start));
        (self.body)(code, chunk);
    }

    /// Runs some iterations on partial results.
    fn call(&self, code: Code, iterations: Range<usize>, partials: &[*mut u8]) {
        self.enter(code, &self.chunk(iterations, partials));
    }

    /// Runs some iterations on the user's own variables, and then takes in what is `joined`.
    fn call_in_place(&self, code: Code, iterations: Range<usize>, joined: &[Partials]) {
        let places: SmallVec<[_; 8]> = self.nest.reductions.iter().map(Reduced::address).collect();
        let chunk = Chunk {
            is_part: false,
            joined,
            ..self.chunk(iterations, &places)
        };
        self.enter(code, &chunk);
    }

    /// Runs every iteration on this thread, on the user's own variables.
    fn in_order(&self) {
        let reductions = self.nest.reductions;
        let keeps_order = !self.nest.reorders_inner && reductions.iter().all(Reduced::is_array);
        let code = match keeps_order {
            true => self.fastest(),
            false => Code::Exact,
        };
        let Some(tail) = self.nest.tails.first() else {
            return self.call_in_place(code, 0..self.iterations, &[]);
        };
        for start in (0..self.iterations).step_by(ROUND) {
            let round = start..self.iterations.min(start.saturating_add(ROUND));
            let (site, name) = (self.run.site, tail.name());
            assert!(
                self.nest.reserve(round.clone()),
                "{site}: out of memory for `{name}`"
            );
            self.call_in_place(code, round, &[]);
            self.nest.commit();
        }
    }

    /// Runs a short nest that reduces only scalars, in lanes but with no chunks to keep apart.
    fn in_lanes(&self) {
        let reductions = self.nest.reductions;
        let mut room = [0u128; FEW_SCALARS];
        let partials = room
            .each_mut()
            .map(|it| std::ptr::from_mut(it).cast::<u8>());
        for (place, partial) in reductions.iter().zip(partials) {
            // SAFETY: there is room for the value.
            unsafe { place.start(partial) };
        }
        self.call(self.fastest(), 0..self.iterations, &partials);
        for (place, partial) in reductions.iter().zip(partials) {
            // SAFETY: the chunk has left its result there.
            unsafe { place.take(partial) };
        }
    }

    fn in_chunks(&self, team: Team<'_>) {
        let reductions = self.nest.reductions;
        let (workers, parts) = self.workers_and_parts(team);
        let count = |it: &Reduced| if it.is_array() { parts } else { self.chunks };
        let results = reductions.iter().map(|it| Partials::new(it, count(it)));
        let results = &Results(results.collect());
        let replays = self.nest.replays && !self.run.writes_globals && self.printout.is_none();
        let code = match self.nest.replays && !replays {
            true => Code::Exact,
            false => self.fastest(),
        };
        let are_short = self.run.work / parts as u64 <= 4 * GRAIN;
        let first_chunk = |part: usize| self.chunks * part / parts;
        team.share(parts, are_short, workers, &|own| {
            let _alone = Solitude::enter(workers == 1);
            for part in own {
                let mut partials: SmallVec<[_; 8]> = results.of(part).collect();
                self.start_arrays(&partials);
                for chunk in first_chunk(part)..first_chunk(part + 1) {
                    self.run_chunk(code, chunk, results, &mut partials);
                }
            }
        });
        for (number, place) in reductions.iter().enumerate() {
            let partials = &results.0[number];
            // SAFETY: the threads are done, and have filled these partial results.
            unsafe {
                match place.update {
                    Update::Scalar { .. } if !place.is_seeded => {
                        place.fold(partials.get(0), self.chunks);
                        place.take(partials.get(0));
                    }
                    Update::Array { .. } => {
                        (0..parts).for_each(|part| place.take(partials.get(part)));
                    }
                    Update::Peak { .. } => self.take_winner(number, results, replays),
                    Update::Scalar { .. } | Update::Running | Update::Companion => {}
                }
            }
        }
        if reductions.iter().any(|it| it.is_seeded) {
            self.call_in_place(Code::Exact, self.iterations..self.iterations, &results.0);
        }
    }

    /// How many threads to use, and into how many parts to cut the chunks. A part has its own copy
    /// of each reduced array. Which thread runs it then cannot change how the array rounds.
    fn workers_and_parts(&self, team: Team<'_>) -> (usize, usize) {
        let mut arrays = self.nest.reductions.iter().filter(|it| it.is_array());
        let bytes = arrays.clone().map(|it| it.bytes() as u64).sum::<u64>();
        // Each must earn its waking, and the clearing and joining of its arrays.
        let worthwhile = (self.run.work / (WORK_PER_THREAD + bytes / 2)) as usize;
        let worthwhile = worthwhile.clamp(1, self.chunks);
        let workers = match worthwhile {
            1 => 1,
            several => several.min(team.size()),
        };
        let parts = match arrays.next() {
            None => self.chunks,
            Some(_) if workers > 1 && bytes <= SMALL_ARRAYS => {
                workers * (worthwhile / workers).min(4)
            }
            Some(_) => workers,
        };
        (workers, parts)
    }

    fn start_arrays(&self, partials: &[*mut u8]) {
        let places = self.nest.reductions.iter().zip(partials);
        for (place, &partial) in places.filter(|(place, _)| place.is_array()) {
            // SAFETY: the partial result is this part's.
            unsafe { place.start(partial) };
        }
    }

    /// Runs a chunk, after pointing `partials` at its own results for the scalars.
    fn run_chunk(&self, code: Code, chunk: usize, results: &Results, partials: &mut [*mut u8]) {
        for (number, place) in self.nest.reductions.iter().enumerate() {
            if !place.is_array() {
                partials[number] = results.0[number].get(chunk);
                // SAFETY: the partial result is this chunk's.
                unsafe { place.start(partials[number]) };
            }
        }
        self.call(code, self.iterations_of(chunk), partials);
    }

    fn iterations_of(&self, chunk: usize) -> Range<usize> {
        self.bound(chunk)..self.bound(chunk + 1)
    }

    /// The first iteration of a chunk. Long chunks start at round numbers, to keep vectors aligned.
    fn bound(&self, chunk: usize) -> usize {
        let even = (self.iterations as u128 * chunk as u128 / self.chunks as u128) as usize;
        match chunk < self.chunks && self.iterations / self.chunks >= 1024 {
            true => even - even % 64,
            false => even,
        }
    }

    /// Gives the peak that is reduction `number`, and its companions, the winning chunk's values.
    ///
    /// # Safety
    /// Every chunk has run, and no thread is at work.
    unsafe fn take_winner(&self, number: usize, results: &Results, replays: bool) {
        let reductions = self.nest.reductions;
        let (peak, peaks) = (&reductions[number], &results.0[number]);
        // SAFETY: the partial results after a peak's are flags.
        let has_won = |results: &Results, slot| unsafe { *results.0[number + 1].get(slot) != 0 };
        // SAFETY: both are values of the peak.
        let beats = |later: *mut u8, earlier: *mut u8| unsafe { peak.beats(later, earlier) };
        let best = |among: &mut dyn Iterator<Item = usize>| {
            among.reduce(
                |best, later| match beats(peaks.get(later), peaks.get(best)) {
                    true => later,
                    false => best,
                },
            )
        };
        let take = |results: &Results, slot| {
            let companions = reductions[number + 1..].iter();
            let companions = companions.take_while(|it| it.update == Update::Companion);
            let places = std::iter::once(peak).chain(companions);
            for (place, partial) in places.zip(results.of(slot).skip(number)) {
                // SAFETY: the winning chunk has filled it.
                unsafe { place.take(partial) };
            }
        };
        if !replays {
            let winner = best(&mut (0..self.chunks).filter(|&chunk| has_won(results, chunk)));
            return winner.into_iter().for_each(|chunk| take(results, chunk));
        }
        // The fast code raises no flags. So where ties count, a chunk that ends on the value at
        // entry may or may not have a winner, and the search goes on backwards.
        let last = best(&mut (0..self.chunks)).filter(|&it| beats(peaks.get(it), peak.address()));
        let replayed = Results(reductions.iter().map(|it| Partials::new(it, 1)).collect());
        let partials: Vec<_> = replayed.of(0).collect();
        for chunk in last.into_iter().flat_map(|last| (0..=last).rev()) {
            for (place, &partial) in reductions.iter().zip(&partials) {
                // SAFETY: there is room for one value.
                unsafe { place.start(partial) };
            }
            self.call(Code::Exact, self.iterations_of(chunk), &partials);
            if has_won(&replayed, 0) {
                return take(&replayed, 0);
            }
        }
    }
}
