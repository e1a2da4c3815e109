//! The state of the writer: names, barriers that are due, and where a failed check goes.

use super::Support;
use super::spelling::{self, type_name};
use super::text::{Text, identifier};
use crate::dependence::AccessKind;
use crate::facts::effects::{Effects, visit};
use crate::facts::origins::Origins;
use crate::schedule::survey::{any, reads, type_of, writes};
use crate::schedule::{Jam, Placement, Route, Variant};
use crate::typed::{Block, BlockId, FaultPart, Kernel, LocalId, Operand, Reg, Scalar, Space, Stmt};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Which of the iterations that a thread takes at a time to write. Each has its own registers.
pub(super) type Copies = Range<u32>;

/// The only iteration, or the first.
pub(super) const ONE: Copies = 0..1;

pub(super) struct Emitter<'a> {
    pub(super) kernel: &'a Kernel,
    pub(super) variant: &'a Variant,
    pub(super) origins: Origins,
    pub(super) text: Text,
    pub(super) support: BTreeSet<Support>,
    /// The lanes that run the current statement together.
    pub(super) lanes: u32,
    /// What they have done to common memory since their last barrier.
    pub(super) pending: Pending,
    /// How the current copies are interleaved.
    pub(super) jam: &'a Jam,
    /// The registers and locals of which each of the copies has its own.
    pub(super) copied: BTreeSet<Reg>,
    pub(super) copied_locals: BTreeSet<LocalId>,
    /// The label at the end of each block around the current statement.
    pub(super) exits: FxHashMap<BlockId, u32>,
    guard: Guard,
    numbers: u32,
}

/// Accesses to memory that a team's lanes have in common, from the most harmless on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pending {
    Nothing,
    Reads,
    FirstLaneWrites,
    Anything,
}

impl Pending {
    pub(super) fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Nothing, only) | (only, Self::Nothing) => only,
            _ if self == other => self,
            _ => Self::Anything,
        }
    }
}

/// A stretch of code that a failing thread skips the rest of, so that it still meets the others at
/// the barrier after it.
#[derive(Clone, Copy, Default)]
struct Guard {
    label: u32,
    has_checks: bool,
    is_skipped: bool,
}

impl<'a> Emitter<'a> {
    pub(super) fn new(kernel: &'a Kernel, variant: &'a Variant) -> Self {
        let mut text = Text::default();
        text.location = kernel.location;
        Self {
            kernel,
            variant,
            origins: Origins::new(kernel),
            text,
            support: BTreeSet::new(),
            lanes: 1,
            pending: Pending::Nothing,
            jam: &variant.jam,
            copied: BTreeSet::new(),
            copied_locals: BTreeSet::new(),
            exits: FxHashMap::default(),
            guard: Guard::default(),
            numbers: 0,
        }
    }

    pub(super) fn line(&mut self, text: impl Into<String>) {
        self.text.line(text);
    }

    /// Writes `head { .. }`.
    pub(super) fn braces<T>(&mut self, head: &str, inside: impl FnOnce(&mut Self) -> T) -> T {
        self.line(format!("{head} {{").trim_start());
        let result = inside(self);
        self.line("}");
        result
    }

    /// A number for a label or a temporary.
    pub(super) fn fresh(&mut self) -> u32 {
        self.numbers += 1;
        self.numbers
    }

    pub(super) fn type_of(&self, operand: Operand) -> Scalar {
        type_of(self.kernel, operand)
    }

    pub(super) fn is_narrow(&self, register: Reg) -> bool {
        self.variant.assumptions.narrow[register.index()]
    }

