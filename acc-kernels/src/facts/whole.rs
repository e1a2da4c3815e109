//! Whether a region is better run as one kernel than as a launch for each loop.

use super::Facts;
use super::effects::{Effects, children, visit};
use super::origins::Origins;
use super::work::USUAL_TRIPS;
use crate::ir::Mode;
use crate::typed::{Block, Counter, Kernel, Location, Operand, Parallel, Reg, Stmt, Value};

/// A parallel loop of more statements than this hides the cost of its own launch, and then gains
/// from a kernel of its own.
const MOST_LOOP_WORK: u64 = 1 << 25;
/// The same for one with inner parallel loops, which a whole region runs in order.
const MOST_NESTED_WORK: u64 = 1 << 22;
/// How many statements one thread may run between parallel loops, if they only read.
const MOST_READING_WORK: u64 = 20_000;
/// The same where they write, so that threads may have to wait for each other in every iteration.
const MOST_WRITING_WORK: u64 = 4_000;
/// Each thread keeps the arrays of its iterations on its stack.
const MOST_PRIVATE_BYTES: u64 = 4096;

/// A loop that spans the device, with those that are collapsed with it.
pub(crate) struct Spanning<'a> {
    pub(crate) counters: Vec<Counter>,
    pub(crate) parallel: &'a Parallel,
    /// What each loop runs before the next, and then the innermost body.
    parts: Vec<&'a [Stmt]>,
}

impl<'a> Spanning<'a> {
    /// `statement` lies in no parallel loop. Those at `in_order` have failed the launch test.
    pub(crate) fn of(statement: &'a Stmt, in_order: &[Location]) -> Option<Self> {
        let Stmt::For {
            counter,
            body,
            parallel: Some(parallel),
        } = statement
        else {
            return None;
        };
        (!in_order.contains(&parallel.location)).then_some(())?;
        let inner = body.split_last().and_then(|(last, before)| {
            let mut inner =
                Self::of(last, in_order).filter(|it| it.parallel.location == parallel.location)?;
            let is_invariant = |it: &Stmt| match it {
                Stmt::Assign {
                    value: Value::Load(_),
                    ..
                } => false,
                Stmt::Assign { to, .. } => inner
                    .counters
                    .iter()
                    .all(|it| it.trips != Operand::Reg(*to)),
                _ => matches!(it, Stmt::Line(_)),
            };
            let is_triangular = inner
                .counters
                .iter()
                .any(|it| it.trips == Operand::Reg(counter.register));
            let reduces_alike = accumulators(inner.parallel).eq(accumulators(parallel));
            (before.iter().all(is_invariant) && !is_triangular && reduces_alike).then_some(())?;
            inner.parts.insert(0, before);
            Some(inner)
        });
        let (counters, parts) = (Vec::new(), vec![&body[..]]);
        let mut nest = inner.unwrap_or(Self {
            counters,
            parallel,
            parts,
        });
        nest.counters.insert(0, *counter);
        Some(nest)
    }

    /// What one point of the nest runs.
    pub(crate) fn iteration(&self) -> Block {
        self.parts.concat()
    }

    /// About how many points it has at most.
    pub(crate) fn points(&self, facts: &Facts) -> u64 {
        (self.counters.iter()).fold(1, |all, it| all.saturating_mul(trips(*it, facts)))
    }

    /// About how many statements it runs at most.
    pub(crate) fn work(&self, facts: &Facts) -> u64 {
        self.points(facts)
            .saturating_mul(work(&self.iteration(), facts))
    }
}

fn accumulators(parallel: &Parallel) -> impl Iterator<Item = &Vec<Reg>> {
    parallel.reductions.iter().map(|it| &it.accumulators)
}

fn trips(counter: Counter, facts: &Facts) -> u64 {
    let most = match counter.trips {
        Operand::Constant(it) => Some(it.bits as i128),
        Operand::Reg(it) => facts.usual_ranges[it.index()].as_ref().map(|it| *it.end()),
    };
    // A bound that only its type gives tells nothing.
    most.filter(|it| (0..i32::MAX.into()).contains(it))
        .map_or(USUAL_TRIPS, |it| it as u64)
}

