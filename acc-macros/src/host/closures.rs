//! Closures and `async` blocks, which run later and perhaps elsewhere.
//!
//! As a rule, making one counts as its uses of the variables outside it: while it lives, its
//! borrows keep kernels from changing anything. A closure that merely wraps some steps, as in
//! `time(|| step(&mut a))`, takes a copy of the links along instead.

use super::emit::{self, Intent};
use super::methods::{Effect, Known};
use super::places::{Begun, Looks, Operand, first_span};
use super::variables::{Place, Tracking, Variable, declare_hooks};
use super::walk::{Walker, block};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use std::rc::Rc;
use syn::visit_mut::VisitMut;
use syn::{Expr, Ident, Pat};

pub struct Closure {
    /// The statements that must run just before it is made.
    pub hooks: TokenStream,
    pub moves: bool,
    pub is_async: bool,
    /// It may outlive the variables whose referents it borrows.
    pub may_escape: bool,
}

/// Where a closure is made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// By a `let`.
    Named,
    /// For a call that is likely to be done with it before the block ends.
    Argument,
    /// Anywhere else.
    Loose,
}

/// How a closure uses a place that it captures.
#[derive(Clone, Copy)]
pub enum Captured {
    Whole(Intent),
    /// It makes this access to an element.
    Indexed(Intent),
    /// It calls a method that, if it is the library's, writes nothing.
    Receiver(Known),
}

impl Walker<'_> {
    /// If `expr` is a place that the enclosing closures borrow from outside, and that has links
    /// there, puts a hook that looks at it where they are made.
    pub fn hook_captured(&mut self, expr: &Expr, captured: Captured) -> bool {
        let Some(place) = self.place(expr).filter(|it| !self.is_renamed(it)) else {
            return false;
        };
        let depth = place.variable.tracking.borrow().as_ref().map(|it| it.depth);
        let Some(depth) = depth.filter(|it| *it < self.closures.len()) else {
            return false;
        };
        if !place.variable.only_borrows && self.closures[depth..].iter().any(|it| it.moves) {
            return false;
        }
        let expression = emit::expression(first_span(expr), &place.text());
        let operand = Operand::new(place, expr, expression);
        let (known, access) = match captured {
            Captured::Receiver(known) => (Some(known), Intent::Write),
            Captured::Whole(access) | Captured::Indexed(access) => (None, access),
        };
        if !known.is_some_and(|it| it.effect == Effect::Shape && it.is_of_slices()) {
            self.function.note_read(&operand.place);
        }
        let Begun {
            mut statements,
            it,
            is_library,
            ..
        } = self.begin(&operand, Looks::IfLinked, known);
        statements
            .extend(matches!(captured, Captured::Indexed(_)).then(|| quote!(#it.is_indexed();)));
        let (rebinds, touch) = (operand.rebinding(&it, access), quote!(#it.touch_in_closure));
        let read = known
            .filter(|it| it.effect != Effect::Shape)
            .map(|_| Intent::Read)
            .map(|it| quote!(#touch(#it);));
        statements.extend(match is_library {
            Some(is_library) => quote!(if #is_library { #read } else { #rebinds #touch(#access); }),
            None => quote!(#rebinds #touch(#access);),
        });
        self.closures[depth].hooks.extend(quote!({ #statements }));
        true
    }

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

    /// Gives the statements that must precede it.
    pub fn closure(&mut self, closure: &mut syn::ExprClosure, standing: Standing) -> TokenStream {
        let (moves, is_async) = (closure.capture.is_some(), closure.asyncness.is_some());
        let may_escape = standing == Standing::Loose || self.function.may_return_a_closure;
        let may_share = !may_escape && !moves && !is_async;
        let shared = if may_share {
            self.shareable(closure, standing == Standing::Named)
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
        let hooks = self.inside(moves, is_async, may_escape, |this| {
            for input in &closure.inputs {
                this.declare_pattern(input, None, None);
            }
            this.own_unit(&mut closure.body, &mut Self::visit_expr_mut);
        });
        for (variable, _) in &shared {
            set_depth(variable, self.closures.len());
        }
        if !shared.is_empty() {
            let body = &closure.body;
            *closure.body = block(quote!(#opening #body));
        }
        hooks
    }

    pub fn async_block(&mut self, task: &mut syn::ExprAsync) -> TokenStream {
        self.inside(task.capture.is_some(), true, true, |this| {
            this.visit_block_mut(&mut task.block)
        })
    }

    fn inside(
        &mut self,
        moves: bool,
        is_async: bool,
        may_escape: bool,
        walk: impl FnOnce(&mut Self),
    ) -> TokenStream {
        self.closures.push(Closure {
            hooks: TokenStream::new(),
            moves,
            is_async,
            may_escape,
        });
        self.scoped(walk);
        self.closures.pop().map(|it| it.hooks).unwrap_or_default()
    }

    /// The variables whose links `closure` takes along, with the names of those.
    fn shareable(&self, closure: &syn::ExprClosure, is_named: bool) -> Vec<(Rc<Variable>, Ident)> {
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
                // A macro that calls the closure would use the variable with no hook between.
                _ if is_named && self.macro_words.contains(&variable.ident.to_string()) => false,
                Uses::None => launches,
                Uses::Borrowed => true,
                Uses::Any => variable.only_borrows,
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
