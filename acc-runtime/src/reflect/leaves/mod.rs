//! Takes a value apart into the leaves of its [`Tree`].
//!
//! The walk goes down the type once, and carries all the values that stand at each node. It costs
//! a step for each pointer, and none for each element.

mod links;
mod strided;
mod tables;
mod variants;

use super::column::{Column, Run, Scattered};
use super::structure::{Pointer, Target};
use super::{ByteSpan, Geometry, Structure};
use crate::reflect::Owner;
use acc_kernels::typed::{InputId, Rows, Scalar, Shape, Tree, Ty};
use smallvec::SmallVec;
use std::fmt::{self, Write};
use std::ops::Range;
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::Arc;

/// A longer list is always packed: a kernel would search too long for the row that it wants.
const MOST_APART: usize = 16;

/// A value to take apart.
#[derive(Clone, Copy)]
pub(crate) struct Root {
    pub(crate) address: *mut u8,
    /// The length, if it is a slice.
    pub(crate) len: usize,
    pub(crate) writable: bool,
}

/// One input of a kernel.
pub(crate) struct Leaf<'a> {
    pub(crate) span: ByteSpan,
    pub(crate) geometry: Geometry,
    pub(crate) writable: bool,
    pub(crate) owner: Option<&'a Owner>,
    /// It lies in the root's own bytes.
    pub(crate) is_inline: bool,
    /// The span is this column's dense copy.
    pub(crate) column: Option<Column<'a>>,
}

/// How far one kernel looks into its captures.
#[derive(Default)]
pub(crate) struct Reach {
    /// It follows a type that holds itself beyond the first node.
    pub(crate) follows_links: bool,
    /// For each of [`Leaves::branches`], whether it has no use for that.
    pub(crate) ignores: Vec<bool>,
}

/// The leaves of some values.
#[derive(Default)]
pub(crate) struct Leaves<'a> {
    pub(crate) each: Vec<Leaf<'a>>,
    /// What the lengths of lists decided. Values of one type with equal forms have equal trees.
    pub(crate) form: SmallVec<[usize; 8]>,
    /// For each leaf, its path below its value and its shape, if these are wanted.
    pub(crate) described: Option<Vec<(String, Shape)>>,
    /// The leaves below each pointer and enum in the types, if they are described.
    pub(crate) branches: Vec<Range<u32>>,
    /// Some type holds itself.
    pub(crate) has_links: bool,
    reach: Option<&'a Reach>,
    /// How many branches the walk has come to.
    branches_seen: usize,
    node_sets: Vec<links::Nodes<'a>>,
    /// The number of the first leaf among the kernel's inputs.
    first: usize,
    /// The rows of the value at hand have device copies of their own.
    is_resident: bool,
    /// How many pointers lead to the node at hand.
    pointers: usize,
    path: String,
}

/// How the values at a node reach the kernel.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// There is one.
    Single,
    /// There are few, and each of their arrays is a leaf.
    Apart,
    Packed,
}

/// Absent unless the leaves are described.
type Node = Option<Arc<Tree>>;

fn items<'r, 'a>(runs: &'r [Run<'a>]) -> impl Iterator<Item = Run<'a>> + 'r {
    runs.iter().flat_map(|run| run.each())
}

/// Every node, which it visits even where there are none.
fn all<T>(nodes: impl Iterator<Item = Option<T>>) -> Vec<T> {
    nodes.flatten().collect()
}

impl<'a> Leaves<'a> {
    /// None yet.
    pub(crate) fn new(reach: &'a Reach) -> Self {
        Self {
            reach: Some(reach),
            ..Self::default()
        }
    }

    /// None yet. They will be described, as the inputs from number `first` on.
    pub(crate) fn described(reach: &'a Reach, first: usize) -> Self {
        Self {
            described: Some(Vec::new()),
            first,
            ..Self::new(reach)
        }
    }

