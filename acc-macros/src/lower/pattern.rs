//! Patterns.

use super::expr::member_name;
use super::paths::{self, is_variant};
use super::{Extent, Lowering, literal};
use crate::known::Known;
use crate::names::is_capitalised;
use acc_kernels::ir::{BindingMode, Expr, ExprKind, FieldPat, LiteralType, Pat, UnaryOp, VarId};
use syn::visit::{self, Visit};
use syn::{Expr as Syntax, Ident};

pub(super) fn bind(var: VarId) -> Pat {
    Pat::Bind {
        var,
        mode: BindingMode::Default,
        inner: None,
    }
}

/// Only the type of the value tells a variant from a struct.
fn variant(path: &syn::Path, fields: Pat) -> Pat {
    Pat::Variant {
        name: paths::last_name(path),
        fields: Box::new(fields),
    }
}

/// The type that `path` names an item of.
fn owner(path: &syn::Path) -> Option<String> {
    let owner = &path.segments.iter().rev().nth(1)?.ident;
    is_capitalised(owner).then(|| owner.to_string())
}

/// The types of which `arms` name a variant with fields.
pub(super) fn enums_in(arms: &[syn::Arm]) -> Vec<String> {
    struct Owners(Vec<String>);
    impl Visit<'_> for Owners {
        fn visit_pat(&mut self, pat: &syn::Pat) {
            if let syn::Pat::TupleStruct(syn::PatTupleStruct { path, .. })
            | syn::Pat::Struct(syn::PatStruct { path, .. }) = pat
            {
                self.0.extend(owner(path).filter(|it| !self.0.contains(it)));
            }
            visit::visit_pat(self, pat);
        }
    }
    let mut owners = Owners(Vec::new());
    arms.iter().for_each(|arm| owners.visit_pat(&arm.pat));
    owners.0
}

/// The state of one whole pattern.
struct Matching<'e> {
    /// A capitalised name is a constant.
    refutable: bool,
    /// The alternatives of an `|` share their variables.
    bound: Vec<(Ident, VarId)>,
    /// The types that are known to be enums with values.
    enums: &'e [String],
}

