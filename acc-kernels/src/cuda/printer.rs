//! The state of the printer: names, and the declarations of the kernel and its functions.

use super::Support;
use super::spelling::{self, type_name};
use super::text::{Text, identifier};
use crate::gpu::{Arrival, Input, Module, Storage};
use crate::typed::{
    BlockId, BufferId, Function, FunctionId, Operand, Reg, Scalar, Space, Stmt, Value, walk,
};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

pub(super) struct Printer<'a> {
    pub(super) module: &'a Module,
    pub(super) text: Text,
    pub(super) support: BTreeSet<Support>,
    /// The label at the end of each block around the current statement.
    pub(super) exits: FxHashMap<BlockId, u32>,
    /// A bound on the size of any function's frame.
    pub(super) largest_frame: u64,
    numbers: u32,
}

/// The registers that `block` names, and the locals whose address it takes.
fn named_in(block: &[Stmt]) -> (BTreeSet<Reg>, BTreeSet<usize>) {
    let (mut registers, mut locals) = (BTreeSet::new(), BTreeSet::new());
    walk(block, &mut |statement| {
        registers.extend(statement.reads().chain(statement.writes()));
        if let Stmt::Assign {
            value: Value::Address(Space::Local(local)),
            ..
        } = statement
        {
            locals.insert(local.index());
        }
    });
    (registers, locals)
}

impl<'a> Printer<'a> {
    pub(super) fn new(module: &'a Module) -> Self {
        let mut text = Text::default();
        text.location = module.kernel.location;
        let frames = module.kernel.functions.iter().map(|function| {
            let (registers, locals) = named_in(&function.body);
            let arrays = locals.into_iter().map(|it| match module.storage[it] {
                Storage::Thread(bytes) => bytes,
                _ => 0,
            });
            256 + (8 * registers.len() as u64).min(2048) + arrays.sum::<u64>()
        });
        Self {
            module,
            text,
            support: BTreeSet::new(),
            exits: FxHashMap::default(),
            largest_frame: frames.max().unwrap_or(0),
            numbers: 0,
        }
    }

    pub(super) fn line(&mut self, text: impl Into<String>) {
        self.text.line(text);
    }

    /// Writes `head { .. }`.
    pub(super) fn braces(&mut self, head: &str, inside: impl FnOnce(&mut Self)) {
        self.line(format!("{head} {{").trim_start());
        inside(self);
        self.line("}");
    }

    /// A number for a label.
    pub(super) fn fresh(&mut self) -> u32 {
        self.numbers += 1;
        self.numbers
    }

    pub(super) fn type_of(&self, operand: Operand) -> Scalar {
        self.module.ty(operand)
    }

    /// Whether a register of 64 bits is kept in an `i32`.
    pub(super) fn is_stored_narrow(&self, register: Reg) -> bool {
        self.module.is_narrow(register) && self.module.ty(register).size() == 8
    }

