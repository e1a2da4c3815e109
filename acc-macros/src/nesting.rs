//! Refuses code that is nested so deeply that a recursive pass could overflow the stack.

use crate::errors::error;
use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// The most levels that an expression may have.
pub const MOST_LEVELS: usize = 1000;

/// What a pair of brackets counts for, since parsing it takes far more stack than an operator.
const BRACKETS: usize = 8;

/// Bounds the depth of the syntax tree from above, without building it: each operator, call or
/// keyword since the last `;`, `,` or statement may add a level.
pub fn check(tokens: &TokenStream) -> syn::Result<()> {
    let mut open = vec![(tokens.clone().into_iter().peekable(), 0, 0)];
    while let Some((tokens, outer, level)) = open.last_mut() {
        let Some(token) = tokens.next() else {
            open.pop();
            continue;
        };
        let mut inner = None;
        match &token {
            TokenTree::Punct(punct) if matches!(punct.as_char(), ';' | ',') => *level = 0,
            TokenTree::Punct(punct) if matches!(punct.as_char(), '#' | ':' | '\'') => {}
            TokenTree::Punct(_) => *level += 1,
            TokenTree::Ident(word) => {
                let nests = [
                    "as", "if", "return", "break", "match", "for", "while", "fn", "impl", "dyn",
                ];
                *level += usize::from(nests.iter().any(|it| word == it));
            }
            TokenTree::Literal(_) => {}
            TokenTree::Group(group) => {
                inner = Some((
                    group.stream().into_iter().peekable(),
                    *outer + *level + BRACKETS,
                    0,
                ));
                let continues = matches!(tokens.peek(), Some(TokenTree::Ident(it)) if it == "else" || it == "as")
                    || matches!(tokens.peek(), Some(TokenTree::Punct(it)) if !matches!(it.as_char(), '#' | '\'' | '*'));
                let ends = group.delimiter() == Delimiter::Brace && !continues;
                *level = if ends { 0 } else { *level + 1 };
            }
        }
        if *outer + *level > MOST_LEVELS {
            let problem = format!("this code is nested more than {MOST_LEVELS} levels deep");
            let at = crate::lower::Extent::of_span(token.span());
            return Err(error(
                at,
                problem,
                "split it with `let`, or move parts into routines",
            ));
        }
        open.extend(inner);
    }
    Ok(())
}
