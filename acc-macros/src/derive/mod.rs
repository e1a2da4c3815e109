//! `#[derive(acc::DeviceType)]` and `#[derive(acc::DeviceData)]`, which report how a struct or an
//! enum lies in memory.

mod enums;

use crate::errors::Errors;
use crate::lower::Extent;
use crate::tokens::{allow_all, generated_at, mentions};
use crate::typing;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Data, DeriveInput, Fields, Generics, Ident, Member, Type};

/// One of the two derives.
#[derive(Clone, Copy, PartialEq)]
pub enum Derive {
    DeviceType,
    DeviceData,
}

impl Derive {
    fn name(self) -> &'static str {
        match self {
            Self::DeviceType => "DeviceType",
            Self::DeviceData => "DeviceData",
        }
    }
}

pub fn expand(derive: Derive, input: &DeriveInput, errors: &mut Errors) -> TokenStream {
    let (name, what) = (&input.ident, derive.name());
    let mut is_plain = derive == Derive::DeviceType;
    if let Some(lifetime) = input.generics.lifetimes().next().filter(|_| is_plain) {
        let help = "derive `acc::DeviceData` instead";
        errors.report(lifetime, "a `DeviceType` cannot borrow", help);
        is_plain = false;
    }
    let reprs = input.attrs.iter().filter(|it| it.path().is_ident("repr"));
    if let Some(packed) = reprs
        .into_iter()
        .find(|it| mentions(it, |it| it == "packed"))
    {
        let help = "remove `packed`: a GPU reads only aligned fields";
        errors.report(packed, format!("a `{what}` cannot be `packed`"), help);
    }
    let private = quote!(::acc::__private);
    let (structure, sample) = match &input.data {
        Data::Struct(record) => (
            record_structure(name, record),
            sample(quote!(Self), &record.fields),
        ),
        Data::Enum(choice) => enums::describe(input, choice),
        Data::Union(union) => {
            let problem = format!("a `{what}` cannot be a union");
            errors.report(union.union_token, problem, "write a struct or an enum");
            (
                quote!(#private::typing::diverge()),
                quote!(#private::typing::diverge()),
            )
        }
    };
    let implement = |header: TokenStream, generics: Generics, body: TokenStream| {
        let ((parameters, arguments, bounds), allow) = (generics.split_for_impl(), allow_all());
        quote_spanned! {generated_at(name.span())=>
            #[automatically_derived]
            #allow
            unsafe impl #parameters #header for #name #arguments #bounds { #body }
        }
    };
    let kernel_type = quote!(#private::KernelType);
    let (identity, parts) = (
        typing::derive::identity(input),
        typing::derive::parts(field_types(input)),
    );
    let functions = |first: TokenStream| {
        quote! {
            fn structure() -> #private::Structure {
                use #private::field::Otherwise as _;
                #first
                #parts
                let __acc_identity = #identity;
                #private::Structure::once::<Self>(|| #structure)
            }

            fn sample() -> ::core::option::Option<Self> {
                use #private::field::Otherwise as _;
                #sample
            }
        }
    };
    let remembered = functions(quote!(#private::typing::remember::<Self>();));
    let fields = field_types(input).into_iter().map(about);
    let described = implement(
        kernel_type.clone(),
        bounded(input, &kernel_type),
        quote! {
            const IS_TREE: bool = {
                use #private::field::Otherwise as _;
                false #(|| #fields::IS_TREE)*
            };

            #remembered
        },
    );
    let data = implement(
        quote!(::acc::DeviceData),
        bounded(input, &kernel_type),
        quote!(),
    );
    let plain = is_plain.then(|| {
        let device_type = quote!(::acc::DeviceType);
        let mut generics = bounded(input, &device_type);
        // The binder keeps rustc from testing the bound here, with advice that does not fit.
        let predicate = syn::parse_quote!(for<'__acc> Self: Copy + Send + Sync + 'static);
        let checks = plain_fields(input, &generics);
        generics.make_where_clause().predicates.push(predicate);
        let plain = implement(device_type, generics, quote!());
        quote!(#plain #checks)
    });
    let (parameters, arguments, bounds) = input.generics.split_for_impl();
    // A generic routine need not know that its types are data.
    let composed = input.generics.type_params().next().map(|_| {
        let (functions, allow) = (functions(quote!()), allow_all());
        quote!(#allow impl #parameters #private::typing::Composed for #name #arguments #bounds { #functions })
    });
    quote! {
        #described
        #composed
        #data
        #plain
        #[automatically_derived]
        impl #parameters #private::typing::Derived for #name #arguments #bounds {}
    }
}

/// Requires the type to be `Copy`, and then each of its fields to be plain data.
fn plain_fields(input: &DeriveInput, generics: &Generics) -> TokenStream {
    let (name, allow) = (&input.ident, allow_all());
    let mut generics = generics.clone();
    if generics.type_params().next().is_some() {
        generics
            .make_where_clause()
            .predicates
            .push(syn::parse_quote!(Self: Copy));
    }
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let is_marker = |ty: &&Type| matches!(ty, Type::Path(it) if it.path.segments.iter().any(|it| it.ident == "PhantomData"));
    let held = field_types(input).into_iter().filter(|ty| !is_marker(ty));
    let fields = held.map(|ty| {
        let [first, last] = [ty.span(), Extent::of(ty).last];
        let function = quote_spanned!(first=> ::acc::__private::field::Of::<Self>::field::<#ty>);
        let field = quote_spanned!(last=> #function());
        quote_spanned!(first=> ::acc::bounds::PlainField::require(#field);)
    });
    let copyable = input.generics.type_params().next().is_none().then(
        || quote_spanned!(name.span()=> <#name #arguments as ::acc::bounds::Copyable>::require();),
    );
    quote! {
        #allow
        const _: () = {
            trait __AccFields {
                fn check();
            }
            impl #parameters __AccFields for #name #arguments #bounds {
                fn check() {
                    use ::acc::__private::field::Otherwise as _;
                    #copyable
                    #(#fields)*
                }
            }
        };
    }
}

fn field_types(input: &DeriveInput) -> Vec<&Type> {
    let fields: Vec<_> = match &input.data {
        Data::Struct(record) => record.fields.iter().collect(),
        Data::Enum(choice) => choice.variants.iter().flat_map(|it| &it.fields).collect(),
        Data::Union(_) => Vec::new(),
    };
    fields.into_iter().map(|field| &field.ty).collect()
}

/// The generics, with `bound` required of each type parameter, or associated type of one, whose
/// values the fields hold. So a marker or a closure needs no derive.
fn bounded(input: &DeriveInput, bound: &TokenStream) -> Generics {
    struct Held<'a>(Vec<&'a Ident>, Vec<&'a syn::TypePath>);
    impl<'a> Visit<'a> for Held<'a> {
        fn visit_type_path(&mut self, ty: &'a syn::TypePath) {
            let is_parameter = |name: &Ident| self.0.contains(&name);
            let names = || ty.path.segments.iter().map(|it| &it.ident);
            if names().next().is_some_and(is_parameter)
                || ty.qself.is_some() && mentions(ty, is_parameter)
            {
                self.1.push(ty);
            } else if names().all(|name| name != "PhantomData") {
                visit::visit_type_path(self, ty);
            }
        }

        fn visit_type_trait_object(&mut self, _: &'a syn::TypeTraitObject) {}

        fn visit_type_bare_fn(&mut self, _: &'a syn::TypeBareFn) {}
    }
    let is_function = |name: &Ident| name == "Fn" || name == "FnMut" || name == "FnOnce";
    let clauses = || {
        input
            .generics
            .where_clause
            .iter()
            .flat_map(|it| &it.predicates)
    };
    let data = input.generics.type_params().filter(|param| {
        let mut own = clauses().filter_map(|clause| match clause {
            syn::WherePredicate::Type(it) if mentions(&it.bounded_ty, |it| *it == param.ident) => {
                Some(&it.bounds)
            }
            _ => None,
        });
        !mentions(&param.bounds, is_function) && !own.any(|it| mentions(it, is_function))
    });
    let mut held = Held(data.map(|it| &it.ident).collect(), Vec::new());
    field_types(input)
        .into_iter()
        .for_each(|ty| held.visit_type(ty));
    let mut generics = input.generics.clone();
    let predicates = held
        .1
        .iter()
        .map(|ty| -> syn::WherePredicate { syn::parse_quote!(#ty: #bound) });
    generics.make_where_clause().predicates.extend(predicates);
    generics
}

/// The path from which the questions about `ty` are asked.
fn about(ty: impl quote::ToTokens) -> TokenStream {
    quote!(::acc::__private::field::Of::<#ty>)
}

fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(position) => position.index.to_string(),
    }
}

/// Some value of the struct or variant `path`, as an `Option`.
fn sample(path: TokenStream, fields: &Fields) -> TokenStream {
    let (members, values) = (fields.members(), fields.iter().map(|it| about(&it.ty)));
    let this = about(quote!(Self));
    quote!(match #this::DROPS {
        true => ::core::option::Option::None,
        false => (|| ::core::option::Option::Some(#path { #(#members: #values::sample()?),* }))(),
    })
}

fn record_kind(name: &Ident, private: &[TokenStream]) -> TokenStream {
    let name = name.unraw().to_string();
    quote!(::acc::__private::RecordKind::Struct { name: #name, identity: __acc_identity, private: &[#(#private),*] })
}

fn private_field((member, field): (Member, &syn::Field)) -> Option<TokenStream> {
    let steps = match &field.vis {
        syn::Visibility::Public(_) => return None,
        syn::Visibility::Restricted(it) => {
            Vec::from_iter(it.path.segments.iter().map(|it| it.ident.to_string()))
        }
        syn::Visibility::Inherited => Vec::new(),
    };
    let name = member_name(&member);
    Some(
        quote!(::acc::__private::PrivateField { name: #name, module: ::core::module_path!(), visible_in: &[#(#steps),*] }),
    )
}

fn record_structure(name: &Ident, record: &syn::DataStruct) -> TokenStream {
    let members = record
        .fields
        .members()
        .zip(&record.fields)
        .map(|(member, field)| {
            let (name, ty) = (member_name(&member), about(&field.ty));
            quote!((#name, ::core::mem::offset_of!(Self, #member), #ty::structure()))
        });
    let private = Vec::from_iter(
        record
            .fields
            .members()
            .zip(&record.fields)
            .filter_map(private_field),
    );
    let (kind, this) = (record_kind(name, &private), about(quote!(Self)));
    quote!(::acc::__private::Structure::record::<Self>(#kind, #this::DROPS, ::std::vec![#(#members),*]))
}
