//! Macro calls in host code. The standard ones take expressions; any other may do anything to the
//! variables that it names.

use super::emit::{self, Intent};
use super::places::is_place;
use super::statements;
use super::variables::{Place, Variable};
use super::walk::Walker;
use crate::tokens;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::quote;
use std::collections::HashSet;
use std::rc::Rc;
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{Expr, Ident, Lit, Macro, Token, parse_quote};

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

/// The elements of a `vec![&a, &mut b]`.
pub fn borrows_in_vec(call: &Macro) -> Option<Vec<Expr>> {
    (standard_name(call)? == "vec").then_some(())?;
    let list = Punctuated::<Expr, Token![,]>::parse_terminated.parse2(call.tokens.clone());
    let list = Vec::from_iter(list.ok()?);
    (list.iter().all(|it| matches!(it, Expr::Reference(_)))).then_some(list)
}

/// The number of the launch that `call` stands for.
pub fn launch_number(call: &Macro) -> Option<usize> {
    (call.path.is_ident("__acc_launch")).then(|| call.tokens.to_string().parse().ok())?
}

/// Every word in the macros of `body` whose arguments are not walked as expressions.
pub fn words_in_unknown_macros(body: &syn::Block) -> HashSet<String> {
    struct Words(HashSet<String>);
    impl Visit<'_> for Words {
        fn visit_macro(&mut self, call: &Macro) {
            if let Some(arguments) = arguments(call) {
                arguments.iter().for_each(|it| self.visit_expr(it));
            } else if statements::kind_of(call).is_none() {
                self.0
                    .extend(words(&call.tokens.to_string()).map(str::to_owned));
            }
        }
    }
    let mut found = Words(HashSet::new());
    found.visit_block(body);
    found.0
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_')
}

/// The names that a format string may capture.
fn placeholders(text: &str) -> Vec<String> {
    let text = text.replace("{{", "");
    let insides = text
        .split('{')
        .skip(1)
        .filter_map(|it| it.split('}').next());
    let names = insides.flat_map(|inside| {
        let (name, format) = inside.split_once(':').unwrap_or((inside, ""));
        let widths = format
            .split_inclusive('$')
            .filter_map(|it| words(it.strip_suffix('$')?).last());
        std::iter::once(name.trim()).chain(widths)
    });
    names.map(str::to_owned).collect()
}

/// Where the format string stands among the arguments of a standard macro.
fn format_position(name: &str) -> usize {
    match name.trim_start_matches("debug_") {
        "assert_eq" | "assert_ne" => 2,
        "assert" | "write" | "writeln" => 1,
        _ => 0,
    }
}

