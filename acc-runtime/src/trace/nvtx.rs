//! NVTX ranges, which a profiler shows on its timeline.
//!
//! NVTX has no library to link. A profiler names its own in `NVTX_INJECTION64_PATH`, and that fills
//! tables of functions which the program holds. The numbers here are those of nvToolsExt.h, version 3.

use crate::settings;
use libloading::Library;
use std::ffi::{CString, c_char, c_int, c_uint, c_void};
use std::ptr::{from_ref, null, null_mut};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicPtr, Ordering::Acquire};

type Slot = AtomicPtr<c_void>;
type Push = unsafe extern "system" fn(*const c_char) -> c_int;
type Pop = unsafe extern "system" fn() -> c_int;

/// The size of each module's table, from module 1 on. Entry 0 of a table is unused.
const TABLE_SIZES: [usize; 6] = [16, 9, 15, 7, 16, 7];
const RANGE_PUSH: usize = 9;
const RANGE_POP: usize = 11;

static SLOTS: [[Slot; 16]; 6] = [const { [const { Slot::new(null_mut()) }; 16] }; 6];

/// For each module, the address of each of its slots, between two nulls.
static TABLES: LazyLock<[Vec<Option<&Slot>>; 6]> = LazyLock::new(|| {
    std::array::from_fn(|module| {
        let slots = SLOTS[module][1..TABLE_SIZES[module]].iter().map(Some);
        [None].into_iter().chain(slots).chain([None]).collect()
    })
});

/// `NvtxExportTableCallbacks`.
#[repr(C)]
struct Callbacks {
    bytes: usize,
    table: unsafe extern "system" fn(c_uint, *mut *const Option<&Slot>, *mut c_uint) -> c_int,
}

/// `NvtxExportTableVersionInfo`.
#[repr(C)]
struct Version {
    bytes: usize,
    version: u32,
    reserved: u32,
    hear_profilers: extern "system" fn(u32),
}

extern "system" fn export(id: u32) -> *const c_void {
    extern "system" fn ignore(_: u32) {}
    static CALLBACKS: Callbacks = Callbacks {
        bytes: size_of::<Callbacks>(),
        table,
    };
    static VERSION: Version = Version {
        bytes: size_of::<Version>(),
        version: 3,
        reserved: 0,
        hear_profilers: ignore,
    };
    match id {
        1 => from_ref(&CALLBACKS).cast(),
        3 => from_ref(&VERSION).cast(),
        _ => null(),
    }
}

/// # Safety
/// Each pointer is null or writable.
unsafe extern "system" fn table(
    module: c_uint,
    start: *mut *const Option<&Slot>,
    size: *mut c_uint,
) -> c_int {
    let Some(table) = TABLES.get((module as usize).wrapping_sub(1)) else {
        return 0;
    };
    // SAFETY: the caller's promise.
    let (start, size) = unsafe { (start.as_mut(), size.as_mut()) };
    start.into_iter().for_each(|it| *it = table.as_ptr());
    size.into_iter()
        .for_each(|it| *it = table.len() as c_uint - 1);
    1
}

static PROFILER: LazyLock<Option<(Push, Pop)>> = LazyLock::new(|| {
    type Attach = unsafe extern "system" fn(extern "system" fn(u32) -> *const c_void) -> c_int;
    let path = settings::path("NVTX_INJECTION64_PATH")?;
    let slot = |id: usize| Some(SLOTS[0][id].load(Acquire)).filter(|it| !it.is_null());
    // SAFETY: the user has named the library as a profiler's, and it is never unloaded. The types
    // are those of NVTX.
    unsafe {
        let library = Box::leak(Box::new(Library::new(&path).ok()?));
        let attach = library.get::<Attach>("InitializeInjectionNvtx2").ok()?;
        (attach(export) != 0).then_some(())?;
        Some((
            std::mem::transmute::<*mut c_void, Push>(slot(RANGE_PUSH)?),
            std::mem::transmute::<*mut c_void, Pop>(slot(RANGE_POP)?),
        ))
    }
});

pub(super) fn is_attached() -> bool {
    PROFILER.is_some()
}

/// A range of this thread, which ends when this is dropped.
pub(crate) struct Range(Pop);

impl Range {
    pub(super) fn begin(name: impl FnOnce() -> String) -> Option<Self> {
        let (push, pop) = (*PROFILER)?;
        let name = CString::new(name()).ok()?;
        // SAFETY: the profiler copies the string.
        unsafe { push(name.as_ptr()) };
        Some(Self(pop))
    }
}

impl Drop for Range {
    fn drop(&mut self) {
        // SAFETY: it takes nothing.
        unsafe { (self.0)() };
    }
}
