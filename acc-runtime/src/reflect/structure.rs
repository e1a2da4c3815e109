//! How the parts of a value are found from its address.

use super::{ByteSpan, Geometry, KernelType};
use crate::reflect::Owner;
use crate::reflect::seen;
use acc_kernels::typed::{Field, Record, RecordKind, Shape, Tree, Ty};
use std::any::{TypeId, type_name};
use std::cell::RefCell;
use std::sync::Arc;

/// A type, with the functions that follow its pointers.
pub enum Structure {
    /// Numbers and nothing else, in a known layout.
    Plain(Ty),
    /// A struct or a tuple.
    Record {
        /// Its type.
        record: Arc<Record>,
        /// One for each field.
        fields: Vec<Structure>,
        /// Its name, if it has a `Drop` of its own.
        drops: Option<&'static str>,
    },
    /// `[T; N]` or `[T]`.
    Array {
        /// `T`.
        element: Box<Structure>,
        /// The size of a `T`.
        stride: usize,
        /// `N`.
        len: Option<usize>,
    },
    /// A reference, or an owner such as `Vec` or `Box`.
    Pointer {
        /// What it leads to.
        target: Box<Structure>,
        /// Which sort it is.
        kind: Pointer,
        /// Takes the pointer's address, and whether it may be borrowed mutably.
        follow: unsafe fn(*mut u8, bool) -> Target,
        /// For a `Vec`, writes a new one to the first address. Its elements are a copy of the
        /// bytes at the second, and this many.
        make: Option<unsafe fn(*mut u8, *const u8, usize)>,
    },
    /// An `Option` or an enum.
    Variants {
        /// Its type.
        ty: Ty,
        /// The fields of each variant.
        variants: Vec<Vec<Structure>>,
        /// How to look into a value.
        open: Open,
    },
    /// A type that holds itself.
    Recursive {
        /// The type.
        id: TypeId,
        /// Its structure, which has links to it.
        node: Box<Structure>,
    },
    /// Where such a type recurs.
    Link {
        /// The type.
        id: TypeId,
        /// Its name.
        name: &'static str,
    },
    /// An `ndarray`.
    Strided {
        /// Its [`Shape::Strided`].
        shape: Shape,
        /// Takes its address, and whether it may be borrowed mutably.
        measure: unsafe fn(*mut u8, bool) -> (ByteSpan, Geometry),
    },
    /// What kernels cannot look into.
    Opaque {
        /// The name of the type.
        name: &'static str,
        /// It needs no drop.
        is_inert: bool,
    },
}

/// The sorts of [`Structure::Pointer`].
#[derive(Clone, Copy, PartialEq)]
pub enum Pointer {
    Reference,
    Owner,
    /// A `Managed`.
    Resident,
}

/// Where a pointer leads.
pub struct Target {
    pub(crate) address: *mut u8,
    /// The length, if that is a slice.
    pub(crate) len: usize,
    pub(crate) writable: bool,
    pub(crate) owner: Option<*const Owner>,
}

/// Looks into the enum at an address.
#[derive(Clone, Copy)]
pub struct Open {
    /// The number of its variant. This reads only the tag.
    pub(crate) which: unsafe fn(*const u8) -> usize,
    /// Visits the address of each field of that variant.
    pub(super) fields: unsafe fn(*const u8, &mut dyn FnMut(*const u8)),
}

