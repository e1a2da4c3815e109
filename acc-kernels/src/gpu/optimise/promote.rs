//! Takes memory traffic out of sequential loops.

use crate::gpu::analysis::{AccessKind, Forms, MemoryOp, Poly, Spaces, assigned, escapes};
use crate::gpu::builder::Builder;
use crate::gpu::module::Module;
use crate::typed::{Block, BufferId, Counter, Reg, Space, Stmt, Value, contains, each_block, walk};
use rustc_hash::FxHashSet;

/// Whether the loop with this body always runs to its end, and only by loads and stores.
fn is_plain(body: &[Stmt]) -> bool {
    let is_odd = |it: &Stmt| {
        matches!(
            it,
            Stmt::Check { .. } | Stmt::Call { .. } | Stmt::Exclusive { .. } | Stmt::Atomic { .. }
        )
    };
    !escapes(body) && !contains(body, &is_odd)
}

/// Keeps in registers an element that a loop updates in every trip, as in `c[i][j] += ..`, and those
/// that its last trips have stored, as in `x[j] += x[j - 1]`.
pub(crate) fn promote(module: &mut Module) {
    let (forms, spaces) = (Forms::new(module), Spaces::new(&module.kernel));
    let body = std::mem::take(&mut module.kernel.body);
    module.kernel.body = module.rewrite(body, &mut |b, mut statement| {
        let mut after = Vec::new();
        if let Stmt::For {
            counter,
            body,
            parallel: None,
        } = &mut statement
            && is_plain(body)
        {
            for index in 0..b.kernel.buffers.len() as u32 {
                let space = Space::Buffer(BufferId(index));
                if counter.trips.bits().is_some_and(|it| it > 1) {
                    after.extend(promote_one(b, (&forms, &spaces), (*counter, body), space));
                }
                carry(b, (&forms, &spaces), (*counter, body), space);
            }
        }
        b.push(statement);
        b.extend(after);
    });
}

/// Gives the store that must follow the loop.
fn promote_one(
    b: &mut Builder<'_>,
    (forms, spaces): (&Forms, &Spaces),
    (counter, body): (Counter, &mut Block),
    space: Space,
) -> Option<Stmt> {
    let accesses = spaces.accesses(&b.kernel, body, space);
    let (first, varying) = (*accesses.first()?, assigned(body));
    let offset = forms.offset(first.address)?;
    let is_same = |it: &MemoryOp| (it.address, it.ty) == (first.address, first.ty);
    let stores = |it: &Stmt| matches!(it, Stmt::Store { address, .. } if *address == first.address);
    (accesses.iter().all(is_same)
        && spaces.only(first.address).is_some()
        && body.iter().any(stores)
        && (offset.registers()).all(|it| it != counter.register && !varying.contains(&it)))
    .then_some(())?;
    let (start, offset) = (b.address(space), b.poly(&offset));
    let address = b.offset(start, offset, 1);
    let loaded = b.load(first.ty, address);
    let variable = b.variable(loaded, false);
    *body = b.rewrite(std::mem::take(body), &mut |b, statement| match statement {
        Stmt::Store { address, value } if address == first.address => b.set(variable, value),
        Stmt::Assign {
            to,
            value: Value::Load(address),
        } if address == first.address => b.set(to, variable),
        other => b.push(other),
    });
    let value = variable.into();
    Some(Stmt::Store { address, value })
}

/// The loop then touches one element of `space` in each trip, so it can be batched or staged.
fn carry(
    b: &mut Builder<'_>,
    (forms, spaces): (&Forms, &Spaces),
    (counter, body): (Counter, &mut Block),
    space: Space,
) -> Option<()> {
    const MOST_TRIPS_BACK: i64 = 4;
    let accesses = spaces.accesses(&b.kernel, body, space);
    let [store] = accesses
        .iter()
        .copied()
        .filter(|it| it.kind == AccessKind::Store)
        .collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let (offset, varying) = (forms.offset(store.address)?, assigned(body));
    let step = offset
        .step(counter.register)
        .filter(|it| it.unsigned_abs() >= store.size() as u64)?;
    let is_it = |it: &Stmt| matches!(it, Stmt::Store { address, .. } if *address == store.address);
    let stored_at = body
        .iter()
        .position(is_it)
        .filter(|_| spaces.only(store.address).is_some())?;
    offset
        .registers()
        .all(|it| !varying.contains(&it))
        .then_some(())?;
    let trips_back = |statement: &Stmt| {
        let load = MemoryOp::of(&b.kernel, statement)
            .filter(|it| it.kind == AccessKind::Load && it.ty == store.ty)?;
        let gap = offset
            .clone()
            .plus(-1, &forms.offset(load.address)?)
            .as_constant()?;
        (spaces.only(load.address) == Some(space)).then_some(())?;
        (1..=MOST_TRIPS_BACK).find(|&it| it * step == gap)
    };
    let loads: Vec<Option<i64>> = body.iter().map(trips_back).collect();
    let recent: Vec<Reg> = (0..loads.iter().flatten().copied().max()?)
        .map(|_| b.register(store.ty))
        .collect();
    let has_trips = b.lt(0, counter.trips);
    b.when(has_trips, |b| {
        let first = offset.filtered(|term, _| term.single() != Some(counter.register));
        for (&to, back) in recent.iter().zip(1..) {
            let (start, offset) = (
                b.address(space),
                b.poly(&first.clone().shifted(-back * step)),
            );
            let address = b.offset(start, offset, 1);
            b.assign(to, Value::Load(address));
        }
    });
    *body = b.build(|b| {
        let mut newest = None;
        for (position, (statement, back)) in std::mem::take(body).into_iter().zip(loads).enumerate()
        {
            match (&statement, back) {
                (Stmt::Assign { to, .. }, Some(back)) => b.set(*to, recent[back as usize - 1]),
                (Stmt::Store { value, .. }, _) if position == stored_at => {
                    newest = Some(b.variable(*value, false));
                    b.push(statement);
                }
                _ => b.push(statement),
            }
        }
        let chain: Vec<Reg> = newest.into_iter().chain(recent.iter().copied()).collect();
        chain
            .windows(2)
            .rev()
            .for_each(|pair| b.set(pair[1], pair[0]));
    });
    Some(())
}

