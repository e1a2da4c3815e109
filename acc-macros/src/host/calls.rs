//! Calls. Only the runtime knows whether the callee is an offload function, `mem::swap`, one of the
//! library's methods or plain code, so each call with a resident operand reports to a `Call`.

use super::arguments::{Handle, Head};
use super::carry::{Receiver, Source};
use super::closures::Captured;
use super::emit::{self, Intent, Runtime};
use super::methods::{Effect, Known};
use super::places::{Begun, Looks, Operand, is_place};
use super::variables::Contents;
use super::walk::Walker;
use crate::directive::place_path;
use crate::names::{as_ident, is_capitalised, unwrapped};
use proc_macro2::{Delimiter, Group, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::{Expr, Ident};

/// What a whole-array operation takes, once that has been evaluated.
enum Argument {
    /// The value of `fill`.
    Value(Box<Expr>),
    Source(Box<Operand>),
}

impl Walker<'_> {
    pub fn function_call(&mut self, expr: &mut Expr) {
        let Expr::Call(call) = expr else { return };
        let name = match unwrapped(&call.func) {
            Expr::Path(path) if self.place(&call.func).is_none() => {
                path.path.segments.last().map(|it| it.ident.clone())
            }
            _ => None,
        };
        let is_sibling =
            as_ident(&call.func).is_some_and(|it| !self.items.iter().any(|item| item.name == *it));
        let is_plain = as_ident(&call.func)
            .and_then(|it| self.items.iter().rfind(|item| item.name == *it))
            .is_some_and(|it| it.is_plain);
        let reports =
            !name.as_ref().is_some_and(is_capitalised) && !is_standard_wrapper(&call.func);
        let callee = self.use_place(&mut call.func, Intent::Write);
        let span = name
            .as_ref()
            .map_or_else(|| call.paren_token.span.open(), Ident::span);
        let mut handle =
            reports.then(|| self.handle(&format!("{}(..)", emit::text(&call.func)), span));
        let Head(mut head) =
            self.arguments(handle.as_mut(), name.as_ref(), 0, call.args.iter_mut());
        let handle = handle.filter(|it| it.is_used);
        match handle.as_ref().map(|it| &it.name) {
            Some(handle) if name.is_none() || is_plain => head = quote!(#handle.plain(), #head),
            Some(handle) => emit::wrap(&mut call.func, |it| quote!(#handle.function(#it))),
            None => {}
        }
        if !head.is_empty() && !matches!(unwrapped(&call.func), Expr::Path(_) | Expr::Field(_)) {
            emit::follow(&mut call.func, &quote!((#head)));
            head = TokenStream::new();
        }
        let callee = callee.map(|it| quote!(#it,));
        self.surround(
            expr,
            &quote!(#callee #head),
            handle,
            name.filter(|_| is_sibling).as_ref(),
        );
    }

    /// `result` takes the links if the call gives parts of its receiver.
    pub fn method_call(&mut self, expr: &mut Expr, mut result: Option<Receiver<'_>>) {
        let Expr::MethodCall(call) = expr else { return };
        let mut known = Known::of(call);
        let contents = self
            .place(&call.receiver)
            .map(|it| it.contents())
            .unwrap_or_default();
        let is_array = contents != Contents::Unknown;
        if matches!(contents, Contents::Slice | Contents::Vec)
            && known.is_some_and(|it| it.effect == Effect::Shape && it.is_of_slices())
        {
            return;
        }
        if known.is_some_and(|it| {
            it.only_reads() && self.hook_captured(&call.receiver, Captured::Receiver(it))
        }) {
            let Head(head) = self.arguments(None, Some(&call.method), 1, call.args.iter_mut());
            return self.surround(expr, &head, None, None);
        }
        let is_whole_array = is_whole_array(call);
        let is_part = self.gives_parts(&call.receiver) && self.is_worth_a_look(&call.receiver)
            || self.is_choice(&call.receiver);
        let mut receiver = None;
        if !is_part
            && (self.is_tracked(&call.receiver)
                || (result.is_some() || is_whole_array) && self.may_look_at(&call.receiver))
        {
            receiver = self.look(&mut call.receiver, Intent::Write, true);
        }
        if let Some(operand) = receiver.as_mut().filter(|it| it.is_tracked && !is_array) {
            let is_plain = known.is_none_or(|it| it.effect == Effect::Shape)
                && call.args.is_empty()
                && call.turbofish.is_none()
                && call.method == call.method.unraw();
            operand.accessor =
                (is_plain && !Known::takes_arguments(&call.method)).then(|| call.method.clone());
        }
        let mut argument = None;
        if is_whole_array {
            argument = receiver
                .as_mut()
                .and_then(|it| self.whole_array_argument(call, it));
            known = known.filter(|_| argument.is_some());
        }
        let mut handle = self.handle(
            &format!("{}.{}(..)", emit::text(&call.receiver), call.method),
            call.method.span(),
        );
        let reports = call.method != "then_some" && (receiver.is_some() || !is_array);
        handle.is_used = receiver.is_some() || is_part;
        handle.is_copy =
            contents == Contents::Slice && known.is_some_and(|it| it.effect == Effect::Copy);
        let Head(mut head) = self.arguments(
            Some(&mut handle).filter(|it| reports || it.is_used),
            Some(&call.method),
            1,
            call.args.iter_mut(),
        );
        let is_walked = receiver.is_some() || is_part;
        if !is_walked && handle.is_used && is_place(&call.receiver) {
            receiver = self.look(&mut call.receiver, Intent::Write, true);
            known = None;
        } else if !is_walked {
            self.unseen(&mut call.receiver, Intent::Write);
        }
        let (name, method) = (handle.name.clone(), self.method(call));
        let mut before = TokenStream::new();
        if let Some(operand) = &receiver {
            let statements = self.receive(
                operand,
                known,
                (&handle, &method),
                result.as_mut(),
                argument.as_ref(),
            );
            before = operand.prefix(&statements);
        } else if is_part {
            self.with_parts(&mut call.receiver, |this, part| {
                let statements =
                    this.receive(part, known, (&handle, &method), result.as_mut(), None);
                quote!({ #statements };)
            });
        } else if handle.is_used && !is_place(&call.receiver) {
            *call.receiver = unwrapped(&call.receiver).clone();
            emit::wrap(&mut call.receiver, |it| method(&name, "method_of", it));
        } else if handle.is_used
            && self.place(&call.receiver).is_none()
            && place_path(&call.receiver).is_some()
        {
            let item = &call.receiver;
            before = method(&name, "method_of", &quote!(&#item));
        }
        if !head.is_empty() && place_path(&call.receiver).is_none() && receiver.is_none() {
            emit::follow(&mut call.receiver, &quote!((#head)));
            head = TokenStream::new();
        }
        let handle = Some(handle).filter(|it| it.is_used);
        if argument.is_none() {
            let before = (!before.is_empty()).then(|| quote!(#before,));
            return self.surround(expr, &quote!(#before #head), handle, None);
        }
        self.surround(expr, &head, handle, None);
        emit::wrap(
            expr,
            |it| quote!((match #before { (.., false) => #it, _ => #Runtime::unit() })),
        );
    }

    /// A `Managed` is followed into its parts only where host code gains by that.
    pub fn is_worth_a_look(&self, parts: &Expr) -> bool {
        let Expr::MethodCall(call) = unwrapped(parts) else {
            return self.is_tracked(parts);
        };
        Known::of(call).is_some_and(|it| it.effect == Effect::View)
            || self.is_worth_a_look(&call.receiver)
    }

    /// Makes the call that names a method to a `Call`. It has the span of the user's call, so that
    /// both have one `Location`.
    fn method(
        &self,
        call: &syn::ExprMethodCall,
    ) -> impl Fn(&Ident, &str, &TokenStream) -> TokenStream + use<> {
        let (name, types) = (
            call.method.unraw().to_string(),
            self.function.type_parameters(),
        );
        let (span, parentheses) = (call.method.span(), call.paren_token.span.join());
        move |handle, function, receiver| {
            let method = quote!(&#Runtime::Method { name: #name, type_parameters: #types });
            let mut arguments = Group::new(Delimiter::Parenthesis, quote!(#receiver, #method));
            arguments.set_span(parentheses);
            let function = Ident::new(function, span);
            quote!(#handle.#function #arguments)
        }
    }

    /// The statements for a method's receiver. With an `argument`, they end in whether the call has
    /// been done on the device.
    fn receive(
        &mut self,
        receiver: &Operand,
        known: Option<Known>,
        (handle, method): (&Handle, &impl Fn(&Ident, &str, &TokenStream) -> TokenStream),
        result: Option<&mut Receiver<'_>>,
        argument: Option<&Argument>,
    ) -> TokenStream {
        let Begun {
            statements,
            it,
            is_library,
            is_accessor,
        } = self.begin(receiver, Looks::Always, known);
        let (call, place) = (&handle.name, &receiver.place);
        let mut otherwise = method(call, "method", &quote!(#it));
        if let Some(is_accessor) = is_accessor {
            otherwise = quote!(if #is_accessor { #it.touch_fields() } else { #otherwise });
        }
        let Some(known) = known else {
            self.function.note_pass(place, handle.number, 0);
            return quote!(#statements #otherwise;);
        };
        let (mutable, access) = (known.is_mutable(), Intent::of_borrow(known.is_mutable()));
        let is_unread =
            known.effect == Effect::Shape || result.is_some() && known.effect != Effect::Items;
        if !(is_unread && known.is_of_slices()) {
            self.function.note_read(place);
        }
        let form = emit::form(true, true);
        let library = match (known.effect, result, argument) {
            (Effect::Shape, ..) => TokenStream::new(),
            (_, _, Some(argument)) => {
                let done = self.on_device(&it, known, argument, call);
                return quote!(#statements if #is_library { #done } else { #otherwise; false });
            }
            (effect, Some(Receiver { slot, sink }), _) => {
                sink.sources.push(Source::of_parts(receiver, slot));
                let carrier = &sink.name;
                match effect {
                    Effect::Items => quote!(#carrier.items(#slot, #it, #mutable);),
                    _ if known.is_of_options() => quote!(#carrier.borrow(#slot, #it, #mutable);),
                    _ => quote!(#carrier.part(#slot, #it, #mutable);),
                }
            }
            (Effect::Reorder, ..) => quote!(#call.offer(0, #it, #Runtime::Intent::Reorder, #form);),
            _ if mutable => quote!(#call.offer(0, #it, #access, #form);),
            _ => quote!(#it.touch(#access);),
        };
        quote!(#statements if #is_library { #library } else { #otherwise; })
    }

    /// Walks the argument of a whole-array operation, if a hook can look at it. What evaluates it
    /// joins the indices of `receiver`.
    fn whole_array_argument(
        &mut self,
        call: &mut syn::ExprMethodCall,
        receiver: &mut Operand,
    ) -> Option<Argument> {
        let is_fill = Known::of(call)?.effect == Effect::Fill;
        let argument = call.args.first_mut()?;
        if !is_fill {
            let source = match argument {
                Expr::Reference(borrow) => &mut *borrow.expr,
                other => other,
            };
            let mut source = self
                .may_look_at(source)
                .then(|| self.look(source, Intent::Read, true))??;
            receiver.hoists.extend(std::mem::take(&mut source.hoists));
            return Some(Argument::Source(Box::new(source)));
        }
        match unwrapped(argument) {
            Expr::Closure(_) | Expr::Reference(_) => return None,
            _ if self.place(argument).is_none() => receiver.hoists.extend(self.hoist(argument)),
            _ => receiver.hoists.extend(
                self.use_place(argument, Intent::Read)
                    .map(|it| quote!(#it,)),
            ),
        }
        Some(Argument::Value(argument.clone().into()))
    }

    /// An expression that does a whole-array operation on the device if it can, and says so.
    fn on_device(
        &mut self,
        it: &Ident,
        known: Known,
        argument: &Argument,
        call: &Ident,
    ) -> TokenStream {
        let source = match argument {
            Argument::Value(value) => return quote!(#it.fill(&#value)),
            Argument::Source(source) => source,
        };
        let Begun {
            statements,
            it: from,
            ..
        } = self.begin(source, Looks::Always, None);
        let clones = known.effect == Effect::CloneFrom;
        let note = (!clones).then(|| quote!(#call.is_copy();));
        quote!(#statements #note #it.copy_from(#from, #clones))
    }

    /// Evaluates `before`, a list with a comma after each item, just before the call `expr`.
    fn surround(
        &mut self,
        expr: &mut Expr,
        before: &TokenStream,
        handle: Option<Handle>,
        sibling: Option<&Ident>,
    ) {
        let Some(handle) = handle else {
            if !before.is_empty() {
                emit::precede(expr, &quote!((#before)));
            }
            return;
        };
        let (call, site) = (&handle.name, self.function.call_site(&handle, sibling));
        self.set_up(quote!(let #call = #Runtime::Call::new(#site);));
        emit::wrap(expr, |it| {
            emit::between(&quote!((#before)), it, &quote!(#call.finish()))
        });
    }
}

/// Whether `call` may be `fill`, `copy_from_slice` or the like.
pub fn is_whole_array(call: &syn::ExprMethodCall) -> bool {
    Known::of(call)
        .is_some_and(|it| matches!(it.effect, Effect::Fill | Effect::Copy | Effect::CloneFrom))
}

/// Whether `function` is `Box::new` or the like, whose argument is coerced by the type that is
/// expected of the result. A rewritten call would lose that, as would one of `then_some`.
fn is_standard_wrapper(function: &Expr) -> bool {
    let owner = place_path(function).and_then(|(path, _)| path.segments.iter().nth_back(1));
    let wrappers = ["Box", "Rc", "Arc", "Cell", "RefCell", "Mutex"];
    owner.is_some_and(|owner| wrappers.iter().any(|name| owner.ident == name))
}
