//! Runs a grid: block after block, with a fiber for each thread where threads wait for each other.
//! The blocks of a cooperative grid take turns instead.

use super::memory::POISON;
use crate::device::gpu::Grid;
use acc_kernels::gpu::{STATIC_SHARED_BYTES as SHARED_BYTES, WARP};
use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};
use std::ops::Range;

/// Room for a kernel's own frame, without recursion. Only what is used takes memory.
const STACK_BYTES: usize = 1 << 20;

/// The mask that stands for the whole block.
const BLOCK: u32 = 0;

/// The lane that stands for a vote.
const VOTE: u32 = u32::MAX;

/// The lane that stands for a thread that spins until another block has done something.
const OTHER_BLOCKS: u32 = u32::MAX - 1;

/// The blocks that can run at once. It is odd, so that it divides few loops.
const RESIDENT_BLOCKS: u32 = 3;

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
    pub(super) unsafe fn run(&mut self, function: Function, grid: Grid, params: &[u128]) {
        let stack_bytes = STACK_BYTES.saturating_add(function.recursion_bytes);
        if stack_bytes > self.stack_bytes {
            (self.stacks, self.stack_bytes) = (Vec::new(), stack_bytes);
        }
        let (blocks, at_once) = match grid.is_cooperative {
            true => (grid.blocks.min(RESIDENT_BLOCKS), RESIDENT_BLOCKS as usize),
            false => (grid.blocks, 1),
        };
        let shared_words = (SHARED_BYTES as usize)
            .max(grid.shared_bytes as usize)
            .div_ceil(16);
        let mut shared = vec![vec![0u128; shared_words]; at_once];
        let params = params.as_ptr();
        let run = move |thread, block, shared, yielder| {
            let thread = Thread {
                thread,
                block,
                blocks,
                shared,
                meet,
                yielder,
            };
            // SAFETY: the caller vouches for the parameters, and `thread` outlives the call.
            unsafe { (function.entry)(&raw const thread, params) }
        };
        if !function.synchronizes && !grid.is_cooperative {
            let (mut stack, shared) = (self.stack(), shared[0].as_mut_ptr());
            corosensei::on_stack(&mut stack, || {
                for block in 0..blocks {
                    (0..grid.threads)
                        .for_each(|thread| run(thread, block, shared, std::ptr::null()));
                }
            });
            return self.stacks.push(stack);
        }
        for first in (0..blocks).step_by(at_once) {
            let resident = (first..blocks).zip(&mut shared).map(|(block, shared)| {
                shared.fill(u128::from_ne_bytes([POISON; 16]));
                let shared = shared.as_mut_ptr();
                let fibers = (0..grid.threads).map(|thread| {
                    let body =
                        move |yielder: &Yielder<_, _>, _| run(thread, block, shared, yielder);
                    Coroutine::with_stack(self.stack(), body)
                });
                // A missing barrier shows in only one of the two orders.
                Block::new(fibers.collect(), block % 2 == 1)
            });
            let mut resident: Vec<_> = resident.collect();
            while resident.iter().any(|it| !it.ready.is_empty()) {
                resident.iter_mut().for_each(Block::advance);
            }
            let fibers: Vec<_> = resident.into_iter().flat_map(|it| it.fibers).collect();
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

/// The threads of a block that has started.
struct Block {
    fibers: Vec<Coroutine<u64, Meeting, ()>>,
    backwards: bool,
    meetings: Vec<Meeting>,
    /// How many have arrived: for the block, and for the group of each size at each first lane.
    at_block: usize,
    at_group: Vec<[usize; 6]>,
    /// Those that can go on, each with the answer that it gets, the next last.
    ready: Vec<(usize, u64)>,
}

impl Block {
    fn new(fibers: Vec<Coroutine<u64, Meeting, ()>>, backwards: bool) -> Self {
        let threads = fibers.len();
        Self {
            fibers,
            backwards,
            meetings: vec![Meeting::default(); threads],
            at_block: 0,
            at_group: vec![[0; 6]; threads],
            ready: in_order(0..threads, backwards).map(|it| (it, 0)).collect(),
        }
    }

    /// Runs its threads until each has ended, waits for another block, or waits for one that does.
    fn advance(&mut self) {
        let mut spinning = Vec::new();
        while let Some((thread, answer)) = self.ready.pop() {
            match self.fibers[thread].resume(answer) {
                CoroutineResult::Yield(Meeting {
                    from: OTHER_BLOCKS, ..
                }) => spinning.push((thread, 0)),
                CoroutineResult::Yield(meeting) => self.arrive(thread, meeting),
                CoroutineResult::Return(()) => {}
            }
        }
        self.ready.append(&mut spinning);
    }

    fn arrive(&mut self, thread: usize, meeting: Meeting) {
        const LANES: usize = WARP as usize;
        let (meetings, warp) = (&mut self.meetings, thread / LANES * LANES);
        meetings[thread] = meeting;
        let (group, arrived) = match meeting.mask {
            BLOCK => (0..meetings.len(), &mut self.at_block),
            mask => {
                let (first, size) = (warp + mask.trailing_zeros() as usize, mask.count_ones());
                (
                    first..first + size as usize,
                    &mut self.at_group[first][size.ilog2() as usize],
                )
            }
        };
        *arrived += 1;
        if *arrived < group.len() {
            return;
        }
        *arrived = 0;
        let ayes = group.clone().filter(|&it| meetings[it].value != 0);
        let votes = ayes.fold(0, |all, it| all | 1 << (it % LANES));
        for member in in_order(group.clone(), self.backwards) {
            let answer = match meetings[member].from {
                VOTE => votes,
                from if group.contains(&(warp + from as usize)) => {
                    meetings[warp + from as usize].value
                }
                _ => u64::from_ne_bytes([POISON; 8]),
            };
            self.ready.push((member, answer));
        }
    }
}

/// The order in which to push threads, so that they are popped first to last unless `backwards`.
fn in_order(threads: Range<usize>, backwards: bool) -> impl Iterator<Item = usize> {
    (0..threads.len()).map(move |k| match backwards {
        true => threads.start + k,
        false => threads.end - 1 - k,
    })
}
