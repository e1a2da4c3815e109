//! Asks the dependence test about two accesses of a trace.

use super::trace::{Frame, Int, LoopSet, Manner, Step, Taint, Trace, TracedAccess, loop_at};
use crate::dependence::{self, Term, Verdict, Witness};
use crate::ir::Var;

/// The length of a sub-slice that has no end.
const TO_THE_END: i128 = 1 << 80;

/// What one loop may spend on pairs, so that its time is linear in its size.
pub struct Effort {
    glances: usize,
    searches: usize,
}

impl Effort {
    pub fn for_accesses(count: usize) -> Self {
        Self {
            glances: 2000 + 16 * count,
            searches: 200 + count / 2,
        }
    }

    pub fn spend_glance(&mut self) -> bool {
        spend(&mut self.glances)
    }

    pub fn spend_search(&mut self) -> bool {
        spend(&mut self.searches)
    }
}

fn spend(left: &mut usize) -> bool {
    left.checked_sub(1).map(|rest| *left = rest).is_some()
}

/// Two accesses in a parallel loop, by their positions in any trace.
#[derive(Clone, Copy)]
pub struct Pair<'n> {
    /// The frames of the loop's collapsed nest.
    pub nest: &'n [usize],
    pub write: usize,
    pub other: usize,
}

