//! The host data of one launch: reads its parameters, and stores its results.

use super::Input;
use super::kernel::Translation;
use super::packed::Packed;
use crate::device::{Instance, Plan};
use crate::global::LockedGlobal;
use crate::reflect::{ByteSpan, Column, Geometry};
use crate::residency::{Home, HostArray, Mirror};
use crate::site::Site;
use acc_kernels::typed::{Kernel, ParamSource, Shape};
use smallvec::SmallVec;

/// The most bytes of read-only values that travel with one kernel's parameters.
const INLINE_BYTES: usize = 2048;

/// A capture or a global.
pub(super) struct Argument<'a> {
    name: &'a str,
    span: ByteSpan,
    geometry: &'a Geometry,
    home: Home<'a>,
    owner: Option<&'a Mirror>,
    writable: bool,
    is_value: bool,
    site: Site,
    /// The elements of a view with gaps, side by side.
    packed: Option<Packed>,
    /// The span is this column's dense copy.
    column: Option<&'a Column<'a>>,
}

pub(super) struct Arguments<'a> {
    each: SmallVec<[Argument<'a>; 8]>,
    translation: &'a Translation,
}

impl Argument<'_> {
    pub(super) fn len(&self) -> usize {
        self.span.bytes
    }

    pub(super) fn is_dense(&self) -> bool {
        self.span.dense
    }

    /// The bytes that the device works on. On the CPU, those of a view with gaps only trace.
    pub(super) fn array(&self) -> HostArray<'_> {
        let whole = self.whole();
        match &self.packed {
            _ if self.span.dense => whole,
            packed => HostArray {
                address: packed.as_ref().map_or(whole.address, Packed::address),
                home: Home::UNTRACKED,
                owner: None,
                ..whole
            },
        }
    }

    fn whole(&self) -> HostArray<'_> {
        let Self {
            name,
            span,
            home,
            owner,
            ..
        } = *self;
        HostArray {
            name,
            address: span.address,
            bytes: span.bytes,
            geometry: self.geometry,
            home,
            owner,
        }
    }

    /// The current contents of a dense argument.
    pub(super) fn bytes(&self) -> &[u8] {
        assert!(self.span.dense, "a view with gaps is no run of bytes");
        self.whole().use_on_host(false, self.site);
        // SAFETY: the runs are borrowed for the launch.
        self.column
            .inspect(|it| unsafe { it.gather(&(0..self.len())) });
        // SAFETY: the span is borrowed for the launch. Padding is only ever copied or compared.
        unsafe { std::slice::from_raw_parts(self.span.address, self.span.bytes) }
    }

    /// As the device sees it.
    fn geometry(&self) -> Geometry {
        match self.span.dense {
            true => *self.geometry,
            false => Packed::geometry(self.geometry),
        }
    }
}

impl<'a> Arguments<'a> {
    /// Empty, for [`Self::fill`]: to return a full one would copy all of its room.
    #[inline(always)]
    pub(super) fn new(translation: &'a Translation) -> Self {
        let each = SmallVec::new();
        Self { each, translation }
    }

