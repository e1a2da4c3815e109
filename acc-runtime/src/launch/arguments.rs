//! The host data of one launch: reads its parameters, and stores its results.

use super::Input;
use super::capture::Redirect;
use super::kernel::Translation;
use super::packed::Packed;
use crate::device::{Edition, Instance, Plan};
use crate::global::LockedGlobal;
use crate::reflect::{ByteSpan, Column, Geometry};
use crate::residency::{Bindings, Bytes, Home, HostArray, Mirror, Snapshot};
use crate::site::Site;
use acc_kernels::facts::Footprint;
use acc_kernels::typed::{Constant, Kernel, ParamSource, Shape, Spot};
use smallvec::SmallVec;
use std::cell::OnceCell;
use std::ops::Range;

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
    /// The addresses of the column's values, if those stay on the device.
    rows: Option<&'a [Range<usize>]>,
    /// What the kernel may write of a column that does not.
    to_scatter: Range<usize>,
    snapshot: OnceCell<Option<Snapshot>>,
    /// Tells the user's own Rust to read the snapshot.
    redirect: Option<&'a Redirect>,
}

pub(super) struct Arguments<'a> {
    each: SmallVec<[Argument<'a>; 8]>,
    translation: &'a Translation,
}

impl<'a> Argument<'a> {
    pub(super) fn len(&self) -> usize {
        self.span.bytes
    }

    pub(super) fn is_dense(&self) -> bool {
        self.span.dense
    }

