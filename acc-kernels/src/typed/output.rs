//! What a kernel hands the host beside its arrays and results: pushed items, and text.

use super::{Constant, Fault, FaultPart, Kernel};
use crate::ir::Stream;

/// How many values a fault's record holds.
pub const MOST_FAULT_VALUES: usize = 16;

/// A buffer that starts empty. The kernel writes each byte at most once, and only reads its header.
///
/// The header's first `U64` counts the bytes that are used after it. The host clears it beforehand.
#[derive(Clone, Debug)]
pub enum Outlet {
    /// What `print!` and its kin have said. The header's second `U64` counts the records for which
    /// there was no room.
    ///
    /// A record and each of its values start with two `U64`s, and are padded to 16 bytes. A
    /// record's are its iteration and its position in this list, plus 1. A value's are its size in
    /// bytes, and then its width and precision in 32 bits each. A record that starts with 0 and 0
    /// ends the log.
    Log(Vec<Message>),
    /// The items that are pushed to a `Vec`, of which there are at most as many as iterations.
    Items {
        /// The size of one.
        bytes: usize,
        /// Every iteration pushes, and the header is not written.
        is_full: bool,
    },
    /// The `Vec`s that are pushed to a list of them, in any order. Each is a record that starts
    /// with its iteration and its length as `U64`s, and is padded to 16 bytes. The header's second
    /// `U64` is the room for them, and the first exceeds that if some are missing.
    Rows {
        /// The size of an element.
        bytes: usize,
    },
}

impl Outlet {
    /// The size of the header, which keeps the rest aligned.
    pub const HEADER_BYTES: usize = 256;
    /// The most that one launch can print.
    pub const LOG_BYTES: usize = 16 << 20;
}

/// One `print!`.
#[derive(Clone, Debug)]
pub struct Message {
    /// Where it goes.
    pub stream: Stream,
    /// What it says.
    pub pieces: Vec<Piece>,
}

/// A part of a [`Message`].
#[derive(Clone, Debug)]
pub enum Piece {
    /// Text.
    Text(String),
    /// The record's next value.
    Value(Formatter),
}

/// Rust's own formatting of one type for one `{..}`. It takes the bytes that a kernel has stored
/// for a value of that type, and the width and precision where arguments give them.
#[derive(Clone, Copy, Debug)]
pub struct Formatter(pub fn(&[u8], [usize; 2]) -> String);

impl PartialEq for Formatter {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::fn_addr_eq(self.0, other.0)
    }
}

/// How the next [`FaultPart::Value`]s of a message make one value of the user's.
#[derive(Clone, Debug)]
pub struct Formatted {
    /// Makes its text.
    pub formatter: Formatter,
    /// Its size.
    pub bytes: usize,
    /// Where each of its scalars lies.
    pub spots: Vec<Spot>,
    /// How many of a width and a precision follow them.
    pub sizes: usize,
}

/// Where a scalar of a value lies in the host's memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spot {
    /// In bytes.
    pub offset: usize,
    /// The scalar only says whether a variant is present, and this is its tag.
    pub tag: Option<Tag>,
}

/// How a variant of an enum or an `Option` is marked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tag {
    /// Its size.
    pub bytes: usize,
    /// What is written if the variant is absent, and if it is present.
    pub codes: [Option<u128>; 2],
    /// How many of the scalars that follow are the variant's fields.
    pub fields: usize,
}

impl Spot {
    /// A scalar that is stored as it is.
    pub fn plain(offset: usize) -> Self {
        Self { offset, tag: None }
    }

    /// Gives `write` each offset and the bytes that belong there.
    pub fn store(
        mut scalars: impl Iterator<Item = (Self, Constant)>,
        mut write: impl FnMut(usize, &[u8]),
    ) {
        while let Some((spot, Constant { ty, bits })) = scalars.next() {
            let Some(tag) = spot.tag else {
                write(spot.offset, &bits.to_le_bytes()[..ty.size()]);
                continue;
            };
            let is_present = bits as u8 != 0;
            if let Some(code) = tag.codes[usize::from(is_present)] {
                write(spot.offset, &code.to_le_bytes()[..tag.bytes]);
            }
            if !is_present {
                scalars.by_ref().take(tag.fields).for_each(drop);
            }
        }
    }
}

impl Kernel {
    /// Whether it prints.
    pub fn prints(&self) -> bool {
        let mut outlets = self.buffers.iter().map(|it| &it.outlet);
        outlets.any(|it| matches!(it, Some(Outlet::Log(_))))
    }

    /// Whether it prints or pushes.
    pub fn has_outlet(&self) -> bool {
        self.buffers.iter().any(|it| it.outlet.is_some())
    }
}

impl Fault {
    /// Its message, given the bits of the failed check's values.
    pub fn text(&self, values: &[u128]) -> String {
        let types = self.message.iter().filter_map(|part| match part {
            FaultPart::Value(ty) => Some(*ty),
            _ => None,
        });
        let mut values = types.zip(values).map(|(ty, &bits)| Constant { ty, bits });
        let (mut parts, mut text) = (self.message.iter(), String::new());
        while let Some(part) = parts.next() {
            match part {
                FaultPart::Text(piece) => text += piece,
                FaultPart::Value(_) => text.extend(values.next().map(|it| it.to_string())),
                FaultPart::Formatted(whole) => {
                    let (mut bytes, mut sizes) = (vec![0; whole.bytes], [0; 2]);
                    Spot::store(whole.spots.iter().copied().zip(&mut values), |at, part| {
                        bytes[at..][..part.len()].copy_from_slice(part);
                    });
                    for (size, value) in sizes[..whole.sizes].iter_mut().zip(&mut values) {
                        *size = value.bits as usize;
                    }
                    parts
                        .by_ref()
                        .take(whole.spots.len() + whole.sizes)
                        .for_each(drop);
                    text += &whole.formatter.0(&bytes, sizes);
                }
            }
        }
        text
    }

    /// Its message, with `value` in the place of each number.
    pub fn outline(&self, mut value: impl FnMut() -> String) -> String {
        let parts = self.message.iter().filter_map(|part| match part {
            FaultPart::Text(text) => Some(text.clone()),
            FaultPart::Value(_) => Some(value()),
            FaultPart::Formatted(_) => None,
        });
        parts.collect()
    }
}