    #[inline(always)]
    pub(super) fn fill(
        &mut self,
        site: Site,
        captures: &'a [Input<'a>],
        globals: &'a [LockedGlobal],
    ) {
        let (each, translation) = (&mut self.each, self.translation);
        let argument = |position: usize, span, geometry, home, owner, writable: bool| {
            let input = &translation.inputs[position];
            let name = &*input.name;
            assert!(
                writable || !translation.writes(position),
                "acc: {site}: the kernel writes `{name}`, which is not borrowed mutably here\n\
                 help: declare it `mut`, or pass `&mut {name}`"
            );
            let is_value = matches!(input.shape, Shape::Value(_));
            Argument {
                name,
                span,
                geometry,
                home,
                owner,
                writable,
                is_value,
                site,
                packed: None,
                column: None,
            }
        };
        for it in captures {
            each.push(Argument {
                column: it.column,
                ..argument(
                    each.len(),
                    it.span,
                    &it.geometry,
                    it.home,
                    it.owner,
                    it.writable,
                )
            });
        }
        for it in globals {
            let (owner, writes) = (Some(it.mirror()), translation.writes(each.len()));
            each.push(argument(
                each.len(),
                it.span,
                &it.geometry,
                Home::UNTRACKED,
                owner,
                writes,
            ));
        }
    }

    /// Stands for the log, whose memory the launch makes.
    pub(super) fn add_log(&mut self, site: Site) {
        static NOTHING: std::sync::LazyLock<Geometry> = std::sync::LazyLock::new(Geometry::default);
        if let Some(input) = self.translation.inputs.get(self.each.len()) {
            self.each.push(Argument {
                column: None,
                name: &input.name,
                span: crate::reflect::Storage::span(&[0u8; 0][..]),
                geometry: &NOTHING,
                home: Home::UNTRACKED,
                owner: None,
                writable: true,
                is_value: false,
                site,
                packed: None,
            });
        }
    }

    /// The bytes of `buffer`, as a device would get them.
    pub(super) fn copy_of(&self, buffer: &acc_kernels::typed::Buffer) -> Vec<u8> {
        let argument = &self.each[buffer.input.index()];
        let span = argument.span;
        // SAFETY: the span and the geometry are those of a view that the launch borrows, and a CPU
        // device has nothing to download.
        unsafe {
            argument.column.inspect(|it| it.gather(&(0..span.bytes)));
            let packed = (!span.dense).then(|| Packed::gather(span, argument.geometry));
            let first = packed.as_ref().map_or(span.address, Packed::address);
            std::slice::from_raw_parts(first, span.bytes).to_vec()
        }
    }

    pub(super) fn any_resident(&self) -> bool {
        self.each.iter().any(|it| it.whole().is_resident())
    }

    /// The bits of each of the kernel's parameters.
    #[inline(always)]
    pub(super) fn params(&self, kernel: &Kernel, trips: &[usize]) -> SmallVec<[u128; 16]> {
        let bits = kernel.params.iter().map(|param| match param.source {
            ParamSource::Field(input, offset) => {
                let (mut bits, size) =
                    ([0; 16], kernel.registers[param.register.index()].ty.size());
                bits[..size]
                    .copy_from_slice(&self.each[input.index()].bytes()[offset..offset + size]);
                u128::from_le_bytes(bits)
            }
            ParamSource::Extent(input, axis) => {
                self.each[input.index()].geometry.extents[axis] as u128
            }
            ParamSource::Stride(input, axis) => {
                (self.each[input.index()].geometry().strides[axis] as u64).into()
            }
            ParamSource::Origin(input) => self.each[input.index()].geometry().origin as u128,
            ParamSource::Trips(level) => trips[level] as u128,
        });
        // `collect` would build it elsewhere, and copy all of its room.
        let mut params = SmallVec::new();
        bits.for_each(|bits| params.push(bits));
        params
    }

    /// Each of the kernel's buffers, and whether it travels with the parameters.
    pub(super) fn buffers<'s>(
        &'s self,
        instance: &Instance,
    ) -> impl Iterator<Item = (&'s Argument<'a>, bool)> {
        let mut room = INLINE_BYTES;
        let buffers = instance
            .kernel
            .buffers
            .iter()
            .zip(&instance.summary.buffers);
        buffers.map(move |(buffer, usage)| {
            let argument = &self.each[buffer.input.index()];
            let size = argument.len().next_multiple_of(16);
            let inline = argument.is_value
                && !usage.written
                && (1..=room).contains(&size)
                && !argument.whole().is_resident();
            room -= if inline { size } else { 0 };
            (argument, inline)
        })
    }

    /// Readies the host's side of what does not go through the bindings.
    pub(super) fn prepare(&mut self, plan: &Plan, on_host: bool) {
        let kernel = &plan.instance.kernel;
        for result in &kernel.results {
            let argument = &self.each[result.input.index()];
            argument.whole().use_on_host(true, argument.site);
        }
        for (buffer, footprint) in kernel.buffers.iter().zip(&plan.facts.footprints) {
            let argument = &mut self.each[buffer.input.index()];
            if let (Some(column), false) = (argument.column, on_host) {
                // SAFETY: the runs are borrowed for the launch.
                unsafe { column.gather(&footprint.touched) };
            }
            if buffer.outlet.is_some() {
                argument.whole().use_on_host(true, argument.site);
            } else if !argument.span.dense {
                argument
                    .whole()
                    .use_on_host(self.translation.writes(buffer.input.index()), argument.site);
                // SAFETY: the span and the geometry are those of a view that the launch borrows.
                argument.packed =
                    (!on_host).then(|| unsafe { Packed::gather(argument.span, argument.geometry) });
            }
        }
    }

    /// Stores what a device with its own memory has made.
    pub(super) fn deliver(&self, plan: &Plan, results: &[u128]) {
        let kernel = &plan.instance.kernel;
        for (buffer, footprint) in kernel.buffers.iter().zip(&plan.facts.footprints) {
            if let Some(column) = self.each[buffer.input.index()].column {
                // SAFETY: `fill` checked that what is written is borrowed mutably.
                unsafe { column.scatter(&footprint.written) };
            }
        }
        for (position, argument) in self.each.iter().enumerate() {
            if let (Some(packed), true) = (&argument.packed, self.translation.writes(position)) {
                // SAFETY: `fill` checked that the view is borrowed mutably.
                unsafe { packed.scatter(argument.span, argument.geometry) };
            }
        }
        for (result, bits) in kernel.results.iter().zip(results) {
            let (argument, size) = (
                &self.each[result.input.index()],
                kernel.registers[result.register.index()].ty.size(),
            );
            assert!(
                result.offset + size <= argument.len(),
                "a result lies outside its variable"
            );
            argument.whole().use_on_host(true, argument.site);
            // SAFETY: the bytes lie in a value that `fill` checked is borrowed mutably.
            unsafe {
                argument
                    .span
                    .address
                    .add(result.offset)
                    .copy_from(bits.to_le_bytes().as_ptr(), size)
            };
        }
    }

    /// Makes everything current on the host, for code that runs there outside any plan.
    pub(super) fn use_on_host(&self) {
        for argument in &self.each {
            argument
                .whole()
                .use_on_host(argument.writable, argument.site);
        }
    }
}
