//! What a trace shows to be wrong with an iteration's own data.

use super::Races;
use super::trace::{Frame, Manner, Point, Root, Step, Taint, Trace, TracedAccess, loop_at};
use crate::analysis::text::Source;
use crate::analysis::{Diagnostic, walk};
use crate::dependence::Interval;
use crate::ir::{Expr, For, Private};
use std::collections::HashMap;

/// How many of a private's accesses are looked at.
const MOST_ACCESSES: usize = 256;

/// One error for each `vec![x; n]` whose length differs between the iterations of the loop.
pub fn varying_scratch(races: &mut Races<'_>, each: &For, source: Source<'_>) -> Vec<Diagnostic> {
    let trace = &*races.base_trace();
    let frames = walk::nest(each).into_iter();
    let frames: Vec<&Frame> = frames
        .filter_map(|it| Some(&trace.frames[*trace.frame_of.get(&it.label)?]))
        .collect();
    let varies = |taint: Taint, point: Point| {
        let is_parallel = |frame: &&Frame| frames.iter().any(|it| it.counter == frame.counter);
        let mut around = trace.around(point).filter(is_parallel);
        !taint.opaque && around.any(|frame| taint.loops & loop_at(frame.depth) != 0)
    };
    let varying = trace.scratch.iter().filter(|it| varies(it.1, it.2));
    let error = |(length, ..): &(&Expr, _, _)| {
        let headline = format!(
            "the length of this `vec!` differs between iterations of the parallel {}",
            source.nest(each)
        );
        let help = format!(
            "make it as long as any iteration needs, and use its part `[..{}]`",
            source.expr(length)
        );
        Diagnostic::new(length.site, headline, help)
            .because("scratch comes from a pool that is made before the launch")
    };
    varying.map(error).collect()
}

/// One error for each `private` of the loop that needs its value from before the loop.
pub fn read_before_write(races: &mut Races<'_>, each: &For, source: Source<'_>) -> Vec<Diagnostic> {
    let trace = &*races.base_trace();
    let (Some(directive), Some(&frame)) = (&each.directive, trace.frame_of.get(&each.label)) else {
        return Vec::new();
    };
    let frame = &trace.frames[frame];
    let mut own: HashMap<Root<'_>, Vec<&TracedAccess<'_>>> = HashMap::new();
    for access in &trace.accesses[frame.accesses.clone()] {
        if access.owner == frame.depth + 1 && !access.point.dead {
            own.entry(access.location.root).or_default().push(access);
        }
    }
    let check = |private: &Private| {
        let accesses = own.get(&Root::Var(private.place.var))?.iter().copied();
        let accesses: Vec<&TracedAccess<'_>> = accesses
            .filter(|access| access.location.lies_in(&private.place))
            .collect();
        let at = (0..accesses.len().min(MOST_ACCESSES))
            .find(|&at| is_unset(trace, frame, &accesses, at))?;
        let (name, read) = (source.place(&private.place), accesses[at].expr);
        let error = Diagnostic::new(
            read.site,
            format!(
                "`{}` is read before the iteration has written it",
                source.expr(read)
            ),
            format!(
                "write `firstprivate({name})` to start each iteration from the value before the loop"
            ),
        );
        Some(error.because(format!(
            "`private({name})` says that no iteration needs an earlier value of `{name}`"
        )))
    };
    let privates = directive.privates.iter().filter(|private| !private.first);
    privates.filter_map(check).collect()
}

fn is_unset(trace: &Trace<'_>, frame: &Frame, accesses: &[&TracedAccess<'_>], at: usize) -> bool {
    let read = accesses[at];
    if read.kind.writes() {
        return false;
    }
    let is_sure = read.point.conditions == frame.entry.conditions;
    let inner_loop = |access: &TracedAccess<'_>| {
        let inner = trace
            .around(access.point)
            .take_while(|it| it.depth > frame.depth);
        inner.last().map(|it| it.counter)
    };
    // A write further down an inner loop comes before the reads of its later iterations.
    let shares_loop =
        |it: &&&TracedAccess<'_>| inner_loop(read).is_some() && inner_loop(it) == inner_loop(read);
    let earlier = accesses[..at].iter().filter(|it| it.kind.writes());
    let later = accesses[at..]
        .iter()
        .take_while(shares_loop)
        .filter(|it| it.kind.writes());
    let misses = |part: Option<i128>, write: &TracedAccess<'_>| is_apart(trace, read, part, write);
    if earlier
        .clone()
        .chain(later.clone())
        .all(|write| misses(None, write))
    {
        return true;
    }
    if !is_sure || read.manner != Manner::Direct {
        return false;
    }
    let first_index = read.location.steps.iter().find(|step| !step.is_field());
    // An index that runs with one inner loop surely takes its first value, and its last if known.
    let ends = match first_index {
        Some(step @ Step::Index(index))
            if index.taint.is_literal()
                && index.taint.loops & (loop_at(frame.depth + 1) - 1) == 0
                && let [(_, 1..)] = trace.terms.summands(index.form)[..] =>
        {
            [
                Some(trace.terms.range(index.form).low),
                reach(trace, read, step).map(|it| it.high),
            ]
        }
        _ => [None; 2],
    };
    earlier.clone().all(|write| misses(None, write))
        || (ends.into_iter().flatten()).any(|end| {
            earlier
                .clone()
                .chain(later.clone())
                .all(|write| misses(Some(end), write))
        })
}

/// Whether `write` touches nothing of `read`, or of its element `first_index` if there is one.
fn is_apart(
    trace: &Trace<'_>,
    read: &TracedAccess<'_>,
    mut first_index: Option<i128>,
    write: &TracedAccess<'_>,
) -> bool {
    let mut steps = read.location.steps.iter().zip(&write.location.steps);
    steps.any(|steps| match steps {
        (Step::Field(a), Step::Field(b)) => a != b,
        (a, b) => {
            let ours = first_index
                .take()
                .map(Interval::point)
                .or(reach(trace, read, a));
            matches!((ours, reach(trace, write, b)), (Some(a), Some(b)) if a.meet(b).is_empty())
        }
    })
}

/// The values of an index of `access`, if the source text bounds them.
fn reach(trace: &Trace<'_>, access: &TracedAccess<'_>, step: &Step) -> Option<Interval> {
    let Step::Index(index) = step else {
        return None;
    };
    let is_bounded = |frame: &Frame| {
        index.taint.loops & loop_at(frame.depth) == 0
            || frame.is_whole && frame.trips.taint.is_literal() && frame.trips.taint.loops == 0
    };
    (index.taint.is_literal() && trace.around(access.point).all(is_bounded))
        .then(|| trace.terms.range(index.form))
}
