//! A device's joined kernels, and the sequences that have none.
//!
//! Joining takes about a millisecond and compiling some hundreds, while a fused launch saves
//! microseconds. So the more sequences have been joined or compiled, the more often the next must
//! come first. A program with a few time loops fuses them in their second step, and one whose
//! launches come in any order soon stops trying.

use super::policy::Refusal;
use crate::device::{Instance, Plan, PlanRequest, Plans};
use crate::mutex::lock;
use crate::stack::with_deep_stack;
use acc_kernels::fuse::{self, Joined, Layout, Part};
use acc_kernels::typed::{Block, Kernel, Stmt, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

/// Sequences that are only being counted are forgotten when there are this many in all.
const MOST_COUNTED: usize = 8192;
const MOST_JOINED: u64 = 2048;

/// A joined kernel may be proved this often, and once more for each so many launches.
const FIRST_PROOFS: u64 = 24;
const LAUNCHES_FOR_A_PROOF: u64 = 64;

#[derive(Default)]
pub(in crate::device::gpu) struct Joints(Mutex<Table>);

#[derive(Default)]
struct Table {
    sequences: FxHashMap<Key, Sequence>,
    joined: u64,
    compiled: u64,
}

/// Each part's instance, by its address, and the numbers of its buffers. Instances are never freed.
type Key = (SmallVec<[usize; 24]>, Layout);

enum Sequence {
    Counted(u64),
    Tried(Result<Arc<Joint>, Refusal>),
}

/// A joined kernel.
pub(super) struct Joint {
    pub(super) instance: Arc<Instance>,
    joined: Joined,
    plans: Plans,
    proofs: AtomicU64,
    /// The launches that have passed its launch test.
    launches: AtomicU64,
    /// How often a group has ended as this, or [`COMPILED`].
    closings: AtomicU64,
    refusal: OnceLock<Refusal>,
}

const COMPILED: u64 = u64::MAX;

impl Joints {
    pub(super) fn get<'a>(
        &self,
        instances: impl Iterator<Item = &'a Arc<Instance>> + Clone,
        parts: &[Part<'_>],
    ) -> Result<Arc<Joint>, Refusal> {
        let mut key: Key = (SmallVec::new(), fuse::layout(parts));
        for (instance, part) in instances.clone().zip(parts) {
            key.0.push(Arc::as_ptr(instance).addr());
            key.0.extend_from_slice(part.buffers);
        }
        let table = &mut *lock(&self.0);
        let sightings = match table.sequences.get(&key) {
            Some(Sequence::Tried(Ok(joint))) => return joint.stands().map(|()| joint.clone()),
            Some(Sequence::Tried(refused)) => return refused.clone(),
            Some(Sequence::Counted(sightings)) => sightings + 1,
            None => 1,
        };
        if sightings <= (table.joined / 64).pow(2) || table.joined == MOST_JOINED {
            if table.sequences.len() >= MOST_COUNTED {
                table
                    .sequences
                    .retain(|_, it| matches!(it, Sequence::Tried(_)));
            }
            table.sequences.insert(key, Sequence::Counted(sightings));
            return Err(Refusal::NotNow);
        }
        table.joined += 1;
        let joint = Joint::new(&instances.collect::<Vec<_>>(), parts, &key.1).map(Arc::new);
        table.sequences.insert(key, Sequence::Tried(joint.clone()));
        joint
    }

    /// Counts a group that has ended as `joint`. Calls `first` before the first compilation.
    pub(super) fn is_worth_compiling(&self, joint: &Joint, first: impl FnOnce()) -> bool {
        if joint.closings.load(Relaxed) != COMPILED {
            let mut table = lock(&self.0);
            let closings = joint.closings.load(Relaxed);
            if closings < table.compiled.pow(2) / 8 {
                joint.closings.store(closings + 1, Relaxed);
                return false;
            }
            table.compiled += 1;
            joint.closings.store(COMPILED, Relaxed);
            drop(table);
            first();
        }
        true
    }
}

impl Joint {
    fn new(
        instances: &[&Arc<Instance>],
        parts: &[Part<'_>],
        layout: &Layout,
    ) -> Result<Self, Refusal> {
        with_deep_stack(|| {
            let with_floats = instances.iter().filter(|it| rounds(&it.kernel));
            let mut roundings = with_floats.map(|it| it.rounding);
            let rounding = roundings.next().unwrap_or_default();
            if roundings.any(|it| it != rounding) {
                return Err(Refusal::Rounding);
            }
            let joined = fuse::join(parts, layout, rounding.fuses())
                .map_err(|it| Refusal::Obstacle(it.into()))?;
            Ok(Self {
                instance: Arc::new(Instance::new(joined.kernel.clone(), rounding)),
                joined,
                plans: Plans::default(),
                proofs: AtomicU64::new(0),
                launches: AtomicU64::new(0),
                closings: AtomicU64::new(0),
                refusal: OnceLock::new(),
            })
        })
    }

    pub(super) fn params<'a>(&self, parts: &'a [Part<'a>]) -> impl Iterator<Item = u128> {
        self.joined.params(parts)
    }

    /// A plan by which it may run in place of its parts.
    pub(super) fn plan(&self, request: &PlanRequest<'_>) -> Result<Arc<Plan>, Refusal> {
        let launches = self.launches.load(Relaxed);
        let plan = match self.plans.find(request) {
            Some(plan) => plan,
            None if self.proofs.load(Relaxed) < FIRST_PROOFS + launches / LAUNCHES_FOR_A_PROOF => {
                self.proofs.fetch_add(1, Relaxed);
                self.plans.prove(request)
            }
            None => return Err(Refusal::Unsteady),
        };
        if let Some(obstacle) = fuse::obstacle(&plan.facts) {
            let why = Refusal::Obstacle(obstacle.into());
            // What fails at its first values nearly always fails at all.
            if launches == 0 {
                self.refuse(why.clone());
            }
            return Err(why);
        }
        self.launches.store(launches + 1, Relaxed);
        Ok(plan)
    }

    /// Fails once it has been refused.
    pub(super) fn stands(&self) -> Result<(), Refusal> {
        self.refusal.get().cloned().map_or(Ok(()), Err)
    }

    /// Keeps its parts apart from now on.
    pub(super) fn refuse(&self, why: Refusal) {
        _ = self.refusal.set(why);
    }
}

/// Whether `kernel` has float arithmetic, whose bits can depend on how it is compiled.
fn rounds(kernel: &Kernel) -> bool {
    fn within(kernel: &Kernel, block: &mut Block) -> bool {
        block.iter_mut().any(|statement| match statement {
            Stmt::Assign {
                to,
                value: Value::Binary(..) | Value::Math(..),
            } => kernel.registers[to.index()].ty.is_float(),
            Stmt::Atomic { .. } | Stmt::Call { .. } => true,
            _ => statement
                .blocks_mut()
                .into_iter()
                .any(|it| within(kernel, it)),
        })
    }
    [&kernel.prologue, &kernel.body]
        .into_iter()
        .any(|it| within(kernel, &mut it.clone()))
}
