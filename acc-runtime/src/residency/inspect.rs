//! Asks rustc what a place is.
//!
//! Generated code calls a method on an [`Inspect`]. Lookup follows its chain of `Deref`s, and the
//! first `impl` whose bounds hold answers. So rustc decides, and any type gets some answer.

use super::accessor::Accessor;
use super::part::is_one_of;
use super::referent::{Absent, Array, Contents, Holder, Referent};
use crate::reflect::DeviceType;
use std::ops::Deref;

/// Declares the steps of the lookup, each of which derefs to the next.
macro_rules! steps {
    ($last:ident) => {
        /// The last step of the lookup.
        pub struct $last<T: ?Sized>(*const T);
    };
    ($step:ident $next:ident $($rest:ident)*) => {
        /// One step of the lookup.
        pub struct $step<T: ?Sized>($next<T>);

        impl<T: ?Sized> Deref for $step<T> {
            type Target = $next<T>;

            #[inline(always)]
            fn deref(&self) -> &$next<T> {
                &self.0
            }
        }

        steps!($next $($rest)*);
    };
}

steps!(Inspect AnyArray CopyPointee AnyPointee CopyValue SizedValue AnyValue);

impl<T: ?Sized> Inspect<T> {
    /// # Safety
    /// `place` holds a value that may be borrowed while this lives, were it aligned.
    #[inline(always)]
    pub unsafe fn new(place: *const T) -> Self {
        Self(AnyArray(CopyPointee(AnyPointee(CopyValue(SizedValue(
            AnyValue(place),
        ))))))
    }
}

impl<T: Array<Element: DeviceType> + ?Sized> Inspect<T> {
    /// All that rustc can tell. The place's type must be known in full by now.
    #[inline]
    pub fn referent(&self) -> Referent {
        self.outline().of_plain_data::<T::Element>()
    }
}

impl<T: Array + ?Sized> AnyArray<T> {
    /// See [`Inspect::referent`].
    #[inline]
    pub fn referent(&self) -> Referent {
        self.outline()
    }

    /// What rustc can tell while it may still be inferring the type of the elements.
    #[inline]
    pub fn outline(&self) -> Referent {
        self.value(T::ALIGNMENT)
            .map_or_else(Referent::nowhere::<T>, T::referent)
    }

    /// Whether `call`, which never runs, finds a method that takes the container by `&`.
    #[inline(always)]
    pub fn finds_shared<'a, R>(&self, _call: impl FnOnce(&'a T::Container) -> R) -> bool
    where
        T::Container: 'a,
    {
        !is_one_of!(R: Absent)
    }

    /// Whether `call`, which never runs, finds a method that takes the container by `&mut`.
    #[inline(always)]
    pub fn finds_exclusive<'a, R>(&self, _call: impl FnOnce(&'a mut T::Container) -> R) -> bool
    where
        T::Container: 'a,
    {
        !is_one_of!(R: Absent)
    }
}

macro_rules! references {
    ($($reference:ty: $holder:ident),*) => {$(
        impl<P: Copy> CopyPointee<$reference> {
            /// See [`Inspect::referent`].
            #[inline]
            pub fn referent(&self) -> Referent {
                self.outline().of_copy_type()
            }
        }

        impl<P: ?Sized> AnyPointee<$reference> {
            /// See [`SizedValue::ask`].
            #[inline]
            pub fn ask<'a, S, E, O>(&'a self, marker: impl FnOnce(&'a P) -> Accessor<S, E, O>) -> Accessor<S, E, O> {
                self.value(align_of::<$reference>()).map_or(Accessor::new(false), |it| marker(it))
            }

            /// See [`Inspect::referent`].
            #[inline]
            pub fn referent(&self) -> Referent {
                self.outline()
            }

            /// See [`AnyArray::outline`].
            #[inline]
            pub fn outline(&self) -> Referent {
                let pointee = self.value(align_of::<$reference>()).map(|it| Referent::of::<P>(it));
                pointee.unwrap_or_else(Referent::nowhere::<P>).behind::<$reference>(Holder::$holder)
            }
        }
    )*};
}

references!(&P: Shared, &mut P: Exclusive);

impl<T: Copy> CopyValue<T> {
    /// See [`Inspect::referent`].
    #[inline]
    pub fn referent(&self) -> Referent {
        self.outline().of_copy_type()
    }
}

impl Referent {
    /// Notes that its elements are `T`s.
    #[inline]
    pub(crate) fn of_plain_data<T: DeviceType>(mut self) -> Self {
        if let Some(elements) = &mut self.elements {
            elements.kernel_type = Some(T::kernel_type);
            self.contents = Contents::Plain;
        }
        self
    }

    #[inline]
    fn of_copy_type(mut self) -> Self {
        if self.contents == Contents::Unknown {
            self.contents = Contents::Copy;
        }
        self
    }
}

impl<T> SizedValue<T> {
    /// What the marker of an accessor, or its decoy, says of the value.
    #[inline]
    pub fn ask<'a, S, E, O>(
        &'a self,
        marker: impl FnOnce(&'a T) -> Accessor<S, E, O>,
    ) -> Accessor<S, E, O> {
        self.value(align_of::<T>())
            .map_or(Accessor::new(false), marker)
    }

    /// See [`Inspect::referent`].
    #[inline]
    pub fn referent(&self) -> Referent {
        self.outline()
    }

    /// See [`AnyArray::outline`].
    #[inline]
    pub fn outline(&self) -> Referent {
        Referent::at(self.0.0)
    }
}

impl<T: ?Sized> AnyValue<T> {
    /// The value, unless it is a field of a packed struct that no reference may point at.
    #[inline]
    fn value(&self, alignment: usize) -> Option<&T> {
        // SAFETY: `new` was promised the value.
        self.0
            .addr()
            .is_multiple_of(alignment)
            .then(|| unsafe { &*self.0 })
    }

    /// See [`Inspect::referent`].
    #[inline]
    pub fn referent(&self) -> Referent {
        self.outline()
    }

    /// See [`AnyArray::outline`].
    #[inline]
    pub fn outline(&self) -> Referent {
        // What is unsized lies behind a reference.
        self.value(1)
            .map_or_else(Referent::nowhere::<T>, Referent::of)
    }

    /// See [`SizedValue::ask`]. What is unsized has no accessors.
    #[inline]
    pub fn ask<'a, S, E, O>(
        &'a self,
        _marker: impl FnOnce(&'a T) -> Accessor<S, E, O>,
    ) -> Accessor<S, E, O> {
        Accessor::new(false)
    }

    /// Only the type's name, for a place whose type rustc may not know at all yet.
    #[inline]
    pub fn name(&self) -> Referent {
        Referent::nowhere::<T>()
    }

    /// See [`AnyArray::finds_shared`].
    #[inline(always)]
    pub fn finds_shared<R>(&self, _call: impl FnOnce(&'static Absent) -> R) -> bool {
        false
    }

    /// See [`AnyArray::finds_exclusive`].
    #[inline(always)]
    pub fn finds_exclusive<R>(&self, _call: impl FnOnce(&'static mut Absent) -> R) -> bool {
        false
    }
}

/// An argument for a call that never runs.
pub fn any<T>() -> T {
    unreachable!("a probe has run")
}
