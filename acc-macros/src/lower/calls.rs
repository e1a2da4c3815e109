//! Calls of functions, constructors, closures and methods.

use super::expr::{Expect, Pending};
use super::paths::{self, is_associated, is_variant};
use super::{Extent, Lowering, pattern};
use crate::known::Known;
use crate::names::{as_ident, is_capitalised, unwrapped};
use crate::typing::{Argument, Closure, ClosureShape, Edit, MethodCall, PathCall, Tie};
use acc_kernels::ir::{Arm, Expr, ExprKind, FieldValue, MessagePart, Pat, Scalar, library};
use proc_macro2::Span;
use quote::format_ident;
use syn::ext::IdentExt;
use syn::{Expr as Syntax, ExprCall, ExprMethodCall, ExprPath};

/// The method by which a kernel gets a function that it has captured as data.
const FUNCTION: &str = "__acc_function";

impl Lowering<'_> {
    pub(super) fn call(&mut self, call: &mut ExprCall, pending: &mut Pending) -> ExprKind {
        let is_value = as_ident(&call.func).is_some_and(|name| self.variable(name).is_some());
        let path = match unwrapped(&call.func) {
            Syntax::Path(path) if !is_value => path.clone(),
            Syntax::Path(path) if self.is_outer(&call.func) => {
                let name = paths::text(&path.path);
                let problem = format!("a kernel cannot call `{name}`, whose code it cannot see");
                let help =
                    "take it as an `impl Fn`, or make the closure in this function with `let`";
                return self.refuse(&call.func, problem, help);
            }
            _ => {
                return ExprKind::CallValue {
                    callee: self.boxed(&mut call.func),
                    args: self.exprs(&mut call.args),
                };
            }
        };
        let Some(last) = path.path.segments.last().map(|it| &it.ident) else {
            return self.refuse(&call.func, "expected a function", "name a routine");
        };
        let name = last.unraw().to_string();
        let is_constant = call.args.is_empty() && library::is_constant_function(&name);
        if (is_capitalised(last) || paths::is_sized(last) && !is_associated(&path))
            && !name.contains('_')
            && !is_constant
        {
            return self.constructor(&path, call, pending);
        }
        let from_library = is_associated(&path)
            || matches!(&*name, "size_of" | "align_of")
            || matches!(&*name, "zero" | "one") && path.path.get_ident().is_none();
        if call.args.is_empty() && from_library && library::is_constant_function(&name) {
            return self.constant_call(&path, pending);
        }
        if let Some(help) = allocation_advice(&path).or_else(|| host_only_advice(&path)) {
            let problem = format!("a kernel cannot call `{}`", paths::text(&path.path));
            return self.refuse(&path, problem, help);
        }
        self.wrap_functions(&name, &mut call.args);
        let signature = self.out.typing.signature(call.args.len());
        let args = call.args.iter_mut().zip(&signature.params);
        let args: Vec<_> = args
            .map(|(arg, param)| self.expecting(arg, Expect::Like(*param)))
            .collect();
        let tied = (call.args.iter().zip(&args).zip(&signature.params))
            .map(|((syntax, arg), param)| self.tie_argument(syntax, arg, Some(*param)))
            .collect();
        let typing = &mut self.out.typing;
        if let ("repeat" | "repeat_n", [item, ..]) | ("from_elem", [_, item]) = (&*name, &args[..])
        {
            pending.confirmations.push(typing.copies(item.site));
        }
        pending.edits.push(Edit::Callee(signature.callee));
        let result =
            library::needs_result_type(&name).then(|| typing.any_type_of(signature.result));
        let typed = PathCall {
            path: &path,
            signature: &signature,
            args: tied,
        };
        let callee = if is_associated(&path) {
            typing.associated_function(&typed)
        } else {
            let callee = typing.free_function(&typed);
            self.note_function(&path.path);
            callee
        };
        ExprKind::Call {
            callee,
            name,
            args,
            result,
        }
    }

    /// A call such as `T::zero()`, which the host evaluates unless it is a routine.
    fn constant_call(&mut self, path: &ExprPath, pending: &mut Pending) -> ExprKind {
        let typing = &mut self.out.typing;
        let (signature, tie) = (typing.signature(0), typing.tie());
        pending
            .edits
            .extend([Edit::Callee(signature.callee), Edit::Constant(tie)]);
        let call = PathCall {
            path,
            signature: &signature,
            args: Vec::new(),
        };
        ExprKind::Constant {
            value: typing.constant_call(&call, tie, !is_associated(path)),
            name: format!("{}()", paths::text(&path.path)),
        }
    }

    /// Ties an argument. A function that is called by path has ties for its `param`eters.
    fn tie_argument(&mut self, syntax: &Syntax, arg: &Expr, param: Option<Tie>) -> Argument {
        let (borrow, closure) = match &arg.kind {
            ExprKind::Borrow { mutable, place } => (Some(*mutable), &**place),
            _ => (None, arg),
        };
        let typing = &mut self.out.typing;
        if let ExprKind::Closure { params, body, .. } = &closure.kind {
            let (shape, result) = (
                ClosureShape {
                    arity: params.len(),
                    borrow,
                },
                typing.tie(),
            );
            typing.edit(body.site, Edit::Value(result));
            return Argument::Closure(Closure { shape, result });
        }
        let is_number = borrow.is_none() && self.known(syntax) == Known::Number;
        let tie = param.unwrap_or_else(|| {
            let tie = self.out.typing.tie();
            // Any other may be coerced to the parameter's type.
            let edit = if is_number {
                Edit::Place(tie)
            } else {
                Edit::Value(tie)
            };
            self.out.typing.edit(arg.site, edit);
            tie
        });
        self.coerce_tied(arg, tie);
        if is_number {
            Argument::Number(tie)
        } else {
            Argument::Other(tie)
        }
    }

    /// Whether `callee` is a variable of the host.
    fn is_outer(&mut self, callee: &Syntax) -> bool {
        let var = as_ident(callee).and_then(|name| self.variable(name));
        self.captured.iter().any(|(_, outer)| Some(*outer) == var)
    }

    fn constructor(
        &mut self,
        path: &ExprPath,
        call: &mut ExprCall,
        pending: &mut Pending,
    ) -> ExprKind {
        if is_variant(&path.path, "Ok") || is_variant(&path.path, "Err") {
            return self.result(&path.path, call, pending);
        }
        let mut args = self.exprs(&mut call.args);
        if is_variant(&path.path, "Some")
            && let Some(value) = args.pop()
        {
            return ExprKind::Present(Box::new(value));
        }
        let fields = args
            .into_iter()
            .enumerate()
            .map(|(position, value)| FieldValue {
                name: position.to_string(),
                value,
            });
        pending.edits.push(Edit::Constructor);
        ExprKind::Struct {
            ty: self.record_type(Extent::of(path), pending),
            name: paths::last_name(&path.path),
            fields: fields.collect(),
            rest: None,
        }
    }

    /// Makes closures of the functions that a library method takes, as in `fold(0.0, f64::max)`.
    fn wrap_functions<'s>(&mut self, name: &str, args: impl IntoIterator<Item = &'s mut Syntax>) {
        for (position, arg) in args.into_iter().enumerate() {
            let (Syntax::Path(path), Some(arity)) = (&*arg, library::closure_arity(name, position))
            else {
                continue;
            };
            let is_function = match path.path.segments.last() {
                Some(last) if is_capitalised(&last.ident) => {
                    last.ident.to_string().contains(char::is_lowercase)
                        && arity == 1
                        && !is_variant(&path.path, "None")
                }
                _ => as_ident(arg).is_none_or(|name| self.variable(name).is_none()),
            };
            if is_function {
                let span = Span::mixed_site().located_at(Extent::of(path).first);
                let params = (0..arity).map(|n| format_ident!("argument{n}", span = span));
                let params: Vec<_> = params.collect();
                *arg = syn::parse_quote_spanned!(span=> |#(#params),*| #path(#(#params),*));
            }
        }
    }

    pub(super) fn method_call(
        &mut self,
        call: &mut ExprMethodCall,
        pending: &mut Pending,
    ) -> ExprKind {
        if let Some(global) = self.global_in(call) {
            return self.global_access(global, call, pending);
        }
        if let Some(push) = self.push(call) {
            return push;
        }
        let name = call.method.unraw().to_string();
        if name == FUNCTION {
            let place = self.boxed(&mut call.receiver);
            let callee = self.out.typing.function(place.site);
            let args = vec![self.beside(
                place.site,
                ExprKind::Borrow {
                    mutable: false,
                    place,
                },
            )];
            return ExprKind::Call {
                callee,
                name,
                args,
                result: None,
            };
        }
        let receiver = self.place(
            &mut call.receiver,
            library::changes_receiver(&name) && name != "take",
        );
        if let (true, Some(Syntax::Lit(text))) = (name == "expect", call.args.first())
            && let syn::Lit::Str(text) = &text.lit
        {
            return self.expect(receiver, text.value(), Extent::of(&call.method));
        }
        if matches!(
            self.known(&call.receiver),
            Known::Numbers(_) | Known::Elements
        ) && self.is_captured(&receiver)
            && let Some(help) = library::advice(&name)
                .filter(|_| library::role(&name) == Some(library::Role::Resizes))
        {
            // Refused here, before the analysis can take it for a race.
            return self.refuse(&call.method, format!("a kernel cannot call `{name}`"), help);
        }
        self.wrap_functions(&name, &mut call.args);
        let surely_library = self.known(&call.receiver).method(&name) != Known::Unknown;
        let expect = match &*name {
            "powi" if surely_library => Expect::Scalar(Scalar::I32),
            "powf" | "min" | "max" | "clamp" if surely_library => {
                let tie = self.out.typing.tie();
                self.out.typing.edit(receiver.site, Edit::Place(tie));
                Expect::Like(tie)
            }
            _ => Expect::Nothing,
        };
        let args = call.args.iter_mut().map(|arg| self.expecting(arg, expect));
        let args: Vec<_> = args.collect();
        let tied = call
            .args
            .iter()
            .zip(&args)
            .map(|(syntax, arg)| self.tie_argument(syntax, arg, None));
        let tied = tied.collect();
        let typing = &mut self.out.typing;
        let result = typing.tie();
        pending.edits.push(Edit::Place(result));
        let callee = typing.method(&MethodCall {
            syntax: call,
            receiver: receiver.site,
            args: tied,
            result,
        });
        if self.known_at[receiver.site.index()] == Known::Unknown
            || self.known_at[receiver.site.index()] == Known::Elements
        {
            pending
                .confirmations
                .extend(typing.element_traits(&name, receiver.site));
        }
        let result = library::needs_result_type(&name).then(|| typing.any_type_of(result));
        ExprKind::Method {
            callee,
            name,
            receiver,
            args,
            result,
        }
    }

    /// `value.expect("text")`, as a `match`, since the IR has text only in panics.
    fn expect(&mut self, value: Box<Expr>, text: String, at: Extent) -> ExprKind {
        let var = self.temporary("expected", at);
        let arm = |pat, body| Arm {
            pat,
            guard: None,
            body,
        };
        let present = self.node(ExprKind::Var(var), at);
        let absent = self.node(ExprKind::Panic(vec![MessagePart::Text(text)]), at);
        let arms = vec![
            arm(Pat::Present(Box::new(pattern::bind(var))), present),
            arm(Pat::Absent, absent),
        ];
        ExprKind::Match { value, arms }
    }
}

