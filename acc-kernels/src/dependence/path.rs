//! What is known at a point of a program, and the quick bounds that follow from it.

use super::condition::Node;
use super::term::{Parts, Shape};
use super::{Condition, Interval, Term, Terms};

/// How many nodes of a condition [`Terms::decide`] looks at.
const DECIDE_BUDGET: u32 = 32;
/// The earlier facts of a longer path are forgotten, so that a huge body takes linear time.
const MOST_STEPS_READ: usize = 400;

/// The conditions that hold at a point. The default holds none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Path(u32);

#[derive(Clone, Copy)]
pub(super) struct Step {
    before: Path,
    fact: Condition,
    /// It tells this path from the others that reach a later point.
    is_branch: bool,
    /// How many atoms there were: neither it nor an earlier step is about a later one.
    atoms: u32,
}

impl Terms {
    fn steps(&self, path: Path) -> impl Iterator<Item = &Step> {
        let last = |path: Path| Some(&self.steps[path.0.checked_sub(1)? as usize]);
        std::iter::successors(last(path), move |step| last(step.before))
    }

    /// The conditions of `path`, latest first.
    pub(super) fn facts(&self, path: Path) -> impl Iterator<Item = Condition> {
        self.steps(path).take(MOST_STEPS_READ).map(|step| step.fact)
    }

    fn extend(&mut self, before: Path, fact: Condition, is_branch: bool) -> Path {
        match self.node(fact) {
            Node::True if fact.is_positive() => before,
            Node::And(a, b) if fact.is_positive() => {
                let first = self.extend(before, a, is_branch);
                self.extend(first, b, is_branch)
            }
            _ => {
                self.steps.push(Step {
                    before,
                    fact,
                    is_branch,
                    atoms: self.atoms.len() as u32,
                });
                Path(self.steps.len() as u32)
            }
        }
    }

    /// `path`, where `guard` holds too.
    pub fn assume(&mut self, path: Path, guard: Condition) -> Path {
        self.extend(path, guard, true)
    }

    /// As [`assume`](Self::assume), for a fact that [`guards_since`](Self::guards_since) omits.
    pub fn learn(&mut self, path: Path, fact: Condition) -> Path {
        self.extend(path, fact, false)
    }

    /// Adds to `path` that `term` lies in `range`.
    pub fn learn_bounds(&mut self, path: &mut Path, term: Term, range: Interval) {
        let fact = self.within(term, range);
        *path = self.learn(*path, fact);
    }

    /// The longest path that both extend.
    pub fn common_path(&self, mut a: Path, mut b: Path) -> Path {
        while a != b {
            let later = if a.0 > b.0 { &mut a } else { &mut b };
            *later = self.steps[later.0 as usize - 1].before;
        }
        a
    }

    /// All that was assumed on the way from `start` to `path`.
    pub fn guards_since(&mut self, start: Path, mut path: Path) -> Condition {
        let mut guards = Condition::TRUE;
        while path.0 > start.0 {
            let step = self.steps[path.0 as usize - 1];
            if step.is_branch {
                guards = self.and(step.fact, guards);
            }
            path = step.before;
        }
        guards
    }

    /// Bounds on `term` where `path` holds; quick, but not always tight. Empty on a dead path.
    pub fn bounds(&self, path: Path, term: Term) -> Interval {
        Interval::point(term.constant)
            .plus_multiple(self.shape_bounds(path, term.shape), term.scale)
    }

