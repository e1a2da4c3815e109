//! The sizes of types, and layouts for the values whose types rustc was not asked for.

use super::number::Num;
use super::trees::united;
use super::value::{Home, Memory, Place, Sort, Val, View};
use super::variants::{RESULT, variant_value};
use crate::typed::{
    Constant, Field, Optional, Record, RecordKind, Scalar, Spot, Tag, Ty, Variant, Variants,
};
use std::sync::Arc;

/// An array with more scalars than this never lives in registers.
pub const MOST_LEAVES: usize = 32;

const HALF_OPEN: Sort = Sort::Range {
    has_start: true,
    has_end: true,
    inclusive: false,
};
const POINTER_BYTES: usize = 8;
const TUPLE_FIELDS: [&str; 16] = [
    "0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12", "13", "14", "15",
];

pub fn size(ty: &Ty) -> usize {
    ty.size()
}

fn align(ty: &Ty) -> usize {
    match ty {
        Ty::Scalar(_) | Ty::Enum(..) | Ty::Char => size(ty),
        Ty::Record(record) => record.align,
        Ty::Array(element, _) => align(element),
        Ty::Optional(optional) => align(&optional.payload),
        Ty::Variants(sum) => sum.align,
        Ty::Reference(_) | Ty::Slice(_) | Ty::Item(_) | Ty::Opaque(_) => POINTER_BYTES,
    }
}

/// How many scalars a value of the type has.
pub fn leaf_count(ty: &Ty) -> usize {
    match ty {
        Ty::Record(record) => record
            .fields
            .iter()
            .map(|field| leaf_count(&field.ty))
            .sum(),
        Ty::Array(element, len) => leaf_count(element).max(1).saturating_mul(*len),
        Ty::Optional(optional) => 1 + leaf_count(&optional.payload),
        Ty::Variants(sum) => payloads(sum).map(|fields| 1 + leaf_count(&fields)).sum(),
        _ => 1,
    }
}

fn payloads(sum: &Variants) -> impl Iterator<Item = Ty> {
    sum.variants.iter().map(|it| Ty::Record(it.fields.clone()))
}

pub fn is_large_array(ty: &Ty) -> bool {
    matches!(ty, Ty::Array(..)) && leaf_count(ty) > MOST_LEAVES
}

/// Whether `test` holds for the type or for any part of it.
pub fn contains(ty: &Ty, test: fn(&Ty) -> bool) -> bool {
    test(ty)
        || match ty {
            Ty::Record(record) => record.fields.iter().any(|field| contains(&field.ty, test)),
            Ty::Array(element, _) => contains(element, test),
            Ty::Optional(optional) => contains(&optional.payload, test),
            Ty::Variants(sum) => payloads(sum).any(|fields| contains(&fields, test)),
            _ => false,
        }
}

/// Whether the type is numbers and nothing else.
fn is_plain(ty: &Ty) -> bool {
    !contains(ty, |ty| {
        matches!(ty, Ty::Reference(_) | Ty::Slice(_) | Ty::Opaque(_))
    })
}

/// Whether the type is an `Option` or an enum whose bytes only rustc can read.
fn is_opaque(ty: &Ty) -> bool {
    match ty {
        Ty::Optional(optional) => optional.payload_offset.is_none() && optional.niche.is_none(),
        Ty::Variants(sum) => sum.tag.is_none(),
        _ => false,
    }
}

/// Whether the type's bytes must be tested to tell which of its parts are present.
pub fn has_niche(ty: &Ty) -> bool {
    matches!(ty, Ty::Variants(_))
        || matches!(ty, Ty::Optional(optional) if optional.payload_offset.is_none())
}

pub fn sort_of(record: &Arc<Record>) -> Sort {
    match record.kind {
        RecordKind::Tuple => Sort::Tuple,
        RecordKind::Range => HALF_OPEN,
        RecordKind::Foreign(foreign) => Sort::Foreign(foreign),
        RecordKind::Struct { .. } => Sort::Struct(record.clone()),
    }
}

/// `ty` with a layout that kernels can read: rustc's wherever that will do.
pub fn private(ty: &Ty) -> Ty {
    match ty {
        _ if !contains(ty, is_opaque) => ty.clone(),
        Ty::Record(record) => {
            let fields = record
                .fields
                .iter()
                .map(|field| (field.name, private(&field.ty)));
            Ty::Record(in_order(record.kind.clone(), 0, fields).into())
        }
        Ty::Array(element, len) => Ty::Array(private(element).into(), *len),
        Ty::Optional(optional) => tagged(private(&optional.payload)),
        Ty::Variants(sum) => {
            let variants = sum.variants.iter().map(|it| (it.name, &*it.fields));
            tag_first(sum.is_result, variants)
        }
        _ => ty.clone(),
    }
}

