//! Replays the batches that come again.
//!
//! A driver starts a graph of many kernels in about the time that it takes to start one, but needs
//! twice that time for each node to build it. So a sequence of kernels gets a graph once it repeats.
//! Where a later batch has other scalars, addresses or sizes, those nodes are updated. A batch that
//! keeps coming back byte for byte gets a graph to itself, which then needs no update. To make room,
//! it drops the graphs that were idle since it last came: those of a program's earlier phases, and
//! never those of its own cycle.
//!
//! Digests only find a candidate. What it replays is always compared with the batch.

use super::batch::Batch;
use super::{Driver, Graph};
use rustc_hash::{FxHashMap, FxHasher};
use std::hash::{Hash, Hasher};

/// The nodes that a queue's graphs may have in all,
const MOST_NODES: usize = 8192;
/// and that they may have when one more is built for a batch's exact bytes.
const MOST_EXACT_NODES: usize = 6144;

/// The sightings of a batch's exact bytes that earn it a graph to itself.
const OFTEN: u8 = 3;
const MOST_SIGHTINGS: usize = 4096;

pub(super) struct Graphs<D: Driver> {
    /// By the digest of their kernels alone, or of all their bytes.
    recorded: FxHashMap<u64, Recorded<D>>,
    nodes: usize,
    sightings: FxHashMap<u64, Sightings>,
    /// The number of the current batch.
    now: u64,
}

#[derive(Clone, Copy, Default)]
struct Sightings {
    count: u8,
    last: u64,
}

struct Recorded<D: Driver> {
    graph: D::Graph,
    last_used: u64,
    /// What the graph holds.
    kernels: Vec<u64>,
    grids: Vec<super::Grid>,
    params: Vec<u8>,
}

impl<D: Driver> Default for Graphs<D> {
    fn default() -> Self {
        Self {
            recorded: FxHashMap::default(),
            nodes: 0,
            sightings: FxHashMap::default(),
            now: 0,
        }
    }
}

impl<D: Driver> Graphs<D> {
    /// A graph that holds exactly the launches of `batch`, if one is worth having.
    pub(super) fn get(&mut self, driver: &D, batch: &Batch<D>) -> Option<&D::Graph> {
        if batch.len() < 2 {
            return None;
        }
        self.now += 1;
        let key = self.choose(batch)?;
        if !self.recorded.contains_key(&key) {
            if self.nodes + batch.len() > MOST_NODES {
                *self = Self::default();
            }
            self.recorded.insert(key, Recorded::new(driver, batch)?);
            self.nodes += batch.len();
        }
        let recorded = self.recorded.get_mut(&key)?;
        recorded.last_used = self.now;
        if !recorded.update(batch) {
            self.nodes -= self.recorded.remove(&key)?.kernels.len();
        }
        self.recorded.get(&key).map(|it| &it.graph)
    }

    /// The key of the graph to use, which may have to be built.
    fn choose(&mut self, batch: &Batch<D>) -> Option<u64> {
        let mut hasher = FxHasher::default();
        hasher.write_usize(batch.len());
        batch.kernels().for_each(|it| hasher.write_u64(it));
        let kernels = hasher.finish();
        batch.grids().for_each(|it| it.hash(&mut hasher));
        hasher.write(batch.params());
        let exact = hasher.finish();
        if self.recorded.contains_key(&exact) {
            return Some(exact);
        }
        let Some(general) = self.recorded.get(&kernels) else {
            return (self.sight(kernels).count > 0 || is_periodic(batch)).then_some(kernels);
        };
        let earns_its_own = general.params != batch.params() && {
            let earlier = self.sight(exact);
            earlier.count >= OFTEN - 1 && self.make_room(batch.len(), earlier.last)
        };
        if !earns_its_own {
            return Some(kernels);
        }
        self.sightings.remove(&exact);
        Some(exact)
    }

    /// Says whether an exact graph of `nodes` fits, if need be in place of those idle `since` then.
    fn make_room(&mut self, nodes: usize, since: u64) -> bool {
        if self.nodes + nodes > MOST_EXACT_NODES {
            self.recorded.retain(|_, it| it.last_used >= since);
            self.nodes = self.recorded.values().map(|it| it.kernels.len()).sum();
        }
        self.nodes + nodes <= MOST_EXACT_NODES
    }

    /// Counts a sighting, and gives the earlier ones.
    fn sight(&mut self, key: u64) -> Sightings {
        if self.sightings.len() >= MOST_SIGHTINGS {
            self.sightings.clear();
        }
        let seen = self.sightings.entry(key).or_default();
        let (count, last) = (seen.count.saturating_add(1), self.now);
        std::mem::replace(seen, Sightings { count, last })
    }
}

/// Whether the batch holds several steps of one loop.
fn is_periodic<D: Driver>(batch: &Batch<D>) -> bool {
    const STEPS: usize = 4;
    let repeats_after = |period| {
        let mut pairs = batch.kernels().zip(batch.kernels().skip(period));
        pairs.all(|(earlier, later)| earlier == later)
    };
    (1..=batch.len() / STEPS).any(repeats_after)
}

impl<D: Driver> Recorded<D> {
    fn new(driver: &D, batch: &Batch<D>) -> Option<Self> {
        let launches = (0..batch.len()).map(|position| batch.launch(position));
        Some(Self {
            graph: D::Graph::new(driver, launches)?,
            last_used: 0,
            kernels: batch.kernels().collect(),
            grids: batch.grids().collect(),
            params: batch.params().to_vec(),
        })
    }

    /// Makes it hold the launches of `batch`, and says whether that has worked.
    fn update(&mut self, batch: &Batch<D>) -> bool {
        if !batch.kernels().eq(self.kernels.iter().copied()) {
            return false;
        }
        let mut start = 0;
        for (position, grid) in self.grids.iter_mut().enumerate() {
            let launch = batch.launch(position);
            let params = &mut self.params[start..][..launch.params.len()];
            start += params.len();
            if (*grid, &*params) != (launch.grid, launch.params) {
                *grid = launch.grid;
                params.copy_from_slice(launch.params);
                if !self.graph.update(position, launch) {
                    return false;
                }
            }
        }
        true
    }
}
