//! `print!` and `panic!`. A kernel hands over the values, and the host formats them with Rust's own code.

use super::builder::Part;
use super::layout::{size, spots};
use super::number::Num;
use super::value::{Home, Memory, Val, View};
use super::{Eval, Evaluator, Stop};
use crate::ir::{Expr, MessagePart, Slot, Stream};
use crate::typed::{
    Answer, AtomicOp, BinaryOp, BufferId, Formatted, MOST_FAULT_VALUES, Message, Outlet, Piece,
    Scalar, Space, Stmt, Ty,
};

/// The size of what starts a record or a value in the [log](Outlet::Log), and their alignment.
pub const HEAD_BYTES: usize = 16;

/// A value that is about to be printed.
struct Printed<'p> {
    ty: &'p Ty,
    value: Val,
    bytes: Num,
    /// The width and the precision.
    sizes: Num,
}

impl<'p> Evaluator<'p> {
    pub fn panic_expr(&self, parts: &'p [MessagePart]) -> Eval<Val> {
        let mut message = Vec::new();
        for part in parts {
            match part {
                MessagePart::Text(text) => message.push(text.as_str().into()),
                MessagePart::Value {
                    value,
                    format,
                    sizes,
                } => {
                    let value = self.eval(value)?;
                    match self.formatted(&value, *format, sizes)? {
                        Some(part) => message.push(part),
                        None => self.describe(value, &mut message)?,
                    }
                }
            }
        }
        self.check(false.into(), &message)?;
        Err(Stop::Diverged)
    }

    /// `value` as a part of a panic's message, if a fault's record can hold it.
    fn formatted(&self, value: &Val, format: Slot, sizes: &'p [Expr]) -> Eval<Option<Part>> {
        let Answer::Format(ty, formatter) = self.answer(format)? else {
            return Ok(None);
        };
        if size(ty) > MOST_FAULT_VALUES * size_of::<u128>() {
            return Ok(None);
        }
        let value = self.plain(value.clone())?;
        let Some(spots) = spots(ty, 0, &value) else {
            return Ok(None);
        };
        let whole = Formatted {
            formatter: *formatter,
            bytes: size(ty),
            spots,
            sizes: sizes.len(),
        };
        Ok(Some(Part::Formatted(
            whole,
            [value.leaves(), self.sizes(sizes)?].concat(),
        )))
    }

    fn sizes(&self, sizes: &'p [Expr]) -> Eval<Vec<Num>> {
        sizes.iter().map(|it| self.scalar(self.eval(it)?)).collect()
    }

    pub fn print_expr(&self, stream: Stream, parts: &'p [MessagePart]) -> Eval<Val> {
        let Some(position) = self.position.get() else {
            return self.refuse("a recursive routine cannot print on a device: print its result");
        };
        let (mut pieces, mut values) = (Vec::new(), Vec::new());
        for part in parts {
            pieces.push(match part {
                MessagePart::Text(text) => Piece::Text(text.clone()),
                MessagePart::Value {
                    value,
                    format,
                    sizes,
                } => {
                    let Answer::Format(ty, formatter) = self.answer(*format)? else {
                        return self.at(value.site, || {
                            self.refuse("a kernel prints only plain data, and slices of it")
                        });
                    };
                    values.push(self.printed(ty, self.eval(value)?, sizes)?);
                    Piece::Value(*formatter)
                }
            });
        }
        let (log, number) = self.add_message(Message { stream, pieces });
        let head = Num::size(HEAD_BYTES);
        let padded = |it: &Printed<'_>| self.with_head(it.bytes);
        let bytes = values
            .iter()
            .fold(head, |sum, it| self.add(sum, padded(it)));
        let start = self.count(log, 0, bytes);
        let room = Num::size(Outlet::LOG_BYTES);
        let at = |offset| self.offset(log, self.add(offset, Num::size(Outlet::HEADER_BYTES)), 1);
        let write = || {
            self.store_head(at(start), [position, Num::size(number)]);
            let mut offset = self.add(start, head);
            for printed in &values {
                self.store_head(at(offset), [printed.bytes, printed.sizes]);
                self.store_printed(at(self.add(offset, head)), printed)?;
                offset = self.add(offset, padded(printed));
            }
            Ok(Val::UNIT)
        };
        let drop = || {
            self.count(log, 1, Num::size(1));
            self.when(self.lt(start, room), || {
                self.store_head(at(start), [Num::size(0); 2]);
                Ok(())
            })?;
            Ok(Val::UNIT)
        };
        self.branch(self.le(self.add(start, bytes), room), write, drop)
    }

    fn printed(&self, ty: &'p Ty, value: Val, sizes: &'p [Expr]) -> Eval<Printed<'p>> {
        let bytes = match ty {
            Ty::Slice(element) => {
                self.mul(self.view_of(value.clone())?.len(), Num::size(size(element)))
            }
            _ => Num::size(size(ty)),
        };
        let sizes = self
            .sizes(sizes)?
            .into_iter()
            .rfold(Num::size(0), |all, size| {
                let size = self.min(size, Num::size(u32::MAX as usize));
                self.or(self.shl(all, Num::of(Scalar::U32, 32)), size)
            });
        Ok(Printed {
            ty,
            value,
            bytes,
            sizes,
        })
    }

    /// The address of the log, and the message's number in it.
    fn add_message(&self, message: Message) -> (Num, usize) {
        let mut kernel = self.kernel.borrow_mut();
        // The log is the last input.
        let last = kernel.buffers.len() - 1;
        let outlet = kernel.buffers[last]
            .outlet
            .get_or_insert(Outlet::Log(Vec::new()));
        let Outlet::Log(messages) = outlet else {
            unreachable!("nothing pushes to the log");
        };
        messages.push(message);
        let number = messages.len();
        std::mem::drop(kernel);
        (
            self.address_of(Space::Buffer(BufferId(last as u32))),
            number,
        )
    }

    /// Adds to a word of the log's header, and gives its old value.
    pub fn count(&self, log: Num, word: usize, amount: Num) -> Num {
        let old = self.fresh(Scalar::U64, None);
        self.push(Stmt::Atomic {
            op: AtomicOp::Binary(BinaryOp::Add),
            address: self.offset(log, Num::size(word), size_of::<u64>()).operand,
            operand: amount.operand,
            old: old.register(),
            reduces: false,
        });
        old
    }

    /// The size of a head and `bytes` more, with their padding.
    pub fn with_head(&self, bytes: Num) -> Num {
        let rounded = self.add(bytes, Num::size(2 * HEAD_BYTES - 1));
        self.and(rounded, Num::size(!(HEAD_BYTES - 1)))
    }

    pub fn store_head(&self, address: Num, words: [Num; 2]) {
        for (position, word) in words.into_iter().enumerate() {
            self.store_scalar(
                self.offset(address, Num::size(position), size_of::<u64>()),
                word,
            );
        }
    }

    fn store_printed(&self, address: Num, printed: &Printed<'_>) -> Eval<()> {
        let memory = |ty: &Ty| Memory {
            address,
            ty: ty.clone(),
            home: Home::Shared,
        };
        let Ty::Slice(element) = printed.ty else {
            return self.store(&memory(printed.ty), &printed.value);
        };
        let from = self.view_of(printed.value.clone())?;
        self.copy_elements(&View::slice(memory(element), from.len()), &from)
    }
}