/// `Arc::clone(&x)` as `x.clone()`.
pub(super) fn as_method(call: &ExprCall) -> Option<Syntax> {
    let (Syntax::Path(path), 1) = (&*call.func, call.args.len()) else {
        return None;
    };
    let mut names = path.path.segments.iter().rev().map(|it| &it.ident);
    let method = names.next().filter(|it| *it == "clone")?;
    names.next().filter(|it| *it == "Arc")?;
    Some(match &call.args[0] {
        Syntax::Reference(syn::ExprReference { expr, .. }) => syn::parse_quote!(#expr.#method()),
        pointer => syn::parse_quote!(#pointer.#method()),
    })
}

fn allocation_advice(path: &ExprPath) -> Option<&'static str> {
    let owner = path.path.segments.iter().rev().nth(1)?;
    match owner.ident.to_string().as_str() {
        "Vec"
            if ["new", "with_capacity", "len", "is_empty"]
                .contains(&&*paths::last_name(&path.path)) =>
        {
            None
        }
        "Vec" => Some("write `Vec::new()`, `vec![..]`, `to_vec` or `collect`"),
        "VecDeque" | "HashMap" | "BTreeMap" | "HashSet" | "BTreeSet" | "BinaryHeap" => {
            Some("keep the items in a `Vec`")
        }
        "Box" | "Rc" | "Arc" => Some("keep the value in a plain variable"),
        "String" => Some("use an enum or a byte string, or keep the text outside the loop"),
        _ => None,
    }
}

/// For the parts of std that only a host has.
fn host_only_advice(path: &ExprPath) -> Option<&'static str> {
    const MODULES: [&str; 8] = [
        "time", "thread", "fs", "io", "env", "process", "net", "sync",
    ];
    let mut names = path.path.segments.iter().map(|it| it.ident.to_string());
    if let Some(advice) = library::generator_advice(&names.clone().collect::<Vec<_>>()) {
        return Some(advice);
    }
    if paths::text(&path.path).ends_with("ptr::eq") {
        return Some("an element has another address on a GPU: compare indices, with `enumerate`");
    }
    let host_only = match names.next()?.as_str() {
        "std" | "core" => MODULES.contains(&names.next()?.as_str()),
        root => matches!(
            root,
            "Instant" | "SystemTime" | "Duration" | "File" | "Mutex"
        ),
    };
    host_only.then_some("do it before or after the loop")
}
