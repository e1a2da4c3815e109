//! How many iterations a thread takes at a time, and how it interleaves them.
//!
//! One iteration seldom has enough loads in flight to hide the latency of memory. Several also
//! share the loads that they have in common, and can load neighbouring elements at once.

use super::survey::{Access, AccessKind, Survey, any, reads, registers, writes};
use super::{Arrival, Jam, Mapping, Placement, Route, Variant, WARP, teams};
use crate::facts::effects::visit;
use crate::typed::{Block, Math, Operand, Reduction, Reg, Space, Stmt, Value};
use rustc_hash::FxHashSet;

/// The iterations in a unit, where no rule asks for another number.
const COPIES: u32 = 4;

/// The most statements that the copies of a body may add up to.
const STATEMENTS: u64 = 768;

/// The widest access.
const WIDE_BYTES: u32 = 16;

/// The bytes that each thread should have on their way from memory.
const BYTES_IN_FLIGHT: u32 = 64;

/// What can be interleaved in a body.
struct Lockstep {
    jam: Jam,
    /// The registers that may differ between the iterations.
    varying: FxHashSet<Reg>,
    /// The accesses that all the iterations make together.
    accesses: Vec<Access>,
}

impl Lockstep {
    /// The iterations differ in `counters`, and part company at the first statement that `ends` it.
    fn new(
        survey: &Survey<'_>,
        body: &Block,
        counters: &[Reg],
        mut ends: impl FnMut(&Stmt) -> bool,
    ) -> Self {
        let lockstep = body.iter().position(|it| any(it, &mut ends));
        let lockstep = lockstep.unwrap_or(body.len());
        let mut varying: FxHashSet<Reg> = counters.iter().copied().collect();
        visit(body, &mut |statement| varying.extend(writes(statement)));
        let mut this = Self {
            jam: Jam {
                lockstep,
                ..Jam::default()
            },
            varying,
            accesses: Vec::new(),
        };
        this.follow(survey, &body[..lockstep]);
        this
    }

    fn follow(&mut self, survey: &Survey<'_>, statements: &[Stmt]) {
        for statement in statements {
            self.accesses.extend(survey.access(statement));
            let is_common = reads(statement).all(|it| !self.varying.contains(&it));
            match statement {
                Stmt::Assign { to, value } if is_common && survey.forms.is_stable(*to) => {
                    let is_fixed = |space: &Space| match space {
                        Space::Buffer(it) => !survey.request.summary.buffers[it.index()].written,
                        Space::Table(_) => true,
                        Space::Local(_) => false,
                    };
                    if match *value {
                        Value::Load(address) => survey.origins.of(address).iter().all(is_fixed),
                        Value::Address(space) => !matches!(space, Space::Local(_)),
                        _ => true,
                    } {
                        self.varying.remove(to);
                    }
                }
                Stmt::For { counter, body, .. } if is_common && !survey.effects(body).escapes => {
                    self.jam.loops.push(counter.register);
                    self.varying.remove(&counter.register);
                    self.follow(survey, body);
                }
                _ => {}
            }
        }
    }

    /// The loads from buffers.
    fn loads<'a>(&'a self, survey: &'a Survey<'_>) -> impl Iterator<Item = Access> {
        let is_buffer = |space: &Space| matches!(space, Space::Buffer(_));
        self.accesses.iter().copied().filter(move |access| {
            let spaces = survey.origins.of(access.address);
            access.kind == AccessKind::Load && spaces.iter().any(is_buffer)
        })
    }

    /// Whether the iterations go through a loop together, and load the same data there.
    fn shares_a_stream(&self, survey: &Survey<'_>) -> bool {
        self.loads(survey).any(|load| {
            let moves = |(register, _): &(Reg, i64)| self.jam.loops.contains(register);
            registers([load.address]).all(|it| !self.varying.contains(&it))
                && (survey.forms.of(load.address)).is_some_and(|it| it.terms.iter().any(moves))
        })
    }
}

fn accumulates(statement: &Stmt, reductions: &[Reduction]) -> bool {
    let is_accumulator = |it| reductions.iter().any(|own| own.accumulators.contains(&it));
    reads(statement)
        .chain(writes(statement))
        .any(is_accumulator)
}