    pub(crate) fn next_input(&self) -> u32 {
        (self.first + self.each.len()) as u32
    }

    /// Adds the leaves of `root`, and gives its tree if they are described.
    ///
    /// # Safety
    /// `root` has this structure, and is borrowed for `'a` as it says.
    pub(crate) unsafe fn add(
        &mut self,
        structure: &Structure,
        root: Root,
        is_resident: bool,
    ) -> Node {
        let Root {
            address,
            len,
            writable,
        } = root;
        self.is_resident = is_resident;
        let run = Run {
            address,
            count: 1,
            stride: 0,
            len,
            writable,
            owner: None,
        };
        self.walk(structure, &[run], Mode::Single)
    }

    fn node(&self, make: impl FnOnce() -> Option<Tree>) -> Node {
        self.described.as_ref().and_then(|_| make()).map(Arc::new)
    }

    fn push(&mut self, leaf: Leaf<'a>, shape: impl FnOnce() -> Shape) -> InputId {
        let is_inline = self.pointers == 0;
        self.each.push(Leaf { is_inline, ..leaf });
        if let Some(described) = &mut self.described {
            described.push((self.path.clone(), shape()));
        }
        InputId(self.next_input() - 1)
    }

    fn below<T>(&mut self, step: fmt::Arguments<'_>, walk: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.path.len();
        if self.described.is_some() {
            _ = self.path.write_fmt(step);
        }
        let outcome = walk(self);
        self.path.truncate(before);
        outcome
    }

