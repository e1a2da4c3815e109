//! Gives the nest the loops that the user spelt another way, so that threads can be laid over them.

use crate::gpu::analysis::{
    Forms, Poly, Spaces, assigned, carried, escapes, stable_registers, weight,
};
use crate::gpu::module::{Module, number};
use crate::typed::{BinaryOp, Block, Counter, Reg, Stmt, Value, contains, walk};

const MOST_LOOPS: usize = 5;

/// A shorter loop is better left to one thread.
const LEAST_TRIPS: u64 = 32;

/// The most [`weight`] that each iteration of a loop may repeat once that is part of the nest.
const MOST_REPEATED: u64 = 16;

fn can_grow(module: &Module) -> bool {
    let nest = module.kernel.nest.as_ref();
    let is_ordered = module.kernel.reductions().iter().any(|it| it.ordered);
    nest.is_some_and(|it| it.loops.len() < MOST_LOOPS && it.tile.is_empty()) && !is_ordered
}

fn new_loop(module: &mut Module, trips: u64) -> Counter {
    let register = module.index(trips <= 1 << 30);
    module.note(register).usual = Some((0, trips as i64 - 1));
    let trips = number(trips);
    Counter { register, trips }
}

/// Splits a loop whose counter is taken apart again, as by `(p / width, p % width)`, into those
/// two. Says whether it has.
pub(crate) fn delinearise(module: &mut Module) -> bool {
    let (forms, mut found) = (Forms::new(module), None);
    walk(&module.kernel.body, &mut |statement| {
        if let Stmt::Assign { value, .. } = statement
            && let Value::Binary(BinaryOp::Div | BinaryOp::Rem, number, by) = *value
            && let (Some(number), Some(by @ 2..0x4000_0000)) = (forms.of(module, number), by.bits())
            && let rest = number.filtered(|_, coefficient| coefficient % by as i64 != 0)
            && let Some(depth) = module
                .loops()
                .iter()
                .position(|it| rest == it.register.into())
            && let Some(trips) = module.loops()[depth].trips.bits()
            && trips > by
            && trips % by == 0
        {
            found = found.or(Some((depth, (trips / by) as u64, by as u64)));
        }
    });
    let Some((depth, rows, width)) = found.filter(|_| can_grow(module)) else {
        return false;
    };
    let (flat, pair) = (
        module.loops()[depth].register,
        [rows, width].map(|it| new_loop(module, it)),
    );
    let is_narrow = module.is_narrow(flat);
    module.rebuild(|b, body| {
        let start = b.index(is_narrow);
        b.assign(
            start,
            Value::Binary(BinaryOp::Mul, pair[0].register.into(), number(width)),
        );
        b.assign(
            flat,
            Value::Binary(BinaryOp::Add, start.into(), pair[1].register.into()),
        );
        b.extend(body);
    });
    if let Some(nest) = &mut module.kernel.nest {
        nest.loops.splice(depth..=depth, pair);
    }
    true
}

/// Makes the loop that ends the body one of the nest, if its iterations are independent and what
/// comes before it only computes. Says whether it has.
pub(crate) fn collapse(module: &mut Module) -> bool {
    if !can_grow(module) || !module.kernel.reductions().is_empty() {
        return false;
    }
    let (forms, spaces) = (Forms::new(module), Spaces::new(&module.kernel));
    let analysis = (&*module, &forms, &spaces);
    let Some((before, counter, body)) = inner_loop(analysis, &module.kernel.body) else {
        return false;
    };
    let trips = forms
        .of(module, counter.trips)
        .and_then(|it| most_trips(module, &forms, &it));
    let Some(trips) = trips.filter(|&it| it >= LEAST_TRIPS) else {
        return false;
    };
    let new = new_loop(module, trips);
    module.rebuild(|b, _| {
        b.extend(before);
        let exists = b.lt(new.register, counter.trips);
        b.when(exists, |b| {
            b.set(counter.register, new.register);
            b.extend(body);
        });
    });
    if let Some(nest) = &mut module.kernel.nest {
        nest.loops.push(new);
    }
    true
}

/// The bound on a trip count that is a constant, or triangular in the nest's counters.
fn most_trips(module: &Module, forms: &Forms, trips: &Poly) -> Option<u64> {
    let is_counter = |register: Reg| {
        let mut loops = module.loops().iter();
        loops.any(|it| it.register == register && it.trips.bits().is_some())
    };
    trips.registers().all(is_counter).then_some(())?;
    let (least, most) = forms.bounds(module, trips)?;
    (least >= 0 && most < 1 << 30).then_some(most as u64)
}

type Analysis<'a> = (&'a Module, &'a Forms, &'a Spaces);

/// The independent loop that ends `block`, and the statements before it. One in a sequential loop
/// changes places with that, if each of its iterations writes the same records in every trip.
fn inner_loop(analysis: Analysis<'_>, block: &Block) -> Option<(Block, Counter, Block)> {
    let (module, _, spaces) = analysis;
    let end = block.iter().rposition(|it| !matches!(it, Stmt::Line(_)))?;
    let (before, last) = (&block[..end], &block[end]);
    let Stmt::For {
        counter,
        body,
        parallel,
    } = last
    else {
        return None;
    };
    let stable = stable_registers(&module.kernel);
    let computes = |statement: &Stmt| match statement {
        Stmt::Assign { to, value } => match value {
            Value::Load(address) => stable[to.index()] && spaces.is_constant(*address),
            _ => stable[to.index()],
        },
        _ => matches!(statement, Stmt::Line(_) | Stmt::Check { .. }),
    };
    (before.iter().all(computes) && last.reductions().is_empty()).then_some(())?;
    let repeated: u64 = before.iter().map(|it| weight(&module.kernel, it)).sum();
    (repeated <= MOST_REPEATED).then_some(())?;
    if parallel.is_some() || is_independent(analysis, *counter, body, body) {
        return Some((before.to_vec(), *counter, body.clone()));
    }
    let (between, inner, innermost) = inner_loop(analysis, body)?;
    let is_invariant =
        inner.trips.bits().is_some() && is_independent(analysis, inner, &innermost, &block[end..]);
    let is_safe =
        !contains(body, &|it| matches!(it, Stmt::Check { .. })) && carried(body).is_empty();
    let swapped = Stmt::For {
        counter: *counter,
        body: [between, innermost].concat(),
        parallel: None,
    };
    (is_invariant && is_safe).then(|| (before.to_vec(), inner, vec![swapped]))
}

/// Whether the iterations of a loop with no directive can run at once, wherever in `scope` they are.
fn is_independent(
    (module, forms, spaces): Analysis<'_>,
    counter: Counter,
    body: &Block,
    scope: &[Stmt],
) -> bool {
    // Of several panics, a loop with no directive gives its first.
    let is_ordered = |it: &Stmt| {
        matches!(
            it,
            Stmt::Check { .. } | Stmt::Atomic { .. } | Stmt::Allocate { .. }
        )
    };
    let varying = assigned(scope);
    let has_own_records = |&space| {
        let own = spaces.own_records((module, forms), (counter.register, body), space);
        own.is_some_and(|(first, _)| {
            first
                .registers()
                .all(|it| it == counter.register || !varying.contains(&it))
        })
    };
    !escapes(body)
        && !contains(body, &is_ordered)
        && carried(body).is_empty()
        && spaces
            .written(&module.kernel, body)
            .iter()
            .all(has_own_records)
}
