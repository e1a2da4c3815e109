//! Recursive routines, which become functions: one for each shape of arguments.

use super::layout;
use super::number::Num;
use super::value::{Home, Place, Sort, Val};
use super::{Eval, Evaluator, with};
use crate::ir::Site;
use crate::typed::{Answer, Borrow, Function, FunctionId, InputId, Location, Reg, RoutineId, Stmt};

/// How many functions one kernel may have.
const MOST_FUNCTIONS: usize = 256;

/// What tells the function of this number from the others.
#[derive(PartialEq)]
pub struct Specialisation {
    routine: RoutineId,
    shape: Vec<Piece>,
}

/// A node of the arguments' tree.
#[derive(PartialEq)]
enum Piece {
    /// A value without its scalars and children.
    Value(Val),
    ReferenceToCell,
    Closure(Option<RoutineId>, Site),
}

/// Copies values across the boundary of a function.
struct Crossing<'a> {
    shape: Vec<Piece>,
    borrows: Vec<Borrow>,
    /// The scalars on the far side.
    leaves: Vec<Num>,
    carry: &'a dyn Fn(Num) -> Num,
}

impl<'a> Crossing<'a> {
    fn new(carry: &'a dyn Fn(Num) -> Num) -> Self {
        Self {
            shape: Vec::new(),
            borrows: Vec::new(),
            leaves: Vec::new(),
            carry,
        }
    }

    /// Carries over a value that has no children.
    fn carry(&mut self, mut value: Val) -> Val {
        let address = self.leaves.len();
        let pointee = match &mut value {
            Val::Ref(Place::Memory(memory)) => Some((memory, None)),
            Val::Ref(Place::View(view)) | Val::View(view) => {
                view.first.home = Home::Shared;
                (!view.is_ndarray()).then_some((&mut view.first, Some(address + 1)))
            }
            _ => None,
        };
        // One function serves its callers wherever they keep their data.
        if let Some((memory, count)) = pointee {
            memory.home = Home::Shared;
            self.borrows.push(Borrow {
                address,
                count,
                size: layout::size(&memory.ty) as u64,
            });
        }
        self.shape
            .push(Piece::Value(value.clone().map_leaves(|leaf| leaf.like(0))));
        let value = value.map_leaves(self.carry);
        self.leaves.extend(value.leaves());
        value
    }
}

fn routines_in(answer: &Answer) -> Vec<RoutineId> {
    match answer {
        Answer::Routine(routine) => vec![*routine],
        Answer::Beyond { callee, .. } => routines_in(callee),
        Answer::Indexers { routines, .. } => routines.iter().flat_map(routines_in).collect(),
        _ => Vec::new(),
    }
}

fn registers(leaves: Vec<Num>) -> Vec<Reg> {
    leaves.into_iter().filter_map(Num::register).collect()
}

