//! A region that runs wholly on the device: sequential code, with loops that span all its threads.

use super::value::{Place, Val};
use super::{Eval, Evaluator};
use crate::ir::{self, Expr, Levels, Mode, Usage};
use crate::typed::{Block, Kernel, Location, Operand, Parallel, Reg, Shape, Stmt, Ty};
use rustc_hash::FxHashMap;

impl<'p> Evaluator<'p> {
    /// Whether a parallel loop that starts here has all the device's threads.
    pub fn spans_device(&self) -> bool {
        self.program.region.spans_device && self.parallel_depth.get() == 0
    }

    /// The host's numbers that `code` assigns stay in registers, and come back as results.
    pub fn whole_region(&self, code: &'p Expr) -> Eval<()> {
        let captures = self
            .program
            .region
            .captures
            .iter()
            .zip(&self.program.inputs);
        let numbers = captures.filter(|(capture, input)| {
            capture.usage == Usage::Written && matches!(input.shape, Shape::Value(Ty::Scalar(_)))
        });
        let copies =
            numbers.map(|(capture, _)| Ok((&capture.place, self.own_copy(&capture.place)?)));
        let copies = copies.collect::<Eval<Vec<_>>>()?;
        self.eval(code)?;
        copies.into_iter().try_for_each(|(path, copy)| {
            let value = self.read(&copy)?;
            self.output(path, &value.map_leaves(|it| self.copy(it)))
        })
    }

    fn own_copy(&self, path: &ir::Place) -> Eval<Place> {
        let target = self.target(&self.resolve(path)?)?;
        let (name, value) = (self.path_name(path), self.read(&target.place)?);
        let cell = self.unset_cell(None, Some(&name));
        self.initialise(cell, &value, false)?;
        let copy = Place::Cell(cell, Vec::new());
        let place = match target.borrowed {
            true => self.temporary(Val::Ref(copy.clone()))?,
            false => copy.clone(),
        };
        self.override_path(path, place);
        Ok(copy)
    }
}

/// Offers the launch test the plain loops between the parallel ones, such as that of a `fill`.
pub fn offer_plain_loops(kernel: &mut Kernel) {
    let mut mentions = FxHashMap::default();
    count_mentions(&mut kernel.prologue, &mut mentions);
    count_mentions(&mut kernel.body, &mut mentions);
    for result in &kernel.results {
        mentions.entry(result.register).or_default().reads += 1;
    }
    offer_in(&mut kernel.body, &mut kernel.location.clone(), &mentions);
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Mentions {
    reads: u32,
    writes: u32,
    is_read_first: bool,
}

/// Gives whether `block` has only plain assignments, stores, checks and branches.
fn count_mentions(block: &mut Block, all: &mut FxHashMap<Reg, Mentions>) -> bool {
    block.iter_mut().fold(true, |mut is_plain, statement| {
        for operand in statement.operands_mut() {
            if let Operand::Reg(register) = *operand {
                let mentions = all.entry(register).or_default();
                mentions.reads += 1;
                mentions.is_read_first |= mentions.writes == 0;
            }
        }
        for &mut register in statement.targets_mut() {
            all.entry(register).or_default().writes += 1;
        }
        for inner in statement.blocks_mut() {
            is_plain &= count_mentions(inner, all);
        }
        is_plain
            && matches!(
                statement,
                Stmt::Line(_) | Stmt::Assign { .. } | Stmt::Store { .. } | Stmt::Check { .. }
            )
    })
}

fn offer_in(block: &mut Block, line: &mut Location, everywhere: &FxHashMap<Reg, Mentions>) {
    for statement in block {
        match statement {
            Stmt::Line(location) => *line = *location,
            Stmt::For {
                parallel: Some(_), ..
            } => continue,
            Stmt::For { body, parallel, .. } => {
                let mut inside = FxHashMap::default();
                let is_own = |(register, it): (&Reg, &Mentions)| {
                    it.writes == 0 || !it.is_read_first && everywhere[register] == *it
                };
                if count_mentions(body, &mut inside) && inside.iter().all(is_own) {
                    *parallel = Some(Parallel {
                        location: *line,
                        mode: Mode::Auto,
                        levels: Levels::default(),
                        reductions: Vec::new(),
                        items: Vec::new(),
                    });
                }
            }
            _ => {}
        }
        (statement.blocks_mut().into_iter()).for_each(|it| offer_in(it, line, everywhere));
    }
}
