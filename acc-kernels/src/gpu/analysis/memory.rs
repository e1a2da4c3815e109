//! Which memory each statement touches.

use super::{Forms, Poly};
use crate::facts::origins::Origins;
use crate::gpu::module::Module;
use crate::typed::{Intrinsic, Kernel, Operand, Reg, Scalar, Space, Stmt, Value, walk};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AccessKind {
    Load,
    Store,
    Atomic,
}

/// A load, a store or an atomic.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MemoryOp {
    pub(crate) address: Operand,
    pub(crate) ty: Scalar,
    pub(crate) kind: AccessKind,
}

impl MemoryOp {
    /// The access that `statement` itself makes.
    pub(crate) fn of(kernel: &Kernel, statement: &Stmt) -> Option<Self> {
        let (address, value, kind) = match *statement {
            Stmt::Assign {
                to,
                value: Value::Load(address),
            } => (address, to.into(), AccessKind::Load),
            Stmt::Store { address, value } => (address, value, AccessKind::Store),
            Stmt::Atomic {
                address, operand, ..
            } => (address, operand, AccessKind::Atomic),
            _ => return None,
        };
        let ty = kernel.type_of(value);
        Some(Self { address, ty, kind })
    }

    /// The accesses in `block`, at any depth.
    pub(crate) fn all(kernel: &Kernel, block: &[Stmt]) -> Vec<Self> {
        let mut all = Vec::new();
        walk(block, &mut |it| all.extend(Self::of(kernel, it)));
        all
    }

    pub(crate) fn size(self) -> i64 {
        self.ty.size() as i64
    }
}

/// The spaces that each pointer may lead into. Two spaces overlap only if neither is written.
pub(crate) struct Spaces {
    of: Vec<Vec<Space>>,
    /// Where a pointer that is not traced may lead.
    everywhere: Vec<Space>,
    written: FxHashSet<Space>,
    /// What the functions read and write.
    in_functions: Vec<Space>,
}

impl Spaces {
    pub(crate) fn new(kernel: &Kernel) -> Self {
        let origins = Origins::new(kernel);
        let mut everywhere = Vec::new();
        for root in kernel.roots() {
            walk(root, &mut |statement| {
                if let Stmt::Assign { value, .. } = statement
                    && let Value::Address(space) = value
                    && !everywhere.contains(space)
                {
                    everywhere.push(*space);
                }
            });
        }
        let of = (0..kernel.registers.len() as u32).map(|it| match Operand::Reg(Reg(it)) {
            pointer if origins.is_untraced(pointer) => Vec::new(),
            pointer => origins.of(pointer).to_vec(),
        });
        let mut this = Self {
            of: of.collect(),
            everywhere,
            written: FxHashSet::default(),
            in_functions: Vec::new(),
        };
        let functions = kernel.functions.iter();
        this.in_functions = (functions.flat_map(|it| this.touched(kernel, &it.body))).collect();
        let written = kernel.roots().flat_map(|it| this.own_writes(kernel, it));
        this.written = written.collect();
        this
    }

    pub(crate) fn of(&self, pointer: Operand) -> &[Space] {
        let known = pointer.register().and_then(|it| self.of.get(it.index()));
        known
            .filter(|it| !it.is_empty())
            .unwrap_or(&self.everywhere)
    }

    /// The space that `pointer` is sure to lead into.
    pub(crate) fn only(&self, pointer: Operand) -> Option<Space> {
        match *self.of(pointer) {
            [space] => Some(space),
            _ => None,
        }
    }

    /// Notes that the new register `to` leads where `from` does.
    pub(crate) fn copy(&mut self, to: Reg, from: Reg) {
        self.of
            .resize(self.of.len().max(to.index() + 1), Vec::new());
        self.of[to.index()] = self.of.get(from.index()).cloned().unwrap_or_default();
    }

    /// Whether any statement of the kernel may write `space`.
    pub(crate) fn is_written(&self, space: Space) -> bool {
        self.written.contains(&space)
    }

