//! What a sort under `kernels` calls, once its keys are in an array.

mod radix;

pub use crate::__private::sort::scratch;
use crate::__private::sort::{AsPrimitive, is_on_cpu, on_cpu, on_host};
use crate::{DeviceType, Managed};
use std::ops::Deref;

type Array<T> = Managed<Vec<T>>;

/// Keys to sort. Method resolution finds the radix sort for integers, and else the host's.
pub struct Keys<K: DeviceType>(AnyKeys<K>);

/// Keys of any type.
pub struct AnyKeys<K: DeviceType>(std::cell::Cell<Option<Array<K>>>);

impl<K: DeviceType> From<Array<K>> for Keys<K> {
    fn from(keys: Array<K>) -> Self {
        Self(AnyKeys(Some(keys).into()))
    }
}

impl<K: DeviceType> Deref for Keys<K> {
    type Target = AnyKeys<K>;

    fn deref(&self) -> &AnyKeys<K> {
        &self.0
    }
}

impl<K: DeviceType + Ord + AsPrimitive<u64>> Keys<K> {
    fn is_for_radix() -> bool {
        !is_on_cpu() && size_of::<K>() <= size_of::<u64>()
    }

    /// The keys in order.
    pub fn sorted(&self) -> Array<K> {
        match Self::is_for_radix() {
            true => radix::sort::<K, false>(self.take()).0,
            false => self.sorted_on_host(true),
        }
    }

    /// For each place in the order, where its key is now.
    pub fn order(&self) -> Array<u32> {
        match Self::is_for_radix() {
            true => radix::sort::<K, true>(self.take()).1,
            false => self.0.order(),
        }
    }
}

impl<K: DeviceType + Ord> AnyKeys<K> {
    fn take(&self) -> Array<K> {
        let keys = self.0.take().expect("keys are sorted once");
        assert!(
            u32::try_from(keys.len()).is_ok(),
            "acc: a sort under `kernels` takes fewer than 2^32 elements"
        );
        keys
    }

    /// As [`Keys::sorted`].
    pub fn sorted(&self) -> Array<K> {
        self.sorted_on_host(false)
    }

    fn sorted_on_host(&self, alike_if_equal: bool) -> Array<K> {
        on_host(self.take(), |mut keys| {
            on_cpu(&mut keys, alike_if_equal);
            keys
        })
    }

    /// As [`Keys::order`].
    pub fn order(&self) -> Array<u32> {
        on_host(self.take(), |keys| {
            let mut pairs: Vec<(K, u32)> = keys.into_iter().zip(0..).collect();
            on_cpu(&mut pairs, true);
            pairs.into_iter().map(|(_, place)| place).collect()
        })
    }
}
