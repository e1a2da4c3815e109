//! The variables of an offload function, and the places below them.

use super::carry::{Sink, Slot};
use super::emit;
use super::walk::Walker;
use crate::directive::place_path;
use crate::names::{is_capitalised, unwrapped};
use crate::tokens;
use proc_macro2::TokenStream;
use quote::quote;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use syn::visit::{self, Visit};
use syn::{Expr, Ident, Pat, Type};

/// What the syntax shows of a variable's type.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Contents {
    #[default]
    Unknown,
    /// A slice, none of whose methods a trait can hide.
    Slice,
    Vec,
    /// A fixed array.
    Fixed,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reference {
    Shared,
    Mutable,
}

impl Reference {
    pub fn new(mutable: bool) -> Self {
        if mutable { Self::Mutable } else { Self::Shared }
    }
}

/// The generated variable that holds a variable's `Links`.
#[derive(Clone)]
pub struct Tracking {
    pub links: Ident,
    /// How many closures enclose it. Code in a deeper one cannot use it.
    pub depth: usize,
}

/// A place below a shared reference parameter.
#[derive(Clone)]
pub struct Origin {
    pub position: usize,
    pub path: String,
    /// The variable is all of that place, and not some part or holder of it.
    pub is_exact: bool,
}

pub struct Variable {
    pub ident: Ident,
    /// It is declared `mut`.
    pub mutable: bool,
    pub is_parameter: bool,
    /// It is what a `for` loop gets from something other than a range, and so likely a reference.
    pub is_item: bool,
    /// Set if it surely is one.
    pub reference: Option<Reference>,
    /// It is a reference or a view, or holds those, and so owns no array that has links.
    pub only_borrows: bool,
    /// rustc knows its type in full by now, as it comes from a parameter or a clause.
    pub is_settled: bool,
    /// It got its links from another variable.
    pub is_carried: bool,
    pub contents: Contents,
    /// What it may refer to.
    pub origins: Vec<Origin>,
    pub tracking: RefCell<Option<Tracking>>,
    /// A macro has named it, and may have declared another variable of its name.
    pub may_be_hidden: Cell<bool>,
}

impl Variable {
    pub fn unknown(ident: &Ident) -> Self {
        Self {
            ident: ident.clone(),
            mutable: false,
            is_parameter: false,
            is_item: false,
            reference: None,
            only_borrows: false,
            is_settled: true,
            is_carried: false,
            contents: Contents::Unknown,
            origins: Vec::new(),
            tracking: RefCell::new(None),
            may_be_hidden: Cell::new(false),
        }
    }

    pub fn new(name: &syn::PatIdent, ty: Option<&Type>, value: Option<&Expr>) -> Self {
        let reference = match (ty.map(ungrouped), value.map(unwrapped)) {
            (Some(Type::Reference(ty)), _) => Some(ty.mutability.is_some()),
            (None, Some(Expr::Reference(value))) => Some(value.mutability.is_some()),
            _ => None,
        };
        let contents = ty.map(Contents::of_type).or(value.map(Contents::of_value));
        Self {
            mutable: name.mutability.is_some(),
            reference: reference.map(Reference::new),
            only_borrows: reference.is_some(),
            contents: contents.unwrap_or_default(),
            ..Self::unknown(&name.ident)
        }
    }

    /// `declared`, which a pattern binds at `slot` of what has gone to `sink`.
    pub fn carried(declared: Self, slot: &Slot, sink: &Sink) -> Self {
        let sources: Vec<_> = sink
            .sources
            .iter()
            .filter(|it| it.slot.is_related(slot))
            .collect();
        let is_exact = sources
            .iter()
            .all(|it| it.slot.is_alone && slot.is_alone && it.slot.path == slot.path);
        let reference = sources.first().and_then(|it| it.reference);
        let reference =
            reference.filter(|_| is_exact && sources.iter().all(|it| it.reference == reference));
        let origins = sources
            .iter()
            .flat_map(|it| it.origins.iter().cloned())
            .map(|origin| Origin {
                is_exact: origin.is_exact
                    && reference.is_some()
                    && declared.contents == Contents::Unknown,
                ..origin
            });
        Self {
            origins: origins.collect(),
            is_carried: true,
            reference: declared.reference.or(reference),
            only_borrows: declared.only_borrows || sources.iter().all(|it| it.only_borrows),
            is_settled: sources.iter().all(|it| it.is_settled),
            ..declared
        }
    }

