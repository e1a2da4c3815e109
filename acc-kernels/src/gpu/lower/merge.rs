//! Combines atomic updates before they reach memory.
//!
//! - Where a thread's consecutive copies update the same address, as sorted particles do, the
//!   earlier hands its operands to the later. The last ones are combined across the warp.
//! - Updates of two neighbouring elements go to neighbouring lanes, so that one request holds both.
//! - Claims on a counter are made by one lane for the whole warp, and for all its copies.
//!
//! This code may run in a branch, so it works with whichever lanes are there at the time.

use super::atomics::updated;
use crate::gpu::WARP;
use crate::gpu::analysis::{Forms, Poly, Spaces, escapes};
use crate::gpu::builder::Builder;
use crate::gpu::module::{Module, constant, number, truth};
use crate::typed::{
    AtomicOp, BinaryOp, Block, Intrinsic, Operand, Reg, Scalar, Space, Stmt, UnaryOp, Value,
};
use std::slice::from_ref;

/// With more different addresses than this in a warp, combining them costs more than it saves.
const MOST_ADDRESSES: i64 = 16;

const ADD: AtomicOp = AtomicOp::Binary(BinaryOp::Add);

/// Gives a claim on a counter a branch of its own, so that jamming lays those of all the copies side
/// by side.
pub(super) fn expose_claims(module: &mut Module) {
    let (forms, spaces) = (Forms::new(module), Spaces::new(&module.kernel));
    module.rebuild(|b, body| {
        for mut statement in body {
            if let Stmt::If {
                condition, then, ..
            } = &mut statement
                && condition.register().is_some_and(|it| forms.is_stable(it))
                && !escapes(then)
                && let Some((at, (space, offset))) = then
                    .iter()
                    .enumerate()
                    .find_map(|(at, it)| Some((at, counter(b, (&forms, &spaces), it)?)))
            {
                let mut before: Block = then.drain(..=at).collect();
                let mut claim = before.split_off(at);
                let start = b.address(space);
                *claim[0].operands_mut()[0] = b.offset(start, number(offset), 1);
                b.when(*condition, |b| b.extend(before));
                b.when(*condition, |b| b.extend(claim));
            }
            b.push(statement);
        }
    });
}

/// Where the counter lies that `statement` takes a number from.
fn counter(
    module: &Module,
    (forms, spaces): (&Forms, &Spaces),
    statement: &Stmt,
) -> Option<(Space, u64)> {
    let Stmt::Atomic {
        op: ADD,
        address,
        operand,
        old: Some(_),
        ..
    } = *statement
    else {
        return None;
    };
    let offset = forms
        .offset(address)?
        .as_constant()
        .filter(|_| operand.bits() == Some(1) && module.ty(operand).is_integer())?;
    Some((
        spaces
            .only(address)
            .filter(|it| matches!(it, Space::Buffer(_)))?,
        offset as u64,
    ))
}

/// Says whether it has combined any. The branch on `cold` is left alone.
pub(super) fn merge(module: &mut Module, cold: Option<Reg>) -> bool {
    let (forms, spaces) = (Forms::new(module), Spaces::new(&module.kernel));
    let mut pass = Merger {
        forms,
        spaces,
        cold,
        has_changed: false,
    };
    module.rebuild(|b, body| pass.block(b, body));
    pass.has_changed
}

struct Merger {
    forms: Forms,
    spaces: Spaces,
    cold: Option<Reg>,
    has_changed: bool,
}

/// Updates whose addresses differ by constants.
#[derive(Clone)]
struct Site {
    space: Space,
    op: AtomicOp,
    /// The address of one of them, and its offset in the space.
    address: Operand,
    offset: Poly,
    /// The bytes from there to each, and its operand.
    updates: Vec<(i64, Operand)>,
}

/// `old = counter++`, if `condition` holds.
struct Claim {
    condition: Operand,
    address: Operand,
    old: Reg,
}