impl Walker<'_> {
    /// The block that replaces a macro call, if it is one of ours.
    pub fn directive_macro(&mut self, call: &Macro) -> Option<TokenStream> {
        match launch_number(call).and_then(|number| self.launches.get(number)) {
            Some(launch) => Some(self.launch(launch)),
            None => Some(self.data_statement(statements::kind_of(call)?, call)),
        }
    }

    /// Walks any other macro call, and gives the statements that must precede it.
    pub fn macro_call(&mut self, call: &mut Macro) -> TokenStream {
        if let (Some(name), Some(arguments)) = (standard_name(call), arguments(call)) {
            return self.standard_macro(&name, arguments, call);
        }
        let mut hooks = self
            .slice_macro(call)
            .unwrap_or_else(|| self.opaque_tokens(&call.tokens));
        hooks.extend(self.scan(&self.local_macros.clone(), true));
        hooks
    }

    /// Walks `ndarray`'s `s![..]`. Another macro of that name could do no more with a range than
    /// to evaluate it.
    fn slice_macro(&mut self, call: &mut Macro) -> Option<TokenStream> {
        (call.path.segments.last()?.ident == "s").then_some(())?;
        let mut axes = Punctuated::<Expr, Token![,]>::parse_terminated
            .parse2(call.tokens.clone())
            .ok()?;
        let mut hooks = TokenStream::new();
        for axis in &mut axes {
            match axis {
                Expr::Range(_) | Expr::Binary(_) => self.visit_expr_mut(axis),
                _ => hooks.extend(self.opaque_tokens(&quote!(#axis))),
            }
        }
        call.tokens = quote!(#axes);
        Some(hooks)
    }

    /// Walks an argument that a formatting macro borrows.
    fn formatted(&mut self, argument: &mut Expr) {
        if let Some(hooks) = self.use_place(argument, Intent::Read) {
            emit::wrap(argument, |it| quote!(*(match #hooks { _ => &#it })));
        }
    }

    /// Named arguments for the resident variables that a format string captures, so that each is
    /// hooked when it is evaluated.
    fn captured(&mut self, text: &syn::LitStr, arguments: &[Expr]) -> Vec<Expr> {
        let is_named = |name: &Ident, it: &Expr| matches!(it, Expr::Assign(it) if crate::names::as_ident(&it.left) == Some(name));
        let mut captured = Vec::new();
        for name in placeholders(&text.value()) {
            let Ok(mut name) = syn::parse_str::<Ident>(&name) else {
                continue;
            };
            name.set_span(text.span());
            let mut value: Expr = parse_quote!(#name);
            if !arguments
                .iter()
                .chain(&captured)
                .any(|it| is_named(&name, it))
            {
                self.formatted(&mut value);
                if matches!(value, Expr::Verbatim(_)) {
                    let mut named: syn::ExprAssign = parse_quote!(#name = #name);
                    *named.right = value;
                    captured.push(named.into());
                }
            }
        }
        captured
    }

    fn standard_macro(
        &mut self,
        name: &str,
        mut arguments: Vec<Expr>,
        call: &mut Macro,
    ) -> TokenStream {
        let written = quote!(#(#arguments),*);
        let mut before = TokenStream::new();
        let destination = arguments.first().filter(|_| name.starts_with("write"));
        let destination = destination.and_then(|it| Some((self.root(it)?, emit::type_of(it))));
        for (position, argument) in arguments.iter_mut().enumerate() {
            match argument {
                _ if name == "vec" || position == 0 && name.ends_with("assert") => {
                    self.visit_expr_mut(argument)
                }
                _ if position == 0 && name.starts_with("write") => {
                    before.extend(
                        self.use_place(argument, Intent::Write)
                            .map(|it| quote!(let _ = #it;)),
                    );
                }
                Expr::Assign(named) => self.formatted(&mut named.right),
                // A kernel in an argument may upload what is about to be written.
                _ if let Some((to, (probe, typed))) = destination.as_ref()
                    && !is_place(argument)
                    && tokens::mentions(argument, |name| to.variable.ident == *name) =>
                {
                    self.visit_expr_mut(argument);
                    let hook = self.hook(to, Intent::Write, call.bang_token.span);
                    if !hook.is_empty() {
                        emit::follow_value(
                            argument,
                            &quote!({ #typed if !#probe.is_text() { #hook } }),
                        );
                    }
                }
                _ => self.formatted(argument),
            }
        }
        if let Some(Expr::Lit(syn::ExprLit {
            lit: Lit::Str(text),
            ..
        })) = arguments.get(format_position(name))
        {
            let captured = self.captured(&text.clone(), &arguments);
            arguments.extend(captured);
        }
        let rewritten = quote!(#(#arguments),*);
        if rewritten.to_string() == written.to_string() {
            return before;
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
        before
    }

    /// A macro in statement position may declare a variable of any name that it is given.
    pub fn note_possible_declarations(&self, call: &Macro) {
        if standard_name(call).is_none() {
            let text = call.tokens.to_string();
            for variable in words(&text)
                .filter(|word| *word != "self")
                .flat_map(|word| self.named(word, false))
            {
                variable.may_be_hidden.set(true);
            }
        }
    }

    /// The hooks for every variable that `tokens` name.
    pub fn opaque_tokens(&mut self, tokens: &TokenStream) -> TokenStream {
        self.scan(tokens, false)
    }

    /// `also_shadowed` is for a macro's definition, which sees the variables of its own time.
    fn scan(&mut self, tokens: &TokenStream, also_shadowed: bool) -> TokenStream {
        let tokens: Vec<TokenTree> = tokens.clone().into_iter().collect();
        let mut hooks = TokenStream::new();
        for (at, token) in tokens.iter().enumerate() {
            let (names, path, access) = match token {
                TokenTree::Group(group) => {
                    hooks.extend(self.scan(&group.stream(), also_shadowed));
                    continue;
                }
                TokenTree::Literal(text) => {
                    (placeholders(&text.to_string()), String::new(), Intent::Read)
                }
                TokenTree::Ident(word) => (
                    vec![word.unraw().to_string()],
                    leading_fields(&tokens[at + 1..]),
                    Intent::Write,
                ),
                TokenTree::Punct(_) => continue,
            };
            for variable in Vec::from_iter(
                names
                    .iter()
                    .flat_map(|name| self.named(name, also_shadowed)),
            ) {
                let path = path.clone();
                hooks.extend(self.hook(&Place { variable, path }, access, token.span()));
            }
        }
        hooks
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
