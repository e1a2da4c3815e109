//! Keeps the precedence of a `macro_rules!` fragment, as in `$sum * 2`.
//!
//! A fragment arrives in an invisible group, which rustc ignores in what a procedural macro returns.

use crate::lower::assigns;
use crate::tokens::{generated_at, refill};
use proc_macro2::{Delimiter, Group, Spacing, TokenStream, TokenTree};
use syn::Expr;

/// `tokens` with real parentheses wherever an invisible group may matter.
pub fn parenthesised(tokens: TokenStream) -> TokenStream {
    amended(tokens.clone()).unwrap_or(tokens)
}

/// `None` if nothing changes, because a group that is made anew loses the spans of its brackets.
fn amended(tokens: TokenStream) -> Option<TokenStream> {
    let (mut tokens, mut changed) = (Vec::from_iter(tokens), false);
    for position in 0..tokens.len() {
        let TokenTree::Group(group) = &tokens[position] else {
            continue;
        };
        let inner = amended(group.stream());
        let contents = inner.clone().unwrap_or_else(|| group.stream());
        let is_invisible = group.delimiter() == Delimiter::None;
        tokens[position] = if is_invisible && could_come_apart(&contents, tokens.get(position + 1))
        {
            let mut visible = Group::new(Delimiter::Parenthesis, contents);
            visible.set_span(generated_at(group.span()));
            visible.into()
        } else if inner.is_some() {
            refill(group, contents)
        } else {
            continue;
        };
        changed = true;
    }
    changed.then(|| tokens.into_iter().collect())
}

/// The fragment may also be a type, a pattern, a statement or an attribute that reads like an
/// expression, and not all of those may stand in parentheses.
fn could_come_apart(fragment: &TokenStream, next: Option<&TokenTree>) -> bool {
    let has_suffix = match next {
        Some(TokenTree::Punct(it)) => {
            it.as_char() == '?' || it.as_char() == '.' && it.spacing() == Spacing::Alone
        }
        Some(TokenTree::Group(it)) => {
            matches!(it.delimiter(), Delimiter::Parenthesis | Delimiter::Bracket)
        }
        _ => false,
    };
    match syn::parse2(fragment.clone()) {
        Ok(Expr::Binary(it)) => !assigns(&it.op),
        Ok(Expr::Cast(_) | Expr::Range(_)) => true,
        Ok(Expr::Unary(_) | Expr::Reference(_) | Expr::Closure(_)) => has_suffix,
        Ok(Expr::Lit(_)) => has_suffix && fragment.to_string().starts_with('-'),
        _ => false,
    }
}
