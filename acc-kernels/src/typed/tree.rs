//! A capture that is more than one run of plain data, as a tree with an input at each leaf.
//!
//! A tree describes many values of one type at once, which are numbered from 0: its *items*. The
//! capture itself is the only item of the root. A struct keeps each field apart, and a list joins
//! the rows of all its items into one sequence, as a columnar file format does. So no input holds
//! a pointer, every access names its buffer, and what a kernel does not reach is not moved.

use super::{InputId, Record, Ty};
use std::borrow::Cow;
use std::mem::discriminant;
use std::sync::Arc;

/// Where the items of one type lie.
#[derive(Clone, Debug, PartialEq)]
pub enum Tree {
    /// Item `k` is input `k`: one value, or arrays of one shape.
    Inputs(Vec<InputId>),
    /// Item `k` is element `k` of this input.
    Column(InputId),
    /// A struct or a tuple.
    Record {
        /// Its type.
        record: Arc<Record>,
        /// One for each field.
        fields: Vec<Arc<Tree>>,
        /// It has a `Drop` of its own, which no kernel could run for a copy.
        drops: bool,
    },
    /// A reference.
    Reference(Arc<Tree>),
    /// An `Option` or an enum. Each item has a place in every variant, which may hold zeros.
    Variants {
        /// Its type.
        ty: Ty,
        /// The number of each item's variant: a `u64`.
        which: Arc<Tree>,
        /// The fields of each variant.
        variants: Vec<Vec<Arc<Tree>>>,
    },
    /// Each item is a slice or an array: a row of the items of `elements`.
    List {
        /// Where each row starts.
        rows: Rows,
        /// The elements of all rows.
        elements: Arc<Tree>,
    },
    /// Each item is an `ndarray` of one axis.
    Vectors {
        /// The [`List`](Self::List) of their elements.
        rows: Arc<Tree>,
        /// The type of another crate that holds each.
        within: Option<&'static super::Foreign>,
    },
    /// Values of a type that holds itself, such as the nodes of an octree. All that can be reached
    /// are the items of one tree, and these are their numbers in it.
    Link {
        /// The number of each item's node: a `u64`.
        numbers: Arc<Tree>,
        /// What the links to one set of nodes have in common.
        set: InputId,
        /// The nodes. Only the link that leads into the set has them, or the tree would be a cycle.
        nodes: Option<Arc<Tree>>,
    },
    /// The items of several trees of one type, where references to them meet in a kernel. The high
    /// bits of an item's number say which.
    Either(Vec<Arc<Tree>>),
    /// What kernels cannot look into.
    Opaque {
        /// The name of its type.
        name: &'static str,
        /// It owns nothing, so a kernel may carry it along in a copy.
        is_inert: bool,
    },
}

/// The rows of a [`Tree::List`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rows {
    /// They are arrays of this length.
    Fixed(usize),
    /// All are as long as this input, which has no other content.
    Even(InputId),
    /// Row `k` runs from entry `k` of this input to the next. The entries never decrease.
    Ragged(InputId),
}

impl Tree {
    /// The same items, with an [`Either`](Self::Either) moved as far down as their type allows.
    pub fn merged(&self) -> Cow<'_, Self> {
        let Self::Either(trees) = self else {
            return Cow::Borrowed(self);
        };
        let mut merged = Self::clone(&trees[0]);
        let mut others: Vec<_> = trees.iter().map(|tree| Self::clone(tree)).collect();
        if merged.parts().is_empty()
            || others
                .iter()
                .any(|it| discriminant(it) != discriminant(&merged))
        {
            return Cow::Borrowed(self);
        }
        for (position, part) in merged.parts().into_iter().enumerate() {
            let each = others.iter_mut().map(|tree| tree.parts()[position].clone());
            *part = Self::Either(each.collect()).into();
        }
        Cow::Owned(merged)
    }

    /// The trees whose items have the numbers of its own.
    fn parts(&mut self) -> Vec<&mut Arc<Self>> {
        match self {
            Self::Record { fields, .. } => fields.iter_mut().collect(),
            Self::Reference(target) => vec![target],
            Self::Variants {
                which, variants, ..
            } => variants.iter_mut().flatten().chain([which]).collect(),
            _ => Vec::new(),
        }
    }
}
