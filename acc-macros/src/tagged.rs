//! Device code as syntax, tied to its IR.
//!
//! Lowering leaves each expression with an attribute that holds the [`Site`] of its IR node. It
//! also removes the directives, and puts in the open what macros hide:
//!
//! - `matches!` becomes a `match`;
//! - `vec![x; n]` becomes the call `vec!()(x, n)`, and `assert!(c, "{i}")` and its kin become
//!   `assert!()(c, "{i}", i = i)`;
//! - an atomic statement becomes `__acc_atomic!()(place, operand, operator)`, tagged as its
//!   `ExprKind::Atomic`, on the right of an `=` or a `let` if it yields a value.

use acc_kernels::ir::{Site, Stream};
use proc_macro2::Span;
use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Expr, Ident};

const PREFIX: &str = "__acc_site_";

/// The name of the macro that stands for an atomic statement.
pub const ATOMIC: &str = "__acc_atomic";

/// Where the macro `name` prints, and whether it ends the line.
pub fn printing(name: &str) -> Option<(Stream, bool)> {
    Some(match name {
        "print" => (Stream::Out, false),
        "println" => (Stream::Out, true),
        "eprint" => (Stream::Error, false),
        "eprintln" => (Stream::Error, true),
        _ => return None,
    })
}

macro_rules! attribute_accessors {
    ($($variant:ident)*) => {
        pub fn attributes(expr: &Expr) -> Option<&Vec<Attribute>> {
            match expr {
                $(Expr::$variant(node) => Some(&node.attrs),)*
                _ => None,
            }
        }

        pub fn attributes_mut(expr: &mut Expr) -> Option<&mut Vec<Attribute>> {
            match expr {
                $(Expr::$variant(node) => Some(&mut node.attrs),)*
                _ => None,
            }
        }
    };
}

attribute_accessors!(Array Assign Async Await Binary Block Break Call Cast Closure Const Continue
    Field ForLoop Group If Index Infer Let Lit Loop Macro Match MethodCall Paren Path Range RawAddr
    Reference Repeat Return Struct Try TryBlock Tuple Unary Unsafe While Yield);

pub fn tag(expr: &mut Expr, site: Site) {
    if let Some(attributes) = attributes_mut(expr) {
        let name = Ident::new(&format!("{PREFIX}{}", site.0), Span::call_site());
        attributes.push(Attribute {
            pound_token: Default::default(),
            style: syn::AttrStyle::Outer,
            bracket_token: Default::default(),
            meta: syn::Meta::Path(name.into()),
        });
    }
}

fn site_in(attribute: &Attribute) -> Option<Site> {
    let name = attribute.path().get_ident()?.to_string();
    name.strip_prefix(PREFIX)?.parse().ok().map(Site)
}

/// The site of the IR node that `expr` became.
pub fn site(expr: &Expr) -> Option<Site> {
    attributes(expr)?.iter().find_map(site_in)
}

/// Removes the tag of `expr` itself. Printed, a tag would bind to the first operand.
pub fn take_site(expr: &mut Expr) -> Option<Site> {
    let attributes = attributes_mut(expr)?;
    let site = attributes.iter().find_map(site_in)?;
    attributes.retain(|attribute| site_in(attribute).is_none());
    Some(site)
}

/// The macro that `call` stands for.
pub fn opened_macro(call: &syn::ExprCall) -> Option<&syn::Macro> {
    match &*call.func {
        Expr::Macro(callee) if callee.mac.tokens.is_empty() => Some(&callee.mac),
        _ => None,
    }
}

/// Turns a call that stands for a macro back into it. Its arguments must have no tags left.
pub fn close_macro(expr: &mut Expr) {
    let Expr::Call(call) = expr else { return };
    let Some(mut mac) = opened_macro(call).cloned() else {
        return;
    };
    let args = call.args.iter();
    let is_vec = mac
        .path
        .segments
        .last()
        .is_some_and(|name| name.ident == "vec");
    mac.tokens = if is_vec {
        quote!(#(#args);*)
    } else {
        quote!(#(#args),*)
    };
    let attrs = std::mem::take(&mut call.attrs);
    *expr = Expr::Macro(syn::ExprMacro { attrs, mac });
}

/// Makes ordinary Rust of tagged syntax whose atomics have been replaced.
pub struct Untag;

impl VisitMut for Untag {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        take_site(expr);
        visit_mut::visit_expr_mut(self, expr);
        close_macro(expr);
    }
}
