//! A directive, and its kernel for each choice of the function's type parameters.

use super::{SiteKernel, SiteKernels};
use crate::site::Site;
use crate::typing::Description;
use std::any::TypeId;
use std::sync::OnceLock;

/// The static that each launch in the user's source has.
pub struct LaunchSite {
    site: Site,
    contract: bool,
    first: OnceLock<Box<Entry>>,
}

/// A list that only grows, so finding an entry takes no lock.
struct Entry {
    key: TypeId,
    kernel: SiteKernels,
    next: OnceLock<Box<Entry>>,
}

impl LaunchSite {
    /// `contract` is the clause `fma`.
    pub const fn new(site: Site, contract: bool) -> Self {
        Self {
            site,
            contract,
            first: OnceLock::new(),
        }
    }

    /// The kernel that was added with a key of this type.
    #[inline]
    pub fn find<K>(&self, _key: &K) -> Option<&SiteKernels> {
        let mut entries = std::iter::successors(self.first.get(), |entry| entry.next.get());
        entries
            .find(|entry| entry.key == typeid::of::<K>())
            .map(|entry| &entry.kernel)
    }

    /// Adds the kernel for a key of this type, unless another thread just has.
    pub fn add<K>(&self, _key: &K, description: Description) -> &SiteKernels {
        self.append(typeid::of::<K>(), description)
    }

    fn append(&self, key: TypeId, description: Description) -> &SiteKernels {
        let mut link = &self.first;
        loop {
            let entry = link.get_or_init(|| {
                let (site, contract) = (self.site, self.contract);
                let new = move |description| SiteKernel::new(site, contract, description);
                let kernel = SiteKernels::new(site, description.clone(), new);
                Box::new(Entry {
                    key,
                    kernel,
                    next: OnceLock::new(),
                })
            });
            if entry.key == key {
                return &entry.kernel;
            }
            link = &entry.next;
        }
    }
}