    /// Whether it may come to hold another reference than the one that its links came with.
    pub fn is_rebindable(&self) -> bool {
        self.mutable && (self.only_borrows || self.is_carried)
    }

    /// An expression for the `Referent` of what it holds.
    pub fn referent(&self) -> TokenStream {
        let inspect = emit::inspect(&self.ident);
        match self.is_settled {
            true => quote!((#inspect).referent()),
            false => quote!((#inspect).outline()),
        }
    }
}

pub fn ungrouped(ty: &Type) -> &Type {
    match ty {
        Type::Group(inner) => ungrouped(&inner.elem),
        Type::Paren(inner) => ungrouped(&inner.elem),
        _ => ty,
    }
}

impl Contents {
    fn of_type(ty: &Type) -> Self {
        match ungrouped(ty) {
            Type::Reference(inner) => Self::of_type(&inner.elem),
            Type::Slice(_) => Self::Slice,
            Type::Array(_) => Self::Fixed,
            Type::Path(path) => match path.path.segments.last() {
                Some(last) if last.ident == "Vec" => Self::Vec,
                _ => Self::Unknown,
            },
            _ => Self::Unknown,
        }
    }

    fn of_value(value: &Expr) -> Self {
        match unwrapped(value) {
            Expr::Array(_) | Expr::Repeat(_) => Self::Fixed,
            Expr::Macro(call) if call.mac.path.is_ident("vec") => Self::Vec,
            _ => Self::Unknown,
        }
    }
}

/// A variable, or fields of one.
#[derive(Clone)]
pub struct Place {
    pub variable: Rc<Variable>,
    /// Its fields, each with a dot after it.
    pub path: String,
}

impl Place {
    pub fn contents(&self) -> Contents {
        match self.path.is_empty() {
            true => self.variable.contents,
            false => Contents::Unknown,
        }
    }

    pub fn contains(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.variable, &other.variable) && other.path.starts_with(&self.path)
    }

    pub fn is(&self, other: &Self) -> bool {
        self.contains(other) && self.path == other.path
    }

    pub fn origins(&self) -> Vec<Origin> {
        let mut origins = self.variable.origins.clone();
        (origins.iter_mut().filter(|it| it.is_exact)).for_each(|it| it.path += &self.path);
        origins
    }

    /// As messages name it.
    pub fn text(&self) -> String {
        let text = format!("{}.{}", self.variable.ident, self.path);
        text.trim_end_matches('.').to_owned()
    }
}

/// The fields of `place`, each with a dot after it.
pub fn path_of(place: &Expr) -> String {
    let fields = place_path(place).map(|(_, fields)| fields);
    let fields = fields.into_iter().flatten();
    fields.map(|field| field + ".").collect()
}

/// The names that a pattern binds, and whether any is bound by `ref mut`.
#[derive(Default)]
pub struct Bindings<'a>(pub Vec<&'a syn::PatIdent>);

impl<'a> Bindings<'a> {
    pub fn of(pat: &'a Pat) -> Self {
        let mut found = Self::default();
        found.visit_pat(pat);
        found
    }

    pub fn borrow_mutably(&self) -> bool {
        (self.0.iter()).any(|name| name.by_ref.is_some() && name.mutability.is_some())
    }
}

impl<'a> Visit<'a> for Bindings<'a> {
    fn visit_pat_ident(&mut self, name: &'a syn::PatIdent) {
        self.0.push(name);
        visit::visit_pat_ident(self, name);
    }
}

impl Walker<'_> {
    pub fn declare(&mut self, variable: Variable) -> Rc<Variable> {
        let variable = Rc::new(variable);
        self.names.declare(&variable.ident, variable.clone());
        self.declared.push(variable.clone());
        variable
    }