/// Drops the private arrays whose every load has been given its value already.
pub(crate) fn drop_unread_locals(module: &mut Module) {
    let (spaces, mut read) = (Spaces::new(&module.kernel), FxHashSet::default());
    for root in module.kernel.roots() {
        walk(root, &mut |statement| match statement {
            Stmt::Store { .. } | Stmt::Allocate { .. } => {}
            _ if !statement.blocks().is_empty() && !matches!(statement, Stmt::Exclusive { .. }) => {
            }
            _ => read.extend(spaces.touched(&module.kernel, std::slice::from_ref(statement))),
        });
    }
    let is_unread = |space: Space| matches!(space, Space::Local(_)) && !read.contains(&space);
    module.rewrite_all(&mut |b, statement| match statement {
        Stmt::Store { address, .. } if spaces.only(address).is_some_and(is_unread) => {}
        other => b.push(other),
    });
    super::prune(module);
    let mut named = FxHashSet::default();
    for root in module.kernel.roots() {
        walk(root, &mut |statement| {
            if let Stmt::Assign {
                value: Value::Address(space),
                ..
            } = statement
            {
                named.insert(*space);
            }
        });
    }
    module.rewrite_all(&mut |b, statement| match statement {
        Stmt::Allocate { local, .. } if !named.contains(&Space::Local(local)) => {}
        other => b.push(other),
    });
}

/// Drops the loop that fills a new private array, if the next loop overwrites all of it unread.
pub(crate) fn drop_dead_fills(module: &mut Module) {
    let (forms, spaces) = (Forms::new(module), Spaces::new(&module.kernel));
    let mut body = std::mem::take(&mut module.kernel.body);
    let kernel = &module.kernel;
    // The bytes of `space` that a loop stores to in each trip, where it does nothing else to it.
    let sweep = |statement: &Stmt, space: Space| {
        let Stmt::For { counter, body, .. } = statement else {
            return None;
        };
        let [store] = spaces.accesses(kernel, body, space)[..] else {
            return None;
        };
        let is_it =
            |it: &Stmt| matches!(it, Stmt::Store { address, .. } if *address == store.address);
        let offset = forms
            .offset(store.address)?
            .plus(-store.size(), &Poly::from(counter.register));
        let calls = contains(body, &|it| matches!(it, Stmt::Call { .. }));
        (store.kind == AccessKind::Store && spaces.only(store.address).is_some()).then_some(())?;
        (body.iter().any(is_it) && !escapes(body) && !calls).then_some(())?;
        Some((
            offset.as_constant()?,
            store.size(),
            counter.trips,
            store.address,
        ))
    };
    each_block(&mut body, &mut |block| {
        for at in 0..block.len() {
            let written = spaces.written(kernel, &block[at..=at]);
            let locals = written
                .into_iter()
                .filter(|it| matches!(it, Space::Local(_)));
            let (true, Some(space)) = (matches!(block[at], Stmt::For { .. }), locals.last()) else {
                continue;
            };
            let uses = |it: &&Stmt| {
                let it = std::slice::from_ref(*it);
                escapes(it) || spaces.touched(kernel, it).contains(&space)
            };
            let next = block[at + 1..]
                .iter()
                .find(uses)
                .and_then(|it| sweep(it, space));
            if let (Some(fill), Some(next)) = (sweep(&block[at], space), next)
                && (fill.0, fill.1, fill.2) == (next.0, next.1, next.2)
                && let Stmt::For { body, .. } = &mut block[at]
            {
                body.retain(|it| !matches!(it, Stmt::Store { address, .. } if *address == fill.3));
            }
        }
    });
    module.kernel.body = body;
}
