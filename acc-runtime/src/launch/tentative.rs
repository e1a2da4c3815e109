//! The offer of a whole region as one kernel, which a device may decline.
//!
//! Its captures give nothing where a type does not allow them. The macros call `__acc_reading` or `__acc_writing` behind two references. Method lookup takes
//! the impl for `&Tentative` if its bound holds, and else the one for `Tentative`.

use super::{Captured, CapturedMut, Input, LaunchOptions, Naming, SiteKernels};
use crate::reflect::{Holds, HoldsMut};
use std::marker::PhantomData;

impl SiteKernels {
    /// Runs a whole region on the current device, which has memory of its own. False if it does not.
    pub fn launch_whole(&self, captures: &[Input<'_>], options: LaunchOptions) -> bool {
        let mut is_taken = true;
        self.launch(captures, &[], options, &mut |_| is_taken = false);
        is_taken
    }
}

/// Stands for a place of type `P`.
pub struct Tentative<P: ?Sized>(PhantomData<P>);

impl<P: ?Sized> Tentative<P> {
    /// Looks at the type of `place`.
    pub fn of(_place: &P) -> Self {
        Self(PhantomData)
    }
}

/// A place that a kernel can read.
pub trait Capturable<S: ?Sized, Via> {
    /// How to capture it.
    fn __acc_reading(&self) -> Reading<S, Via> {
        Reading(PhantomData)
    }
}

impl<S: ?Sized, Via, P: Holds<S, Via> + ?Sized> Capturable<S, Via> for &Tentative<P> {}

/// A place that a kernel can write.
pub trait CapturableMut<S: ?Sized, Via> {
    /// How to capture it.
    fn __acc_writing(&self) -> Writing<S, Via> {
        Writing(PhantomData)
    }
}

impl<S: ?Sized, Via, P: HoldsMut<S, Via> + ?Sized> CapturableMut<S, Via> for &Tentative<P> {}

/// Any other place.
pub trait Uncapturable {
    /// Not at all.
    fn __acc_reading(&self) -> Declining {
        Declining
    }

    /// Not at all.
    fn __acc_writing(&self) -> Declining {
        Declining
    }
}

impl<P: ?Sized> Uncapturable for Tentative<P> {}

/// Captures storage for reading.
pub struct Reading<S: ?Sized, Via>(PhantomData<(Via, S)>);

impl<S: ?Sized, Via> Reading<S, Via> {
    /// The capture.
    pub fn capture<P: Holds<S, Via> + ?Sized>(self, place: &P) -> Option<Captured<'_, S>> {
        Some(Naming::of(place).capture(place.reach()))
    }
}

/// Captures storage for writing.
pub struct Writing<S: ?Sized, Via>(PhantomData<(Via, S)>);

impl<S: ?Sized, Via> Writing<S, Via> {
    /// The capture.
    pub fn capture_mut<P: HoldsMut<S, Via> + ?Sized>(
        self,
        naming: Naming,
        place: &mut P,
    ) -> Option<CapturedMut<'_, S>> {
        Some(naming.capture_mut(place.reach_mut()))
    }
}

/// Captures nothing.
pub struct Declining;

impl Declining {
    /// No capture.
    pub fn capture<P: ?Sized>(self, _place: &P) -> Option<Captured<'_, ()>> {
        None
    }

    /// No capture.
    pub fn capture_mut<P: ?Sized>(self, _: Naming, place: &mut P) -> Option<Captured<'_, ()>> {
        self.capture(place)
    }
}

/// Whether the current device runs kernels, and not the user's own Rust.
pub fn has_own_memory() -> bool {
    !crate::device::current().shares_host_memory()
}
