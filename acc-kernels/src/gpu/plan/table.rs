//! The table of accesses that every decision is made from.

use super::Request;
use crate::gpu::analysis::{
    AccessKind, Forms, MemoryOp, Poly, Registers, Spaces, can_duplicate, spread, weight,
};
use crate::gpu::module::{Module, Storage};
use crate::gpu::optimise::Speculation;
use crate::gpu::{Arrival, WARP, WIDE_BYTES};
use crate::typed::{Counter, Operand, Reg, Scalar, Space, Stmt, Value, walk};
use rustc_hash::FxHashMap;

/// The trips that a loop is taken to make where nothing tells.
const GUESSED_TRIPS: u64 = WARP as u64;

/// How often a branch that has looked at an element is taken to replace it.
const IMPROVEMENTS: f64 = 0.1;

/// The most loops whose counters are followed into addresses.
const MOST_LOOPS: usize = 64;

pub(super) struct AccessTable<'a> {
    pub(super) request: &'a Request<'a>,
    pub(super) module: Module,
    pub(super) forms: Forms,
    pub(super) spaces: Spaces,
    /// The trip counts of the nest's loops, outermost first.
    pub(super) trips: Vec<u64>,
    pub(super) iterations: u64,
    /// The accesses of an iteration far from the nest's edges, apart from those in registers.
    pub(super) rows: Vec<Row>,
    /// The inner loops.
    pub(super) loops: FxHashMap<Reg, Inner>,
    /// The instructions of that iteration, without its accesses.
    pub(super) arithmetic: f64,
    /// Its [`weight`], with each loop's body counted once.
    pub(super) weight: u64,
    /// The statements of any iteration.
    pub(super) statements: usize,
    pub(super) can_duplicate: bool,
    /// For each counter, the registers that depend on it.
    reach: FxHashMap<Reg, Registers>,
}

/// An access.
#[derive(Clone, Debug)]
pub(super) struct Row {
    pub(super) access: MemoryOp,
    pub(super) space: Option<Space>,
    /// Its offset, with this launch's values for the parameters.
    pub(super) offset: Poly,
    /// The compiler can tell how it is aligned, without those values.
    pub(super) is_compiled_in: bool,
    /// The counters of the inner loops around it, outermost first.
    pub(super) loops: Vec<Reg>,
    /// How often an iteration makes it.
    pub(super) times: f64,
    pub(super) is_conditional: bool,
}

/// An inner loop.
#[derive(Clone, Copy, Debug)]
pub(super) struct Inner {
    /// Its typical trip count.
    pub(super) trips: u64,
    pub(super) count: Operand,
    /// The data decides its trip count.
    pub(super) is_ragged: bool,
    /// The 32-bit registers that it carries from trip to trip.
    pub(super) carried: u32,
}

impl<'a> AccessTable<'a> {
    pub(super) fn new(request: &'a Request<'a>, module: Module) -> Self {
        let trips: Vec<u64> = module
            .loops()
            .iter()
            .map(|it| module.usual(it.trips).unwrap_or(1))
            .collect();
        let spaces = Spaces::new(&module.kernel);
        let mut statements = 0;
        walk(&module.kernel.body, &mut |_| statements += 1);
        let mut this = Self {
            request,
            statements,
            forms: Forms::new(&module),
            can_duplicate: can_duplicate(&module, &spaces),
            spaces,
            iterations: trips.iter().fold(1, |all, &one| all.saturating_mul(one)),
            trips,
            rows: Vec::new(),
            loops: FxHashMap::default(),
            arithmetic: 0.0,
            weight: 0,
            reach: FxHashMap::default(),
            module,
        };
        this.tabulate();
        this
    }

