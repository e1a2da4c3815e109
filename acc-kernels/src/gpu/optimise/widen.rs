//! Joins a thread's loads or stores of neighbouring, aligned elements into wide ones.
//!
//! A wide load may take in elements that nothing asked for. That is safe, because an aligned run
//! lies in the same allocation as any of its elements. A wide store covers only what is stored.

use crate::gpu::analysis::{AccessKind, Forms, MemoryOp, Poly, Spaces, escapes};
use crate::gpu::builder::Builder;
use crate::gpu::module::{Module, Storage, constant};
use crate::gpu::{Arrival, WIDE_BYTES};
use crate::typed::{Block, Intrinsic, Operand, Scalar, Space, Stmt, Value, contains};
use rustc_hash::FxHashMap;

pub(crate) fn widen(module: &mut Module) {
    let (forms, spaces) = (Forms::new(module), Spaces::new(&module.kernel));
    let pass = Widener { forms, spaces };
    let body = std::mem::take(&mut module.kernel.body);
    module.kernel.body = pass.block(module, body);
}

struct Widener {
    forms: Forms,
    spaces: Spaces,
}

/// Accesses of one kind and size whose addresses differ by constants, and that can move together.
struct Family {
    space: Space,
    kind: AccessKind,
    ty: Scalar,
    base: Poly,
    members: Vec<Member>,
}

#[derive(Clone, Copy)]
struct Member {
    position: usize,
    offset: i64,
    address: Operand,
    value: Operand,
}

/// What takes the place of a statement.
enum Edit {
    Remove,
    /// The access of `count` elements that starts `gap` bytes from this statement's own.
    Run {
        members: Vec<Member>,
        gap: i64,
        count: i64,
    },
}

impl Widener {
    fn block(&self, module: &mut Module, mut block: Block) -> Block {
        let families = self.families(module, &block);
        for inner in block.iter_mut().flat_map(Stmt::blocks_mut) {
            *inner = self.block(module, std::mem::take(inner));
        }
        let mut edits = FxHashMap::default();
        families.into_iter().for_each(|it| it.join(&mut edits));
        module.build(|b| {
            for (position, statement) in block.into_iter().enumerate() {
                match (edits.remove(&position), MemoryOp::of(&b.kernel, &statement)) {
                    (
                        Some(Edit::Run {
                            members,
                            gap,
                            count,
                        }),
                        Some(access),
                    ) => {
                        write_run(b, access, &members, (position, gap, count));
                    }
                    (Some(_), _) => {}
                    (None, _) => b.push(statement),
                }
            }
        })
    }

    /// The family that `statement` would start.
    fn family(&self, module: &Module, position: usize, statement: &Stmt) -> Option<Family> {
        let MemoryOp { address, ty, kind } = MemoryOp::of(&module.kernel, statement)?;
        let value = match *statement {
            Stmt::Assign { to, .. } => to.into(),
            Stmt::Store { value, .. } => value,
            _ => return None,
        };
        let space = self.spaces.only(address)?;
        let is_aligned = match space {
            Space::Buffer(it) => {
                module.passing[it.index()].arrival == Arrival::Device { aligned: true }
            }
            Space::Local(it) => !matches!(module.storage[it.index()], Storage::Thread(_)),
            Space::Table(_) => false,
        };
        let is_stable = value.register().is_none_or(|it| self.forms.is_stable(it));
        (is_aligned && is_stable && ty != Scalar::Pointer).then_some(())?;
        let mut base = self.forms.offset(address)?;
        let member = Member {
            position,
            offset: std::mem::take(&mut base.constant),
            address,
            value,
        };
        let members = vec![member];
        Some(Family {
            space,
            kind,
            ty,
            base,
            members,
        })
    }

    fn families(&self, module: &Module, block: &Block) -> Vec<Family> {
        let (mut open, mut closed) = (Vec::<Family>::new(), Vec::new());
        for (position, statement) in block.iter().enumerate() {
            let own = std::slice::from_ref(statement);
            match (self.family(module, position, statement), statement) {
                (Some(mut new), _) => {
                    closed.extend(open.extract_if(.., |it| it.is_ended_by(&new)));
                    match open.iter_mut().rfind(|it| it.takes(&new)) {
                        Some(family) => family.members.append(&mut new.members),
                        None => open.push(new),
                    }
                }
                (_, Stmt::Line(_)) => {}
                (_, Stmt::Assign { value, .. }) if !matches!(value, Value::Load(_)) => {}
                _ if open.is_empty() => {}
                _ => {
                    let written = self.spaces.written(&module.kernel, own);
                    let touched = self.spaces.touched(&module.kernel, own);
                    let waits =
                        |it: &Stmt| matches!(it, Stmt::Intrinsic { op, .. } if op.synchronizes());
                    let (waits, may_end) = (
                        contains(own, &waits),
                        escapes(own) || contains(own, &|it| matches!(it, Stmt::Check { .. })),
                    );
                    let is_common = |space| !matches!(space, Space::Buffer(it) if module.passing[it.index()].is_unaliased);
                    closed.extend(open.extract_if(.., |it| {
                        waits && is_common(it.space)
                            || match it.kind {
                                AccessKind::Load => written.contains(&it.space),
                                _ => may_end || touched.contains(&it.space),
                            }
                    }));
                }
            }
        }
        closed.into_iter().chain(open).collect()
    }
}