    /// The C++ type of a register's variable.
    pub(super) fn storage(&self, register: Reg) -> &'static str {
        match self.is_narrow(register) {
            true => "i32",
            false => type_name(self.type_of(Operand::Reg(register))),
        }
    }

    /// A register's variable.
    pub(super) fn name(&self, register: Reg, copy: u32) -> String {
        let name = self.kernel.registers[register.index()].name.as_deref();
        let name = identifier(name.unwrap_or(""), register.0);
        match copy > 0 && self.copied.contains(&register) {
            true => format!("{name}c{copy}"),
            false => name,
        }
    }

    /// An operand, in its own type.
    pub(super) fn get(&self, operand: Operand, copy: u32) -> String {
        match operand {
            Operand::Constant(constant) => spelling::constant(constant),
            Operand::Reg(register) if self.is_narrow(register) => {
                let ty = type_name(self.type_of(operand));
                format!("({ty}){}", self.name(register, copy))
            }
            Operand::Reg(register) => self.name(register, copy),
        }
    }

    /// A 64-bit operand as an `i32`, if it is as small as a narrow register.
    pub(super) fn get_narrow(&self, operand: Operand, copy: u32) -> Option<String> {
        match operand {
            Operand::Reg(it) => self.is_narrow(it).then(|| self.name(it, copy)),
            Operand::Constant(it) => (matches!(it.ty, Scalar::U64 | Scalar::I64)
                && it.bits < 1 << 30)
                .then(|| it.bits.to_string()),
        }
    }

    pub(super) fn set(&mut self, register: Reg, copy: u32, value: &str) {
        self.line(format!("{} = {value};", self.name(register, copy)));
    }

    /// Every register that `blocks` name.
    pub(super) fn named_in<'b>(blocks: impl IntoIterator<Item = &'b Block>) -> BTreeSet<Reg> {
        let mut named = BTreeSet::new();
        for block in blocks {
            visit(block, &mut |it| named.extend(reads(it).chain(writes(it))));
        }
        named
    }

    /// Variables start as zero, since the payload of a `None` may be copied without being set.
    pub(super) fn declare(&mut self, registers: &BTreeSet<Reg>, copies: Copies) {
        let mut by_type: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for copy in copies {
            for &register in registers {
                let names = by_type.entry(self.storage(register)).or_default();
                names.push(self.name(register, copy) + "{}");
            }
        }
        for (ty, names) in by_type {
            for names in names.chunks(8) {
                self.line(format!("{ty} {};", names.join(", ")));
            }
        }
    }

    /// Declares what a failing thread remembers until it can report it.
    pub(super) fn declare_fault(&mut self) {
        let parts = self.kernel.faults.iter().flat_map(|fault| &fault.message);
        let mut large = parts.filter(|it| matches!(it, FaultPart::Value(ty) if ty.size() > 8));
        let ty = large.next().map_or("u64", |_| "u128");
        self.line("bool failed{};");
        self.line("u32 fault{};");
        self.line(format!(
            "{ty} shown0{{}}, shown1{{}}, shown2{{}}, shown3{{}};"
        ));
    }

    /// Fails with fault number `fault` if `condition` holds. `values` are unsigned.
    pub(super) fn fail_if(&mut self, condition: &str, fault: usize, values: &[String]) {
        self.guard.has_checks = true;
        let values = values.iter().enumerate();
        let values: String = values.map(|(k, it)| format!("shown{k} = {it}; ")).collect();
        let label = self.guard.label;
        self.line(format!(
            "if ({condition}) {{ fault = {fault}; {values}goto fail{label}; }}"
        ));
    }

    /// Skips the rest of the current guard if `condition` holds.
    pub(super) fn skip_if(&mut self, condition: &str) {
        self.guard.is_skipped = true;
        self.line(format!("if ({condition}) goto end{};", self.guard.label));
    }

    /// Writes code that a thread may fail in, and says whether one can. It then sets `failed`.
    pub(super) fn guarded(&mut self, inside: impl FnOnce(&mut Self)) -> bool {
        let label = self.fresh();
        let inner = Guard {
            label,
            ..Guard::default()
        };
        let outer = std::mem::replace(&mut self.guard, inner);
        let location = self.text.location;
        inside(self);
        self.text.location = location;
        let inner = std::mem::replace(&mut self.guard, outer);
        if inner.has_checks {
            let report = "acc_fault(a, fault, shown0, shown1, shown2, shown3)";
            self.line(format!(
                "if (false) {{ fail{label}: {report}; failed = true; }}"
            ));
        }
        if inner.is_skipped {
            self.line(format!("end{label}:;"));
        }
        inner.has_checks || inner.is_skipped
    }

    /// Makes all the lanes fail if one has: the others must not go on with what it left undone.
    pub(super) fn fail_together(&mut self) {
        if self.lanes > 1 {
            let any = self.team_call("acc_any", "failed");
            self.line(format!("failed = {any};"));
        }
        self.skip_if("failed");
    }

    /// A call of one of the support code's functions for the current lanes.
    pub(super) fn team_call(&mut self, function: &str, args: &str) -> String {
        self.support.insert(Support::Teams);
        format!("{function}<{}>({args})", self.lanes)
    }

    /// Runs `inside` as code for teams of `lanes`.
    pub(super) fn with_lanes<T>(&mut self, lanes: u32, inside: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (self.lanes, self.pending);
        (self.lanes, self.pending) = (lanes, Pending::Nothing);
        let result = inside(self);
        (self.lanes, self.pending) = outer;
        result
    }

    /// Runs `inside` on the first lane alone, and gives every lane the `results`.
    pub(super) fn on_first_lane(
        &mut self,
        results: &[Reg],
        copy: u32,
        inside: impl FnOnce(&mut Self),
    ) {
        if self.lanes == 1 {
            return inside(self);
        }
        let lane = self.team_call("acc_lane", "");
        self.braces(&format!("if ({lane} == 0)"), |it| it.with_lanes(1, inside));
        self.broadcast(results, copy);
    }

    pub(super) fn broadcast(&mut self, registers: &[Reg], copy: u32) {
        for &register in registers {
            let args = format!("{}, exchange", self.name(register, copy));
            let first = self.team_call("acc_from_first", &args);
            self.set(register, copy, &first);
        }
    }

    /// Whether one lane can see what another writes to `space`.
    pub(super) fn is_common(&self, space: Space) -> bool {
        match space {
            Space::Buffer(buffer) => {
                self.variant.buffers[buffer.index()] == Route::Device { unaliased: false }
            }
            Space::Local(local) => matches!(
                self.variant.locals[local.index()],
                Some(Placement::Shared { .. } | Placement::Scratch { lanes: 2.. })
            ),
            Space::Table(_) => false,
        }
    }

    /// What `block` may do to common memory.
    pub(super) fn hazard(&self, block: &Block) -> Pending {
        if self.lanes == 1 {
            return Pending::Nothing;
        }
        let effects = Effects::of(self.kernel, &self.origins, block);
        let common = effects.touched().filter(|&space| self.is_common(space));
        let uses = common.flat_map(|space| effects.uses_of(space));
        let mut is_shared = |statement: &Stmt| match statement {
            Stmt::For { counter, .. } => self.variant.shared_loop(counter.register).is_some(),
            _ => false,
        };
        let writes = match block.iter().any(|it| any(it, &mut is_shared)) {
            true => Pending::Anything,
            false => Pending::FirstLaneWrites,
        };
        let hazards = uses.map(|kind| match kind {
            AccessKind::Read => Pending::Reads,
            _ => writes,
        });
        hazards.fold(Pending::Nothing, Pending::and)
    }

    /// Writes a barrier, if the `next` accesses could race with those since the last one.
    pub(super) fn order(&mut self, next: Pending) {
        if self.lanes == 1 || next == Pending::Nothing {
            return;
        }
        if self.pending != Pending::Nothing && self.pending.and(next) == Pending::Anything {
            let sync = self.team_call("acc_sync", "");
            self.line(sync + ";");
        }
        self.pending = next;
    }
}