    fn tabulate(&mut self) {
        let mut interior = self.module.clone();
        let mut speculation = Speculation::new(&interior, None);
        for (counter, &trips) in self.module.loops().iter().zip(&self.trips) {
            speculation.expect_interior(counter.register, trips);
        }
        speculation.apply(&mut interior);
        let body = &interior.kernel.body;
        let mut counters: Vec<Reg> = interior.loops().iter().map(|it| it.register).collect();
        let mut loaded = Registers::default();
        walk(body, &mut |statement| match statement {
            Stmt::For { counter, .. } if counters.len() < MOST_LOOPS => {
                counters.push(counter.register)
            }
            Stmt::Assign {
                to,
                value: Value::Load(_),
            } => _ = loaded.insert(*to),
            _ => {}
        });
        spread(body, &mut loaded);
        for &counter in &counters {
            let mut reach = Registers::from_iter([counter]);
            spread(body, &mut reach);
            reach.retain(|it| !counters.contains(it));
            self.reach.insert(counter, reach);
        }
        let (forms, spaces) = (Forms::new(&interior), Spaces::new(&interior.kernel));
        let interior = Interior {
            module: &interior,
            forms,
            spaces,
            loaded,
        };
        self.visit(&interior, body, (&mut Vec::new(), 1.0, false));
        let loads = self
            .rows
            .iter()
            .filter(|it| it.is_load() && !it.is_conditional);
        let loaded: Vec<_> = loads.map(|it| (it.space, it.offset.clone())).collect();
        for row in self
            .rows
            .iter_mut()
            .filter(|it| it.is_conditional && it.access.kind == AccessKind::Store)
        {
            if loaded
                .iter()
                .any(|it| it.0 == row.space && it.1 == row.offset)
            {
                row.times *= IMPROVEMENTS;
            }
        }
    }

    fn visit(
        &mut self,
        interior: &Interior<'_>,
        block: &[Stmt],
        (loops, times, is_conditional): (&mut Vec<Reg>, f64, bool),
    ) {
        let kernel = &interior.module.kernel;
        for statement in block {
            let own = weight(kernel, statement);
            self.weight += own;
            let row = MemoryOp::of(kernel, statement).and_then(|it| interior.row(it));
            let is_double = statement
                .writes()
                .iter()
                .any(|&it| kernel.type_of(it) == Scalar::F64);
            match row {
                Some(row) => self.rows.push(Row {
                    loops: loops.clone(),
                    times,
                    is_conditional,
                    ..row
                }),
                None => self.arithmetic += times * own as f64 * if is_double { 2.0 } else { 1.0 },
            }
            match statement {
                Stmt::For { counter, body, .. } => {
                    let inner = self.inner(interior, *counter, body);
                    self.loops.insert(counter.register, inner);
                    loops.push(counter.register);
                    self.visit(
                        interior,
                        body,
                        (loops, times * inner.trips as f64, is_conditional),
                    );
                    loops.pop();
                }
                Stmt::Loop(body) => {
                    self.visit(interior, body, (loops, times * GUESSED_TRIPS as f64, true))
                }
                _ => (statement.blocks().into_iter())
                    .for_each(|it| self.visit(interior, it, (loops, times, true))),
            }
        }
    }

    fn inner(&self, interior: &Interior<'_>, counter: Counter, body: &[Stmt]) -> Inner {
        let (module, count) = (interior.module, counter.trips);
        let is_ragged = count
            .register()
            .is_some_and(|it| interior.loaded.contains(&it));
        let exact = interior
            .forms
            .of(module, count)
            .and_then(|it| interior.usual(&it).as_constant());
        let known = exact
            .map(|it| it as u64)
            .or(module.usual(count).filter(|&it| !is_ragged && it < 1 << 32));
        // Where the data decides, as with the rows of a sparse matrix, the rows share out a buffer.
        let share = |access: MemoryOp| {
            let row = interior.row(access)?;
            let (Space::Buffer(buffer), step) = (row.space?, row.offset.step(counter.register)?)
            else {
                return None;
            };
            let elements = (self.request.facts.footprints[buffer.index()].touched.len() as u64)
                .checked_div(step.unsigned_abs())?;
            let is_shared_out = step.abs() <= 2 * access.size() && row.offset.terms.len() > 1;
            Some(if is_shared_out {
                elements / self.iterations.max(1)
            } else {
                elements
            })
        };
        let average = || {
            MemoryOp::all(&module.kernel, body)
                .into_iter()
                .filter_map(share)
                .min()
        };
        let carried = crate::gpu::analysis::carried(body).into_iter();
        Inner {
            trips: known.or_else(average).unwrap_or(GUESSED_TRIPS).max(1),
            count,
            is_ragged,
            carried: carried
                .map(|it| module.ty(it).size().div_ceil(4) as u32)
                .sum(),
        }
    }