    /// The C++ type of a register's variable.
    fn storage(&self, register: Reg) -> &'static str {
        match self.is_stored_narrow(register) {
            true => "i32",
            false => type_name(self.module.ty(register)),
        }
    }

    /// A register's variable.
    pub(super) fn name(&self, register: Reg) -> String {
        let name = self.module.kernel.registers[register.index()]
            .name
            .as_deref();
        identifier(name.unwrap_or(""), register.0)
    }

    /// An operand, in its own type.
    pub(super) fn get(&self, operand: Operand) -> String {
        match operand {
            Operand::Constant(constant) => spelling::constant(constant),
            Operand::Reg(it) if self.is_stored_narrow(it) => {
                format!("({}){}", type_name(self.type_of(operand)), self.name(it))
            }
            Operand::Reg(register) => self.name(register),
        }
    }

    /// A 64-bit operand as an `i32`, if it is as small as a narrow register.
    pub(super) fn get_narrow(&self, operand: Operand) -> Option<String> {
        (self.module.is_narrow(operand) && self.type_of(operand).size() == 8).then(|| match operand
        {
            Operand::Reg(it) => self.name(it),
            Operand::Constant(it) if (it.bits as i64) < 0 => format!("({it})"),
            Operand::Constant(it) => it.to_string(),
        })
    }

    pub(super) fn set(&mut self, register: Reg, value: &str) {
        self.line(format!("{} = {value};", self.name(register)));
    }

    pub(super) fn address(&self, space: Space) -> String {
        match space {
            Space::Table(table) => format!("(ptr)table{}", table.0),
            Space::Local(local) => match self.module.storage[local.index()] {
                Storage::Thread(_) => format!("local{}", local.0),
                Storage::Shared(offset) => format!("shared + {offset}"),
                Storage::Workspace => "a.workspace".to_owned(),
            },
            Space::Buffer(buffer) if self.is_inline(buffer) => format!("(ptr)a.buffer{}", buffer.0),
            Space::Buffer(buffer) => format!("(ptr)buffer{}", buffer.0),
        }
    }

    fn is_inline(&self, buffer: BufferId) -> bool {
        matches!(
            self.module.passing[buffer.index()].arrival,
            Arrival::Inline(_)
        )
    }

    /// The buffers that have an address of their own.
    fn device_buffers(&self) -> Vec<BufferId> {
        let all = (0..self.module.passing.len() as u32).map(BufferId);
        all.filter(|&it| !self.is_inline(it)).collect()
    }

    pub(super) fn tables(&mut self) {
        for (index, table) in self.module.kernel.tables.iter().enumerate() {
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

    /// Declares and sets what `body` needs, apart from `params`. Variables start as zero, since the
    /// payload of a `None` may be copied without being set.
    fn declare(&mut self, body: &[Stmt], params: &[Reg], results: &[Reg]) {
        let (mut registers, locals) = named_in(body);
        registers.extend(results);
        registers.retain(|it| !params.contains(it));
        let mut by_type: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for &register in &registers {
            by_type
                .entry(self.storage(register))
                .or_default()
                .push(self.name(register) + "{}");
        }
        for (ty, names) in by_type {
            names
                .chunks(8)
                .for_each(|names| self.line(format!("{ty} {};", names.join(", "))));
        }
        for local in locals {
            if let Storage::Thread(bytes) = self.module.storage[local] {
                self.line(format!("alignas(16) char local{local}[{bytes}];"));
            }
        }
        let module = self.module;
        let inputs = module.inputs.iter().map(|&(register, input)| {
            let value = match input {
                Input::Thread => "threadIdx.x".to_owned(),
                Input::Block => "blockIdx.x".to_owned(),
                Input::Blocks => "gridDim.x".to_owned(),
                Input::StackBytes => "a.stack_bytes".to_owned(),
                Input::Setting(index) => format!("a.setting{index}"),
            };
            (register, value)
        });
        let params = (module.kernel.params.iter().enumerate())
            .map(|(index, it)| (it.register, format!("a.param{index}")));
        for (register, value) in inputs.chain(params).filter(|it| registers.contains(&it.0)) {
            self.set(register, &value);
        }
    }

    pub(super) fn function_name(&self, function: FunctionId) -> String {
        identifier(
            &self.module.kernel.functions[function.index()].name,
            function.0,
        ) + "routine"
    }

    fn signature(&self, id: FunctionId, function: &Function) -> String {
        let mut params = vec!["const arguments& a, ptr* buffers, u64 stack_top".to_owned()];
        params.extend(
            function
                .params
                .iter()
                .map(|&it| format!("{} {}", self.storage(it), self.name(it))),
        );
        let outputs = function.results.iter().enumerate();
        params.extend(outputs.map(|(k, &it)| format!("{}& result{k}", self.storage(it))));
        format!(
            "static __device__ __noinline__ void {}({})",
            self.function_name(id),
            params.join(", ")
        )
    }

    pub(super) fn functions(&mut self) {
        let functions = &self.module.kernel.functions;
        let signatures = (0..)
            .map(FunctionId)
            .zip(functions)
            .map(|(id, it)| self.signature(id, it));
        let signatures: Vec<String> = signatures.collect();
        signatures
            .iter()
            .for_each(|signature| self.line(format!("{signature};")));
        for (signature, function) in signatures.iter().zip(functions) {
            self.text.location = function.location;
            self.braces(signature, |it| {
                it.declare(&function.body, &function.params, &function.results);
                it.line("volatile char frame;");
                for (position, BufferId(index)) in it.device_buffers().into_iter().enumerate() {
                    it.line(format!("ptr buffer{index} = buffers[{position}];"));
                }
                it.statements(&function.body);
                for (k, &result) in function.results.iter().enumerate() {
                    it.line(format!("result{k} = {};", it.name(result)));
                }
            });
        }
        self.text.location = self.module.kernel.location;
    }

    pub(super) fn entry(&mut self, name: &str) {
        let (module, buffers) = (self.module, self.device_buffers());
        let params = buffers
            .iter()
            .map(|it| match module.passing[it.index()].is_unaliased {
                true => format!(", ptr __restrict__ buffer{}", it.0),
                false => format!(", ptr buffer{}", it.0),
            });
        let bounds = match module.resident_blocks {
            1 => module.threads.to_string(),
            blocks => format!("{}, {blocks}", module.threads),
        };
        self.line(format!(
            "extern \"C\" __global__ void __launch_bounds__({bounds})"
        ));
        let head = format!(
            "{name}(const __grid_constant__ arguments a{})",
            params.collect::<String>()
        );
        self.braces(&head, |it| {
            it.declare(&module.kernel.body, &[], &[]);
            match (module.shared_bytes, module.dynamic_shared_bytes()) {
                (0, _) => {}
                (bytes, 0) => it.line(format!("ACC_SHARED({bytes});")),
                _ => it.line("ACC_LARGE_SHARED;"),
            }
            if !module.kernel.functions.is_empty() {
                let addresses: String = buffers
                    .iter()
                    .map(|it| format!("(ptr)buffer{}, ", it.0))
                    .collect();
                it.line(format!("ptr buffers[] = {{{addresses}nullptr}};"));
                it.line("volatile char frame;");
                it.line("u64 stack_top = (u64)&frame;");
            }
            it.statements(&module.kernel.body);
        });
    }
}
