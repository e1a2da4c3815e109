//! When joining launches pays, and what `ACC_INFO` says about it.
//!
//! Short launches gain by being fewer. Long ones gain only by reading an array once, and lose if
//! one of them needs a schedule of its own: so they must be alike in size, and light in each
//! iteration.

use super::Member;
use crate::device::gpu::Driver;
use crate::device::{Binding, Command, LaunchSizes};
use crate::mutex::lock;
use crate::site::Site;
use crate::trace;
use acc_kernels::fuse::{MOST_PARTS, Obstacle};
use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, Mutex};

/// A launch of at most this many statements ends in about the time that it takes to start.
const SHORT_WORK: u64 = 1 << 24;
/// An iteration of more statements than this holds a loop that may want tiles or staging.
const LIGHT_WORK: u64 = 512;
/// Limits a joined kernel's time to compile.
const MOST_REGISTERS: usize = 2000;
/// What every driver can pass to a kernel.
const MOST_PARAMETER_BYTES: usize = 4096;

/// Why a launch does not join those before it.
#[derive(Clone)]
pub(super) enum Refusal {
    /// It may join another time, so there is nothing to report.
    NotNow,
    MayPanic,
    Clauses,
    Heavy,
    Unlike,
    Overlap,
    Rounding,
    Order,
    Unsteady,
    Slower,
    Obstacle(Arc<Obstacle>),
    Failed(Arc<str>),
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotNow => "they have not come together often enough",
            Self::MayPanic => "one of them keeps a check that may panic",
            Self::Clauses => "one of them asks for its own launch sizes or tiles",
            Self::Heavy => "an iteration of one of them is long enough to need its own schedule",
            Self::Unlike => "one of them is long, and they differ in size or share no array",
            Self::Overlap => "one writes a part of an array that overlaps another part in use",
            Self::Rounding => "they differ in `fma` or `fast_math`",
            Self::Order => "its reduction would combine floats in another order",
            Self::Unsteady => "their values change too much for one proof to last",
            Self::Slower => "they took longer as one kernel",
            Self::Obstacle(obstacle) => return obstacle.fmt(f),
            Self::Failed(why) => why,
        })
    }
}

/// The trip count of each loop of the nest.
pub(super) fn trips(command: &Command) -> impl Iterator<Item = u64> {
    let positions = command.plan.instance.trips.iter();
    positions.map(|&position| command.params[position] as u64)
}

fn iterations(command: &Command) -> u64 {
    trips(command).fold(1, u64::saturating_mul)
}

pub(super) fn has_float_result(command: &Command) -> bool {
    let kernel = &command.plan.instance.kernel;
    (kernel.results.iter()).any(|it| kernel.registers[it.register.index()].ty.is_float())
}

fn can_share_a_kernel<D: Driver>(Member { command, ready }: &Member<D>) -> Result<(), Refusal> {
    let (plan, nest) = (&command.plan, &command.plan.instance.kernel.nest);
    if plan.may_panic() {
        Err(Refusal::MayPanic)
    } else if plan.sizes != LaunchSizes::default() || nest.iter().any(|it| !it.tile.is_empty()) {
        Err(Refusal::Clauses)
    } else if command.work > iterations(command).saturating_mul(LIGHT_WORK) {
        Err(Refusal::Heavy)
    } else if ready.trial.is_some() {
        Err(Refusal::NotNow)
    } else {
        Ok(())
    }
}

pub(super) fn is_long<'a, D: Driver>(members: impl IntoIterator<Item = &'a Member<D>>) -> bool {
    members.into_iter().any(|it| it.command.work > SHORT_WORK)
}

/// Whether it is worth trying to join `next` to `earlier`, which are at least one.
pub(super) fn allows<D: Driver>(earlier: &[Member<D>], next: &Member<D>) -> Result<(), Refusal> {
    can_share_a_kernel(next)?;
    can_share_a_kernel(&earlier[0])?;
    let all = || earlier.iter().chain([next]);
    let registers = all().map(|it| it.command.plan.instance.kernel.registers.len());
    let parameter_bytes = all().map(|it| it.ready.compiled.layout.bytes);
    if earlier.len() == MOST_PARTS
        || registers.sum::<usize>() > MOST_REGISTERS
        || parameter_bytes.sum::<usize>() > MOST_PARAMETER_BYTES
    {
        return Err(Refusal::NotNow);
    }
    if !is_long(all()) {
        return Ok(());
    }
    let size = iterations(&next.command);
    let is_alike = |it: &Member<D>| iterations(&it.command).abs_diff(size) <= size / 4;
    let is_used_next = |buffer: &Binding| next.command.buffers.iter().any(|it| it.overlaps(buffer));
    let shares_an_array = earlier
        .iter()
        .flat_map(|it| &it.command.buffers)
        .any(is_used_next);
    match shares_an_array && earlier.iter().all(is_alike) {
        true => Ok(()),
        false => Err(Refusal::Unlike),
    }
}

/// Prints a paragraph once.
#[cold]
fn tell(site: Site, headline: String, reason: Option<String>) {
    static TOLD: Mutex<BTreeSet<(Site, String)>> = Mutex::new(BTreeSet::new());
    if lock(&TOLD).insert((site, headline.clone())) {
        trace::info(site, &headline, reason);
    }
}

impl Refusal {
    pub(super) fn report(&self, earlier: Site, next: Site) {
        if trace::wants_info() && !matches!(self, Self::NotNow) {
            let headline = format!("not fused with the launch before it, at {earlier}");
            tell(next, headline, Some(self.to_string()));
        }
    }
}

pub(super) fn report_fusion(mut sites: impl Iterator<Item = Site>) {
    if trace::wants_info()
        && let Some(first) = sites.next()
    {
        let others: Vec<_> = sites.map(|it| it.to_string()).collect();
        tell(
            first,
            format!("fused into one kernel with {}", others.join(", ")),
            None,
        );
    }
}

/// Says why nothing that follows this launch can join it.
pub(in crate::device::gpu) fn explain_wait(command: &Command) {
    if trace::wants_info() {
        let reason = match command.may_panic {
            true if command.is_async => return,
            true if command.plan.checked_inputs().is_some() => {
                "it keeps a check that may panic, so the host waits for it until a launch with the \
                 same indices has passed"
            }
            true => "it keeps a check that may panic",
            false if command.plan.instance.kernel.results.is_empty() => return,
            false => "the host waits for the result of its reduction",
        };
        let headline = "not put off, and so not fused with what follows".to_owned();
        tell(command.site, headline, Some(reason.to_owned()));
    }
}
