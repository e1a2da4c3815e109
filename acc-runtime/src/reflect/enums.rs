//! The layouts of enums, which stable Rust does not state.
//!
//! They are found by experiment, on one sample of each variant. Matching a sample gives the offsets
//! of its fields. The tag is either a scalar of its own at offset 0, or hides in a field that has
//! values to spare. To find that field, each candidate in turn is overwritten with the bytes of
//! another variant: only the true tag changes what rustc takes the value for. No step reads padding
//! or makes an invalid tag.

use super::structure::{Open, record_of};
use super::{KernelType, Structure};
use acc_kernels::typed::{
    Constant, Identity, Niche, Optional, RecordKind, Scalar, Ty, Variant, Variants,
};
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::Arc;

/// An enum whose variants hold values, as its derive reports it.
pub struct Enumeration<T> {
    /// In the order of declaration.
    pub variants: Vec<VariantOf<T>>,
    /// The size of the tag, if a `repr` states it.
    pub tag_bytes: Option<usize>,
    /// The number of the variant at an address. It reads only the tag.
    pub which: unsafe fn(*const u8) -> usize,
    /// Visits the address of each field of that variant.
    pub fields: unsafe fn(*const u8, &mut dyn FnMut(*const u8)),
}

/// A variant of the enum `T`.
pub struct VariantOf<T> {
    /// Its name.
    pub name: &'static str,
    /// How its fields compare.
    pub kind: RecordKind,
    /// The name and structure of each field.
    pub fields: Vec<(&'static str, Structure)>,
    /// Some value of it.
    pub sample: Option<T>,
}

/// A scalar at an offset.
type Spot = (usize, Scalar);

/// One value of each variant. They are never dropped.
struct Samples<T> {
    values: Vec<MaybeUninit<T>>,
    which: unsafe fn(*const u8) -> usize,
}

impl<T> Samples<T> {
    fn address(&self, variant: usize) -> *const u8 {
        self.values[variant].as_ptr().cast()
    }

    /// The scalar among the fields of `holder` that tells it from the other variants.
    fn niche(&self, holder: usize, fields: &Ty) -> Option<Spot> {
        let other = (0..self.values.len()).find(|other| *other != holder)?;
        let mut spots = Vec::new();
        spare_scalars(fields, 0, &mut spots);
        spots.into_iter().find(|&(offset, ty)| {
            let mut forged = MaybeUninit::<T>::uninit();
            let bytes = forged.as_mut_ptr().cast::<u8>();
            // SAFETY: the scalar lies in a `T`. The tag is that of one of the two samples.
            unsafe {
                bytes.copy_from_nonoverlapping(self.address(holder), size_of::<T>());
                (bytes.add(offset))
                    .copy_from_nonoverlapping(self.address(other).add(offset), ty.size());
                (self.which)(bytes) != holder
            }
        })
    }

    /// # Safety
    /// `spot` is the tag.
    unsafe fn code(&self, variant: usize, (offset, ty): Spot) -> Constant {
        let mut bytes = [0; 16];
        // SAFETY: a tag is initialised.
        unsafe {
            (self.address(variant).add(offset))
                .copy_to_nonoverlapping(bytes.as_mut_ptr(), ty.size())
        };
        Constant {
            ty,
            bits: u128::from_le_bytes(bytes),
        }
    }
}

/// The scalars of a `ty` at `offset` that have values to spare.
fn spare_scalars(ty: &Ty, offset: usize, spots: &mut Vec<Spot>) {
    match ty {
        Ty::Scalar(Scalar::Bool) => spots.push((offset, Scalar::U8)),
        Ty::Char => spots.push((offset, Scalar::U32)),
        Ty::Enum(tag, _) => spots.push((offset, *tag)),
        Ty::Array(element, 1..) => spare_scalars(element, offset, spots),
        Ty::Record(record) => {
            for field in &record.fields {
                spare_scalars(&field.ty, offset + field.offset, spots);
            }
        }
        Ty::Optional(optional) => spots.extend(match optional.niche {
            Some(niche) => Some((offset + niche.offset, niche.none.ty)),
            None => optional.payload_offset.map(|room| (offset, tag_in(room))),
        }),
        Ty::Variants(sum) => spots.extend(sum.tag.map(|at| offset + at).zip(sum.tag_type())),
        _ => {}
    }
}

fn integer(bytes: usize, signed: bool) -> Scalar {
    use Scalar::*;
    let [unsigned_type, signed_type] = match bytes {
        0 | 1 => [U8, I8],
        2 => [U16, I16],
        4 => [U32, I32],
        8 => [U64, I64],
        _ => [U128, I128],
    };
    if signed { signed_type } else { unsigned_type }
}

/// The tag that has `room` bytes before the first field: rustc widens it to fill them, if it can.
fn tag_in(room: usize) -> Scalar {
    integer(
        if room.is_power_of_two() && room <= 16 {
            room
        } else {
            1
        },
        false,
    )
}

/// The type of the field-less enum `T`, which is `signed` if a discriminant is negative.
pub fn enum_type<T>(signed: bool, identity: Identity) -> Ty {
    Ty::Enum(integer(size_of::<T>(), signed), identity)
}

impl<T> Enumeration<T> {
    /// Its structure, which is plain if its fields are and its layout can be found.
    ///
    /// # Safety
    /// The functions do as their names say, for a `T`.
    pub unsafe fn structure(self) -> Structure {
        self.describe(false)
    }

