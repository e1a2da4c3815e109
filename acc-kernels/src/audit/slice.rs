//! Cuts a kernel down to its accesses to written memory, and what decides where and whether they happen.

use super::is_trusted;
use crate::facts::effects::{roots, visit};
use crate::facts::origins::Origins;
use crate::typed::{Block, Kernel, Operand, Reg, Space, Stmt, Value};
use rustc_hash::FxHashSet;

pub fn addresses_and_branches(kernel: &Kernel) -> Sliced {
    let mut slicer = Slicer {
        origins: Origins::new(kernel),
        sliced: Sliced {
            kernel: kernel.clone(),
            needed: vec![false; kernel.registers.len()],
            valued: FxHashSet::default(),
            written: FxHashSet::default(),
        },
        has_grown: true,
    };
    for block in roots(kernel) {
        visit(block, &mut |stmt| match stmt {
            Stmt::Store { address, .. } | Stmt::Atomic { address, .. } => {
                slicer.sliced.written.extend(slicer.origins.of(*address));
            }
            Stmt::For {
                body,
                parallel: Some(it),
                ..
            } if is_trusted(it) => slicer.need_labels(kernel, body),
            _ => {}
        });
    }
    slicer.need_labels(kernel, &kernel.body);
    for function in &kernel.functions {
        function
            .results
            .iter()
            .for_each(|&it| slicer.need(Operand::Reg(it)));
    }
    while std::mem::take(&mut slicer.has_grown) {
        let mut cut = kernel.clone();
        let functions = cut.functions.iter_mut().map(|it| &mut it.body);
        functions
            .chain([&mut cut.body, &mut cut.prologue])
            .for_each(|it| slicer.cut(it));
        slicer.sliced.kernel = cut;
    }
    slicer.sliced
}

pub struct Sliced {
    pub kernel: Kernel,
    /// For each register, whether its value matters.
    pub needed: Vec<bool>,
    /// The memory whose contents matter.
    pub valued: FxHashSet<Space>,
    pub written: FxHashSet<Space>,
}

/// The user's integer variables that the start of a loop's `body` makes from its counters alone.
pub fn labels(kernel: &Kernel, body: &Block) -> Vec<Reg> {
    let assigned = body.iter().map_while(|stmt| match stmt {
        Stmt::Assign {
            value: Value::Load(_),
            ..
        } => None,
        Stmt::Assign { to, .. } => Some(Some(*to)),
        Stmt::Line(_) | Stmt::Check { .. } => Some(None),
        _ => None,
    });
    let is_label = |it: &Reg| {
        let register = &kernel.registers[it.index()];
        register.name.is_some() && register.ty.is_integer()
    };
    assigned.flatten().filter(is_label).collect()
}

struct Slicer {
    origins: Origins,
    sliced: Sliced,
    has_grown: bool,
}

impl Slicer {
    fn need(&mut self, operand: Operand) {
        if let Operand::Reg(register) = operand {
            self.has_grown |= !std::mem::replace(&mut self.sliced.needed[register.index()], true);
        }
    }

    fn need_labels(&mut self, kernel: &Kernel, body: &Block) {
        labels(kernel, body)
            .into_iter()
            .for_each(|it| self.need(Operand::Reg(it)));
    }

    fn reaches(&self, address: Operand, spaces: &FxHashSet<Space>) -> bool {
        self.origins
            .of(address)
            .iter()
            .any(|it| spaces.contains(it))
    }

    /// Notes that what lies at `address` is read into `to`.
    fn read(&mut self, address: Operand, to: Option<Reg>) {
        if to.is_some_and(|it| self.sliced.needed[it.index()]) {
            for &space in self.origins.of(address) {
                self.has_grown |= self.sliced.valued.insert(space);
            }
        }
    }

    /// Backwards, so that one pass finds most of what is needed.
    fn cut(&mut self, block: &mut Block) {
        block.reverse();
        block.retain_mut(|stmt| self.keeps(stmt));
        block.reverse();
    }

    fn keeps(&mut self, stmt: &mut Stmt) -> bool {
        match *stmt {
            Stmt::Assign {
                to,
                value: Value::Load(address),
            } if self.reaches(address, &self.sliced.written) => {
                self.read(address, Some(to));
            }
            Stmt::Assign { to, .. } if !self.sliced.needed[to.index()] => return false,
            Stmt::Assign {
                to,
                value: Value::Load(address),
            } => self.read(address, Some(to)),
            Stmt::Store { address, .. } | Stmt::Atomic { address, .. } => {
                if let Stmt::Atomic { old, .. } = *stmt {
                    self.read(address, old);
                }
                if !self.reaches(address, &self.sliced.valued) {
                    self.need(address);
                    return true;
                }
            }
            _ => {}
        }
        let mut blocks = stmt.blocks_mut();
        blocks.iter_mut().for_each(|it| self.cut(it));
        let is_idle = |block: &&mut Block| block.iter().all(|it| matches!(it, Stmt::Line(_)));
        if !blocks.is_empty() && blocks.iter().all(is_idle) {
            return false;
        }
        stmt.operands_mut()
            .into_iter()
            .for_each(|it| self.need(*it));
        true
    }
}
