//! `#[acc::declare]`, and the rules on globals that rustc checks in constants.

use super::Uses;
use super::emit::Runtime;
use crate::directive::{DataClause, DataItem, Directive, Kind, place_path, place_text};
use crate::errors::Errors;
use crate::names::is_capitalised;
use crate::tokens::generated_at;
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Ident, Path};

/// The words of an error that rustc reports for us.
pub struct Rule {
    pub span: Span,
    pub problem: String,
    pub label: &'static str,
    pub help: String,
}

impl Rule {
    fn attribute(&self) -> TokenStream {
        let (message, label) = (format!("{}\nhelp: {}", self.problem, self.help), self.label);
        quote!(#[diagnostic::on_unimplemented(message = #message, label = #label)])
    }

    /// An item that compiles only if the constant expression `holds` is true.
    pub fn unless(&self, holds: &TokenStream) -> TokenStream {
        let (attribute, span) = (self.attribute(), generated_at(self.span));
        let verdict = quote_spanned!(span=> ::acc::__private::rules::Verdict<{ #holds }>);
        quote! {
            const _: () = {
                #attribute
                trait __AccRule {}
                #[diagnostic::do_not_recommend]
                impl __AccRule for #Runtime::rules::Verdict<true> {}
                const fn __acc_require<T: __AccRule>() {}
                __acc_require::<#verdict>()
            };
        }
    }
}

pub fn path_text(path: &Path) -> String {
    place_text(&syn::parse_quote!(#path))
}

/// Whether `use` can import `path`, which it cannot from a type.
pub fn is_importable(path: &Path) -> bool {
    let mut parents = path.segments.iter().rev().skip(1);
    !parents.any(|it| is_capitalised(&it.ident))
        && path.segments.iter().all(|it| it.arguments.is_none())
}

/// The marker of the item at `path`, or `Unmarked`, followed by `member`.
fn marker_member(path: &Path, member: &TokenStream) -> TokenStream {
    quote!({
        #[allow(dead_code)]
        type __AccMarker = #Runtime::rules::Unmarked;
        #[allow(unused_imports)]
        {
            use #path as __AccMarker;
            use #Runtime::rules::Undeclared as _;
            <__AccMarker>::#member
        }
    })
}

/// A constant that identifies the declared global at `path`, and is 0 for any other item.
pub fn identity(path: &Path) -> TokenStream {
    let constant = marker_member(path, &quote!(ACC_GLOBAL));
    quote!(::core::convert::identity(#constant))
}

/// Whether `uses` or the routines that they call read, or write, the global with identity `global`.
/// `visited` is a `&mut Visited`.
pub fn is_used(
    uses: &Uses,
    global: &TokenStream,
    writes: &TokenStream,
    visited: &TokenStream,
) -> TokenStream {
    let direct = uses.globals.iter().map(|used| {
        let (identity, written) = (identity(&used.path), used.writes);
        quote!((#writes == #written && #identity == #global))
    });
    let member = quote!(acc_uses(#global, #writes, #visited));
    let called = uses.functions.iter().filter(|it| is_importable(it));
    let called = called.map(|function| marker_member(function, &member));
    quote!((false #(|| #direct)* #(|| #called)*))
}

/// Items for the `impl` of a free routine's marker struct, for the rules across items.
pub fn routine_summary(uses: &Uses) -> TokenStream {
    let [global, writes, visited] = ["_global", "_writes", "_visited"].map(|name| {
        let name = Ident::new(name, Span::mixed_site());
        quote!(#name)
    });
    let is_used = is_used(uses, &global, &writes, &visited);
    let place = quote!(::core::concat!(
        ::core::module_path!(),
        ::core::line!(),
        ":",
        ::core::column!()
    ));
    quote! {
        #[doc(hidden)]
        #[allow(dead_code)]
        pub const fn acc_uses(#global: u64, #writes: bool, #visited: &mut #Runtime::rules::Visited) -> bool {
            #visited.enter(const { #Runtime::rules::identity(#place) }) && #is_used
        }
    }
}

fn undeclared(path: &Path, subject: &str) -> Rule {
    let name = path_text(path);
    Rule {
        span: path
            .segments
            .last()
            .map_or_else(Span::call_site, |it| it.ident.span()),
        problem: format!("{subject} the global `{name}`, which is not declared"),
        label: "not declared",
        help: format!("put `#[acc::declare(create)]` on `static {name}: acc::Global<..>`"),
    }
}

fn require_declared<'a>(paths: impl Iterator<Item = &'a Path>, subject: &str) -> TokenStream {
    let mut seen = std::collections::HashSet::new();
    let check = |path| {
        let identity = identity(path);
        undeclared(path, subject).unless(&quote!(#identity != 0))
    };
    paths
        .filter(|path| seen.insert(path_text(path)))
        .map(check)
        .collect()
}

/// Statements for the start of any routine, which check that its globals are declared.
pub fn routine_checks(uses: &Uses) -> TokenStream {
    require_declared(uses.globals.iter().map(|it| &it.path), "a routine uses")
}

/// Items which check that the globals that a region writes are declared.
pub fn launch_checks(uses: &Uses) -> TokenStream {
    let written = uses.globals.iter().filter(|it| it.writes);
    require_declared(written.map(|it| &it.path), "a kernel writes")
}

/// What a directive called `directive` works on, if it names a declared global or a constant.
pub fn declared_static(place: &Expr, directive: &str) -> TokenStream {
    let is_item = |(path, fields): &(&Path, Vec<_>)| fields.is_empty() && is_importable(path);
    let Some((path, _)) = place_path(place).filter(is_item) else {
        return quote!((&#place, #Runtime::Constant).1);
    };
    let attribute = undeclared(path, &format!("`{directive}` names")).attribute();
    let (identity, span) = (identity(path), generated_at(place.span()));
    let check = quote_spanned!(span=> __acc_require::<{ #identity != 0 }, _>(#place.acc_static()));
    quote!(::core::convert::identity({
        #attribute
        trait __AccRule<const DECLARED: bool> {}
        #[diagnostic::do_not_recommend]
        impl __AccRule<true> for #Runtime::GlobalRef {}
        #[diagnostic::do_not_recommend]
        impl<const DECLARED: bool> __AccRule<DECLARED> for #Runtime::Constant {}
        fn __acc_require<const DECLARED: bool, T: __AccRule<DECLARED>>(item: T) -> T {
            item
        }
        #[allow(unused_imports)]
        use #Runtime::Static as _;
        #check
    }))
}

/// The statement for a constant or a static in a data clause. Globals move by themselves.
pub fn in_data_clause(item: &DataItem) -> TokenStream {
    let place = &item.place;
    let value = match item.clause {
        DataClause::Present => declared_static(place, "present"),
        _ => quote!(&#place),
    };
    quote!(let _ = #value;)
}

/// `#[acc::declare(..)]`.
pub fn declare(clauses: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let directive = Directive::parse(Kind::Declare, Span::call_site(), clauses, &mut errors);
    let here = Ident::new("declare", Span::call_site());
    if directive.declared.is_none() && errors.count() == 0 {
        let help = "write `#[acc::declare(create)]` or `#[acc::declare(copyin)]`";
        errors.report(&here, "`acc::declare` needs a clause", help);
    }
    let help = "write `static NAME: acc::Global<T> = acc::Global::new(..);`";
    let marker = match syn::parse2::<syn::ItemStatic>(item.clone()) {
        Ok(global) if matches!(global.mutability, syn::StaticMutability::None) => marker(&global),
        Ok(global) => {
            errors.report(global.mutability, "a `static mut` cannot be declared", help);
            TokenStream::new()
        }
        Err(_) => {
            errors.report(&here, "`acc::declare` stands on a `static`", help);
            TokenStream::new()
        }
    };
    let errors = errors.into_tokens();
    quote!(#errors #item #marker)
}

fn marker(global: &syn::ItemStatic) -> TokenStream {
    let syn::ItemStatic { vis, ident, .. } = global;
    let (text, line) = (ident.to_string(), ident.span().start().line.to_string());
    let identity =
        quote!(#Runtime::rules::identity(::core::concat!(::core::module_path!(), #text, #line)));
    let at_module_level = Rule {
        span: Span::call_site(),
        problem: format!(
            "`acc::declare` stands inside a function, but `{text}` must be at module level"
        ),
        label: "inside a function",
        help: "move the `static` out of the function, so that every routine can name it".to_owned(),
    };
    // The module's own item of this name, if there is one, hides the one in the outer block.
    let check = at_module_level.unless(&quote!({
        #[allow(dead_code, non_camel_case_types)]
        type #ident = #Runtime::rules::Unmarked;
        #[allow(unused_imports)]
        {
            use self::*;
            use #Runtime::rules::Undeclared as _;
            <#ident>::ACC_GLOBAL == #identity
        }
    }));
    let name = Ident::new(&text.replace("r#", ""), generated_at(ident.span()));
    let is_global = quote_spanned!(generated_at(ident.span())=> #Runtime::GlobalRef::new(&#name));
    quote! {
        #[doc(hidden)]
        #[allow(dead_code, non_camel_case_types, clippy::upper_case_acronyms)]
        #vis struct #name {}
        impl #name {
            #[doc(hidden)]
            pub const ACC_GLOBAL: u64 = #identity;
        }
        #check
        const _: fn() -> #Runtime::GlobalRef = || #is_global;
    }
}
