//! Valid values of the user's types, on which a call can be made.

use super::seen::{self, Seen};
use crate::mutex::lock;
use acc_kernels::typed::{Constant, Niche, Scalar, Ty};
use std::alloc::{self, Layout};
use std::any::{TypeId, type_name};
use std::cell::RefCell;
use std::cmp::Ordering;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::MaybeUninit;

/// The arguments of one call, and what it gave.
#[derive(Default)]
pub struct Samples {
    /// With a trial, plain data is drawn at random. Without, any value will do.
    trial: Option<Trial>,
    /// The numbers of each value that was drawn, in the order in which a derive compares them.
    drawn: Vec<Vec<Number>>,
    /// The callee is surely a routine, which will not look at its arguments.
    is_unread: bool,
    /// The bytes of the result.
    pub(crate) observed: Option<Vec<u8>>,
}

/// How two values are drawn. Comparisons go wrong on values that nearly agree.
#[derive(Clone, Copy, Hash)]
pub(crate) struct Trial {
    pub(crate) seed: usize,
    /// The second value has the numbers of the first before this one.
    pub(crate) differs_at: usize,
    pub(crate) reach: Reach,
}

/// Which numbers are drawn.
#[derive(Clone, Copy, Hash, PartialEq)]
pub(crate) enum Reach {
    /// One, two and three, on which arithmetic does not round.
    Exact,
    Ordinary,
    /// Infinities, NaNs and extremes take part.
    Wild,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Number {
    Signed(i128),
    Unsigned(u128),
    Float(f64),
}

/// Some `T`.
pub(crate) fn any<T>() -> Option<T> {
    Samples::default().take()
}

/// Some `T`, which may be a slice.
pub(crate) fn any_boxed<T: ?Sized>() -> Option<Box<T>> {
    // A type may hold a pointer to itself.
    thread_local!(static OPEN: RefCell<Vec<TypeId>> = const { RefCell::new(Vec::new()) });
    if OPEN.with_borrow(|open| open.contains(&typeid::of::<T>())) {
        return None;
    }
    OPEN.with_borrow_mut(|open| open.push(typeid::of::<T>()));
    let boxed = Samples::default().take_boxed();
    OPEN.with_borrow_mut(Vec::pop);
    boxed
}

impl Samples {
    pub(crate) fn unread() -> Self {
        Self {
            is_unread: true,
            ..Self::default()
        }
    }

    pub(crate) fn of_trial(trial: Trial) -> Self {
        Self {
            trial: Some(trial),
            ..Self::default()
        }
    }

    /// How the first two values compare number by number.
    pub(crate) fn order(&self) -> Option<Ordering> {
        self.drawn.first()?.partial_cmp(self.drawn.get(1)?)
    }

    /// How many numbers the first value has.
    pub(crate) fn numbers(&self) -> usize {
        self.drawn.first().map_or(0, Vec::len)
    }

    pub(crate) fn take<T>(&mut self) -> Option<T> {
        let mut room = MaybeUninit::<T>::uninit();
        let is_code = || {
            type_name::<T>().ends_with("{{closure}}")
                || lock(&seen::FUNCTIONS).contains(&typeid::of::<T>())
        };
        // SAFETY: the room is a `T`'s. A closure or a function that has no bytes needs none written.
        unsafe {
            if size_of::<T>() > 0 || !is_code() {
                self.write(typeid::of::<T>(), room.as_mut_ptr().cast())?;
            }
            Some(room.assume_init())
        }
    }

    pub(crate) fn take_boxed<T: ?Sized>(&mut self) -> Option<Box<T>> {
        let pointer: *mut T = match size_of::<*mut T>() == size_of::<*mut u8>() {
            // SAFETY: a thin pointer is its address.
            true => unsafe { std::mem::transmute_copy(&self.allocate(typeid::of::<T>())?) },
            false => self.take::<&mut T>()?,
        };
        // SAFETY: it is a new allocation with the layout of `T`, or an empty slice.
        Some(unsafe { Box::from_raw(pointer) })
    }

    fn allocate(&mut self, id: TypeId) -> Option<*mut u8> {
        let layout = match seen::find(id)? {
            Seen::Value { layout, .. } => layout,
            Seen::Reference(_) => Layout::new::<*const u8>(),
        };
        // SAFETY: the layout has a size, and the room is for a value of the type.
        unsafe {
            let room = match layout.size() {
                0 => std::ptr::without_provenance_mut(layout.align()),
                _ => std::ptr::NonNull::new(alloc::alloc(layout))?.as_ptr(),
            };
            self.write(id, room).or(self.is_unread.then_some(()))?;
            Some(room)
        }
    }

