//! The loads and stores of a tile that gain from passing through shared memory.
//!
//! There are two kinds. In an inner loop, a load that ignores an axis of the tile is made again by
//! every thread along that axis, as in a product of matrices. And an access whose neighbouring
//! threads are far apart in memory, as in a transpose or where each walks a row of its own, wastes
//! most of each cache line.

use super::{
    AccessKind, Forms, MemoryOp, Poly, Registers, Spaces, assigned, escapes, spread, used,
};
use crate::gpu::module::Module;
use crate::gpu::schedule::Axis;
use crate::gpu::{Arrival, SECTOR_BYTES};
use crate::typed::{BinaryOp, BufferId, Operand, Reg, Scalar, Space, Stmt, Value, contains, walk};

/// An access that moves by constant steps through a tile and a loop.
#[derive(Clone, Debug)]
pub(crate) struct Stream {
    pub(crate) address: Operand,
    pub(crate) buffer: BufferId,
    pub(crate) ty: Scalar,
    pub(crate) is_store: bool,
    /// The part of its offset that is the same throughout.
    pub(crate) base: Poly,
    /// For each axis, the bytes that it moves by; 0 where the tile has no width.
    pub(crate) steps: Vec<i64>,
    /// The same for the loop.
    pub(crate) loop_step: i64,
    /// Some places of the tile may not make it at all.
    pub(crate) is_speculative: bool,
}

/// A loop, or the body itself, and the streams directly in it.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub(crate) counter: Option<Reg>,
    /// Its trip count differs within a tile, or only some places run it.
    pub(crate) is_ragged: bool,
    /// Where the loop's variable starts, if that differs too. The streams move with the variable.
    pub(crate) start: Option<Operand>,
    pub(crate) streams: Vec<Stream>,
}

/// Finds the sites of one shape of tile.
pub(crate) struct Sites<'a> {
    module: &'a Module,
    forms: &'a Forms,
    spaces: &'a Spaces,
    /// For each axis along which the tile has a width, its counter.
    counters: Vec<Option<Reg>>,
    /// The registers that differ within a tile.
    varying: Registers,
    found: Vec<Site>,
}

impl<'a> Sites<'a> {
    pub(crate) fn find(
        module: &'a Module,
        forms: &'a Forms,
        spaces: &'a Spaces,
        axes: &[Axis],
    ) -> Vec<Site> {
        let wide = axes.iter().filter(|it| it.extent() > 1);
        if wide.clone().any(|it| it.loops.len() != 1 || it.skew > 0) {
            return Vec::new();
        }
        let counter = |it: &Axis| (it.extent() > 1).then(|| module.loops()[it.loops[0]].register);
        let counters: Vec<Option<Reg>> = axes.iter().map(counter).collect();
        let body = &module.kernel.body;
        let mut varying: Registers = counters.iter().flatten().copied().collect();
        varying.extend(
            module
                .kernel
                .reductions()
                .iter()
                .flat_map(|it| it.partials()),
        );
        varying.extend(changing_loads(module, spaces, |_| true));
        spread(body, &mut varying);
        let mut this = Self {
            module,
            forms,
            spaces,
            counters,
            varying,
            found: Vec::new(),
        };
        this.loops(body);
        if this.found.is_empty() {
            this.site(None, body, false, &assigned(body));
        }
        this.found
    }

    fn is_varying(&self, operand: Operand) -> bool {
        operand
            .register()
            .is_some_and(|it| self.varying.contains(&it))
    }

    /// Every thread of the block runs `block`.
    fn loops(&mut self, block: &[Stmt]) {
        let accumulators = self
            .module
            .kernel
            .reductions()
            .iter()
            .flat_map(|it| it.partials());
        let accumulators: Registers = accumulators.collect();
        for statement in block {
            let own = std::slice::from_ref(statement);
            // From here on, a thread takes its copies one after the other.
            if !used(own).is_disjoint(&accumulators) || !assigned(own).is_disjoint(&accumulators) {
                return;
            }
            match statement {
                Stmt::For { counter, body, .. } if !escapes(body) => {
                    let (before, is_ragged) = (self.found.len(), self.is_varying(counter.trips));
                    if !is_ragged {
                        self.loops(body);
                    }
                    if self.found.len() == before {
                        self.site(Some(counter.register), body, is_ragged, &assigned(body));
                    }
                }
                Stmt::If { then, .. } if !escapes(own) => self.guarded_loop(then),
                _ => {}
            }
        }
    }

