//! A region's outermost loop nest, as a closure over a chunk of its iterations.

use super::loops::sole_loop;
use super::reductions::Reductions;
use super::rewrite::{Rewriter, run, variant};
use super::runtime;
use acc_kernels::analysis::walk;
use acc_kernels::ir;
use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, Label, Pat, Stmt};

/// The syntax of a parallel region, in parts.
pub struct Nest<'a> {
    each: &'a ir::For,
    /// The closures from before the region.
    closures: Vec<Stmt>,
    /// Each loop's pattern and iterator, outermost first.
    levels: Vec<(Pat, Expr)>,
    /// The innermost loop's.
    label: Option<Label>,
    body: Block,
}

/// The code of a region that has no parallel loop.
pub fn expand_serial(mut code: Block, rewriter: &mut Rewriter<'_>) -> TokenStream {
    rewriter.visit_block_mut(&mut code);
    let stash = rewriter.stash_captures();
    quote!(#stash #code;)
}

impl<'a> Nest<'a> {
    /// Takes apart `code`, which ends in the loop `each`.
    pub fn take(code: &mut Block, each: &'a ir::For) -> Option<Self> {
        let mut level = sole_loop(code)?;
        let mut levels = vec![((*level.pat).clone(), (*level.expr).clone())];
        for _ in 1..walk::nest(each).len() {
            level = sole_loop(&mut level.body)?;
            levels.push(((*level.pat).clone(), (*level.expr).clone()));
        }
        let body = Block {
            brace_token: level.body.brace_token,
            stmts: std::mem::take(&mut level.body.stmts),
        };
        let label = level.label.take();
        code.stmts.pop();
        Some(Self {
            each,
            closures: std::mem::take(&mut code.stmts),
            levels,
            label,
            body,
        })
    }

    /// Each loop's trip count.
    pub fn trips(&self, rewriter: &mut Rewriter<'_>) -> Vec<TokenStream> {
        let cpu = runtime();
        let count = |(_, iterator): &(Pat, Expr)| {
            let header = rewriter.header(iterator.clone());
            let (outside, inside) = rewriter.reach_captures();
            quote!({
                use #cpu::header_methods::*;
                #outside #inside
                let __acc_trips = unsafe { #cpu::Header::trips(&#header) };
                __acc_trips
            })
        };
        self.levels.iter().map(count).collect()
    }

    /// Statements that run the whole nest.
    pub fn expand(mut self, rewriter: &mut Rewriter<'_>) -> TokenStream {
        let (cpu, run, variant) = (runtime(), run(), variant());
        let (mut patterns, iterators): (Vec<_>, Vec<_>) = self.levels.into_iter().unzip();
        let headers: Vec<_> = iterators
            .into_iter()
            .map(|it| rewriter.header(it))
            .collect();
        let depth = headers.len();
        let names: Vec<_> = (0..depth).map(|_| rewriter.fresh("header")).collect();
        let positions = (0..depth).map(|level| match level + 1 == depth {
            true => quote!(__acc_row.start[#level] + __acc_lane),
            false => quote!(__acc_row.start[#level]),
        });
        patterns
            .iter_mut()
            .for_each(|it| rewriter.visit_pat_mut(it));

        rewriter.has_variant = true;
        let closures = &mut self.closures;
        closures
            .iter_mut()
            .for_each(|it| rewriter.visit_stmt_mut(it));
        let mut reductions = Reductions::new(self.each, &self.body, rewriter);
        rewriter.iteration(&mut self.body, self.each);
        reductions.join(rewriter);
        let (stash, hoists) = (rewriter.stash_captures(), rewriter.hoists);
        let reorders_inner = rewriter.reorders_inner;

        let Reductions {
            replays,
            before,
            described,
            tails,
            start,
            lanes,
            values,
            finish,
            ..
        } = reductions;
        let (label, body) = (self.label, self.body);
        let body = quote!({
            #(let #patterns = #cpu::Header::item(&#names, #positions);)*
            #body
        });
        let row = match lanes.is_empty() {
            true => quote!(#label for __acc_lane in 0..__acc_row.len #body),
            // The body stands in a loop of its own, so that a `continue` still stores the lanes.
            false => quote!(for __acc_lane in 0..__acc_row.len {
                #(let mut #values = #lanes.get(__acc_lane);)*
                #label for () in ::core::iter::once(()) #body
                #(#lanes.set(__acc_lane, #values);)*
            }),
        };
        let chunk = quote! {
            #[inline(always)]
            move |#variant: #cpu::Variant, __acc_chunk: &#cpu::Chunk<'_>| {
                #stash #(#closures)* #start
                for __acc_row in __acc_chunk.rows::<#depth>(false #(|| #lanes.is_laned())*) {
                    #row
                }
                #finish
            }
        };
        // The `match` keeps the headers' temporaries alive.
        let with_headers = |code| quote!(match (#(#headers,)*) { (#(#names,)*) => #code });
        let run = with_headers(match has_closure(&rewriter.body.code) {
            false => quote!(__acc_nest.run::<#hoists>(#run, #chunk)),
            true => {
                let both = with_headers(
                    quote!(__acc_nest.run_apart::<#hoists>(#run, __acc_exact, #chunk)),
                );
                quote!({ let __acc_exact = #cpu::Nest::code(#chunk); #both })
            }
        });
        quote! {
            use #cpu::header_methods::*;
            #before
            let __acc_nest = #cpu::Nest {
                reductions: &[#(#described),*],
                tails: &[#(#tails),*],
                replays: #replays,
                reorders_inner: #reorders_inner,
            };
            #run;
        }
    }
}

/// Whether the user has written a closure in `code`.
fn has_closure(code: &ir::Expr) -> bool {
    let mut found = matches!(code.kind, ir::ExprKind::Closure { .. });
    match &code.kind {
        ir::ExprKind::Atomic(atomic) => {
            found = atomic
                .operand
                .iter()
                .chain([&atomic.place])
                .any(has_closure)
        }
        _ => walk::children(code, &mut |child| found = found || has_closure(child)),
    }
    found
}
