//! Joins the launches that a queue has put off into one kernel.
//!
//! Each command is offered to the [`Group`] of those before it. It joins if that [pays](policy), and
//! if the kernel that does the work of them all passes the launch test at their values. Otherwise
//! the group is closed, and the command begins the next.
//!
//! Where a group ends also depends on the clock, so joining must not change a bit. Only a float
//! reduction could: it is joined only where it combines its partial results as it does alone.

mod contest;
mod joints;
mod memo;
mod policy;

use super::backlog::Backlog;
use super::kernels::Ready;
use super::{Driver, Shared};
use crate::device::{Binding, Command, DeviceKind, LaunchSizes, Placement, PlanRequest};
use crate::trace;
use acc_kernels::facts::LaunchValues;
use acc_kernels::fuse::{self, MOST_PARTS};
use contest::{Contest, Way};
use memo::{Earlier, Fusion, Memo};
use policy::Refusal;
use rustc_hash::{FxHashMap, FxHashSet, FxHasher};
use smallvec::SmallVec;
use std::hash::Hasher;
use std::sync::Arc;

pub(super) use joints::Joints;
pub(super) use policy::explain_wait;

/// Consecutive launches that one kernel can do.
pub(super) struct Group<D: Driver> {
    device: &'static Shared<D>,
    members: Vec<Member<D>>,
    /// For several members, their kernel and its launch.
    joined: Option<Arc<Fusion>>,
    memo: Memo,
    /// The digests of sequences that were refused for good, which spare them a second look.
    hopeless: FxHashSet<u64>,
    /// By the address of their joint, which is never freed.
    contests: FxHashMap<usize, Contest<D>>,
}

const MOST_HOPELESS: usize = 4096;

/// A launch that could also run alone, for which the backlog has made room.
pub(super) struct Member<D: Driver> {
    pub(super) command: Box<Command>,
    pub(super) ready: Arc<Ready<D>>,
}

/// The buffers of a joined kernel.
#[derive(Default)]
struct Buffers {
    bindings: SmallVec<[Binding; 8]>,
    written: SmallVec<[bool; 16]>,
    /// Which of them each buffer of each member is.
    numbers: SmallVec<[usize; 32]>,
}

impl<D: Driver> Group<D> {
    pub(super) fn new(device: &'static Shared<D>) -> Self {
        Self {
            device,
            members: Vec::new(),
            joined: None,
            memo: Memo::default(),
            hopeless: FxHashSet::default(),
            contests: FxHashMap::default(),
        }
    }

    /// Takes a launch, after handing the earlier ones to `backlog` if it cannot join them. Says
    /// whether it begins a new group.
    ///
    /// # Safety
    /// As for [`Backlog::push`].
    pub(super) unsafe fn add(&mut self, next: Member<D>, backlog: &mut Backlog<D>) -> bool {
        if let Some(last) = self.members.last().map(|it| it.command.site) {
            match self.join(&next) {
                Ok(joined) => self.joined = Some(joined),
                Err(why) => {
                    why.report(last, next.command.site);
                    self.close(backlog);
                }
            }
        }
        self.members.push(next);
        self.members.len() == 1
    }

