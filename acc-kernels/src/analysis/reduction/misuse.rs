//! The errors for a use of a reduced place that is no update.

use super::is_located;
use crate::analysis::Diagnostic;
use crate::analysis::text::{self, Source};
use crate::analysis::uses::{Effect, Use};
use crate::ir::{ExprKind, Place, Reduction, ReductionOp};

pub fn misuse(
    used: &Use<'_>,
    place: &Place,
    reduction: &Reduction,
    source: Source<'_>,
) -> Diagnostic {
    let (name, peak) = (source.place(place), source.place(&reduction.place));
    let (site, clause) = (used.expr.site, text::written_clause(reduction, &peak));
    if reduction.op == ReductionOp::Push {
        let headline = format!("`{name}` is used inside the loop that pushes to it");
        let help = format!(
            "use `{name}` after the loop; to number the items, count them under `scan(+: n)`"
        );
        return Diagnostic::new(site, headline, help)
            .because("the items are put in order when the loop ends");
    }
    if *place != reduction.place {
        let headline =
            format!("`{name}` travels with the winner of {clause}, but is also used here");
        let help = format!(
            "assign `{name}` only in the `if` that updates `{peak}`, and read it after the loop"
        );
        return Diagnostic::new(site, headline, help)
            .because("until the loop ends, it holds the winner of only some iterations");
    }
    if used.effect == Effect::Write {
        let headline = format!("`{name}` is changed in a way that {clause} cannot combine");
        let target = if used.indexed {
            format!("{name}[i]")
        } else {
            name
        };
        let mut help = spelling(reduction, &target);
        if let ReductionOp::Max | ReductionOp::Min = reduction.op {
            let sign = if reduction.op == ReductionOp::Max {
                '>'
            } else {
                '<'
            };
            help += &format!(
                ", which ignores a NaN, or as `if x {sign} {target} || x.is_nan() {{ {target} = x }}`"
            );
        }
        return Diagnostic::new(site, headline, help);
    }
    let headline = format!("`{name}` is read inside the loop that reduces it");
    let help = match is_located(reduction.op) || reduction.form.elementwise {
        true => format!("read `{name}` after the loop; a running value needs a `seq` loop"),
        false => format!(
            "write `scan` for `reduction` to get the running value, or read `{name}` after the loop"
        ),
    };
    let error = Diagnostic::new(site, headline, help).because(format!(
        "under {clause} it holds the result of only some iterations until the loop ends"
    ));
    match used.expr.kind {
        ExprKind::Var(_) if used.place != *place => error.because(format!(
            "`{}` is used here as a whole",
            source.place(&used.place)
        )),
        _ => error,
    }
}

/// How to write an update for an operator.
pub fn spelling(reduction: &Reduction, name: &str) -> String {
    let update = match reduction.op {
        ReductionOp::MaxOrNan => format!("if x > {name} || x.is_nan() {{ {name} = x }}"),
        ReductionOp::MinOrNan => format!("if x < {name} || x.is_nan() {{ {name} = x }}"),
        ReductionOp::Merge => {
            let merger = reduction.merger.as_deref().unwrap_or_default();
            format!("{name} = {merger}({name}, x)")
        }
        ReductionOp::Push => format!("{name}.push(x)"),
        ReductionOp::Add => format!("{name} += x"),
        ReductionOp::Mul => format!("{name} *= x"),
        ReductionOp::Max => format!("{name} = {name}.max(x)"),
        ReductionOp::Min => format!("{name} = {name}.min(x)"),
        ReductionOp::BitAnd | ReductionOp::And => format!("{name} &= x"),
        ReductionOp::BitOr | ReductionOp::Or => format!("{name} |= x"),
        ReductionOp::BitXor => format!("{name} ^= x"),
        ReductionOp::MaxLoc => format!("if x > {name} {{ {name} = x; .. }}"),
        ReductionOp::MinLoc => format!("if x < {name} {{ {name} = x; .. }}"),
    };
    format!("write each update as `{update}`")
}
