//! Moves the records of a warp's iterations through shared memory, word by word across its lanes.

use super::distribute::Tile;
use super::faults::{can_fail, guard};
use crate::gpu::WARP;
use crate::gpu::analysis::{Forms, MemoryOp, Poly, Spaces};
use crate::gpu::builder::Builder;
use crate::gpu::module::{Module, constant, number};
use crate::gpu::schedule::{Records, Route, Schedule};
use crate::typed::{BufferId, Intrinsic, Operand, Reg, Scalar, Space, Stmt, Value};

/// The part of an offset that the nest's counters and the parameters give.
pub(crate) fn record_part(module: &Module, offset: &Poly) -> Poly {
    let is_given = |register: Reg| {
        let counters = module.loops().iter().map(|it| it.register);
        counters
            .chain(module.kernel.params.iter().map(|it| it.register))
            .any(|it| it == register)
    };
    let part = offset.filtered(|term, _| term.registers().all(is_given));
    part.shifted(-offset.constant)
}

struct Staged {
    buffer: BufferId,
    records: Records,
    /// The offset of this iteration's record, or -1 for a duplicate.
    offset: Operand,
    /// The first lane's copy, and this lane's.
    copies: Operand,
    own: Operand,
}

pub(super) fn stage(module: &mut Module, schedule: &Schedule, tile: &Tile) {
    if !schedule.has_records() {
        return;
    }
    let (forms, spaces) = (Forms::new(module), Spaces::new(&module.kernel));
    module.rebuild(|b, body| {
        let mut all = Vec::new();
        for (buffer, route) in (0..).map(BufferId).zip(&schedule.routes) {
            let accesses = spaces.accesses(&b.kernel, &body, Space::Buffer(buffer));
            if let (Route::Records(records), Some(offset)) = (
                *route,
                accesses.first().and_then(|it| forms.offset(it.address)),
            ) {
                all.push(Staged::new(b, (buffer, records), &offset, tile.is_real));
            }
        }
        for it in all.iter().filter(|it| it.records.fetch) {
            let op = Intrinsic::StartCopy {
                bytes: it.records.word,
            };
            it.each_word(b, |b, word, copy| b.perform(op, vec![copy, word]));
        }
        // The records arrive during the statements before the first that needs one or can fail.
        let must_wait = |statement: &Stmt| {
            let own = std::slice::from_ref(statement);
            let touched = spaces.touched(&b.kernel, own);
            can_fail(own)
                || all
                    .iter()
                    .any(|it| touched.contains(&Space::Buffer(it.buffer)))
        };
        let early = body.iter().position(must_wait).unwrap_or(0);
        let mut body = body;
        let late = body.split_off(early);
        let late = b.rewrite(late, &mut |b, statement| {
            redirect(b, (&forms, &spaces), &all, statement)
        });
        let finish = |b: &mut Builder<'_>| {
            b.perform(Intrinsic::FinishCopies, Vec::new());
            b.barrier(WARP);
        };
        let real = |b: &mut Builder<'_>| {
            b.extend(body);
            finish(b);
            guard(b, late, None);
        };
        b.either(tile.is_real, real, finish);
        b.barrier(WARP);
        for it in all.iter().filter(|it| it.records.write_back) {
            let ty = if it.records.word == 4 {
                Scalar::U32
            } else {
                Scalar::U64
            };
            it.each_word(b, |b, word, copy| {
                let value = b.load(ty, copy);
                b.store(word, value);
            });
        }
        b.barrier(WARP);
    });
}

fn redirect(
    b: &mut Builder<'_>,
    (forms, spaces): (&Forms, &Spaces),
    all: &[Staged],
    mut statement: Stmt,
) {
    let access = MemoryOp::of(&b.kernel, &statement);
    let staged = all
        .iter()
        .find(|it| access.and_then(|it| spaces.only(it.address)) == Some(Space::Buffer(it.buffer)));
    if let (Some(staged), Some(offset)) = (staged, access.and_then(|it| forms.offset(it.address))) {
        let within = offset
            .clone()
            .plus(-1, &record_part(b, &offset))
            .shifted(-staged.records.start);
        let within = b.poly(&within);
        if let Stmt::Store { address, .. }
        | Stmt::Assign {
            value: Value::Load(address),
            ..
        } = &mut statement
        {
            *address = b.offset(staged.own, within, 1);
        }
    }
    b.push(statement);
}

impl Staged {
    fn new(
        b: &mut Builder<'_>,
        (buffer, records): (BufferId, Records),
        offset: &Poly,
        is_real: Reg,
    ) -> Self {
        let start = record_part(b, offset).shifted(records.start);
        let start = b.poly(&start);
        let pitch = records.pitch() * records.word;
        let (array, thread) = (b.shared_array(b.threads * pitch), b.thread());
        let warp = b.div(thread, WARP);
        Self {
            buffer,
            records,
            offset: b.select(is_real, start, constant(Scalar::I64, -1)),
            copies: b.offset(array, warp, (WARP * pitch).into()),
            own: b.offset(array, thread, pitch.into()),
        }
    }

    /// Calls `each` on the address of every word of the warp's records, and on that of its copy.
    fn each_word(&self, b: &mut Builder<'_>, each: impl Fn(&mut Builder<'_>, Operand, Operand)) {
        let Records { word, words, .. } = self.records;
        let (start, thread) = (b.address(Space::Buffer(self.buffer)), b.thread());
        let lane = b.rem(thread, WARP);
        let first = b.shuffle(WARP, self.offset, number(0u32));
        let gap = b.mul(lane, words * word);
        let gap = b.cast(Scalar::I64, gap);
        let expected = b.add(first, gap);
        let is_apart = b.ne(self.offset, expected);
        let any_apart = b.any(WARP, is_apart);
        let one = |b: &mut Builder<'_>, base: Operand, index: Operand, number: Operand| {
            let (base, record) = (b.offset(start, base, 1), b.div(number, words));
            let slot = b.mul_add(record, self.records.pitch() - words, number);
            let (address, copy) = (
                b.offset(base, index, word.into()),
                b.offset(self.copies, slot, word.into()),
            );
            each(b, address, copy);
        };
        let scattered = |b: &mut Builder<'_>| {
            b.stride((lane, WARP * words, WARP), |b, number| {
                let (owner, index) = (b.div(number, words), b.rem(number, words));
                let record = b.shuffle(WARP, self.offset, owner);
                let exists = b.le(constant(Scalar::I64, 0), record);
                b.when(exists, |b| one(b, record, index, number));
            });
        };
        b.either(any_apart, scattered, |b| {
            for round in 0..words {
                let number = b.add(lane, round * WARP);
                one(b, first, number, number);
            }
        });
    }
}
