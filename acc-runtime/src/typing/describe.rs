//! Answers the questions of a region, and of every routine that it reaches.

use super::impls;
use crate::global::GlobalRef;
use acc_kernels::instantiate::{Untranslatable, instantiate};
use acc_kernels::ir;
use acc_kernels::typed::{
    Answer, Context, Impls, Input, InputId, Kernel, Program, Routine, RoutineId, Scalar, Shape, Ty,
};
use std::any::TypeId;
use std::collections::{BTreeMap, HashMap};

/// One of the IR's slots.
pub type Question = fn(&mut Describer) -> Answer;

/// A type that stands for a [`Question`].
pub trait Ask {
    /// Answers it.
    fn ask(describer: &mut Describer) -> Answer;
}

/// The callee that is surely the library's.
pub const LIBRARY: Question = |_| Answer::Library;

/// A region or a routine, for one choice of its type parameters.
#[derive(Clone)]
pub struct Description {
    ir: &'static [u8],
    context: Context,
    questions: Vec<Question>,
    result: Option<Question>,
    form: Form,
}

/// How a launch has taken apart the captures that are trees.
#[derive(Clone, Default)]
pub(crate) struct Form {
    /// The position and the shape of each.
    pub(crate) trees: Vec<(usize, Shape)>,
    /// For each leaf, its path below its capture, and its shape.
    pub(crate) leaves: Vec<(String, Shape)>,
}

impl Description {
    /// `questions` has one entry for each slot of the encoded `ir`.
    #[cold]
    pub fn new(
        ir: &'static [u8],
        file: &'static str,
        module: &'static str,
        overflow_checks: bool,
        debug_assertions: bool,
        questions: &[Question],
    ) -> Self {
        let answers = Vec::new();
        Self {
            ir,
            context: Context {
                file,
                module,
                is_of_trait: false,
                overflow_checks,
                debug_assertions,
                answers,
            },
            questions: questions.to_vec(),
            result: None,
            form: Form::default(),
        }
    }

    /// The region, for captures of this form.
    pub(crate) fn with_form(&self, form: Form) -> Self {
        Self {
            form,
            ..self.clone()
        }
    }

    /// The routine, as a function in an `impl` of a trait.
    pub fn of_trait(mut self) -> Self {
        self.context.is_of_trait = true;
        self
    }

    /// Adds the type of a routine's result.
    pub fn returning(self, result: Question) -> Self {
        Self {
            result: Some(result),
            ..self
        }
    }
}

/// A global that a kernel uses, as the user first names it.
#[derive(Clone, Copy)]
pub(crate) struct NamedGlobal {
    pub(crate) global: GlobalRef,
    pub(crate) name: &'static str,
}

/// Collects the routines and globals that the answers refer to.
#[derive(Default)]
pub struct Describer {
    ids: HashMap<TypeId, RoutineId>,
    /// Routines that have an id and no answers yet. Recursion here would have no bound.
    waiting: Vec<(RoutineId, Description)>,
    globals: Vec<NamedGlobal>,
    captures: usize,
    assumptions: Assumptions,
}

/// The constants that the user's own code computes, which may change between launches.
#[derive(Default)]
pub(crate) struct Assumptions(Vec<(Question, Answer)>);

impl Assumptions {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether each still has the value that the kernel was made with.
    #[inline]
    pub(crate) fn hold(&self) -> bool {
        self.0
            .iter()
            .all(|(ask, first)| ask(&mut Describer::default()) == *first)
    }
}

impl Describer {
    /// The routine that `identity` stands for.
    pub(super) fn routine(
        &mut self,
        identity: TypeId,
        describe: impl FnOnce() -> Description,
    ) -> Answer {
        let next = RoutineId(self.ids.len() as u32);
        Answer::Routine(*self.ids.entry(identity).or_insert_with(|| {
            self.waiting.push((next, describe()));
            next
        }))
    }

    /// The answer to a question that each launch must ask again.
    pub(super) fn assume(&mut self, ask: Question) -> Answer {
        let answer = ask(self);
        if ask(self) != answer {
            return Answer::Varying;
        }
        self.assumptions.0.push((ask, answer.clone()));
        answer
    }

    pub(super) fn global(&mut self, named: NamedGlobal) -> Answer {
        let same = |earlier: &NamedGlobal| earlier.global.address() == named.global.address();
        let position = self.globals.iter().position(same).unwrap_or_else(|| {
            self.globals.push(named);
            self.globals.len() - 1
        });
        Answer::Global(InputId((self.captures + position) as u32))
    }

