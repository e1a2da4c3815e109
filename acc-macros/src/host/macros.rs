//! Macro calls in host code. The standard ones take expressions; any other may do anything to the
//! variables that it names.

use super::emit::Access;
use super::places::Hook;
use super::statements;
use super::variables::{Place, Variable};
use super::walk::Walker;
use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use quote::quote;
use std::rc::Rc;
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::visit_mut::VisitMut;
use syn::{Expr, Macro, Token};

/// Macros that only borrow their arguments, apart from the destination of `write!`.
const FORMATTING: &str = "print println eprint eprintln format format_args panic unreachable \
    write writeln assert assert_eq assert_ne debug_assert debug_assert_eq debug_assert_ne";

/// The name of the standard macro that `call` is, if it takes a list of expressions.
fn standard_name(call: &Macro) -> Option<String> {
    let segments = &call.path.segments;
    let name = segments.last()?.ident.to_string();
    let in_std = segments.len() == 1 || segments[0].ident == "std" || segments[0].ident == "core";
    let is_known = name == "vec" || FORMATTING.split_whitespace().any(|known| known == name);
    (in_std && is_known).then_some(name)
}

/// The arguments of a standard macro.
pub fn arguments(call: &Macro) -> Option<Vec<Expr>> {
    let tokens = &call.tokens;
    if standard_name(call)? == "vec" {
        return Some(vec![syn::parse2(quote!([#tokens])).ok()?]);
    }
    let list = Punctuated::<Expr, Token![,]>::parse_terminated.parse2(tokens.clone());
    Some(list.ok()?.into_iter().collect())
}

/// The number of the launch that `call` stands for.
pub fn launch_number(call: &Macro) -> Option<usize> {
    (call.path.is_ident("__acc_launch")).then(|| call.tokens.to_string().parse().ok())?
}

impl Walker<'_> {
    /// Walks a macro call, and returns the block that replaces it if it is one of ours.
    pub fn macro_call(&mut self, call: &mut Macro) -> Option<TokenStream> {
        if let Some(launch) = launch_number(call).and_then(|number| self.launches.get(number)) {
            return Some(self.launch(launch));
        }
        if let Some(kind) = statements::kind_of(call) {
            return Some(self.data_statement(kind, call));
        }
        if let (Some(name), Some(arguments)) = (standard_name(call), arguments(call)) {
            self.standard_macro(&name, arguments, call);
        } else {
            self.opaque_tokens(&call.tokens);
        }
        if !self.local_macros.is_empty() && standard_name(call).is_none() {
            self.scan(&self.local_macros.clone(), true);
        }
        None
    }

    fn standard_macro(&mut self, name: &str, mut arguments: Vec<Expr>, call: &mut Macro) {
        let written = quote!(#(#arguments),*);
        for (position, argument) in arguments.iter_mut().enumerate() {
            match argument {
                Expr::Lit(text) => {
                    self.scan_text(&quote!(#text).to_string(), text.lit.span(), false)
                }
                Expr::Assign(named) => self.use_place(&mut named.right, Access::Read),
                _ if position == 0 && name.starts_with("write") => {
                    self.use_place(argument, Access::Write);
                }
                _ if name == "vec" => self.visit_expr_mut(argument),
                _ => self.use_place(argument, Access::Read),
            }
        }
        let rewritten = quote!(#(#arguments),*);
        if rewritten.to_string() == written.to_string() {
            return;
        }
        call.tokens = match &arguments[..] {
            [Expr::Array(list)] if name == "vec" => quote::ToTokens::to_token_stream(&list.elems),
            [Expr::Repeat(syn::ExprRepeat { expr, len, .. })] if name == "vec" => {
                quote!(#expr; #len)
            }
            // The message should show the condition as the user wrote it.
            [_] if name.ends_with("assert") => {
                let original = &call.tokens;
                quote!(#rewritten, "assertion failed: {}", ::core::stringify!(#original))
            }
            _ => rewritten,
        };
    }

    /// A macro in statement position may declare a variable of any name that it is given.
    pub fn note_possible_declarations(&self, call: &Macro) {
        if standard_name(call).is_none() {
            let text = call.tokens.to_string();
            let words = text.split(|it: char| !it.is_alphanumeric() && it != '_');
            for variable in words
                .filter(|word| *word != "self")
                .flat_map(|word| self.named(word, false))
            {
                variable.may_be_hidden.set(true);
            }
        }
    }

    /// Hooks every variable that `tokens` name.
    pub fn opaque_tokens(&mut self, tokens: &TokenStream) {
        self.scan(tokens, false);
    }

    /// `also_shadowed` is for a macro's definition, which sees the variables of its own time.
    fn scan(&mut self, tokens: &TokenStream, also_shadowed: bool) {
        let tokens: Vec<TokenTree> = tokens.clone().into_iter().collect();
        for (at, token) in tokens.iter().enumerate() {
            match token {
                TokenTree::Group(group) => self.scan(&group.stream(), also_shadowed),
                TokenTree::Literal(text) => {
                    self.scan_text(&text.to_string(), text.span(), also_shadowed)
                }
                TokenTree::Ident(word) => {
                    let path = leading_fields(&tokens[at + 1..]);
                    for variable in self.named(&word.unraw().to_string(), also_shadowed) {
                        let path = path.clone();
                        self.hook(
                            &Place { variable, path },
                            Hook::Touch,
                            Access::Write,
                            word.span(),
                        );
                    }
                }
                TokenTree::Punct(_) => {}
            }
        }
    }

    /// Hooks the variables that a format string captures.
    fn scan_text(&mut self, text: &str, span: Span, also_shadowed: bool) {
        for placeholder in text.split('{').skip(1) {
            let inside = placeholder.split('}').next().unwrap_or_default();
            for word in inside.split(|it: char| !it.is_alphanumeric() && it != '_') {
                for variable in self.named(word, also_shadowed) {
                    let path = String::new();
                    self.hook(&Place { variable, path }, Hook::Touch, Access::Read, span);
                }
            }
        }
    }

    fn named(&self, name: &str, also_shadowed: bool) -> Vec<Rc<Variable>> {
        let is_visible = |it: &Rc<Variable>| {
            self.names
                .get(&it.ident)
                .is_some_and(|seen| Rc::ptr_eq(seen, it))
        };
        let all = self
            .declared
            .iter()
            .filter(|it| it.tracking.borrow().is_some());
        let named = all.filter(|it| it.ident.unraw() == name && (also_shadowed || is_visible(it)));
        named.cloned().collect()
    }
}

/// The path of the `.field`s that `tokens` start with, leaving out a method.
fn leading_fields(mut tokens: &[TokenTree]) -> String {
    let mut path = String::new();
    while let [TokenTree::Punct(dot), TokenTree::Ident(field), rest @ ..] = tokens {
        let is_method = match rest.first() {
            Some(TokenTree::Group(next)) => next.delimiter() == Delimiter::Parenthesis,
            Some(TokenTree::Punct(next)) => next.as_char() == ':',
            _ => false,
        };
        if dot.as_char() != '.' || is_method {
            break;
        }
        path += &format!("{}.", field.unraw());
        tokens = rest;
    }
    path
}