pub(super) fn choose(survey: &Survey<'_>, variant: &mut Variant) {
    let Some(nest) = &survey.kernel.nest else {
        return;
    };
    let is_staged = |route: &Route| matches!(route, Route::Staged(_));
    if !nest.tile.is_empty() && survey.reductions.is_empty() && variant.split.is_none() {
        let given = |depth: usize| nest.tile.get(depth).filter(|_| depth < 3);
        let size = |depth| given(depth).map_or(1, |&size| size.clamp(1, 1024));
        variant.mapping = Mapping::Tiled((0..survey.loops.len()).rev().map(size).collect());
    } else if !variant.buffers.iter().any(is_staged) {
        let room = room(survey, variant, &survey.kernel.body);
        let in_scratch = |it: &_| matches!(it, Some(Placement::Scratch { .. }));
        let is_limited = survey.request.gangs.is_some() || variant.locals.iter().any(in_scratch);
        let chosen = match variant.team {
            _ if room < 2 || is_limited => None,
            1 => rows(survey, room).or_else(|| flat(survey, variant, room)),
            _ => for_teams(survey, variant, room),
        };
        if let Some(chosen) = chosen {
            (variant.mapping, variant.jam) = chosen;
        }
    }
    if variant.mapping.copies() == 1 {
        visit(&survey.kernel.body, &mut |statement| {
            inner(survey, variant, statement);
        });
    }
}

/// How many copies of `body` the registers and the compiler's time allow: a power of two.
fn room(survey: &Survey<'_>, variant: &Variant, body: &Block) -> u32 {
    let effects = survey.effects(body);
    let bytes = effects
        .allocated
        .iter()
        .map(|local| match variant.locals[local.index()] {
            Some(Placement::Thread(bytes)) => bytes,
            _ => u64::MAX,
        });
    let local_bytes = bytes.fold(0, u64::saturating_add);
    let mut statements = 1;
    visit(body, &mut |statement| {
        statements += match statement {
            Stmt::Line(_) => 0,
            Stmt::Call { .. } | Stmt::Exclusive { .. } => STATEMENTS,
            Stmt::Assign {
                value: Value::Math(function, _),
                ..
            } if !matches!(function, Math::Fabs | Math::Fma | Math::Sqrt) => 16,
            _ => 1,
        }
    });
    let room = (STATEMENTS / statements).min(256 / local_bytes.max(1));
    1 << room.clamp(1, WARP.into()).ilog2()
}

/// The most iterations that a thread can take while all of the GPU stays busy.
fn spare_iterations(survey: &Survey<'_>) -> u32 {
    let each = survey.iterations / survey.request.machine.threads;
    1 << each.clamp(1, WARP.into()).ilog2()
}

/// Neighbouring rows, where they load the same data: a stencil, or a product of matrices.
fn rows(survey: &Survey<'_>, room: u32) -> Option<(Mapping, Jam)> {
    let [.., row, _] = *survey.loops else {
        return None;
    };
    let [.., height, width] = survey.trips[..] else {
        return None;
    };
    let rows = COPIES.min(room).min(spare_iterations(survey));
    // A thread's next unit must lie in later rows, so that a reduction sees iterations in order.
    let keeps_order = width + u64::from(2 * WARP) <= survey.request.machine.threads;
    (rows > 1 && height >= 4 * u64::from(rows) && keeps_order).then_some(())?;
    let body = &survey.kernel.body;
    let lockstep = Lockstep::new(survey, body, &[row.register], |it| {
        accumulates(it, survey.reductions)
    });
    let loads = lockstep.loads(survey).filter_map(|it| survey.in_buffer(it));
    let loads: Vec<_> = loads.collect();
    let is_stencil = loads.iter().any(|(buffer, offset)| {
        let step = offset.coefficient(row.register);
        let mut below = offset.clone();
        below.constant = below.constant.wrapping_add(step);
        step != 0 && loads.contains(&(*buffer, below))
    });
    (is_stencil || lockstep.shares_a_stream(survey)).then_some((Mapping::Rows(rows), lockstep.jam))
}

fn nest_lockstep(survey: &Survey<'_>) -> Lockstep {
    let counters: Vec<Reg> = survey.loops.iter().map(|it| it.register).collect();
    Lockstep::new(survey, &survey.kernel.body, &counters, |it| {
        accumulates(it, survey.reductions)
    })
}