    /// The first loop of a branch counts, if it does no harm to run it for those who skip it.
    fn guarded_loop(&mut self, arm: &[Stmt]) {
        let Some(Stmt::For { counter, body, .. }) =
            arm.iter().find(|it| matches!(it, Stmt::For { .. }))
        else {
            return;
        };
        let before = self.found.len();
        self.site(Some(counter.register), body, true, &assigned(arm));
        let streams = self.found.get(before).map_or(&[][..], |it| &it.streams);
        let is_harmful = |statement: &Stmt| match statement {
            Stmt::Assign { to, value } => match value {
                Value::Load(address) => streams.iter().all(|it| it.address != *address),
                Value::Binary(BinaryOp::Div | BinaryOp::Rem, ..) => {
                    self.module.ty(*to).is_integer()
                }
                _ => false,
            },
            _ => !matches!(statement, Stmt::Line(_) | Stmt::If { .. }),
        };
        if contains(body, &is_harmful) {
            self.found.truncate(before);
        }
    }

    /// `later` are the registers that are not set yet where the fetching starts.
    fn site(&mut self, counter: Option<Reg>, body: &[Stmt], is_ragged: bool, later: &Registers) {
        let kernel = &self.module.kernel;
        let mut accesses: Vec<(MemoryOp, bool)> = Vec::new();
        for statement in body {
            let own = MemoryOp::of(kernel, statement);
            accesses.extend(own.map(|it| (it, is_ragged)));
            let nested = own
                .is_none()
                .then(|| MemoryOp::all(kernel, std::slice::from_ref(statement)));
            accesses.extend(nested.into_iter().flatten().map(|it| (it, true)));
        }
        let start = counter
            .filter(|_| is_ragged)
            .and_then(|it| self.start(it, body));
        let stream = |&(access, is_speculative): &(MemoryOp, bool)| {
            let stream = self.stream(access, (counter, start), later, is_speculative)?;
            self.pays(&stream).then_some(stream)
        };
        let mut streams: Vec<Stream> = accesses.iter().filter_map(stream).collect();
        // A buffer that changes is staged whole, and only if the trips keep to their own elements.
        let may_move = |stream: &Stream| {
            let space = Space::Buffer(stream.buffer);
            let own = accesses
                .iter()
                .filter(|it| self.spaces.of(it.0.address).contains(&space));
            let own: Vec<_> = own.collect();
            let analysis = (self.module, self.forms);
            !self.spaces.is_written(space)
                || own
                    .iter()
                    .all(|it| !it.1 && stream_of(&streams, it.0).is_some())
                    && own.is_sorted_by_key(|it| it.0.kind == AccessKind::Store)
                    && counter.is_some_and(|it| {
                        self.spaces
                            .own_records(analysis, (it, body), space)
                            .is_some()
                    })
        };
        streams = streams.iter().filter(|it| may_move(it)).cloned().collect();
        streams.sort_by_key(|it| (it.is_store, it.address.register(), it.is_speculative));
        streams.dedup_by_key(|it| (it.is_store, it.address, it.ty));
        if !streams.is_empty() {
            self.found.push(Site {
                counter,
                is_ragged,
                start,
                streams,
            });
        }
    }

    /// What `body` adds to its loop's counter first of all, as in `for k in i..n`.
    fn start(&self, counter: Reg, body: &[Stmt]) -> Option<Operand> {
        let first = body.iter().find(|it| !matches!(it, Stmt::Line(_)))?;
        let Stmt::Assign {
            to,
            value: Value::Binary(BinaryOp::Add, start, own),
        } = *first
        else {
            return None;
        };
        let is_stable = start.register().is_some_and(|it| self.forms.is_stable(it));
        let is_small = self.module.is_narrow(start) && self.module.is_narrow(to);
        (own == counter.into() && is_stable && is_small && self.is_varying(start)).then_some(start)
    }

    fn stream(
        &self,
        access: MemoryOp,
        (counter, start): (Option<Reg>, Option<Operand>),
        later: &Registers,
        is_speculative: bool,
    ) -> Option<Stream> {
        let Space::Buffer(buffer) = self.spaces.only(access.address)? else {
            return None;
        };
        let is_inline = matches!(
            self.module.passing[buffer.index()].arrival,
            Arrival::Inline(_)
        );
        (!is_inline && access.kind != AccessKind::Atomic && access.ty != Scalar::Pointer)
            .then_some(())?;
        let mut offset = self.forms.offset(access.address)?;
        if let (Some(counter), Some(start)) = (counter, start) {
            offset = offset.clone().plus(
                offset.step(counter)?.wrapping_neg(),
                &self.forms.of(self.module, start)?,
            );
        }
        let step = |counter: &Option<Reg>| counter.map_or(Some(0), |it| offset.step(it));
        let is_counter = |it: Reg| Some(it) == counter || self.counters.contains(&Some(it));
        let base = offset.filtered(|term, _| !term.registers().any(is_counter));
        let is_common = |it: Reg| !self.varying.contains(&it) && !later.contains(&it);
        base.registers().all(is_common).then_some(())?;
        Some(Stream {
            address: access.address,
            buffer,
            ty: access.ty,
            is_store: access.kind == AccessKind::Store,
            steps: self.counters.iter().map(step).collect::<Option<_>>()?,
            loop_step: step(&counter).filter(|&it| it != 0 || counter.is_none())?,
            base,
            is_speculative,
        })
    }

