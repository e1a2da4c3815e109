//! Enums whose variants hold values, and `Result`.
//!
//! In registers such a value is one `Option` for each variant, of which exactly one is present. So
//! it is assigned, joined and compared as any other compound is. Only memory has a tag.

use super::layout::{self, sort_of};
use super::number::Num;
use super::value::{Memory, Place, Sort, Val};
use super::{Eval, Evaluator};
use crate::typed::{Tree, Ty, Variants};
use std::sync::Arc;

/// The variants of a `Result`.
pub const RESULT: [&str; 2] = ["Ok", "Err"];

pub fn variant_sort(sum: &Arc<Variants>) -> Sort {
    match sum.is_result {
        true => Sort::Result,
        false => Sort::Variants(sum.clone()),
    }
}

/// The value of `sum` whose variant number `chosen`, if there is one, holds `fields`.
pub fn variant_value(sum: &Arc<Variants>, chosen: usize, fields: Vec<Val>) -> Val {
    let mut fields = Some(fields);
    let each = sum.variants.iter().enumerate().map(|(number, variant)| {
        let payload = match fields.take_if(|_| number == chosen) {
            Some(fields) => Some(Val::Compound(sort_of(&variant.fields), fields)),
            None => layout::zeroed(&Ty::Record(variant.fields.clone())),
        };
        Val::Optional {
            present: (number == chosen).into(),
            payload: payload.map(Box::new),
        }
    });
    Val::Compound(variant_sort(sum), each.collect())
}

/// The `Result` that is `Ok` if `is_ok` and `Err` if `is_err`. A payload that is left out is never
/// the one.
pub fn result([is_ok, is_err]: [Num; 2], payloads: [Option<Val>; 2]) -> Val {
    let each = [is_ok, is_err].into_iter().zip(payloads);
    let each = each.map(|(present, payload)| Val::Optional {
        present,
        payload: payload.map(|it| Val::Compound(Sort::Tuple, vec![it]).into()),
    });
    Val::Compound(Sort::Result, each.collect())
}

pub fn ok(value: Val) -> Val {
    result([true.into(), false.into()], [Some(value), None])
}

pub fn err(error: Val) -> Val {
    result([false.into(), true.into()], [None, Some(error)])
}

/// `[result.ok(), result.err()]`, if `result` is one.
pub fn sides(result: &Val) -> Option<[Val; 2]> {
    let side = |variant: &Val| match variant {
        Val::Optional { present, payload } => Some(Val::Optional {
            present: *present,
            payload: (payload.as_ref()).and_then(|it| it.children().first().cloned().map(Box::new)),
        }),
        _ => None,
    };
    match result {
        Val::Compound(Sort::Result, both) => Some([side(&both[0])?, side(&both[1])?]),
        _ => None,
    }
}

/// The number of the variant that a constant is, if that has no fields.
pub fn unit_variant(constant: &Val) -> Option<usize> {
    let Val::Compound(Sort::Variants(_), variants) = constant else {
        return None;
    };
    variants.iter().position(|variant| {
        matches!(variant, Val::Optional { present, payload: Some(fields) }
            if *present == true.into() && fields.children().is_empty())
    })
}

impl Evaluator<'_> {
    /// The names of the variants of the enum in `place`, if it is one with values.
    pub fn variant_names(&self, place: &Place) -> Eval<Option<Vec<&'static str>>> {
        let names = |sum: &Variants| sum.variants.iter().map(|it| it.name).collect();
        Ok(match (self.settled(place)?, self.compound_in(place)?) {
            (Place::Memory(memory), _) => match &memory.ty {
                Ty::Variants(sum) => Some(names(sum)),
                Ty::Item(tree)
                    if let Tree::Variants {
                        ty: Ty::Variants(sum),
                        ..
                    } = &*tree.merged() =>
                {
                    Some(names(sum))
                }
                _ => None,
            },
            (_, Some((Sort::Variants(sum), _))) => Some(names(&sum)),
            (_, Some((Sort::Result, _))) => Some(RESULT.into()),
            _ => None,
        })
    }

    /// Whether the enum in `place` is the variant of this number, and where its fields then lie.
    pub fn variant_in(&self, place: &Place, number: usize) -> Eval<(Num, Place)> {
        if let Place::Memory(memory) = self.settled(place)? {
            let (is_it, fields) = self.variant_in_memory(&memory, number)?;
            return Ok((is_it, Place::Memory(fields)));
        }
        let variant = self.child(place, number)?;
        match self.presence(&variant)? {
            Some(is_it) => Ok((is_it, self.child(&variant, 0)?)),
            None => self.unexpected(),
        }
    }

    fn variant_in_memory(&self, memory: &Memory, number: usize) -> Eval<(Num, Memory)> {
        match &memory.ty {
            Ty::Item(tree) => self.variant_of_item(tree, memory.address, number),
            Ty::Variants(sum) => {
                let is_it = self.is_variant(sum, number, self.load_tag(memory, sum)?);
                Ok((is_it, fields_of(memory, sum, number)))
            }
            _ => self.unexpected(),
        }
    }

    fn tag_address(&self, memory: &Memory, sum: &Variants) -> Eval<Num> {
        match sum.tag {
            Some(offset) => Ok(self.offset(memory.address, Num::size(offset), 1)),
            None => self.refuse("Rust does not say how this enum lies in memory"),
        }
    }

    fn load_tag(&self, memory: &Memory, sum: &Variants) -> Eval<Option<Num>> {
        let address = self.tag_address(memory, sum)?;
        Ok(sum.tag_type().map(|ty| self.load_scalar(address, ty)))
    }

    fn is_variant(&self, sum: &Variants, number: usize, tag: Option<Num>) -> Num {
        match (tag, sum.variants[number].code) {
            (None, _) => true.into(),
            (Some(tag), Some(code)) => self.eq(tag, code.into()),
            (Some(tag), None) => {
                let others = sum.variants.iter().filter_map(|it| it.code);
                others.fold(true.into(), |all, code| {
                    self.and(all, self.ne(tag, code.into()))
                })
            }
        }
    }

    pub fn load_variants(&self, memory: &Memory, sum: &Arc<Variants>) -> Eval<Val> {
        let variant = |number| {
            let (is_it, fields) = self.variant_in_memory(memory, number)?;
            self.load_if(is_it, &fields)
        };
        let variants = (0..sum.variants.len()).map(variant);
        Ok(Val::Compound(
            variant_sort(sum),
            variants.collect::<Eval<_>>()?,
        ))
    }

    pub fn store_variants(&self, memory: &Memory, sum: &Variants, variants: &[Val]) -> Eval<()> {
        for (number, (variant, value)) in sum.variants.iter().zip(variants).enumerate() {
            let Val::Optional {
                present,
                payload: Some(fields),
            } = value
            else {
                continue;
            };
            self.when(*present, || {
                let tag = self.tag_address(memory, sum)?;
                self.store(&fields_of(memory, sum, number), fields)?;
                variant
                    .code
                    .inspect(|&code| self.store_scalar(tag, code.into()));
                Ok(())
            })?;
        }
        Ok(())
    }
}

fn fields_of(memory: &Memory, sum: &Variants, number: usize) -> Memory {
    Memory {
        ty: Ty::Record(sum.variants[number].fields.clone()),
        ..*memory
    }
}