    fn earlier(&self) -> Earlier<'_> {
        (self.joined.as_ref())
            .map_or_else(|| Earlier::Alone(&self.members[0].command), Earlier::Fused)
    }

    fn join(&mut self, next: &Member<D>) -> Result<Arc<Fusion>, Refusal> {
        if let Some(known) = self.memo.get(self.earlier(), &next.command)
            && next.ready.trial.is_none()
            && self.members[0].ready.trial.is_none()
            && known.joint.stands().is_ok()
        {
            return Ok(known.clone());
        }
        let fusion = Arc::new(self.join_anew(next)?);
        let mut memo = std::mem::take(&mut self.memo);
        memo.insert(self.earlier(), &next.command, &fusion);
        self.memo = memo;
        Ok(fusion)
    }

    fn join_anew(&mut self, next: &Member<D>) -> Result<Fusion, Refusal> {
        let all = || self.members.iter().chain([next]);
        let digest = digest(all().map(|it| &*it.command));
        if self.hopeless.contains(&digest) {
            return Err(Refusal::NotNow);
        }
        policy::allows(&self.members, next)?;
        let mut buffers = Buffers::default();
        all().try_for_each(|it| buffers.add(&it.command))?;
        let parts = parts(all(), &buffers.numbers);
        let instances = all().map(|it| &it.command.plan.instance);
        let joint = (self.device.joints.get(instances, &parts)).inspect_err(|why| {
            if self.hopeless.len() == MOST_HOPELESS {
                self.hopeless.clear();
            }
            self.hopeless
                .extend((!matches!(why, Refusal::NotNow)).then_some(digest));
        })?;
        let params: SmallVec<_> = joint.params(&parts).collect();
        let bindings = &buffers.bindings;
        let placements: SmallVec<[Placement; 16]> =
            bindings.iter().map(Binding::placement).collect();
        let buffer_bytes: SmallVec<[usize; 16]> = bindings.iter().map(Binding::len).collect();
        let usages = bindings.iter().zip(&joint.instance.summary.buffers);
        let contents = usages.map(|(binding, usage)| match binding {
            Binding::Inline(bytes) if usage.is_key => Some(&**bytes),
            _ => None,
        });
        let plan = joint.plan(&PlanRequest {
            instance: &joint.instance,
            device: (D::KIND, self.device.driver.number()),
            sizes: LaunchSizes::default(),
            placements: &placements,
            values: LaunchValues {
                params: &params,
                buffer_bytes: &buffer_bytes,
                contents: &contents.collect::<SmallVec<[_; 16]>>(),
            },
        })?;
        let command = Command {
            site: self.members[0].command.site,
            plan,
            work: all().fold(0, |sum, it| it.command.work.saturating_add(sum)),
            is_async: next.command.is_async,
            may_panic: false,
            params,
            buffers: buffers.bindings,
        };
        drop(parts);
        Ok(Fusion {
            joint,
            command,
            numbers: buffers.numbers,
        })
    }

    /// Hands the launches to `backlog`, as one if they have come often enough to be compiled so.
    pub(super) fn close(&mut self, backlog: &mut Backlog<D>) {
        let joints = &self.device.joints;
        if let Some(fusion) = self.joined.take()
            && joints.is_worth_compiling(&fusion.joint, || backlog.send())
            && let Err(why) = self.close_joined(&fusion, backlog)
        {
            if let [.., earlier, last] = &self.members[..] {
                why.report(earlier.command.site, last.command.site);
            }
            fusion.joint.refuse(why);
        }
        self.close_apart(backlog);
    }

    /// Leaves no member, unless it fails.
    fn close_joined(
        &mut self,
        Fusion {
            joint,
            command,
            numbers,
        }: &Fusion,
        backlog: &mut Backlog<D>,
    ) -> Result<(), Refusal> {
        let params = joint.params(&parts(&self.members, numbers)).collect();
        let command = &Command {
            params,
            ..command.clone()
        };
        let ready = self.ready(command, backlog)?;
        let (key, mut round) = (Arc::as_ptr(joint).addr(), None);
        // The emulator's times say nothing about a GPU's.
        if D::KIND != DeviceKind::Emulator
            && policy::is_long(&self.members)
            && ready.trial.is_none()
        {
            let contest = (self.contests.entry(key)).or_insert_with(|| Contest::new(command.work));
            if contest.winner() == Some(Way::Apart) {
                return Err(Refusal::Slower);
            }
            round = contest.next_round(command.work);
        }
        let start = round.map(|_| backlog.stamp());
        if round == Some(Way::Apart) {
            self.close_apart(backlog);
        } else {
            let lines = self
                .members
                .iter()
                .map(|it| (it.command.site, it.command.work));
            policy::report_fusion(lines.clone().map(|it| it.0));
            // SAFETY: its buffers are the members', for which `add` was vouched, and its plan was
            // found for its own values.
            unsafe { backlog.push(command, &ready, lines) };
            self.members.clear();
        }
        if let (Some(start), Some(contest)) = (start, self.contests.get_mut(&key)) {
            contest.add_round(start..backlog.stamp());
        }
        Ok(())
    }

    /// Hands the launches to `backlog` one by one, which takes no time.
    pub(super) fn close_apart(&mut self, backlog: &mut Backlog<D>) {
        self.joined = None;
        for Member { command, ready } in &self.members {
            // SAFETY: `add` was vouched for it.
            unsafe { backlog.push(command, ready, [(command.site, command.work)].into_iter()) };
        }
        self.members.clear();
    }

    fn ready(&self, joined: &Command, backlog: &mut Backlog<D>) -> Result<Arc<Ready<D>>, Refusal> {
        let last = self.members.last();
        let alone = last.filter(|it| policy::has_float_result(&it.command));
        let ready = joined.with_job(|job| self.device.ready(job, alone.map(|it| &*it.ready)));
        trace::charge_compiling(joined.site);
        let ready = ready.map_err(|it| Refusal::Failed(it.0.into()))?;
        let keeps_order = |alone: &Member<D>| {
            policy::trips(joined).eq(policy::trips(&alone.command))
                && ready.reduces_like(&alone.ready)
        };
        if !alone.is_none_or(keeps_order) {
            return Err(Refusal::Order);
        }
        let room = backlog.make_room(&joined.plan.instance.kernel, &ready);
        room.map(|()| ready)
            .map_err(|it| Refusal::Failed(it.0.into()))
    }
}

