//! Runs a grid: block after block, with a fiber for each thread where threads wait for each other.

use super::memory::POISON;
use acc_kernels::schedule::{SHARED_BYTES, WARP};
use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};

/// Room for a kernel's own frame, without recursion. Only what is used takes memory.
const STACK_BYTES: usize = 1 << 20;

/// The mask that stands for the whole block.
const BLOCK: u32 = 0;

/// The lane that stands for a vote.
const ANY: u32 = u32::MAX;

pub(super) type Entry = unsafe extern "C" fn(*const Thread, *const u128);

#[derive(Clone, Copy)]
pub(super) struct Function {
    pub(super) entry: Entry,
    pub(super) synchronizes: bool,
    pub(super) recursion_bytes: usize,
}

/// `acc_thread` in cuda.h, and then what only this file needs.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Thread {
    thread: u32,
    block: u32,
    blocks: u32,
    shared: *mut u128,
    meet: unsafe extern "C" fn(*const Thread, u32, u32, u64) -> u64,
    yielder: *const Yielder<u64, Meeting>,
}

/// A thread's arrival at a barrier, a vote or a shuffle.
#[derive(Clone, Copy, Default)]
struct Meeting {
    /// The lanes of its warp that take part.
    mask: u32,
    /// The lane whose value it wants.
    from: u32,
    value: u64,
}

/// # Safety
/// `thread` is the running fiber's.
unsafe extern "C" fn meet(thread: *const Thread, mask: u32, from: u32, value: u64) -> u64 {
    // SAFETY: a kernel that meets runs in a fiber, which sets `yielder` and outlives the kernel.
    unsafe { &*(*thread).yielder }.suspend(Meeting { mask, from, value })
}

/// What is kept from one launch to the next.
pub(super) struct Processor {
    stacks: Vec<DefaultStack>,
    stack_bytes: usize,
}

impl Processor {
    pub(super) const fn new() -> Self {
        Self {
            stacks: Vec::new(),
            stack_bytes: STACK_BYTES,
        }
    }

    /// # Safety
    /// `params` suit `function`, and the memory that they name is live.
    pub(super) unsafe fn run(
        &mut self,
        function: Function,
        blocks: u32,
        threads: u32,
        params: &[u128],
    ) {
        let stack_bytes = STACK_BYTES.saturating_add(function.recursion_bytes);
        if stack_bytes > self.stack_bytes {
            (self.stacks, self.stack_bytes) = (Vec::new(), stack_bytes);
        }
        let mut shared = vec![0u128; SHARED_BYTES as usize / 16];
        let first = Thread {
            thread: 0,
            block: 0,
            blocks,
            shared: shared.as_mut_ptr(),
            meet,
            yielder: std::ptr::null(),
        };
        let params = params.as_ptr();
        // SAFETY: the caller vouches for the parameters, and `thread` outlives the call.
        let run = move |thread: Thread| unsafe { (function.entry)(&raw const thread, params) };
        if !function.synchronizes {
            let mut stack = self.stack();
            corosensei::on_stack(&mut stack, || {
                for block in 0..blocks {
                    (0..threads).for_each(|thread| {
                        run(Thread {
                            thread,
                            block,
                            ..first
                        })
                    });
                }
            });
            return self.stacks.push(stack);
        }
        for block in 0..blocks {
            // SAFETY: the pointer is to `shared`, which is that large.
            unsafe {
                first
                    .shared
                    .cast::<u8>()
                    .write_bytes(POISON, SHARED_BYTES as usize)
            };
            let fibers = (0..threads).map(|thread| {
                Coroutine::with_stack(self.stack(), move |yielder: &Yielder<_, _>, _| {
                    run(Thread {
                        thread,
                        block,
                        yielder,
                        ..first
                    });
                })
            });
            let mut fibers: Vec<_> = fibers.collect();
            // A missing barrier shows in only one of the two orders.
            interleave(&mut fibers, block % 2 == 1);
            if !fibers.iter().all(Coroutine::done) {
                // Dropping them would unwind through the kernel's frames.
                std::mem::forget(fibers);
                panic!(
                    "acc: a kernel's threads wait for each other forever, which is a bug in acc"
                );
            }
            self.stacks
                .extend(fibers.into_iter().map(Coroutine::into_stack));
        }
    }

    fn stack(&mut self) -> DefaultStack {
        self.stacks.pop().unwrap_or_else(|| {
            DefaultStack::new(self.stack_bytes).unwrap_or_else(|error| {
                panic!("acc: the emulator has no room for a stack ({error}): lower ACC_STACK_BYTES")
            })
        })
    }
}

/// Runs a block's threads until each has ended, or waits for one that will never come.
fn interleave(fibers: &mut [Coroutine<u64, Meeting, ()>], backwards: bool) {
    const LANES: usize = WARP as usize;
    let threads = fibers.len();
    let mut meetings = vec![Meeting::default(); threads];
    // How many have arrived: for the block, and for the group of each size at each first lane.
    let (mut at_block, mut at_group) = (0, vec![[0; 6]; threads]);
    let mut ready: Vec<(usize, u64)> = Vec::with_capacity(threads);
    let order = |group: std::ops::Range<usize>, k| match backwards {
        true => group.start + k,
        false => group.end - 1 - k,
    };
    ready.extend((0..threads).map(|k| (order(0..threads, k), 0)));
    while let Some((thread, answer)) = ready.pop() {
        let CoroutineResult::Yield(meeting) = fibers[thread].resume(answer) else {
            continue;
        };
        meetings[thread] = meeting;
        let warp = thread / LANES * LANES;
        let (group, arrived) = match meeting.mask {
            BLOCK => (0..threads, &mut at_block),
            mask => {
                let (first, size) = (warp + mask.trailing_zeros() as usize, mask.count_ones());
                (
                    first..first + size as usize,
                    &mut at_group[first][size.ilog2() as usize],
                )
            }
        };
        *arrived += 1;
        if *arrived < group.len() {
            continue;
        }
        *arrived = 0;
        let any = meetings[group.clone()].iter().any(|it| it.value != 0);
        for k in 0..group.len() {
            let member = order(group.clone(), k);
            let answer = match meetings[member].from {
                ANY => any.into(),
                from if group.contains(&(warp + from as usize)) => {
                    meetings[warp + from as usize].value
                }
                _ => u64::from_ne_bytes([POISON; 8]),
            };
            ready.push((member, answer));
        }
    }
}