    /// The pointers and enums of a long list cost a step for each item, so those that the kernel
    /// ignores are given no items.
    fn walk(&mut self, structure: &Structure, runs: &[Run<'a>], mode: Mode) -> Node {
        if !matches!(
            structure,
            Structure::Pointer { .. } | Structure::Variants { .. }
        ) {
            return self.visit(structure, runs, mode);
        }
        let (branch, start) = (self.branches_seen, self.next_input());
        self.branches_seen += 1;
        let is_ignored = self.reach.and_then(|it| it.ignores.get(branch)) == Some(&true);
        let node = self.visit(
            structure,
            if is_ignored && mode == Mode::Packed {
                &[]
            } else {
                runs
            },
            mode,
        );
        if self.described.is_some() {
            self.branches
                .resize(self.branches.len().max(branch + 1), 0..0);
            self.branches[branch] = start..self.next_input();
        }
        node
    }

    fn visit(&mut self, structure: &Structure, runs: &[Run<'a>], mode: Mode) -> Node {
        match structure {
            Structure::Recursive { id, node } => self.recursive(*id, node, runs, mode),
            Structure::Link { id, name } => self.link(*id, name, runs, mode),
            Structure::Plain(ty) => self.values(ty, runs, mode),
            Structure::Record {
                record,
                fields,
                drops,
            } => {
                let fields = all(record.fields.iter().zip(fields).map(|(field, structure)| {
                    let runs: SmallVec<[_; 1]> =
                        runs.iter().map(|it| it.shifted(field.offset)).collect();
                    self.below(format_args!(".{}", field.name), |this| {
                        this.walk(structure, &runs, mode)
                    })
                }));
                self.node(|| {
                    Some(Tree::Record {
                        record: record.clone(),
                        fields,
                        drops: drops.is_some(),
                    })
                })
            }
            Structure::Pointer {
                target,
                kind,
                follow,
                ..
            } => {
                self.pointers += 1;
                let target = match &**target {
                    Structure::Array {
                        element, len: None, ..
                    } if let Structure::Plain(ty) = &**element
                        && mode == Mode::Packed
                        && *kind != Pointer::Resident
                        && tables::is_table(runs) =>
                    // SAFETY: the items are such pointers, and are borrowed as they say.
                    unsafe { self.table(ty, *follow, runs) },
                    // SAFETY: as above.
                    _ => self.walk(target, &unsafe { targets(runs, *follow) }, mode),
                };
                self.pointers -= 1;
                match kind {
                    Pointer::Reference => self.node(|| target.map(Tree::Reference)),
                    Pointer::Owner | Pointer::Resident => target,
                }
            }
            Structure::Array {
                element,
                stride,
                len,
            } => self.list(element, *stride, *len, runs, mode),
            Structure::Variants { ty, variants, open } => {
                self.variants(ty, variants, *open, runs, mode)
            }
            Structure::Strided { shape, measure } if mode == Mode::Packed => {
                self.vectors(shape, *measure, runs)
            }
            Structure::Strided { shape, measure } => self.strided(shape, *measure, runs),
            &Structure::Opaque { name, is_inert } => {
                self.node(|| Some(Tree::Opaque { name, is_inert }))
            }
        }
    }

    /// One leaf for each item.
    fn apart(
        &mut self,
        runs: &[Run<'a>],
        shape: impl Fn() -> Shape,
        measure: impl Fn(Run<'a>) -> (ByteSpan, Geometry),
    ) -> Node {
        let first = self.next_input();
        for item in items(runs) {
            let (span, geometry) = measure(item);
            let Run {
                writable, owner, ..
            } = item;
            self.push(
                Leaf {
                    span,
                    geometry,
                    writable,
                    owner,
                    is_inline: false,
                    column: None,
                },
                &shape,
            );
        }
        let inputs = first..self.next_input();
        self.node(|| Some(Tree::Inputs(inputs.map(InputId).collect())))
    }

    fn values(&mut self, ty: &Ty, runs: &[Run<'a>], mode: Mode) -> Node {
        if mode == Mode::Single && !runs[0].address.is_null() {
            let indexed = if let Ty::Array(element, _) = ty {
                element
            } else {
                ty
            };
            return self.apart(
                runs,
                || Shape::Value(ty.clone()),
                |item| {
                    let span = ByteSpan::of_run(item.address, 1, ty.size());
                    (
                        ByteSpan {
                            element_bytes: indexed.size(),
                            ..span
                        },
                        Geometry::default(),
                    )
                },
            );
        }
        self.scattered(Scattered::new(runs.into(), ty.size()).into(), ty, mode)
    }

    fn scattered(&mut self, values: Rc<Scattered<'a>>, ty: &Ty, mode: Mode) -> Node {
        let (count, writable) = (values.count, values.writable);
        self.column(Column::new(values), count, writable, ty, mode)
    }

    /// A number for each item.
    fn numbers(&mut self, numbers: &[usize], mode: Mode) -> Node {
        let ty = Ty::Scalar(Scalar::U64);
        self.column(Column::of_numbers(numbers), numbers.len(), false, &ty, mode)
    }

    fn column(
        &mut self,
        column: Column<'a>,
        count: usize,
        writable: bool,
        ty: &Ty,
        mode: Mode,
    ) -> Node {
        let input = self.push(Leaf::packed(column, count, writable), || match mode {
            Mode::Single => Shape::Value(ty.clone()),
            // A small value travels with the parameters.
            Mode::Apart => Shape::Value(Ty::Array(ty.clone().into(), count)),
            Mode::Packed => Shape::Slice(ty.clone()),
        });
        self.node(|| {
            Some(if mode == Mode::Single {
                Tree::Inputs(vec![input])
            } else {
                Tree::Column(input)
            })
        })
    }

    fn list(
        &mut self,
        element: &Structure,
        stride: usize,
        fixed: Option<usize>,
        runs: &[Run<'a>],
        mode: Mode,
    ) -> Node {
        if let (Structure::Plain(ty), Mode::Single | Mode::Apart) = (element, mode) {
            return self.apart(
                runs,
                || Shape::Slice(ty.clone()),
                |item| {
                    let first =
                        NonNull::new(item.address).map_or(ByteSpan::EMPTY.address, NonNull::as_ptr);
                    (
                        ByteSpan::of_run(first, item.len, stride),
                        Geometry::of_slice(item.len),
                    )
                },
            );
        }
        let rows = map_items(runs, |item| Run {
            count: fixed.unwrap_or(item.len),
            stride,
            ..item
        });
        let (bounds, total) = self.rows(&rows, fixed);
        let is_apart = mode != Mode::Packed
            && (1..=MOST_APART).contains(&total)
            && (fixed.is_some() || self.is_resident || element.resists_packing());
        self.form.push(if is_apart { total } else { 0 });
        let mode = if is_apart { Mode::Apart } else { Mode::Packed };
        let elements = match element {
            Structure::Plain(_) => self.walk(element, &rows, mode),
            _ => self.below(format_args!("[..]"), |this| this.walk(element, &rows, mode)),
        };
        self.node(|| {
            Some(Tree::List {
                rows: bounds,
                elements: elements?,
            })
        })
    }

    /// Tells the kernel where the rows start, and counts their elements.
    fn rows(&mut self, rows: &[Run<'a>], fixed: Option<usize>) -> (Rows, usize) {
        if let Some(len) = fixed {
            return (Rows::Fixed(len), rows.len() * len);
        }
        self.rows_of(rows, rows.windows(2).all(|it| it[0].count == it[1].count))
    }

    fn rows_of(&mut self, rows: &[Run<'a>], is_even: bool) -> (Rows, usize) {
        let len = rows.first().map_or(0, |row| row.count);
        self.form.push(is_even.into());
        let numbers = || Shape::Slice(Ty::Scalar(Scalar::U64));
        if is_even {
            let (span, geometry) = (ByteSpan::EMPTY, Geometry::of_slice(len));
            let leaf = Leaf {
                span,
                geometry,
                writable: false,
                owner: None,
                is_inline: false,
                column: None,
            };
            return (Rows::Even(self.push(leaf, numbers)), rows.len() * len);
        }
        let mut offsets = vec![0; rows.len() + 1];
        for (number, row) in rows.iter().enumerate() {
            offsets[number + 1] = offsets[number] + row.count;
        }
        let leaf = Leaf::packed(Column::of_numbers(&offsets), offsets.len(), false);
        let input = self.below(format_args!(".len()"), |this| this.push(leaf, numbers));
        (Rows::Ragged(input), offsets[rows.len()])
    }
}

impl<'a> Leaf<'a> {
    fn packed(column: Column<'a>, count: usize, writable: bool) -> Self {
        Self {
            span: column.span(),
            geometry: Geometry::of_slice(count),
            writable,
            owner: None,
            is_inline: false,
            column: Some(column),
        }
    }
}

/// Each launch does this for every row of a list, so it fills room that is made beforehand.
#[inline]
fn map_items<'a>(runs: &[Run<'a>], map: impl Fn(Run<'a>) -> Run<'a>) -> SmallVec<[Run<'a>; 1]> {
    let count = runs.iter().map(|it| it.count).sum();
    if count == 1 {
        return items(runs).map(map).collect();
    }
    let mut all = Vec::with_capacity(count);
    runs.iter().for_each(|run| all.extend(run.each().map(&map)));
    all.into()
}

/// What the pointers in `runs` lead to.
///
/// # Safety
/// `follow` may be called on each of them.
unsafe fn targets<'a>(
    runs: &[Run<'a>],
    follow: unsafe fn(*mut u8, bool) -> Target,
) -> SmallVec<[Run<'a>; 1]> {
    map_items(runs, |item| {
        if item.address.is_null() {
            return Run { len: 0, ..item };
        }
        // SAFETY: the caller's promise.
        let to = unsafe { follow(item.address, item.writable) };
        // SAFETY: a mirror lives as long as the `Managed` that holds it.
        let owner = to.owner.map(|mirror| unsafe { &*mirror }).or(item.owner);
        Run {
            address: to.address,
            len: to.len,
            writable: to.writable,
            owner,
            ..item
        }
    })
}
