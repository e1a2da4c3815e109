//! How a block's threads move a chunk between a buffer and shared memory.

use super::super::distribute::Side;
use super::{Chunk, Stager};
use crate::gpu::analysis::Stream;
use crate::gpu::builder::Builder;
use crate::gpu::module::constant;
use crate::typed::{Operand, Reg, Scalar, Space, Value};

/// One of the elements of a tile that a thread moves.
struct Element {
    in_buffer: Operand,
    in_tile: Operand,
    /// It belongs to an iteration and a trip that exist.
    exists: Operand,
}

impl Stager<'_> {
    /// The streams that are loaded or else stored, each with the number of an element that a thread
    /// moves.
    pub(super) fn moves(&self, is_store: bool) -> Vec<(usize, u32)> {
        let own = self
            .site
            .streams
            .iter()
            .enumerate()
            .filter(|it| it.1.is_store == is_store);
        let turns = |it: &Stream| {
            it.elements(&self.schedule.axes, self.staging.depth)
                .div_ceil(self.schedule.threads())
        };
        own.flat_map(|(index, it)| (0..turns(it)).map(move |turn| (index, turn)))
            .collect()
    }

    /// Whether this thread has any element of the stream to move.
    fn takes_part(&self, b: &mut Builder<'_>, index: usize) -> Operand {
        let thread = b.thread();
        b.lt(
            thread,
            self.site.streams[index].elements(&self.schedule.axes, self.staging.depth),
        )
    }

    fn element(&self, b: &mut Builder<'_>, (index, turn): (usize, u32), chunk: Chunk) -> Element {
        let (stream, (layout, start)) = (&self.site.streams[index], &self.layouts[index]);
        let (thread, size) = (b.thread(), stream.ty.size() as u64);
        let mut in_tile = b.offset(chunk.tiles, *start, 1);
        let (mut terms, mut conditions, mut below) = (Vec::new(), Vec::new(), 1);
        for dimension in &layout.dimensions {
            // The sizes are powers of two, so the thread and the turn give different bits.
            let digit = b.digit(thread, below, dimension.extent);
            let digit = b.add(digit, turn * b.threads / below % dimension.extent);
            below *= dimension.extent;
            let side: Option<&Side> = dimension.axis.map(|it| &self.tile.sides[it]);
            let slot = side.map_or(digit, |it| dimension.slot_of(b, &it.axis, digit));
            in_tile = b.offset(in_tile, slot, u64::from(dimension.pitch) * size);
            let mut place = b.add(side.map_or(chunk.first, |it| it.origin.into()), digit);
            let end = side.map_or(chunk.end, |it| Some(it.length));
            conditions.extend(end.map(|it| b.lt(place, it)));
            place = match (side, end) {
                _ if stream.is_store => place,
                (Some(side), _) => side.within(b, place),
                (None, Some(end)) => {
                    let last = b.sub(end, 1);
                    b.min(place, last)
                }
                (None, None) => place,
            };
            terms.push((place, dimension.step));
        }
        Element {
            in_buffer: self.address(b, stream, &terms),
            in_tile,
            exists: b.all(conditions),
        }
    }

    fn address(&self, b: &mut Builder<'_>, stream: &Stream, terms: &[(Operand, i64)]) -> Operand {
        let (start, base) = (
            b.address(Space::Buffer(stream.buffer)),
            b.poly(&stream.base),
        );
        let readable = self.staging.readable[stream.buffer.index()].as_ref();
        let Some(readable) = readable.filter(|_| stream.is_speculative) else {
            let start = b.offset(start, base, 1);
            return (terms.iter().rev())
                .fold(start, |at, &(place, step)| b.offset(at, place, step as u64));
        };
        let offset = terms.iter().rev().fold(base, |sum, &(place, step)| {
            let place = b.value(Scalar::I64, Value::Cast(place));
            b.mul_add(place, constant(Scalar::I64, step), sum)
        });
        let size = stream.ty.size() as u64;
        let ends = [
            readable.start.next_multiple_of(size),
            readable.end / size * size - size,
        ];
        let offset = b.max(offset, constant(Scalar::I64, ends[0] as i64));
        let offset = b.min(offset, constant(Scalar::I64, ends[1] as i64));
        b.offset(start, offset, 1)
    }

    /// Loads a chunk into the registers `waiting`.
    pub(super) fn fetch(&self, b: &mut Builder<'_>, waiting: &[Reg], chunk: Chunk) {
        let load_all = |b: &mut Builder<'_>, chunk: Chunk| {
            for (&to, one) in waiting.iter().zip(self.moves(false)) {
                let address = self.element(b, one, chunk).in_buffer;
                b.assign(to, Value::Load(address));
            }
        };
        self.whole_or_not(b, chunk, load_all);
    }

    /// Writes `code` twice, so that only the last chunk minds where the loop ends.
    fn whole_or_not(
        &self,
        b: &mut Builder<'_>,
        chunk: Chunk,
        code: impl Fn(&mut Builder<'_>, Chunk),
    ) {
        let Some(end) = chunk.end else {
            return code(b, chunk);
        };
        let next = b.add(chunk.first, self.staging.depth);
        let is_whole = b.le(next, end);
        b.either(
            is_whole,
            |b| code(b, Chunk { end: None, ..chunk }),
            |b| code(b, chunk),
        );
    }

    pub(super) fn fill(&self, b: &mut Builder<'_>, waiting: &[Reg], chunk: Chunk) {
        for (&value, one) in waiting.iter().zip(self.moves(false)) {
            let (address, takes_part) = (
                self.element(b, one, chunk).in_tile,
                self.takes_part(b, one.0),
            );
            b.when(takes_part, |b| b.store(address, value));
        }
        b.barrier(b.threads);
    }

    pub(super) fn write_back(&self, b: &mut Builder<'_>, chunk: Chunk) {
        b.barrier(b.threads);
        for one in self.moves(true) {
            let (element, takes_part) = (self.element(b, one, chunk), self.takes_part(b, one.0));
            let is_wanted = b.and(element.exists, takes_part);
            b.when(is_wanted, |b| {
                let value = b.load(self.site.streams[one.0].ty, element.in_tile);
                b.store(element.in_buffer, value);
            });
        }
    }
}