    fn shape_bounds(&self, path: Path, shape: Shape) -> Interval {
        let parts = self.parts(shape);
        let mut bounds = self.shape_range(shape);
        if parts.is_empty() {
            return bounds;
        }
        let mut ranges: Vec<Interval> = Vec::new();
        let mut relations = Vec::new();
        let oldest = parts[0].0.0;
        for step in self.steps(path).take(MOST_STEPS_READ) {
            if step.atoms <= oldest {
                break;
            }
            let Some((other, range)) = self.as_bound(step.fact) else {
                continue;
            };
            match **self.parts(other) {
                _ if other == shape => bounds = bounds.meet(range),
                [(id, _)] => {
                    if let Some(at) = parts.iter().position(|part| part.0 == id) {
                        ranges.resize(parts.len(), Interval::ALL);
                        ranges[at] = ranges[at].meet(range);
                    }
                }
                ref related => {
                    if let Some(factor) = cancelling_factor(parts, related) {
                        relations.push((related, factor, range));
                    }
                }
            }
        }
        if ranges.is_empty() && relations.is_empty() {
            return bounds;
        }
        // The bounds of `parts - factor * related`.
        let rest = |related: &Parts, factor: i128| {
            let mut sum = Interval::point(0);
            for (at, &(id, own)) in parts.iter().enumerate() {
                let theirs = related.iter().find(|part| part.0 == id);
                let left = own.checked_sub(theirs.map_or(0, |part| part.1).checked_mul(factor)?)?;
                let known = ranges.get(at).copied().unwrap_or(Interval::ALL);
                sum = sum.plus(self.atom(id).range.meet(known).scaled(left));
            }
            for &(id, theirs) in related {
                if parts.iter().all(|part| part.0 != id) {
                    sum = sum.plus(self.atom(id).range.scaled(theirs.checked_mul(-factor)?));
                }
            }
            Some(sum)
        };
        relations.push((&[], 0, Interval::ALL));
        for (related, factor, range) in relations {
            if let Some(rest) = rest(related, factor) {
                bounds = bounds.meet(rest.plus(range.scaled(factor)));
            }
        }
        bounds
    }

    /// Whether `condition` holds on `path`, if quick bounds tell.
    pub fn decide(&self, path: Path, condition: Condition) -> Option<bool> {
        self.decide_within(path, condition, &mut { DECIDE_BUDGET })
    }

    fn decide_within(&self, path: Path, condition: Condition, budget: &mut u32) -> Option<bool> {
        *budget = budget.checked_sub(1)?;
        let stated = || {
            let same = |fact: &Condition| fact.positive() == condition.positive();
            self.facts(path).find(same).map(Condition::is_positive)
        };
        let holds = match self.node(condition) {
            Node::True => Some(true),
            Node::AtLeast(shape, low) => {
                let bounds = self.shape_bounds(path, shape);
                (bounds.low >= low || bounds.high < low).then_some(bounds.low >= low)
            }
            Node::Equal(shape, value) => match self.shape_bounds(path, shape) {
                bounds if !bounds.covers(Interval::point(value)) => Some(false),
                bounds => bounds.as_point().map(|_| true).or_else(stated),
            },
            Node::And(a, b) => match [a, b].map(|side| self.decide_within(path, side, budget)) {
                [Some(false), _] | [_, Some(false)] => Some(false),
                [Some(true), Some(true)] => Some(true),
                _ => stated(),
            },
        };
        holds.map(|holds| holds == condition.is_positive())
    }

    pub(super) fn choice_bounds(
        &mut self,
        path: Path,
        condition: Condition,
        then: Term,
        otherwise: Term,
    ) -> Interval {
        let kept = self.steps.len();
        let arms = [(condition, then), (!condition, otherwise)].map(|(guard, arm)| {
            let path = self.assume(path, guard);
            let mut bounds = self.bounds(path, arm);
            // `if i == last { 0 } else { i + 1 }` needs the inequality to cut the end off.
            if let (Node::Equal(shape, value), false) = (self.node(guard), guard.is_positive())
                && shape == arm.shape
            {
                let excluded = Interval::point(value).scaled(arm.scale);
                let excluded = excluded.plus(Interval::point(arm.constant)).as_point();
                bounds.low += i128::from(excluded == Some(bounds.low));
                bounds.high -= i128::from(excluded == Some(bounds.high));
            }
            bounds
        });
        self.steps.truncate(kept);
        let live = arms.into_iter().filter(|arm| !arm.is_empty());
        live.reduce(Interval::hull).unwrap_or(self.range(then))
    }
}

/// The multiple of `related` that has the same coefficient as `parts` on their latest shared atom.
fn cancelling_factor(parts: &Parts, related: &Parts) -> Option<i128> {
    parts.iter().rev().find_map(|&(id, own)| {
        let &(_, theirs) = related.iter().find(|part| part.0 == id)?;
        (own % theirs == 0).then(|| own / theirs)
    })
}
