//! What the syntax alone shows of a type.
//!
//! rustc does the typing. This only spares it the questions whose answer is plain: no user can
//! give `f64 + f64` another meaning.

use acc_kernels::ir::Scalar;
use acc_kernels::ir::library::{self, Owner};
use syn::{BinOp, Expr, GenericArgument, Lit, PathArguments, Type};

/// References are left out: they change neither operators nor methods.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Known {
    #[default]
    Unknown,
    /// An integer, a float or a `bool`.
    Number,
    /// Slices, arrays or `Vec`s of numbers, nested this deep.
    Numbers(u8),
    /// A slice, an array or a `Vec` of anything else.
    Elements,
    /// `a..b`.
    Range,
    /// An iterator over integers.
    Counting,
}

/// The machine type that a primitive's name stands for.
pub fn scalar(name: &str) -> Option<Scalar> {
    Some(match name {
        "bool" => Scalar::Bool,
        "i8" => Scalar::I8,
        "i16" => Scalar::I16,
        "i32" => Scalar::I32,
        "i64" | "isize" => Scalar::I64,
        "i128" => Scalar::I128,
        "u8" => Scalar::U8,
        "u16" => Scalar::U16,
        "u32" => Scalar::U32,
        "u64" | "usize" => Scalar::U64,
        "u128" => Scalar::U128,
        "f32" => Scalar::F32,
        "f64" => Scalar::F64,
        _ => return None,
    })
}

/// The name of the primitive that `ty` is.
pub fn primitive(ty: &Type) -> Option<&syn::Ident> {
    match ty {
        Type::Group(inner) => primitive(&inner.elem),
        Type::Path(path) if path.qself.is_none() => path
            .path
            .get_ident()
            .filter(|name| scalar(&name.to_string()).is_some()),
        _ => None,
    }
}

impl Known {
    pub fn of_type(ty: &Type) -> Self {
        match ty {
            _ if primitive(ty).is_some() => Self::Number,
            Type::Reference(inner) => Self::of_type(&inner.elem),
            Type::Paren(inner) => Self::of_type(&inner.elem),
            Type::Group(inner) => Self::of_type(&inner.elem),
            Type::Slice(inner) => Self::of_type(&inner.elem).repeated(),
            Type::Array(inner) => Self::of_type(&inner.elem).repeated(),
            Type::Path(path) => path.path.segments.last().map_or(Self::Unknown, |last| {
                let PathArguments::AngleBracketed(arguments) = &last.arguments else {
                    return Self::Unknown;
                };
                match arguments.args.first() {
                    Some(GenericArgument::Type(inner)) if last.ident == "Vec" => {
                        Self::of_type(inner).repeated()
                    }
                    Some(_) if last.ident == "Range" => Self::Range,
                    _ => Self::Unknown,
                }
            }),
            _ => Self::Unknown,
        }
    }

    /// What `expr` is, given what its operands are. Variables are the caller's to look up.
    pub fn of_expr(expr: &Expr, operand: &dyn Fn(&Expr) -> Self) -> Self {
        let number_if = |holds| if holds { Self::Number } else { Self::Unknown };
        match expr {
            Expr::Lit(literal) => number_if(matches!(
                literal.lit,
                Lit::Int(_) | Lit::Float(_) | Lit::Bool(_) | Lit::Byte(_)
            )),
            Expr::Cast(_) => Self::Number,
            Expr::Paren(inner) => operand(&inner.expr),
            Expr::Group(inner) => operand(&inner.expr),
            Expr::Reference(inner) => operand(&inner.expr),
            Expr::Unary(inner) => operand(&inner.expr),
            Expr::Binary(pair) => number_if(
                yields_bool(&pair.op)
                    || operand(&pair.left) == Self::Number && operand(&pair.right) == Self::Number,
            ),
            Expr::Range(range) => match (&range.start, &range.end, range.limits) {
                (Some(_), Some(_), syn::RangeLimits::HalfOpen(_)) => Self::Range,
                _ => Self::Counting,
            },
            Expr::Repeat(array) => operand(&array.expr).repeated(),
            Expr::Array(array) => array
                .elems
                .first()
                .map_or(Self::Unknown, operand)
                .repeated(),
            Expr::Index(element) => match (operand(&element.expr), operand(&element.index)) {
                (whole @ Self::Numbers(_), Self::Range | Self::Counting) => whole,
                (Self::Numbers(1), _) => Self::Number,
                (Self::Numbers(depth), _) => Self::Numbers(depth - 1),
                _ => Self::Unknown,
            },
            Expr::Call(call) if let Expr::Path(callee) = &*call.func => {
                let owner = callee.path.segments.iter().rev().nth(1);
                owner
                    .filter(|it| it.ident == "Vec")
                    .map_or(Self::Unknown, |_| Self::Elements)
            }
            Expr::MethodCall(call) => operand(&call.receiver).method(&call.method.to_string()),
            _ => Self::Unknown,
        }
    }

    /// A container of these.
    pub fn repeated(self) -> Self {
        match self {
            Self::Number => Self::Numbers(1),
            Self::Numbers(depth) => Self::Numbers(depth.saturating_add(1)),
            _ => Self::Elements,
        }
    }

    /// What a `for` loop over this yields.
    pub fn item(self) -> Self {
        match self {
            Self::Range | Self::Counting => Self::Number,
            _ => Self::Unknown,
        }
    }

    /// The result of the method `name`, if that is std's. A kernel that calls another is refused.
    pub fn method(self, name: &str) -> Self {
        match (self, name) {
            (Self::Numbers(_) | Self::Elements, "len" | "is_empty") => Self::Number,
            (Self::Range | Self::Counting, "rev" | "step_by") => Self::Counting,
            (Self::Number, "sin_cos" | "total_cmp") => Self::Unknown,
            (Self::Number, _) if name.starts_with("wrapping_") && library::is_supported(name) => {
                Self::Number
            }
            (Self::Number, _)
                if [Owner::Float, Owner::StdFloat]
                    .iter()
                    .any(|it| library::has(*it, name)) =>
            {
                Self::Number
            }
            _ => Self::Unknown,
        }
    }
}

fn yields_bool(op: &BinOp) -> bool {
    use BinOp::{And, Eq, Ge, Gt, Le, Lt, Ne, Or};
    matches!(
        op,
        And(_) | Or(_) | Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_)
    )
}