/// A field's name, offset and structure.
pub type Member = (&'static str, usize, Structure);

impl Structure {
    /// A `T` that kernels cannot look into.
    pub fn opaque<T: ?Sized>() -> Self {
        Self::Opaque {
            name: type_name::<T>(),
            is_inert: !std::mem::needs_drop::<T>(),
        }
    }

    /// What `describe` makes of `T`, with a link wherever it recurs inside itself.
    pub fn once<T>(describe: impl FnOnce() -> Self) -> Self {
        // The types that are being described, each with whether it has recurred.
        thread_local!(static OPEN: RefCell<Vec<(TypeId, bool)>> = const { RefCell::new(Vec::new()) });
        let (id, name) = (typeid::of::<T>(), type_name::<T>());
        let recurs = OPEN.with_borrow_mut(|open| {
            let outer = open.iter_mut().find(|(open, _)| *open == id);
            outer.map(|(_, recurs)| *recurs = true)
        });
        if recurs.is_some() {
            return Self::Link { id, name };
        }
        OPEN.with_borrow_mut(|open| open.push((id, false)));
        let node = describe();
        match OPEN.with_borrow_mut(Vec::pop) {
            Some((_, true)) => Self::Recursive {
                id,
                node: node.into(),
            },
            _ => node,
        }
    }

    /// Itself, or the node of a type that holds itself.
    pub(crate) fn into_node(self) -> Self {
        match self {
            Self::Recursive { node, .. } => *node,
            _ => self,
        }
    }

    /// The struct or tuple `T`, which `drops` if it has a `Drop` of its own.
    pub fn record<T>(kind: RecordKind, drops: bool, members: Vec<Member>) -> Self {
        let (record, fields) = record_of::<T>(kind, members);
        match fields.iter().all(Self::is_plain) && !drops {
            true => Self::Plain(Ty::Record(record)),
            false => Self::Record {
                record,
                fields,
                drops: drops.then(type_name::<T>),
            },
        }
    }

    /// `[T; len]`, or `[T]`.
    pub(super) fn array<T: KernelType>(len: Option<usize>) -> Self {
        seen::remember::<T>();
        seen::remember_slices::<T>();
        match (T::structure(), len) {
            (Self::Plain(ty), Some(len)) => Self::Plain(Ty::Array(ty.into(), len)),
            (element, _) => Self::Array {
                element: element.into(),
                stride: size_of::<T>(),
                len,
            },
        }
    }

    pub(super) fn is_plain(&self) -> bool {
        matches!(self, Self::Plain(_))
    }

    /// Whether some array in it cannot be packed without a loss.
    pub(super) fn resists_packing(&self) -> bool {
        match self {
            Self::Plain(_) | Self::Link { .. } | Self::Opaque { .. } => false,
            Self::Strided { .. }
            | Self::Pointer {
                kind: Pointer::Resident,
                ..
            } => true,
            Self::Record { fields, .. } => fields.iter().any(Self::resists_packing),
            Self::Recursive { node: inner, .. }
            | Self::Array { element: inner, .. }
            | Self::Pointer { target: inner, .. } => inner.resists_packing(),
            Self::Variants { variants, .. } => variants.iter().flatten().any(Self::resists_packing),
        }
    }

    /// Roughly the size of the arrays that the value at `at` leads to. `len` is that of a slice.
    ///
    /// # Safety
    /// The value has this structure, and may be borrowed.
    pub(crate) unsafe fn owned_bytes(&self, at: *mut u8, len: usize) -> usize {
        // SAFETY: each part has the structure that it is given.
        unsafe {
            match self {
                Self::Record { record, fields, .. } => (record.fields.iter().zip(fields))
                    .map(|(field, it)| it.owned_bytes(at.add(field.offset), 0))
                    .sum(),
                Self::Array {
                    element,
                    stride,
                    len: fixed,
                } => match fixed.unwrap_or(len) {
                    0 => 0,
                    len => len * (stride + element.owned_bytes(at, 0)),
                },
                Self::Pointer { target, follow, .. } => {
                    let to = follow(at, false);
                    target.owned_bytes(to.address, to.len)
                }
                Self::Strided { measure, .. } => measure(at, false).0.bytes,
                _ => 0,
            }
        }
    }

    /// The type of such a value that a kernel makes.
    pub(crate) fn ty(&self) -> Ty {
        match self {
            Self::Plain(ty) | Self::Variants { ty, .. } => ty.clone(),
            Self::Record {
                drops: Some(name), ..
            }
            | Self::Link { name, .. }
            | Self::Opaque { name, .. } => Ty::Opaque(name),
            Self::Recursive { node, .. } => node.ty(),
            Self::Record { record, .. } => Ty::Record(record.clone()),
            Self::Array { element, len, .. } => match len {
                Some(len) => Ty::Array(element.ty().into(), *len),
                None => Ty::Slice(element.ty().into()),
            },
            Self::Pointer { target, kind, .. } => match (kind, target.ty()) {
                (Pointer::Reference, target) => Ty::Reference(target.into()),
                (_, slice @ Ty::Slice(_)) => slice,
                _ => Ty::Opaque("Box"),
            },
            Self::Strided { .. } => Ty::Opaque("ndarray"),
        }
    }

    /// What a capture of the type `name` holds.
    pub(super) fn shape(&self, name: &'static str) -> Shape {
        match self {
            Self::Plain(ty) => Shape::Value(ty.clone()),
            Self::Array {
                element, len: None, ..
            } if element.is_plain() => Shape::Slice(element.ty()),
            Self::Pointer { target, .. } => target.shape(name),
            Self::Strided {
                shape: shape @ Shape::Strided { rank, .. },
                ..
            } if *rank != Geometry::ANY_RANK => shape.clone(),
            _ => Shape::Tree {
                tree: Arc::new(Tree::Opaque {
                    name,
                    is_inert: false,
                }),
                leaves: 0..0,
            },
        }
    }
}

/// The record `T`, and the structure of each of its fields.
pub(super) fn record_of<T>(
    kind: RecordKind,
    members: Vec<Member>,
) -> (Arc<Record>, Vec<Structure>) {
    let split = |(name, offset, structure): Member| {
        let ty = structure.ty();
        (Field { name, offset, ty }, structure)
    };
    let (fields, structures) = members.into_iter().map(split).unzip();
    let (size, align) = (size_of::<T>(), align_of::<T>());
    (
        Arc::new(Record {
            kind,
            fields,
            size,
            align,
        }),
        structures,
    )
}

/// What the derives ask of a type that may be anything. A path such as `Of::<T>::structure` finds
/// the inherent item if its bounds hold, and else that of [`Otherwise`](field::Otherwise).
pub mod field {
    use super::{KernelType, Structure};
    use crate::reflect::{samples, seen};
    use std::marker::PhantomData;

    /// The questions about `T`.
    pub struct Of<T>(PhantomData<T>);

    impl<T: KernelType> Of<T> {
        /// As for [`KernelType`].
        pub const IS_TREE: bool = T::IS_TREE;

        /// Its structure.
        pub fn structure() -> Structure {
            T::structure()
        }

        /// Some value of it.
        pub fn sample() -> Option<T> {
            T::sample()
        }
    }

    impl<T: Copy> Of<T> {
        /// The type `F` of one of its fields.
        pub fn field<F>() -> PhantomData<F> {
            PhantomData
        }
    }

    #[expect(drop_bounds, reason = "only a `Drop` of the type's own matters")]
    impl<T: Drop> Of<T> {
        /// It implements `Drop`.
        pub const DROPS: bool = true;
    }

    /// The answers for any other type.
    pub trait Otherwise<T> {
        /// It does not.
        const DROPS: bool = false;

        /// Kernels cannot look into it.
        const IS_TREE: bool = true;

        /// `()`, so that a type which is not `Copy` is not blamed for its fields as well.
        fn field<F>() -> PhantomData<()> {
            PhantomData
        }

        /// It is what has been seen of it elsewhere, or else opaque.
        fn structure() -> Structure {
            seen::structure::<T>()
        }

        /// Some value of it, if it has been seen.
        fn sample() -> Option<T> {
            samples::any()
        }
    }

    impl<T> Otherwise<T> for Of<T> {}
}
