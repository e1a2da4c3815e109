//! Runs a kernel once on symbols: one pass stands for every iteration of each loop.

use super::effects::{Effects, atomic_kind, parallel_loops};
use super::flow::Flow;
use super::footprint::Usage;
use super::races::Touch;
use super::scans::Scans;
use super::spread::Spread;
use super::state::{Arrival, Mark, State};
use super::symbolic::Symbolic;
use super::{Dependence, Facts, LaunchValues, Offsets};
use crate::dependence::{Condition, Formula, Interval, Path, Term, Terms};
use crate::typed::{
    Block, BlockId, FaultId, Kernel, Local, LocalId, Location, Operand, Parallel, Reg, Scalar,
    Space, Stmt,
};

/// The statements that trial passes and unrolling may add to the one pass that a kernel needs.
pub(super) const FUEL: u64 = 100_000;
/// Bounds that the path is not asked to improve, since 32 bits hold them either way.
const NARROW: Interval = Interval::new(0, i32::MAX as i128);
/// A guard keeps a 64-bit value in here if it can, so that a GPU may compute it in 32 bits.
const SMALL: Interval = Interval::new(1 - (1 << 30), (1 << 30) - 1);
/// A local whose size varies, and is not known to be below this, has no useful bound.
const LARGEST_VARYING_LOCAL: i128 = 1 << 30;

/// The statement never ends normally, so what follows it is not reached.
pub(super) struct Diverges;

pub(super) type Reached = Result<(), Diverges>;

/// An open [`Stmt::Block`].
pub(super) struct Frame {
    id: BlockId,
    mark: Mark,
    pub(super) arrivals: Vec<Arrival>,
}

/// What a walk finds.
pub(super) struct Findings {
    pub(super) facts: Facts,
    /// Absent if none could be written, and then the facts hold only at the walk's own values.
    pub(super) guard: Option<Formula>,
    /// The arrays that the kernel may use as offsets.
    pub(super) suspects: Vec<Offsets>,
}

pub(super) struct Walk<'a> {
    pub(super) kernel: &'a Kernel,
    pub(super) flow: &'a Flow,
    pub(super) values: LaunchValues<'a>,
    /// The arrays that are taken never to decrease.
    pub(super) offsets: &'a [Offsets],
    /// Scanned counters are taken to have the values that they would have in order.
    pub(super) follows_scans: bool,
    pub(super) suspects: Vec<Offsets>,
    pub(super) terms: Terms,
    pub(super) state: State,
    pub(super) path: Path,
    pub(super) frames: Vec<Frame>,
    pub(super) location: Location,
    /// False in a trial pass, which must leave no trace in the findings.
    pub(super) records: bool,
    pub(super) trial_depth: u32,
    pub(super) scans: Scans,
    /// The counters of the open loops, while each is known to take every value of its range.
    pub(super) full_counters: Option<Vec<Term>>,
    /// How many iterations the nest has.
    pub(super) iterations: Option<Term>,
    pub(super) fuel: u64,
    /// How often a register was read that may have had no known value.
    pub(super) blind_reads: u64,
    /// Absent inside a function, whose accesses count at its calls.
    pub(super) touches: Option<Vec<Touch>>,
    /// The first access through a pointer that has no origin.
    pub(super) untraced: Option<Location>,
    pub(super) usages: Vec<Usage>,
    pub(super) facts: Facts,
}

impl<'a> Walk<'a> {
    pub(super) fn run(
        kernel: &'a Kernel,
        flow: &'a Flow,
        values: LaunchValues<'a>,
        spreads: &[Spread],
        offsets: &'a [Offsets],
        follows_scans: bool,
    ) -> Findings {
        let mut walk = Self {
            kernel,
            flow,
            values,
            offsets,
            follows_scans,
            suspects: Vec::new(),
            terms: Terms::default(),
            state: State::new(kernel.registers.len()),
            path: Path::default(),
            frames: Vec::new(),
            location: kernel.location,
            records: true,
            trial_depth: 0,
            scans: Scans::default(),
            full_counters: Some(Vec::new()),
            iterations: None,
            fuel: FUEL,
            blind_reads: 0,
            touches: Some(Vec::new()),
            untraced: None,
            usages: kernel.buffers.iter().map(|_| Usage::default()).collect(),
            facts: Facts {
                dependent: Vec::new(),
                offsets: Vec::new(),
                reaches: Vec::new(),
                against_spanning: None,
                proven: vec![true; kernel.faults.len()],
                ranges: vec![None; kernel.registers.len()],
                footprints: Vec::new(),
                local_bytes: vec![Some(0); kernel.locals.len()],
                work: flow.summary.work.at(values.params),
                usual_ranges: Vec::new(),
                fixed: spreads.iter().map(|it| *it == Spread::Fixed).collect(),
                steady: Vec::new(),
            },
        };
        walk.take_params(spreads);
        // A kernel that always panics has facts too.
        let _ = walk.entry();
        walk.functions();
        walk.distrust_if_untraced();
        walk.finish()
    }

