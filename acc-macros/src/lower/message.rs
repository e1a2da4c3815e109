//! Format strings and their arguments, in `print!` and `panic!`.

use super::macros::Arguments;
use super::{Extent, Lowering, pattern};
use crate::names::{as_ident, unwrapped};
use crate::typing::Shown;
use acc_kernels::ir::{Expr, ExprKind, MessagePart, Stmt, VarId};
use syn::ext::IdentExt;
use syn::{Expr as Syntax, Ident, LitStr};

/// A format string with its values.
#[derive(Clone, Default)]
pub(super) struct Message {
    /// They borrow each argument once, in order.
    borrows: Vec<Stmt>,
    pub(super) parts: Vec<MessagePart>,
}

impl Message {
    pub(super) fn text(text: &str) -> Self {
        Self::default().after(text)
    }

    pub(super) fn after(mut self, text: &str) -> Self {
        self.parts.insert(0, MessagePart::Text(text.to_owned()));
        self
    }
}

struct Argument {
    name: Option<String>,
    shown: Shown,
    /// The variable that borrows it, unless it is text.
    var: Option<VarId>,
    at: Extent,
}

/// The arguments that follow a format string.
struct Supply<'a> {
    syntax: &'a mut Arguments,
    known: Vec<Argument>,
    /// The one that `{}` takes.
    next: usize,
    format: LitStr,
    message: Message,
}

impl Lowering<'_> {
    /// The format string at `args[first]`, with its values. Those that it names inline are added
    /// to `args`.
    pub(super) fn message(
        &mut self,
        args: &mut Arguments,
        first: usize,
    ) -> syn::Result<Option<Message>> {
        let Some(format) = args.get(first) else {
            return Ok(None);
        };
        let Some(format) = string(format) else {
            return Err(syn::Error::new_spanned(
                format,
                "a kernel's message is a string literal",
            ));
        };
        let mut message = Message::default();
        let known = args.iter_mut().skip(first + 1);
        let known = known.map(|it| self.argument(it, &mut message)).collect();
        let mut supply = Supply {
            syntax: args,
            known,
            next: 0,
            format,
            message,
        };
        for piece in pieces(&supply.format.value()) {
            let part = match piece {
                Piece::Text(text) => Some(MessagePart::Text(text)),
                // rustc reports a hole that has no argument.
                Piece::Hole(hole) => self.fill(&hole, &mut supply),
            };
            supply.message.parts.extend(part);
        }
        Ok(Some(supply.message))
    }

    /// The code that evaluates the arguments of `message`, and then does `act`.
    pub(super) fn say(
        &mut self,
        message: Message,
        act: impl FnOnce(Vec<MessagePart>) -> ExprKind,
        at: Extent,
    ) -> ExprKind {
        ExprKind::Block {
            label: None,
            stmts: message.borrows,
            tail: Some(Box::new(self.node(act(message.parts), at))),
        }
    }

    fn argument(&mut self, syntax: &mut Syntax, message: &mut Message) -> Argument {
        let (name, syntax) = match syntax {
            Syntax::Assign(it) => (
                as_ident(&it.left).map(|it| it.unraw().to_string()),
                &mut *it.right,
            ),
            _ => (None, syntax),
        };
        let at = Extent::of(&*syntax);
        let (shown, var) = match string(syntax) {
            Some(text) => (Shown::Text(text), None),
            None => {
                let (place, var) = (self.boxed(syntax), self.temporary("shown", at));
                let (shown, mutable) = (Shown::At(place.site), false);
                message.borrows.push(Stmt::Let {
                    pat: pattern::bind(var),
                    value: Some(self.node(ExprKind::Borrow { mutable, place }, at)),
                    otherwise: None,
                });
                (shown, Some(var))
            }
        };
        Argument {
            name,
            shown,
            var,
            at,
        }
    }

    /// What `{hole}` shows.
    fn fill(&mut self, hole: &str, supply: &mut Supply<'_>) -> Option<MessagePart> {
        let (name, spec) = hole.split_once(':').unwrap_or((hole, ""));
        let (spec, sizes) = number_sizes(spec);
        let sizes = sizes
            .iter()
            .map(|name| Some(self.supplied(name, supply)?.1));
        let sizes: Vec<_> = sizes.collect::<Option<_>>()?;
        let (shown, value) = self.supplied(name.trim(), supply)?;
        Some(match shown {
            Shown::Text(text) if spec.is_empty() => MessagePart::Text(text.value()),
            shown => MessagePart::Value {
                format: (self.out.typing).format(shown, &spec, sizes.len(), supply.format.span()),
                value,
                sizes,
            },
        })
    }

    /// The argument with this name or position, or else the next.
    fn supplied(&mut self, name: &str, supply: &mut Supply<'_>) -> Option<(Shown, Expr)> {
        let mut names = supply.known.iter().map(|it| it.name.as_deref());
        let position = match names.position(|it| it == Some(name)).or(name.parse().ok()) {
            Some(position) => position,
            None if name.is_empty() => {
                supply.next += 1;
                supply.next - 1
            }
            None => {
                let span = supply.format.span();
                let raw = || syn::parse_str(&format!("r#{name}"));
                let mut name: Ident = syn::parse_str(name).or_else(|_| raw()).ok()?;
                name.set_span(span);
                let mut named = syn::parse_quote_spanned!(span=> #name = #name);
                supply
                    .known
                    .push(self.argument(&mut named, &mut supply.message));
                supply.syntax.push(named);
                supply.known.len() - 1
            }
        };
        let Argument { shown, var, at, .. } = supply.known.get(position)?;
        let kind = var.map_or(ExprKind::Tuple(Vec::new()), ExprKind::Var);
        Some((shown.clone(), self.node(kind, *at)))
    }
}

