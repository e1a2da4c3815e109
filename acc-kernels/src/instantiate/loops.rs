//! The region as a whole, and `for` loops with their directives.

use super::iter::{Counted, Iter};
use super::number::Num;
use super::reductions::Accumulator;
use super::value::{Place, Val};
use super::{Eval, Evaluator, with};
use crate::ir::{Expr, ExprKind, For, LoopDirective, Mode, Pat, Private, walk};
use crate::typed::{Block, Counter, Nest, Operand, Parallel, ParamSource, Reg, Scalar, Stmt};

fn parallel_directive(each: &For) -> Option<&LoopDirective> {
    each.directive
        .as_ref()
        .filter(|directive| directive.mode != Mode::Seq)
}

impl<'p> Evaluator<'p> {
    /// Translates the region into the evaluator's kernel.
    pub fn region(&self) -> Eval<()> {
        let code = &self.program.region.body.code;
        let outermost = walk::construct(code);
        let nest = outermost.and_then(|each| Some((each, parallel_directive(each)?)));
        let site = outermost
            .and_then(|each| each.directive.as_ref())
            .map_or(code.site, |it| it.site);
        self.site.set(site);
        self.kernel.borrow_mut().location = self.location();
        let (prologue, _) = self.block(|| {
            self.bind_inputs(nest.map(|(_, directive)| directive))?;
            match nest {
                Some((each, directive)) => self.nest(code, each, directive),
                None => {
                    self.position.set(Some(Num::size(0)));
                    let (body, _) = self.block(|| match self.spans_device() {
                        true => self.whole_region(code),
                        false => with(&self.in_order, true, || self.eval(code).map(drop)),
                    })?;
                    self.kernel.borrow_mut().body = body;
                    Ok(())
                }
            }
        })?;
        self.kernel.borrow_mut().prologue = prologue;
        Ok(())
    }

    fn nest(&self, code: &'p Expr, outermost: &'p For, directive: &'p LoopDirective) -> Eval<()> {
        if let ExprKind::Block { stmts, .. } = &code.kind {
            self.statements(stmts)?;
        }
        let loops = walk::nest(outermost);
        self.ran_routine.set(false);
        self.has_stored.set(false);
        let headers = loops
            .iter()
            .map(|each| self.counted_header(each))
            .collect::<Eval<Vec<_>>>()?;
        let trips = (0..loops.len()).map(|k| self.param(Scalar::U64, None, ParamSource::Trips(k)));
        let trips: Vec<_> = trips.collect();
        if self.ran_routine.get() {
            self.expect_no_effect(outermost)?;
            for ((each, header), &trips) in loops.iter().zip(&headers).zip(&trips) {
                self.confirm_trips(each, header.len, trips)?;
            }
        }
        let counters = trips.into_iter().map(|n| self.counter(n));
        let (counters, indices): (Vec<Counter>, Vec<Num>) = counters.unzip();
        let accumulators = self.accumulators(directive, &counters)?;
        self.open_tails(directive)?;
        let mut items = Vec::new();
        let body = self.parallel_body(&accumulators, || {
            let (position, count) = self.flatten(&counters);
            self.position.set(Some(position));
            self.with_tails(self.eq(self.add(position, Num::size(1)), count), || {
                self.parallel_iteration(&loops, &headers, &indices, directive, &mut items)
            })
        })?;
        self.position.set(None);
        let mut parallel = self.parallel(directive, &accumulators, &body, items)?;
        parallel.reductions.extend(self.tail_counts()?);
        accumulators
            .iter()
            .try_for_each(|each| self.output_accumulator(each))?;
        let mut kernel = self.kernel.borrow_mut();
        kernel.nest = Some(Nest {
            loops: counters,
            tile: directive.tile.clone(),
            parallel,
        });
        kernel.body = body;
        Ok(())
    }

    fn header(&self, each: &'p For) -> Eval<Iter> {
        self.at(each.iterator.site, || {
            self.iterate(self.eval(&each.iterator)?)
        })
    }

    fn counted_header(&self, each: &'p For) -> Eval<Counted> {
        match self.header(each)? {
            Iter::Counted(counted) => Ok(counted),
            _ => self.at(each.iterator.site, || {
                self.refuse("the iterations of this loop cannot be counted before it starts")
            }),
        }
    }