impl Merger {
    fn block(&mut self, b: &mut Builder<'_>, block: Block) {
        let (mut sites, mut claims) = (Vec::<Site>::new(), Vec::<Claim>::new());
        for mut statement in block {
            let claim = self.claim(b, &statement);
            if !matches!(statement, Stmt::Line(_))
                && claim.as_ref().map(|it| it.address) != claims.first().map(|it| it.address)
            {
                reserve(b, &std::mem::take(&mut claims));
            }
            let site = self.site(&statement);
            let touched = if sites.is_empty() {
                Default::default()
            } else {
                self.spaces.touched(&b.kernel, from_ref(&statement))
            };
            let disturbs = |it: &Site| {
                touched.contains(&it.space) && site.as_ref().is_none_or(|new| new.op != it.op)
            };
            if escapes(from_ref(&statement)) || sites.iter().any(disturbs) {
                flush(b, std::mem::take(&mut sites));
            }
            self.has_changed |= claim.is_some() || site.is_some();
            match (claim, site) {
                (Some(claim), _) => claims.push(claim),
                (_, Some(site)) => site.join(b, &mut sites),
                _ => {
                    let is_cold = matches!(statement, Stmt::If { condition, .. } if condition.register() == self.cold);
                    for inner in statement.blocks_mut().into_iter().filter(|_| !is_cold) {
                        *inner = b.build(|b| self.block(b, std::mem::take(inner)));
                    }
                    b.push(statement);
                }
            }
        }
        reserve(b, &claims);
        flush(b, sites);
    }

    fn site(&self, statement: &Stmt) -> Option<Site> {
        let Stmt::Atomic {
            op,
            address,
            operand,
            old: None,
            ..
        } = *statement
        else {
            return None;
        };
        let combines = !matches!(
            op,
            AtomicOp::Read | AtomicOp::Write | AtomicOp::Binary(BinaryOp::Sub)
        );
        (combines && operand.register().is_none_or(|it| self.forms.is_stable(it))).then_some(Site {
            space: self
                .spaces
                .only(address)
                .filter(|it| matches!(it, Space::Buffer(_)))?,
            op,
            address,
            offset: self.forms.offset(address)?,
            updates: vec![(0, operand)],
        })
    }

    fn claim(&self, module: &Module, statement: &Stmt) -> Option<Claim> {
        let (condition, code) = match statement {
            Stmt::If {
                condition,
                then,
                otherwise,
            } if otherwise.is_empty() => (*condition, &then[..]),
            _ => (truth(true), from_ref(statement)),
        };
        let mut code = code.iter().filter(|it| !matches!(it, Stmt::Line(_)));
        let (
            only @ &Stmt::Atomic {
                address,
                old: Some(old),
                ..
            },
            None,
        ) = (code.next()?, code.next())
        else {
            return None;
        };
        counter(module, (&self.forms, &self.spaces), only).map(|_| Claim {
            condition,
            address,
            old,
        })
    }
}

/// The lanes of the warp that are here together, and this one's number.
#[derive(Clone, Copy)]
struct Present {
    mask: Operand,
    lane: Operand,
}

fn bits(value: i64) -> Operand {
    constant(Scalar::U32, value)
}

impl Present {
    fn new(b: &mut Builder<'_>) -> Self {
        let thread = b.thread();
        let lane = b.rem(thread, WARP);
        let mask = b.intrinsic(Scalar::U32, Intrinsic::Present, Vec::new());
        Self {
            mask,
            lane: b.cast(Scalar::U32, lane),
        }
    }

    fn ballot(self, b: &mut Builder<'_>, condition: Operand) -> Operand {
        b.intrinsic(Scalar::U32, Intrinsic::Ballot, vec![self.mask, condition])
    }

    fn shuffle(self, b: &mut Builder<'_>, x: Operand, from: Operand) -> Operand {
        b.intrinsic(
            b.ty(x),
            Intrinsic::Shuffle { lanes: WARP },
            vec![x, from, self.mask],
        )
    }
}

fn unary(b: &mut Builder<'_>, op: UnaryOp, x: Operand) -> Operand {
    b.value(Scalar::U32, Value::Unary(op, x))
}

fn shifted(b: &mut Builder<'_>, op: BinaryOp, x: Operand, by: Operand) -> Operand {
    b.value(Scalar::U32, Value::Binary(op, x, by))
}