/// A record whose fields follow each other from the offset `start` on.
fn in_order(
    kind: RecordKind,
    start: usize,
    parts: impl Iterator<Item = (&'static str, Ty)>,
) -> Record {
    let mut record = Record {
        kind,
        fields: Vec::new(),
        size: start,
        align: 1,
    };
    for (name, ty) in parts {
        let offset = record.size.next_multiple_of(align(&ty));
        record.size = offset + size(&ty);
        record.align = record.align.max(align(&ty));
        record.fields.push(Field { name, offset, ty });
    }
    record.size = record.size.next_multiple_of(record.align);
    record
}

/// An enum whose tag comes before the fields of each variant.
fn tag_first<'a>(
    is_result: bool,
    variants: impl Iterator<Item = (&'static str, &'a Record)>,
) -> Ty {
    let ty = Scalar::U32;
    let variants = variants.zip(0..).map(|((name, record), bits)| {
        let fields = record.fields.iter().map(|it| (it.name, private(&it.ty)));
        Variant {
            name,
            fields: in_order(record.kind.clone(), ty.size(), fields).into(),
            code: Some(Constant { ty, bits }),
        }
    });
    let variants: Vec<_> = variants.collect();
    let most = |measure: fn(&Record) -> usize| {
        let each = variants.iter().map(|it| measure(&it.fields));
        each.fold(ty.size(), usize::max)
    };
    let align = most(|it| it.align);
    let size = most(|it| it.size).next_multiple_of(align);
    Ty::Variants(Arc::new(Variants {
        variants,
        is_result,
        tag: Some(0),
        size,
        align,
    }))
}

fn tagged(payload: Ty) -> Ty {
    let offset = align(&payload);
    let size = offset + size(&payload);
    Ty::Optional(
        Optional {
            payload,
            size,
            payload_offset: Some(offset),
            niche: None,
        }
        .into(),
    )
}

/// A type in which `value` can be stored, if there is one.
pub fn type_of(value: &Val) -> Option<Ty> {
    let record = |kind, names: &[&'static str]| {
        let types = value
            .children()
            .iter()
            .map(type_of)
            .collect::<Option<Vec<_>>>()?;
        (types.len() <= names.len())
            .then(|| Ty::Record(in_order(kind, 0, names.iter().copied().zip(types)).into()))
    };
    Some(match value {
        Val::Scalar(num) => Ty::Scalar(num.ty),
        Val::Enum(num, identity) => Ty::Enum(num.ty, *identity),
        Val::Compound(sort, _) if *sort == HALF_OPEN => {
            record(RecordKind::Range, &["start", "end"])?
        }
        Val::Compound(Sort::Tuple, _) => record(RecordKind::Tuple, &TUPLE_FIELDS)?,
        Val::Compound(Sort::Foreign(it), _) => record(RecordKind::Foreign(it), it.fields)?,
        Val::Compound(Sort::Struct(record), _) => private(&Ty::Record(record.clone())),
        Val::Compound(Sort::Variants(sum), _) => private(&Ty::Variants(sum.clone())),
        Val::Compound(Sort::Result, sides) => {
            let fields = |side: &Val| match type_of(side.children().first()?)? {
                Ty::Record(fields) => Some(fields),
                _ => None,
            };
            let sides = sides.iter().map(fields).collect::<Option<Vec<_>>>()?;
            tag_first(true, RESULT.into_iter().zip(sides.iter().map(|it| &**it)))
        }
        Val::Compound(Sort::Array, items) if items.is_empty() => {
            Ty::Array(type_of(&Val::UNIT)?.into(), 0)
        }
        Val::Compound(Sort::Array, items) => {
            let mut types = items.iter().filter_map(type_of);
            let first = types.next()?;
            let is_thin = |ty: &Ty| matches!(ty, Ty::Reference(_)) && size(ty) == POINTER_BYTES;
            // References to arrays of different lengths were coerced to slices.
            let element = match &first {
                Ty::Reference(target) if let Ty::Item(_) = **target => {
                    let all = types.try_fold(Ty::clone(target), |all, ty| match ty {
                        Ty::Reference(target) if *target == all => Some(all),
                        Ty::Reference(target) => united(&all, &target),
                        _ => None,
                    });
                    Ty::Reference(all?.into())
                }
                Ty::Reference(target) if is_thin(&first) && types.any(|ty| ty != first) => {
                    let Ty::Array(element, _) = &**target else {
                        return None;
                    };
                    Ty::Reference(Ty::Slice(element.clone()).into())
                }
                _ => first,
            };
            Ty::Array(element.into(), items.len())
        }
        Val::Optional { payload, .. } => tagged(type_of(payload.as_ref()?)?),
        Val::Stored(memory) => memory.ty.clone(),
        Val::Ref(Place::Memory(memory)) => Ty::Reference(memory.ty.clone().into()),
        Val::Ref(Place::View(view)) if !view.is_ndarray() => {
            let slice = || Ty::Slice(view.first.ty.clone().into());
            Ty::Reference(view.as_array().map_or_else(slice, |array| array.ty).into())
        }
        _ => return None,
    })
}