impl Pair<'_> {
    pub fn accesses<'t, 'a>(self, trace: &'t Trace<'a>) -> [&'t TracedAccess<'a>; 2] {
        [self.write, self.other].map(|at| &trace.accesses[at])
    }

    pub fn frames<'t>(self, trace: &'t Trace<'_>) -> impl Iterator<Item = &'t Frame> {
        self.nest.iter().map(|&at| &trace.frames[at])
    }

    pub fn loops(self, trace: &Trace<'_>) -> LoopSet {
        self.frames(trace)
            .fold(0, |all, it| all | loop_at(it.depth))
    }

    pub fn loop_indices(self, trace: &Trace<'_>) -> Vec<Int> {
        let indices = self.frames(trace).flat_map(|frame| &frame.indices);
        indices.map(|(_, index)| *index).collect()
    }

    /// The steps that both accesses take.
    fn steps<'t>(self, trace: &'t Trace<'_>) -> impl Iterator<Item = (&'t Step, &'t Step)> {
        let [write, other] = self.accesses(trace);
        write.location.steps.iter().zip(&other.location.steps)
    }

    pub fn index_taint(self, trace: &Trace<'_>) -> Taint {
        (self.steps(trace)).fold(Taint::default(), |all, (a, b)| all | a.taint() | b.taint())
    }

    /// Whether the two race where their indices are equal.
    pub fn may_meet(self, trace: &Trace<'_>) -> bool {
        let [write, other] = self.accesses(trace);
        let same_fields = self.steps(trace).all(|steps| match steps {
            (Step::Field(a), Step::Field(b)) => a == b,
            (a, b) => !a.is_field() && !b.is_field(),
        });
        write.kind.races_with(other.kind)
            && same_fields
            && !may_avoid(write, other)
            && !may_avoid(other, write)
    }

    /// Whether `access` is to a row whose start and length both come from data. The launch tests
    /// whether such rows overlap.
    fn goes_by_offsets(self, access: &TracedAccess<'_>, trace: &Trace<'_>) -> bool {
        let ragged = trace.around(access.point).filter(|frame| frame.is_ragged);
        let ragged = ragged.fold(0, |all, it| all | loop_at(it.depth)) & !self.loops(trace);
        access.location.steps.iter().any(|step| match step {
            Step::Index(index) => index.taint.data && index.taint.counted & ragged != 0,
            Step::Window { length, .. } => length.is_some_and(|it| it.taint.data),
            Step::Field(_) | Step::Rows => false,
        })
    }

    /// Whether `access` is at one end of such a row, which a condition may have found not empty.
    fn is_at_an_offset(access: &TracedAccess<'_>, trace: &mut Trace<'_>) -> bool {
        let Some(Step::Index(index)) = access.location.steps.iter().rfind(|it| !it.is_field())
        else {
            return false;
        };
        let Trace { terms, offsets, .. } = trace;
        access.point.guard.data
            && index.taint.data
            && (offsets.iter()).any(|&offset| terms.sub(index.form, offset).as_constant().is_some())
    }

    /// Two iterations that collide, with no counter above `limit`.
    pub fn collision(self, trace: &mut Trace<'_>, limit: Option<i128>) -> Option<Witness> {
        let accesses = self.accesses(trace);
        let taint = self.index_taint(trace);
        let is_fixed = self.write == self.other && taint.loops & self.loops(trace) == 0;
        if taint.opaque && !is_fixed || accesses.iter().any(|it| it.point.guard.opaque) {
            return None;
        }
        let copies = accesses.map(TracedAccess::clone);
        let in_a_row = |access: TracedAccess<'_>| {
            self.goes_by_offsets(&access, trace) || Self::is_at_an_offset(&access, trace)
        };
        if !is_fixed && copies.into_iter().any(in_a_row) {
            return None;
        }
        let accesses = self.accesses(trace);
        let mut spans: Vec<[(Term, Term); 2]> = (self.steps(trace))
            .filter_map(|(a, b)| Some([span(a)?, span(b)?]))
            .collect();
        // Only the last step can be longer than one element.
        let main = spans.pop().unwrap_or([(Term::ZERO, Term::ONE); 2]);
        let equal: Vec<(Term, Term)> = spans.iter().map(|[a, b]| (a.0, b.0)).collect();
        let counters: Vec<Term> = self.frames(trace).map(|frame| frame.counter).collect();
        let indices = self.loop_indices(trace).into_iter().map(|index| index.form);
        let probes: Vec<Term> = indices.chain(equal.iter().map(|pair| pair.0)).collect();
        let sides = accesses.map(|it| (it.kind, it.point, it.location.checked));
        let [first, second] = [0, 1].map(|side| {
            let ((kind, point, checked), (offset, length)) = (sides[side], main[side]);
            let around: Vec<Term> = trace.around(point).map(|frame| frame.counter).collect();
            let terms = &mut trace.terms;
            let mut path = terms.learn(point.path, checked);
            for (counter, limit) in around.into_iter().filter_map(|it| Some((it, limit?))) {
                let early = terms.le(counter, Term::constant(limit));
                path = terms.learn(path, early);
            }
            dependence::Access {
                kind,
                offset,
                length,
                path,
            }
        });
        match (trace.terms).conflict_with(&counters, &first, &second, &equal, &probes) {
            Verdict::Conflict(witness) => Some(witness),
            Verdict::Independent | Verdict::Unknown => None,
        }
    }

    /// Such as `grid.rho[3][0]`: where the witness of a [`collision`](Self::collision) collides.
    pub fn element(self, trace: &Trace<'_>, witness: &Witness, vars: &[Var]) -> Option<String> {
        let outer = witness.probes.iter().skip(self.loop_indices(trace).len());
        let mut indices = outer.map(|pair| pair[0]).chain([witness.offset]);
        let mut text = self.accesses(trace)[0].location.name(vars);
        for (a, b) in self.steps(trace).skip_while(|(step, _)| step.is_field()) {
            text += &match a {
                Step::Field(name) => format!(".{name}"),
                _ => format!("[{}]", span(a).and(span(b)).and_then(|_| indices.next())?),
            };
        }
        Some(text)
    }
}

/// Where a step starts, and how many elements it covers.
fn span(step: &Step) -> Option<(Term, Term)> {
    match step {
        Step::Index(index) => Some((index.form, Term::ONE)),
        Step::Window { start, length } => {
            let length = length.map_or(Term::constant(TO_THE_END), |length| length.form);
            Some((start.form, length))
        }
        Step::Field(_) | Step::Rows => None,
    }
}

/// Whether a callee that reads `lent` may well keep away from the part that `other` names.
fn may_avoid(lent: &TracedAccess<'_>, other: &TracedAccess<'_>) -> bool {
    let beyond = other.location.steps.get(lent.location.steps.len()..);
    let beyond = beyond.unwrap_or_default();
    match lent.manner {
        _ if lent.kind.writes() => false,
        Manner::Lent => beyond.iter().any(Step::is_field),
        Manner::Indirect => {
            let is_open = matches!(
                lent.location.steps.last(),
                Some(Step::Window { length: None, .. })
            );
            is_open || !beyond.is_empty()
        }
        _ => false,
    }
}
