//! The macros that kernels may use. Each is [opened](crate::tagged), so that later passes see its
//! arguments.

use super::expr::{Expect, Pending};
use super::{Extent, Lowering, paths, pattern};
use crate::known::Known;
use acc_kernels::ir::{BinaryOp, Expr, ExprKind, MessagePart, Stmt, UnaryOp};
use proc_macro2::{Span, TokenStream};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Expr as Syntax, Ident, Token};

type Arguments = Punctuated<Syntax, Token![,]>;

/// The `x` and `n` of `vec![x; n]`.
pub fn repeated_element(call: &syn::Macro) -> Option<(Syntax, Syntax)> {
    let parts = |input: ParseStream<'_>| {
        let element = input.parse()?;
        input.parse::<Token![;]>()?;
        Ok((element, input.parse()?))
    };
    call.parse_body_with(parts).ok()
}

impl Lowering<'_> {
    pub(super) fn macro_call(&mut self, syntax: &mut Syntax, pending: &mut Pending) -> ExprKind {
        let Syntax::Macro(syn::ExprMacro { mac: call, .. }) = syntax.clone() else {
            return self.control(syntax);
        };
        let name = call.path.segments.last().map(|it| it.ident.to_string());
        let name = name.unwrap_or_default();
        if name == "vec" || name == "matches" {
            self.require_standard(&call.path);
        }
        let outcome = match name.trim_start_matches("debug_") {
            "vec" => return self.scratch(syntax, &call, pending),
            "matches" => as_match(&call).map(|expanded| {
                *syntax = expanded;
                pending.known = Some(Known::Number);
                self.kind(syntax, Expect::Nothing, pending)
            }),
            "assert" | "assert_eq" | "assert_ne" | "panic" | "unreachable" => call
                .parse_body_with(Arguments::parse_terminated)
                .and_then(|mut args| {
                    let kind = self.failure(&name, &call, &mut args)?;
                    *syntax = opened(&call, args);
                    Ok(kind)
                }),
            _ => {
                let problem = format!("a kernel cannot use `{name}!`");
                return self.refuse(&call, problem, advice(&name));
            }
        };
        outcome.unwrap_or_else(|error| {
            self.errors.push(error);
            ExprKind::Tuple(Vec::new())
        })
    }

    /// A macro that gives a value is translated by its name, so that must mean std's.
    fn require_standard(&mut self, path: &syn::Path) {
        let roots = ["std", "core", "alloc"];
        if let Some(name) = path.get_ident() {
            self.out.typing.require_standard_macro(name);
        } else if !roots.iter().any(|root| path.segments[0].ident == root) {
            let problem = format!("a kernel cannot use `{}!`", paths::text(path));
            self.refuse(path, problem, advice(""));
        }
    }

    fn scratch(
        &mut self,
        syntax: &mut Syntax,
        call: &syn::Macro,
        pending: &mut Pending,
    ) -> ExprKind {
        let Some((mut element, mut count)) = repeated_element(call) else {
            let help = "write an array, or `vec![x; n]` for a length that only the launch knows";
            return self.refuse(call, "a kernel cannot use `vec!` with a list", help);
        };
        let (value, len) = (self.boxed(&mut element), self.boxed(&mut count));
        if matches!(value.kind, ExprKind::Scratch { .. }) {
            let help = "flatten it into one `vec![x; rows * n]`, indexed `j * n + i`";
            return self.refuse(call, "a kernel cannot use a `Vec<Vec<T>>`", help);
        }
        pending.known = Some(self.known(&element).repeated());
        *syntax = opened(call, [element, count].into_iter().collect());
        ExprKind::Scratch { value, len }
    }

    /// `panic!`, `assert!` and their kin.
    fn failure(
        &mut self,
        name: &str,
        call: &syn::Macro,
        args: &mut Arguments,
    ) -> syn::Result<ExprKind> {
        let at = Extent::of(call);
        let plain_name = name.trim_start_matches("debug_");
        let operands = match plain_name {
            "assert" => 1,
            "assert_eq" | "assert_ne" => 2,
            _ => 0,
        };
        if args.len() < operands {
            return Err(syn::Error::new_spanned(
                call,
                format!("`{name}!` needs more arguments"),
            ));
        }
        let stated = args
            .first()
            .map(|it| crate::tokens::assertion_failed(call, it));
        let mut tested = self.exprs(args.iter_mut().take(operands)).into_iter();
        let message = self.message(args, operands)?;
        let text = |text: &str| vec![MessagePart::Text(text.to_owned())];
        let with_prefix = |prefix: &str| match &message {
            Some(message) => [text(&format!("{prefix}: ")), message.clone()].concat(),
            None => text(prefix),
        };
        let check = match (tested.next(), tested.next()) {
            (Some(left), Some(right)) => {
                let equal = plain_name == "assert_eq";
                let sign = if equal { "==" } else { "!=" };
                let message = with_prefix(&format!("assertion `left {sign} right` failed"));
                let plain = args
                    .iter()
                    .take(2)
                    .all(|it| self.known(it) == Known::Number);
                self.comparison(left, right, equal, plain, message, at)
            }
            (Some(holds), None) => {
                let stated = stated.unwrap_or_default();
                self.panic_unless(holds, message.unwrap_or_else(|| text(&stated)), at)
            }
            _ if name == "unreachable" => {
                ExprKind::Panic(with_prefix("internal error: entered unreachable code"))
            }
            _ => ExprKind::Panic(message.unwrap_or_else(|| text("explicit panic"))),
        };
        Ok(match name == plain_name {
            true => check,
            false => ExprKind::If {
                condition: Box::new(self.node(ExprKind::DebugAssertions, at)),
                then: Box::new(self.node(check, at)),
                otherwise: None,
            },
        })
    }

    fn panic_unless(&mut self, holds: Expr, message: Vec<MessagePart>, at: Extent) -> ExprKind {
        let fails = ExprKind::Unary {
            op: UnaryOp::Not,
            operand: Box::new(holds),
            callee: None,
        };
        ExprKind::If {
            condition: Box::new(self.node(fails, at)),
            then: Box::new(self.node(ExprKind::Panic(message), at)),
            otherwise: None,
        }
    }

    /// Borrows each side once, and shows both if the comparison fails.
    fn comparison(
        &mut self,
        left: Expr,
        right: Expr,
        equal: bool,
        plain: bool,
        mut message: Vec<MessagePart>,
        at: Extent,
    ) -> ExprKind {
        let typing = &mut self.out.typing;
        let callee = (!plain).then(|| typing.operator("eq", at.first, left.site, Some(right.site)));
        let mut stmts = Vec::new();
        let [left, right] = [("left", left), ("right", right)].map(|(name, value)| {
            let (var, place) = (self.temporary(name, at), Box::new(value));
            let value = Some(self.node(
                ExprKind::Borrow {
                    mutable: false,
                    place,
                },
                at,
            ));
            stmts.push(Stmt::Let {
                pat: pattern::bind(var),
                value,
                otherwise: None,
            });
            let [shown, compared] = [(); 2].map(|()| {
                let reference = Box::new(self.node(ExprKind::Var(var), at));
                self.node(ExprKind::Deref(reference), at)
            });
            message.push(MessagePart::Text(format!("\n{name:>6}: ")));
            message.push(MessagePart::Value(shown));
            Box::new(compared)
        });
        let op = if equal { BinaryOp::Eq } else { BinaryOp::Ne };
        let holds = self.node(
            ExprKind::Binary {
                op,
                left,
                right,
                callee,
            },
            at,
        );
        let check = self.panic_unless(holds, message, at);
        let tail = Some(Box::new(self.node(check, at)));
        ExprKind::Block {
            label: None,
            stmts,
            tail,
        }
    }

    /// The format string at `args[first]`, with its values. Those that it names inline are added
    /// to `args`.
    fn message(
        &mut self,
        args: &mut Arguments,
        first: usize,
    ) -> syn::Result<Option<Vec<MessagePart>>> {
        let Some(format) = args.get(first) else {
            return Ok(None);
        };
        let Some(format) = string(format) else {
            return Err(syn::Error::new_spanned(
                format,
                "a kernel's message is a string literal",
            ));
        };
        let mut values: Vec<(Option<Ident>, MessagePart)> = Vec::new();
        for arg in args.iter_mut().skip(first + 1) {
            values.push(match arg {
                Syntax::Assign(named) => {
                    let name = crate::names::as_ident(&named.left).cloned();
                    (name, self.shown(&mut named.right))
                }
                _ => (None, self.shown(arg)),
            });
        }
        let (mut parts, mut next) = (Vec::new(), 0);
        for piece in pieces(&format.value()) {
            let position = match piece {
                Piece::Text(text) => {
                    parts.push(MessagePart::Text(text));
                    continue;
                }
                Piece::Hole(name) if name.is_empty() => {
                    next += 1;
                    next - 1
                }
                Piece::Hole(name) => name.parse().unwrap_or_else(|_| {
                    let named =
                        |(it, _): &(Option<Ident>, _)| it.as_ref().is_some_and(|it| *it == name);
                    values.iter().position(named).unwrap_or_else(|| {
                        values.extend(self.inline_argument(&name, format.span(), args));
                        values.len().wrapping_sub(1)
                    })
                }),
            };
            // rustc reports a hole that has no argument.
            parts.extend(values.get(position).map(|(_, value)| value.clone()));
        }
        Ok(Some(parts))
    }

    fn inline_argument(
        &mut self,
        name: &str,
        span: Span,
        args: &mut Arguments,
    ) -> Option<(Option<Ident>, MessagePart)> {
        let mut name: Ident = syn::parse_str(name).ok()?;
        name.set_span(span);
        let mut named: syn::ExprAssign = syn::parse_quote_spanned!(span=> #name = #name);
        let value = self.shown(&mut named.right);
        args.push(Syntax::Assign(named));
        Some((Some(name), value))
    }

    fn shown(&mut self, value: &mut Syntax) -> MessagePart {
        match string(value) {
            Some(text) => MessagePart::Text(text.value()),
            None => MessagePart::Value(self.expr(value)),
        }
    }
}