    /// Whether what `pointer` leads to stays the same throughout the launch.
    pub(crate) fn is_constant(&self, pointer: Operand) -> bool {
        self.of(pointer).iter().all(|&it| !self.is_written(it))
    }

    fn own_writes(&self, kernel: &Kernel, block: &[Stmt]) -> FxHashSet<Space> {
        let mut written = FxHashSet::default();
        walk(block, &mut |statement| match statement {
            Stmt::Store { address, .. }
            | Stmt::Atomic { address, .. }
            | Stmt::Exclusive { address, .. } => written.extend(self.of(*address)),
            Stmt::Allocate { local, .. } => drop(written.insert(Space::Local(*local))),
            Stmt::Intrinsic { op, args, .. } if *op != Intrinsic::LoadRun => {
                let target = args
                    .first()
                    .filter(|&&it| kernel.type_of(it) == Scalar::Pointer);
                written.extend(target.into_iter().flat_map(|&it| self.of(it)));
            }
            _ => {}
        });
        written
    }

    fn in_callees(&self, block: &[Stmt]) -> impl Iterator<Item = Space> {
        let calls = !self.in_functions.is_empty()
            && crate::typed::contains(block, &|it| matches!(it, Stmt::Call { .. }));
        self.in_functions.iter().copied().filter(move |_| calls)
    }

    /// The spaces that `block` may write, or make afresh.
    pub(crate) fn written(&self, kernel: &Kernel, block: &[Stmt]) -> FxHashSet<Space> {
        let mut written = self.own_writes(kernel, block);
        written.extend(self.in_callees(block).filter(|&it| self.is_written(it)));
        written
    }

    /// The spaces that `block` may read or write.
    pub(crate) fn touched(&self, kernel: &Kernel, block: &[Stmt]) -> FxHashSet<Space> {
        let mut touched = self.own_writes(kernel, block);
        walk(block, &mut |statement| match statement {
            Stmt::Assign {
                value: Value::Load(address),
                ..
            } => touched.extend(self.of(*address)),
            Stmt::Intrinsic { args, .. } => {
                let pointers = args
                    .iter()
                    .filter(|&&it| kernel.type_of(it) == Scalar::Pointer);
                touched.extend(pointers.flat_map(|&it| self.of(it)));
            }
            _ => {}
        });
        touched.extend(self.in_callees(block));
        touched
    }

    /// The accesses of `block` that may reach `space`.
    pub(crate) fn accesses(&self, kernel: &Kernel, block: &[Stmt], space: Space) -> Vec<MemoryOp> {
        let mut all = MemoryOp::all(kernel, block);
        all.retain(|it| self.of(it.address).contains(&space));
        all
    }

    /// If each iteration of the loop over `counter` loads and stores a record of its own in `space`,
    /// and does nothing else there: the offset of that record, and the step between records.
    pub(crate) fn own_records(
        &self,
        (module, forms): (&Module, &Forms),
        (counter, body): (Reg, &[Stmt]),
        space: Space,
    ) -> Option<(Poly, i64)> {
        let is_opaque = |it: &Stmt| matches!(it, Stmt::Call { .. } | Stmt::Exclusive { .. });
        (!crate::typed::contains(body, &is_opaque)).then_some(())?;
        let varying = super::assigned(body);
        let (mut first, mut end) = (None::<Poly>, i64::MIN);
        for access in self.accesses(&module.kernel, body, space) {
            (access.kind != AccessKind::Atomic).then_some(self.only(access.address)?)?;
            let offset = forms.offset(access.address)?;
            let start = first.get_or_insert(offset.clone());
            (start.terms == offset.terms).then_some(())?;
            start.constant = start.constant.min(offset.constant);
            end = end.max(offset.constant.checked_add(access.size())?);
        }
        let first = first.filter(|it| it.registers().all(|it| !varying.contains(&it)))?;
        let step = first.step(counter)?;
        (step.checked_abs()? >= end.checked_sub(first.constant)?).then_some((first, step))
    }
}
