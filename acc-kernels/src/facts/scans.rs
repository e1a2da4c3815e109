//! Counters that the nest scans, as in `out[n] = x; n += 1`.
//!
//! Such a counter has the value that it would have in order. If no update ever lowers it, an
//! iteration owns the values from its own start to the next one's. The starts are then an ascending
//! function of the iteration's number, and each value that the counter takes lies between two.

use super::effects::{Effects, operands, visit};
use super::induction::Carried;
use super::loops::Range;
use super::symbolic::Symbolic;
use super::walk::Walk;
use crate::dependence::{Condition, Interval, Path, Term};
use crate::typed::{Block, Kernel, Operand, Reg, Stmt, UnaryOp, Value};
use rustc_hash::FxHashSet;

/// The names of the functions that give the starts; those of loads are larger.
const FIRST_NAME: u64 = 1 << 31;
/// More claims than this would only slow the search.
const MOST_CLAIMS: usize = 64;

/// The accumulators whose value in order can be followed, and all that is made of their partial
/// results, of which nothing is known.
pub(super) fn counters(kernel: &Kernel) -> (Vec<Reg>, FxHashSet<Reg>) {
    let scans = kernel
        .reductions()
        .iter()
        .filter(|it| it.ordered && !it.is_own);
    let (mut counters, mut partials) = (Vec::new(), FxHashSet::default());
    for &accumulator in scans.flat_map(|it| &it.accumulators) {
        if kernel.registers[accumulator.index()].ty.is_integer()
            && let Some(made) = made_from(accumulator, &kernel.body)
        {
            counters.push(accumulator);
            partials.extend(made);
        }
    }
    (counters, partials)
}

/// The registers that come from a partial result, unless it also decides something.
fn made_from(accumulator: Reg, body: &Block) -> Option<FxHashSet<Reg>> {
    let (mut made, mut decides, mut count) = (FxHashSet::from_iter([accumulator]), false, 0);
    while std::mem::replace(&mut count, made.len()) < made.len() {
        visit(body, &mut |statement| {
            let is_made = |it: &Operand| matches!(it, Operand::Reg(it) if made.contains(it));
            match statement {
                Stmt::Assign {
                    value: Value::Unary(UnaryOp::Prefix, _),
                    ..
                } => {}
                Stmt::Assign { to, value } if operands(value).iter().any(is_made) => {
                    decides |= matches!(value, Value::Offset { .. });
                    made.insert(*to);
                }
                Stmt::Check { holds: it, .. } | Stmt::If { condition: it, .. } => {
                    decides |= is_made(it)
                }
                Stmt::For { counter, .. } => decides |= is_made(&counter.trips),
                Stmt::Store { value, .. } => decides |= is_made(value),
                _ => {}
            }
        });
    }
    (!decides).then_some(made)
}

/// What a walk keeps about scanned counters.
#[derive(Default)]
pub(super) struct Scans {
    /// Those that no update has been seen to lower, and the depth of the trial that looks.
    rising: Vec<Reg>,
    looks_at_depth: Option<u32>,
    /// Each rising counter, with its value before and after the iteration.
    spans: Vec<(Reg, Term, Term)>,
    start: Path,
    /// Each says that if some point is reached, a counter's value there is within its span.
    pub(super) claims: Vec<Condition>,
}

impl<'a> Walk<'a> {
    /// What the nest carries, with how its scanned counters change.
    pub(super) fn study_scans(
        &mut self,
        header: &[Range],
        body: &'a Block,
        effects: &Effects,
    ) -> Carried {
        let flow = self.flow;
        if flow.scanned.is_empty() || !self.follows_scans {
            return self.carried(effects);
        }
        let mut carried = self.study(header, body, effects);
        carried
            .variables
            .retain(|it| flow.scanned.contains(&it.register));
        self.scans.rising = carried
            .irregular()
            .filter(|&it| flow.addresses_with(it))
            .collect();
        if !self.scans.rising.is_empty() {
            self.trial(|walk| {
                walk.scans.looks_at_depth = Some(walk.trial_depth);
                walk.begin(header, effects, &carried);
                let _ = walk.block(body);
                walk.scans.looks_at_depth = None;
            });
        }
        carried
    }

    /// At the start of the nest's iteration with this number.
    pub(super) fn open_spans(&mut self, number: Term) {
        let next = self.terms.offset(number, 1);
        for (name, counter) in (FIRST_NAME..).zip(self.scans.rising.clone()) {
            let range = Interval::of(self.ty(counter));
            let [before, after] =
                [number, next].map(|it| self.terms.ascending_function(name, it, range));
            let value = self.integer(Operand::Reg(counter));
            let is_start = self.terms.eq(before, value);
            self.scans.claims.push(is_start);
            self.scans.spans.push((counter, value, after));
        }
        self.scans.start = self.path;
    }

    /// Before `register` is given `value`.
    pub(super) fn watch_update(&mut self, register: Reg, value: Symbolic) {
        if self.scans.looks_at_depth == Some(self.trial_depth)
            && self.scans.rising.contains(&register)
        {
            let old = self.integer(Operand::Reg(register));
            let rises = matches!(value, Symbolic::Integer(new) if {
                let rises = self.terms.le(old, new);
                self.terms.proves(self.path, rises)
            });
            self.scans.rising.retain(|&it| rises || it != register);
        }
        self.claim(register, value);
    }

    /// Notes that `register` has `value` here.
    pub(super) fn claim(&mut self, register: Reg, value: Symbolic) {
        if let (true, Symbolic::Integer(value)) = (self.records, value)
            && let Some(&(_, before, after)) = self.scans.spans.iter().find(|it| it.0 == register)
            && self.scans.claims.len() < MOST_CLAIMS
        {
            let inside = [self.terms.le(before, value), self.terms.le(value, after)];
            let (inside, reached) = (
                self.terms.all(inside),
                self.terms.guards_since(self.scans.start, self.path),
            );
            self.scans.claims.push(self.terms.or(!reached, inside));
        }
    }
}