/// The value of type `ty` whose scalars are all 0, unless that would take memory.
pub fn zeroed(ty: &Ty) -> Option<Val> {
    let null = |ty: &Ty| Memory {
        address: Num::of(Scalar::Pointer, 0),
        ty: private(ty),
        home: Home::Shared,
    };
    Some(match ty {
        Ty::Scalar(scalar) => Num::of(*scalar, 0).into(),
        Ty::Char => Num::of(Scalar::U32, 0).into(),
        Ty::Enum(scalar, identity) => Val::Enum(Num::of(*scalar, 0), *identity),
        Ty::Record(record) => {
            let fields = record.fields.iter().map(|field| zeroed(&field.ty));
            Val::Compound(sort_of(record), fields.collect::<Option<_>>()?)
        }
        Ty::Array(..) if is_large_array(ty) => return None,
        Ty::Array(element, len) => Val::Compound(Sort::Array, vec![zeroed(element)?; *len]),
        Ty::Optional(optional) => Val::Optional {
            present: false.into(),
            payload: zeroed(&optional.payload).map(Box::new),
        },
        Ty::Variants(sum) => variant_value(sum, usize::MAX, Vec::new()),
        Ty::Reference(target) => match &**target {
            // It may come to refer to an item of a tree.
            Ty::Slice(element) if !is_plain(element) => return None,
            Ty::Record(_) | Ty::Variants(_) | Ty::Opaque(_) if !is_plain(target) => return None,
            Ty::Slice(element) => View::slice(null(element), Num::size(0)).reference(),
            target => Val::Ref(Place::Memory(null(target))),
        },
        Ty::Slice(_) | Ty::Item(_) | Ty::Opaque(_) => return None,
    })
}

/// Builds the value of type `ty` that lies at byte `at`, from the scalar that `leaf` gives for
/// each type and offset, in the order of [`Val::visit`].
pub fn assemble(ty: &Ty, at: usize, leaf: &mut dyn FnMut(Scalar, usize) -> Num) -> Option<Val> {
    Some(match ty {
        Ty::Scalar(scalar) => leaf(*scalar, at).into(),
        Ty::Char => leaf(Scalar::U32, at).into(),
        Ty::Enum(scalar, identity) => Val::Enum(leaf(*scalar, at), *identity),
        Ty::Record(record) => {
            let fields = record
                .fields
                .iter()
                .map(|f| assemble(&f.ty, at + f.offset, leaf));
            Val::Compound(sort_of(record), fields.collect::<Option<_>>()?)
        }
        Ty::Array(element, len) => {
            let items = (0..*len).map(|k| assemble(element, at + k * size(element), leaf));
            Val::Compound(Sort::Array, items.collect::<Option<_>>()?)
        }
        // The tag's first byte tells all.
        Ty::Optional(optional) => Val::optional(
            leaf(Scalar::Bool, at),
            assemble(&optional.payload, at + optional.payload_offset?, leaf)?,
        ),
        _ => return None,
    })
}

