//! Finds the races that no launch could rule out.
//!
//! The body is [traced](trace) with sample values for what comes from outside. A collision there is
//! only a suspect: it is reported if it survives every [other sample](samples) too.

mod explain;
mod pair;
mod private;
mod samples;
mod trace;

pub use explain::explain;
pub use private::{read_before_write, varying_scratch};

use super::{uses, walk};
use crate::dependence::{AccessKind, Witness};
use crate::ir::{Body, For, Mode, Place, VarId};
use pair::Pair;
use std::collections::{HashMap, HashSet};
use trace::{Changes, Manner, Root, Sample, Symbols, Trace, TracedAccess};

/// How many races of one loop are reported.
const MOST_RACES: usize = 8;
/// How many suspects on one variable are sampled.
const MOST_SUSPECTS: usize = 3;

/// Two accesses that collide.
pub struct Race<'a> {
    pub write: TracedAccess<'a>,
    /// May be the same access.
    pub other: TracedAccess<'a>,
    /// The write's indices are the same in all iterations.
    pub is_fixed: bool,
    /// The variable of an inner loop that those indices follow.
    pub inner_index: Option<VarId>,
    /// Absent for a variable that is assigned as a whole, and where data decides.
    pub example: Option<Example>,
}

impl Race<'_> {
    /// Absent for a global.
    pub fn place(&self) -> Option<Place> {
        self.write.location.place()
    }
}

/// Two iterations that collide, in the user's words.
pub struct Example {
    /// Such as "`n` = 8", for each symbol that the rest depends on.
    pub assuming: Vec<String>,
    /// That of the write, and that of the other access.
    pub iterations: [String; 2],
    pub element: Option<String>,
}

/// The traces of a body.
pub struct Races<'a> {
    body: &'a Body,
    changes: Changes<'a>,
    symbols: Symbols<'a>,
    /// The sample that suspects come from.
    base: Sample,
    traces: HashMap<Sample, Trace<'a>>,
}

impl<'a> Races<'a> {
    pub fn of(body: &'a Body) -> Self {
        let mut races = Self {
            body,
            changes: Changes::of(body),
            symbols: Symbols::default(),
            base: samples::uniform(),
            traces: HashMap::new(),
        };
        races.base = samples::base(races.base_trace());
        races
    }