    fn answer(&mut self, description: Description) -> Answered {
        let Description {
            ir,
            mut context,
            questions,
            result,
            ..
        } = description;
        context.answers = questions.iter().map(|ask| ask(self)).collect();
        let result = result.and_then(|ask| match ask(self) {
            Answer::Type(ty) => Some(ty),
            _ => None,
        });
        Answered {
            ir,
            context,
            result,
        }
    }
}

#[derive(Clone)]
struct Answered {
    ir: &'static [u8],
    context: Context,
    result: Option<Ty>,
}

/// A region with its questions answered, and its IR still encoded.
pub(crate) struct Described {
    describer: Describer,
    region: Answered,
    routines: BTreeMap<RoutineId, Answered>,
    impls: Impls,
    form: Form,
}

/// What the kernel compiler has made of a region.
pub(crate) struct Instantiated {
    pub(crate) program: Program,
    pub(crate) kernel: Result<Kernel, Untranslatable>,
    pub(crate) globals: Vec<NamedGlobal>,
    pub(crate) assumptions: Assumptions,
}

impl Described {
    /// `captures` is the number of the region's captures and of their leaves.
    pub(crate) fn new(mut region: Description, captures: usize) -> Self {
        super::registry::load();
        let form = std::mem::take(&mut region.form);
        let mut describer = Describer {
            captures,
            ..Describer::default()
        };
        let mut described = Self {
            region: describer.answer(region),
            describer,
            routines: BTreeMap::new(),
            impls: Impls::new(),
            form,
        };
        described.answer_routines();
        described
    }

    fn answer_routines(&mut self) {
        while let Some((id, routine)) = self.describer.waiting.pop() {
            self.routines.insert(id, self.describer.answer(routine));
        }
    }

    /// Translates the region, and finds each `impl` that this turns out to need. `input` makes each
    /// capture's entry from its name.
    pub(crate) fn instantiate(mut self, input: impl Fn(usize, String) -> Input) -> Instantiated {
        loop {
            let program = self.program(&input);
            let kernel = instantiate(&program);
            let Some((id, of)) = kernel.as_ref().err().and_then(|it| it.wants) else {
                let Describer {
                    globals,
                    assumptions,
                    ..
                } = self.describer;
                return Instantiated {
                    program,
                    kernel,
                    globals,
                    assumptions,
                };
            };
            self.impls
                .insert((id, of), impls::answer(id, of, &mut self.describer));
            self.answer_routines();
        }
    }

    fn program(&self, input: impl Fn(usize, String) -> Input) -> Program {
        const MISMATCH: &str = "acc: the macros and the runtime are of different versions";
        let region: ir::Region = ir::decode(self.region.ir).expect(MISMATCH);
        let captures = region
            .captures
            .iter()
            .enumerate()
            .map(|(position, capture)| {
                let root = &region.body.vars[capture.place.var.index()].name;
                let parts: Vec<&str> = std::iter::once(root)
                    .chain(&capture.place.fields)
                    .map(String::as_str)
                    .collect();
                input(position, parts.join("."))
            });
        let mut inputs: Vec<Input> = captures.collect();
        let mut leaves = self.form.leaves.iter().cloned();
        for (position, shape) in self.form.trees.iter().cloned() {
            let count = if let Shape::Tree { leaves, .. } = &shape {
                leaves.len()
            } else {
                0
            };
            let root = inputs[position].name.clone();
            inputs[position].shape = shape;
            inputs.extend(leaves.by_ref().take(count).map(|(path, shape)| Input {
                name: format!("{root}{path}"),
                shape,
                behind_reference: false,
            }));
        }
        let globals = self.describer.globals.iter().map(|named| Input {
            name: named.name.to_owned(),
            shape: named.global.shape(),
            behind_reference: false,
        });
        let routines = self.routines.values().cloned().map(
            |Answered {
                 ir,
                 context,
                 result,
             }| Routine {
                body: ir::decode(ir).expect(MISMATCH),
                context,
                result,
            },
        );
        let mut program = Program {
            inputs: inputs.into_iter().chain(globals).collect(),
            context: self.region.context.clone(),
            impls: self.impls.clone(),
            routines: routines.collect(),
            stand_ins: crate::typing::stand_ins::stand_ins(),
            region,
        };
        if program.prints() {
            program.inputs.push(Input {
                name: "the printed output".to_owned(),
                shape: Shape::Slice(Ty::Scalar(Scalar::U8)),
                behind_reference: false,
            });
        }
        program
    }
}
