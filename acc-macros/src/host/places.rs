//! Looks at the places that host code uses.
//!
//! A hook cannot wrap a place without changing what it is. So it stands just before the expression
//! that uses the place, and looks at it through a raw pointer. For that the place's indices are
//! evaluated first, once, into variables.

use super::accessors;
use super::closures::Captured;
use super::emit::{self, Intent, Runtime};
use super::methods::Known;
use super::variables::{Place, hooks_of};
use super::walk::Walker;
use crate::names::{as_ident, unwrapped};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Expr, Ident, UnOp, parse_quote};

/// A place that generated code can look at.
pub struct Operand {
    /// Its variable, and the fields before the first index.
    pub place: Place,
    /// Its variable has links. If not, it is of interest only as a `Managed`.
    pub is_tracked: bool,
    /// Expressions that evaluate its indices, each with a comma after it.
    pub hoists: TokenStream,
    pub ending: Ending,
    /// The method that is called on it, if that may be an accessor.
    pub accessor: Option<Ident>,
    /// Each container that it indexes, and that index.
    steps: Vec<(Expr, Expr)>,
    /// The place itself, with copies of its indices.
    tokens: Expr,
    expression: TokenStream,
}

/// How a place ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// It is a variable and nothing more.
    Variable,
    /// In fields or derefs, with no index before them.
    Field,
    Range,
    /// In any other index, or in fields of what an index gives.
    Element,
}

/// When a use needs a look at its place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Looks {
    IfLinked,
    /// The place may be a `Managed`, or names a callee. The outside of its type is known.
    Always,
    /// Likewise, but rustc may not know anything of its type yet.
    AtName,
}

impl Operand {
    pub fn is_indexed(&self) -> bool {
        !self.steps.is_empty()
    }

    /// `tokens`, which have no index, and which name `place`. Its variable has links.
    pub fn new(place: Place, tokens: &Expr, expression: TokenStream) -> Self {
        Self {
            place,
            is_tracked: true,
            hoists: TokenStream::new(),
            ending: if as_ident(tokens).is_some() {
                Ending::Variable
            } else {
                Ending::Field
            },
            accessor: None,
            steps: Vec::new(),
            tokens: unwrapped(tokens).clone(),
            expression,
        }
    }

