//! Calls whose arguments may be resident. Only the runtime knows whether the callee is an offload
//! function, `mem::swap` or plain code, so each such call reports to a `Call` value.

use super::emit::{self, Access, Runtime};
use super::methods;
use super::offers::{Argument, Form, Offer, without_derefs};
use super::places::{Hook, first_span};
use super::variables::{Contents, Place};
use super::walk::Walker;
use crate::directive::place_path;
use crate::names::{as_ident, is_capitalised, unwrapped};
use crate::tokens;
use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::visit_mut::VisitMut;
use syn::{Expr, Ident};

/// One call while it is rewritten.
struct Rewrite {
    /// The variable that holds its `Call`.
    call: Ident,
    /// The last word of the callee's name.
    callee: Ident,
    /// Expressions that precede it.
    before: Vec<TokenStream>,
}

impl Walker<'_> {
    pub fn call(&mut self, expr: &mut Expr) {
        let (attributes, rewrite) = match expr {
            Expr::Call(call) => {
                self.visit_attributes_mut(&mut call.attrs);
                (self.function_call(call)).map(|it| (std::mem::take(&mut call.attrs), it))
            }
            Expr::MethodCall(call) => {
                self.visit_attributes_mut(&mut call.attrs);
                (self.method_call(call)).map(|it| (std::mem::take(&mut call.attrs), it))
            }
            _ => None,
        }
        .unzip();
        if let (Some(attributes), Some(Rewrite { call, before, .. })) = (attributes, rewrite) {
            self.activity += 1;
            let (before, after) = (quote!((#(#before,)*)), quote!(#call.finish()));
            emit::wrap(expr, |it| {
                let call = emit::between(&before, it, &after);
                quote!(#(#attributes)* #call)
            });
        }
    }

    fn function_call(&mut self, call: &mut syn::ExprCall) -> Option<Rewrite> {
        let is_variable = as_ident(&call.func).is_some_and(|it| self.names.get(it).is_some());
        let name = match unwrapped(&call.func) {
            Expr::Path(path) if !is_variable => {
                path.path.segments.last().map(|it| it.ident.clone())
            }
            _ => None,
        };
        let offers = self.offers(&call.args);
        let wraps = is_standard_wrapper(&call.func);
        let lends = |name: &Ident| {
            !is_capitalised(name) && !wraps && offers.iter().any(Argument::may_be_resident)
        };
        let Some(name) = name.clone().filter(lends) else {
            self.visit_expr_mut(&mut call.func);
            self.plain_arguments(name.as_ref(), call.args.iter_mut());
            return None;
        };
        let mut rewrite = self.begin(name);
        let is_ready = self.arguments(&mut rewrite, 0, call.args.iter_mut(), offers);
        let handle = &rewrite.call;
        emit::wrap(&mut call.func, |it| quote!(#handle.function(#it)));
        if !is_ready {
            emit::wrap(&mut call.func, |it| quote!(#handle.ready(#it)));
        }
        Some(rewrite)
    }

    fn method_call(&mut self, call: &mut syn::ExprMethodCall) -> Option<Rewrite> {
        self.rename(&mut call.receiver);
        let place = self.place(&call.receiver);
        let on_array = place
            .as_ref()
            .is_some_and(|it| it.contents() == Contents::Array);
        let receiver = match &place {
            Some(place) if self.must_not_borrow(place) => None,
            Some(Place { variable, path }) if variable.reference.is_some() && path.is_empty() => {
                let name = without_derefs(&call.receiver);
                Some(Receiver::Place(
                    quote!(#Runtime::Referent::at(&raw const *#name)),
                ))
            }
            _ => Receiver::of(&call.receiver),
        };
        let lent = place.filter(|it| self.links(&it.variable).is_some());
        let offers = self.offers(&call.args);
        let has_arguments = offers.iter().any(Argument::may_be_resident);
        let is_known = on_array && methods::on_array(&call.method) != Access::Write
            || call.method == "then_some";
        if is_known || lent.is_none() && (on_array || !has_arguments) || receiver.is_none() {
            self.plain_method(call, |this, call| {
                this.plain_arguments(Some(&call.method), call.args.iter_mut());
            });
            return None;
        }
        let mut rewrite = self.begin(call.method.clone());
        let mut is_ready = false;
        let arguments = |this: &mut Self, rewrite: &mut _, call: &mut syn::ExprMethodCall| {
            is_ready = this.arguments(rewrite, 1, call.args.iter_mut(), offers);
        };
        if let (Some(place), Some(Receiver::Place(referent))) = (lent, &receiver) {
            let offer = Offer {
                place,
                form: Form::Whole,
                access: methods::on_array(&call.method),
                referent: referent.clone(),
                may_be_managed: false,
            };
            self.offer(&mut rewrite, 0, &offer);
            arguments(self, &mut rewrite, call);
        } else {
            self.plain_method(call, |this, call| arguments(this, &mut rewrite, call));
        }
        let (handle, name) = (&rewrite.call, call.method.unraw().to_string());
        let opaque = self.function.type_parameters();
        let ready = |value| {
            if is_ready {
                value
            } else {
                quote!(#handle.ready(#value))
            }
        };
        if let Some(Receiver::Place(referent)) = receiver {
            (rewrite.before).push(ready(quote!(#handle.method(#referent, #name, #opaque))));
        } else {
            emit::wrap(&mut call.receiver, |it| {
                ready(quote!(#handle.method_of(#it, #name, #opaque)))
            });
        }
        Some(rewrite)
    }

    /// Walks a method call whose receiver is not lent. `arguments` walks the rest.
    fn plain_method(
        &mut self,
        call: &mut syn::ExprMethodCall,
        arguments: impl FnOnce(&mut Self, &mut syn::ExprMethodCall),
    ) {
        let indexed = self.indexed_place(&call.receiver);
        let access = match unwrapped(&call.receiver) {
            Expr::Index(part) if !matches!(unwrapped(&part.index), Expr::Range(_)) => {
                methods::on_element(&call.method)
            }
            Expr::Field(_) if indexed.is_some() => methods::on_element(&call.method),
            _ => methods::on_array(&call.method),
        };
        match self.place(&call.receiver) {
            Some(place) => self.hook(&place, Hook::Method, access, first_span(&call.receiver)),
            None => self.use_place(&mut call.receiver, access),
        }
        let before = self.activity;
        arguments(self, call);
        // The index was hooked before the arguments ran, and the method runs after them.
        if let Some(array) = indexed.filter(|_| self.activity != before) {
            self.hook(&array, Hook::Touch, access, call.method.span());
        }
    }

    /// The place that `expr` is an element of, or a part of one.
    fn indexed_place(&self, expr: &Expr) -> Option<Place> {
        match unwrapped(expr) {
            Expr::Index(part) => {
                (self.place(&part.expr)).or_else(|| self.indexed_place(&part.expr))
            }
            Expr::Field(field) => self.indexed_place(&field.base),
            _ => None,
        }
    }

    fn plain_arguments<'e>(
        &mut self,
        callee: Option<&Ident>,
        all: impl Iterator<Item = &'e mut Expr>,
    ) {
        all.for_each(|argument| self.plain_argument(callee, argument));
    }

    fn plain_argument(&mut self, callee: Option<&Ident>, argument: &mut Expr) {
        match argument {
            Expr::Closure(closure) => {
                self.closure(closure, callee.is_none_or(runs_closures_at_once))
            }
            _ => self.visit_expr_mut(argument),
        }
    }

    fn begin(&mut self, callee: Ident) -> Rewrite {
        let (call, site) = (self.fresh("call"), tokens::site(callee.span()));
        self.set_up(quote!(let #call = #Runtime::Call::new(#site);));
        Rewrite {
            call,
            callee,
            before: Vec::new(),
        }
    }

    /// Walks the arguments, and says whether one of them tells the call that it is ready.
    fn arguments<'e>(
        &mut self,
        rewrite: &mut Rewrite,
        first_position: usize,
        arguments: impl Iterator<Item = &'e mut Expr>,
        offers: Vec<Argument>,
    ) -> bool {
        let mut last_to_run_code = None;
        for (position, (argument, offer)) in (first_position..).zip(arguments.zip(offers)) {
            let mut runs_code = !is_inert(argument);
            match offer {
                Argument::Place(offer) => {
                    runs_code |= offer.may_be_managed;
                    self.offer(rewrite, position, &offer);
                    self.wrap(&rewrite.call, position, &offer, argument);
                }
                Argument::Element => {
                    self.visit_expr_mut(argument);
                    let call = &rewrite.call;
                    emit::wrap(argument, |it| quote!(#call.inspect(#position, #it).0));
                    emit::wrap(argument, |it| quote!(#call.close(#position, (), #it)));
                }
                Argument::Plain => self.plain_argument(Some(&rewrite.callee), argument),
            }
            last_to_run_code = runs_code.then_some(argument).or(last_to_run_code);
        }
        let call = &rewrite.call;
        let wrap = |last| emit::wrap(last, |it| quote!(#call.ready(#it)));
        last_to_run_code.map(wrap).is_some()
    }

    fn offer(&mut self, rewrite: &mut Rewrite, position: usize, offer: &Offer) {
        let Offer {
            place,
            access,
            referent,
            may_be_managed,
            ..
        } = offer;
        let (call, path) = (&rewrite.call, &place.path);
        let links = self.verified_links(&place.variable);
        if links.is_none() {
            self.hook(place, Hook::Touch, *access, rewrite.callee.span());
        } else if *access != Access::Shape {
            self.function.note_pass(place, &rewrite.callee, position);
        }
        let links = emit::optional(links);
        let offer =
            quote!(#call.offer(#position, #links, #path, #access, #referent, #may_be_managed));
        rewrite.before.push(offer);
    }

    /// Lets the call see an argument's index, and the `Deref` of a `Managed`.
    fn wrap(&mut self, call: &Ident, position: usize, offer: &Offer, argument: &mut Expr) {
        let opened = match (offer.form, &mut *argument) {
            (Form::Indexed, Expr::Reference(borrow)) => {
                if let Expr::Index(part) = &mut *borrow.expr {
                    self.visit_expr_mut(&mut part.index);
                    let is_range = matches!(unwrapped(&part.index), Expr::Range(_));
                    emit::wrap(&mut part.index, |it| quote!(#call.index(#position, #it)));
                    if !is_range {
                        emit::wrap(argument, |it| quote!(#call.inspect(#position, #it).0));
                    }
                }
                quote!(())
            }
            (Form::AsSlice, _) => quote!({ #call.index(#position, ..); }),
            (Form::View, _) => quote!(#call.open_view(#position)),
            _ if offer.may_be_managed => quote!(#call.open(#position)),
            _ => return,
        };
        emit::wrap(argument, |it| quote!(#call.close(#position, #opened, #it)));
    }
}

/// How a call learns the type of its receiver.
enum Receiver {
    /// From this `Referent`.
    Place(TokenStream),
    /// From the value on its way to the method.
    Temporary,
}

impl Receiver {
    fn of(receiver: &Expr) -> Option<Self> {
        let at = |place| Self::Place(quote!(#Runtime::Referent::at(&raw const #place)));
        match (place_path(receiver), unwrapped(receiver)) {
            (Some((root, _)), _) if root.segments.iter().any(|it| is_capitalised(&it.ident)) => {
                Some(Self::Place(quote!(#Runtime::Referent::of(&#receiver))))
            }
            (Some(_), place) => Some(at(without_derefs(place))),
            (_, place @ Expr::Index(part)) if is_inert(&part.expr) && is_inert(&part.index) => {
                Some(Self::Place(quote!(#Runtime::Referent::of(&#place))))
            }
            (_, Expr::Call(_) | Expr::MethodCall(_) | Expr::Struct(_)) => Some(Self::Temporary),
            _ => None,
        }
    }
}

/// Whether `function` is `Box::new` or the like, whose argument is coerced by the type that is
/// expected of the result. A rewritten call would lose that, as would one of `then_some`.
fn is_standard_wrapper(function: &Expr) -> bool {
    let owner = place_path(function).and_then(|(path, _)| path.segments.iter().nth_back(1));
    let wrappers = ["Box", "Rc", "Arc", "Cell", "RefCell", "Mutex"];
    owner.is_some_and(|owner| wrappers.iter().any(|name| owner.ident == name))
}

/// Whether evaluating `expr` runs none of the user's code.
fn is_inert(expr: &Expr) -> bool {
    match unwrapped(expr) {
        Expr::Lit(_) | Expr::Closure(_) | Expr::Path(_) => true,
        Expr::Reference(borrow) => is_inert(&borrow.expr),
        other => place_path(other).is_some(),
    }
}

/// Whether a function of this name is likely to be done with a closure before the block ends.
fn runs_closures_at_once(callee: &Ident) -> bool {
    let name = callee.to_string();
    let keeps = ["spawn", "new", "push", "insert", "set", "from_fn"];
    !is_capitalised(callee) && !keeps.iter().any(|word| name.starts_with(word))
}
