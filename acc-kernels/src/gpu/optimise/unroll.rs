//! Writes out short loops whose trip count is a constant. Their private arrays then stay in
//! registers, and their loads can be shared and widened.

use crate::gpu::Arrival;
use crate::gpu::analysis::{MemoryOp, Spaces, weight};
use crate::gpu::module::{Module, Storage, number};
use crate::typed::{Block, Counter, Space, Stmt, Value, contains, walk};

/// The most trips of a loop that is written out.
const MOST_TRIPS: u64 = 64;

/// The same for a loop that lies in no other. Longer ones are better staged, or unrolled in part.
const MOST_OUTER_TRIPS: u64 = 16;

/// The most [`weight`] of a loop once it is written out.
const MOST_WEIGHT: u64 = 768;

/// The same, where only constant indices let an array stay in registers or be folded.
const MOST_WEIGHT_FOR_ARRAYS: u64 = 4096;

/// The most statements of any kind.
const MOST_STATEMENTS: u64 = 12_288;

/// Says whether it has written any out.
pub(crate) fn unroll_constant(module: &mut Module) -> bool {
    let spaces = Spaces::new(&module.kernel);
    let mut body = std::mem::take(&mut module.kernel.body);
    let has_changed = visit(module, &spaces, &mut body, false);
    module.kernel.body = body;
    has_changed
}

/// `trips` copies of `body`, one after the other.
fn unrolled(counter: Counter, trips: u64, body: &Block) -> Block {
    let turn = |trip: u64| {
        let (to, value) = (counter.register, Value::Copy(number(trip)));
        [Stmt::Assign { to, value }].into_iter().chain(body.clone())
    };
    (0..trips).flat_map(turn).collect()
}

fn visit(module: &Module, spaces: &Spaces, block: &mut Block, is_inner: bool) -> bool {
    let mut has_changed = false;
    for mut statement in std::mem::take(block) {
        let is_loop = matches!(statement, Stmt::For { .. } | Stmt::Loop(_));
        for inner in statement.blocks_mut() {
            has_changed |= visit(module, spaces, inner, is_inner || is_loop);
        }
        if let Stmt::For {
            counter,
            body,
            parallel: None,
        } = &statement
            && let Some(trips) = counter.trips.bits().and_then(|it| u64::try_from(it).ok())
            && pays(module, spaces, (trips, body), is_inner)
        {
            block.extend(unrolled(*counter, trips, body));
            has_changed = true;
        } else {
            block.push(statement);
        }
    }
    has_changed
}

fn pays(module: &Module, spaces: &Spaces, (trips, body): (u64, &Block), is_inner: bool) -> bool {
    let is_fixed = |it: &Stmt| match it {
        Stmt::For {
            counter, parallel, ..
        } => parallel.is_some() || counter.trips.bits().is_some(),
        _ => false,
    };
    if trips > MOST_TRIPS || trips > 1 && contains(body, &is_fixed) {
        return false;
    }
    let is_array = |space: &Space| match space {
        Space::Buffer(it) => matches!(module.passing[it.index()].arrival, Arrival::Inline(_)),
        Space::Local(it) => matches!(module.storage[it.index()], Storage::Thread(..=1024)),
        Space::Table(_) => true,
    };
    let accesses = MemoryOp::all(&module.kernel, body);
    let (most_trips, most_weight) = match accesses
        .iter()
        .flat_map(|it| spaces.of(it.address))
        .any(is_array)
    {
        true => (MOST_TRIPS, MOST_WEIGHT_FOR_ARRAYS),
        false if is_inner => (MOST_TRIPS, MOST_WEIGHT),
        false => (MOST_OUTER_TRIPS, MOST_WEIGHT),
    };
    let (mut total, mut statements) = (0, 0);
    walk(body, &mut |it| {
        // Most clamps and guards will be peeled off.
        let is_guard = match it {
            Stmt::Assign {
                to,
                value: Value::Binary(..) | Value::Select { .. },
            } => !module.ty(*to).is_float(),
            _ => matches!(it, Stmt::If { .. }),
        };
        total += if is_guard {
            0
        } else {
            weight(&module.kernel, it)
        };
        statements += 1;
    });
    trips <= most_trips && trips * total <= most_weight && trips * statements <= MOST_STATEMENTS
}
