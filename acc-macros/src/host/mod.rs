//! The second pass over an offload function: data regions, and the host code around them.

use crate::directive::{DefaultData, Directive, Kind};
use crate::errors::Errors;
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Ident, Signature, Stmt};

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
    _signature: &mut Signature,
    body: &mut Block,
    _owner: Option<&syn::ItemImpl>,
    launches: Vec<Launch>,
    errors: &mut Errors,
) {
    Expander { launches, errors }.visit_block_mut(body);
}

/// Items for the `impl` of a free routine's marker struct, for the rules across items.
pub fn routine_summary(_uses: &Uses) -> TokenStream {
    TokenStream::new()
}

/// Statements for the start of any routine, which check that its globals are declared.
pub fn routine_checks(_uses: &Uses) -> TokenStream {
    TokenStream::new()
}

/// `#[acc::declare(..)]`.
pub fn declare(_clauses: TokenStream, item: TokenStream) -> TokenStream {
    item
}

/// `update!`, `enter_data!` or `exit_data!` where no offload function has expanded it.
pub fn data_statement(_kind: Kind, _clauses: TokenStream) -> TokenStream {
    quote!(())
}

/// `wait!`.
pub fn wait(_queues: TokenStream) -> TokenStream {
    quote!(())
}

struct Expander<'a> {
    launches: Vec<Launch>,
    errors: &'a mut Errors,
}

impl VisitMut for Expander<'_> {
    fn visit_attributes_mut(&mut self, attributes: &mut Vec<syn::Attribute>) {
        let wanted = |kind| matches!(kind, Kind::Data | Kind::HostData);
        Directive::take(attributes, wanted, self.errors);
    }

    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        if let Stmt::Macro(call) = statement
            && call.mac.path.is_ident("__acc_launch")
            && let Ok(number) = call.mac.tokens.to_string().parse::<usize>()
        {
            let Launch { captures, code, .. } = &self.launches[number];
            let homes = captures.iter().map(|capture| &capture.home);
            let code = quote!({ #(let #homes = ::acc::__private::Home::UNTRACKED;)* #code });
            *statement = Stmt::Expr(Expr::Verbatim(code), Some(Default::default()));
            return;
        }
        visit_mut::visit_stmt_mut(self, statement);
    }
}
