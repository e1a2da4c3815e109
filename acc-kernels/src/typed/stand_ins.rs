//! The stand-ins of every library, as routines.

use super::{Answer, Context, Field, Program, Record, RecordKind, Routine, RoutineId, Scalar, Ty};
use crate::ir;
use crate::ir::library::stand_in::{Meaning, StandIn};
use rustc_hash::FxHashMap;
use std::sync::OnceLock;

/// Stand-ins are numbered from here on, far beyond a program's own routines.
const FIRST_ID: usize = 1 << 31;
const SCALARS: usize = Scalar::Pointer as usize + 1;

/// A record type of another crate, whose methods and operators are stand-ins.
///
/// Its values do not carry the host's layout, so one description serves every element type.
#[derive(Debug, PartialEq, Eq)]
pub struct Foreign {
    /// The name by which stand-ins know it, such as `glam::Vec3`.
    pub name: &'static str,
    /// Its fields, in order.
    pub fields: &'static [&'static str],
}

/// The stand-ins that a program may call.
#[derive(Debug, Default)]
pub struct StandIns {
    entries: Vec<Entry>,
    by_name: FxHashMap<String, Vec<usize>>,
}

#[derive(Debug)]
struct Entry {
    stand_in: StandIn,
    /// One for each element type, made when first called.
    routines: [OnceLock<Box<Routine>>; SCALARS],
}

/// One of the [`StandIns`].
#[derive(Clone, Copy)]
pub struct Candidate {
    /// Its signature.
    pub stand_in: &'static StandIn,
    entry: &'static Entry,
    position: usize,
}

impl StandIns {
    /// Decodes what each `stand_ins!` block has embedded.
    pub fn new<'a>(blocks: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut all = Self::default();
        let blocks = blocks.into_iter().filter_map(ir::decode::<Vec<StandIn>>);
        for stand_in in blocks.flatten() {
            for name in &stand_in.names {
                let positions = all.by_name.entry(name.clone()).or_default();
                positions.push(all.entries.len());
            }
            let routines = Default::default();
            all.entries.push(Entry { stand_in, routines });
        }
        all
    }

    /// Every stand-in.
    pub fn iter(&self) -> impl Iterator<Item = &StandIn> {
        self.entries.iter().map(|entry| &entry.stand_in)
    }

    /// Those for `name`. The ones of one block come in its order.
    pub fn named(&'static self, name: &str) -> impl Iterator<Item = Candidate> + use<> {
        let positions = self.by_name.get(name).into_iter().flatten();
        positions.map(|&position| {
            let entry = &self.entries[position];
            Candidate {
                stand_in: &entry.stand_in,
                entry,
                position,
            }
        })
    }
}

impl Candidate {
    /// The routine in which literals with a decimal point have the type `element`.
    pub fn instance(self, element: Scalar) -> Option<RoutineId> {
        let routine = &self.entry.routines[element as usize];
        if routine.get().is_none() {
            let body = ir::decode(&self.stand_in.body)?;
            let answers = self.stand_in.slots.iter().map(|slot| answer(slot, element));
            let context = Context {
                answers: answers.collect(),
                ..Context::default()
            };
            routine.get_or_init(|| {
                Box::new(Routine {
                    body,
                    context,
                    result: None,
                })
            });
        }
        let id = FIRST_ID + self.position * SCALARS + element as usize;
        Some(RoutineId(id as u32))
    }
}

fn answer(meaning: &'static Meaning, element: Scalar) -> Answer {
    let (name, fields) = match meaning {
        Meaning::Library => return Answer::Library,
        Meaning::Element => return Answer::Type(Ty::Scalar(element)),
        Meaning::Scalar(scalar) => return Answer::Type(Ty::Scalar(*scalar)),
        Meaning::Record { name, fields } => (name, fields),
    };
    // The routine is kept for good, and a struct literal asks only for the names.
    let fields: &[&str] = fields.iter().map(String::as_str).collect::<Vec<_>>().leak();
    let field = |&name| Field {
        name,
        offset: 0,
        ty: Ty::Scalar(element),
    };
    let record = Record {
        kind: RecordKind::Foreign(Box::leak(Box::new(Foreign { name, fields }))),
        fields: fields.iter().map(field).collect(),
        size: 0,
        align: 1,
    };
    Answer::Type(Ty::Record(record.into()))
}

impl RoutineId {
    /// Whether it names a stand-in.
    pub fn is_stand_in(self) -> bool {
        self.index() >= FIRST_ID
    }
}

impl Program {
    /// One of its own routines, or a stand-in.
    pub fn routine(&self, id: RoutineId) -> Option<&Routine> {
        let Some(number) = id.index().checked_sub(FIRST_ID) else {
            return self.routines.get(id.index());
        };
        let entry = self.stand_ins.entries.get(number / SCALARS)?;
        entry.routines[number % SCALARS].get().map(|it| &**it)
    }
}
