//! The host variables that are in scope at a directive.

mod mentions;

pub use mentions::{Mentions, macro_arguments};

use crate::known::Known;
use crate::names::{Mark, Names, as_ident, is_capitalised, unwrapped};
use acc_kernels::ir::Origin;
use std::cell::OnceCell;
use std::rc::Rc;
use syn::visit::{self, Visit};
use syn::{Expr, FnArg, Ident, Pat, Signature, Type};

/// A variable of the enclosing function.
pub struct Binding {
    pub ident: Ident,
    pub mutable: bool,
    pub origin: Origin,
    pub known: Known,
    pub declared: Declared,
    /// Its type, or `_`, if it is declared without a value.
    pub deferred: Option<Type>,
    pub closure: Option<Closure>,
}

/// What a declaration suggests of a type. Code that relies on it must fail to compile if it is wrong.
#[derive(Clone, Copy, PartialEq)]
pub enum Declared {
    /// An array of std or ndarray, or there is no telling.
    Array,
    /// A view through which elements may be written.
    MutableView,
    /// One of std's containers that are no arrays.
    Collection,
    /// A user's type.
    Other,
}

pub fn is_collection(name: &str) -> bool {
    const NAMES: &str = "String Option Some Result HashMap HashSet BTreeMap BTreeSet VecDeque BinaryHeap LinkedList";
    NAMES.split(' ').any(|it| it == name)
}

impl Declared {
    pub fn is_array(self) -> bool {
        matches!(self, Self::Array | Self::MutableView)
    }

    fn of_name(name: &Ident) -> Self {
        let name = name.to_string();
        let is_array = ["Vec", "Box", "Managed"].contains(&&*name) || name.contains("Array");
        match is_array {
            true if name.contains("ViewMut") => Self::MutableView,
            true => Self::Array,
            false if is_collection(&name) => Self::Collection,
            false => Self::Other,
        }
    }

    fn of_type(ty: &Type) -> Self {
        match ty {
            Type::Group(it) => Self::of_type(&it.elem),
            Type::Reference(it) => Self::of_type(&it.elem),
            Type::Path(it) if let Some(last) = it.path.segments.last() => {
                Self::of_name(&last.ident)
            }
            _ => Self::Array,
        }
    }

    fn of_value(value: Option<&Expr>) -> Self {
        match value.map(unwrapped) {
            Some(Expr::Struct(_)) => Self::Other,
            Some(Expr::MethodCall(call)) if call.method.to_string().ends_with("_mut") => {
                Self::MutableView
            }
            Some(Expr::Call(call)) if let Expr::Path(callee) = &*call.func => {
                let names = callee.path.segments.iter().map(|it| &it.ident);
                (names.rev().find(|it| is_capitalised(it))).map_or(Self::Array, Self::of_name)
            }
            _ => Self::Array,
        }
    }
}

/// A closure that the function made, which a kernel makes again.
pub struct Closure {
    pub syntax: syn::ExprClosure,
    /// The variables that it uses.
    pub captures: Vec<Rc<Binding>>,
    /// The variable that borrows its [`copied`](Self::copied) ones, once a kernel needs that.
    pub witness: OnceCell<Ident>,
}

impl Closure {
    /// The variables that it has its own copies of, and that could change afterwards.
    pub fn copied(&self) -> impl Iterator<Item = &Ident> {
        let copies = |it: &&Rc<Binding>| self.syntax.capture.is_some() && it.mutable;
        self.captures.iter().filter(copies).map(|it| &it.ident)
    }
}

#[derive(Default)]
pub struct Scope {
    names: Names<Rc<Binding>>,
    /// The function or an enclosing block is `unsafe`, so a `static mut` needs no block of its own.
    pub is_unsafe: bool,
    /// The parameters whose types are bounded by a trait such as `Fn`, with its name.
    pub functions: Vec<(Ident, Ident)>,
}

impl Scope {
    pub fn of_function(signature: &Signature) -> Self {
        let mut scope = Self {
            is_unsafe: signature.unsafety.is_some(),
            functions: crate::routine::function_parameters(signature),
            ..Self::default()
        };
        for input in &signature.inputs {
            match input {
                FnArg::Typed(param) => scope.declare(&param.pat, Some(&param.ty), None),
                FnArg::Receiver(receiver) => scope.add(Binding {
                    ident: receiver.self_token.into(),
                    mutable: receiver.reference.is_none() && receiver.mutability.is_some(),
                    origin: origin(Some(&receiver.ty), None),
                    known: Known::Unknown,
                    declared: Declared::Other,
                    deferred: None,
                    closure: None,
                }),
            }
        }
        scope
    }

    pub fn mark(&self) -> Mark {
        self.names.mark()
    }

    pub fn leave(&mut self, mark: Mark) {
        self.names.leave(mark);
    }

    pub fn get(&self, ident: &Ident) -> Option<&Rc<Binding>> {
        self.names.get(ident)
    }

    pub fn exactly(&self, ident: &Ident) -> Option<&Rc<Binding>> {
        self.names.exactly(ident)
    }

    fn add(&mut self, binding: Binding) {
        self.names.declare(&binding.ident.clone(), Rc::new(binding));
    }

