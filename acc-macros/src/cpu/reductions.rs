//! The code that gives a chunk its own state for each reduction of a parallel nest.

use super::joins::Joined;
use super::rewrite::{Rewriter, run, variant};
use super::roots::Holding;
use super::runtime;
use acc_kernels::analysis::walk;
use acc_kernels::ir::{self, ExprKind, Place, Reduction, ReductionOp};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::Ident;

/// The pieces of that code.
#[derive(Default)]
pub struct Reductions {
    /// The nest has a peak and changes nothing but scalar reductions.
    pub replays: bool,
    /// Statements for before the nest.
    pub before: TokenStream,
    /// Each `Reduced`.
    pub described: Vec<TokenStream>,
    /// Each `Tail`.
    pub tails: Vec<Ident>,
    /// Statements for the start of a chunk.
    pub start: TokenStream,
    /// The position of each scalar among those.
    numbers: Vec<usize>,
    /// The variable that holds each scalar's `Lanes`.
    pub lanes: Vec<Ident>,
    /// The variable that stands for each scalar in an iteration.
    pub values: Vec<Ident>,
    /// Statements for the end of a chunk.
    pub finish: TokenStream,
}

/// How a chunk keeps a scalar.
#[derive(Clone, Copy, PartialEq)]
enum Keeping {
    /// In lanes, where the variant allows.
    Spread,
    Single,
    /// As a single value that only the exact variant hands in. The others then never compute it.
    Replayed,
}

impl Reductions {
    /// Hides each place that `each` reduces behind a new root.
    pub fn new(each: &ir::For, body: &syn::Block, rewriter: &mut Rewriter<'_>) -> Self {
        let reductions = each.directive.as_ref().map_or(&[][..], |it| &it.reductions);
        let is_reduced = |place: &Place| {
            let is_scalar = |it: &&Reduction| !it.form.elementwise && it.op != ReductionOp::Push;
            let mut scalars = reductions.iter().filter(is_scalar);
            scalars.any(|it| it.place == *place || it.form.companions.contains(place))
        };
        let mut roots = rewriter.roots.iter();
        let mut this = Self {
            replays: reductions.iter().any(is_located)
                && roots.all(|root| root.access == Holding::Read || is_reduced(&root.place)),
            ..Self::default()
        };
        for reduction in reductions {
            this.add(reduction, each, body, rewriter);
        }
        this
    }

