//! Keeps `use acc::parallel_loop;` from being reported as unused. rustc never resolves the
//! directives inside a function, because they are gone before it looks.

use crate::directive::Kind;
use crate::tokens::mentions;
use syn::visit::Visit;
use syn::{Attribute, Block, Ident, ImplItem, Item};

/// Makes each function of `item` mention the directives that it names without `acc::`.
pub fn keep_used(item: &mut Item) {
    match item {
        Item::Fn(function) => mention(&function.attrs, &mut function.block),
        Item::Impl(block) => {
            for member in &mut block.items {
                if let ImplItem::Fn(function) = member {
                    mention(&function.attrs, &mut function.block);
                }
            }
        }
        _ => {}
    }
}

fn mention(attributes: &[Attribute], body: &mut Block) {
    let mut found = BareDirectives::default();
    attributes.iter().for_each(|it| found.visit_attribute(it));
    found.visit_block(body);
    // An import of the function's own may be out of reach from the top of its body.
    if found.has_own_imports {
        return;
    }
    let uses = (found.names.iter())
        .map(|name| syn::parse_quote!(#[allow(unused_imports)] use #name as _;));
    body.stmts.splice(..0, uses);
}

#[derive(Default)]
struct BareDirectives {
    names: Vec<Ident>,
    has_own_imports: bool,
}

impl Visit<'_> for BareDirectives {
    fn visit_attribute(&mut self, attribute: &Attribute) {
        let name = Kind::of(attribute).and(attribute.path().get_ident());
        let new = name.filter(|name| !self.names.contains(name));
        self.names.extend(new.cloned());
    }

    fn visit_item_use(&mut self, import: &syn::ItemUse) {
        self.has_own_imports |= mentions(import, |word| word == "acc");
    }

    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}
}