    fn entry(&mut self) -> Reached {
        self.block(&self.kernel.prologue)?;
        match &self.kernel.nest {
            Some(nest) => {
                let iterations = nest.loops.iter().fold(Term::ONE, |product, counter| {
                    let trips = self.integer(counter.trips);
                    self.terms.mul(product, trips)
                });
                self.iterations = Some(iterations);
                self.counted(&nest.loops, &self.kernel.body, Some(&nest.parallel))
            }
            None => self.block(&self.kernel.body),
        }
    }

    fn functions(&mut self) {
        self.touches = None;
        for function in &self.kernel.functions {
            self.state = State::new(self.kernel.registers.len());
            self.path = Path::default();
            function
                .params
                .iter()
                .for_each(|&param| self.scramble(param));
            let _ = self.block(&function.body);
        }
    }

    /// An access that could be anywhere leaves nothing known.
    fn distrust_if_untraced(&mut self) {
        let Some(place) = self.untraced else { return };
        let line = place.position.line;
        let dependent = parallel_loops(self.kernel)
            .into_iter()
            .map(|it| Dependence {
                location: it.location,
                reason: format!("line {line} uses a reference that cannot be traced to an array"),
            });
        self.facts.dependent = dependent.collect();
        self.facts.proven.fill(false);
        self.facts.ranges.fill(None);
    }

    fn finish(mut self) -> Findings {
        let has_reaches = self.find_footprints().is_some();
        for partial in &self.flow.partials {
            self.facts.ranges[partial.index()] = None;
        }
        // An open end stands for the values beyond `i128`, which a range cannot state.
        for range in &mut self.facts.ranges {
            range.take_if(|range| !Interval::new(*range.start(), *range.end()).is_finite());
        }
        self.facts.usual_ranges = self.facts.ranges.clone();
        Findings {
            facts: self.facts,
            guard: self.terms.guard().filter(|_| has_reaches),
            suspects: self.suspects,
        }
    }

    pub(super) fn is_nest(&self, parallel: &Parallel) -> bool {
        (self.kernel.nest.iter()).any(|nest| std::ptr::eq(&nest.parallel, parallel))
    }

    pub(super) fn ty(&self, register: Reg) -> Scalar {
        self.kernel.registers[register.index()].ty
    }

    pub(super) fn operand_ty(&self, operand: Operand) -> Scalar {
        match operand {
            Operand::Reg(register) => self.ty(register),
            Operand::Constant(constant) => constant.ty,
        }
    }

    pub(super) fn effects(&self, block: &Block) -> Effects {
        Effects::of(self.kernel, &self.flow.origins, block)
    }

    pub(super) fn read(&mut self, operand: Operand) -> Symbolic {
        let register = match operand {
            Operand::Reg(register) => register,
            Operand::Constant(constant) => return Symbolic::constant(&mut self.terms, constant),
        };
        let binding = self.state.binding(register);
        if let Some(binding) = binding
            && (binding.set == Condition::TRUE || self.decide(binding.set) == Some(true))
        {
            return self.unwrapped(binding.value);
        }
        self.blind_reads += 1;
        let ty = self.ty(register);
        let mut value = Symbolic::any(&mut self.terms, ty);
        if let Some(binding) = binding {
            value = (binding.value).or_else(value, binding.set, &mut self.terms, &mut self.path);
        }
        self.state.set(register, value);
        value
    }