fn flat(survey: &Survey<'_>, variant: &Variant, room: u32) -> Option<(Mapping, Jam)> {
    let room = room.min(spare_iterations(survey));
    let lockstep = nest_lockstep(survey);
    let is_stream = |access: &Access| {
        let step = (survey.in_buffer(*access)).and_then(|(_, offset)| survey.flat_step(&offset));
        access.kind != AccessKind::Atomic && step == Some(access.ty.size() as i64)
    };
    let mut streams = survey.accesses(&survey.kernel.body);
    streams.retain(is_stream);
    let largest = streams.iter().map(|it| it.ty.size() as u32).max();
    let width = largest.map_or(1, |size| (WIDE_BYTES / size).min(room));
    let can_widen = |access: &Access| {
        let Some((buffer, offset)) = survey.in_buffer(*access) else {
            return false;
        };
        let bytes = i64::from(width) * access.ty.size() as i64;
        let keeps_run = |&(register, factor): &(Reg, i64)| {
            survey.is_nest_counter(register)
                || !lockstep.varying.contains(&register) && factor % bytes == 0
        };
        survey.request.buffers[buffer] == Arrival::Device { aligned: true }
            && offset.constant % bytes == 0
            && offset.terms.iter().all(keeps_run)
    };
    let mut wide = lockstep.accesses.clone();
    wide.retain(|access| is_stream(access) && can_widen(access));
    // A stream that is not widened would leave gaps between the lanes of each access.
    let is_covered = |stream: &Access| {
        let place = survey.in_buffer(*stream);
        (wide.iter()).any(|it| it.kind == stream.kind && survey.in_buffer(*it) == place)
    };
    let is_wide = width > 1 && streams.iter().all(is_covered);
    let width = if is_wide { width } else { 1 };
    let loaded: u32 = lockstep.loads(survey).map(|it| it.ty.size() as u32).sum();
    let rounds = match loaded {
        0 => 1,
        _ if lockstep.shares_a_stream(survey) => (COPIES / width).max(2),
        _ if !lockstep.jam.loops.is_empty() => 1,
        _ => (BYTES_IN_FLIGHT / (loaded * width)).max(1),
    };
    let most = (room / width).min(2 * COPIES);
    let rounds = (1 << rounds.ilog2()).min(if variant.block < WARP { 1 } else { most });
    let mut jam = lockstep.jam;
    for access in wide.into_iter().filter(|_| is_wide) {
        if let Operand::Reg(address) = access.address {
            jam.wide.push((address, access.ty));
        }
    }
    (width * rounds > 1).then_some((Mapping::Flat { width, rounds }, jam))
}

/// Several iterations to a team, where their shared loops load the same data.
fn for_teams(survey: &Survey<'_>, variant: &Variant, room: u32) -> Option<(Mapping, Jam)> {
    let lockstep = nest_lockstep(survey);
    let (width, machine) = (COPIES.min(room), survey.request.machine);
    let mut loops = variant.shared_loops.iter();
    let fills_machine = match variant.split {
        Some(_) => survey.request.facts.work >= 1024 * machine.threads,
        None => survey.iterations / u64::from(width) >= machine.threads / u64::from(variant.team),
    };
    (fills_machine
        && survey.iterations >= 4 * u64::from(width)
        && loops.all(|it| lockstep.jam.loops.contains(&it.counter))
        && lockstep.shares_a_stream(survey))
    .then_some((Mapping::Flat { width, rounds: 1 }, lockstep.jam))
}

/// Gives each lane of a shared loop several iterations at a time.
fn inner(survey: &Survey<'_>, variant: &mut Variant, statement: &Stmt) {
    let Stmt::For {
        counter,
        body,
        parallel: Some(parallel),
    } = statement
    else {
        return;
    };
    let mut loops = variant.shared_loops.iter();
    let Some(at) = loops.position(|it| it.counter == counter.register && it.lanes == 1) else {
        return;
    };
    let trips = teams::trips(survey, *counter, body);
    let each = (trips / u64::from(variant.team)).min(COPIES.into()) as u32;
    let rounds = each.min(room(survey, variant, body));
    let lockstep = Lockstep::new(survey, body, &[counter.register], |it| {
        matches!(it, Stmt::Store { .. } | Stmt::Atomic { .. })
            || accumulates(it, &parallel.reductions)
    });
    let is_large = survey.iterations.saturating_mul(trips) >= 4 * survey.request.machine.threads;
    if rounds > 1 && is_large && lockstep.loads(survey).next().is_some() {
        variant.shared_loops[at].rounds = rounds;
        variant.shared_loops[at].jam = lockstep.jam;
    }
}
