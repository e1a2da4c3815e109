//! Looks through a region's own statements for what the offer could not ask rustc about safely.

use super::{Decision, MARK, identity};
use crate::construct::{Walker, queries};
use crate::directive::Kind;
use crate::lower::Extent;
use crate::names::{as_ident, is_capitalised, unwrapped};
use acc_kernels::ir::library;
use quote::format_ident;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprForLoop, Ident, Pat, Stmt};

const MACROS: [&str; 9] = [
    "assert",
    "assert_eq",
    "assert_ne",
    "debug_assert",
    "debug_assert_eq",
    "debug_assert_ne",
    "panic",
    "unreachable",
    "vec",
];

/// Marks the loops with their decisions, and moves constants to the host, where they are captured
/// if their types allow it.
pub(super) struct Screen<'a, 'w> {
    walker: &'a mut Walker<'w>,
    decisions: &'a [Decision],
    constants: Vec<Stmt>,
    is_safe: bool,
    loop_depth: u32,
    /// How often parallel loops may start: 2 stands for more too.
    starts: u32,
}

impl<'a, 'w> Screen<'a, 'w> {
    pub(super) fn new(walker: &'a mut Walker<'w>, decisions: &'a [Decision]) -> Self {
        Self {
            walker,
            decisions,
            constants: Vec::new(),
            is_safe: true,
            loop_depth: 0,
            starts: 0,
        }
    }

    /// A `let` for each constant, if the offer is safe and could save a launch.
    pub(super) fn constants_if_worth_it(self) -> Option<Vec<Stmt>> {
        (self.is_safe && self.starts > 1).then_some(self.constants)
    }

    /// Whether it is a parallel loop, whose body has been a kernel already.
    fn visit_decided(&mut self, each: &mut ExprForLoop) -> bool {
        let identity = identity(each);
        let Some(number) = self
            .decisions
            .iter()
            .rposition(|it| it.identity == identity)
        else {
            return false;
        };
        let (mark, position) = (format_ident!("{MARK}"), syn::Index::from(number));
        each.attrs.retain(|it| Kind::of(it).is_none());
        each.attrs.push(syn::parse_quote!(#[#mark(#position)]));
        let decision = &self.decisions[number];
        if decision.is_parallel() {
            self.starts += 1 + self.loop_depth;
            // The host would have evaluated the headers.
            for level in 0..decision.directive.depth() as usize {
                match queries::nested_mut(each, level) {
                    Some(inner) => self.visit_expr_mut(&mut inner.expr),
                    None => self.is_safe = false,
                }
            }
        }
        decision.is_parallel()
    }

    /// A routine may hold parallel loops.
    fn note_call(&mut self, name: &Ident) {
        let name = name.to_string();
        if !library::is_supported(&name) && !library::is_free_function(&name) {
            self.starts += 2;
        }
    }

    fn visit_callee(&mut self, callee: &Expr) {
        let Expr::Path(syn::ExprPath {
            qself: None, path, ..
        }) = unwrapped(callee)
        else {
            return self.is_safe = false;
        };
        let names: Vec<_> = path.segments.iter().map(|it| &it.ident).collect();
        // Any other capitalised name may be a function, which the lowering takes for a constructor.
        let is_clear = match names[..] {
            [.., owner, last] if is_capitalised(owner) => {
                !is_capitalised(last) || last.to_string().contains(char::is_lowercase)
            }
            [.., last] => {
                !is_capitalised(last) || ["Some", "Ok", "Err"].iter().any(|it| last == it)
            }
            [] => false,
        };
        self.is_safe &= is_clear
            && path.segments.iter().all(|it| it.arguments.is_none())
            && as_ident(callee).is_none_or(|it| self.walker.scope.get(it).is_none());
        if let Some(name) = names.last().filter(|it| !is_capitalised(it)) {
            self.note_call(name);
        }
    }

    fn visit_path(&mut self, expr: &mut Expr, last: &Ident) {
        if let Some(variable) = as_ident(expr).and_then(|it| self.walker.scope.get(it)) {
            self.is_safe &= variable.closure.is_none();
        } else if is_capitalised(last) && last != "None" {
            let name = self.walker.temporary("constant", Extent::of(expr).first);
            self.constants.push(syn::parse_quote!(let #name = &#expr;));
            *expr = syn::parse_quote_spanned!(name.span()=> (*#name));
        }
    }
}

impl VisitMut for Screen<'_, '_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let repeats = matches!(expr, Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_));
        if let Expr::ForLoop(each) = expr
            && self.visit_decided(each)
        {
            return;
        }
        match expr {
            Expr::Path(path) => {
                let last = path.path.segments.last().map(|it| it.ident.clone());
                return last
                    .into_iter()
                    .for_each(|last| self.visit_path(expr, &last));
            }
            Expr::Call(call) => {
                self.visit_callee(&call.func);
                return call.args.iter_mut().for_each(|it| self.visit_expr_mut(it));
            }
            Expr::Repeat(array) => return self.visit_expr_mut(&mut array.expr),
            Expr::MethodCall(call) => self.note_call(&call.method.clone()),
            Expr::Unsafe(_) | Expr::Const(_) | Expr::Verbatim(_) => self.is_safe = false,
            _ => {}
        }
        self.loop_depth += u32::from(repeats);
        visit_mut::visit_expr_mut(self, expr);
        self.loop_depth -= u32::from(repeats);
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        let is_known = MACROS.iter().any(|name| call.path.is_ident(name));
        let parsed = match call.path.is_ident("vec") {
            true => (call.parse_body_with(Separated::<syn::Token![;]>::parse_terminated))
                .map(|it| self.visit_arguments(it)),
            false => (call.parse_body_with(Separated::<syn::Token![,]>::parse_terminated))
                .map(|it| self.visit_arguments(it)),
        };
        match parsed {
            Ok(tokens) if is_known => call.tokens = tokens,
            _ => self.is_safe = false,
        }
    }

    fn visit_pat_mut(&mut self, pattern: &mut Pat) {
        match pattern {
            Pat::Const(_) | Pat::Macro(_) => self.is_safe = false,
            // Their constants stay where they are.
            Pat::Path(_) | Pat::Range(_) => {}
            _ => visit_mut::visit_pat_mut(self, pattern),
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {
        self.is_safe = false;
    }

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}

    fn visit_generic_argument_mut(&mut self, _: &mut syn::GenericArgument) {}
}

type Separated<By> = syn::punctuated::Punctuated<Expr, By>;

impl Screen<'_, '_> {
    fn visit_arguments<By: quote::ToTokens>(
        &mut self,
        mut list: Separated<By>,
    ) -> proc_macro2::TokenStream {
        let known = self.constants.len();
        list.iter_mut().for_each(|it| self.visit_expr_mut(it));
        // A failed assertion quotes its condition.
        self.is_safe &= self.constants.len() == known || list.len() > 1;
        quote::quote!(#list)
    }
}