    /// Declares the variables of a pattern that always matches.
    pub fn declare(&mut self, pat: &Pat, ty: Option<&Type>, value: Option<&Expr>) {
        match (pat, value.map(unwrapped)) {
            (Pat::Type(typed), _) => self.declare(&typed.pat, Some(&typed.ty), value),
            (Pat::Ident(name), _) if name.by_ref.is_none() && name.subpat.is_none() => {
                self.add(self.binding(name, ty, value));
            }
            (Pat::Tuple(pats), Some(Expr::Tuple(values)))
                if pats.elems.len() == values.elems.len() =>
            {
                let pairs = pats.elems.iter().zip(&values.elems);
                let mut bindings = Vec::new();
                for (pat, value) in pairs {
                    let simple = matches!(pat, Pat::Ident(name) if name.subpat.is_none());
                    let value = Some(value).filter(|_| simple);
                    bindings.extend(
                        bound(pat)
                            .into_iter()
                            .map(|it| self.binding(it, None, value)),
                    );
                }
                bindings.into_iter().for_each(|binding| self.add(binding));
            }
            _ => {
                for name in bound(pat) {
                    self.add(self.binding(name, None, None));
                }
            }
        }
    }

    /// Declares `name` again, as what a loop may write through. Its type decides whether it does.
    pub fn declare_lent(&mut self, name: &Ident) {
        let pat = syn::parse_quote!(mut #name);
        let Pat::Ident(pat) = &pat else { return };
        self.add(Binding {
            origin: Origin::OuterMutableReference,
            ..self.binding(pat, None, None)
        });
    }

    /// Declares the variables of a `let` that has no value.
    pub fn declare_deferred(&mut self, pat: &Pat) {
        match pat {
            Pat::Type(typed) if let Pat::Ident(name) = &*typed.pat => self.add(Binding {
                deferred: Some((*typed.ty).clone()),
                ..self.binding(name, Some(&typed.ty), None)
            }),
            Pat::Ident(name) => self.add(Binding {
                deferred: Some(syn::parse_quote!(_)),
                ..self.binding(name, None, None)
            }),
            _ => {
                for name in bound(pat) {
                    self.declare_deferred(&name.clone().into());
                }
            }
        }
    }

    /// Declares the variables of a pattern in which a capitalised name is a constant.
    pub fn declare_refutable(&mut self, pat: &Pat) {
        for name in bound(pat) {
            if !is_capitalised(&name.ident) {
                self.add(self.binding(name, None, None));
            }
        }
    }

    /// Declares the variables of a `for` loop.
    pub fn declare_item(&mut self, pat: &Pat, iterator: &Expr) {
        match pat {
            Pat::Ident(name) => self.add(Binding {
                known: self.known(iterator).item(),
                ..self.binding(name, None, None)
            }),
            _ => self.declare(pat, None, None),
        }
    }

    fn binding(&self, name: &syn::PatIdent, ty: Option<&Type>, value: Option<&Expr>) -> Binding {
        let by_value = value.map_or(Known::Unknown, |value| self.known(value));
        let by_type = ty.map(Known::of_type).filter(|it| *it != Known::Unknown);
        let closure = match value.map(unwrapped) {
            Some(Expr::Closure(syntax)) => Some(Closure {
                syntax: syntax.clone(),
                captures: self.used_by(|finder| finder.visit_expr_closure(syntax)),
                witness: OnceCell::new(),
            }),
            _ => None,
        };
        Binding {
            ident: name.ident.clone(),
            mutable: name.mutability.is_some() && name.by_ref.is_none(),
            origin: origin(ty, value),
            known: by_type.unwrap_or(by_value),
            declared: ty.map_or_else(|| Declared::of_value(value), Declared::of_type),
            deferred: None,
            closure,
        }
    }

    pub fn known(&self, expr: &Expr) -> Known {
        match expr {
            Expr::Path(_) => as_ident(expr)
                .and_then(|name| self.get(name))
                .map_or(Known::Unknown, |binding| binding.known),
            Expr::Macro(call) if call.mac.path.is_ident("vec") => {
                crate::lower::repeated_element(&call.mac)
                    .map_or(Known::Unknown, |(element, _)| self.known(&element))
                    .repeated()
            }
            _ => Known::of_expr(expr, &|operand| self.known(operand)),
        }
    }

    /// The variables that some syntax names, apart from names that it binds itself.
    pub fn used_by(&self, visit: impl FnOnce(&mut Mentions)) -> Vec<Rc<Binding>> {
        let mut mentions = Mentions::default();
        visit(&mut mentions);
        let mut used: Vec<Rc<Binding>> = Vec::new();
        for name in mentions.free() {
            if let Some(binding) = self.get(name)
                && !used.iter().any(|earlier| Rc::ptr_eq(earlier, binding))
            {
                used.push(binding.clone());
            }
        }
        used
    }
}

/// The names that a pattern binds.
pub fn bound(pat: &Pat) -> Vec<&syn::PatIdent> {
    struct Finder<'a>(Vec<&'a syn::PatIdent>);
    impl<'a> Visit<'a> for Finder<'a> {
        fn visit_pat_ident(&mut self, name: &'a syn::PatIdent) {
            self.0.push(name);
            visit::visit_pat_ident(self, name);
        }
    }
    let mut finder = Finder(Vec::new());
    finder.visit_pat(pat);
    finder.0
}

fn origin(ty: Option<&Type>, value: Option<&Expr>) -> Origin {
    let mutability = match (ty, value.map(unwrapped)) {
        (Some(Type::Group(inner)), _) => return origin(Some(&inner.elem), value),
        (Some(Type::Reference(reference)), _) => reference.mutability,
        (_, Some(Expr::Reference(reference))) => reference.mutability,
        (_, Some(Expr::MethodCall(call))) if call.method == "as_mut_slice" => {
            return Origin::OuterMutableReference;
        }
        _ => return Origin::Outer,
    };
    mutability.map_or(Origin::OuterSharedReference, |_| {
        Origin::OuterMutableReference
    })
}
