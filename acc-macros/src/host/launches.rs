//! Gives each launch the homes of its captures, and checks them against the enclosing clauses.

use super::emit::{self, Intent, Runtime};
use super::variables::Place;
use super::walk::Walker;
use super::{Launch, LaunchCapture, globals};
use crate::directive::{DataClause, DefaultData, place_text};
use proc_macro2::TokenStream;
use quote::quote;

impl Walker<'_> {
    pub fn launch(&mut self, launch: &Launch) -> TokenStream {
        let mut before = globals::launch_checks(&launch.uses);
        for capture in &launch.captures {
            let place = self.place(&capture.place);
            if let Some(place) = place.as_ref().filter(|_| !capture.exempt) {
                self.check_copyin(place, capture);
                before.extend(self.apply_default(launch, place, capture));
            }
            before.extend(self.bind_home(launch, place.as_ref(), capture));
        }
        let code = &launch.code;
        quote!({ #before #code })
    }

    fn bind_home(
        &mut self,
        launch: &Launch,
        place: Option<&Place>,
        capture: &LaunchCapture,
    ) -> TokenStream {
        let home = &capture.home;
        let Some((place, links)) =
            place.and_then(|it| Some((it, self.verified_links(&it.variable)?)))
        else {
            if let Some(place) = place {
                self.hook(place, Intent::Write, launch.span);
            }
            return quote!(let #home = #Runtime::Home::UNTRACKED;);
        };
        let (found, path) = (self.fresh("found"), &place.path);
        quote! {
            let #found = #links.find(#path);
            let #home = #found.home();
        }
    }

    fn check_copyin(&mut self, place: &Place, capture: &LaunchCapture) {
        let items =
            || (self.clauses.iter().filter(|it| it.place.contains(place))).map(|it| &it.item);
        // With ranges, another clause may cover what the kernel writes.
        let only_copyin = items().all(|it| it.clause == DataClause::CopyIn);
        let forbids = items()
            .any(|it| it.clause == DataClause::CopyIn && (it.range.is_none() || only_copyin));
        if capture.written && forbids {
            let name = place_text(&capture.place);
            self.errors.report(
                &capture.place,
                format!("this kernel writes `{name}`, which a `copyin` clause says is only read"),
                format!("write `copy({name})`, or `create({name})` if its values are not needed after the region"),
            );
        }
    }

    fn apply_default(
        &mut self,
        launch: &Launch,
        place: &Place,
        capture: &LaunchCapture,
    ) -> TokenStream {
        let is_named = self.clauses.iter().any(|it| it.place.contains(place));
        match launch.default.or(self.default) {
            _ if is_named || !capture.indexed => TokenStream::new(),
            Some(DefaultData::None) => {
                let name = place_text(&capture.place);
                let clause = if capture.written { "copy" } else { "copyin" };
                self.errors.report(
                    &capture.place,
                    format!("`{name}` is in no data clause, which `default(none)` requires"),
                    format!("add `{clause}({name})`, or `present({name})` if it is on the device already"),
                );
                TokenStream::new()
            }
            Some(DefaultData::Present) => {
                let (links, whole) = (
                    self.verified_links(&place.variable),
                    quote!(#Runtime::Part::Whole),
                );
                let named = emit::named(&capture.place, links, &whole, launch.span);
                let storage = emit::storage(&capture.place);
                quote!(#storage.require_present(#named);)
            }
            None => TokenStream::new(),
        }
    }
}
