//! The leaves of a type that holds itself. Its nodes are numbered as they are found, and then
//! taken apart as one list, in which a number stands for each link.

use super::{Leaves, Mode, Node, Run, Structure, items};
use acc_kernels::typed::{InputId, Tree};
use rustc_hash::FxHashMap;
use std::any::TypeId;

/// The nodes that have been found of one type.
pub(super) struct Nodes<'a> {
    id: TypeId,
    set: InputId,
    found: Vec<Run<'a>>,
    /// By address, since shared pointers may lead to a node twice.
    numbers: FxHashMap<*mut u8, usize>,
}

impl<'a> Nodes<'a> {
    fn number(&mut self, node: Run<'a>) -> usize {
        match node.address.is_null() {
            true => 0,
            false => *self.numbers.entry(node.address).or_insert_with(|| {
                self.found.push(node);
                self.found.len() - 1
            }),
        }
    }
}

impl<'a> Leaves<'a> {
    pub(super) fn recursive(
        &mut self,
        id: TypeId,
        node: &Structure,
        runs: &[Run<'a>],
        mode: Mode,
    ) -> Node {
        self.has_links = true;
        let follows_links = self.reach.is_some_and(|reach| reach.follows_links);
        self.form.push(follows_links.into());
        if !follows_links {
            return self.walk(node, runs, mode);
        }
        let (depth, set) = (self.node_sets.len(), InputId(self.next_input()));
        self.node_sets.push(Nodes {
            id,
            set,
            found: Vec::new(),
            numbers: FxHashMap::default(),
        });
        let numbers = self.numbers_of(depth, runs, mode);
        let mut searched = 0;
        while let latest @ [_, ..] = &self.node_sets[depth].found[searched..] {
            searched += latest.len();
            self.search(node, &Vec::from(latest));
        }
        let all = std::mem::take(&mut self.node_sets[depth].found);
        let nodes = self.walk(node, &all, Mode::Packed);
        self.node_sets.pop();
        self.node(|| {
            Some(Tree::Link {
                numbers: numbers?,
                set,
                nodes,
            })
        })
    }

    /// Finds what `nodes` link to, and keeps nothing else of the walk.
    fn search(&mut self, node: &Structure, nodes: &[Run<'a>]) {
        let mut scout = Self {
            reach: self.reach,
            branches_seen: self.branches_seen,
            node_sets: std::mem::take(&mut self.node_sets),
            ..Self::default()
        };
        scout.walk(node, nodes, Mode::Packed);
        self.node_sets = scout.node_sets;
    }

    pub(super) fn link(
        &mut self,
        id: TypeId,
        name: &'static str,
        runs: &[Run<'a>],
        mode: Mode,
    ) -> Node {
        let Some(depth) = self.node_sets.iter().rposition(|nodes| nodes.id == id) else {
            return self.node(|| {
                Some(Tree::Opaque {
                    name,
                    is_inert: false,
                })
            });
        };
        let (numbers, set) = (
            self.numbers_of(depth, runs, mode),
            self.node_sets[depth].set,
        );
        self.node(|| {
            Some(Tree::Link {
                numbers: numbers?,
                set,
                nodes: None,
            })
        })
    }

    fn numbers_of(&mut self, depth: usize, runs: &[Run<'a>], mode: Mode) -> Node {
        let nodes = &mut self.node_sets[depth];
        let numbers: Vec<_> = items(runs).map(|node| nodes.number(node)).collect();
        self.numbers(&numbers, mode)
    }
}