    /// `value` without the wrapping that the path has since ruled out.
    pub(super) fn unwrapped(&mut self, value: Symbolic) -> Symbolic {
        match value {
            Symbolic::Integer(term) => Symbolic::Integer(self.terms.unwrap(&mut self.path, term)),
            _ => value,
        }
    }

    pub(super) fn integer(&mut self, operand: Operand) -> Term {
        match self.read(operand) {
            Symbolic::Integer(term) => term,
            Symbolic::Bool(condition) => self.terms.indicator(condition),
            _ => self.terms.unknown(Interval::ALL),
        }
    }

    pub(super) fn condition(&mut self, operand: Operand) -> Condition {
        match self.read(operand) {
            Symbolic::Bool(condition) => condition,
            _ => self.terms.unknown_condition(),
        }
    }

    pub(super) fn decide(&mut self, condition: Condition) -> Option<bool> {
        self.terms.settle(self.path, condition)
    }

    pub(super) fn bounds(&self, term: Term) -> Interval {
        self.terms.bounds(self.path, term)
    }

    pub(super) fn assign(&mut self, register: Reg, mut value: Symbolic) {
        if let Symbolic::Pointer(pointer) = &mut value {
            pointer.items |= self.flow.item_bit(register);
        }
        self.state.set(register, value);
        let (true, Symbolic::Integer(term)) = (self.records, value) else {
            return;
        };
        let mut bounds = self.terms.range(term);
        if !NARROW.covers(bounds) {
            bounds = self.bounds(term).meet(Interval::of(self.ty(register)));
        }
        if self.terms.is_parametric() && !SMALL.covers(bounds) && self.ty(register).bits() == 64 {
            let is_small = self.terms.within(term, SMALL);
            if self.terms.suppose(self.path, is_small) {
                bounds = bounds.meet(SMALL);
            }
        }
        let range = &mut self.facts.ranges[register.index()];
        if !bounds.is_empty() {
            if let Some(known) = range {
                bounds = bounds.hull(Interval::new(*known.start(), *known.end()));
            }
            *range = Some(bounds.low..=bounds.high);
        }
    }

    /// Gives `register` any value.
    pub(super) fn scramble(&mut self, register: Reg) {
        let ty = self.ty(register);
        let value = Symbolic::any(&mut self.terms, ty);
        self.watch_update(register, value);
        self.assign(register, value);
    }

    pub(super) fn block(&mut self, block: &'a Block) -> Reached {
        block
            .iter()
            .try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &'a Stmt) -> Reached {
        match *statement {
            Stmt::Line(location) => self.location = location,
            Stmt::Assign { to, ref value } => {
                let value = self.evaluate(value, self.ty(to));
                self.watch_update(to, value);
                self.assign(to, value);
            }
            Stmt::Store { address, value } => self.store(address, value),
            Stmt::Allocate { local, bytes } => self.allocate(local, bytes),
            Stmt::Check { holds, fault, .. } => self.check(holds, fault)?,
            Stmt::If {
                condition,
                ref then,
                ref otherwise,
            } => self.branch(condition, [then, otherwise])?,
            Stmt::Block { id, ref body } => self.labelled(id, body)?,
            Stmt::Leave(id) => {
                if let Some(frame) = self.frames.iter_mut().rfind(|frame| frame.id == id) {
                    frame
                        .arrivals
                        .push(self.state.arrival(frame.mark, self.path));
                }
                return Err(Diverges);
            }
            Stmt::Loop(ref body) => return Err(self.endless(body)),
            Stmt::For {
                ref counter,
                ref body,
                ref parallel,
            } => self.counted(std::slice::from_ref(counter), body, parallel.as_ref())?,
            Stmt::Atomic {
                op,
                address,
                operand,
                old,
                reduces,
            } => {
                let bytes = self.operand_ty(operand).size();
                self.indivisible(atomic_kind(op), address, bytes, reduces);
                old.into_iter().for_each(|old| self.scramble(old));
            }
            Stmt::Exclusive {
                address,
                bytes,
                reduces,
                ref body,
            } => self.exclusive(address, bytes, reduces, body)?,
            Stmt::Call {
                function,
                ref args,
                ref results,
            } => self.call(&self.kernel.functions[function.index()], args, results),
            Stmt::Intrinsic { .. } => unreachable!("facts are found before lowering"),
        }
        Ok(())
    }

