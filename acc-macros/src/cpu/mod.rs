//! The Rust that the CPU devices run.

use crate::tagged::Untag;
use acc_kernels::ir::{Body, Region, Site, VarId};
use proc_macro2::TokenStream;
use quote::quote;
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
    _captures: &[CpuCapture],
    _source: &Source<'_>,
) -> CpuCode {
    let _ = region;
    Untag.visit_block_mut(&mut code);
    CpuCode {
        trips: Vec::new(),
        run: quote!(|_| #code),
    }
}

/// The body of a routine as host code. `code` is the syntax of `routine.code`.
pub fn expand_routine(_routine: &Body, mut code: Block, _source: &Source<'_>) -> Block {
    Untag.visit_block_mut(&mut code);
    code
}
