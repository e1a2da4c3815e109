//! The sizes of types, and layouts for the values whose types rustc was not asked for.

use super::number::Num;
use super::value::{Home, Memory, Place, Sort, Val, View, ViewKind};
use crate::typed::{Field, Optional, Record, RecordKind, Scalar, Ty};
use std::sync::Arc;

/// An array with more scalars than this never lives in registers.
pub const MOST_LEAVES: usize = 32;

const POINTER_BYTES: usize = 8;
const TUPLE_FIELDS: [&str; 16] = [
    "0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12", "13", "14", "15",
];

pub fn size(ty: &Ty) -> usize {
    match ty {
        Ty::Scalar(scalar) | Ty::Enum(scalar, _) => scalar.size(),
        Ty::Char => size_of::<char>(),
        Ty::Record(record) => record.size,
        Ty::Array(element, len) => size(element) * len,
        Ty::Optional(optional) => optional.size,
        Ty::Reference(target) if matches!(**target, Ty::Slice(_)) => 2 * POINTER_BYTES,
        Ty::Reference(_) => POINTER_BYTES,
        Ty::Slice(_) => 2 * POINTER_BYTES,
    }
}

fn align(ty: &Ty) -> usize {
    match ty {
        Ty::Scalar(_) | Ty::Enum(..) | Ty::Char => size(ty),
        Ty::Record(record) => record.align,
        Ty::Array(element, _) => align(element),
        Ty::Optional(optional) => align(&optional.payload),
        Ty::Reference(_) | Ty::Slice(_) => POINTER_BYTES,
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
        _ => 1,
    }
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
            _ => false,
        }
}

/// Whether the type is an `Option` whose bytes only rustc can read.
fn is_opaque(ty: &Ty) -> bool {
    has_niche(ty) && matches!(ty, Ty::Optional(optional) if optional.niche.is_none())
}

/// Whether the type is an `Option` with no tag.
pub fn has_niche(ty: &Ty) -> bool {
    matches!(ty, Ty::Optional(optional) if optional.payload_offset.is_none())
}

pub fn sort_of(record: &Arc<Record>) -> Sort {
    match record.kind {
        RecordKind::Tuple => Sort::Tuple,
        RecordKind::Complex => Sort::Complex,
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
            in_order(record.kind.clone(), fields)
        }
        Ty::Array(element, len) => Ty::Array(private(element).into(), *len),
        Ty::Optional(optional) => tagged(private(&optional.payload)),
        _ => ty.clone(),
    }
}

fn in_order(kind: RecordKind, parts: impl Iterator<Item = (&'static str, Ty)>) -> Ty {
    let mut record = Record {
        kind,
        fields: Vec::new(),
        size: 0,
        align: 1,
    };
    for (name, ty) in parts {
        let offset = record.size.next_multiple_of(align(&ty));
        record.size = offset + size(&ty);
        record.align = record.align.max(align(&ty));
        record.fields.push(Field { name, offset, ty });
    }
    record.size = record.size.next_multiple_of(record.align);
    Ty::Record(record.into())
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
        (types.len() <= names.len()).then(|| in_order(kind, names.iter().copied().zip(types)))
    };
    Some(match value {
        Val::Scalar(num) => Ty::Scalar(num.ty),
        Val::Enum(num, derives) => Ty::Enum(num.ty, *derives),
        Val::Compound(Sort::Tuple, _) => record(RecordKind::Tuple, &TUPLE_FIELDS)?,
        Val::Compound(Sort::Complex, _) => record(RecordKind::Complex, &["re", "im"])?,
        Val::Compound(Sort::Struct(record), _) => private(&Ty::Record(record.clone())),
        Val::Compound(Sort::Array, items) if items.is_empty() => {
            Ty::Array(type_of(&Val::UNIT)?.into(), 0)
        }
        Val::Compound(Sort::Array, items) => {
            let mut types = items.iter().filter_map(type_of);
            let first = types.next()?;
            let is_thin = |ty: &Ty| matches!(ty, Ty::Reference(_)) && size(ty) == POINTER_BYTES;
            // References to arrays of different lengths were coerced to slices.
            let element = match &first {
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
        Val::Ref(Place::View(view)) if view.kind != ViewKind::Strided => {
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
        Ty::Enum(scalar, derives) => Val::Enum(Num::of(*scalar, 0), *derives),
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
        Ty::Reference(target) => match &**target {
            Ty::Slice(element) => View::slice(null(element), Num::size(0)).reference(),
            target => Val::Ref(Place::Memory(null(target))),
        },
        Ty::Slice(_) => return None,
    })
}

/// Builds the value of type `ty` that lies at byte `at`, from the scalar that `leaf` gives for
/// each type and offset, in the order of [`Val::visit`].
pub fn assemble(ty: &Ty, at: usize, leaf: &mut dyn FnMut(Scalar, usize) -> Num) -> Option<Val> {
    Some(match ty {
        Ty::Scalar(scalar) => leaf(*scalar, at).into(),
        Ty::Char => leaf(Scalar::U32, at).into(),
        Ty::Enum(scalar, derives) => Val::Enum(leaf(*scalar, at), *derives),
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
        Ty::Reference(_) | Ty::Slice(_) => return None,
    })
}

/// The constant that `bytes` hold.
pub fn decode(ty: &Ty, bytes: &[u8]) -> Option<Val> {
    assemble(ty, 0, &mut |scalar, at| {
        let little_endian = bytes.iter().skip(at).take(scalar.size());
        let bits = little_endian
            .rev()
            .fold(0, |bits, &byte| bits << 8 | u128::from(byte));
        Num::from_bits(scalar, bits)
    })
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
