//! The methods that make one iterator from another.

use super::{Adaptor, Counted, Iter, Source};
use crate::instantiate::builder::message;
use crate::instantiate::number::Num;
use crate::instantiate::value::Val;
use crate::instantiate::{Eval, Evaluator};

impl Evaluator<'_> {
    /// `iter.name(args)`, if that is an adaptor.
    pub fn adapt(&self, name: &str, iter: Iter, args: &[Val]) -> Eval<Option<Iter>> {
        let number = |arg: &Val| self.scalar(arg.clone());
        let flag = || self.state_cell(Num::from(false).into());
        let flatten = Adaptor::Flatten { reversed: false };
        Ok(Some(match (name, args) {
            ("into_iter" | "by_ref", []) => iter,
            ("rev", []) => self.reversed(iter)?,
            ("copied" | "cloned", []) => wrapped(iter, Source::Copied, Adaptor::Copied),
            ("map", [map]) => wrapped(
                iter,
                |inner| Source::Map(inner, map.clone()),
                Adaptor::Map(map.clone()),
            ),
            ("enumerate", []) => {
                let count = self.state_cell(Num::size(0).into())?;
                wrapped(iter, Source::Enumerate, Adaptor::Enumerate { count })
            }
            ("skip", [count]) => self.skip(iter, number(count)?)?,
            ("step_by", [step]) => self.step_by(iter, number(step)?)?,
            ("take", [count]) => self.take(iter, number(count)?)?,
            ("zip", [other]) => self.zip(iter, self.iterate(other.clone())?),
            ("chain", [other]) => Iter::Chain(iter.into(), self.iterate(other.clone())?.into()),
            ("cycle", []) => match iter {
                Iter::Counted(counted) => Iter::Cycle(counted),
                _ => return self.refuse("`cycle` needs an iterator whose length is known"),
            },
            ("inspect", [look]) => iter.adapted(Adaptor::Inspect(look.clone())),
            ("filter", [predicate]) => iter.adapted(Adaptor::Filter(predicate.clone())),
            ("filter_map", [map]) => iter.adapted(Adaptor::FilterMap(map.clone())),
            ("map_while", [map]) => iter.adapted(Adaptor::MapWhile(map.clone())),
            ("flatten", []) => iter.adapted(flatten),
            ("flat_map", [map]) => iter.adapted(Adaptor::Map(map.clone())).adapted(flatten),
            ("take_while", [predicate]) => iter.adapted(Adaptor::TakeWhile {
                predicate: predicate.clone(),
                is_done: flag()?,
            }),
            ("skip_while", [predicate]) => iter.adapted(Adaptor::SkipWhile {
                predicate: predicate.clone(),
                is_done: flag()?,
            }),
            ("scan", [state, step]) => {
                let state = self.declare(self.temporary_key(), None, true, state.clone())?;
                iter.adapted(Adaptor::Scan {
                    step: step.clone(),
                    state,
                })
            }
            _ => return Ok(None),
        }))
    }

    pub fn skip(&self, iter: Iter, count: Num) -> Eval<Iter> {
        Ok(match iter {
            Iter::Counted(Counted { source, len }) if !source.has_effects() => {
                let source = Source::Forward {
                    inner: source.into(),
                    first: count,
                    step: Num::size(1),
                };
                let len = if len == Counted::endless() {
                    len
                } else {
                    self.excess(len, count)
                };
                Iter::Counted(Counted { source, len })
            }
            _ => iter.adapted(Adaptor::Skip {
                left: self.state_cell(count.into())?,
                gap: Num::size(0),
            }),
        })
    }

    fn step_by(&self, iter: Iter, step: Num) -> Eval<Iter> {
        self.check(
            self.ne(step, Num::size(0)),
            message!["assertion failed: step != 0"],
        )?;
        Ok(match iter {
            Iter::Counted(Counted { source, len }) if !source.has_effects() => {
                let source = Source::Forward {
                    inner: source.into(),
                    first: Num::size(0),
                    step,
                };
                Iter::Counted(Counted {
                    source,
                    len: self.groups(len, step),
                })
            }
            _ => iter.adapted(Adaptor::Skip {
                left: self.state_cell(Num::size(0).into())?,
                gap: self.sub(step, Num::size(1)),
            }),
        })
    }

    fn take(&self, iter: Iter, count: Num) -> Eval<Iter> {
        Ok(match iter {
            Iter::Counted(Counted { source, len }) => Iter::Counted(Counted {
                source,
                len: self.min(len, count),
            }),
            _ => iter.adapted(Adaptor::Take {
                left: self.state_cell(count.into())?,
            }),
        })
    }

    fn zip(&self, first: Iter, second: Iter) -> Iter {
        match (first, second) {
            (Iter::Counted(first), Iter::Counted(second)) => Iter::Counted(Counted {
                len: self.min(first.len, second.len),
                source: Source::Zip(first.source.into(), second.source.into()),
            }),
            (first, second) => Iter::Zip(first.into(), second.into()),
        }
    }

    pub fn reversed(&self, iter: Iter) -> Eval<Iter> {
        use Adaptor::*;
        Ok(match iter {
            Iter::Counted(Counted { source, len }) => {
                let last = self.sub(len, Num::size(1));
                Iter::Counted(Counted {
                    source: Source::Backward {
                        inner: source.into(),
                        last,
                    },
                    len,
                })
            }
            Iter::Cursor {
                source,
                front,
                back,
                reversed,
            } => Iter::Cursor {
                source,
                front,
                back,
                reversed: !reversed,
            },
            Iter::Chain(first, second) => Iter::Chain(
                self.reversed(*second)?.into(),
                self.reversed(*first)?.into(),
            ),
            Iter::Adapted(inner, Flatten { reversed }) => self.reversed(*inner)?.adapted(Flatten {
                reversed: !reversed,
            }),
            Iter::Adapted(
                inner,
                adaptor @ (Copied | Map(_) | Inspect(_) | Filter(_) | FilterMap(_)),
            ) => self.reversed(*inner)?.adapted(adaptor),
            _ => return self.refuse("a kernel cannot reverse this iterator: call `rev` earlier"),
        })
    }

    /// What is left of `iter`, if its length is known.
    pub fn remaining(&self, iter: &Iter) -> Eval<Counted> {
        match iter {
            Iter::Counted(counted) => Ok(counted.clone()),
            Iter::Cursor {
                source,
                front,
                back,
                reversed,
            } => {
                let (first, end) = (self.read_scalar(front)?, self.read_scalar(back)?);
                let (inner, one) = (source.clone().into(), Num::size(1));
                let source = match reversed {
                    true => Source::Backward {
                        inner,
                        last: self.sub(end, one),
                    },
                    false => Source::Forward {
                        inner,
                        first,
                        step: one,
                    },
                };
                Ok(Counted {
                    source,
                    len: self.sub(end, first),
                })
            }
            _ => self.refuse("a kernel does not know the length of this iterator"),
        }
    }
}

/// `iter` under an adaptor that keeps its length.
fn wrapped(iter: Iter, wrap: impl FnOnce(Box<Source>) -> Source, adaptor: Adaptor) -> Iter {
    match iter {
        Iter::Counted(Counted { source, len }) => Iter::Counted(Counted {
            source: wrap(source.into()),
            len,
        }),
        _ => iter.adapted(adaptor),
    }
}
