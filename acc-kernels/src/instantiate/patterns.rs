//! Patterns, `let` and `match`.

use super::number::Num;
use super::value::{Place, Sort, Val, ViewKind};
use super::variants::{RESULT, unit_variant};
use super::{Eval, Evaluator, Stop};
use crate::ir::{self, Arm, BindingMode, Expr, Pat, VarId, walk};

/// A pattern of an arm, with its guard and body.
struct Case<'p> {
    pat: &'p Pat,
    guard: Option<&'p Expr>,
    body: &'p Expr,
}

fn bound_by(pat: &Pat) -> Vec<VarId> {
    let mut vars = Vec::new();
    walk::bindings(pat, &mut |var| vars.push(var));
    vars.sort();
    vars.dedup();
    vars
}

impl<'p> Evaluator<'p> {
    pub fn let_stmt(&self, pat: &'p Pat, value: &'p Expr, otherwise: Option<&'p Expr>) -> Eval<()> {
        if let Pat::Bind {
            mode: BindingMode::Default,
            inner: None,
            ..
        } = pat
        {
            return self.bind(pat, self.eval(value)?);
        }
        let matches = self.matches(pat, &self.place(value, walk::borrows_mutably(pat))?)?;
        match otherwise {
            Some(otherwise) => self.when(self.not(matches), || self.eval(otherwise)),
            None => Ok(()),
        }
    }

    /// Binds a pattern that always matches.
    pub fn bind(&self, pat: &'p Pat, value: Val) -> Eval<()> {
        match pat {
            Pat::Wild => Ok(()),
            Pat::Bind {
                var,
                mode: BindingMode::Default,
                inner: None,
            } => self.bind_var(*var, value),
            _ => self.matches(pat, &self.temporary(value)?).map(drop),
        }
    }

    /// Whether `place` matches. If so, the pattern's variables are bound.
    pub fn matches(&self, pat: &'p Pat, place: &Place) -> Eval<Num> {
        self.test(pat, place, false)
    }

    pub fn match_expr(&self, place: &Place, arms: &'p [Arm]) -> Eval<Val> {
        let mut cases = Vec::new();
        for Arm { pat, guard, body } in arms {
            // A guard runs for each alternative that matches, with that one's bindings.
            let pats = match pat {
                Pat::Or(pats) if guard.is_some() && !bound_by(pat).is_empty() => pats,
                _ => std::slice::from_ref(pat),
            };
            cases.extend(pats.iter().map(|pat| Case {
                pat,
                guard: guard.as_ref(),
                body,
            }));
        }
        self.first_case(place, &cases)
    }

