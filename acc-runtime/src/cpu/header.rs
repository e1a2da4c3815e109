//! A parallel loop's iterator with random access, so that a thread can start anywhere.

/// The items of an iterator, by position. The methods mirror those of `Iterator`.
pub trait Header: Sized {
    /// What the loop's pattern matches.
    type Item;

    /// The number of items, or `usize::MAX` if there are more.
    fn trips(&self) -> usize;

    /// # Safety
    /// `position` is below `trips`, and no item that borrows mutably is in use twice.
    unsafe fn item(&self, position: usize) -> Self::Item;

    #[inline]
    #[doc(hidden)]
    fn rev(self) -> Rev<Self> {
        Rev {
            trips: self.trips(),
            inner: self,
        }
    }

    #[inline]
    #[doc(hidden)]
    #[track_caller]
    fn step_by(self, step: usize) -> StepBy<Self> {
        assert!(step != 0, "the step of a loop must not be zero");
        StepBy { inner: self, step }
    }

    #[inline]
    #[doc(hidden)]
    fn skip(self, skipped: usize) -> Part<Self> {
        Part {
            trips: self.trips().saturating_sub(skipped),
            inner: self,
            skipped,
        }
    }

    #[inline]
    #[doc(hidden)]
    fn take(self, most: usize) -> Part<Self> {
        Part {
            trips: self.trips().min(most),
            inner: self,
            skipped: 0,
        }
    }

    #[inline]
    #[doc(hidden)]
    fn zip<B: Header>(self, other: B) -> Zip<Self, B> {
        Zip(self, other)
    }

    #[inline]
    #[doc(hidden)]
    fn enumerate(self) -> Zip<Positions, Self> {
        Zip(Positions, self)
    }

    #[inline]
    #[doc(hidden)]
    fn cloned(self) -> Cloned<Self> {
        Cloned(self)
    }

    #[inline]
    #[doc(hidden)]
    fn copied(self) -> Copied<Self> {
        Copied(self)
    }
}

/// Implements [`Header`] for an adaptor whose items come from distinct items of its parts.
macro_rules! adaptor {
    ([$($generics:tt)*] $type:ty => $item:ty, |$this:ident| $trips:expr, |$position:ident| $get:expr) => {
        impl<$($generics)*> Header for $type {
            type Item = $item;

            #[inline(always)]
            fn trips(&self) -> usize {
                let $this = self;
                $trips
            }

            #[inline(always)]
            unsafe fn item(&self, $position: usize) -> $item {
                let $this = self;
                // SAFETY: distinct positions below `trips` map to distinct ones within the parts.
                unsafe { $get }
            }
        }
    };
}

pub struct Rev<H> {
    inner: H,
    trips: usize,
}

adaptor!([H: Header] Rev<H> => H::Item,
    |this| this.trips,
    |position| this.inner.item(this.trips - 1 - position));

pub struct StepBy<H> {
    inner: H,
    step: usize,
}

adaptor!([H: Header] StepBy<H> => H::Item,
    |this| this.inner.trips().div_ceil(this.step),
    |position| this.inner.item(position * this.step));

pub struct Part<H> {
    inner: H,
    skipped: usize,
    trips: usize,
}

adaptor!([H: Header] Part<H> => H::Item,
    |this| this.trips,
    |position| this.inner.item(this.skipped + position));

pub struct Zip<A, B>(pub(super) A, pub(super) B);

adaptor!([A: Header, B: Header] Zip<A, B> => (A::Item, B::Item),
    |this| this.0.trips().min(this.1.trips()),
    |position| (this.0.item(position), this.1.item(position)));

pub struct Cloned<H>(H);

adaptor!(['a, T: Clone + 'a, H: Header<Item = &'a T>] Cloned<H> => T,
    |this| this.0.trips(),
    |position| this.0.item(position).clone());

pub struct Copied<H>(H);

adaptor!(['a, T: Copy + 'a, H: Header<Item = &'a T>] Copied<H> => T,
    |this| this.0.trips(),
    |position| *this.0.item(position));

/// `0..`.
pub struct Positions;

impl Header for Positions {
    type Item = usize;

    #[inline(always)]
    fn trips(&self) -> usize {
        usize::MAX
    }

    #[inline(always)]
    unsafe fn item(&self, position: usize) -> usize {
        position
    }
}