/// `numbers` says which of the joined kernel's buffers each of theirs is.
fn parts<'a, D: Driver>(
    members: impl IntoIterator<Item = &'a Member<D>>,
    mut numbers: &'a [usize],
) -> SmallVec<[fuse::Part<'a>; MOST_PARTS]> {
    let part = |Member { command, .. }: &'a Member<D>| {
        let buffers;
        (buffers, numbers) = numbers.split_at(command.buffers.len());
        fuse::Part {
            kernel: &command.plan.instance.kernel,
            params: &command.params,
            buffers,
        }
    };
    members.into_iter().map(part).collect()
}

/// Of the kernels and their arrays.
fn digest<'a>(commands: impl Iterator<Item = &'a Command>) -> u64 {
    let mut hasher = FxHasher::default();
    for command in commands {
        hasher.write_usize(Arc::as_ptr(&command.plan.instance).addr());
        (command.buffers.iter()).for_each(|it| hasher.write_u64(it.address().unwrap_or(0)));
    }
    hasher.finish()
}

impl Buffers {
    /// The launch test knows two buffers as one or as disjoint, so they must be one or the other.
    fn add(&mut self, command: &Command) -> Result<(), Refusal> {
        for (binding, usage) in command
            .buffers
            .iter()
            .zip(&command.plan.instance.summary.buffers)
        {
            let mut known = self.bindings.iter();
            let same =
                known.position(|it| it.address().is_some() && it.address() == binding.address());
            let number = same.unwrap_or_else(|| {
                self.bindings.push(binding.clone());
                self.written.push(false);
                self.bindings.len() - 1
            });
            if self.bindings[number].len() < binding.len() {
                self.bindings[number] = binding.clone();
            }
            self.written[number] |= usage.written;
            self.numbers.push(number);
            let collides = |other: usize| {
                other != number
                    && (self.written[other] || self.written[number])
                    && self.bindings[other].overlaps(&self.bindings[number])
            };
            if (0..self.bindings.len()).any(collides) {
                return Err(Refusal::Overlap);
            }
        }
        Ok(())
    }
}
