//! The part of cuda.h that acc calls. `cust` links the library.
//!
//! Its own declarations return an enum that lacks the codes of newer drivers, and to receive one of
//! those would be undefined behaviour. Each function here is in every driver from CUDA 11 on, so
//! that a program starts on an old one and can say what is wrong.

use std::ffi::{c_char, c_int, c_uint, c_void};

/// `CUresult`.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Status(pub(super) c_uint);

impl Status {
    pub(super) const SUCCESS: Self = Self(0);
    pub(super) const INVALID_VALUE: Self = Self(1);
    pub(super) const OUT_OF_MEMORY: Self = Self(2);
    pub(super) const DEINITIALIZED: Self = Self(4);
    pub(super) const STUB_LIBRARY: Self = Self(34);
    pub(super) const DEVICE_UNAVAILABLE: Self = Self(46);
    pub(super) const NO_DEVICE: Self = Self(100);
    pub(super) const INVALID_DEVICE: Self = Self(101);
    pub(super) const NOT_READY: Self = Self(600);
    pub(super) const LAUNCH_TIMEOUT: Self = Self(702);
    pub(super) const COOPERATIVE_LAUNCH_TOO_LARGE: Self = Self(720);
    pub(super) const NOT_SUPPORTED: Self = Self(801);
    pub(super) const SYSTEM_NOT_READY: Self = Self(802);
    pub(super) const SYSTEM_DRIVER_MISMATCH: Self = Self(803);
    pub(super) const COMPAT_NOT_SUPPORTED: Self = Self(804);

    /// Whether the driver fails every later call of the process with it.
    pub(super) fn is_sticky(self) -> bool {
        matches!(
            self.0,
            214 | 220 | 226 | 700 | 702 | 709 | 710 | 714..=719 | 721 | 810 | 911 | 999
        )
    }
}

macro_rules! handles {
    ($($name:ident)*) => {$(
        /// An opaque pointer of the driver's, which any thread may use.
        #[repr(transparent)]
        #[derive(Clone, Copy, Default, PartialEq, Eq)]
        pub(super) struct $name(pub(super) usize);
    )*};
}

handles!(Context Module Function Stream Event Graph GraphNode GraphExec);

pub(super) const STREAM_LEGACY: Stream = Stream(1);
pub(super) const STREAM_PER_THREAD: Stream = Stream(2);
pub(super) const STREAM_NON_BLOCKING: c_uint = 1;
pub(super) const EVENT_DISABLE_TIMING: c_uint = 2;
pub(super) const MEMHOSTALLOC_DEVICEMAP: c_uint = 2;
pub(super) const LIMIT_STACK_SIZE: c_uint = 0;
pub(super) const FUNCTION_MAX_DYNAMIC_SHARED_BYTES: c_uint = 8;

/// `CUdevice_attribute`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) enum Attribute {
    Multiprocessors = 16,
    ThreadsPerMultiprocessor = 39,
    CapabilityMajor = 75,
    CapabilityMinor = 76,
    SharedBytesPerBlockOptIn = 97,
}

/// The list that gives a kernel all its parameters as one run of bytes.
#[repr(C)]
pub(super) struct Extra<'a>(usize, *const u8, usize, &'a usize, usize);

impl<'a> Extra<'a> {
    /// `bytes` is the length of `params`.
    pub(super) fn new(params: &'a [u8], bytes: &'a usize) -> Self {
        let (buffer_pointer, buffer_size, end) = (1, 2, 0);
        Self(buffer_pointer, params.as_ptr(), buffer_size, bytes, end)
    }
}

/// `CUDA_KERNEL_NODE_PARAMS_v1`.
#[repr(C)]
pub(super) struct KernelNode<'a> {
    pub(super) function: Function,
    pub(super) grid: [c_uint; 3],
    pub(super) block: [c_uint; 3],
    pub(super) shared_bytes: c_uint,
    pub(super) each_param: *const *const u8,
    pub(super) extra: &'a Extra<'a>,
}

/// One side of a [`Copy2d`].
#[repr(C)]
pub(super) struct Side {
    corner: [usize; 2],
    memory_type: c_uint,
    host: usize,
    device: u64,
    array: usize,
    pitch: usize,
}

impl Side {
    /// Memory of the host or of a GPU, which the driver tells apart by the address.
    pub(super) fn new(address: u64, pitch: usize) -> Self {
        const UNIFIED: c_uint = 4;
        Self {
            corner: [0; 2],
            memory_type: UNIFIED,
            host: 0,
            device: address,
            array: 0,
            pitch,
        }
    }
}

/// `CUDA_MEMCPY2D`.
#[repr(C)]
pub(super) struct Copy2d {
    pub(super) from: Side,
    pub(super) to: Side,
    pub(super) width: usize,
    pub(super) height: usize,
}