impl Evaluator<'_> {
    pub fn is_recursive(&self, routine: RoutineId) -> bool {
        let mut reached = vec![routine];
        let mut next = 0;
        while let Some(caller) = reached
            .get(next)
            .and_then(|id| self.program.routines.get(id.index()))
        {
            for callee in caller.context.answers.iter().flat_map(routines_in) {
                if callee == routine {
                    return true;
                }
                reached.extend(Some(callee).filter(|it| !reached.contains(it)));
            }
            next += 1;
        }
        false
    }

    pub fn call_function(&self, routine: RoutineId, mut args: Vec<Val>) -> Eval<Val> {
        let source = self.routine(routine)?;
        let Some(result) = source
            .result
            .as_ref()
            .and_then(layout::zeroed)
            .filter(Val::is_plain)
        else {
            let name = &source.body.name;
            return self.refuse(format!(
                "the recursive `{name}` must return small, plain data"
            ));
        };
        // A function sees no register of its caller, so the globals travel as arguments.
        let (inputs, places): (Vec<InputId>, Vec<Place>) =
            self.globals.borrow().iter().cloned().unzip();
        args.extend(places.into_iter().map(Val::Ref));
        let args = Val::Compound(Sort::Tuple, args);

        let mut crossing = Crossing::new(&|leaf| leaf);
        let args = self.cross(args, &mut crossing)?;
        let operands = crossing.leaves.iter().map(|leaf| leaf.operand).collect();
        let wanted = Specialisation {
            routine,
            shape: crossing.shape,
        };
        let known = self
            .specialisations
            .borrow()
            .iter()
            .position(|known| *known == wanted);
        let function = match known {
            Some(number) => FunctionId(number as u32),
            None => self.define_function(wanted, args, &inputs, &result)?,
        };
        let result = result.map_leaves(|leaf| self.fresh(leaf.ty, None));
        self.push(Stmt::Call {
            function,
            args: operands,
            results: registers(result.leaves()),
        });
        Ok(result)
    }

    fn define_function(
        &self,
        key: Specialisation,
        args: Val,
        inputs: &[InputId],
        result: &Val,
    ) -> Eval<FunctionId> {
        let routine = key.routine;
        let source = self.routine(routine)?;
        let number = self.specialisations.borrow().len();
        if number == MOST_FUNCTIONS {
            return self.refuse("the arguments of this recursive call keep changing their shape");
        }
        self.specialisations.borrow_mut().push(key);
        let receive = |leaf: Num| self.fresh(leaf.ty, None);
        let mut crossing = Crossing::new(&receive);
        let args = self.cross(args, &mut crossing)?;
        let mut result = result.clone().map_leaves(|leaf| self.fresh(leaf.ty, None));
        let position = source.body.positions.get(source.body.code.site.index());
        self.kernel.borrow_mut().functions.push(Function {
            name: source.body.name.clone(),
            location: Location {
                file: source.context.file,
                position: position.copied().unwrap_or_default(),
            },
            params: registers(crossing.leaves),
            borrows: crossing.borrows,
            results: registers(result.leaves()),
            body: Vec::new(),
        });

        let (args, globals) = args
            .children()
            .split_at(args.children().len() - inputs.len());
        let globals = inputs
            .iter()
            .zip(globals)
            .filter_map(|(&input, global)| match global {
                Val::Ref(place) => Some((input, place.clone())),
                _ => None,
            });
        let outer_globals = self.globals.replace(globals.collect());
        let outer_position = self.position.take();
        let body = with(&self.in_order, true, || {
            self.loop_body(|| {
                let value = self.inline_routine(routine, args.to_vec())?;
                let cell = self.cell(self.unset_cell(None, None)).clone();
                self.transfer(&cell, &mut result, &value)
            })
        });
        self.position.set(outer_position);
        self.globals.replace(outer_globals);
        self.kernel.borrow_mut().functions[number].body = body?;
        Ok(FunctionId(number as u32))
    }

    /// A copy of `value` that has no scalar in common with it but those that `crossing` maps.
    fn cross(&self, mut value: Val, crossing: &mut Crossing<'_>) -> Eval<Val> {
        match &mut value {
            Val::Ref(place) => *place = self.coerced(place)?,
            Val::Stored(memory) => memory.home = Home::Frozen,
            _ => {}
        }
        match value {
            // The copy has the original's key, so whatever needs more of it gets the original.
            Val::Ref(Place::Cell(id, path)) if !self.cell(id).assignable => {
                crossing.shape.push(Piece::ReferenceToCell);
                let content = self.cross(self.inspect(id, &path, Val::clone)?, crossing)?;
                let key = self.cell(id).key;
                let copy = self.unset_cell(key, None);
                let mut cell = self.cell(copy);
                (cell.value, cell.assignable) = (Some(content), false);
                Ok(Val::Ref(Place::Cell(copy, Vec::new())))
            }
            Val::Ref(place @ Place::Cell(..)) => {
                self.cross(Val::Ref(Place::Memory(self.memory_of(&place)?)), crossing)
            }
            Val::Closure(id) => {
                let mut closure = self.closure_of(id);
                crossing
                    .shape
                    .push(Piece::Closure(closure.routine, closure.body.site));
                for captured in &mut closure.captures {
                    if let Val::Ref(place) =
                        self.cross(Val::Ref(captured.place.clone()), crossing)?
                    {
                        captured.place = place;
                    }
                }
                Ok(self.add_closure(closure))
            }
            Val::Iter(_) => self.refuse("a recursive routine cannot take an iterator"),
            _ => {
                let take = |child: &mut Val| std::mem::replace(child, Val::UNIT);
                let children: Vec<Val> = value.children_mut().iter_mut().map(take).collect();
                let mut value = crossing.carry(value);
                for (to, child) in value.children_mut().iter_mut().zip(children) {
                    *to = self.cross(child, crossing)?;
                }
                Ok(value)
            }
        }
    }
}
