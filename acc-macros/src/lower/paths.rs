//! Paths that stand for values: variables, constants, globals and functions.

use super::Lowering;
use super::expr::Pending;
use crate::host::GlobalUse;
use crate::known::{Known, scalar};
use crate::names::{is_capitalised, unwrapped, without_arguments};
use crate::typing::Edit;
use acc_kernels::ir::{Expr, ExprKind};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{Expr as Syntax, ExprPath};

/// A path as messages name it.
pub(super) fn text(path: &syn::Path) -> String {
    let names = path.segments.iter().map(|it| it.ident.unraw().to_string());
    names.collect::<Vec<_>>().join("::")
}

pub(super) fn last_name(path: &syn::Path) -> String {
    let last = path.segments.last();
    last.map(|it| it.ident.unraw().to_string())
        .unwrap_or_default()
}

/// Whether the path is std's `variant` of `Option` or `Result`.
pub(super) fn is_variant(path: &syn::Path, variant: &str) -> bool {
    let mut names = path.segments.iter().rev().map(|it| &it.ident);
    names.next().is_some_and(|last| last == variant)
        && names
            .next()
            .is_none_or(|it| it == "Option" || it == "Result")
}

/// Whether the path names an item of a type or a trait, and not one of a module.
pub(super) fn is_associated(path: &ExprPath) -> bool {
    let owner = path.path.segments.iter().rev().nth(1);
    path.qself.is_some()
        || owner.is_some_and(|it| {
            is_capitalised(&it.ident) || is_primitive(&it.ident) || is_sized(&it.ident)
        })
}

/// Whether it is named as number types are that std lacks: `c64`, `bf16`, `f32x8`.
pub(super) fn is_sized(name: &syn::Ident) -> bool {
    let name = name.to_string();
    let Some(rest) = ["i", "u", "f", "bf", "c"]
        .iter()
        .find_map(|it| name.strip_prefix(it))
    else {
        return false;
    };
    let (bits, lanes) = rest.split_once('x').unwrap_or((rest, "1"));
    ["8", "16", "32", "64", "128"].contains(&bits) && lanes.parse::<u8>().is_ok()
}

pub(super) fn is_primitive(name: &syn::Ident) -> bool {
    name == "char" || scalar(&name.to_string()).is_some()
}

impl Lowering<'_> {
    pub(super) fn path(&mut self, path: &ExprPath, pending: &mut Pending) -> ExprKind {
        let name = path.path.get_ident().filter(|_| path.qself.is_none());
        if let Some(var) = name.and_then(|name| self.variable(name)) {
            pending.known = Some(self.about_var[var.index()].known);
            return ExprKind::Var(var);
        }
        if is_variant(&path.path, "None") {
            return ExprKind::Absent(self.own_type(pending));
        }
        let mut segments = path.path.segments.iter().rev().map(|it| &it.ident);
        let capitalised = segments.next().is_some_and(is_capitalised);
        let of_primitive = segments
            .next()
            .is_some_and(|it| is_primitive(it) || it == "consts");
        match (capitalised, is_associated(path)) {
            // The type's parameters may be left to inference, as in `Complex::I`.
            (true, true) if !of_primitive => self.inferred_constant(text(&path.path), pending),
            (true, _) => {
                self.refuse_static_mut(path);
                self.constant(path, text(&path.path))
            }
            (false, false) => {
                let slot = self.out.typing.function_or_constant(&path.path);
                ExprKind::Function(slot)
            }
            (false, true) => {
                let name = text(&path.path);
                let problem = format!("a kernel cannot pass `{name}` as a value here");
                self.refuse(
                    path,
                    problem,
                    format!("write a closure, as in `|x| {name}(x)`"),
                )
            }
        }
    }

    /// A constant whose type does not hang on its surroundings.
    pub(super) fn constant(&mut self, syntax: &impl ToTokens, name: String) -> ExprKind {
        let value = self.out.typing.constant(syntax.to_token_stream());
        ExprKind::Constant { value, name }
    }

    /// The expression that is being lowered, as a constant that the host evaluates.
    pub(super) fn inferred_constant(&mut self, name: String, pending: &mut Pending) -> ExprKind {
        let tie = self.out.typing.tie();
        pending.edits.push(Edit::Constant(tie));
        let value = self.out.typing.constant_of(tie);
        ExprKind::Constant { value, name }
    }

    /// A kernel would keep the first value of a `static mut` for good.
    fn refuse_static_mut(&mut self, path: &ExprPath) {
        if self.outer.is_unsafe && !is_associated(path) {
            self.out.typing.require_safe(path);
        }
    }

    fn is_local_item(&self, path: &syn::Path) -> bool {
        let root = path.segments.first().map(|it| it.ident.to_string());
        let declared = |name: &String| name == "*" || Some(name) == root.as_ref();
        self.local_items.iter().any(declared)
    }

    pub(super) fn note_function(&mut self, path: &syn::Path) {
        let path = without_arguments(path);
        let functions = &self.out.uses.functions;
        if !self.is_local_item(&path) && !functions.iter().any(|it| text(it) == text(&path)) {
            self.out.uses.functions.push(path);
        }
    }

    /// The global on which `call` is `get`, `set`, `read` or `write`.
    pub(super) fn global_in(&mut self, call: &syn::ExprMethodCall) -> Option<syn::Path> {
        let arity = match call.method.to_string().as_str() {
            "get" | "read" | "write" => 0,
            "set" => 1,
            _ => return None,
        };
        let Syntax::Path(path) = unwrapped(&call.receiver) else {
            return None;
        };
        let is_item = is_capitalised(&path.path.segments.last()?.ident)
            && !is_associated(path)
            && path
                .path
                .get_ident()
                .and_then(|it| self.variable(it))
                .is_none();
        (is_item && call.args.len() == arity).then(|| path.path.clone())
    }

    pub(super) fn global_access(
        &mut self,
        path: syn::Path,
        call: &mut syn::ExprMethodCall,
        pending: &mut Pending,
    ) -> ExprKind {
        pending.known = Some(Known::Unknown);
        let writes = call.method == "set" || call.method == "write";
        let name = text(&path);
        let global = self.out.typing.global(&path);
        if !self.is_local_item(&path) {
            self.out.uses.globals.push(GlobalUse { path, writes });
        }
        let contents = ExprKind::Global { global, name };
        if call.method == "get" {
            return contents;
        }
        let place: Box<Expr> = Box::new(self.node(contents, self.extent(&call.receiver)));
        match call.args.first_mut() {
            Some(value) => ExprKind::Assign {
                place,
                value: self.boxed(value),
            },
            None => ExprKind::Borrow {
                mutable: writes,
                place,
            },
        }
    }
}