    fn pays(&self, stream: &Stream) -> bool {
        let mut axes = self.counters.iter().zip(&stream.steps);
        let is_reused =
            stream.loop_step != 0 && axes.any(|(counter, &step)| counter.is_some() && step == 0);
        let others = stream.steps[1..].iter().chain([&stream.loop_step]);
        let nearest = others
            .map(|it| it.saturating_abs())
            .filter(|&it| it > 0)
            .min();
        let apart = stream.steps[0].saturating_abs();
        let is_scattered =
            apart >= SECTOR_BYTES && nearest.is_some_and(|it| it < SECTOR_BYTES.min(apart));
        is_scattered || is_reused && !stream.is_store
    }
}

fn stream_of(streams: &[Stream], access: MemoryOp) -> Option<&Stream> {
    let is_store = access.kind == AccessKind::Store;
    (streams.iter())
        .find(|it| (it.address, it.ty, it.is_store) == (access.address, access.ty, is_store))
}

impl Site {
    /// The position in `streams` of the one that `access` belongs to.
    pub(crate) fn position(&self, access: MemoryOp) -> Option<usize> {
        let stream =
            stream_of(&self.streams, access).filter(|_| access.kind != AccessKind::Atomic)?;
        self.streams.iter().position(|it| std::ptr::eq(it, stream))
    }

    /// Whether one set of tiles is filled while the other is read.
    pub(crate) fn is_double_buffered(&self) -> bool {
        self.counter.is_some() && self.streams.iter().all(|it| !it.is_store)
    }
}

impl Stream {
    /// The elements of one tile, for `depth` trips of the loop.
    pub(crate) fn elements(&self, axes: &[Axis], depth: u32) -> u32 {
        let sides = axes.iter().zip(&self.steps).filter(|it| *it.1 != 0);
        let trips = if self.loop_step == 0 { 1 } else { depth };
        sides.map(|it| it.0.extent()).product::<u32>() * trips
    }
}

/// The registers that are loaded from those spaces for which `counts` holds, and that are written.
fn changing_loads(module: &Module, spaces: &Spaces, counts: impl Fn(Space) -> bool) -> Registers {
    let mut loaded = Registers::default();
    walk(&module.kernel.body, &mut |statement| match statement {
        Stmt::Assign {
            to,
            value: Value::Load(address),
        } if spaces
            .of(*address)
            .iter()
            .any(|&it| spaces.is_written(it) && counts(it)) =>
        {
            loaded.insert(*to);
        }
        Stmt::Atomic { old, .. } => loaded.extend(old),
        _ => {}
    });
    loaded
}

/// Whether an idle place may run a duplicate of an iteration, with its effects masked. It may then
/// load what the original is storing, so nothing but stored values may depend on that.
pub(crate) fn can_duplicate(module: &Module, spaces: &Spaces) -> bool {
    let (kernel, body) = (&module.kernel, &module.kernel.body);
    let mut tainted = changing_loads(module, spaces, |it| matches!(it, Space::Buffer(_)));
    tainted.extend(kernel.reductions().iter().flat_map(|it| it.partials()));
    spread(body, &mut tainted);
    if !tainted.is_empty() {
        tainted.extend(changing_loads(module, spaces, |_| true));
        spread(body, &mut tainted);
    }
    let is_tainted = |operand: Operand| operand.register().is_some_and(|it| tainted.contains(&it));
    let is_private = |address| {
        spaces
            .of(address)
            .iter()
            .all(|it| matches!(it, Space::Local(_)))
    };
    let is_buffer = |address| {
        spaces
            .of(address)
            .iter()
            .all(|it| matches!(it, Space::Buffer(_)))
    };
    !contains(body, &|statement| match *statement {
        Stmt::Check { .. } | Stmt::Call { .. } | Stmt::Exclusive { .. } => true,
        Stmt::Atomic { old: Some(_), .. } => true,
        Stmt::Store { address, .. } | Stmt::Atomic { address, .. } => {
            is_tainted(address) || !is_private(address) && !is_buffer(address)
        }
        Stmt::For { counter, .. } => is_tainted(counter.trips),
        Stmt::Loop(ref body) => !assigned(body).is_disjoint(&tainted),
        Stmt::Assign { to, ref value } => match *value {
            Value::Load(address) => is_tainted(address),
            Value::Binary(BinaryOp::Div | BinaryOp::Rem, _, by) => {
                is_tainted(by) && module.ty(to).is_integer()
            }
            _ => false,
        },
        _ => false,
    })
}