    pub fn for_expr(&self, each: &'p For) -> Eval<Val> {
        let loops = walk::nest(each);
        let scans = |it: &LoopDirective| it.reductions.iter().any(|it| it.form.is_read);
        match (
            self.header(each)?,
            parallel_directive(each)
                .filter(|it| !self.in_order.get() && !scans(it) && !self.prints),
        ) {
            // The inner headers of a nest may panic, so they wait for the outer loop to run.
            (Iter::Counted(first), Some(directive)) if loops.len() > 1 => {
                let runs = self.ne(first.len, Num::size(0));
                self.when(runs, || self.inner_parallel(&loops, first, directive))?;
            }
            (Iter::Counted(first), Some(directive)) => {
                self.inner_parallel(&loops, first, directive)?
            }
            (first, _) => {
                let privates = each.directive.as_ref().map_or(&[][..], |it| &it.privates);
                self.in_sequence(each, &loops[1..], &first, privates)?;
            }
        }
        Ok(Val::UNIT)
    }

    fn in_sequence(
        &self,
        each: &'p For,
        inner: &[&'p For],
        iter: &Iter,
        privates: &[Private],
    ) -> Eval<()> {
        self.until_left(|done| {
            self.drive(iter, &mut |item| {
                self.scope
                    .borrow_mut()
                    .breaks
                    .insert(each.label, done.clone());
                self.bind(&each.pat, item)?;
                let Some((next, inner)) = inner.split_first() else {
                    return self.with_privates(privates, || self.iteration(each.label, &each.body));
                };
                self.until_left(|exit| {
                    self.scope
                        .borrow_mut()
                        .continues
                        .insert(each.label, exit.clone());
                    self.in_sequence(next, inner, &self.header(next)?, privates)
                })
            })
        })
    }

    /// A parallel loop inside an iteration. A collapsed nest becomes one loop.
    fn inner_parallel(
        &self,
        loops: &[&'p For],
        first: Counted,
        directive: &'p LoopDirective,
    ) -> Eval<()> {
        let mut headers = vec![first];
        for each in &loops[1..] {
            headers.push(self.counted_header(each)?);
        }
        // Across the whole device, the launch test is spared the division that takes one counter apart.
        let extents: Vec<Num> = headers.iter().map(|header| header.len).collect();
        let trips = match self.spans_device() {
            true => extents.clone(),
            false => vec![(extents.iter()).fold(Num::size(1), |trips, &it| self.mul(trips, it))],
        };
        let (counters, indices): (Vec<_>, Vec<_>) = trips.iter().map(|&n| self.counter(n)).unzip();
        let accumulators = self.accumulators(directive, &counters)?;
        let mut items = Vec::new();
        let mut body = self.parallel_body(&accumulators, || {
            let indices = match indices[..] {
                [flat] => self.unflatten(flat, &extents),
                _ => indices,
            };
            self.parallel_iteration(loops, &headers, &indices, directive, &mut items)
        })?;
        let mut parallel = self.parallel(directive, &accumulators, &body, Vec::new())?;
        if self.spans_device() {
            parallel.levels.gang = self.scope.borrow().routine.is_some();
        }
        for (level, &counter) in counters.iter().enumerate().rev() {
            // With one counter for several loops, an item serves several of its values.
            if level == 0 && counters.len() == loops.len() {
                parallel.items = std::mem::take(&mut items);
            }
            let parallel =
                (!accumulators.iter().any(Accumulator::is_ordered)).then(|| parallel.clone());
            body = vec![Stmt::For {
                counter,
                body,
                parallel,
            }];
        }
        body.into_iter().for_each(|nest| self.push(nest));
        accumulators
            .iter()
            .try_for_each(|each| self.write_back(each))
    }

    /// The position in row-major order of the point at `counters`, and the number of points.
    pub fn flatten(&self, counters: &[Counter]) -> (Num, Num) {
        let number = |operand| Num {
            operand,
            ty: Scalar::U64,
        };
        counters
            .iter()
            .fold((Num::size(0), Num::size(1)), |(flat, count), counter| {
                let (index, trips) = (
                    number(Operand::Reg(counter.register)),
                    number(counter.trips),
                );
                (
                    self.add(self.mul(flat, trips), index),
                    self.mul(count, trips),
                )
            })
    }

    /// The indices of point number `flat`, in row-major order, of a box that is not empty.
    pub fn unflatten(&self, mut flat: Num, extents: &[Num]) -> Vec<Num> {
        let mut indices = Vec::new();
        for &extent in extents.iter().skip(1).rev() {
            indices.push(self.rem(flat, extent));
            flat = self.div(flat, extent);
        }
        indices.push(flat);
        indices.reverse();
        indices
    }

    fn parallel_body(
        &self,
        accumulators: &[Accumulator<'p>],
        body: impl FnOnce() -> Eval<()>,
    ) -> Eval<Block> {
        with(&self.parallel_depth, self.parallel_depth.get() + 1, || {
            self.loop_body(|| {
                self.with_overrides(|| {
                    accumulators
                        .iter()
                        .try_for_each(|each| self.stand_in(each))?;
                    body()
                })
            })
        })
    }

    fn parallel_iteration(
        &self,
        loops: &[&'p For],
        headers: &[Counted],
        indices: &[Num],
        directive: &LoopDirective,
        items: &mut Vec<Reg>,
    ) -> Eval<()> {
        for ((each, header), &index) in loops.iter().zip(headers).zip(indices) {
            self.at(each.iterator.site, || {
                let mut item = self.item(&header.source, index)?;
                if std::ptr::eq(header, &headers[0]) {
                    self.mark_items(&header.source, &mut item, items);
                }
                self.name_counters(&each.pat, &item);
                self.bind(&each.pat, item)
            })?;
        }
        let Some(innermost) = loops.last() else {
            return Ok(());
        };
        self.with_privates(&directive.privates, || {
            self.iteration(innermost.label, &innermost.body)
        })
    }

    /// Gives the registers of `item` the names that `pat` binds, for messages about an iteration.
    fn name_counters(&self, pat: &Pat, item: &Val) {
        match (pat, item) {
            (Pat::Bind { var, .. }, Val::Scalar(value)) => {
                if let (Some(register), Ok(var)) = (value.register(), self.var(*var)) {
                    let name = &mut self.kernel.borrow_mut().registers[register.index()].name;
                    name.get_or_insert_with(|| var.name.clone());
                }
            }
            (Pat::Tuple(pats), _) => {
                (pats.iter().zip(item.children()))
                    .for_each(|(pat, part)| self.name_counters(pat, part));
            }
            _ => {}
        }
    }

    fn parallel(
        &self,
        directive: &LoopDirective,
        accumulators: &[Accumulator<'p>],
        body: &Block,
        items: Vec<Reg>,
    ) -> Eval<Parallel> {
        Ok(Parallel {
            items,
            location: self.at(directive.site, || Ok(self.location()))?,
            mode: directive.mode,
            levels: directive.levels,
            reductions: accumulators
                .iter()
                .map(|each| self.reduction(each, body))
                .collect::<Eval<_>>()?,
        })
    }

    fn with_privates(&self, privates: &[Private], body: impl FnOnce() -> Eval<()>) -> Eval<()> {
        self.with_overrides(|| {
            for private in privates {
                let copy = self.at(private.site, || self.private_copy(private))?;
                self.override_path(&private.place, copy);
            }
            body()
        })
    }

    fn private_copy(&self, private: &Private) -> Eval<Place> {
        let name = self.path_name(&private.place);
        let original = self.resolve(&private.place)?;
        if let Place::Cell(id, _) = original
            && self.cell(id).value.is_none()
        {
            let cell = self.unset_cell(Some(self.temporary_key()), Some(&name));
            return Ok(Place::Cell(cell, Vec::new()));
        }
        let target = self.target(&original)?;
        let value = match self.read(&target.place)? {
            Val::View(view) => self.to_vector(&view)?,
            value => value,
        };
        let copy = self.declare(self.temporary_key(), Some(&name), true, value)?;
        match target.borrowed {
            true => self.declare_var(private.place.var, Val::Ref(copy)),
            false => Ok(copy),
        }
    }
}