fn has_bit(b: &mut Builder<'_>, mask: Operand, lane: Operand) -> Operand {
    let rest = shifted(b, BinaryOp::Shr, mask, lane);
    let bit = b.and(rest, bits(1));
    b.ne(bit, bits(0))
}

fn update(b: &mut Builder<'_>, op: AtomicOp, address: Operand, operand: Operand, old: Option<Reg>) {
    b.push(Stmt::Atomic {
        op,
        address,
        operand,
        old,
        reduces: false,
    });
}

/// Each claim's numbers go to neighbouring lanes, so that what is stored at them lies together.
fn reserve(b: &mut Builder<'_>, claims: &[Claim]) {
    let Some(first) = claims.first() else {
        return;
    };
    let (warp, ty) = (Present::new(b), b.ty(first.old));
    let own = shifted(b, BinaryOp::Shl, bits(1), warp.lane);
    let (earlier, mut total, mut ranks) = (b.sub(own, bits(1)), bits(0), Vec::new());
    for claim in claims {
        let claimants = warp.ballot(b, claim.condition);
        let before = b.and(claimants, earlier);
        let [before, all] = [before, claimants].map(|it| unary(b, UnaryOp::CountOnes, it));
        ranks.push(b.add(total, before));
        total = b.add(total, all);
    }
    let (leader, start) = (
        unary(b, UnaryOp::TrailingZeros, warp.mask),
        b.variable(constant(ty, 0), false),
    );
    let conditions = [b.eq(warp.lane, leader), b.ne(total, bits(0))];
    let leads = b.all(conditions);
    b.when(leads, |b| {
        let total = b.value(ty, Value::Cast(total));
        update(b, ADD, first.address, total, Some(start));
    });
    let start = warp.shuffle(b, start.into(), leader);
    for (claim, rank) in claims.iter().zip(ranks) {
        let rank = b.value(ty, Value::Cast(rank));
        let own = b.add(start, rank);
        b.when(claim.condition, |b| b.set(claim.old, own));
    }
}

impl Site {
    fn join(self, b: &mut Builder<'_>, sites: &mut Vec<Self>) {
        let (operand, ty) = (self.updates[0].1, b.ty(self.updates[0].1));
        let is_near = |it: &&mut Self| {
            (it.space, &it.offset.terms, b.ty(it.updates[0].1))
                == (self.space, &self.offset.terms, ty)
        };
        let Some(site) = sites.iter_mut().find(is_near) else {
            return sites.push(self);
        };
        let gap = self.offset.constant.wrapping_sub(site.offset.constant);
        match site.updates.binary_search_by_key(&gap, |it| it.0) {
            Ok(at) => site.updates[at].1 = updated(b, self.op, site.updates[at].1, operand),
            Err(at) => site.updates.insert(at, (gap, operand)),
        }
    }

    fn is_like(&self, module: &Module, other: &Self) -> bool {
        let shape = |it: &Self| {
            it.updates
                .iter()
                .map(|it| (it.0, module.ty(it.1)))
                .collect::<Vec<_>>()
        };
        self.space == other.space && shape(self) == shape(other)
    }

    fn key(&self, b: &mut Builder<'_>) -> Operand {
        b.value(Scalar::I64, Value::Bitcast(self.address))
    }

    /// Adds up the operands of neighbouring lanes with one address, and says whether this lane is
    /// the one that is left to make the updates.
    fn combine_in_warp(&mut self, b: &mut Builder<'_>) -> Operand {
        let (warp, key, leads) = (Present::new(b), self.key(b), b.variable(truth(true), false));
        let totals: Vec<Reg> = self
            .updates
            .iter()
            .map(|it| b.variable(it.1, false))
            .collect();
        let is_whole = b.eq(warp.mask, bits(-1));
        b.when(is_whole, |b| {
            let before = b.add(warp.lane, bits(i64::from(WARP) - 1));
            let previous = warp.shuffle(b, key, before);
            let differs = b.ne(previous, key);
            let heads = warp.ballot(b, differs);
            let heads = b.or(heads, bits(1));
            let count = unary(b, UnaryOp::CountOnes, heads);
            let pays = b.le(count, bits(MOST_ADDRESSES));
            b.when(pays, |b| {
                let later = shifted(b, BinaryOp::Shr, heads, bits(1));
                let later = b.or(later, bits(1 << (WARP - 1)));
                let later = shifted(b, BinaryOp::Shr, later, warp.lane);
                let followers = unary(b, UnaryOp::TrailingZeros, later);
                for gap in (0..WARP.ilog2()).map(|it| bits(1 << it)) {
                    let (from, reaches) = (b.add(warp.lane, gap), b.le(gap, followers));
                    for &total in &totals {
                        let other = warp.shuffle(b, total.into(), from);
                        let sum = updated(b, self.op, total.into(), other);
                        b.when(reaches, |b| b.set(total, sum));
                    }
                }
                let is_head = has_bit(b, heads, warp.lane);
                b.set(leads, is_head);
            });
        });
        (self.updates.iter_mut().zip(totals)).for_each(|(it, total)| it.1 = total.into());
        leads.into()
    }