    /// Adds the joining of chunks by the user's own updates, once the body has been rewritten.
    pub fn join(&mut self, rewriter: &mut Rewriter<'_>) {
        let joins = rewriter.joins(|number| {
            let position = self.numbers.partition_point(|&it| it < number);
            (self.lanes[position].clone(), self.values[position].clone())
        });
        let finish = &self.finish;
        self.finish = quote!(#joins #finish);
    }

    fn add(
        &mut self,
        reduction: &Reduction,
        each: &ir::For,
        body: &syn::Block,
        rewriter: &mut Rewriter<'_>,
    ) {
        let Reduction { place, form, .. } = reduction;
        if reduction.op == ReductionOp::Push {
            return self.tail(place, rewriter);
        }
        let wraps = form.subtracts;
        let op = operator(reduction);
        if form.elementwise {
            let depth = match update_depth(each, place) {
                Some(depth) => quote!(Some(#depth)),
                None => quote!(None),
            };
            let update =
                quote!(Array { op: #op, wraps: #wraps, depth: ::core::option::Option::#depth });
            return self.array(place, update, rewriter);
        }
        if form.is_read {
            return self.variable(place, quote!(Running), Keeping::Single, None, rewriter);
        }
        if !is_located(reduction) {
            let (number, mut joins) = (self.described.len(), quote!(false));
            if let Some(joined) = Joined::new(reduction, number, each, body) {
                self.before.extend(joined.declare());
                self.start.extend(joined.start(&pointer(number)));
                joins = joined.holds(&pointer(number));
                rewriter.joined.push(joined);
            }
            let update = quote!(Scalar { op: #op, wraps: #wraps, joins: #joins });
            return self.variable(place, update, Keeping::Spread, None, rewriter);
        }
        let (peak, companion) = match self.replays {
            true => (Keeping::Spread, Keeping::Replayed),
            false => (Keeping::Single, Keeping::Single),
        };
        let (won, keeps_last) = (rewriter.fresh("won"), form.keeps_last);
        let update = quote!(Peak { op: #op, keeps_last: #keeps_last });
        self.variable(place, update, peak, Some(won.clone()), rewriter);
        self.before.extend(quote!(let mut #won = false;));
        let pointer = self.describe("", quote!(#won), quote!(Companion));
        self.scalar(&pointer, won, companion);
        for place in &form.companions {
            self.variable(place, quote!(Companion), companion, None, rewriter);
        }
    }

    /// Adds a `Reduced`, and returns the variable that points to its place.
    fn describe(&mut self, name: &str, storage: TokenStream, update: TokenStream) -> Ident {
        let (cpu, run) = (runtime(), run());
        let pointer = pointer(self.described.len());
        self.before
            .extend(quote!(let #pointer = &raw mut #storage;));
        self.described
            .push(quote!(#cpu::Reduced::new(&#run, #name, #pointer, #cpu::Update::#update)));
        pointer
    }

    fn tail(&mut self, place: &Place, rewriter: &mut Rewriter<'_>) {
        let (cpu, storage) = (runtime(), rewriter.storage_at(place));
        let (tail, sink) = (rewriter.fresh("tail"), rewriter.fresh("sink"));
        let name = rewriter.name(place);
        self.before
            .extend(quote!(let #tail = &#cpu::Tail::new(#name, &raw mut #storage);));
        self.start
            .extend(quote!(let mut #sink = #tail.sink(__acc_chunk);));
        self.finish.extend(quote!(#sink.finish();));
        self.tails.push(tail);
        rewriter.sinks.push((place.clone(), sink));
    }

    fn array(&mut self, place: &Place, update: TokenStream, rewriter: &mut Rewriter<'_>) {
        let (cpu, number) = (runtime(), self.described.len());
        let pointer = self.describe(&rewriter.name(place), rewriter.storage_at(place), update);
        let copy = rewriter.copy_of(place, Holding::Partial);
        let ident = &copy.ident;
        self.start.extend(quote! {
            let mut __acc_stash = #cpu::Stash::EMPTY;
            let #ident = __acc_chunk.array(#number, #pointer, &mut __acc_stash);
        });
        rewriter.roots.push(copy);
    }

    fn variable(
        &mut self,
        place: &Place,
        update: TokenStream,
        keeping: Keeping,
        won: Option<Ident>,
        rewriter: &mut Rewriter<'_>,
    ) {
        let pointer = self.describe(&rewriter.name(place), rewriter.storage_at(place), update);
        let mut copy = rewriter.copy_of(place, Holding::Owned);
        copy.won = won;
        self.scalar(&pointer, copy.ident.clone(), keeping);
        rewriter.roots.push(copy);
    }

    /// Gives the last `Reduced` its lanes.
    fn scalar(&mut self, pointer: &Ident, value: Ident, keeping: Keeping) {
        let (cpu, variant, number) = (runtime(), variant(), self.described.len() - 1);
        let lanes = format_ident!("__acc_lanes_{number}");
        let spread = if keeping == Keeping::Spread {
            self.start
                .extend(quote!(let mut __acc_cells = #cpu::LaneCells::empty();));
            quote!(Some((#variant, &mut __acc_cells)))
        } else {
            quote!(None)
        };
        self.start.extend(quote! {
            let mut #lanes = __acc_chunk.scalar(#number, #pointer, ::core::option::Option::#spread);
        });
        self.finish.extend(match keeping {
            Keeping::Replayed => quote!(if !#variant.reorders { #lanes.finish(__acc_chunk); }),
            _ => quote!(#lanes.finish(__acc_chunk);),
        });
        self.numbers.push(number);
        self.lanes.push(lanes);
        self.values.push(value);
    }
}

/// The variable that points to the place of a `Reduced`.
fn pointer(number: usize) -> Ident {
    format_ident!("__acc_reduced_{number}")
}

/// The reduction's operator, as an expression.
pub fn operator(reduction: &Reduction) -> TokenStream {
    let (cpu, name) = (
        runtime(),
        format_ident!("{}", format!("{:?}", reduction.op)),
    );
    quote!(#cpu::ReductionOp::#name)
}

fn is_located(reduction: &Reduction) -> bool {
    matches!(reduction.op, ReductionOp::MaxLoc | ReductionOp::MinLoc)
}

/// How many indices and fields lead from `array` to what is updated, if all updates agree.
fn update_depth(each: &ir::For, array: &Place) -> Option<usize> {
    let mut depths = Vec::new();
    walk::descendants(&each.body, &mut |expr| {
        if let ExprKind::Atomic(atomic) = &expr.kind {
            depths.extend(depth_within(&atomic.place, array));
        }
    });
    depths.dedup();
    match depths[..] {
        [only] => Some(only),
        _ => None,
    }
}

fn depth_within(mut target: &ir::Expr, array: &Place) -> Option<usize> {
    let mut steps = Vec::new();
    loop {
        target = match &target.kind {
            ExprKind::Var(var) if *var == array.var => break,
            ExprKind::Deref(base) => base,
            ExprKind::Index { base, .. } => {
                steps.push(None);
                base
            }
            ExprKind::Field { base, name } => {
                steps.push(Some(name));
                base
            }
            _ => return None,
        };
    }
    for field in &array.fields {
        steps.pop().filter(|step| *step == Some(field))?;
    }
    Some(steps.len())
}