impl Lowering<'_> {
    /// A pattern that always matches a value of which `known` is known.
    pub(super) fn irrefutable(&mut self, pat: &mut syn::Pat, known: Known) -> Pat {
        let mut state = Matching {
            refutable: false,
            enums: &[],
            bound: Vec::new(),
        };
        self.pattern(pat, known, &mut state)
    }

    pub(super) fn refutable(&mut self, pat: &mut syn::Pat) -> Pat {
        self.refutable_among(pat, &[])
    }

    pub(super) fn refutable_among(&mut self, pat: &mut syn::Pat, enums: &[String]) -> Pat {
        let mut state = Matching {
            refutable: true,
            enums,
            bound: Vec::new(),
        };
        self.pattern(pat, Known::Unknown, &mut state)
    }

    fn patterns<'p>(
        &mut self,
        list: impl IntoIterator<Item = &'p mut syn::Pat>,
        state: &mut Matching<'_>,
    ) -> Vec<Pat> {
        let list = list.into_iter();
        list.map(|pat| self.pattern(pat, Known::Unknown, state))
            .collect()
    }

    fn pattern(&mut self, pat: &mut syn::Pat, known: Known, state: &mut Matching<'_>) -> Pat {
        match pat {
            syn::Pat::Wild(_) => Pat::Wild,
            syn::Pat::Rest(_) => Pat::Rest,
            syn::Pat::Ident(name) => self.named(name, known, state),
            syn::Pat::Paren(inner) => self.pattern(&mut inner.pat, known, state),
            syn::Pat::Type(typed) => {
                self.refuse_type(&typed.ty);
                let declared = Known::of_type(&typed.ty);
                let known = if declared == Known::Unknown {
                    known
                } else {
                    declared
                };
                self.pattern(&mut typed.pat, known, state)
            }
            syn::Pat::Reference(inner) => {
                Pat::Reference(Box::new(self.pattern(&mut inner.pat, known, state)))
            }
            syn::Pat::Tuple(it) => Pat::Tuple(self.patterns(&mut it.elems, state)),
            syn::Pat::Slice(it) => Pat::Slice(self.patterns(&mut it.elems, state)),
            syn::Pat::Or(it) => Pat::Or(self.patterns(&mut it.cases, state)),
            syn::Pat::TupleStruct(it) => self.tuple_struct(it, state),
            syn::Pat::Struct(it) => {
                let fields = it.fields.iter_mut().map(|field| FieldPat {
                    name: member_name(&field.member),
                    pat: self.pattern(&mut field.pat, Known::Unknown, state),
                });
                variant(&it.path, Pat::Struct(fields.collect()))
            }
            syn::Pat::Path(it) if is_variant(&it.path, "None") => Pat::Absent,
            // As a constant, that of a generic enum would need its type written out.
            syn::Pat::Path(it)
                if owner(&it.path).is_some_and(|owner| state.enums.contains(&owner))
                    && paths::last_name(&it.path).contains(char::is_lowercase) =>
            {
                variant(&it.path, Pat::Wild)
            }
            syn::Pat::Path(it) => Pat::Equals(self.compared(&Syntax::Path(it.clone()))),
            syn::Pat::Lit(it) => Pat::Equals(self.compared(&Syntax::Lit(it.clone()))),
            syn::Pat::Range(it) => Pat::Range {
                start: it.start.as_ref().map(|start| self.compared(start)),
                end: it.end.as_ref().map(|end| self.compared(end)),
                inclusive: matches!(it.limits, syn::RangeLimits::Closed(_)),
            },
            other => {
                let help = "write the pattern out, or test the value in a guard";
                self.refuse(other, "a kernel cannot use this pattern", help);
                Pat::Wild
            }
        }
    }

    fn named(&mut self, name: &mut syn::PatIdent, known: Known, state: &mut Matching<'_>) -> Pat {
        let ident = &name.ident;
        let bare = name.by_ref.is_none() && name.mutability.is_none() && name.subpat.is_none();
        if bare && ident == "None" {
            return Pat::Absent;
        }
        // No variable can have the name of a constant that is in scope.
        let is_variable = self.locals.get(ident).is_some() || self.outer.get(ident).is_some();
        if bare && state.refutable && is_capitalised(ident) && !is_variable {
            return Pat::Equals(self.compared(&syn::parse_quote!(#ident)));
        }
        let mode = match (name.by_ref, name.mutability) {
            (None, _) => BindingMode::Default,
            (Some(_), None) => BindingMode::Ref,
            (Some(_), Some(_)) => BindingMode::RefMut,
        };
        let earlier = state.bound.iter().find(|(earlier, _)| earlier == ident);
        let earlier = earlier.filter(|(_, var)| self.locals.exactly(ident) == Some(var));
        let var = earlier.map(|(_, var)| *var).unwrap_or_else(|| {
            let mutable = name.mutability.is_some() && name.by_ref.is_none();
            let var = self.declare(ident, mutable, known);
            state.bound.push((ident.clone(), var));
            var
        });
        let inner = name.subpat.as_mut();
        let inner = inner.map(|(_, inner)| Box::new(self.pattern(inner, known, state)));
        Pat::Bind { var, mode, inner }
    }

    fn tuple_struct(&mut self, pat: &mut syn::PatTupleStruct, state: &mut Matching<'_>) -> Pat {
        let mut fields = self.patterns(&mut pat.elems, state);
        if !is_variant(&pat.path, "Some") {
            return variant(&pat.path, Pat::TupleStruct(fields));
        }
        let payload = fields.pop().filter(|payload| *payload != Pat::Rest);
        Pat::Present(Box::new(payload.unwrap_or(Pat::Wild)))
    }

    /// A literal or a constant in a pattern. It stays untagged: a pattern holds no expressions.
    fn compared(&mut self, value: &Syntax) -> Box<Expr> {
        let negated = |operand| ExprKind::Unary {
            op: UnaryOp::Neg,
            operand,
            callee: None,
        };
        let kind = match value {
            Syntax::Group(inner) => return self.compared(&inner.expr),
            Syntax::Unary(inner) => negated(self.compared(&inner.expr)),
            Syntax::Lit(it) => match literal::without_sign(&it.lit) {
                Some(positive) => negated(self.compared(&syn::parse_quote!(#positive))),
                None => self.literal(&it.lit, |_| LiteralType::Matched),
            },
            Syntax::Path(path) => self.constant(path, paths::text(&path.path)),
            other => self.refuse(other, "a kernel cannot use this pattern", "name a constant"),
        };
        Box::new(self.node(kind, Extent::of(value)))
    }
}
