//! How a launch sees into a [`Managed`].

use super::Managed;
use crate::reflect::{Holds, HoldsMut, KernelType, Reached, Structure, Target, Through, pointer};
use crate::residency::generated::OwnsItsData;

impl<C> OwnsItsData for Managed<C> {}

pointer!([C: KernelType] Managed<C> => C, Resident, C::sample().map(Managed::sample), |at, writable| {
    let (contents, mirror) = (*at).parts();
    Target {
        address: contents.cast(),
        len: 0,
        writable,
        owner: Some(mirror),
    }
});

impl<S: ?Sized, Via, C: Holds<S, Via>> Holds<S, Through<Via>> for Managed<C> {
    fn reach(&self) -> Reached<'_, S> {
        Reached {
            owner: Some(&self.mirror),
            ..self.raw().reach()
        }
    }
}

impl<S: ?Sized, Via, C: HoldsMut<S, Via>> HoldsMut<S, Through<Via>> for Managed<C> {
    fn reach_mut(&mut self) -> Reached<'_, S> {
        Reached {
            owner: Some(&self.mirror),
            // SAFETY: `self` owns it, and is borrowed mutably.
            ..unsafe { self.contents.as_mut() }.reach_mut()
        }
    }
}