    /// Makes `footprint` current on the device, and gives the address of byte 0 there.
    ///
    /// # Safety
    /// As for [`Bindings::bind`].
    #[inline]
    pub(super) unsafe fn bind<'s>(
        &'s self,
        bindings: &mut Bindings<'s>,
        footprint: &Footprint,
    ) -> u64 {
        let whole = self.whole();
        // On the CPU, the bytes of a copy that was not made only trace.
        let copy = HostArray {
            address: self.packed.as_ref().map_or(whole.address, Packed::address),
            home: Home::UNTRACKED,
            owner: None,
            ..whole
        };
        // SAFETY: the caller vouches for the argument, which owns its copies.
        unsafe {
            match (self.column, &self.rows) {
                (None, _) if self.span.dense => bindings.bind(whole, footprint),
                (_, Some(rows)) => bindings.bind_rows(whole, rows, footprint),
                (Some(table), _) if table.runs().is_empty() && !footprint.touched.is_empty() => {
                    bindings.bind_table(whole, self.bytes())
                }
                _ => bindings.bind(copy, footprint),
            }
        }
    }

    /// Makes the host's values current, for code that reads them and, if `writes`, changes them.
    #[inline]
    fn use_on_host(&self, writes: bool) {
        let (whole, site) = (self.whole(), self.site);
        match self.column {
            Some(column) => whole.use_parts_on_host(
                || column.rows().iter().cloned().map(Bytes::run),
                writes,
                site,
            ),
            None if self.span.dense => whole.use_on_host(writes, site),
            None => whole.use_parts_on_host(
                || [Bytes::of_view(&self.span, self.geometry)],
                writes,
                site,
            ),
        }
    }

    /// Finds the column's rows on the device, or else gathers what the kernel touches of them.
    fn prepare_column(&mut self, column: &'a Column<'a>, footprint: &Footprint, on_host: bool) {
        if footprint.touched.is_empty() {
            return;
        }
        let rows = (self.home.is_linked() && column.is_all_rows()).then(|| column.rows());
        self.rows = rows.filter(|rows| self.whole().keeps_rows(rows));
        if self.rows.is_none() {
            self.use_on_host(!footprint.written.is_empty());
            self.to_scatter = footprint.written.clone();
            if !on_host {
                // SAFETY: the runs are borrowed for the launch.
                unsafe { column.gather(&footprint.touched) };
            }
        }
    }

    /// Where the current values may be read.
    #[inline]
    fn readable(&self) -> *mut u8 {
        let snapshot = self.snapshot.get_or_init(|| {
            self.column
                .is_none()
                .then(|| self.whole().snapshot(self.site))?
        });
        snapshot.as_ref().map_or_else(
            || {
                self.use_on_host(false);
                self.span.address
            },
            Snapshot::address,
        )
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
            home,
            owner,
        }
    }

    /// Tells whether these bytes of a plain array change, if they are current on the device.
    pub(super) fn edition(&self, bytes: &std::ops::Range<usize>) -> Option<Edition> {
        self.column.is_none().then(|| self.whole().edition(bytes))?
    }

    /// The current contents of a dense argument.
    pub(super) fn bytes(&self) -> &[u8] {
        assert!(self.span.dense, "a view with gaps is no run of bytes");
        let address = self.readable();
        // SAFETY: the runs are borrowed for the launch.
        self.column
            .inspect(|it| unsafe { it.gather(&(0..self.len())) });
        // SAFETY: the span is borrowed for the launch. Padding is only ever copied or compared.
        unsafe { std::slice::from_raw_parts(address, self.span.bytes) }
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
                rows: None,
                to_scatter: 0..0,
                snapshot: OnceCell::new(),
                redirect: None,
            }
        };
        for it in captures {
            each.push(Argument {
                column: it.column,
                redirect: it.redirect,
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
                rows: None,
                to_scatter: 0..0,
                snapshot: OnceCell::new(),
                redirect: None,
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
        self.each.iter().any(|it| it.whole().is_linked())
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
                && (argument.column.is_some() || !argument.whole().is_resident());
            room -= if inline { size } else { 0 };
            (argument, inline)
        })
    }

    /// Readies the host's side of what does not go through the bindings.
    pub(super) fn prepare(&mut self, plan: &Plan, params: &[u128], on_host: bool) {
        let kernel = &plan.instance.kernel;
        for result in &kernel.results {
            let argument = &self.each[result.input.index()];
            argument.use_on_host(true);
        }
        for (number, buffer) in kernel.buffers.iter().enumerate() {
            let argument = &mut self.each[buffer.input.index()];
            if let Some(column) = argument.column {
                let footprint = plan.facts.footprint(number, params, argument.len());
                argument.prepare_column(column, &footprint, on_host);
            }
            if buffer.outlet.is_some() {
                argument.use_on_host(true);
            } else if !argument.span.dense {
                argument.use_on_host(self.translation.writes(buffer.input.index()));
                // SAFETY: the span and the geometry are those of a view that the launch borrows.
                argument.packed =
                    (!on_host).then(|| unsafe { Packed::gather(argument.span, argument.geometry) });
            }
        }
    }

    /// Stores what a device with its own memory has made.
    pub(super) fn deliver(&self, plan: &Plan, results: &[u128]) {
        let kernel = &plan.instance.kernel;
        for (position, argument) in self.each.iter().enumerate() {
            if let Some(column) = argument.column {
                // SAFETY: `fill` checked that what is written is borrowed mutably.
                unsafe { column.scatter(&argument.to_scatter) };
            }
            if let (Some(packed), true) = (&argument.packed, self.translation.writes(position)) {
                // SAFETY: `fill` checked that the view is borrowed mutably.
                unsafe { packed.scatter(argument.span, argument.geometry) };
            }
        }
        let mut results = results.iter();
        for outputs in kernel.results.chunk_by(|a, b| a.input == b.input) {
            let argument = &self.each[outputs[0].input.index()];
            argument.use_on_host(true);
            let scalars = outputs.iter().zip(&mut results).map(|(output, &bits)| {
                let ty = kernel.registers[output.register.index()].ty;
                (output.spot, Constant { ty, bits })
            });
            Spot::store(scalars, |offset, bytes| {
                assert!(
                    offset + bytes.len() <= argument.len(),
                    "a result lies outside its variable"
                );
                // SAFETY: the bytes lie in a value that `fill` checked is borrowed mutably.
                unsafe {
                    argument
                        .span
                        .address
                        .add(offset)
                        .copy_from(bytes.as_ptr(), bytes.len())
                };
            });
        }
    }

    /// Makes everything current on the host, for code that runs there outside any plan.
    pub(super) fn use_on_host(&self) {
        for argument in &self.each {
            match argument
                .redirect
                .filter(|_| !argument.writable && argument.span.dense)
            {
                Some(redirect) => redirect.to(argument.span.address, argument.readable()),
                None => argument.use_on_host(argument.writable),
            }
        }
    }
}