impl Family {
    fn takes(&self, new: &Self) -> bool {
        let is_alike = self.ty == new.ty || self.ty.size() == new.ty.size() && self.ty.size() >= 4;
        (self.space, self.kind) == (new.space, new.kind) && is_alike && self.base == new.base
    }

    /// Loads move up to the first of their run, and stores down to the last.
    fn is_ended_by(&self, new: &Self) -> bool {
        let start = new.members[0].offset;
        let overlaps = |it: &Member| {
            (1 - new.ty.size() as i64..self.ty.size() as i64)
                .contains(&start.wrapping_sub(it.offset))
        };
        self.space == new.space
            && match (self.kind, new.kind) {
                (AccessKind::Load, kind) => kind != AccessKind::Load,
                _ if self.takes(new) => false,
                _ => self.base != new.base || self.members.iter().any(overlaps),
            }
    }

    fn join(mut self, edits: &mut FxHashMap<usize, Edit>) {
        let (size, is_load) = (self.ty.size() as i64, self.kind == AccessKind::Load);
        self.members
            .sort_by_key(|it| (it.offset, std::cmp::Reverse(it.position)));
        self.members.dedup_by(|earlier, last| {
            let is_overwritten = !is_load && earlier.offset == last.offset;
            edits.extend(is_overwritten.then_some((earlier.position, Edit::Remove)));
            is_overwritten
        });
        let widest = self.base.alignment(WIDE_BYTES.into());
        let mut pending = vec![(&self.members[..], widest)];
        while let Some((members, bytes)) = pending.pop() {
            let chunk = |it: &Member, bytes| it.offset.div_euclid(bytes);
            let runs = members.chunk_by(|a, b| chunk(a, bytes) == chunk(b, bytes));
            for run in runs.filter(|run| run.len() > 1 && bytes > size) {
                let fits_half = chunk(&run[0], bytes / 2) == chunk(&run[run.len() - 1], bytes / 2);
                let positions = run.iter().map(|it| it.position);
                let place = if is_load {
                    positions.min()
                } else {
                    positions.max()
                };
                let own = run.iter().find(|it| Some(it.position) == place);
                match own.filter(|_| !fits_half && (is_load || run.len() as i64 * size == bytes)) {
                    None => pending.push((run, bytes / 2)),
                    Some(own) => {
                        edits.extend(run.iter().map(|it| (it.position, Edit::Remove)));
                        let (members, gap) = (run.to_vec(), -own.offset.rem_euclid(bytes));
                        let count = bytes / size;
                        edits.insert(
                            own.position,
                            Edit::Run {
                                members,
                                gap,
                                count,
                            },
                        );
                    }
                }
            }
        }
    }
}

fn write_run(
    b: &mut Builder<'_>,
    access: MemoryOp,
    members: &[Member],
    (position, gap, count): (usize, i64, i64),
) {
    let Some(own) = members.iter().find(|it| it.position == position) else {
        return;
    };
    b.has_wide_accesses = true;
    let mut args = vec![b.offset(own.address, constant(Scalar::I64, gap), 1)];
    if access.kind == AccessKind::Store {
        args.extend(members.iter().map(|it| match b.ty(it.value) == access.ty {
            true => it.value,
            false => b.value(access.ty, Value::Bitcast(it.value)),
        }));
        return b.perform(Intrinsic::StoreRun, args);
    }
    let results: Vec<_> = (0..count).map(|_| b.register(access.ty)).collect();
    b.push(Stmt::Intrinsic {
        op: Intrinsic::LoadRun,
        args,
        results: results.clone(),
    });
    for member in members {
        let loaded = results[((member.offset - own.offset - gap) / access.size()) as usize].into();
        let value = match b.ty(member.value) == access.ty {
            true => Value::Copy(loaded),
            false => Value::Bitcast(loaded),
        };
        b.extend(member.value.register().map(|to| Stmt::Assign { to, value }));
    }
}
