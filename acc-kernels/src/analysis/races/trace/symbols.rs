//! The values from outside a region, which a trace replaces with samples.

use super::value::{Root, Step, SymbolSet};
use crate::ir::Site;
use std::collections::HashMap;

/// What a symbol stands for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Meaning<'a> {
    Contents(Root<'a>, Vec<Step>),
    /// The length of what these steps reach, whichever elements they go through.
    Length(Root<'a>, Vec<Step>),
    Result(Site),
}

/// Numbers the symbols alike in all traces of a body.
#[derive(Default)]
pub struct Symbols<'a> {
    numbers: HashMap<Meaning<'a>, usize>,
    /// The spelling of each, where it has a short one.
    pub names: Vec<Option<String>>,
}

impl<'a> Symbols<'a> {
    /// Absent once there are too many.
    pub fn number(
        &mut self,
        meaning: Meaning<'a>,
        name: impl FnOnce() -> Option<String>,
    ) -> Option<usize> {
        if let Some(&number) = self.numbers.get(&meaning) {
            return Some(number);
        }
        let number = self.names.len();
        (number < SymbolSet::BITS as usize).then(|| {
            self.numbers.insert(meaning, number);
            self.names.push(name());
            number
        })
    }
}

/// The numbers of the symbols in a set.
pub fn members(set: SymbolSet) -> impl Iterator<Item = usize> {
    (0..SymbolSet::BITS as usize).filter(move |number| set >> number & 1 == 1)
}

/// A value for each symbol.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Sample {
    /// The value of the symbols that are not listed.
    pub usual: i128,
    /// By number; later entries count.
    pub exceptions: Vec<(usize, i128)>,
}

impl Sample {
    pub fn value(&self, number: usize) -> i128 {
        let listed = self.exceptions.iter().rfind(|entry| entry.0 == number);
        listed.map_or(self.usual, |entry| entry.1)
    }
}
