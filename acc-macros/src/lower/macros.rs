//! The macros that kernels may use. Each is [opened](crate::tagged), so that later passes see its
//! arguments.

use super::expr::{Expect, Pending};
use super::message::Message;
use super::{Extent, Lowering, paths, pattern};
use crate::known::Known;
use crate::tagged;
use crate::typing::Shown;
use acc_kernels::ir::{BinaryOp, Expr, ExprKind, MessagePart, Stmt, UnaryOp};
use proc_macro2::TokenStream;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Expr as Syntax, Token};

pub(super) type Arguments = Punctuated<Syntax, Token![,]>;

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
            "s" => return self.slice_info(syntax, &call, pending),
            "vec" => return self.scratch(syntax, &call, pending),
            "array" | "vector" | "point" if let Some(list) = as_list(&name, &call) => {
                *syntax = list;
                Ok(self.kind(syntax, Expect::Nothing, pending))
            }
            "matches" => as_match(&call).map(|expanded| {
                *syntax = expanded;
                pending.known = Some(Known::Number);
                self.kind(syntax, Expect::Nothing, pending)
            }),
            "assert" | "assert_eq" | "assert_ne" | "panic" | "unreachable" | "todo"
            | "unimplemented" => {
                call.parse_body_with(Arguments::parse_terminated)
                    .and_then(|mut args| {
                        let kind = self.failure(&name, &call, &mut args)?;
                        *syntax = opened(&call, args);
                        Ok(kind)
                    })
            }
            _ if let Some((stream, ends_line)) = tagged::printing(&name) => {
                self.require_standard(&call.path);
                (call.parse_body_with(Arguments::parse_terminated)).and_then(|mut args| {
                    let mut message = self.message(&mut args, 0)?.unwrap_or_default();
                    message
                        .parts
                        .extend(ends_line.then(|| MessagePart::Text("\n".to_owned())));
                    *syntax = opened(&call, args);
                    Ok(self.say(
                        message,
                        |parts| ExprKind::Print(stream, parts),
                        Extent::of(&call),
                    ))
                })
            }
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
            let (span, items) = (
                crate::tokens::generated_at(Extent::of(call).first),
                &call.tokens,
            );
            let list = match items.is_empty() {
                true => quote::quote_spanned!(span=> ::std::vec::Vec::new()),
                false => {
                    quote::quote_spanned!(span=> [#items].into_iter().collect::<::std::vec::Vec<_>>())
                }
            };
            return match syn::parse2(list) {
                Ok(list) => {
                    *syntax = list;
                    self.kind(syntax, Expect::Nothing, pending)
                }
                Err(error) => self.refuse(
                    call,
                    error.to_string(),
                    "write `vec![a, b]` or `vec![x; n]`",
                ),
            };
        };
        let (value, len) = (self.boxed(&mut element), self.boxed(&mut count));
        if let ExprKind::Scratch { value: inner, .. } = &value.kind
            && matches!(inner.kind, ExprKind::Scratch { .. })
        {
            let help = "flatten it into one `vec![x; rows * n]`, indexed `j * n + i`";
            return self.refuse(call, "a kernel cannot nest `vec!` three deep", help);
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
        let text = Message::text;
        let with_prefix = |prefix: &str| match message.clone() {
            Some(message) => message.after(&format!("{prefix}: ")),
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
            _ if plain_name != "panic" => {
                let prefix = match name {
                    "todo" => "not yet implemented",
                    "unimplemented" => "not implemented",
                    _ => "internal error: entered unreachable code",
                };
                self.say(with_prefix(prefix), ExprKind::Panic, at)
            }
            _ => self.say(
                message.unwrap_or_else(|| text("explicit panic")),
                ExprKind::Panic,
                at,
            ),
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

    fn panic_unless(&mut self, holds: Expr, message: Message, at: Extent) -> ExprKind {
        let panic = self.say(message, ExprKind::Panic, at);
        let fails = ExprKind::Unary {
            op: UnaryOp::Not,
            operand: Box::new(holds),
            callee: None,
        };
        ExprKind::If {
            condition: Box::new(self.node(fails, at)),
            then: Box::new(self.node(panic, at)),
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
        mut message: Message,
        at: Extent,
    ) -> ExprKind {
        let typing = &mut self.out.typing;
        let callee = (!plain).then(|| typing.operator("eq", at.first, left.site, Some(right.site)));
        let mut stmts = Vec::new();
        let [left, right] = [("left", left), ("right", right)].map(|(name, value)| {
            let format = self
                .out
                .typing
                .format(Shown::At(value.site), "?", 0, at.first);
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
            message
                .parts
                .push(MessagePart::Text(format!("\n{name:>6}: ")));
            message.parts.push(MessagePart::Value {
                value: shown,
                format,
                sizes: Vec::new(),
            });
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

/// What ndarray's `array!` and nalgebra's `vector!` and `point!` make of a flat list.
fn as_list(name: &str, call: &syn::Macro) -> Option<Syntax> {
    let items = call.parse_body_with(Arguments::parse_terminated).ok()?;
    let (span, len) = (
        crate::tokens::generated_at(Extent::of(call).first),
        items.len(),
    );
    Some(match name {
        _ if matches!(items.first()?, Syntax::Array(_)) => return None,
        "array" => syn::parse_quote_spanned!(span=> ::ndarray::Array1::from_iter([#items])),
        "vector" => {
            syn::parse_quote_spanned!(span=> ::nalgebra::SVector::<_, #len>::from([#items]))
        }
        _ => syn::parse_quote_spanned!(span=> ::nalgebra::Point::<_, #len>::from([#items])),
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
        "dbg" | "write" | "writeln" | "format" => {
            "use `println!` or `eprintln!`, or store the values in an array and format them after the loop"
        }
        "cache" => "write it as the statement `acc::cache!(..);`",
        "update" | "enter_data" | "exit_data" | "wait" => "move it before or after the loop",
        "cfg" | "line" | "env" | "concat" | "stringify" | "include_bytes" => {
            "name its value in a `const`"
        }
        "s" => "take the view before the loop, or use `row` and `column`",
        _ => {
            "write what it expands to, or make that an `#[acc::routine]`; the macros that kernels \
              may use are `assert!` and its kin, `print!` and its kin, `panic!` and its kin, `matches!` and `vec!`"
        }
    }
}
