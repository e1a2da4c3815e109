//! The host data of a region, as parameters and buffers.

use super::cells::{CellKey, Need};
use super::layout::{self, contains, has_niche};
use super::number::Num;
use super::scope::starts_with;
use super::trees::item;
use super::value::{Axis, Home, Memory, Place, Sort, Val, View, ViewKind};
use super::{Eval, Evaluator};
use crate::ir::{self, Capture, LoopDirective, Usage};
use crate::typed::{
    Buffer, BufferId, Input, InputId, Output, Param, ParamSource, Scalar, Shape, Space, Tree, Ty,
};

impl Evaluator<'_> {
    pub fn param(&self, ty: Scalar, name: Option<&str>, source: ParamSource) -> Num {
        let value = self.fresh(ty, name);
        let param = value.register().map(|register| Param { register, source });
        self.kernel.borrow_mut().params.extend(param);
        value
    }

    /// Gives each input its place. `nest` is the directive of the outermost parallel loop.
    pub fn bind_inputs(&self, nest: Option<&LoopDirective>) -> Eval<()> {
        for (id, input) in (0..).map(InputId).zip(&self.program.inputs) {
            match self.program.region.captures.get(id.index()) {
                Some(capture) => {
                    let place = self.at(capture.site, || self.capture(id, input, capture, nest))?;
                    self.override_path(&capture.place, place);
                }
                None if self.globals.borrow().iter().any(|(leaf, _)| *leaf == id) => {}
                None => {
                    let place = self.input(id, input, Home::Shared, false)?;
                    self.globals.borrow_mut().push((id, place));
                }
            }
        }
        Ok(())
    }

    fn capture(
        &self,
        id: InputId,
        input: &Input,
        capture: &Capture,
        nest: Option<&LoopDirective>,
    ) -> Eval<Place> {
        let mut reductions = nest.iter().flat_map(|directive| &directive.reductions);
        let elementwise = reductions.find(|reduction| {
            reduction.form.elementwise && starts_with(&reduction.place, &capture.place)
        });
        let home = match capture.usage {
            Usage::Read => Home::Frozen,
            Usage::Reduced if let Some(clause) = elementwise => Home::Reduced {
                wraps: clause.form.subtracts,
            },
            _ => Home::Shared,
        };
        let is_result = capture.usage == Usage::Reduced && elementwise.is_none();
        let place = self.input(id, input, home, is_result)?;
        match input.behind_reference {
            true => self.declare_var(capture.place.var, Val::Ref(place)),
            false => Ok(place),
        }
    }

    /// The place of an `ndarray`, or of the foreign value that it is `within`.
    pub fn strided(&self, mut view: View, within: Option<&'static crate::typed::Foreign>) -> Place {
        view.kind = ViewKind::Strided;
        match within {
            Some(foreign) => {
                self.fixed(Val::Compound(Sort::Foreign(foreign), vec![Val::View(view)]))
            }
            None => Place::View(view),
        }
    }

    fn input(&self, id: InputId, input: &Input, home: Home, is_result: bool) -> Eval<Place> {
        let name = Some(input.name.as_str());
        let buffer = |ty: &Ty| {
            let buffer = BufferId(self.kernel.borrow().buffers.len() as u32);
            let record = Buffer {
                input: id,
                name: input.name.clone(),
                outlet: None,
                reduced: matches!(home, Home::Reduced { .. }),
                ascends: false,
            };
            self.kernel.borrow_mut().buffers.push(record);
            Memory {
                address: self.address_of(Space::Buffer(buffer)),
                ty: ty.clone(),
                home,
            }
        };
        let extent = |axis| self.param(Scalar::U64, None, ParamSource::Extent(id, axis));
        Ok(match &input.shape {
            Shape::Slice(element) => Place::View(View::slice(buffer(element), extent(0))),
            Shape::Tree { tree, .. } if matches!(**tree, Tree::Opaque { .. }) => {
                return self.refuse(format!(
                    "`{}` holds more than one array: give each a `Global` of its own",
                    input.name
                ));
            }
            Shape::Tree { tree, leaves } => {
                for leaf in leaves.clone().map(InputId) {
                    let place =
                        self.input(leaf, &self.program.inputs[leaf.index()], home, false)?;
                    self.globals.borrow_mut().push((leaf, place));
                }
                Place::Memory(item(tree, Num::size(0)))
            }
            Shape::Strided {
                element,
                rank,
                within,
            } => {
                let origin = self.param(Scalar::U64, None, ParamSource::Origin(id));
                let first = self.element(&View::slice(buffer(element), origin), origin);
                let axis = |axis| Axis {
                    extent: extent(axis),
                    stride: Some(self.param(Scalar::I64, None, ParamSource::Stride(id, axis))),
                };
                let axes = (0..*rank).map(axis).collect();
                let view = View {
                    first,
                    axes,
                    kind: ViewKind::Strided,
                };
                self.strided(view, *within)
            }
            Shape::Value(ty) => {
                let key = CellKey::Input(id);
                let needs_memory = [Need::Assignment, Need::Address, Need::Arrays]
                    .into_iter()
                    .any(|need| self.needs(Some(key), need));
                let has_array = contains(ty, |ty| matches!(ty, Ty::Array(..)));
                if needs_memory || has_array && !is_result || contains(ty, has_niche) {
                    return Ok(Place::Memory(buffer(ty)));
                }
                let mut param = |ty, offset| self.param(ty, name, ParamSource::Field(id, offset));
                let Some(value) = layout::assemble(ty, 0, &mut param) else {
                    return self.unexpected();
                };
                self.declare(key, name, false, value)?
            }
        })
    }

    /// Makes `value`, a tree of accumulators, the host's new value of `path`.
    pub fn output(&self, path: &ir::Place, value: &Val) -> Eval<()> {
        let captures = &self.program.region.captures;
        let found = captures
            .iter()
            .zip(&self.program.inputs)
            .zip(0..)
            .find_map(|found| {
                let (
                    (
                        capture,
                        Input {
                            shape: Shape::Value(whole),
                            ..
                        },
                    ),
                    id,
                ) = found
                else {
                    return None;
                };
                let fields = path.fields.get(capture.place.fields.len()..)?;
                let part = starts_with(path, &capture.place).then(|| part_of(whole, fields))??;
                Some((InputId(id), part))
            });
        let found =
            found.and_then(|(input, (ty, at))| Some((input, layout::spots(ty, at, value)?)));
        let Some((input, spots)) = found else {
            return self.unexpected();
        };
        let registers = value.leaves().into_iter().map(Num::register);
        let Some(registers) = registers.collect::<Option<Vec<_>>>() else {
            return self.unexpected();
        };
        let outputs = registers
            .into_iter()
            .zip(spots)
            .map(|(register, spot)| Output {
                register,
                input,
                spot,
            });
        self.kernel.borrow_mut().results.extend(outputs);
        Ok(())
    }
}

/// The type and offset of the part of a `whole` that `fields` name.
fn part_of<'a>(whole: &'a Ty, fields: &[String]) -> Option<(&'a Ty, usize)> {
    fields.iter().try_fold((whole, 0), |(ty, offset), name| {
        let Ty::Record(record) = ty else { return None };
        let field = record.fields.iter().find(|field| field.name == name)?;
        Some((&field.ty, offset + field.offset))
    })
}