    /// Declares the variables of a pattern that must match.
    pub fn declare_pattern(&mut self, pat: &Pat, ty: Option<&Type>, value: Option<&Expr>) {
        match (pat, value.map(unwrapped)) {
            (Pat::Type(typed), _) => self.declare_pattern(&typed.pat, Some(&typed.ty), value),
            (Pat::Ident(name), _) if is_simple(name) => {
                self.declare(Variable::new(name, ty, value));
            }
            (Pat::Tuple(parts), Some(Expr::Tuple(values)))
                if ty.is_none() && parts.elems.len() == values.elems.len() =>
            {
                for (part, value) in parts.elems.iter().zip(&values.elems) {
                    self.declare_pattern(part, None, Some(value));
                }
            }
            _ => self.declare_bindings(pat, true),
        }
    }

    /// Declares the variables of any pattern. In one that may fail, `None` is no variable.
    pub fn declare_bindings(&mut self, pat: &Pat, must_match: bool) {
        for name in Bindings::of(pat).0 {
            if must_match || !is_capitalised(&name.ident) || self.names.get(&name.ident).is_some() {
                self.declare(Variable {
                    mutable: name.mutability.is_some() && name.by_ref.is_none(),
                    ..Variable::unknown(&name.ident)
                });
            }
        }
    }

    /// Declares the variables of a `for` loop.
    pub fn declare_items(&mut self, pat: &Pat, is_item: bool) {
        for name in Bindings::of(pat).0 {
            self.declare(Variable {
                mutable: name.mutability.is_some() && name.by_ref.is_none(),
                is_item,
                ..Variable::unknown(&name.ident)
            });
        }
    }

    /// The place that `expr` is, if it has no index in it.
    pub fn place(&self, expr: &Expr) -> Option<Place> {
        let (root, _) = place_path(expr)?;
        Some(Place {
            variable: self.names.get(root.get_ident()?)?.clone(),
            path: path_of(expr),
        })
    }

    /// The generated variable with the links of `variable`, if this code can use it.
    pub fn links(&self, variable: &Variable) -> Option<Ident> {
        let tracking = variable.tracking.borrow().clone()?;
        (tracking.depth == self.closures.len()).then_some(tracking.links)
    }

    /// A reference to those links, for code that finds device copies by them.
    pub fn verified_links(&self, variable: &Variable) -> Option<TokenStream> {
        let links = self.links(variable)?;
        if !variable.may_be_hidden.get() {
            return Some(quote!((&#links)));
        }
        let name = &variable.ident;
        let (text, site) = (name.to_string(), tokens::site(name.span()));
        Some(quote!(#links.check(&raw const #name, #text, #site)))
    }

    /// Notes that the generated variable `links` holds those of `variable`, which has no name.
    pub fn tracked(&self, variable: Variable, links: &Ident) -> Place {
        self.set_links(&variable, links);
        Place {
            variable: Rc::new(variable),
            path: String::new(),
        }
    }

    pub fn set_links(&self, variable: &Variable, links: &Ident) {
        variable.tracking.replace(Some(Tracking {
            links: links.clone(),
            depth: self.closures.len(),
        }));
    }

    /// Gives `variable` the links that `value` makes, by the statements that this returns.
    pub fn track(&mut self, variable: &Variable, value: &TokenStream) -> TokenStream {
        let links = self.fresh("links");
        self.set_links(variable, &links);
        let (name, mutable, hooks) = (&variable.ident, variable.mutable, declare_hooks(&links));
        quote!(let #links = #value.beside(&raw const #name, #mutable); #hooks)
    }
}

/// The variable that holds the `Hooks` of `links`.
pub fn hooks_of(links: &Ident) -> Ident {
    quote::format_ident!("{links}_hooks", span = links.span())
}

/// The statement that must follow each addition to `links`.
pub fn declare_hooks(links: &Ident) -> TokenStream {
    let hooks = hooks_of(links);
    quote!(let #hooks = #links.hooks();)
}

pub fn is_simple(name: &syn::PatIdent) -> bool {
    name.by_ref.is_none() && name.subpat.is_none()
}
