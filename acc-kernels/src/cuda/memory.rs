//! Addresses, stores, and the buffers that go through shared memory.

use super::Support;
use super::abi::setting_name;
use super::atomics::{identity, updated};
use super::emitter::{Copies, Emitter, Pending};
use super::spelling::{self, type_name, unsigned};
use crate::facts::effects::visit;
use crate::schedule::{Mapping, Partial, Placement, Route, Setting, Staged};
use crate::typed::{Block, BufferId, LocalId, Operand, Scalar, Space, Stmt, Value};
use std::collections::BTreeSet;

impl Emitter<'_> {
    pub(super) fn tables(&mut self) {
        for (index, table) in self.kernel.tables.iter().enumerate() {
            self.line(format!(
                "alignas(16) static __device__ const u64 table{index}[] = {{"
            ));
            for row in table.chunks(32) {
                let word =
                    |bytes: &[u8]| bytes.iter().rfold(0, |all, &it| all << 8 | u64::from(it));
                let words: Vec<String> = row
                    .chunks(8)
                    .map(|it| format!("{:#x},", word(it)))
                    .collect();
                self.line(words.join(" "));
            }
            self.line("0,");
            self.line("};");
        }
    }

    fn local_name(&self, local: LocalId, copy: u32) -> String {
        match copy > 0 && self.copied_locals.contains(&local) {
            true => format!("local{}c{copy}", local.0),
            false => format!("local{}", local.0),
        }
    }

    /// Declares the locals that `blocks` make.
    pub(super) fn declare_locals<'b>(
        &mut self,
        blocks: impl IntoIterator<Item = &'b Block>,
        copies: Copies,
    ) {
        let mut locals = BTreeSet::new();
        for block in blocks {
            visit(block, &mut |statement| {
                if let Stmt::Allocate { local, .. } = statement {
                    locals.insert(*local);
                }
            });
        }
        for (local, copy) in copies.flat_map(|copy| locals.iter().map(move |&it| (it, copy))) {
            let name = self.local_name(local, copy);
            self.line(match self.variant.locals[local.index()] {
                None => continue,
                Some(Placement::Thread(bytes)) => format!("alignas(16) char {name}[{bytes}];"),
                Some(Placement::Shared {
                    offset,
                    pitch,
                    lanes,
                }) => format!("ptr {name} = shared + {offset} + threadIdx.x / {lanes} * {pitch};"),
                Some(Placement::Scratch { lanes }) => {
                    let start = setting_name(Setting::ScratchStart(local));
                    let pitch = setting_name(Setting::ScratchPitch(local));
                    format!("ptr {name} = a.workspace + a.{start} + thread / {lanes} * a.{pitch};")
                }
            });
        }
    }

    pub(super) fn address(&self, space: Space, copy: u32) -> String {
        match space {
            Space::Table(table) => format!("(ptr)table{}", table.0),
            Space::Local(local) => self.local_name(local, copy),
            Space::Buffer(BufferId(index)) => match self.variant.buffers[index as usize] {
                Route::Device { .. } | Route::Staged(_) => format!("(ptr)buffer{index}"),
                Route::Inline(_) => format!("(ptr)a.buffer{index}"),
                Route::Partial(it) => {
                    let (offset, replicas, size) = (it.offset, it.replicas, it.ty.size());
                    format!("shared + {offset} + threadIdx.x % {replicas} * {size}")
                }
            },
        }
    }

    pub(super) fn offset(&self, base: Operand, index: &str, stride: u64, copy: u32) -> String {
        let spread = match *self.origins.of(base) {
            [Space::Buffer(buffer)] => match self.variant.buffers[buffer.index()] {
                Route::Partial(partial) => partial.replicas.into(),
                _ => 1,
            },
            _ => 1,
        };
        let stride = stride.wrapping_mul(spread);
        format!("{} + (i64){index} * {stride}", self.get(base, copy))
    }

    /// The value of type `ty` at `address`, as something to read or assign.
    pub(super) fn place(&self, ty: Scalar, address: Operand, copy: u32) -> String {
        let (ty, at) = (type_name(ty), self.get(address, copy));
        match *self.origins.of(address) {
            [Space::Buffer(BufferId(index))]
                if matches!(self.variant.buffers[index as usize], Route::Staged(_)) =>
            {
                format!("*({ty}*)(staged{index} - record{index} + ({at} - buffer{index}))")
            }
            _ => format!("*({ty}*){at}"),
        }
    }

    /// Writes the barrier that an access at `address` needs, if any.
    pub(super) fn order_access(&mut self, address: Operand, access: Pending) {
        if self
            .origins
            .of(address)
            .iter()
            .any(|&it| self.is_common(it))
        {
            self.order(access);
        }
    }

    pub(super) fn store(&mut self, address: Operand, value: Operand, copy: u32) {
        let place = self.place(self.type_of(value), address, copy);
        let store = |it: &mut Self| it.line(format!("{place} = {};", it.get(value, copy)));
        if self
            .origins
            .of(address)
            .iter()
            .any(|&it| self.is_common(it))
        {
            self.order(Pending::FirstLaneWrites);
            self.on_first_lane(&[], copy, store);
        } else {
            store(self);
        }
    }

    /// Writes `statement` for all the copies with one access for each run, if it allows that.
    pub(super) fn wide_access(&mut self, statement: &Stmt, copies: Copies) -> bool {
        let (Mapping::Flat { width, .. }, 2..) = (&self.variant.mapping, copies.len()) else {
            return false;
        };
        let (address, value) = match *statement {
            Stmt::Assign {
                to,
                value: Value::Load(address),
            } => (address, Operand::Reg(to)),
            Stmt::Store { address, value } => (address, value),
            _ => return false,
        };
        let ty = self.type_of(value);
        if !matches!(address, Operand::Reg(it) if self.jam.wide.contains(&(it, ty))) {
            return false;
        }
        self.support.insert(Support::Memory);
        let run = format!("acc_run<{}, {width}>", type_name(ty));
        for first in copies.step_by(*width as usize) {
            let place = format!("*({run}*){}", self.get(address, first));
            self.braces("", |it| {
                if let Stmt::Assign { to, .. } = *statement {
                    it.line(format!("{run} run = {place};"));
                    (0..*width).for_each(|k| it.set(to, first + k, &format!("run.get({k})")));
                } else {
                    it.line(format!("{run} run{{}};"));
                    for k in 0..*width {
                        it.line(format!("run.set({k}, {});", it.get(value, first + k)));
                    }
                    it.line(format!("{place} = run;"));
                }
            });
        }
        true
    }

    fn partials(&self) -> Vec<(usize, Partial)> {
        let routes = self.variant.buffers.iter().enumerate();
        let partials = routes.filter_map(|(index, route)| match route {
            Route::Partial(partial) => Some((index, *partial)),
            _ => None,
        });
        partials.collect()
    }

    fn for_each_in_block(&mut self, count: u32, inside: impl FnOnce(&mut Self)) {
        let block = self.variant.block;
        let head = format!("for (u32 k = threadIdx.x; k < {count}; k += {block})");
        self.braces(&head, inside);
    }

    pub(super) fn clear_partials(&mut self) {
        for (_, it) in self.partials() {
            let (ty, nothing) = (type_name(it.ty), spelling::constant(identity(it.op, it.ty)));
            let clear = format!("(({ty}*)(shared + {}))[k] = {nothing};", it.offset);
            self.for_each_in_block(it.elements * it.replicas, |it| it.line(clear));
            self.support.insert(Support::Teams);
            self.line("__syncthreads();");
        }
    }

    /// An element that no iteration updated is not touched, and so need not exist.
    pub(super) fn flush_partials(&mut self) {
        for (index, partial) in self.partials() {
            let Partial {
                offset,
                replicas,
                ty,
                op,
                ..
            } = partial;
            let (name, bits) = (type_name(ty), unsigned(ty));
            let nothing = spelling::constant(identity(op, ty));
            self.line("__syncthreads();");
            self.for_each_in_block(partial.elements, |it| {
                it.line(format!("{name} total = {nothing};"));
                it.braces(&format!("for (u32 j = 0; j < {replicas}; j++)"), |it| {
                    let at = format!("k * {replicas} + (j + k) % {replicas}");
                    it.line(format!(
                        "{name} one = (({name}*)(shared + {offset}))[{at}];"
                    ));
                    it.line(format!("total = {};", updated(op, ty, "total", "one")));
                });
                let at = format!("(buffer{index} + k * {})", ty.size());
                let update = it.atomic_call(op, ty, &at, "total");
                let [total, nothing] = ["total", &nothing].map(|it| spelling::bitcast(bits, it));
                it.line(format!("if ({total} != {nothing}) {update};"));
            });
        }
    }

    pub(super) fn staged(&self) -> Vec<(BufferId, Staged)> {
        let routes = (0..).map(BufferId).zip(&self.variant.buffers);
        let staged = routes.filter_map(|(buffer, route)| match route {
            Route::Staged(staged) => Some((buffer, *staged)),
            _ => None,
        });
        staged.collect()
    }

    /// A call that moves a warp's records.
    fn move_records(&mut self, function: &str, BufferId(index): BufferId, staged: Staged) {
        self.support.extend([Support::Teams, Support::Memory]);
        let (bits, words, pitch) = (8 * staged.word, staged.words, staged.pitch());
        self.line(format!(
            "{function}<u{bits}, {words}, {pitch}>(buffer{index}, record{index}, staged{index});"
        ));
    }

    /// Starts to fetch the records of the iterations that `counters` name, where `live` holds.
    pub(super) fn fetch_records(&mut self, counters: &[String]) {
        for (buffer, staged) in self.staged() {
            let index = buffer.0;
            let mut at = format!("a.{}", setting_name(Setting::RecordStart(buffer)));
            for (depth, counter) in counters.iter().enumerate() {
                let step = setting_name(Setting::RecordStep(buffer, depth));
                at += &format!(" + {counter} * a.{step}");
            }
            let (offset, pitch) = (staged.offset, staged.pitch() * staged.word);
            self.line(format!("i64 record{index} = live ? (i64)({at}) : -1;"));
            self.line(format!(
                "ptr staged{index} = shared + {offset} + threadIdx.x * {pitch};"
            ));
            if staged.fetch {
                self.move_records("acc_start_fetch", buffer, staged);
            }
        }
    }

    pub(super) fn write_records_back(&mut self) {
        self.line("__syncwarp(~0u);");
        for (buffer, staged) in self.staged() {
            if staged.write_back {
                self.move_records("acc_write_back", buffer, staged);
            }
        }
        if self.variant.strides {
            self.line("__syncwarp(~0u);");
        }
    }
}
