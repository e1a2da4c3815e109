//! A shared handle on one array's books.

use super::books::Books;
use super::part::{Layout, Part};
use super::ranges::{Addresses, EVERYTHING};
use crate::device::KernelPanic;
use crate::mutex::lock;
use crate::site::Site;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

const HOST_IS_BEHIND: u8 = 1;
const DEVICE_HAS_VALUES: u8 = 2;
const KNOWS_EXTENT: u8 = 4;

/// The device copy of an array in a data region, of a `Managed` value or of a global.
#[derive(Clone, Default)]
pub struct Mirror(Arc<Shared>);

#[derive(Default)]
struct Shared {
    books: Mutex<Books>,
    /// A digest of the books, so that host code with nothing to transfer takes no lock.
    digest: AtomicU8,
    /// `exit_data!` has taken it off the device, or its region has ended.
    absent: AtomicBool,
    /// It keeps its clause's name, and does not take each kernel's.
    named_by_clause: bool,
    layout: Layout,
}

/// Locked books. A failure such as a lack of memory unwinds only while they are consistent.
struct Open<'a>(MutexGuard<'a, Books>, &'a AtomicU8);

impl Drop for Open<'_> {
    fn drop(&mut self) {
        let digest = u8::from(self.0.host_is_behind()) * HOST_IS_BEHIND
            + u8::from(self.0.device_has_values()) * DEVICE_HAS_VALUES
            + u8::from(self.0.knows_extent()) * KNOWS_EXTENT;
        self.1.store(digest, Ordering::Release);
    }
}

/// Raises a kernel's panic on the host, unless another is already unwinding.
#[inline]
pub(crate) fn raise(panic: Option<KernelPanic>) {
    if let Some(KernelPanic(message)) = panic.filter(|_| !std::thread::panicking()) {
        panic!("{message}");
    }
}

impl Mirror {
    /// `name` is that of a clause.
    pub(crate) fn new(name: Option<&str>, layout: Layout, element_bytes: usize) -> Self {
        let mut books = Books::default();
        name.unwrap_or_default().clone_into(&mut books.name);
        books.stride = (layout.has_ranges() && element_bytes > 0).then_some(element_bytes);
        Self(Arc::new(Shared {
            books: Mutex::new(books),
            named_by_clause: name.is_some(),
            layout,
            ..Shared::default()
        }))
    }

    /// Edits the books, and then raises the panic of any kernel that this waited for.
    #[inline]
    pub(super) fn edit<R>(&self, edit: impl FnOnce(&mut Books) -> R) -> R {
        let mut open = self.open();
        let (result, panic) = (edit(&mut open.0), open.0.take_panic());
        drop(open);
        raise(panic);
        result
    }

    /// Edits the books on behalf of a directive that calls the array `name`.
    pub(super) fn edit_as<R>(&self, name: &str, edit: impl FnOnce(&mut Books) -> R) -> R {
        self.edit(|books| {
            if !self.0.named_by_clause && books.name != name {
                name.clone_into(&mut books.name);
            }
            edit(books)
        })
    }

    fn open(&self) -> Open<'_> {
        let books = lock(&self.0.books);
        Open(books, &self.0.digest)
    }

    pub(super) fn layout(&self) -> Layout {
        self.0.layout
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn is_present(&self) -> bool {
        !self.0.absent.load(Ordering::Relaxed)
    }

    pub(super) fn set_present(&self, present: bool) {
        self.0.absent.store(!present, Ordering::Relaxed);
    }

    /// Prepares for host code that reads `part` of the array, or of a `window` on it, and that
    /// changes it if `writes`.
    #[inline]
    pub(crate) fn use_on_host(
        &self,
        part: &Part,
        window: Option<&Addresses>,
        writes: bool,
        site: Site,
    ) {
        let concerns = match (writes, part, window) {
            (false, ..) => HOST_IS_BEHIND,
            (true, Part::Whole, None) => DEVICE_HAS_VALUES | KNOWS_EXTENT,
            (true, ..) => DEVICE_HAS_VALUES,
        };
        if self.0.digest.load(Ordering::Acquire) & concerns != 0 {
            self.edit(|books| books.use_on_host(part, window, writes, site));
        }
    }

    /// Prepares for host code that replaces all of the array.
    pub(crate) fn discard(&self, site: Site) {
        self.edit(|books| {
            books.discard(&EVERYTHING);
            books.use_on_host(&Part::Whole, None, true, site);
        });
    }

    /// Frees the device copy, newer values and all.
    pub(crate) fn release(&self) {
        self.set_present(false);
        self.edit(Books::release);
    }

    /// Exchanges the books of two arrays that lie in, or hang from, two values about to be swapped.
    pub(super) fn swap(&self, here: &Addresses, other: &Self, there: &Addresses) {
        let (mut first, mut second) = (self.open(), other.open());
        let (ours, theirs) = (&mut *first.0, &mut *second.0);
        ours.follow_move(here, there.start);
        theirs.follow_move(there, here.start);
        std::mem::swap(ours, theirs);
        std::mem::swap(&mut ours.name, &mut theirs.name);
    }
}