    /// # Safety
    /// `to` has room for a value of the type `id`.
    unsafe fn write(&mut self, id: TypeId, to: *mut u8) -> Option<()> {
        let sample = match seen::find(id)? {
            Seen::Value { sample, .. } => sample,
            Seen::Reference(target) => {
                let address = self.allocate(target)?;
                // SAFETY: the room is a thin reference's.
                unsafe { to.cast::<*mut u8>().write(address) };
                return Some(());
            }
        };
        let ty = seen::plain(id);
        // Zero would make a division panic.
        if self.trial.is_none() && !matches!(ty, Some(Ty::Scalar(_))) {
            // SAFETY: the caller's promise.
            return unsafe { sample(to) };
        }
        let ty = ty?;
        let mut bytes = vec![0; ty.size()];
        self.drawn.push(Vec::new());
        self.draw(&ty, &mut bytes)?;
        // SAFETY: the bytes are those of a value of the type.
        unsafe { to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Some(())
    }

    /// Writes a value of `ty` at the start of `to`, which is zeros.
    fn draw(&mut self, ty: &Ty, to: &mut [u8]) -> Option<()> {
        match ty {
            Ty::Scalar(scalar) => {
                let bits = self
                    .trial
                    .map_or_else(|| small(*scalar, 2), |trial| self.bits(trial, *scalar));
                self.put(Constant { ty: *scalar, bits }, to);
            }
            Ty::Char => {
                let bits = self.choose(0x7f) as u128;
                self.put(
                    Constant {
                        ty: Scalar::U32,
                        bits,
                    },
                    to,
                );
            }
            Ty::Enum(storage, identity) => {
                let all = seen::discriminants(*identity)?;
                let bits = *all.get(self.choose(all.len()))? as u128;
                self.put(Constant { ty: *storage, bits }, to);
            }
            Ty::Record(record) => {
                for field in &record.fields {
                    self.draw(&field.ty, &mut to[field.offset..])?;
                }
            }
            Ty::Array(element, len) => {
                for position in 0..*len {
                    self.draw(element, &mut to[position * element.size()..])?;
                }
            }
            Ty::Optional(optional) => {
                match (self.variant(2), optional.payload_offset, optional.niche) {
                    (0, _, Some(Niche { offset, none })) => store(none, &mut to[offset..]),
                    (0, Some(_), _) => {}
                    (_, Some(offset), _) => {
                        to[0] = 1;
                        self.draw(&optional.payload, &mut to[offset..])?;
                    }
                    (_, None, niche) => niche.and_then(|_| self.draw(&optional.payload, to))?,
                }
            }
            Ty::Variants(sum) => {
                let variant = sum.variants.get(self.variant(sum.variants.len()))?;
                self.draw(&Ty::Record(variant.fields.clone()), to)?;
                if let Some(code) = variant.code {
                    store(code, &mut to[sum.tag?..]);
                }
            }
            _ => return None,
        }
        Some(())
    }

    fn put(&mut self, constant: Constant, to: &mut [u8]) {
        store(constant, to);
        let Constant { ty, bits } = constant;
        let unused = 128 - 8 * ty.size();
        self.note(match ty {
            Scalar::F32 => Number::Float(f32::from_bits(bits as u32).into()),
            Scalar::F64 => Number::Float(f64::from_bits(bits as u64)),
            _ if ty.is_signed() => Number::Signed((bits << unused) as i128 >> unused),
            _ => Number::Unsigned(bits << unused >> unused),
        });
    }

    fn note(&mut self, number: Number) {
        self.drawn
            .last_mut()
            .into_iter()
            .for_each(|it| it.push(number));
    }

    fn variant(&mut self, count: usize) -> usize {
        let chosen = self.choose(count);
        self.note(Number::Unsigned(chosen as u128));
        chosen
    }

    fn choose(&self, count: usize) -> usize {
        let random = self.trial.map_or(0, |trial| match self.random(trial) {
            (random, true) => random + 1,
            (random, false) => random,
        });
        (random % count.max(1) as u64) as usize
    }

    /// The bits for the next number, and whether it is to be a close neighbour of what they give.
    fn random(&self, trial: Trial) -> (u64, bool) {
        let position = self.drawn.last().map_or(0, Vec::len);
        let differs = self.drawn.len() > 1 && position >= trial.differs_at;
        let is_neighbour = differs && position == trial.differs_at && trial.seed.is_multiple_of(3);
        let is_new = differs
            && !is_neighbour
            && (position == trial.differs_at || trial.seed.is_multiple_of(2));
        let mut hasher = DefaultHasher::new();
        (trial, position, is_new).hash(&mut hasher);
        (hasher.finish() >> 1, is_neighbour)
    }

    fn bits(&self, trial: Trial, ty: Scalar) -> u128 {
        const WILD: [f64; 6] = [
            f64::NAN,
            f64::INFINITY,
            f64::NEG_INFINITY,
            -0.0,
            1e-30,
            1e30,
        ];
        let (random, is_neighbour) = self.random(trial);
        if trial.reach == Reach::Exact {
            return small(ty, 1 + (random % 3) as u8);
        }
        let (kind, random) = (
            random % (2 + u64::from(trial.reach == Reach::Wild)),
            random >> 2,
        );
        let whole = [random % 4, random % 100, random][kind as usize];
        let sign = if random & 1 << 20 == 0 { 1 } else { -1 };
        let real = match kind {
            2 => WILD[random as usize % WILD.len()],
            _ => f64::from(sign) * whole as f64 * [0.5, 0.37][kind as usize],
        };
        let bits = match ty {
            Scalar::Bool => return (u128::from(random) + u128::from(is_neighbour)) % 2,
            Scalar::F32 => (real as f32).to_bits().into(),
            Scalar::F64 => real.to_bits().into(),
            _ if ty.is_signed() => (i128::from(whole) * i128::from(sign)) as u128,
            _ => whole.into(),
        };
        bits.wrapping_add(is_neighbour.into())
    }
}

fn small(ty: Scalar, number: u8) -> u128 {
    match ty {
        Scalar::Bool => (number > 1).into(),
        Scalar::F32 => f32::from(number).to_bits().into(),
        Scalar::F64 => f64::from(number).to_bits().into(),
        _ => number.into(),
    }
}

fn store(Constant { ty, bits }: Constant, to: &mut [u8]) {
    to[..ty.size()].copy_from_slice(&bits.to_le_bytes()[..ty.size()]);
}
