//! The pointers that a kernel may follow inside a capture.
//!
//! `Rc` is not among them: two threads that clone one would race on its count.

use super::samples::any_boxed;
use super::structure::Target;
use super::{KernelType, Structure};
use std::borrow::Cow;
use std::ptr;
use std::sync::{Arc, LazyLock};

impl Target {
    fn shared<T: KernelType + ?Sized>(target: &T) -> Self {
        Self {
            address: ptr::from_ref(target).cast_mut().cast(),
            len: target.slice_len(),
            writable: false,
            owner: None,
        }
    }

    fn unique<T: KernelType + ?Sized>(target: &mut T) -> Self {
        Self {
            len: T::slice_len(target),
            address: ptr::from_mut(target).cast(),
            writable: true,
            owner: None,
        }
    }
}

/// # Safety
/// `to` has room for a `Vec<T>`, and the bytes of `len` values that nothing owns lie at `from`.
unsafe fn make_vector<T>(to: *mut u8, from: *const u8, len: usize) {
    let mut vector = Vec::<T>::with_capacity(len);
    // SAFETY: the caller's promise.
    unsafe {
        from.copy_to_nonoverlapping(vector.as_mut_ptr().cast(), len * size_of::<T>());
        vector.set_len(len);
        to.cast::<Vec<T>>().write(vector);
    }
}

/// Implements [`KernelType`] for a pointer to `$target`, which `$follow` finds from the `$pointer`
/// at `$at`.
macro_rules! pointer {
    ([$($generics:tt)*] $pointer:ty => $target:ty, $kind:ident, $sample:expr, |$at:ident, $writable:pat_param| $follow:expr $(, $make:expr)?) => {
        // SAFETY: the target is what the pointer borrows or owns, and is writable only if unique.
        unsafe impl<$($generics)*> KernelType for $pointer {
            const IS_TREE: bool = true;

            fn structure() -> Structure {
                Structure::Pointer {
                    target: <$target>::structure().into(),
                    kind: $crate::reflect::Pointer::$kind,
                    follow: |at, $writable| {
                        let $at = at.cast::<Self>();
                        // SAFETY: the caller may borrow the pointer, mutably if it says so.
                        unsafe { $follow }
                    },
                    make: None $(.or(Some($make as unsafe fn(*mut u8, *const u8, usize))))?,
                }
            }

            fn sample() -> Option<Self> {
                $sample
            }
        }
    };
    (shared [$($generics:tt)*] $pointer:ty => $target:ty, $kind:ident, $sample:expr) => {
        pointer!([$($generics)*] $pointer => $target, $kind, $sample, |at, _| Target::shared::<$target>(&*at));
    };
    (unique [$($generics:tt)*] $pointer:ty => $target:ty, $kind:ident, $sample:expr) => {
        pointer!([$($generics)*] $pointer => $target, $kind, $sample, |at, writable| match writable {
            true => Target::unique::<$target>(&mut *at),
            false => Target::shared::<$target>(&*at),
        });
    };
}

pointer!(shared [T: KernelType + ?Sized] &T => T, Reference, any_boxed().map(|it| &*Box::leak(it)));
pointer!(shared [T: KernelType + ?Sized] Arc<T> => T, Owner, any_boxed().map(Arc::from));
pointer!(shared [T: KernelType] LazyLock<T> => T, Owner, None);
pointer!(shared [T: KernelType + Clone] Cow<'_, [T]> => [T], Owner, Some(Vec::new().into()));
pointer!(unique [T: KernelType + ?Sized] &mut T => T, Reference, any_boxed().map(Box::leak));
pointer!(unique [T: KernelType + ?Sized] Box<T> => T, Owner, any_boxed());
// The elements may be stale, so this makes no reference to them.
pointer!([T: KernelType] Vec<T> => [T], Owner, Some(Vec::new()), |at, writable| Target {
    address: (*at).as_ptr().cast_mut().cast(),
    len: (*at).len(),
    writable,
    owner: None,
}, make_vector::<T>);

pub(crate) use pointer;