fn string(expr: &Syntax) -> Option<syn::LitStr> {
    match crate::names::unwrapped(expr) {
        Syntax::Lit(syn::ExprLit {
            lit: syn::Lit::Str(text),
            ..
        }) => Some(text.clone()),
        _ => None,
    }
}

enum Piece {
    Text(String),
    /// A name, a position, or nothing.
    Hole(String),
}

fn pieces(format: &str) -> Vec<Piece> {
    let (mut pieces, mut text) = (Vec::new(), String::new());
    let mut letters = format.chars().peekable();
    while let Some(letter) = letters.next() {
        let doubled = matches!(letter, '{' | '}') && letters.next_if_eq(&letter).is_some();
        if letter == '{' && !doubled {
            let hole: String = letters.by_ref().take_while(|it| *it != '}').collect();
            let name = hole.split(':').next().unwrap_or_default().trim().to_owned();
            pieces.extend([Piece::Text(std::mem::take(&mut text)), Piece::Hole(name)]);
        } else {
            text.push(letter);
        }
    }
    pieces.push(Piece::Text(text));
    pieces
}

/// The call `name!()(args)`.
pub(super) fn opened(call: &syn::Macro, args: Arguments) -> Syntax {
    let mac = syn::Macro {
        tokens: TokenStream::new(),
        ..call.clone()
    };
    Syntax::Call(syn::ExprCall {
        attrs: Vec::new(),
        paren_token: syn::token::Paren(*call.delimiter.span()),
        func: Box::new(Syntax::Macro(syn::ExprMacro {
            attrs: Vec::new(),
            mac,
        })),
        args,
    })
}