    fn trace(&mut self, sample: &Sample) -> &mut Trace<'a> {
        let made = || Trace::of(self.body, &self.changes, &mut self.symbols, sample);
        self.traces.entry(sample.clone()).or_insert_with(made)
    }

    fn base_trace(&mut self) -> &mut Trace<'a> {
        self.trace(&self.base.clone())
    }

    /// The races of a loop on anything but `exempt`, at most one for each place.
    pub fn find(&mut self, each: &For, exempt: &[Place]) -> Vec<Race<'a>> {
        let trace = self.base_trace();
        let frames = walk::nest(each).into_iter();
        let frames = frames.map(|it| trace.frame_of.get(&it.label).copied());
        let Some(nest) = frames.collect::<Option<Vec<usize>>>() else {
            return Vec::new();
        };
        let trusted = (each.directive.as_ref()).is_some_and(|it| it.mode == Mode::Trusted);
        let groups = shared_accesses(trace, nest[0], exempt);
        let mut effort = pair::Effort::for_accesses(trace.frames[nest[0]].accesses.len());
        let mut races = Vec::new();
        for group in groups {
            self.find_among(&group, &nest, trusted, &mut effort, &mut races);
        }
        races
    }

    fn find_among(
        &mut self,
        group: &[usize],
        nest: &[usize],
        trusted: bool,
        effort: &mut pair::Effort,
        races: &mut Vec<Race<'a>>,
    ) {
        let accesses = &self.base_trace().accesses;
        let (writes, reads): (Vec<usize>, Vec<usize>) =
            group.iter().partition(|&&at| accesses[at].kind.writes());
        let alone = writes.iter().map(|&write| (write, write));
        let crossed = writes
            .iter()
            .flat_map(|&write| writes.iter().chain(&reads).map(move |&it| (write, it)));
        let mut suspects = 0;
        for (write, other) in alone.chain(crossed.filter(|(write, other)| write != other)) {
            if races.len() == MOST_RACES || write != other && !effort.spend_glance() {
                return;
            }
            let pair = Pair { nest, write, other };
            let trace = self.base_trace();
            let [write, other] = pair.accesses(trace);
            let is_known = |race: &Race<'_>| race.write.location.shares_place(&write.location);
            let is_mirrored = other.kind.writes() && pair.other < pair.write;
            if is_mirrored || !pair.may_meet(trace) || races.iter().any(is_known) {
                continue;
            }
            let (write, other) = (write.clone(), other.clone());
            let taint = write.location.taint();
            let is_fixed = taint.loops & pair.loops(trace) == 0;
            let inner_index = (trace.around(write.point))
                .take_while(|frame| frame.depth > trace.frames[nest[0]].depth)
                .find(|frame| taint.counted & trace::loop_at(frame.depth) != 0)
                .and_then(|frame| Some(frame.indices.first()?.0));
            let mut example = None;
            if !is_whole_variable(&write) {
                if trusted || suspects == MOST_SUSPECTS || !effort.spend_search() {
                    continue;
                }
                if pair.collision(trace, None).is_none() {
                    continue;
                }
                if !self.confirm(pair) {
                    suspects += 1;
                    continue;
                }
                example = self.example(pair);
            }
            races.push(Race {
                write,
                other,
                is_fixed,
                inner_index,
                example,
            });
        }
    }

    /// Whether a pair collides in every sample in which its loops run.
    fn confirm(&mut self, pair: Pair<'_>) -> bool {
        let base = self.base.clone();
        let Some(mut others) = samples::others(&base, pair, self.base_trace()) else {
            return false;
        };
        others.all(|sample| {
            if self.traces.len() >= samples::MOST_TRACES && !self.traces.contains_key(&sample) {
                return false;
            }
            let trace = self.trace(&sample);
            !samples::is_fair(pair, trace) || pair.collision(trace, None).is_some()
        })
    }

    /// The earliest iterations that collide, for small sizes if there are any.
    fn example(&mut self, pair: Pair<'_>) -> Option<Example> {
        if pair.index_taint(self.base_trace()).data {
            return None;
        }
        let candidates = [samples::small(&self.base), self.base.clone()];
        candidates.into_iter().find_map(|sample| {
            let trace = self.trace(&sample);
            let limits = [Some(1), Some(2), Some(4), Some(16), Some(256), None];
            let witness = limits
                .into_iter()
                .find_map(|it| pair.collision(trace, it))?;
            Some(self.describe(pair, &sample, &witness))
        })
    }

    fn describe(&self, pair: Pair<'_>, sample: &Sample, witness: &Witness) -> Example {
        let trace = &self.traces[sample];
        let (indices, vars) = (pair.loop_indices(trace), &self.body.vars);
        let iterations = [0, 1].map(|side| {
            let mut values: Vec<i128> = witness.probes.iter().map(|it| it[side]).collect();
            values.truncate(indices.len());
            if values.is_empty() {
                values = [&witness.first, &witness.second][side].clone();
            }
            let values: Vec<String> = values.iter().map(i128::to_string).collect();
            match values.as_slice() {
                [only] => only.clone(),
                _ => format!("({})", values.join(", ")),
            }
        });
        let mut taint = pair.index_taint(trace);
        indices.iter().for_each(|index| taint |= index.taint);
        let assuming = trace::members(taint.symbols()).filter_map(|number| {
            // The macro makes variables of its own, which mean nothing to the user.
            let name = self.symbols.names[number]
                .as_ref()
                .filter(|it| !it.starts_with("__"))?;
            Some(format!("`{name}` = {}", sample.value(number)))
        });
        Example {
            assuming: assuming.collect(),
            iterations,
            element: pair.element(trace, witness, vars).filter(|_| !taint.opaque),
        }
    }
}

/// An assignment to an outer variable, which needs a clause under any condition.
fn is_whole_variable(write: &TracedAccess<'_>) -> bool {
    matches!(write.location.root, Root::Var(_))
        && matches!(write.manner, Manner::Direct | Manner::Update)
        && !write.location.is_indexed()
}

/// The distinct accesses of a loop to memory that its iterations share, grouped by variable.
fn shared_accesses(trace: &Trace<'_>, frame: usize, exempt: &[Place]) -> Vec<Vec<usize>> {
    let frame = &trace.frames[frame];
    let mut exempt_of: HashMap<VarId, Vec<&Place>> = HashMap::new();
    for place in exempt {
        exempt_of.entry(place.var).or_default().push(place);
    }
    let (mut groups, mut group_of, mut seen) = (Vec::new(), HashMap::new(), HashSet::new());
    for at in frame.accesses.clone() {
        let access = &trace.accesses[at];
        let (location, point) = (&access.location, access.point);
        let is_exempt = |own: Place| {
            let mut exempt = exempt_of.get(&own.var).into_iter().flatten();
            exempt.any(|it| uses::contains(it, &own))
        };
        // A clause may name a reference, whose accesses are traced to what it points at.
        let as_written = uses::root(access.expr).map(|(place, _)| place);
        let is_shared = access.owner <= frame.depth
            && access.manner != Manner::Offered
            && !point.dead
            && !location
                .place()
                .into_iter()
                .chain(as_written)
                .any(is_exempt);
        if is_shared && seen.insert((access.kind, access.manner, location, point.path)) {
            let group = *group_of.entry(location.root).or_insert_with(|| {
                groups.push(Vec::new());
                groups.len() - 1
            });
            groups[group].push(at);
        }
    }
    let is_written = |&at: &usize| trace.accesses[at].kind != AccessKind::Read;
    groups.retain(|group| group.iter().any(is_written));
    groups
}