    /// An expression that evaluates the indices, and then runs `statements`.
    pub fn prefix(&self, statements: &TokenStream) -> TokenStream {
        let hoists = &self.hoists;
        quote!((#hoists { #statements },))
    }
}

impl Walker<'_> {
    /// The variable and the fields that a place starts with.
    pub fn root(&self, expr: &Expr) -> Option<Place> {
        self.place(expr).or_else(|| self.root(base(expr)?))
    }

    /// Whether `expr` is a place whose variable has links here.
    pub fn is_tracked(&self, expr: &Expr) -> bool {
        (self.root(expr))
            .is_some_and(|it| self.links(&it.variable).is_some() && !self.is_renamed(&it))
    }

    /// Whether a hook may look at `expr` to see if it is a `Managed`. What it makes may not be held
    /// across an `await`.
    pub fn may_look_at(&self, expr: &Expr) -> bool {
        let is_free = |it: Place| !self.must_not_borrow(&it) && !self.is_renamed(&it);
        self.is_tracked(expr) || !self.is_async() && self.root(expr).is_some_and(is_free)
    }

    /// Walks an expression that, if it is a place, is used as `access` says. It gives the place if
    /// its variable has links here, or if `also_untracked`.
    pub fn look(
        &mut self,
        expr: &mut Expr,
        access: Intent,
        also_untracked: bool,
    ) -> Option<Operand> {
        let is_tracked = self.is_tracked(expr);
        let Some(place) = self
            .root(expr)
            .filter(|_| is_tracked || also_untracked && self.may_look_at(expr))
        else {
            self.unseen(expr, access);
            return None;
        };
        if !is_tracked {
            self.hook_root(expr, access);
        }
        let ending = match unwrapped(expr) {
            Expr::Path(_) => Ending::Variable,
            _ if self.place(expr).is_some() => Ending::Field,
            Expr::Index(part) if matches!(unwrapped(&part.index), Expr::Range(_)) => Ending::Range,
            _ => Ending::Element,
        };
        let mut operand = Operand {
            place,
            is_tracked,
            hoists: TokenStream::new(),
            ending,
            accessor: None,
            steps: Vec::new(),
            tokens: Expr::PLACEHOLDER,
            expression: emit::expression(first_span(expr), &emit::text(expr)),
        };
        let copy = self.follow(expr, &mut operand);
        operand.tokens = unwrapped(&copy).clone();
        Some(operand)
    }

    /// Moves the indices of `place` into variables, and gives the hook's version of it.
    fn follow(&mut self, place: &mut Expr, operand: &mut Operand) -> Expr {
        let Some(inner) = base_mut(place) else {
            return place.clone();
        };
        let inner = self.follow(inner, operand);
        let mut index = None;
        if let Expr::Index(element) = place {
            if !matches!(*element.index, Expr::Path(_)) || self.is_tracked(&element.index) {
                operand.hoists.extend(self.hoist(&mut element.index));
            } else {
                self.unseen(&mut element.index, Intent::Value);
            }
            let name = &element.index;
            operand
                .steps
                .push((unwrapped(&inner).clone(), (**name).clone()));
            index = Some(parse_quote!(#Runtime::copy_of_index(&#name)));
        }
        let mut copy = place.clone();
        if let (Expr::Index(element), Some(index)) = (&mut copy, index) {
            *element.index = index;
        }
        base_mut(&mut copy)
            .into_iter()
            .for_each(|base| *base = inner.clone());
        copy
    }

    /// Walks `value` and puts a variable in its place. It gives the assignment, with a comma.
    pub fn hoist(&mut self, value: &mut Expr) -> TokenStream {
        self.visit_expr_mut(value);
        let mut name = self.fresh("value");
        name.set_span(name.span().located_at(first_span(value)));
        self.set_up(quote!(let #name;));
        let value = std::mem::replace(value, parse_quote!(#name));
        let value = unwrapped(&value);
        quote!(#name = #value,)
    }

    /// Walks a place that no hook looks at, and gives the hook for all that its name leads to.
    pub fn unseen(&mut self, expr: &mut Expr, access: Intent) -> TokenStream {
        if self.rename(expr) {
            return TokenStream::new();
        }
        if self.place(expr).is_some() || matches!(expr, Expr::Path(_)) {
            return self.hook_root(expr, access);
        }
        let is_rooted = base(expr)
            .and_then(|it| self.place(it))
            .is_some_and(|it| !self.is_renamed(&it));
        let hook = match base_mut(expr) {
            _ if is_rooted => self.hook_root(expr, access),
            Some(inner) => self.unseen(inner, access),
            None => {
                self.visit_expr_mut(expr);
                TokenStream::new()
            }
        };
        if let Expr::Index(element) = expr {
            self.visit_expr_mut(&mut element.index);
        }
        hook
    }

    /// The hook for what comes before the first index of `expr`.
    fn hook_root(&mut self, expr: &Expr, access: Intent) -> TokenStream {
        let mut parts = std::iter::successors(Some(expr), |it| base(it));
        let Some((root, place)) = parts.find_map(|it| Some((it, self.place(it)?))) else {
            return TokenStream::new();
        };
        let (captured, access) = match std::ptr::eq(root, expr) {
            true => (Captured::Whole(access), access.of_whole()),
            false => (Captured::Indexed(access), access),
        };
        match self.hook_captured(root, captured) {
            true => TokenStream::new(),
            false => self.hook(&place, access, first_span(root)),
        }
    }

    /// The hook for all that `place` leads to. Inside a closure, it goes where that is made.
    pub fn hook(&mut self, place: &Place, access: Intent, span: Span) -> TokenStream {
        let Some(tracking) = place.variable.tracking.borrow().clone() else {
            return TokenStream::new();
        };
        self.function.note_read(place);
        let crossed = &mut self.closures[tracking.depth..];
        let is_moved = !place.variable.only_borrows && crossed.iter().any(|it| it.moves);
        let (path, access) = if is_moved {
            ("", Intent::Write)
        } else {
            (&*place.path, access)
        };
        let (hooks, expression) = (
            hooks_of(&tracking.links),
            emit::expression(span, &place.text()),
        );
        let hook = quote!(#hooks.touch(#path, #access, #expression););
        match crossed.first_mut() {
            Some(closure) => {
                closure.hooks.extend(hook);
                TokenStream::new()
            }
            None => hook,
        }
    }

    /// Statements that declare a `Use` of `operand`, and its name. If a `method` is called on it,
    /// this also gives the expression that says whether that is the library's.
    pub fn begin(&mut self, operand: &Operand, looks: Looks, method: Option<Known>) -> Begun {
        let (it, found, inspect) = (
            self.fresh("use"),
            self.fresh("found"),
            self.fresh("inspect"),
        );
        let Operand {
            place,
            tokens,
            expression,
            ..
        } = operand;
        let (variable, path) = (&place.variable, &place.path);
        let tracking = variable
            .tracking
            .borrow()
            .clone()
            .filter(|_| operand.is_tracked);
        let hooks = match (tracking.map(|it| it.links), self.verified_links(variable)) {
            (Some(_), Some(links)) if variable.may_be_hidden.get() && looks != Looks::IfLinked => {
                quote!(#links.hooks())
            }
            (Some(links), _) => hooks_of(&links).into_token_stream(),
            (None, _) => quote!(#Runtime::Hooks::NONE),
        };
        let is_pointer = matches!(tokens, Expr::Unary(deref) if as_ident(&deref.expr).is_none() || variable.reference.is_none());
        let behind = is_pointer.then(|| quote!(.behind_pointer()));
        let is_settled = operand.is_tracked && variable.is_settled;
        let question = if is_settled {
            quote!(referent)
        } else {
            quote!(outline)
        };
        let last = match looks {
            Looks::AtName if !operand.is_tracked && operand.ending != Ending::Range => quote!(name),
            _ => question.clone(),
        };
        let steps = operand.steps.iter().map(|(container, index)| {
            let container = emit::inspect(container);
            quote!(#it.index(#container.outline(), &#index) &&)
        });
        let steps: TokenStream = steps.collect();
        let guard = (looks == Looks::IfLinked).then(|| quote!(#it.is_linked() &&));
        let mut statements = quote!(let mut #it = #hooks.at(#path, #expression) #behind;);
        let target = emit::inspect(tokens);
        let is_found = method.map(|it| it.is_found(&inspect, &mut self.function.decoys));
        let accessor = operand.accessor.as_ref().map(|name| {
            let is_accessor = accessors::is_accessor(&inspect, name, &mut self.function.decoys);
            (self.fresh("accessor"), is_accessor)
        });
        let (flag, is_accessor) = accessor.unzip();
        let ask = flag
            .as_ref()
            .map(|flag| quote!(#flag = #it.is_linked() && #is_accessor;));
        statements.extend(flag.as_ref().map(|flag| quote!(let mut #flag = false;)));
        let (result, is_found) = is_found.map_or((quote!(_), None), |it| {
            (quote!(#found), Some(quote!(&& #it)))
        });
        statements.extend(quote! {
            let #result = #guard #steps { let #inspect = #target; #ask #it.is(#inspect.#last()) #is_found };
        });
        Begun {
            is_accessor: flag,
            statements,
            is_library: method.map(|method| method.is_confirmed(&it, &found)),
            it,
        }
    }

    /// An expression that prepares for host code which makes `access` to `operand`.
    pub fn touch(&mut self, operand: &Operand, access: Intent) -> TokenStream {
        self.function.note_read(&operand.place);
        let Begun { statements, it, .. } = self.begin(operand, Looks::IfLinked, None);
        let rebinds = operand.rebinding(&it, access);
        operand.prefix(&quote!(#statements #rebinds #it.touch(#access);))
    }

    /// Walks a place, and gives the expression that must precede its use.
    pub fn use_place(&mut self, expr: &mut Expr, access: Intent) -> Option<TokenStream> {
        let operand = self.look(expr, access, false)?;
        Some(self.touch(&operand, access))
    }
}

impl Operand {
    /// A statement for a mutable borrow of a variable, through which it may get another reference.
    pub fn rebinding(&self, it: &Ident, access: Intent) -> Option<TokenStream> {
        let rebinds = access == Intent::Write
            && self.ending == Ending::Variable
            && self.place.variable.mutable;
        rebinds.then(|| quote!(#it.may_be_rebound();))
    }
}

/// A `Use` that generated code has declared.
pub struct Begun {
    pub statements: TokenStream,
    pub it: Ident,
    pub is_library: Option<TokenStream>,
    /// The variable that says whether the operand's `accessor` is one.
    pub is_accessor: Option<Ident>,
}

/// What a place is a field, an element or the target of.
pub fn base(place: &Expr) -> Option<&Expr> {
    match place {
        Expr::Paren(inner) => Some(&inner.expr),
        Expr::Group(inner) => Some(&inner.expr),
        Expr::Field(field) => Some(&field.base),
        Expr::Index(element) => Some(&element.expr),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => Some(&unary.expr),
        _ => None,
    }
}

pub fn base_mut(place: &mut Expr) -> Option<&mut Expr> {
    match place {
        Expr::Paren(inner) => Some(&mut inner.expr),
        Expr::Group(inner) => Some(&mut inner.expr),
        Expr::Field(field) => Some(&mut field.base),
        Expr::Index(element) => Some(&mut element.expr),
        Expr::Unary(syn::ExprUnary {
            op: UnOp::Deref(_),
            expr,
            ..
        }) => Some(expr),
        _ => None,
    }
}

/// Whether `expr` names a place, and is not a value.
pub fn is_place(expr: &Expr) -> bool {
    matches!(unwrapped(expr), Expr::Path(_)) || base(unwrapped(expr)).is_some()
}

/// Where a place starts. `Spanned` would print all of it to find out.
pub fn first_span(place: &Expr) -> Span {
    match (place, base(place)) {
        (_, Some(inner)) => first_span(inner),
        (Expr::Path(path), _) if let Some(first) = path.path.segments.first() => first.ident.span(),
        _ => place.span(),
    }
}