/// Where the host keeps each scalar of `value`, if that is a `ty` at byte `at`.
pub fn spots(ty: &Ty, at: usize, value: &Val) -> Option<Vec<Spot>> {
    let parts = |types: &mut dyn Iterator<Item = (&Ty, usize)>| {
        let each = types.zip(value.children());
        let each = each.map(|((ty, offset), part)| spots(ty, at + offset, part));
        Some(each.collect::<Option<Vec<_>>>()?.concat())
    };
    // A variant that is never present may lack its fields.
    let variant = |(offset, bytes), codes, (ty, start), value: &Val| {
        let Val::Optional { payload, .. } = value else {
            return None;
        };
        let rest = payload
            .as_ref()
            .map_or(Some(Vec::new()), |it| spots(&ty, at + start, it))?;
        let (offset, fields) = (at + offset, rest.len());
        let tag = Some(Tag {
            bytes,
            codes,
            fields,
        });
        Some([vec![Spot { offset, tag }], rest].concat())
    };
    match (ty, value) {
        (Ty::Record(record), Val::Compound(_, all)) if all.len() == record.fields.len() => {
            parts(&mut record.fields.iter().map(|it| (&it.ty, it.offset)))
        }
        (Ty::Array(element, len), Val::Compound(_, all)) if all.len() == *len => {
            parts(&mut (0..*len).map(|k| (&**element, k * size(element))))
        }
        (Ty::Optional(optional), _) => {
            let (tag, codes, start) = match (optional.payload_offset, optional.niche) {
                (Some(start), _) => ((0, start.min(size_of::<u128>())), [Some(0), Some(1)], start),
                (_, Some(it)) => (
                    (it.offset, it.none.ty.size()),
                    [Some(it.none.bits), None],
                    0,
                ),
                (None, None) => return None,
            };
            variant(tag, codes, (optional.payload.clone(), start), value)
        }
        (Ty::Variants(sum), Val::Compound(_, all)) if all.len() == sum.variants.len() => {
            let tag = (sum.tag?, sum.tag_type().map_or(0, Scalar::size));
            let each = sum.variants.iter().zip(all).map(|(it, value)| {
                let codes = [None, it.code.map(|code| code.bits)];
                variant(tag, codes, (Ty::Record(it.fields.clone()), 0), value)
            });
            Some(each.collect::<Option<Vec<_>>>()?.concat())
        }
        (Ty::Scalar(_) | Ty::Char | Ty::Enum(..), _) => zeroed(ty)?
            .has_shape_of(value)
            .then(|| vec![Spot::plain(at)]),
        _ => None,
    }
}

/// The constant that `bytes` hold.
pub fn decode(ty: &Ty, bytes: &[u8]) -> Option<Val> {
    let bits = |scalar: Scalar, at: usize| {
        let little_endian = bytes.iter().skip(at).take(scalar.size());
        little_endian
            .rev()
            .fold(0, |bits, &byte| bits << 8 | u128::from(byte))
    };
    let fields = |record: &Record| {
        let each = record
            .fields
            .iter()
            .map(|it| decode(&it.ty, &bytes[it.offset..]));
        each.collect::<Option<Vec<_>>>()
    };
    match ty {
        Ty::Record(record) => Some(Val::Compound(sort_of(record), fields(record)?)),
        Ty::Array(element, len) => {
            let items = (0..*len).map(|k| decode(element, &bytes[k * size(element)..]));
            Some(Val::Compound(Sort::Array, items.collect::<Option<_>>()?))
        }
        Ty::Optional(optional) => {
            let (present, offset) = match optional.niche {
                Some(niche) => (bits(niche.none.ty, niche.offset) != niche.none.bits, 0),
                None => (bytes[0] == 1, optional.payload_offset?),
            };
            match present {
                true => decode(&optional.payload, &bytes[offset..]).map(Val::some),
                false => zeroed(ty),
            }
        }
        Ty::Variants(sum) => {
            let at = sum.tag?;
            let number = sum.of_code(sum.tag_type().map_or(0, |tag| bits(tag, at)))?;
            Some(variant_value(
                sum,
                number,
                fields(&sum.variants[number].fields)?,
            ))
        }
        _ => assemble(ty, 0, &mut |scalar, at| {
            Num::from_bits(scalar, bits(scalar, at))
        }),
    }
}

/// The bytes of `value` as a `ty`, if it is a constant.
pub fn encode(ty: &Ty, value: &Val) -> Option<Vec<u8>> {
    let mut bytes = vec![0; size(ty)];
    let mut offsets = Vec::new();
    let shape = assemble(ty, 0, &mut |scalar, at| {
        offsets.push(at);
        Num::of(scalar, 0)
    })?;
    if !shape.has_shape_of(value) {
        return None;
    }
    for (at, leaf) in offsets.into_iter().zip(value.leaves()) {
        let width = leaf.ty.size();
        bytes[at..at + width].copy_from_slice(&leaf.known()?.to_le_bytes()[..width]);
    }
    Some(bytes)
}