    /// Makes the updates, if `is_due`.
    fn write(&self, b: &mut Builder<'_>, is_due: Operand) {
        let size = b.ty(self.updates[0].1).size() as i64;
        let at = |b: &mut Builder<'_>, gap: Operand| b.offset(self.address, gap, 1);
        let (mut alone, mut pairs, mut rest) = (Vec::new(), Vec::new(), &self.updates[..]);
        while let [first, others @ ..] = rest {
            rest = others;
            match others.first().filter(|next| next.0 - first.0 == size) {
                Some(next) => {
                    pairs.push((first.0, first.1, next.1));
                    rest = &others[1..];
                }
                None => alone.push(*first),
            }
        }
        b.when(is_due, |b| {
            for (gap, operand) in alone {
                let address = at(b, constant(Scalar::I64, gap));
                update(b, self.op, address, operand, None);
            }
        });
        if pairs.is_empty() {
            return;
        }
        let warp = Present::new(b);
        let due = warp.ballot(b, is_due);
        let is_any_due = b.ne(due, bits(0));
        b.when(is_any_due, |b| {
            let (partner, key) = (b.binary(BinaryOp::BitXor, warp.lane, bits(1)), self.key(b));
            let (is_paired, is_partner_due) =
                (has_bit(b, warp.mask, partner), has_bit(b, due, partner));
            let other = warp.shuffle(b, key, partner);
            let (apart, is_odd) = (b.sub(other, key), b.lt(partner, warp.lane));
            let is_even = b.not(is_odd);
            // The odd lane helps with the even one's pair, and then the other way round.
            let helps = [b.and(is_paired, is_odd), b.and(is_paired, is_even)];
            for (gap, first, second) in pairs {
                let given = b.select(is_odd, first, second);
                let taken = warp.shuffle(b, given, partner);
                for (helps, (own, theirs, operand)) in
                    helps.into_iter().zip([(0, size, first), (size, 0, second)])
                {
                    let theirs = b.add(apart, constant(Scalar::I64, gap + theirs));
                    let gap = b.value(
                        Scalar::I64,
                        Value::Select {
                            condition: helps,
                            then: theirs,
                            otherwise: constant(Scalar::I64, gap + own),
                        },
                    );
                    let (operand, is_due) = (
                        b.select(helps, taken, operand),
                        b.select(helps, is_partner_due, is_due),
                    );
                    b.when(is_due, |b| {
                        let address = at(b, gap);
                        update(b, self.op, address, operand, None);
                    });
                }
            }
        });
    }
}

fn flush(b: &mut Builder<'_>, sites: Vec<Site>) {
    let mut sites = sites.into_iter().peekable();
    while let Some(mut site) = sites.next() {
        let is_due = match sites.peek_mut().filter(|next| next.is_like(b, &site)) {
            Some(next) => {
                let keys = [site.key(b), next.key(b)];
                let is_same = b.eq(keys[0], keys[1]);
                for (later, earlier) in next.updates.iter_mut().zip(&site.updates) {
                    let sum = updated(b, site.op, earlier.1, later.1);
                    later.1 = b.value(
                        b.ty(sum),
                        Value::Select {
                            condition: is_same,
                            then: sum,
                            otherwise: later.1,
                        },
                    );
                }
                b.not(is_same)
            }
            None => site.combine_in_warp(b),
        };
        site.write(b, is_due);
    }
}