    fn allocate(&mut self, local: LocalId, bytes: Operand) {
        self.state.forget_cells(Space::Local(local));
        let bytes = self.integer(bytes);
        if self.records {
            let most = self.most_bytes(bytes);
            let is_useful = bytes.as_constant().is_some() || most <= LARGEST_VARYING_LOCAL;
            let known = &mut self.facts.local_bytes[local.index()];
            *known = known
                .filter(|_| is_useful)
                .map(|known| known.max(most as u64));
        }
    }

    /// Gives a local that grows the room for a store that ends at `end`.
    pub(super) fn grow(&mut self, local: LocalId, end: Term) {
        if self.records && self.kernel.locals[local.index()].grows {
            let most = self.most_bytes(end).min(Local::MOST_GROWN_BYTES as i128);
            let known = &mut self.facts.local_bytes[local.index()];
            *known = known.map(|known| known.max(most as u64));
        }
    }

    fn most_bytes(&mut self, bytes: Term) -> i128 {
        let most = self.bounds(bytes).high.max(0);
        let powers = 0..if self.terms.is_parametric() { 30 } else { 0 };
        let mut limits = powers.map(|power| 1 << power).take_while(|&it| it < most);
        let fits = |limit: &i128| {
            let fits = self.terms.le(bytes, Term::constant(*limit));
            self.terms.suppose(self.path, fits)
        };
        limits.find(fits).unwrap_or(most)
    }

    fn check(&mut self, holds: Operand, fault: FaultId) -> Reached {
        let holds = self.condition(holds);
        let decided = self.decide(holds);
        if decided == Some(true) {
            return Ok(());
        }
        let proven = &mut self.facts.proven[fault.index()];
        if self.records && *proven {
            *proven = self.terms.proves(self.path, holds);
        }
        if self.kernel.faults[fault.index()].is_limit {
            return Ok(());
        }
        self.path = self.terms.learn(self.path, holds);
        decided.map_or(Ok(()), |_| Err(Diverges))
    }

    fn branch(&mut self, condition: Operand, blocks: [&'a Block; 2]) -> Reached {
        let condition = self.condition(condition);
        if let Some(holds) = self.decide(condition) {
            return self.block(blocks[usize::from(!holds)]);
        }
        let (before, mark) = (self.path, self.state.mark());
        let sides = [(condition, blocks[0]), (!condition, blocks[1])].map(|(guard, block)| {
            let start = self.terms.assume(before, guard);
            self.path = start;
            let side = self.block(block).ok().map(|()| {
                let passes = self.terms.guards_since(start, self.path);
                (self.state.arrival(mark, self.path), passes)
            });
            self.state.undo(mark);
            side
        });
        let arrival = match sides {
            [
                Some((then, then_passes)),
                Some((otherwise, otherwise_passes)),
            ] => {
                let passes = self.terms.either(condition, then_passes, otherwise_passes);
                let path = self.terms.assume(before, passes);
                (self.state).merge(&mut self.terms, condition, [then, otherwise], path)
            }
            [then, otherwise] => then.or(otherwise).ok_or(Diverges)?.0,
        };
        self.path = self.state.resume(arrival);
        Ok(())
    }

    fn labelled(&mut self, id: BlockId, body: &'a Block) -> Reached {
        let (mark, arrivals) = (self.state.mark(), Vec::new());
        self.frames.push(Frame { id, mark, arrivals });
        let reached = self.block(body);
        let mut arrivals = self.frames.pop().map_or(Vec::new(), |frame| frame.arrivals);
        if arrivals.is_empty() {
            return reached;
        }
        arrivals.extend(reached.ok().map(|()| self.state.arrival(mark, self.path)));
        self.state.undo(mark);
        // Later arrivals part from each other later, so merging those first keeps guards short.
        let merged = arrivals.into_iter().rev().reduce(|later, earlier| {
            let common = self.terms.common_path(earlier.path, later.path);
            let [first, second] =
                [earlier.path, later.path].map(|path| self.terms.guards_since(common, path));
            let either = self.terms.or(first, second);
            let path = self.terms.assume(common, either);
            (self.state).merge(&mut self.terms, first, [earlier, later], path)
        });
        self.path = self.state.resume(merged.ok_or(Diverges)?);
        Ok(())
    }
}
