//! The second pass over an offload function: data regions, and the host code around them.
//!
//! The user's variables keep their types and borrows. Beside each one that may lead to a device
//! copy stands a `Links` value, and every use of the variable reports to that, at the point where
//! Rust evaluates it. `acc_runtime::residency` is the other half, and has the design.

mod accessors;
mod arguments;
mod assign;
mod calls;
mod carry;
mod closures;
mod control;
mod emit;
mod flow;
mod globals;
mod launches;
mod macros;
mod methods;
mod parameters;
mod patterns;
mod places;
mod regions;
mod statements;
mod temporaries;
mod variables;
mod walk;

pub use accessors::{accessor_marker, accessor_markers};
pub use flow::compute_region_marker;
pub use globals::{declare, routine_checks, routine_summary};
pub use parameters::track_caller;
pub use statements::{data_statement, wait};

use crate::directive::DefaultData;
use crate::errors::Errors;
use crate::tokens;
use proc_macro2::{Span, TokenStream};
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, Ident, Signature};

/// One kernel launch. The first pass leaves the statement `__acc_launch!(n);` in its place, inside
/// an `#[acc::data(..)]` block if the construct has data clauses. `wait` clauses have become
/// `::acc::wait!(..);`, and everything that the host evaluates for the launch stands before it.
pub struct Launch {
    /// The directive.
    pub span: Span,
    pub captures: Vec<LaunchCapture>,
    pub uses: Uses,
    pub default: Option<DefaultData>,
    /// A block that needs each capture's `home` in scope, and no hooks.
    pub code: TokenStream,
}

/// An outer place that a launch uses.
pub struct LaunchCapture {
    /// A variable, or fields of one, with the span of its first write, else of its first use.
    pub place: Expr,
    /// The kernel surely writes it.
    pub written: bool,
    /// The kernel indexes it or iterates over it.
    pub indexed: bool,
    /// It is reduced or private, or the first pass made it: `default(..)` does not apply.
    pub exempt: bool,
    /// The variable that must hold its `Home`.
    pub home: Ident,
}

/// The items that device code names directly, apart from those declared inside it.
#[derive(Default)]
pub struct Uses {
    pub globals: Vec<GlobalUse>,
    /// The free functions that it calls, without generic arguments. A routine `f` has the marker
    /// `struct f {}`; any other function has none, and is reported elsewhere.
    pub functions: Vec<syn::Path>,
}

/// One call of `get`, `set`, `read` or `write` on an upper-case path.
pub struct GlobalUse {
    pub path: syn::Path,
    pub writes: bool,
}

/// Expands the host code of a function. `owner` is the `impl` block that it stands in, without its
/// items, if the directive stands on that block.
pub fn expand_function(
    signature: &mut Signature,
    body: &mut Block,
    owner: Option<&syn::ItemImpl>,
    launches: Vec<Launch>,
    errors: &mut Errors,
) {
    flow::check_updates(signature, body, &launches);
    let function = parameters::Function::new(signature, owner);
    let mut walker = walk::Walker::new(function, body, &launches, errors);
    let links = walker.declare_parameters(signature);
    walker.visit_block_mut(body);
    (body.stmts).splice(..0, [walker.function.prologue(), links].map(tokens::opaque));
}
