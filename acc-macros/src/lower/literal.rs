//! Literals.

use super::Lowering;
use crate::known::scalar;
use acc_kernels::ir::{ExprKind, Literal, LiteralType, Scalar};
use syn::Lit;

impl Lowering<'_> {
    /// `unsuffixed` gives the type of a number that has no suffix.
    pub(super) fn literal(
        &mut self,
        literal: &Lit,
        unsuffixed: impl FnOnce(&mut Self) -> LiteralType,
    ) -> ExprKind {
        let ty = |this: &mut Self| match scalar(literal.suffix()) {
            Some(suffix) => LiteralType::Suffix(suffix),
            None => unsuffixed(this),
        };
        ExprKind::Literal(match literal {
            Lit::Bool(value) => Literal::Bool(value.value),
            Lit::Char(value) => Literal::Char(value.value().into()),
            Lit::Byte(value) => Literal::Integer {
                value: value.value().into(),
                ty: LiteralType::Suffix(Scalar::U8),
            },
            Lit::Float(value) => Literal::Float {
                digits: value.base10_digits().to_owned(),
                ty: ty(self),
            },
            Lit::Int(value) if value.suffix().starts_with('f') => Literal::Float {
                digits: value.base10_digits().to_owned(),
                ty: ty(self),
            },
            Lit::Int(value) => match value.base10_parse() {
                Ok(value) => Literal::Integer {
                    value,
                    ty: ty(self),
                },
                Err(_) => {
                    let help = "write it as a float";
                    return self.refuse(value, "this number fits no integer type", help);
                }
            },
            Lit::ByteStr(_) => return self.constant(literal, "a byte string".to_owned()),
            // A kernel holds a string as its bytes.
            Lit::Str(text) => {
                let bytes = quote::quote!(#text.as_bytes());
                return self.constant(&bytes, "a string".to_owned());
            }
            _ => {
                let help = "use a string or a byte string";
                return self.refuse(literal, "a kernel cannot use this literal", help);
            }
        })
    }
}

/// A number in a pattern, or one that another macro made, may carry its sign in the token.
pub(super) fn without_sign(literal: &Lit) -> Option<Lit> {
    let text = quote::quote!(#literal).to_string();
    let mut positive: Lit = syn::parse_str(text.strip_prefix('-')?).ok()?;
    positive.set_span(literal.span());
    Some(positive)
}
