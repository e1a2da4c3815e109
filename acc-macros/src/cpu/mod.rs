//! The Rust that the CPU devices run.
//!
//! Beside each launch stands a plain copy of the user's loop, which never runs: rustc borrow-checks
//! and lints that. The copy made here reaches the captures through raw pointers, so that threads can
//! share it. It keeps the user's spans, so rustc reports a type error in both just once.

mod arrays;
mod atomic;
mod header;
pub use header::source_twin;
mod inner;
mod joins;
mod loops;
mod nest;
mod output;
mod places;
mod reductions;
mod rewrite;
mod roots;

use acc_kernels::analysis::walk;
use acc_kernels::ir::{Body, Mode, Region, Site, VarId};
use proc_macro2::TokenStream;
use quote::quote;
use rewrite::{Purpose, Rewriter};
use std::collections::HashMap;
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, Ident};

/// Device code as [tagged](crate::tagged) syntax.
pub struct Source<'a> {
    /// The variable that the path expression with this site names.
    pub var_at: &'a HashMap<Site, VarId>,
    /// The name of each variable, with the span and hygiene of its declaration or first use.
    pub idents: &'a [Ident],
}

/// One of the region's captures.
pub struct CpuCapture {
    /// The user's place, untagged.
    pub place: Expr,
    /// Holds a `Captured` if the usage is `Read`, else a `CapturedMut`.
    pub holder: Ident,
}

pub struct CpuCode {
    /// For each loop of a parallel nest, outermost first, its trip count as a `usize`. Evaluated
    /// with the holders in scope, and only while all the counts before it are above zero.
    pub trips: Vec<TokenStream>,
    /// An `FnMut(CpuRun<'_>)` closure.
    pub run: TokenStream,
}

/// `code` is the syntax of `region.body.code`: a block of `let`s, which remake the closures from
/// before the region, and then the construct as its tail. The arguments and bounds in the headers
/// of a parallel nest are literals, constants or captures, so they may be evaluated again.
pub fn expand_region(
    region: &Region,
    mut code: Block,
    captures: &[CpuCapture],
    source: &Source<'_>,
) -> CpuCode {
    let mut rewriter = Rewriter::new(&region.body, source, Purpose::Region);
    rewriter.capture(&region.captures, captures);
    let parallel = walk::construct(&region.body.code).filter(|each| {
        let directive = each.directive.as_ref();
        directive.is_some_and(|directive| directive.mode != Mode::Seq)
    });
    let (trips, body) = match parallel.and_then(|each| nest::Nest::take(&mut code, each)) {
        Some(nest) => (nest.trips(&mut rewriter), nest.expand(&mut rewriter)),
        None => (Vec::new(), nest::expand_serial(code, &mut rewriter)),
    };
    let (cpu, run) = (runtime(), rewrite::run());
    let (outside, inside) = rewriter.reach_captures();
    let run = quote!({
        #outside
        move |#run: ::acc::__private::CpuRun<'_>| #cpu::run_once(#run, || unsafe { #inside #body })
    });
    CpuCode { trips, run }
}

/// The body of a routine as host code. `code` is the syntax of `routine.code`.
pub fn expand_routine(routine: &Body, mut code: Block, source: &Source<'_>) -> Block {
    Rewriter::new(routine, source, Purpose::Routine).visit_block_mut(&mut code);
    code
}

/// The module that the generated code calls.
fn runtime() -> TokenStream {
    quote!(::acc::__private::cpu)
}