    pub(super) fn counter(&self, depth: usize) -> Reg {
        self.module.loops()[depth].register
    }

    /// The bytes by which `row` moves with each step of a counter, if that is regular.
    pub(super) fn step(&self, row: &Row, counter: Reg) -> Option<i64> {
        let reach = self.reach.get(&counter)?;
        let is_regular = row.offset.registers().all(|it| !reach.contains(&it));
        row.offset.step(counter).filter(|_| is_regular)
    }

    /// The same for the loops at these depths, numbered as one with the last the fastest.
    pub(super) fn flat_step(&self, row: &Row, depths: &[usize]) -> Option<i64> {
        let mut moving = depths
            .iter()
            .rev()
            .filter(|&&it| self.trips[it] > 1)
            .peekable();
        let step = moving
            .peek()
            .map_or(Some(0), |&&it| self.step(row, self.counter(it)))?;
        moving.try_fold(step, |expected, &depth| {
            (self.step(row, self.counter(depth))? == expected)
                .then(|| expected.wrapping_mul(self.trips[depth] as i64))
        })?;
        Some(step)
    }

    /// Whether `operand` differs along the loop at `depth`.
    pub(super) fn varies(&self, operand: Operand, depth: usize) -> bool {
        let counter = self.counter(depth);
        operand
            .register()
            .is_some_and(|it| it == counter || self.reach[&counter].contains(&it))
    }

    /// Whether the threads may take the nest's iterations in any order.
    pub(super) fn is_order_free(&self) -> bool {
        let mut reductions = self.module.kernel.reductions().iter();
        reductions.all(|it| it.accumulators.len() == 1 && !it.ordered && !it.is_own)
    }

    pub(super) fn is_aligned(&self, row: &Row) -> bool {
        let arrival = |space| match space {
            Space::Buffer(it) => Some(self.request.buffers[it.index()]),
            _ => None,
        };
        row.space.and_then(arrival) == Some(Arrival::Device { aligned: true })
    }
}

/// The interior of a kernel, while its table is made.
struct Interior<'a> {
    module: &'a Module,
    forms: Forms,
    spaces: Spaces,
    loaded: Registers,
}

impl Interior<'_> {
    fn usual(&self, form: &Poly) -> Poly {
        form.substituted(|atom| self.usual_value(atom))
    }

    fn usual_value(&self, atom: Reg) -> Option<i64> {
        let is_counter = self.module.loops().iter().any(|it| it.register == atom);
        let (least, most) = self.module.notes[atom.index()].usual?;
        (least == most && !is_counter).then_some(least)
    }

    fn row(&self, access: MemoryOp) -> Option<Row> {
        let space = self.spaces.only(access.address);
        let is_free = match space {
            Some(Space::Buffer(it)) => {
                matches!(self.module.passing[it.index()].arrival, Arrival::Inline(_))
            }
            Some(Space::Local(it)) => self.module.storage[it.index()] == Storage::Thread(0),
            _ => false,
        };
        let (root, mut form) = self.forms.address(access.address).filter(|_| !is_free)?;
        form = root.map_or(form.clone(), |it| form.plus(1, &it.into()));
        let offset = self.usual(&form);
        let hidden =
            form.filtered(|term, _| term.registers().any(|it| self.usual_value(it).is_some()));
        let wide = i64::from(WIDE_BYTES);
        Some(Row {
            access,
            space,
            is_compiled_in: hidden.terms.iter().all(|it| it.1 % wide == 0),
            offset,
            loops: Vec::new(),
            times: 1.0,
            is_conditional: false,
        })
    }
}

impl Row {
    pub(super) fn is_load(&self) -> bool {
        self.access.kind == AccessKind::Load
    }

    pub(super) fn is_in_buffer(&self) -> bool {
        !matches!(self.space, Some(Space::Local(_) | Space::Table(_)))
    }
}