fn string(expr: &Syntax) -> Option<LitStr> {
    match unwrapped(expr) {
        Syntax::Lit(syn::ExprLit {
            lit: syn::Lit::Str(text),
            ..
        }) => Some(text.clone()),
        _ => None,
    }
}

/// `spec` with `1$` and `2$` for the width and precision that arguments give, and the names of those.
fn number_sizes(spec: &str) -> (String, Vec<String>) {
    let aligned = spec
        .char_indices()
        .take(2)
        .filter(|(_, it)| "<^>".contains(*it));
    let rest = &spec[aligned.last().map_or(0, |(at, _)| at + 1)..];
    let mut rest = rest.trim_start_matches(['+', '-', '#']);
    if rest.starts_with('0') && !rest.starts_with("0$") {
        rest = &rest[1..];
    }
    let (mut numbered, mut names) = (spec[..spec.len() - rest.len()].to_owned(), Vec::new());
    for (position, part) in rest.splitn(2, '.').enumerate() {
        numbered.extend((position > 0).then_some('.'));
        match part.split_once(['$', '*']) {
            Some((name, kind)) => {
                names.push(name.to_owned());
                numbered += &format!("{}${kind}", names.len());
            }
            None => numbered += part,
        }
    }
    (numbered, names)
}

enum Piece {
    Text(String),
    /// What stands between the braces.
    Hole(String),
}

fn pieces(format: &str) -> Vec<Piece> {
    let (mut pieces, mut text) = (Vec::new(), String::new());
    let mut letters = format.chars().peekable();
    while let Some(letter) = letters.next() {
        let doubled = matches!(letter, '{' | '}') && letters.next_if_eq(&letter).is_some();
        if letter == '{' && !doubled {
            let hole = letters.by_ref().take_while(|it| *it != '}').collect();
            pieces.extend([Piece::Text(std::mem::take(&mut text)), Piece::Hole(hole)]);
        } else {
            text.push(letter);
        }
    }
    pieces.push(Piece::Text(text));
    pieces
}