    fn describe(self, is_result: bool) -> Structure {
        let Self { which, fields, .. } = self;
        let mut is_plain = true;
        let (mut values, mut variants, mut structures) = (Vec::new(), Vec::new(), Vec::new());
        for variant in self.variants {
            let (sample, mut offsets) = (variant.sample.map(MaybeUninit::new), Vec::new());
            if let Some(start) = sample.as_ref().map(|it| it.as_ptr().cast::<u8>()) {
                // SAFETY: the sample is a `T`.
                unsafe { fields(start, &mut |at| offsets.push(at.addr() - start.addr())) };
            }
            let offsets = offsets.into_iter().chain(std::iter::repeat(0));
            let members = variant.fields.into_iter().zip(offsets);
            let members = members.map(|((name, structure), offset)| (name, offset, structure));
            let (record, parts) = record_of::<T>(variant.kind, members.collect());
            is_plain &= sample.is_some() && parts.iter().all(Structure::is_plain);
            values.extend(sample);
            structures.push(parts);
            variants.push(Variant {
                name: variant.name,
                fields: record,
                code: None,
            });
        }
        let samples = Samples { values, which };
        let tag = is_plain
            .then(|| find_tag(&samples, &mut variants, self.tag_bytes))
            .flatten();
        let (size, align) = (size_of::<T>(), align_of::<T>());
        let ty = Ty::Variants(Arc::new(Variants {
            variants,
            is_result,
            tag,
            size,
            align,
        }));
        match tag {
            Some(_) => Structure::Plain(ty),
            None => Structure::Variants {
                ty,
                variants: structures,
                open: Open { which, fields },
            },
        }
    }
}

/// Sets the code of each variant, and gives the offset of the tag.
fn find_tag<T>(
    samples: &Samples<T>,
    variants: &mut [Variant],
    stated: Option<usize>,
) -> Option<usize> {
    if variants.len() == 1 && stated.is_none() {
        return Some(0);
    }
    let fields = variants.iter().flat_map(|it| &it.fields.fields);
    let starts = fields.filter(|it| it.ty.size() > 0).map(|it| it.offset);
    let (holder, spot) = match (stated, starts.min().unwrap_or(size_of::<T>())) {
        (Some(bytes), _) => (None, (0, integer(bytes, false))),
        (None, room @ 1..) => (None, (0, tag_in(room))),
        (None, 0) => variants.iter().enumerate().find_map(|(holder, variant)| {
            let spot = samples.niche(holder, &Ty::Record(variant.fields.clone()))?;
            Some((Some(holder), spot))
        })?,
    };
    for (number, variant) in variants.iter_mut().enumerate() {
        // SAFETY: the spot is the tag: nothing else lies before the fields, or it was confirmed.
        variant.code = (holder != Some(number)).then(|| unsafe { samples.code(number, spot) });
    }
    Some(spot.0)
}

#[expect(
    clippy::redundant_pattern_matching,
    reason = "a method would borrow a forged value"
)]
pub(super) fn option<T: KernelType>() -> Structure {
    let open = Open {
        // SAFETY: the caller passes an `Option<T>` whose tag is valid.
        which: |at| usize::from(unsafe { !matches!(*at.cast::<Option<T>>(), None) }),
        fields: |at, visit| {
            // SAFETY: the caller passes an `Option<T>`.
            if let Some(payload) = unsafe { &*at.cast::<Option<T>>() } {
                visit(ptr::from_ref(payload).cast());
            }
        },
    };
    let payload = T::structure();
    let tag_bytes = size_of::<Option<T>>() - size_of::<T>();
    let find_niche = || {
        let values = [None, Some(T::sample()?)].map(MaybeUninit::new).into();
        let samples = Samples {
            values,
            which: open.which,
        };
        let spot = samples.niche(1, &payload.ty())?;
        // SAFETY: the spot was confirmed.
        let (offset, none) = (spot.0, unsafe { samples.code(0, spot) });
        Some(Niche { offset, none })
    };
    let niche = (tag_bytes == 0 && payload.is_plain())
        .then(find_niche)
        .flatten();
    let ty = Ty::Optional(Arc::new(Optional {
        payload: payload.ty(),
        size: size_of::<Option<T>>(),
        payload_offset: (tag_bytes > 0).then_some(tag_bytes),
        niche,
    }));
    match payload.is_plain() && (tag_bytes > 0 || niche.is_some()) {
        true => Structure::Plain(ty),
        false => Structure::Variants {
            ty,
            variants: vec![Vec::new(), vec![payload]],
            open,
        },
    }
}

#[expect(
    clippy::redundant_pattern_matching,
    reason = "a method would borrow a forged value"
)]
pub(super) fn result<T: KernelType, E>(error: Structure, sample: Option<E>) -> Structure {
    let variant = |name, field, sample| VariantOf {
        name,
        kind: RecordKind::Tuple,
        fields: vec![("0", field)],
        sample,
    };
    let result = Enumeration::<Result<T, E>> {
        variants: vec![
            variant("Ok", T::structure(), T::sample().map(Ok)),
            variant("Err", error, sample.map(Err)),
        ],
        tag_bytes: None,
        // SAFETY: the caller passes a `Result<T, E>` whose tag is valid.
        which: |at| usize::from(unsafe { matches!(*at.cast::<Result<T, E>>(), Err(_)) }),
        // SAFETY: the caller passes a `Result<T, E>`.
        fields: |at, visit| match unsafe { &*at.cast::<Result<T, E>>() } {
            Ok(value) => visit(ptr::from_ref(value).cast()),
            Err(error) => visit(ptr::from_ref(error).cast()),
        },
    };
    result.describe(true)
}

/// The type of a `Result` whose error may be anything.
pub(crate) fn result_type<T: KernelType, E>() -> Ty {
    result::<T, E>(Structure::opaque::<E>(), None).ty()
}