fn work(block: &[Stmt], facts: &Facts) -> u64 {
    let each = block.iter().map(|statement| {
        let inner = children(statement).into_iter().map(|it| work(it, facts));
        inner
            .fold(1, u64::saturating_add)
            .saturating_mul(match statement {
                Stmt::For { counter, .. } => trips(*counter, facts),
                Stmt::Loop(_) => USUAL_TRIPS,
                _ => 1,
            })
    });
    each.fold(0, u64::saturating_add)
}

/// The loops of a region that span the device. An error is why it should not run as one kernel.
pub(crate) fn spanning_loops<'a>(
    kernel: &'a Kernel,
    facts: &Facts,
) -> Result<Vec<Spanning<'a>>, String> {
    let mut judge = Judge {
        kernel,
        facts,
        origins: Origins::new(kernel),
        in_order: facts.dependent.iter().map(|it| it.location).collect(),
        loops: Vec::new(),
    };
    judge.sequence(&kernel.body)?;
    let is_large = |nest: &Spanning<'_>| {
        let most = if judge.has_parallel_loop(&nest.iteration()) {
            MOST_NESTED_WORK
        } else {
            MOST_LOOP_WORK
        };
        nest.work(facts) > most
    };
    // The host would run a routine's loops in order, which is worse at any size.
    let can_launch_each = judge.loops.iter().all(|it| !it.parallel.levels.gang);
    let why = match () {
        _ if judge.loops.is_empty() => "it has no parallel loop",
        _ if kernel.has_outlet() => "it prints or pushes",
        _ if !kernel.functions.is_empty() => "it calls a recursive routine",
        _ if facts.local_bytes.contains(&None) => "the length of a `vec!` has no bound",
        _ if can_launch_each && judge.loops.iter().any(is_large) => {
            "its loops are long enough for a launch each"
        }
        _ => return Ok(judge.loops),
    };
    Err(why.to_owned())
}

struct Judge<'a, 'f> {
    kernel: &'a Kernel,
    facts: &'f Facts,
    origins: Origins,
    in_order: Vec<Location>,
    loops: Vec<Spanning<'a>>,
}

impl<'a> Judge<'a, '_> {
    fn has_parallel_loop(&self, block: &Block) -> bool {
        let mut found = false;
        visit(block, &mut |it| {
            found |= Spanning::of(it, &self.in_order).is_some()
        });
        found
    }

    /// Code that every thread runs alike.
    fn sequence(&mut self, block: &'a Block) -> Result<(), String> {
        for statement in block {
            if let Some(nest) = Spanning::of(statement, &self.in_order) {
                let allocated =
                    Effects::of(self.kernel, &self.origins, &nest.iteration()).allocated;
                let sizes = allocated
                    .iter()
                    .filter_map(|it| self.facts.local_bytes[it.index()]);
                if sizes.sum::<u64>() > MOST_PRIVATE_BYTES {
                    return Err("an iteration has large arrays of its own".to_owned());
                }
                self.loops.push(nest);
                continue;
            }
            match statement {
                Stmt::For {
                    parallel: Some(it), ..
                } if it.mode != Mode::Auto => {
                    let line = it.location.position.line;
                    return Err(format!(
                        "the loop at line {line} is not shown independent in all steps"
                    ));
                }
                Stmt::For { body, .. } | Stmt::Loop(body) if !self.has_parallel_loop(body) => {
                    let effects = Effects::of(self.kernel, &self.origins, body);
                    let writes = effects.written().any(|it| effects.shares(it));
                    let most = if writes {
                        MOST_WRITING_WORK
                    } else {
                        MOST_READING_WORK
                    };
                    if work(std::slice::from_ref(statement), self.facts) > most {
                        return Err("it has a long loop that runs in order".to_owned());
                    }
                }
                Stmt::Atomic { .. } | Stmt::Exclusive { .. } => {
                    return Err("it has an atomic outside its parallel loops".to_owned());
                }
                _ => {}
            }
            children(statement)
                .into_iter()
                .try_for_each(|it| self.sequence(it))?;
        }
        Ok(())
    }
}
