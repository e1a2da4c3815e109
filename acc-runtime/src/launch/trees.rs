//! Takes apart the captures that are trees, so that the rest of a launch sees only flat inputs.
//!
//! The leaves follow the captures. Whether the rows of a list are equally long, and whether they
//! are packed, is part of the kernel's code, so each such form has a kernel of its own.

use super::{CpuRun, Input, LaunchOptions, SiteKernel};
use crate::device;
use crate::mutex::lock;
use crate::reflect::{Leaf, Leaves, Reach, Structure};
use crate::residency::{Bytes, Home, HostAccess, Mirror};
use crate::site::Site;
use crate::trace::{Cause, Reason};
use crate::typing::{Description, Form};
use acc_kernels::facts::reached_inputs;
use acc_kernels::typed::Shape;
use smallvec::SmallVec;
use std::sync::{Mutex, OnceLock};

/// A directive's kernels, for one choice of the function's type parameters.
pub struct SiteKernels {
    site: Site,
    description: Description,
    /// The kernel of a region that captures no tree.
    flat: SiteKernel,
    new: Box<dyn Fn(Description) -> SiteKernel + Send + Sync>,
    /// The position and structure of each capture that is a tree.
    trees: OnceLock<Vec<(usize, Structure)>>,
    reach: OnceLock<Reach>,
    forms: Mutex<Vec<(Vec<usize>, &'static Variant)>>,
}

/// The kernel of one form.
struct Variant {
    kernel: SiteKernel,
    /// The fields that lead to each leaf, each with a dot after it.
    paths: Vec<String>,
}

impl SiteKernels {
    pub(super) fn new(
        site: Site,
        description: Description,
        new: impl Fn(Description) -> SiteKernel + Send + Sync + 'static,
    ) -> Self {
        Self {
            site,
            flat: new(description.clone()),
            description,
            new: Box::new(new),
            trees: OnceLock::new(),
            reach: OnceLock::new(),
            forms: Mutex::default(),
        }
    }

