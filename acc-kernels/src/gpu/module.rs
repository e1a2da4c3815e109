//! A kernel on its way to a GPU, with what the passes have decided about its registers and memory.

use super::{Formula, Geometry};
use crate::typed::{
    self, BlockId, Constant, Counter, Kernel, Local, LocalId, Operand, Reg, Register, Scalar, Stmt,
    walk,
};

/// Inclusive bounds on an integer.
pub(crate) type Interval = (i64, i64);

/// A kernel that the passes transform. Once lowered it has no nest and no prologue, and `body` is
/// what each thread of the grid runs.
#[derive(Clone, Debug)]
pub struct Module {
    /// The code.
    pub kernel: Kernel,
    /// One for each register.
    pub(crate) notes: Vec<Note>,
    /// The registers that the hardware or the launch sets.
    pub(crate) inputs: Vec<(Reg, Input)>,
    /// The registers that a later pass will set.
    pub(crate) promised: Vec<Reg>,
    /// One for each local.
    pub(crate) storage: Vec<Storage>,
    /// One for each buffer.
    pub(crate) passing: Vec<Passing>,
    /// The threads of a block.
    pub(crate) threads: u32,
    /// The blocks that one multiprocessor should have the registers for.
    pub(crate) resident_blocks: u32,
    pub(crate) shared_bytes: u32,
    pub(crate) blocks: Formula,
    pub(crate) workspace_bytes: Formula,
    pub(crate) cleared_bytes: Formula,
    /// The values that [`Input::Setting`] refers to.
    pub(crate) settings: Vec<Formula>,
    /// The numbering of iterations and tiles fits narrow registers.
    pub(crate) is_small: bool,
    /// Its blocks wait for each other.
    pub(crate) is_cooperative: bool,
    /// The latest array for values that cross between warps, and its bytes.
    pub(crate) exchange: Option<(LocalId, u32)>,
    /// Some access moves several elements.
    pub(crate) has_wide_accesses: bool,
    next_block: u32,
}

/// What is known about a register.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Note {
    /// It is an integer whose values fit an `i32` with a bit to spare, and no operation that sets
    /// it wraps. It is computed in 32 bits.
    pub(crate) is_narrow: bool,
    /// Bounds on every value that it is given.
    pub(crate) bounds: Option<Interval>,
    /// What it was at the launch that was planned for. Only speed may depend on this.
    pub(crate) usual: Option<Interval>,
    /// Its definition is not looked into, so later passes can find it again.
    pub(crate) is_opaque: bool,
}

/// Where the value of a register comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Input {
    /// The number of the thread in its block.
    Thread,
    /// The number of the block.
    Block,
    /// How many blocks there are.
    Blocks,
    /// The bytes of stack that recursion may use.
    StackBytes,
    /// One of [`Module::settings`].
    Setting(usize),
}

/// Where a local lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    /// In each thread's registers or on its stack, with this many bytes.
    Thread(u64),
    /// In the block's shared memory, from this offset.
    Shared(u32),
    /// It is the launch's workspace, in device memory.
    Workspace,
}

/// How a buffer reaches the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Passing {
    pub(crate) arrival: super::Arrival,
    /// No thread reads or writes what another writes, so its accesses may be reordered freely.
    pub(crate) is_unaliased: bool,
}

/// A `U64` constant.
pub(crate) fn number(value: impl Into<u64>) -> Operand {
    constant(Scalar::U64, value.into() as i64)
}

/// An integer or `Bool` constant, wrapped into its type.
pub(crate) fn constant(ty: Scalar, value: i64) -> Operand {
    let bits = value as u128 & u128::MAX >> (128 - ty.bits());
    Operand::Constant(Constant { ty, bits })
}

pub(crate) fn truth(value: bool) -> Operand {
    constant(Scalar::Bool, value.into())
}

impl Module {
    pub(crate) fn new(kernel: Kernel, passing: Vec<Passing>) -> Self {
        let mut next_block = 0;
        for root in kernel.roots() {
            walk(root, &mut |statement| {
                if let Stmt::Block { id, .. } = statement {
                    next_block = next_block.max(id.0 + 1);
                }
            });
        }
        Self {
            notes: vec![Note::default(); kernel.registers.len()],
            inputs: Vec::new(),
            promised: Vec::new(),
            storage: vec![Storage::Thread(0); kernel.locals.len()],
            passing,
            threads: 1,
            resident_blocks: 1,
            shared_bytes: 0,
            blocks: 1.into(),
            workspace_bytes: 0.into(),
            cleared_bytes: 0.into(),
            settings: Vec::new(),
            is_small: false,
            is_cooperative: false,
            exchange: None,
            has_wide_accesses: false,
            next_block,
            kernel,
        }
    }

    /// The numbers of a launch with these parameters, and this value of `num_gangs`.
    pub fn geometry(&self, params: &[u128], gangs: Option<usize>) -> Geometry {
        let at = |formula: &Formula| formula.at(params, gangs.unwrap_or(1) as u64);
        Geometry {
            blocks: at(&self.blocks) as u32,
            threads: self.threads,
            is_cooperative: self.is_cooperative,
            shared_bytes: self.dynamic_shared_bytes(),
            workspace_bytes: at(&self.workspace_bytes),
            cleared_bytes: at(&self.cleared_bytes),
            settings: self.settings.iter().map(at).collect(),
        }
    }