    fn first_case(&self, place: &Place, cases: &[Case<'p>]) -> Eval<Val> {
        let Some((case, others)) = cases.split_first() else {
            return self.unexpected();
        };
        let mut matches = self.matches(case.pat, place)?;
        if let Some(guard) = case.guard {
            matches = self.and_then(matches, || self.eval_scalar(guard))?;
        }
        // rustc has checked that some arm matches.
        if others.is_empty() && matches != false.into() {
            return self.eval(case.body);
        }
        let rest = || match others {
            [] => Err(Stop::Diverged),
            _ => self.at(self.site.get(), || self.first_case(place, others)),
        };
        self.branch(matches, || self.eval(case.body), rest)
    }

    /// `by_reference` is Rust's default binding mode.
    fn test(&self, pat: &'p Pat, place: &Place, by_reference: bool) -> Eval<Num> {
        match pat {
            Pat::Wild | Pat::Rest => Ok(true.into()),
            Pat::Bind { var, mode, inner } => {
                let matches = match inner {
                    Some(inner) => self.test(inner, place, by_reference)?,
                    None => true.into(),
                };
                // Before edition 2024, `mut` resets the binding mode.
                let borrows = by_reference && !self.var(*var)?.mutable;
                let value = match borrows || *mode != BindingMode::Default {
                    true => Val::Ref(place.clone()),
                    false => self.read(place)?,
                };
                self.bind_var(*var, value)?;
                Ok(matches)
            }
            Pat::Reference(inner) => self.test(inner, &self.deref(place.clone())?, false),
            Pat::Or(pats) => self.test_any(pats, &bound_by(pat), place, by_reference),
            _ => {
                let target = self.target(place)?;
                self.test_structure(pat, &target.place, by_reference || target.borrowed)
            }
        }
    }

    fn test_any(
        &self,
        pats: &'p [Pat],
        vars: &[VarId],
        place: &Place,
        by_reference: bool,
    ) -> Eval<Num> {
        let joined = self.join_cell();
        let matches = pats.iter().try_fold(false.into(), |earlier, pat| {
            self.or_else(earlier, || {
                let matches = self.test(pat, place, by_reference)?;
                let keep_bindings = || {
                    let value = |&var| {
                        self.read(&self.resolve(&ir::Place {
                            var,
                            fields: Vec::new(),
                        })?)
                    };
                    let values = vars.iter().map(value).collect::<Eval<_>>()?;
                    self.write(&joined, &Val::Compound(Sort::Tuple, values))
                };
                if !vars.is_empty() {
                    self.when(matches, keep_bindings)?;
                }
                Ok(matches)
            })
        })?;
        for (child, &var) in vars.iter().enumerate().filter(|_| matches != false.into()) {
            self.bind_var(var, self.read(&self.child(&joined, child)?)?)?;
        }
        Ok(matches)
    }

    fn test_structure(&self, pat: &'p Pat, place: &Place, by_reference: bool) -> Eval<Num> {
        let presence = || self.presence(place)?.map_or_else(|| self.unexpected(), Ok);
        match pat {
            Pat::Tuple(pats) | Pat::TupleStruct(pats) | Pat::Slice(pats) => {
                self.test_sequence(pats, place, by_reference)
            }
            Pat::Struct(fields) => fields.iter().try_fold(true.into(), |so_far, field| {
                self.and_then(so_far, || {
                    self.test(&field.pat, &self.field(place, &field.name)?, by_reference)
                })
            }),
            Pat::Variant { name, fields } => match self.variant_names(place)? {
                Some(names) => self.test_variant(&names, name, place, |place| {
                    self.test_structure(fields, place, by_reference)
                }),
                None if **fields == Pat::Wild => self.unexpected(),
                None => self.test_structure(fields, place, by_reference),
            },
            Pat::Present(inner) if let Some(names) = self.variant_names(place)? => self
                .test_variant(&names, RESULT[0], place, |place| {
                    self.test(inner, &self.child(place, 0)?, by_reference)
                }),
            Pat::Absent if let Some(names) = self.variant_names(place)? => {
                let name = if names == RESULT { RESULT[1] } else { "None" };
                self.test_variant(&names, name, place, |_| Ok(true.into()))
            }
            Pat::Equals(constant)
                if self.variant_names(place)?.is_some()
                    && let Some(number) = unit_variant(&self.eval(constant)?) =>
            {
                Ok(self.variant_in(place, number)?.0)
            }
            Pat::Present(inner) => self.and_then(presence()?, || {
                self.test(inner, &self.child(place, 0)?, by_reference)
            }),
            Pat::Absent => Ok(self.not(presence()?)),
            Pat::Equals(constant) => match self.read(place)? {
                Val::Scalar(value) | Val::Enum(value, _) => {
                    Ok(self.eq(value, self.pattern_constant(constant, value)?))
                }
                value => self.equals(value, self.eval(constant)?),
            },
            Pat::Range {
                start,
                end,
                inclusive,
            } => {
                let value = self.scalar(self.read(place)?)?;
                let mut matches = true.into();
                if let Some(start) = start {
                    matches = self.le(self.pattern_constant(start, value)?, value);
                }
                if let Some(end) = end {
                    let end = self.pattern_constant(end, value)?;
                    let below = if *inclusive {
                        self.le(value, end)
                    } else {
                        self.lt(value, end)
                    };
                    matches = self.and(matches, below);
                }
                Ok(matches)
            }
            _ => self.test(pat, place, by_reference),
        }
    }

    fn test_variant(
        &self,
        names: &[&str],
        name: &str,
        place: &Place,
        test_fields: impl FnOnce(&Place) -> Eval<Num>,
    ) -> Eval<Num> {
        let (is_it, fields) = self.variant_in(place, self.variant_number(names, name)?)?;
        self.and_then(is_it, || test_fields(&fields))
    }

    pub fn variant_number(&self, names: &[&str], name: &str) -> Eval<usize> {
        let number = names.iter().position(|known| *known == name);
        number.ok_or_else(|| self.refusal(format!("write the variant `{name}` by its own name")))
    }

    fn pattern_constant(&self, constant: &'p Expr, matched: Num) -> Eval<Num> {
        let literal = self.signed_literal(constant, Some(matched.ty))?;
        literal.map_or_else(|| self.eval_scalar(constant), Ok)
    }

    /// Matches the fields of a tuple or the elements of a slice by position.
    fn test_sequence(&self, pats: &'p [Pat], place: &Place, by_reference: bool) -> Eval<Num> {
        let len = self.length(place)?;
        let rest = pats.iter().position(walk::is_rest);
        let named = Num::size(pats.len() - usize::from(rest.is_some()));
        let fits = if rest.is_some() {
            self.le(named, len)
        } else {
            self.eq(named, len)
        };
        pats.iter()
            .enumerate()
            .try_fold(fits, |so_far, (position, pat)| {
                self.and_then(so_far, || {
                    let index = match rest {
                        Some(rest) if position > rest => {
                            self.sub(len, Num::size(pats.len() - position))
                        }
                        _ => Num::size(position),
                    };
                    let part = match pat {
                        Pat::Rest => return Ok(true.into()),
                        _ if rest == Some(position) => {
                            self.middle(place, index, self.sub(len, named))?
                        }
                        _ => self.element_at(place, index)?,
                    };
                    self.test(pat, &part, by_reference)
                })
            })
    }

    /// What `rest @ ..` stands for: an array within an array, else a slice.
    fn middle(&self, place: &Place, start: Num, len: Num) -> Eval<Place> {
        let view = self.view(place)?;
        let mut middle = self.subslice(&view, start, len);
        if let (Some(_), Some(len)) = (view.as_array(), len.known()) {
            middle.kind = ViewKind::Array(len as usize);
        }
        Ok(Place::View(middle))
    }
}