    /// As [`SiteKernel::launch`].
    pub fn launch(
        &self,
        captures: &[Input<'_>],
        trips: &[usize],
        options: LaunchOptions,
        code: &mut dyn FnMut(CpuRun<'_>),
    ) {
        let trees = self.trees.get_or_init(|| {
            let all = captures.iter().enumerate();
            let trees = all.filter(|(_, it)| matches!((it.shape)(), Shape::Tree { .. }));
            trees
                .map(|(position, it)| (position, (it.structure)()))
                .collect()
        });
        if trees.is_empty() || trips.contains(&0) {
            return self.flat.launch(captures, trips, options, code);
        }
        let reach = self.reach.get_or_init(|| self.find_reach(captures, trees));
        let mut leaves = Leaves::new(reach);
        let mut ends = SmallVec::<[usize; 8]>::new();
        for (position, structure) in trees {
            take_apart(&captures[*position], structure, &mut leaves);
            ends.push(leaves.each.len());
        }
        let Variant { kernel, paths } = self.variant(captures, trees, reach, &leaves.form);
        let mut inputs = Vec::with_capacity(captures.len() + leaves.each.len());
        inputs.extend(captures);
        let (on_host, mut start) = (device::current().shares_host_memory(), 0);
        for ((position, _), end) in trees.iter().zip(ends) {
            let root = &captures[*position];
            inputs[*position] = Input {
                home: Home::UNTRACKED,
                ..*root
            };
            let own = std::mem::replace(&mut start, end)..end;
            inputs.extend(own.map(|at| self.input(root, (&leaves.each[at], &paths[at]), on_host)));
        }
        kernel.launch(&inputs, trips, options, &mut |run| {
            let mut each = leaves.each.iter().zip(&run.writes[captures.len()..]);
            let keeps_roots =
                run.kernel.is_some() && !each.any(|(it, writes)| it.is_inline && *writes);
            // The user's own Rust indexes a `Managed` through its hooks.
            let owners = inputs[captures.len()..].iter().filter_map(|it| it.owner);
            let held = owners.filter(|_| on_host && run.kernel.is_some());
            let _held: SmallVec<[_; 4]> = held.map(Mirror::hold).collect();
            code(CpuRun { keeps_roots, ..run });
        });
    }

    fn input<'a>(
        &self,
        root: &Input<'a>,
        (leaf, path): (&'a Leaf<'a>, &'a str),
        on_host: bool,
    ) -> Input<'a> {
        // Rows are packed from the host's copy, and the CPU may be the next to use any part.
        let is_away = |owner: &&Mirror| on_host && owner.is_elsewhere();
        let away = Mirror::of(leaf.owner).filter(is_away);
        let packed = leaf.column.iter().flat_map(|column| column.owners());
        let owners = packed.filter_map(|owner| Mirror::of(Some(owner)));
        for owner in owners.chain(away) {
            let access = if leaf.writable {
                HostAccess::Write
            } else {
                HostAccess::Read
            };
            owner.use_on_host(&Bytes::ALL, access, Cause::new(self.site, Reason::OnCpu));
        }
        Input {
            span: leaf.span,
            geometry: leaf.geometry,
            writable: leaf.writable,
            column: leaf.column.as_ref(),
            redirect: None,
            home: if leaf.owner.is_some() {
                Home::UNTRACKED
            } else {
                root.home.below(path)
            },
            owner: Mirror::of(leaf.owner),
            ..*root
        }
    }

    /// Translates the kernel to see what it needs. Packing a type that holds itself is slow and
    /// hides its first node from the launch test, so that is tried second.
    #[cold]
    fn find_reach(&self, captures: &[Input<'_>], trees: &[(usize, Structure)]) -> Reach {
        for follows_links in [false, true] {
            let reach = Reach {
                follows_links,
                ignores: Vec::new(),
            };
            let (_, leaves) = describe(captures, trees, &reach);
            // A translation asks nothing of a leaf but that it is there.
            let inputs: Vec<_> = captures
                .iter()
                .chain(leaves.each.iter().map(|_| &captures[0]))
                .copied()
                .collect();
            let kernel = &self.variant(captures, trees, &reach, &leaves.form).kernel;
            if let Ok(instance) = &kernel.translation(&inputs).instance {
                let reached = reached_inputs(&instance.kernel);
                let branches = leaves.branches.iter();
                let ignores = branches
                    .map(|below| !reached.iter().any(|it| below.contains(&it.0)))
                    .collect();
                return Reach {
                    follows_links,
                    ignores,
                };
            }
            if !leaves.has_links {
                break;
            }
        }
        Reach::default()
    }

    fn variant(
        &self,
        captures: &[Input<'_>],
        trees: &[(usize, Structure)],
        reach: &Reach,
        form: &[usize],
    ) -> &'static Variant {
        let mut forms = lock(&self.forms);
        if let Some((_, kernel)) = forms.iter().find(|(known, _)| known == form) {
            return kernel;
        }
        let (described, _) = describe(captures, trees, reach);
        let path = |leaf: &(String, Shape)| {
            format!("{}.", leaf.0.trim_start_matches('.')).replace('[', ".[")
        };
        let kernel = Box::leak(Box::new(Variant {
            paths: described.leaves.iter().map(path).collect(),
            kernel: (self.new)(self.description.with_form(described)),
        }));
        forms.push((form.into(), kernel));
        kernel
    }
}

fn take_apart<'a>(
    capture: &Input<'a>,
    structure: &Structure,
    leaves: &mut Leaves<'a>,
) -> Option<std::sync::Arc<acc_kernels::typed::Tree>> {
    // SAFETY: the structure is the capture's own, and the launch borrows that.
    unsafe { leaves.add(structure, capture.root, capture.home.is_linked()) }
}

#[cold]
fn describe<'a>(
    captures: &[Input<'a>],
    trees: &[(usize, Structure)],
    reach: &'a Reach,
) -> (Form, Leaves<'a>) {
    let mut leaves = Leaves::described(reach, captures.len());
    let trees = trees.iter().filter_map(|(position, structure)| {
        let start = leaves.next_input();
        let tree = take_apart(&captures[*position], structure, &mut leaves)?;
        Some((
            *position,
            Shape::Tree {
                tree,
                leaves: start..leaves.next_input(),
            },
        ))
    });
    let form = Form {
        trees: trees.collect(),
        leaves: leaves.described.take().unwrap_or_default(),
    };
    (form, leaves)
}