fn as_match(call: &syn::Macro) -> syn::Result<Syntax> {
    let span = crate::tokens::generated_at(Extent::of(call).first);
    call.parse_body_with(|input: ParseStream<'_>| {
        let value: Syntax = input.parse()?;
        input.parse::<Token![,]>()?;
        let pat = syn::Pat::parse_multi_with_leading_vert(input)?;
        let guard = match input.parse::<Option<Token![if]>>()? {
            Some(keyword) => Some((keyword, Box::new(input.parse::<Syntax>()?))),
            None => None,
        };
        input.parse::<Option<Token![,]>>()?;
        let mut expanded: syn::ExprMatch =
            syn::parse_quote_spanned!(span=> match () { _ => true, _ => false });
        *expanded.expr = value;
        (expanded.arms[0].pat, expanded.arms[0].guard) = (pat, guard);
        Ok(Syntax::Match(expanded))
    })
}

fn advice(name: &str) -> &'static str {
    match name {
        "print" | "println" | "eprint" | "eprintln" | "dbg" | "write" | "writeln" | "format" => {
            "store the values in an array and print them after the loop, or use `assert!`"
        }
        "update" | "enter_data" | "exit_data" | "wait" => "move it before or after the loop",
        "cfg" | "line" | "env" | "concat" | "stringify" | "include_bytes" => {
            "name its value in a `const`"
        }
        "s" => "take the view before the loop, or use `row` and `column`",
        _ => {
            "write what it expands to, or make that an `#[acc::routine]`; the macros that kernels \
              may use are `assert!` and its kin, `panic!`, `unreachable!`, `matches!` and `vec![x; n]`"
        }
    }
}
