//! The arguments of a call.
//!
//! A closure must stand in the call as it is written, for its type to be inferred, and so must a
//! `&mut` that a later argument reads through. Neither runs any code. So the hooks for such an
//! argument follow the last one before it that does, or else the head of the call.

use super::carry::{Sink, Slot};
use super::closures::Standing;
use super::emit::{self, Intent};
use super::places::{Begun, Looks};
use super::variables::{Contents, Reference};
use super::walk::Walker;
use crate::directive::place_path;
use crate::names::{as_ident, is_capitalised, unwrapped};
use crate::tokens::each_ident;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::visit_mut::VisitMut;
use syn::{Expr, Ident};

/// A `Call` that generated code may come to need.
pub struct Handle {
    pub name: Ident,
    /// Its number among the function's calls.
    pub number: usize,
    /// The fields of its `Expression`.
    pub expression: TokenStream,
    pub is_used: bool,
    /// It is surely the library's `copy_from_slice`, which downloads nothing to its source.
    pub is_copy: bool,
}

/// What must follow the function or the receiver: a list with a comma after each item.
pub struct Head(pub TokenStream);

impl Walker<'_> {
    pub fn handle(&mut self, text: &str, span: Span) -> Handle {
        Handle {
            name: self.fresh("call"),
            number: self.generated,
            expression: emit::expression_value(span, text),
            is_used: false,
            is_copy: false,
        }
    }

    /// Walks the arguments of a call of `callee`. Without a `handle` they are host code.
    pub fn arguments<'e>(
        &mut self,
        mut handle: Option<&mut Handle>,
        callee: Option<&Ident>,
        first_position: usize,
        arguments: impl Iterator<Item = &'e mut Expr>,
    ) -> Head {
        let mut arguments: Vec<_> = arguments.collect();
        let is_lone: Vec<_> = arguments.iter().map(|it| is_lone(it, &arguments)).collect();
        // What follows the head, and then each argument.
        let mut following = vec![TokenStream::new(); arguments.len() + 1];
        let mut last_to_run_code = 0;
        for (at, argument) in arguments.iter_mut().enumerate() {
            let (position, mut runs_code) = (first_position + at, !is_inert(argument));
            let before = match (&mut **argument, handle.as_deref_mut()) {
                (Expr::Closure(closure), _) => {
                    let is_local = callee.is_none_or(runs_closures_at_once);
                    let hooks = self.closure(
                        closure,
                        if is_local {
                            Standing::Argument
                        } else {
                            Standing::Loose
                        },
                    );
                    (!hooks.is_empty()).then(|| quote!({ #hooks }))
                }
                (closure, _) if crate::routine::stands_for_closure(closure) => {
                    self.visit_expr_mut(closure);
                    runs_code = false;
                    None
                }
                (argument, Some(handle)) if self.may_be_managed(argument, is_lone[at]) => {
                    (handle.is_used, runs_code) = (true, true);
                    self.open(argument, handle, position);
                    None
                }
                (argument, Some(handle)) => {
                    let mut sink = Sink::call(&handle.name, handle.number, position);
                    let before = (!runs_code)
                        .then(|| self.carry_place(argument, &Slot::whole(), &mut sink))
                        .flatten();
                    if before.is_none() {
                        self.carry(argument, &Slot::whole(), &mut sink);
                    }
                    handle.is_used |= !sink.is_empty();
                    before
                }
                (argument, None) => {
                    self.visit_expr_mut(argument);
                    None
                }
            };
            following[last_to_run_code].extend(before.map(|it| quote!(#it,)));
            if runs_code {
                last_to_run_code = at + 1;
            }
        }
        if let Some(Handle {
            name,
            is_used: true,
            ..
        }) = handle
        {
            following[last_to_run_code].extend(quote!(#name.ready(),));
        }
        let head = following.remove(0);
        for (argument, hooks) in arguments
            .into_iter()
            .zip(following)
            .filter(|it| !it.1.is_empty())
        {
            emit::follow_value(argument, &quote!((#hooks)));
        }
        Head(head)
    }

    /// Whether `argument` may be a `Managed`, or a range of one, that a deref coerces.
    fn may_be_managed(&self, argument: &Expr, is_lone: bool) -> bool {
        let (target, is_borrow) = match argument {
            Expr::Reference(borrow) => (&*borrow.expr, true),
            _ => (argument, false),
        };
        let Some(root) = self
            .root(target)
            .filter(|_| !self.is_async() && self.may_look_at(target))
        else {
            return false;
        };
        let variable = &root.variable;
        // Wrapping `a` in `f(a, a.len())` would end its two-phase borrow.
        let is_reference = variable.reference == Some(Reference::Shared)
            || is_lone
                && (variable.reference.is_some() || variable.is_item || variable.only_borrows);
        let is_array = self
            .place(target)
            .is_some_and(|it| it.contents() != Contents::Unknown);
        !is_array && (is_borrow || as_ident(target).is_some() && is_reference)
    }

    /// Lets the call see the `Deref` of an argument that [may be a `Managed`](Self::may_be_managed).
    fn open(&mut self, argument: &mut Expr, handle: &Handle, position: usize) {
        let (target, access) = match argument {
            Expr::Reference(borrow) => (
                &mut *borrow.expr,
                Intent::of_borrow(borrow.mutability.is_some()),
            ),
            _ => (&mut *argument, Intent::Value),
        };
        let Some(operand) = self.look(target, access, true) else {
            return;
        };
        self.function
            .note_pass(&operand.place, handle.number, position);
        let Begun { statements, it, .. } = self.begin(&operand, Looks::AtName, None);
        let (call, form) = (&handle.name, emit::form(access != Intent::Value, true));
        let opened =
            operand.prefix(&quote!(#statements #call.open(#position, #it, #access, #form);));
        emit::wrap(argument, |it| quote!(#call.close(#opened, #it)));
    }
}

/// Whether `argument` is a name that no other of `all` has in it.
fn is_lone(argument: &Expr, all: &[&mut Expr]) -> bool {
    let Some(name) = as_ident(argument) else {
        return false;
    };
    let mut count = 0;
    for other in all {
        each_ident(other.to_token_stream(), &mut |it| {
            count += usize::from(it == *name)
        });
    }
    count == 1
}

/// Whether evaluating `expr` runs none of the user's code.
pub fn is_inert(expr: &Expr) -> bool {
    match unwrapped(expr) {
        Expr::Lit(_) | Expr::Closure(_) | Expr::Path(_) => true,
        Expr::Reference(borrow) => place_path(&borrow.expr).is_some(),
        other => place_path(other).is_some(),
    }
}

/// Whether a function of this name is likely to be done with a closure before the block ends.
fn runs_closures_at_once(callee: &Ident) -> bool {
    let name = callee.to_string();
    let keeps = ["spawn", "new", "push", "insert", "set", "from_fn"];
    !is_capitalised(callee) && !keeps.iter().any(|word| name.starts_with(word))
}
