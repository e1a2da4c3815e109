//! What the library's methods do to the elements of an array.
//!
//! A name here is only a guess. Generated code asks rustc what the receiver is, and whether method
//! lookup finds anything before it comes to the library's method. Any other call may do anything.

use super::emit::Runtime;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use std::collections::BTreeSet;
use syn::Ident;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// It needs no element.
    Shape,
    Read,
    Reorder,
    /// It gives one view of some of the elements.
    View,
    /// It gives all of them in another form, or in parts.
    Parts,
    /// It gives some of them in an `Option`.
    Optional,
    /// It iterates over references to them.
    Items,
    Fill,
    Copy,
    CloneFrom,
}

/// The families of types, by their initials: slice, `Vec`, fixed array, `ndarray`, matrix and number;
/// and `Option`s, of any value or of a pointer.
#[derive(Clone, Copy)]
struct Families(&'static str);

/// For each effect: who has the methods, who has them before any deref, and each name with a `'`
/// for each argument.
const TABLE: &[(Effect, &str, &str, &str)] = &[
    (Effect::Shape, "SVFNM", "VN", "len is_empty"),
    (Effect::Shape, "NM", "N", "shape nrows ncols is_square"),
    (Effect::Shape, "V", "V", "capacity"),
    (
        Effect::Shape,
        "N",
        "N",
        "dim raw_dim ndim len_of' strides is_standard_layout",
    ),
    (Effect::Read, "SVFN", "", "to_vec to_owned get' windows'"),
    (Effect::Read, "VFN", "", "clone as_ptr"),
    (
        Effect::Read,
        "SVF",
        "",
        "contains' starts_with' ends_with' is_sorted \
        binary_search' binary_search_by' partition_point' rchunks' concat repeat' as_flattened",
    ),
    (
        Effect::Read,
        "N",
        "",
        "rows columns lanes' diag indexed_iter sum \
        sum_axis' mean product fold'' map' mapv' dot' for_each' as_slice_memory_order",
    ),
    (
        Effect::Read,
        "#",
        "",
        "abs sqrt powi' powf' exp ln sin cos max' min' is_nan is_finite to_bits",
    ),
    (
        Effect::Reorder,
        "SVF",
        "",
        "swap'' reverse rotate_left' rotate_right'",
    ),
    (
        Effect::View,
        "N",
        "",
        "slice' slice_mut' row' row_mut' column' column_mut' index_axis'' index_axis_mut''",
    ),
    (
        Effect::Parts,
        "N",
        "",
        "view view_mut t outer_iter outer_iter_mut axis_iter' axis_iter_mut'",
    ),
    (
        Effect::Optional,
        "SVFN",
        "",
        "first first_mut last last_mut",
    ),
    (
        Effect::Optional,
        "SVF",
        "",
        "split_first split_first_mut split_last split_last_mut",
    ),
    (Effect::Optional, "OP", "OP", "as_ref as_mut"),
    (Effect::Optional, "P", "P", "as_deref as_deref_mut"),
    (Effect::Parts, "VFNM", "VF", "as_slice"),
    (Effect::Parts, "VFM", "VF", "as_mut_slice"),
    (
        Effect::View,
        "N",
        "",
        "slice_axis'' slice_axis_mut'' multi_slice_mut' diag_mut",
    ),
    (Effect::Parts, "N", "N", "as_slice_mut"),
    (
        Effect::Parts,
        "SVF",
        "",
        "split_at' split_at_mut' chunks' chunks_mut' chunks_exact' chunks_exact_mut'",
    ),
    (Effect::Items, "SVFNM", "", "iter iter_mut"),
    (Effect::Fill, "SVFNM", "", "fill'"),
    (Effect::Copy, "SVF", "", "copy_from_slice'"),
    (Effect::CloneFrom, "SVF", "", "clone_from_slice'"),
    (Effect::CloneFrom, "VF", "VF", "clone_from'"),
    (Effect::CloneFrom, "N", "", "assign'"),
];

/// A method of the library that a call may mean.
#[derive(Clone, Copy)]
pub struct Known {
    pub effect: Effect,
    name: &'static str,
    arguments: usize,
    has: Families,
    inherent: Families,
}

impl Known {
    pub fn of(call: &syn::ExprMethodCall) -> Option<Self> {
        let called = call.method.to_string();
        TABLE.iter().find_map(|&(effect, has, inherent, names)| {
            let entry = names
                .split_whitespace()
                .find(|it| it.trim_end_matches('\'') == called)?;
            (entry.len() == called.len() + call.args.len()).then(|| Self {
                effect,
                name: &entry[..called.len()],
                arguments: call.args.len(),
                has: Families(has),
                inherent: Families(inherent),
            })
        })
    }

    /// Whether the library has a method of this name that takes arguments.
    pub fn takes_arguments(name: &Ident) -> bool {
        let mut entries = TABLE
            .iter()
            .flat_map(|(.., names)| names.split_whitespace());
        entries.any(|it| it.ends_with('\'') && name == it.trim_end_matches('\''))
    }

    /// The families on which no other method can be meant.
    pub fn inherent(self) -> impl ToTokens {
        self.inherent
    }

    /// Whether what it gives may be written through.
    pub fn is_mutable(self) -> bool {
        self.name.split('_').any(|word| word == "mut")
    }

    /// Whether it leaves the elements as they are.
    pub fn only_reads(self) -> bool {
        use Effect::{Items, Optional, Parts, Read, Shape, View};
        matches!(self.effect, Shape | Read | View | Parts | Optional | Items) && !self.is_mutable()
    }

    /// Whether a slice has it, so that on a slice no other method can be meant.
    pub fn is_of_slices(self) -> bool {
        self.has.0.contains('S')
    }

    /// Whether it looks into an `Option`.
    pub fn is_of_options(self) -> bool {
        self.has.0.contains('P')
    }

    /// Whether lookup finds a method of this name on the container that `inspect` leads to. One that
    /// takes `&self` can only read, so for a read that does not count.
    pub fn is_found(self, inspect: &Ident, decoys: &mut Decoys) -> TokenStream {
        if self.has.0 == self.inherent.0 {
            return quote!(false);
        }
        decoys
            .methods
            .insert((self.name.to_owned(), self.arguments));
        let (name, arguments) = (
            format_ident!("{}", self.name),
            (0..self.arguments).map(|_| quote!(#Runtime::any())),
        );
        let call = quote!(|it| { it }.#name(#(#arguments),*));
        let shared = (self.effect != Effect::Read).then(|| quote!(#inspect.finds_shared(#call) ||));
        quote!({ #[allow(unused_imports)] use __acc_decoys::Decoys as _; #shared #inspect.finds_exclusive(#call) })
    }

    /// Whether the call on the `Use` in `it` is the library's.
    pub fn is_confirmed(self, it: &Ident, found: &Ident) -> TokenStream {
        let Self { has, inherent, .. } = self;
        quote!(#it.is_library(#has, #inherent, #found))
    }
}

impl ToTokens for Families {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let names = self.0.chars().map(|initial| match initial {
            'S' => quote!(Slice),
            'V' => quote!(Vec),
            'F' => quote!(Fixed),
            'N' => quote!(Strided),
            'M' => quote!(Matrix),
            'O' => quote!(Optional),
            'P' => quote!(OptionalPointer),
            _ => quote!(Float),
        });
        let families = names.map(|name| quote!(#Runtime::Family::#name));
        tokens.extend(quote!(&[#(#families),*]));
    }
}

/// The methods that a function asks about. Each has a decoy, which lookup comes to just before it
/// would follow the container's `Deref`.
#[derive(Default)]
pub struct Decoys {
    methods: BTreeSet<(String, usize)>,
    /// The accessors whose markers it asks for, and the names that it asks about for them.
    markers: BTreeSet<String>,
    accessors: BTreeSet<String>,
}

impl Decoys {
    pub fn add_accessor(&mut self, marker: &str, name: &str) {
        self.markers.insert(marker.to_owned());
        self.accessors.insert(name.to_owned());
        self.methods.insert((name.to_owned(), 0));
    }
}

impl ToTokens for Decoys {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let absent = quote!(-> #Runtime::Absent { #Runtime::Absent });
        let methods = self.methods.iter().map(|(name, arguments)| {
            let (name, arguments) = (
                format_ident!("{name}"),
                (0..*arguments).map(|_| quote!(_: ())),
            );
            quote!(fn #name(&mut self, #(#arguments),*) #absent)
        });
        let markers = self.markers.iter().map(|name| super::accessors::marker_of(name)).map(|marker| {
            quote!(fn #marker(&mut self) -> #Runtime::Accessor<Unmarked, Unmarked, Unmarked> { #Runtime::Accessor::new(false) })
        });
        // What is unmarked has each name as its own, so that no blanket `impl` is found instead.
        let names = Vec::from_iter(self.accessors.iter().map(|name| format_ident!("{name}")));
        let unmarked = (!names.is_empty()).then(|| {
            quote! {
                pub struct Unmarked;
                impl Unmarked { #(pub fn #names(self) #absent)* }
                pub trait ByValue: ::core::marker::Sized { #(fn #names(self) #absent)* }
                impl<T> ByValue for T {}
            }
        });
        let allow = crate::tokens::allow_all();
        tokens.extend((!self.methods.is_empty()).then(|| {
            quote! {
                #allow
                mod __acc_decoys {
                    pub trait Decoys { #(#methods)* #(#markers)* }
                    impl<T: ?::core::marker::Sized> Decoys for &T {}
                    impl<T: ?::core::marker::Sized> Decoys for &mut T {}
                    #unmarked
                }
            }
        }));
    }
}