#[rustfmt::skip]
unsafe extern "system" {
    pub(super) fn cuInit(flags: c_uint) -> Status;
    pub(super) fn cuDriverGetVersion(version: *mut c_int) -> Status;
    pub(super) fn cuGetErrorName(error: Status, name: *mut *const c_char) -> Status;

    pub(super) fn cuDeviceGetCount(count: *mut c_int) -> Status;
    pub(super) fn cuDeviceGet(device: *mut c_int, ordinal: c_int) -> Status;
    pub(super) fn cuDeviceGetAttribute(value: *mut c_int, which: Attribute, device: c_int) -> Status;
    pub(super) fn cuDeviceGetName(name: *mut u8, bytes: c_int, device: c_int) -> Status;
    pub(super) fn cuDeviceTotalMem_v2(bytes: *mut usize, device: c_int) -> Status;
    pub(super) fn cuDevicePrimaryCtxRetain(context: *mut Context, device: c_int) -> Status;

    pub(super) fn cuCtxGetCurrent(context: *mut Context) -> Status;
    pub(super) fn cuCtxSetCurrent(context: Context) -> Status;
    pub(super) fn cuCtxGetLimit(value: *mut usize, limit: c_uint) -> Status;
    pub(super) fn cuCtxSetLimit(limit: c_uint, value: usize) -> Status;
    pub(super) fn cuCtxEnablePeerAccess(peer: Context, flags: c_uint) -> Status;

    pub(super) fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize) -> Status;
    pub(super) fn cuMemAlloc_v2(address: *mut u64, bytes: usize) -> Status;
    pub(super) fn cuMemFree_v2(address: u64) -> Status;
    pub(super) fn cuMemHostAlloc(address: *mut *mut c_void, bytes: usize, flags: c_uint) -> Status;
    pub(super) fn cuMemFreeHost(address: *mut c_void) -> Status;
    pub(super) fn cuMemsetD8Async(at: u64, value: u8, bytes: usize, stream: Stream) -> Status;
    pub(super) fn cuMemcpyHtoDAsync_v2(to: u64, from: *const u8, bytes: usize, stream: Stream) -> Status;
    pub(super) fn cuMemcpyDtoHAsync_v2(to: *mut u8, from: u64, bytes: usize, stream: Stream) -> Status;
    pub(super) fn cuMemcpyDtoDAsync_v2(to: u64, from: u64, bytes: usize, stream: Stream) -> Status;
    pub(super) fn cuMemcpy2DAsync_v2(copy: &Copy2d, stream: Stream) -> Status;
    pub(super) fn cuMemcpyPeerAsync(
        to: u64, own: Context, from: u64, peer: Context, bytes: usize, stream: Stream,
    ) -> Status;

    pub(super) fn cuStreamCreate(stream: *mut Stream, flags: c_uint) -> Status;
    pub(super) fn cuStreamDestroy_v2(stream: Stream) -> Status;
    pub(super) fn cuStreamQuery(stream: Stream) -> Status;
    pub(super) fn cuStreamSynchronize(stream: Stream) -> Status;
    pub(super) fn cuStreamWaitEvent(stream: Stream, event: Event, flags: c_uint) -> Status;

    pub(super) fn cuEventCreate(event: *mut Event, flags: c_uint) -> Status;
    pub(super) fn cuEventDestroy_v2(event: Event) -> Status;
    pub(super) fn cuEventRecord(event: Event, stream: Stream) -> Status;
    pub(super) fn cuEventQuery(event: Event) -> Status;
    pub(super) fn cuEventSynchronize(event: Event) -> Status;
    pub(super) fn cuEventElapsedTime(milliseconds: *mut f32, start: Event, end: Event) -> Status;

    pub(super) fn cuModuleLoadData(module: *mut Module, code: *const u8) -> Status;
    pub(super) fn cuModuleGetFunction(function: *mut Function, module: Module, name: *const c_char) -> Status;
    pub(super) fn cuFuncSetAttribute(function: Function, which: c_uint, value: c_int) -> Status;
    pub(super) fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks: *mut c_int, function: Function, threads: c_int, shared_bytes: usize,
    ) -> Status;
    pub(super) fn cuLaunchCooperativeKernel(
        function: Function,
        grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
        block_x: c_uint, block_y: c_uint, block_z: c_uint,
        shared_bytes: c_uint, stream: Stream, each_param: *const *const u8,
    ) -> Status;
    pub(super) fn cuLaunchKernel(
        function: Function,
        grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
        block_x: c_uint, block_y: c_uint, block_z: c_uint,
        shared_bytes: c_uint, stream: Stream, each_param: *const *const u8, extra: &Extra<'_>,
    ) -> Status;

    pub(super) fn cuGraphCreate(graph: *mut Graph, flags: c_uint) -> Status;
    pub(super) fn cuGraphDestroy(graph: Graph) -> Status;
    pub(super) fn cuGraphAddKernelNode(
        node: *mut GraphNode, graph: Graph, after: *const GraphNode, count: usize, params: &KernelNode<'_>,
    ) -> Status;
    pub(super) fn cuGraphInstantiate_v2(
        exec: *mut GraphExec, graph: Graph, failed: *mut GraphNode, log: *mut u8, log_bytes: usize,
    ) -> Status;
    pub(super) fn cuGraphExecKernelNodeSetParams(exec: GraphExec, node: GraphNode, params: &KernelNode<'_>) -> Status;
    pub(super) fn cuGraphExecDestroy(exec: GraphExec) -> Status;
    pub(super) fn cuGraphLaunch(exec: GraphExec, stream: Stream) -> Status;
}
