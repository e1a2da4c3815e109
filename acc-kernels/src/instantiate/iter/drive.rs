//! The loops that hand an iterator's items to a consumer.

use super::{Adaptor, Iter};
use crate::instantiate::library::MOST_UNROLLED;
use crate::instantiate::number::Num;
use crate::instantiate::value::{Place, Val};
use crate::instantiate::{Eval, Evaluator};

/// Writes the code for one item. It is called once for each loop that yields items.
pub type Consumer<'a> = &'a mut dyn FnMut(Val) -> Eval<()>;

impl Evaluator<'_> {
    pub fn read_scalar(&self, cell: &Place) -> Eval<Num> {
        self.scalar(self.read(cell)?)
    }

    /// Adds `amount` to the number in `cell`, and gives the number before.
    pub fn bump(&self, cell: &Place, amount: i128) -> Eval<Num> {
        let before = self.read_scalar(cell)?;
        let step = before.like(amount.abs());
        let after = if amount < 0 {
            self.sub(before, step)
        } else {
            self.add(before, step)
        };
        self.write(cell, &after.into())?;
        Ok(before)
    }

    /// Runs `consume` on each item of `iter`.
    pub fn drive(&self, iter: &Iter, consume: Consumer<'_>) -> Eval<()> {
        match iter {
            Iter::Counted(counted) if counted.len == Num::size(0) => Ok(()),
            Iter::Counted(counted)
                if let Some(len @ ..=MOST_UNROLLED) = counted.len.known()
                    && self.in_stand_in() =>
            {
                let mut positions = (0..len as usize).map(Num::size);
                positions.try_for_each(|at| consume(self.item(&counted.source, at)?))
            }
            Iter::Counted(counted) => {
                self.repeat(counted.len, |at| consume(self.item(&counted.source, at)?))
            }
            Iter::Cursor {
                source,
                front,
                back,
                reversed,
            } => {
                let (start, end) = (self.read_scalar(front)?, self.read_scalar(back)?);
                self.repeat(self.sub(end, start), |taken| {
                    let one = Num::size(1);
                    let at = match reversed {
                        true => self.sub(self.sub(end, one), taken),
                        false => self.add(start, taken),
                    };
                    match reversed {
                        true => self.write(back, &at.into())?,
                        false => self.write(front, &self.add(at, one).into())?,
                    }
                    consume(self.item(source, at)?)
                })
            }
            Iter::Adapted(inner, adaptor) => self.drive_adapted(inner, adaptor, consume),
            Iter::Chain(first, second) => {
                self.drive(first, consume)?;
                self.drive(second, consume)
            }
            Iter::Zip(first, second) => self.drive_zipped(first, second, consume),
            Iter::Cycle(counted) => self.when(self.ne(counted.len, Num::size(0)), || {
                self.forever::<(), ()>(|| self.drive(&Iter::Counted(counted.clone()), consume))
            }),
            Iter::Successors { next, successor } => self.until_left(|done| {
                self.forever(|| {
                    let item = self.unwrap_or(self.read(next)?, || self.leave(done, &Val::UNIT))?;
                    self.write(next, &self.apply(successor, self.lend(item.clone())?)?)?;
                    consume(item)
                })
            }),
        }
    }

    fn drive_zipped(&self, first: &Iter, second: &Iter, consume: Consumer<'_>) -> Eval<()> {
        // One side drives, and the other must be able to yield one item at a time.
        let is_swapped = matches!(first, Iter::Counted(counted) if !counted.source.has_effects())
            && matches!(
                second,
                Iter::Cycle(_) | Iter::Adapted(_, Adaptor::Flatten { .. })
            );
        let (driver, follower) = if is_swapped {
            (second, first)
        } else {
            (first, second)
        };
        let follower = self.resumable(follower.clone())?;
        self.until_left(|done| {
            self.drive(driver, &mut |item| {
                let other =
                    self.unwrap_or(self.next(&follower)?, || self.leave(done, &Val::UNIT))?;
                consume(if is_swapped {
                    Val::pair(other, item)
                } else {
                    Val::pair(item, other)
                })
            })
        })
    }

    fn drive_adapted(&self, inner: &Iter, adaptor: &Adaptor, consume: Consumer<'_>) -> Eval<()> {
        self.until_left(|done| {
            let stop = || self.leave(done, &Val::UNIT);
            let is_spent = |left: &Place| Ok(self.eq(self.read_scalar(left)?, Num::size(0)));
            match adaptor {
                Adaptor::Take { left } => self.leave_if(is_spent(left)?, done)?,
                Adaptor::TakeWhile { is_done, .. } => {
                    self.leave_if(self.read_scalar(is_done)?, done)?
                }
                _ => {}
            }
            self.drive(inner, &mut |item| match adaptor {
                Adaptor::Copied => consume(self.copied(item)?),
                Adaptor::Map(map) => consume(self.apply(map, item)?),
                Adaptor::Inspect(look) => {
                    self.apply(look, self.lend(item.clone())?)?;
                    consume(item)
                }
                Adaptor::Filter(predicate) => {
                    self.when(self.accepts(predicate, &item)?, || consume(item))
                }
                Adaptor::FilterMap(map) => match self.apply(map, item)? {
                    Val::Optional {
                        present,
                        payload: Some(item),
                    } => self.when(present, || consume(*item)),
                    _ => Ok(()),
                },
                Adaptor::MapWhile(map) => consume(self.unwrap_or(self.apply(map, item)?, stop)?),
                Adaptor::Scan { step, state } => {
                    let output = self.call(step, vec![Val::Ref(state.clone()), item])?;
                    consume(self.unwrap_or(output, stop)?)
                }
                Adaptor::Flatten { reversed } => {
                    let items = self.iterate(item)?;
                    self.drive(
                        &if *reversed {
                            self.reversed(items)?
                        } else {
                            items
                        },
                        consume,
                    )
                }
                Adaptor::TakeWhile { predicate, is_done } => {
                    self.when(self.not(self.accepts(predicate, &item)?), || {
                        self.write(is_done, &Num::from(true).into())?;
                        stop()
                    })?;
                    consume(item)
                }
                Adaptor::SkipWhile { predicate, is_done } => {
                    let fails = || Ok(self.not(self.accepts(predicate, &item)?));
                    let passes = self.or_else(self.read_scalar(is_done)?, fails)?;
                    self.write(is_done, &passes.into())?;
                    self.when(passes, || consume(item))
                }
                Adaptor::Enumerate { count } => consume(Val::pair(self.bump(count, 1)?, item)),
                Adaptor::Take { left } => {
                    self.bump(left, -1)?;
                    consume(item)?;
                    self.leave_if(is_spent(left)?, done)
                }
                Adaptor::Skip { left, gap } => {
                    let before = self.read_scalar(left)?;
                    let passes = self.eq(before, Num::size(0));
                    let after = self.select(passes, *gap, self.sub(before, Num::size(1)));
                    self.write(left, &after.into())?;
                    self.when(passes, || consume(item))
                }
            })
        })
    }

    /// The first item of `iter`, as an `Option`.
    pub fn next(&self, iter: &Iter) -> Eval<Val> {
        let none = || Ok(Val::none());
        match iter {
            Iter::Counted(counted) => {
                let first = || self.item(&counted.source, Num::size(0)).map(Val::some);
                self.branch(self.lt(Num::size(0), counted.len), first, none)
            }
            Iter::Cursor {
                source,
                front,
                back,
                reversed,
            } => {
                let take = || {
                    let at = match reversed {
                        true => self.sub(self.bump(back, -1)?, Num::size(1)),
                        false => self.bump(front, 1)?,
                    };
                    self.item(source, at).map(Val::some)
                };
                self.branch(
                    self.lt(self.read_scalar(front)?, self.read_scalar(back)?),
                    take,
                    none,
                )
            }
            _ => self.escapable(|found| {
                self.drive(iter, &mut |item| {
                    self.leave(found, &Val::some(item)).map(drop)
                })?;
                none()
            }),
        }
    }
}
