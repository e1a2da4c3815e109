//! Lexical scopes of variables.

use std::collections::HashMap;
use syn::Ident;
use syn::ext::IdentExt;

/// The variables in scope, each with a `T`.
pub struct Names<T> {
    by_name: HashMap<String, Vec<Entry<T>>>,
    declared: Vec<String>,
}

struct Entry<T> {
    hygiene: String,
    value: T,
}

/// A point to which [`Names::leave`] returns.
#[derive(Clone, Copy)]
pub struct Mark(usize);

impl<T> Default for Names<T> {
    fn default() -> Self {
        Self {
            by_name: HashMap::new(),
            declared: Vec::new(),
        }
    }
}

impl<T> Names<T> {
    pub fn mark(&self) -> Mark {
        Mark(self.declared.len())
    }

    pub fn leave(&mut self, mark: Mark) {
        for name in self.declared.drain(mark.0..) {
            self.by_name.get_mut(&name).and_then(Vec::pop);
        }
    }

    pub fn declare(&mut self, ident: &Ident, value: T) {
        let (name, hygiene) = (ident.unraw().to_string(), hygiene(ident));
        self.declared.push(name.clone());
        let entries = self.by_name.entry(name).or_default();
        entries.push(Entry { hygiene, value });
    }

    /// The innermost variable of this name from the same macro expansion as `ident`.
    pub fn exactly(&self, ident: &Ident) -> Option<&T> {
        let entries = self.by_name.get(&ident.unraw().to_string())?;
        let hygiene = hygiene(ident);
        let found = entries.iter().rfind(|entry| entry.hygiene == hygiene);
        found.map(|entry| &entry.value)
    }

    /// The variable that `ident` names.
    pub fn get(&self, ident: &Ident) -> Option<&T> {
        self.exactly(ident).or_else(|| {
            let entries = self.by_name.get(&ident.unraw().to_string())?;
            entries.last().map(|entry| &entry.value)
        })
    }
}

/// Tells apart two variables of one name that come from different `macro_rules!` expansions. Only
/// a span's debug form shows that, as in `#4 bytes(10..11)`.
fn hygiene(ident: &Ident) -> String {
    let mut text = format!("{:?}", ident.span());
    let end = text.find(' ').filter(|_| text.starts_with('#'));
    text.truncate(end.unwrap_or(0));
    text
}

/// Whether a name is written as those of constants, types and variants are.
pub fn is_capitalised(ident: &Ident) -> bool {
    let name = ident.unraw().to_string();
    name.trim_start_matches('_').starts_with(char::is_uppercase)
}

/// `expr` without the parentheses around it.
pub fn unwrapped(mut expr: &syn::Expr) -> &syn::Expr {
    loop {
        expr = match expr {
            syn::Expr::Paren(inner) => &inner.expr,
            syn::Expr::Group(inner) => &inner.expr,
            _ => return expr,
        };
    }
}

/// The one identifier that `expr` is.
pub fn as_ident(expr: &syn::Expr) -> Option<&Ident> {
    match unwrapped(expr) {
        syn::Expr::Path(path) if path.qself.is_none() => path.path.get_ident(),
        _ => None,
    }
}

/// `path` without its generic arguments.
pub fn without_arguments(path: &syn::Path) -> syn::Path {
    let mut path = path.clone();
    for segment in &mut path.segments {
        segment.arguments = syn::PathArguments::None;
    }
    path
}
