//! A region with everything that it refers to, for one choice of its type parameters.

use super::{Formatter, Impls, Location, StandIns, Tree, Ty};
use crate::ir::{Body, ExprKind, Region, handle, library, walk};
use std::any::TypeId;
use std::ops::Range;
use std::sync::Arc;

handle!(
    /// A routine in [`Program::routines`].
    RoutineId
);
handle!(
    /// Host data in [`Program::inputs`].
    InputId
);

/// The input of `instantiate`.
#[derive(Clone, Debug)]
pub struct Program {
    /// The region, after analysis.
    pub region: Region,
    /// rustc's answers for the region.
    pub context: Context,
    /// Every routine that is reachable, once for each choice of its type parameters.
    pub routines: Vec<Routine>,
    /// What is known so far of the `impl`s of the user's types.
    pub impls: Impls,
    /// What it may call in place of other crates' functions.
    pub stand_ins: &'static StandIns,
    /// One for each of [`Region::captures`], in that order, then the leaves of those that are
    /// trees, then one for each global, and last the log if the program [prints](Self::prints).
    pub inputs: Vec<Input>,
}

impl Program {
    /// A method in a parallel loop's header that has the name of an array's iterator, but is
    /// neither that nor an inherent routine. The CPU's code for a header goes by that name, so it
    /// would call another.
    pub fn false_source(&self) -> Option<(&str, Location)> {
        let routines = self.routines.iter().map(|it| (&it.body, &it.context));
        let outermost = walk::construct(&self.region.body.code);
        let mut bodies = [(&self.region.body, &self.context)]
            .into_iter()
            .chain(routines);
        let mut loops = outermost.map(walk::nest).unwrap_or_default();
        bodies.find_map(|(body, context)| {
            walk::descendants(&body.code, &mut |expr| match &expr.kind {
                ExprKind::For(each)
                    if each.directive.iter().any(|it| !it.reductions.is_empty()) =>
                {
                    loops.push(each)
                }
                _ => {}
            });
            let mut found = None;
            for each in loops.drain(..) {
                walk::descendants(&each.iterator, &mut |expr| {
                    if let ExprKind::Method { callee, name, .. } = &expr.kind
                        && library::role(name) == Some(library::Role::Source)
                        && (context.answers.get(callee.index()))
                            .is_some_and(|it| self.is_rival(it, name))
                    {
                        let (file, position) = (context.file, body.positions[expr.site.index()]);
                        found = Some((name.as_str(), Location { file, position }));
                    }
                });
            }
            found
        })
    }

    fn is_rival(&self, callee: &Answer, name: &str) -> bool {
        match callee {
            Answer::Beyond { callee, .. } => self.is_rival(callee, name),
            // `into_iter` is taken to be `IntoIterator`'s.
            Answer::Routine(id) => self
                .routine(*id)
                .is_some_and(|it| it.context.is_of_trait != (name == "into_iter")),
            other => matches!(other, Answer::Refusal(_)),
        }
    }

    /// Whether the region or a routine has a `print!`.
    pub fn prints(&self) -> bool {
        let mut found = false;
        for body in self
            .routines
            .iter()
            .map(|it| &it.body)
            .chain([&self.region.body])
        {
            walk::descendants(&body.code, &mut |it| {
                found |= matches!(it.kind, ExprKind::Print(..))
            });
        }
        found
    }
}

/// A routine for one choice of its type parameters.
#[derive(Clone, Debug)]
pub struct Routine {
    /// Its code.
    pub body: Body,
    /// rustc's answers for it.
    pub context: Context,
    /// Its result, unless that holds a reference or an `impl Trait`. Recursion needs it.
    pub result: Option<Ty>,
}

/// What rustc knew when it compiled one body.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// The source file.
    pub file: &'static str,
    /// The module, which decides what is private.
    pub module: &'static str,
    /// It is a function in an `impl` of a trait.
    pub is_of_trait: bool,
    /// Whether integer overflow panics in the body's crate.
    pub overflow_checks: bool,
    /// Whether that crate has debug assertions.
    pub debug_assertions: bool,
    /// One for each [`Slot`](crate::ir::Slot).
    pub answers: Vec<Answer>,
}

/// The answer to a [`Slot`](crate::ir::Slot).
#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// A type.
    Type(Ty),
    /// A constant.
    Constant {
        /// Its type; a [`Ty::Slice`] has as many elements as the bytes hold.
        ty: Ty,
        /// Its bytes, with padding as zeros.
        bytes: Vec<u8>,
        /// The constant is a reference to that value.
        behind_reference: bool,
    },
    /// How to format a value of this type, or the elements of a [`Ty::Slice`].
    Format(Ty, Formatter),
    /// A constant that is this variant, which has no fields, of an enum that is no plain data.
    Variant(Ty, usize),
    /// A global.
    Global(InputId),
    /// The callee is this routine. For a comparison it may be `eq` or `partial_cmp`.
    Routine(RoutineId),
    /// The callee belongs to a library. On a user's type, the evaluator asks for its [`Impls`].
    Library,
    /// The callee gives another pointer to what its receiver leads to.
    Pointee,
    /// The callee belongs to the type that the user's `Deref` leads the receiver to.
    Beyond {
        /// That type.
        owner: TypeId,
        /// The callee.
        callee: Box<Answer>,
    },
    /// Indexing calls routines.
    Indexers {
        /// The type that has them.
        owner: TypeId,
        /// `index` and `index_mut`.
        routines: Box<[Answer; 2]>,
    },
    /// A variable holds this routine.
    Function(RoutineId),
    /// A value is a reference to this type. One that leads to another has been coerced.
    Reference {
        /// The type.
        target: TypeId,
        /// It is a `&mut`.
        mutable: bool,
    },
    /// The operand of a `*` has this type.
    Dereferenced(TypeId),
    /// No kernel can do what was asked about, for this reason.
    Refusal(&'static str),
    /// A call that was taken for a constant has given two values.
    Varying,
    /// Nothing is known. A callee is neither a routine nor the library's.
    Unresolved,
}

/// Host data that a kernel uses.
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    /// The place or global, as the user wrote it.
    pub name: String,
    /// What it holds.
    pub shape: Shape,
    /// The place is a reference to that, so naming it does not copy the data.
    pub behind_reference: bool,
}

/// What an [`Input`] holds.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// One value of a sized type, fixed arrays included.
    Value(Ty),
    /// A run of elements whose length is known at the launch.
    Slice(Ty),
    /// Anything else. The input itself is only its root, and holds nothing for the kernel.
    Tree {
        /// Its parts. It is opaque until a launch has taken the value apart.
        tree: Arc<Tree>,
        /// The numbers of the inputs that the tree names.
        leaves: Range<u32>,
    },
    /// An `ndarray` array or view.
    Strided {
        /// The type of an element.
        element: Ty,
        /// The number of axes.
        rank: usize,
        /// The type of another crate that has it as its one field, as a `DMatrix` does.
        within: Option<&'static super::Foreign>,
    },
}
