//! Loaded kernels, and graphs of their launches.

use super::Nvidia;
use super::failure::output;
use super::sys::{self, Context, Extra, KernelNode, Status};
use crate::device::gpu::{Graph, Launch};
use acc_kernels::typed::Location;
use std::ffi::CStr;
use std::ptr::{null, null_mut};
use std::sync::Mutex;

pub(super) struct Loaded {
    raw: sys::Function,
    pub(super) location: Location,
    /// The dynamic shared memory that the driver has been asked to allow it.
    shared_bytes: Mutex<u32>,
}

impl Loaded {
    /// # Safety
    /// `code` is a whole cubin, or PTX with its NUL, and a context is current.
    pub(super) unsafe fn new(
        code: &[u8],
        entry: &CStr,
        location: Location,
    ) -> Result<Self, Status> {
        // SAFETY: each call writes its handle, and the caller vouches for the rest.
        let raw = unsafe {
            let module = output(|it| sys::cuModuleLoadData(it, code.as_ptr()))?;
            output(|it| sys::cuModuleGetFunction(it, module, entry.as_ptr()))?
        };
        Ok(Self {
            raw,
            location,
            shared_bytes: Mutex::new(0),
        })
    }

    /// A refusal shows when the kernel is launched.
    fn allow_shared(&self, bytes: u32) {
        let mut allowed = crate::mutex::lock(&self.shared_bytes);
        if *allowed < bytes {
            *allowed = bytes;
            let which = sys::FUNCTION_MAX_DYNAMIC_SHARED_BYTES;
            // SAFETY: the function is never unloaded.
            unsafe { sys::cuFuncSetAttribute(self.raw, which, bytes as i32) };
        }
    }
}

impl Launch<'_, Nvidia> {
    /// Calls `call` with the driver's description of the launch.
    pub(super) fn with_node<R>(&self, call: impl FnOnce(&KernelNode<'_>) -> R) -> R {
        if self.grid.shared_bytes > 0 {
            self.function.allow_shared(self.grid.shared_bytes);
        }
        call(&KernelNode {
            function: self.function.raw,
            grid: [self.grid.blocks, 1, 1],
            block: [self.grid.threads, 1, 1],
            shared_bytes: self.grid.shared_bytes,
            each_param: null(),
            extra: &Extra::new(self.params, &self.params.len()),
        })
    }
}

pub(super) struct CudaGraph {
    context: Context,
    /// Kept, since updates name its nodes.
    template: sys::Graph,
    nodes: Vec<sys::GraphNode>,
    /// Null until it is built.
    pub(super) executable: sys::GraphExec,
    /// Its loops, each once.
    pub(super) loops: Vec<Location>,
}

impl Graph<Nvidia> for CudaGraph {
    fn new<'a>(
        device: &Nvidia,
        launches: impl Iterator<Item = Launch<'a, Nvidia>>,
    ) -> Option<Self> {
        device.context.enter();
        let mut graph = Self {
            context: device.context,
            // SAFETY: the call writes the handle.
            template: unsafe { output(|it| sys::cuGraphCreate(it, 0)) }.ok()?,
            nodes: Vec::new(),
            executable: sys::GraphExec::default(),
            loops: Vec::new(),
        };
        let template = graph.template;
        for launch in launches {
            let after = graph.nodes.last().map_or(&[][..], std::slice::from_ref);
            let (after, count) = (
                after.first().map_or(null(), std::ptr::from_ref),
                after.len(),
            );
            // SAFETY: the handles are live, and the driver copies the parameters. Nothing runs yet.
            let node = launch.with_node(|params| unsafe {
                output(|it| sys::cuGraphAddKernelNode(it, template, after, count, params))
            });
            graph.nodes.push(node.ok()?);
            graph.loops.retain(|it| *it != launch.function.location);
            graph.loops.push(launch.function.location);
        }
        // SAFETY: the template is live, the call writes the handle, and the log is optional.
        let executable = unsafe {
            output(|it| sys::cuGraphInstantiate_v2(it, template, null_mut(), null_mut(), 0))
        };
        graph.executable = executable.ok()?;
        Some(graph)
    }

    fn update(&mut self, position: usize, launch: Launch<'_, Nvidia>) -> bool {
        self.context.enter();
        // SAFETY: the handles are live, and the driver copies the parameters. Replays that are
        // already queued keep theirs.
        let status = launch.with_node(|params| unsafe {
            sys::cuGraphExecKernelNodeSetParams(self.executable, self.nodes[position], params)
        });
        status == Status::SUCCESS
    }
}

impl Drop for CudaGraph {
    fn drop(&mut self) {
        self.context.enter();
        // SAFETY: the handles are live, and the driver lets queued replays end first.
        unsafe {
            if self.executable != sys::GraphExec::default() {
                sys::cuGraphExecDestroy(self.executable);
            }
            sys::cuGraphDestroy(self.template);
        }
    }
}