    /// Frees the code, once it has been printed. The geometry stays.
    pub fn discard_code(&mut self) {
        self.kernel.roots_mut().for_each(|it| *it = Vec::new());
        (self.kernel.registers, self.notes) = Default::default();
    }

    /// The shared memory that the launch must ask for, as the code cannot declare that much.
    pub(crate) fn dynamic_shared_bytes(&self) -> u32 {
        match self.shared_bytes > super::STATIC_SHARED_BYTES {
            true => self.shared_bytes,
            false => 0,
        }
    }

    /// Gives the first rule of the IR that it breaks.
    pub fn verify(&self) -> Result<(), String> {
        let inputs = self.inputs.iter().map(|it| it.0);
        typed::verify(&self.kernel, inputs.chain(self.promised.iter().copied()))
    }

    pub(crate) fn ty(&self, operand: impl Into<Operand>) -> Scalar {
        self.kernel.type_of(operand)
    }

    pub(crate) fn note(&mut self, register: Reg) -> &mut Note {
        &mut self.notes[register.index()]
    }

    pub(crate) fn is_narrow(&self, operand: impl Into<Operand>) -> bool {
        match operand.into() {
            Operand::Reg(register) => self.notes[register.index()].is_narrow,
            Operand::Constant(it) => signed_value(it).is_some_and(|value| {
                (if it.ty.is_signed() { -1 << 30 } else { 0 }..=1 << 30).contains(&value)
            }),
        }
    }

    /// The value of a count at the launch that was planned for, or the most that it reached.
    pub(crate) fn usual(&self, count: Operand) -> Option<u64> {
        match count {
            Operand::Constant(it) => it.bits.try_into().ok(),
            Operand::Reg(it) => self.notes[it.index()].usual?.1.try_into().ok(),
        }
    }

    /// The nest's loops, outermost first.
    pub(crate) fn loops(&self) -> &[Counter] {
        self.kernel.nest.as_ref().map_or(&[], |nest| &nest.loops)
    }

    /// The trip count of a loop of the nest, as the host finds it.
    pub(crate) fn trips(&self, depth: usize) -> Formula {
        match self.loops()[depth].trips {
            Operand::Constant(it) => Formula::Number(it.bits as u64),
            Operand::Reg(trips) => {
                let index = (self.kernel.params.iter()).position(|it| it.register == trips);
                Formula::Param(index.expect("a nest's trip counts are parameters"))
            }
        }
    }

    pub(crate) fn register(&mut self, ty: Scalar) -> Reg {
        self.kernel.registers.push(Register { ty, name: None });
        self.notes.push(Note::default());
        Reg(self.notes.len() as u32 - 1)
    }

    /// A new `U64` register.
    pub(crate) fn index(&mut self, is_narrow: bool) -> Reg {
        let register = self.register(Scalar::U64);
        self.note(register).is_narrow = is_narrow;
        register
    }

    /// A new register for the same values as `original`.
    pub(crate) fn like(&mut self, original: Reg) -> Reg {
        let registers = &mut self.kernel.registers;
        registers.push(registers[original.index()].clone());
        self.notes.push(self.notes[original.index()]);
        Reg(self.notes.len() as u32 - 1)
    }

    pub(crate) fn block_id(&mut self) -> BlockId {
        self.next_block += 1;
        BlockId(self.next_block - 1)
    }

    pub(crate) fn input(&mut self, input: Input) -> Reg {
        if let Some(known) = self.inputs.iter().find(|it| it.1 == input) {
            return known.0;
        }
        let register = self.index(match input {
            Input::Thread => true,
            Input::Block | Input::Blocks => self.is_small,
            Input::StackBytes | Input::Setting(_) => false,
        });
        if input == Input::Thread {
            self.note(register).bounds = Some((0, i64::from(self.threads) - 1));
        }
        self.inputs.push((register, input));
        register
    }

    /// The value of `formula`, in the kernel.
    pub(crate) fn setting(&mut self, formula: &Formula, is_narrow: bool) -> Operand {
        if let Some(value) = formula.number() {
            return number(value);
        }
        let known = self.settings.iter().position(|it| it == formula);
        let position = known.unwrap_or_else(|| {
            self.settings.push(formula.clone());
            self.settings.len() - 1
        });
        let register = self.input(Input::Setting(position));
        self.note(register).is_narrow |= is_narrow;
        register.into()
    }

    pub(crate) fn local(&mut self, storage: Storage) -> LocalId {
        let (name, location) = (None, self.kernel.location);
        self.kernel.locals.push(Local {
            name,
            location,
            grows: false,
        });
        self.storage.push(storage);
        LocalId(self.storage.len() as u32 - 1)
    }

    /// Takes shared memory.
    pub(crate) fn shared(&mut self, bytes: u32) -> Storage {
        let offset = self.shared_bytes;
        self.shared_bytes += bytes.next_multiple_of(16);
        Storage::Shared(offset)
    }

    /// Takes a part of the workspace, and gives its offset.
    pub(crate) fn workspace(&mut self, bytes: Formula) -> Formula {
        let start = self.workspace_bytes.div_ceil(256).times(256);
        self.workspace_bytes = start.plus(bytes);
        start
    }
}

/// The value of an integer constant, modulo 2^64.
pub(crate) fn signed_value(Constant { ty, bits }: Constant) -> Option<i64> {
    let unused = 64u32.checked_sub(ty.bits()).filter(|_| ty.is_integer())?;
    Some(match ty.is_signed() {
        true => (bits as i64) << unused >> unused,
        false => bits as i64,
    })
}
