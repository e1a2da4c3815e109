//! The directives of `acc-rs`. Use them through that crate, which documents them.
#![forbid(unsafe_code)]
#![allow(
    missing_docs,
    reason = "the facade documents each macro where it exports it"
)]

mod conditions;
mod construct;
mod cpu;
mod derive;
mod directive;
mod errors;
mod fragments;
#[cfg(test)]
mod fuzz;
mod host;
mod imports;
mod item;
mod known;
mod lower;
mod names;
mod nesting;
mod routine;
mod scope;
mod stand_ins;
mod tagged;
mod tokens;
mod typing;

use directive::Kind;
use fragments::parenthesised;
use proc_macro::TokenStream;

macro_rules! attributes {
    ($($name:ident => $kind:ident),*) => {$(
        #[proc_macro_attribute]
        pub fn $name(clauses: TokenStream, item: TokenStream) -> TokenStream {
            item::expand(Kind::$kind, clauses.into(), item.into()).into()
        }
    )*};
}

attributes!(offload => Offload, routine => Routine, parallel_loop => ParallelLoop,
    parallel => Parallel, serial => Serial, kernels => Kernels, for_loop => ForLoop,
    atomic => Atomic, data => Data, host_data => HostData);

macro_rules! data_statements {
    ($($name:ident => $kind:ident),*) => {$(
        #[proc_macro]
        pub fn $name(clauses: TokenStream) -> TokenStream {
            host::data_statement(Kind::$kind, parenthesised(clauses.into())).into()
        }
    )*};
}

data_statements!(update => Update, enter_data => EnterData, exit_data => ExitData);

#[proc_macro]
pub fn wait(queues: TokenStream) -> TokenStream {
    host::wait(parenthesised(queues.into())).into()
}

#[proc_macro]
pub fn stand_ins(items: TokenStream) -> TokenStream {
    stand_ins::expand(items.into()).into()
}

#[proc_macro]
pub fn cache(parts: TokenStream) -> TokenStream {
    directive::cache_statement(parenthesised(parts.into())).into()
}

#[proc_macro_attribute]
pub fn declare(clauses: TokenStream, item: TokenStream) -> TokenStream {
    host::declare(clauses.into(), parenthesised(item.into())).into()
}

#[proc_macro_derive(DeviceType)]
pub fn device_type(item: TokenStream) -> TokenStream {
    derived(derive::Derive::DeviceType, item)
}

#[proc_macro_derive(DeviceData)]
pub fn device_data(item: TokenStream) -> TokenStream {
    derived(derive::Derive::DeviceData, item)
}

fn derived(derive: derive::Derive, item: TokenStream) -> TokenStream {
    let input = syn::parse_macro_input!(item as syn::DeriveInput);
    let mut errors = errors::Errors::default();
    let mut output = derive::expand(derive, &input, &mut errors);
    output.extend(errors.into_tokens());
    output.into()
}
