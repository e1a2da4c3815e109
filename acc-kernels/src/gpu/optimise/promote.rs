//! Takes memory traffic out of sequential loops.

use crate::gpu::analysis::{Access, AccessKind, Forms, Poly, Spaces, assigned, escapes};
use crate::gpu::builder::Builder;
use crate::gpu::module::Module;
use crate::typed::{Block, Counter, Space, Stmt, Value, contains, each_block};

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

/// Keeps an element that a loop updates in every trip, as in `c[i][j] += ..`, in a register.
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
            && counter.trips.bits().is_some_and(|it| it > 1)
            && is_plain(body)
        {
            for index in 0..b.kernel.buffers.len() as u32 {
                let space = Space::Buffer(crate::typed::BufferId(index));
                after.extend(promote_one(b, (&forms, &spaces), (*counter, body), space));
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
    let is_same = |it: &Access| (it.address, it.ty) == (first.address, first.ty);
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
