//! The stacks of the threads that acc starts.

use acc_kernels::typed::Kernel;

/// The stack of a worker. Private arrays that fit the main thread's stack must fit here too, and
/// pages that are never touched cost nothing.
pub(crate) const WORKER_STACK_BYTES: usize = 64 << 20;

/// The kernel compiler recurses as deep as the user's code nests. Untouched stack costs nothing.
const COMPILER_STACK_BYTES: usize = 512 << 20;

/// A kernel with more registers than this may nest deeply enough to need a stack of its own.
const SMALL_KERNEL: usize = 400;

/// Runs `work`, which walks `kernel`, where the stack is deep enough for that.
pub(crate) fn within_stack<R: Send>(kernel: &Kernel, work: impl FnOnce() -> R + Send) -> R {
    match kernel.registers.len() > SMALL_KERNEL {
        true => with_deep_stack(work),
        false => work(),
    }
}

/// Runs `work` where deep recursion is safe, or here if no thread can start.
pub(crate) fn with_deep_stack<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    let mut work = Some(work);
    let outcome = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(COMPILER_STACK_BYTES);
        thread
            .spawn_scoped(scope, || work.take().map(|work| work()))
            .map(|it| it.join())
    });
    match (outcome, work) {
        (Ok(Ok(Some(result))), _) => result,
        (Ok(Err(panic)), _) => std::panic::resume_unwind(panic),
        (_, work) => work.expect("the work has not run")(),
    }
}
