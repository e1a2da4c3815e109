//! Closures and `async` blocks, which run later and perhaps elsewhere.
//!
//! As a rule, making one counts as its uses of the variables outside it: while it lives, its
//! borrows keep kernels from changing anything. A closure that merely wraps some steps, as in
//! `time(|| step(&mut a))`, takes a copy of the links along instead.

use super::variables::{Place, Tracking, Variable, declare_hooks};
use super::walk::{Walker, block};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use std::rc::Rc;
use syn::visit_mut::VisitMut;
use syn::{Ident, Pat};

pub struct Closure {
    /// The position of the unit that makes it.
    pub unit: usize,
    pub moves: bool,
    pub is_async: bool,
    /// It may outlive the variables whose referents it borrows.
    pub may_escape: bool,
}

impl Walker<'_> {
    /// Whether the code may be suspended, and so should hold nothing that is tied to a thread.
    pub fn is_async(&self) -> bool {
        (self.closures.last()).map_or(self.function.is_async, |closure| closure.is_async)
    }

    /// Whether borrowing `place` itself, where the user's code borrows only what it points at,
    /// could keep an enclosing closure from living as long as it must.
    pub fn must_not_borrow(&self, place: &Place) -> bool {
        place.path.is_empty()
            && place.variable.reference.is_none()
            && self.links(&place.variable).is_none()
            && self.closures.iter().any(|it| it.may_escape && !it.moves)
    }

    /// `is_local` says that it is unlikely to outlive the enclosing block.
    pub fn closure(&mut self, closure: &mut syn::ExprClosure, is_local: bool) {
        let (moves, is_async) = (closure.capture.is_some(), closure.asyncness.is_some());
        let may_escape = !is_local || self.function.may_return_a_closure;
        let may_share = !may_escape && !moves && !is_async;
        let shared = if may_share {
            self.shareable(closure)
        } else {
            Vec::new()
        };
        let mut opening = TokenStream::new();
        for (variable, links) in &shared {
            let copy = self.fresh("shared");
            self.set_up(quote!(let #copy = #links.share();));
            opening.extend(quote!(let #links = #copy.open();));
            opening.extend(declare_hooks(links));
            set_depth(variable, self.closures.len() + 1);
        }
        let before = self.activity;
        self.inside(moves, is_async, may_escape, |this| {
            for input in &closure.inputs {
                this.declare_pattern(input, None, None);
            }
            this.own_unit(&mut closure.body);
        });
        for (variable, _) in &shared {
            set_depth(variable, self.closures.len());
        }
        if shared.is_empty() {
            self.activity = before;
        } else {
            self.sharing_closures += 1;
            let body = &closure.body;
            *closure.body = block(quote!(#opening #body));
        }
    }

    pub fn async_block(&mut self, task: &mut syn::ExprAsync) {
        self.inside(task.capture.is_some(), true, true, |this| {
            this.visit_block_mut(&mut task.block)
        });
    }

    fn inside(
        &mut self,
        moves: bool,
        is_async: bool,
        may_escape: bool,
        walk: impl FnOnce(&mut Self),
    ) {
        self.closures.push(Closure {
            unit: self.units.len().saturating_sub(1),
            moves,
            is_async,
            may_escape,
        });
        self.scoped(walk);
        self.closures.pop();
    }

    /// The variables whose links `closure` takes along, with the names of those.
    fn shareable(&self, closure: &syn::ExprClosure) -> Vec<(Rc<Variable>, Ident)> {
        let tracked = (self.declared.iter()).filter_map(|it| Some((it.clone(), self.links(it)?)));
        let mut tracked: Vec<_> = tracked.collect();
        if tracked.is_empty() {
            return tracked;
        }
        let body = closure.body.to_token_stream();
        let launches = uses(&body, "__acc_launch") != Uses::None;
        let takes_nothing = closure.inputs.iter().all(|it| matches!(it, Pat::Wild(_)));
        tracked.retain(
            |(variable, _)| match uses(&body, &variable.ident.to_string()) {
                _ if variable.is_rebindable() || !launches && !takes_nothing => false,
                Uses::None => launches,
                Uses::Borrowed => true,
                Uses::Any => variable.reference.is_some(),
            },
        );
        tracked
    }
}

fn set_depth(variable: &Variable, depth: usize) {
    if let Some(Tracking { depth: old, .. }) = &mut *variable.tracking.borrow_mut() {
        *old = depth;
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Uses {
    None,
    /// Always behind `&`, or before an index or `.len()`, so the closure does not own it.
    Borrowed,
    Any,
}

fn uses(tokens: &TokenStream, name: &str) -> Uses {
    let tokens: Vec<TokenTree> = tokens.clone().into_iter().collect();
    let is_punct = |at: Option<usize>, symbol| matches!(at.and_then(|at| tokens.get(at)), Some(TokenTree::Punct(it)) if it.as_char() == symbol);
    let is_word = |at: Option<usize>, word| matches!(at.and_then(|at| tokens.get(at)), Some(TokenTree::Ident(it)) if it == word);
    let at_token = |(at, token): (usize, &TokenTree)| match token {
        // Clauses only borrow.
        TokenTree::Group(group) if is_punct(at.checked_sub(1), '#') => {
            uses(&group.stream(), name).min(Uses::Borrowed)
        }
        TokenTree::Group(group) => uses(&group.stream(), name),
        TokenTree::Ident(word) if word == name => {
            let mut end = at + 1;
            while is_punct(Some(end), '.') && !is_punct(Some(end + 1), '.') {
                end += 2;
            }
            let before = at.checked_sub(if is_word(at.checked_sub(1), "mut") {
                2
            } else {
                1
            });
            let is_borrowed = match tokens.get(end) {
                Some(TokenTree::Group(next)) if next.delimiter() == Delimiter::Bracket => true,
                Some(TokenTree::Group(next)) if next.delimiter() == Delimiter::Parenthesis => {
                    is_word(Some(end - 1), "len") || is_word(Some(end - 1), "iter")
                }
                _ => is_punct(before, '&'),
            };
            if is_borrowed {
                Uses::Borrowed
            } else {
                Uses::Any
            }
        }
        _ => Uses::None,
    };
    let each = tokens.iter().enumerate().map(at_token);
    each.max().unwrap_or(Uses::None)
}
