//! What generated code asks of the samples that it makes a call on.

use super::seen::{self, Seen};
use super::{Samples, Slot, constant};

impl Samples {
    /// A value of the slot's type.
    pub fn value<T>(&mut self, _: Slot<T>) -> Option<T> {
        self.take()
    }

    /// A value of the slot's type, which may be a slice.
    pub fn boxed<T: ?Sized>(&mut self, _: Slot<T>) -> Option<Box<T>> {
        self.take_boxed()
    }

    /// The function that is the slot's type.
    pub fn function<F: Copy>(&self, _: Slot<F>) -> F {
        constant::conjure()
    }

    /// Keeps the bytes of `result`, or of what it refers to.
    pub fn observe<T>(&mut self, result: &T) {
        let (mut id, mut address) = (typeid::of::<T>(), std::ptr::from_ref(result).cast::<u8>());
        while let Some(Seen::Reference(target)) = seen::find(id) {
            // SAFETY: a thin reference lies there.
            (id, address) = (target, unsafe { address.cast::<*const u8>().read() });
        }
        // SAFETY: a value of that type lies there.
        self.observed = seen::plain(id).map(|ty| unsafe { constant::bytes_of(&ty, address) });
    }
}
