//! `a[i]`, `a[lo..hi]` and `a[[j, i]]`, with their bounds checks.

use super::builder::{Part, message};
use super::number::Num;
use super::scope::path_of;
use super::value::{Memory, Place, Sort, Val, View};
use super::{Eval, Evaluator};
use crate::ir::{Expr, ExprKind};

/// The bounds of a range.
pub struct Bounds {
    pub start: Option<Num>,
    pub end: Option<Num>,
    pub inclusive: bool,
}

/// What an access does about a condition that it needs, given the message for its failure.
pub type Require<'a> = &'a mut dyn FnMut(Num, &[Part]) -> Eval<()>;

impl<'p> Evaluator<'p> {
    /// The variable that `expr` is a part of, as the user wrote it.
    pub fn subject(&self, expr: &Expr) -> Option<String> {
        match &expr.kind {
            _ if let Some(caller) = self.stand_in_caller() => caller.subject,
            _ if let Some(path) = path_of(expr) => Some(self.path_name(&path)),
            ExprKind::Constant { name, .. } | ExprKind::Global { name, .. } => Some(name.clone()),
            ExprKind::Field { base, name } => Some(format!("{}.{name}", self.subject(base)?)),
            ExprKind::Index { base, .. } => Some(format!("{}[..]", self.subject(base)?)),
            ExprKind::Deref(inner)
            | ExprKind::Borrow { place: inner, .. }
            | ExprKind::Method {
                receiver: inner, ..
            } => self.subject(inner),
            _ => None,
        }
    }

    /// Checks `holds`, and names `subject` if it fails.
    pub fn check_access(
        &self,
        holds: Num,
        message: &[Part],
        subject: Option<&str>,
        hoistable: bool,
    ) -> Eval<()> {
        let mut message = message.to_vec();
        message.extend(subject.map(|name| Part::Text(format!(" (in `{name}`)"))));
        self.check_hoistable(holds, &message, hoistable)
    }

    /// `base[index]`, where `base` leads to the library's container in `place`.
    pub fn index_expr(
        &self,
        place: &Place,
        (base, index): (&'p Expr, &'p Expr),
        hoistable: bool,
    ) -> Eval<Place> {
        let index = self.plain(self.eval(index)?)?;
        let subject = self.subject(base);
        if let Some(part) = self.foreign_part(place, "index", Some(&index), subject.as_deref())? {
            return Ok(part);
        }
        self.index(place, index, &mut |holds, message| {
            self.check_access(holds, message, subject.as_deref(), hoistable)
        })
    }

    /// `place[index]`. It touches no memory, so `require` may also just collect the conditions.
    pub fn index(&self, place: &Place, index: Val, require: Require<'_>) -> Eval<Place> {
        if let Place::View(view) = place
            && view.is_ndarray()
        {
            return self.index_strided(view, index, require).map(Place::Memory);
        }
        if let Some(bounds) = self.bounds(&index)? {
            return self
                .index_range(&self.view(place)?, &bounds, require)
                .map(Place::View);
        }
        let (index, len) = (self.scalar(index)?, self.length(place)?);
        let message = message![
            "index out of bounds: the len is ",
            len,
            " but the index is ",
            index
        ];
        require(self.lt(index, len), message)?;
        self.element_at(place, index)
    }

    /// The bounds of `value`, if it is a range.
    pub fn bounds(&self, value: &Val) -> Eval<Option<Bounds>> {
        let Val::Compound(
            Sort::Range {
                has_start,
                has_end,
                inclusive,
            },
            parts,
        ) = value
        else {
            return Ok(None);
        };
        let bound = |part: Option<&Val>| part.map(|part| self.scalar(part.clone())).transpose();
        Ok(Some(Bounds {
            start: bound(parts.first().filter(|_| *has_start))?,
            end: bound(parts.last().filter(|_| *has_end))?,
            inclusive: *inclusive,
        }))
    }

    pub fn index_range(&self, view: &View, bounds: &Bounds, require: Require<'_>) -> Eval<View> {
        let len = view.len();
        let start = bounds.start.unwrap_or(Num::size(0));
        let beyond = " out of range for slice of length ";
        require(
            self.le(start, len),
            message!["range start index ", start, beyond, len],
        )?;
        let Some(named) = bounds.end else {
            return Ok(self.subslice(view, start, self.sub(len, start)));
        };
        let (fits, end) = match bounds.inclusive {
            true => (self.lt(named, len), self.add(named, Num::size(1))),
            false => (self.le(named, len), named),
        };
        require(fits, message!["range end index ", named, beyond, len])?;
        let message = message!["slice index starts at ", start, " but ends at ", end];
        require(self.le(start, end), message)?;
        Ok(self.subslice(view, start, self.sub(end, start)))
    }

    fn index_strided(&self, view: &View, index: Val, require: Require<'_>) -> Eval<Memory> {
        let indices = match index {
            Val::Compound(Sort::Array | Sort::Tuple, indices) => indices,
            index => vec![index],
        };
        if indices.len() != view.axes.len() {
            return self.unexpected();
        }
        let mut element = view.first.clone();
        for (number, (index, &axis)) in indices.into_iter().zip(&view.axes).enumerate() {
            let index = self.scalar(index)?;
            self.require_on_axis(view, number, index, require)?;
            element = self.advance(&element, axis, index);
        }
        Ok(element)
    }

    pub fn require_on_axis(
        &self,
        view: &View,
        axis: usize,
        index: Num,
        require: Require<'_>,
    ) -> Eval<()> {
        let extent = view.axes[axis].extent;
        let message = message![
            "ndarray: index ",
            index,
            " is out of bounds for axis ",
            Num::size(axis),
            " of length ",
            extent
        ];
        require(self.lt(index, extent), message)
    }
}
