//! Where an item holds references, which no reduction can carry.
//!
//! This is a guess from the syntax. A wrong one makes the generated code fail to compile.

use super::closures::closure;
use crate::names::{as_ident, unwrapped};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, Ident, Member, Pat, Stmt, UnOp};

#[derive(Clone, PartialEq)]
pub enum Form {
    Value,
    Reference(Box<Form>),
    /// A slice or a view of an array.
    Part,
    Tuple(Vec<Form>),
}

type Variables = Vec<(Ident, Form)>;

impl Form {
    pub fn element() -> Self {
        Self::Value.borrowed()
    }

    pub fn borrowed(self) -> Self {
        Self::Reference(Box::new(self))
    }

    fn pointee(&self) -> Self {
        match self {
            Self::Reference(inner) => (**inner).clone(),
            _ => Self::Value,
        }
    }

    pub fn is_value(&self) -> bool {
        match self {
            Self::Tuple(parts) => parts.iter().all(Self::is_value),
            _ => *self == Self::Value,
        }
    }

    /// `place` with each reference replaced by a copy of what it points at.
    pub fn detached(&self, place: TokenStream) -> Option<TokenStream> {
        match self {
            Self::Value => Some(place),
            Self::Reference(inner) => inner.detached(quote!((*#place))),
            Self::Part => None,
            Self::Tuple(parts) => {
                let parts = fields(parts, &place).map(|(form, field)| form.detached(field));
                let parts = parts.collect::<Option<Vec<_>>>()?;
                Some(quote!((#(#parts,)*)))
            }
        }
    }

    /// A value of this form that points into the [detached](Self::detached) one at `place`.
    pub fn attached(&self, place: TokenStream) -> TokenStream {
        match self {
            Self::Value | Self::Part => place,
            Self::Reference(inner) => {
                let inner = inner.attached(place);
                quote!(&#inner)
            }
            Self::Tuple(parts) => {
                let parts = fields(parts, &place).map(|(form, field)| form.attached(field));
                quote!((#(#parts,)*))
            }
        }
    }

    /// What `function` makes of an argument of this form.
    pub fn mapped_by(&self, function: &Expr) -> Self {
        let Some(closure) = closure(function) else {
            return Self::Value;
        };
        let mut variables = Vec::new();
        for param in &closure.inputs {
            self.bind(param, &mut variables);
        }
        Self::of(&closure.body, &mut variables)
    }

    fn bind(&self, pat: &Pat, variables: &mut Variables) {
        match (pat, self) {
            (Pat::Type(it), _) => self.bind(&it.pat, variables),
            (Pat::Paren(it), _) => self.bind(&it.pat, variables),
            (Pat::Reference(it), _) => self.pointee().bind(&it.pat, variables),
            (Pat::Ident(it), _) if it.by_ref.is_none() => {
                variables.push((it.ident.clone(), self.clone()))
            }
            (Pat::Tuple(it), _) => {
                for (position, part) in it.elems.iter().enumerate() {
                    match self {
                        Self::Reference(_) => self.field(position).borrowed().bind(part, variables),
                        _ => self.field(position).bind(part, variables),
                    }
                }
            }
            (_, whole) => {
                let form = if whole.is_value() {
                    Self::Value
                } else {
                    Self::element()
                };
                let names = crate::scope::bound(pat).into_iter();
                variables.extend(names.map(|it| (it.ident.clone(), form.clone())));
            }
        }
    }

    fn field(&self, position: usize) -> Self {
        match self {
            Self::Reference(inner) => inner.field(position),
            Self::Tuple(parts) => parts.get(position).cloned().unwrap_or(Self::Value),
            _ => Self::Value,
        }
    }

    fn of(expr: &Expr, variables: &mut Variables) -> Self {
        match unwrapped(expr) {
            Expr::Path(_) => {
                let found = variables.iter().rfind(|it| Some(&it.0) == as_ident(expr));
                found.map_or(Self::Value, |it| it.1.clone())
            }
            Expr::Reference(it) => match &*it.expr {
                Expr::Index(part) if matches!(*part.index, Expr::Range(_)) => Self::Part,
                place => Self::of(place, variables).borrowed(),
            },
            Expr::Unary(it) if matches!(it.op, UnOp::Deref(_)) => {
                Self::of(&it.expr, variables).pointee()
            }
            Expr::Field(it) if let Member::Unnamed(position) = &it.member => {
                Self::of(&it.base, variables).field(position.index as usize)
            }
            Expr::Tuple(it) => {
                Self::Tuple(it.elems.iter().map(|it| Self::of(it, variables)).collect())
            }
            Expr::Block(it) => {
                let (known, mut value) = (variables.len(), Self::Value);
                for statement in &it.block.stmts {
                    match statement {
                        Stmt::Local(local) if let Some(init) = &local.init => {
                            Self::of(&init.expr, variables).bind(&local.pat, variables);
                        }
                        Stmt::Expr(tail, None) => value = Self::of(tail, variables),
                        _ => {}
                    }
                }
                variables.truncate(known);
                value
            }
            _ => Self::Value,
        }
    }
}

fn fields<'a>(
    parts: &'a [Form],
    place: &'a TokenStream,
) -> impl Iterator<Item = (&'a Form, TokenStream)> {
    parts.iter().enumerate().map(move |(position, form)| {
        let position = syn::Index::from(position);
        (form, quote!((#place).#position))
    })
}
