//! The traits that a block imports, which the calls that are made again outside it need too.

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::{Item, Stmt, UseTree};

/// A nameless `use` for each import among `statements` whose path starts outside them.
pub(super) fn of(statements: &[Stmt]) -> TokenStream {
    let (mut imports, mut declared) = (Vec::new(), Vec::new());
    for statement in statements {
        match statement {
            Stmt::Item(Item::Use(import)) => {
                let (start, before) = (&import.leading_colon, imports.len());
                leaves(&import.tree, quote!(#start), &mut imports, &mut declared);
                let root = root_of(&import.tree);
                imports[before..]
                    .iter_mut()
                    .for_each(|it: &mut (Option<&Ident>, _)| it.0 = root);
            }
            Stmt::Item(
                Item::Mod(syn::ItemMod { ident, .. }) | Item::Enum(syn::ItemEnum { ident, .. }),
            ) => {
                declared.push(ident);
            }
            _ => {}
        }
    }
    let outer = imports
        .into_iter()
        .filter(|(root, _)| root.is_some_and(|it| !declared.contains(&it)));
    outer.map(|(_, path)| quote!(use #path;)).collect()
}

fn root_of(tree: &UseTree) -> Option<&Ident> {
    match tree {
        UseTree::Path(path) => Some(&path.ident),
        _ => None,
    }
}

fn leaves<'a>(
    tree: &'a UseTree,
    prefix: TokenStream,
    found: &mut Vec<(Option<&'a Ident>, TokenStream)>,
    declared: &mut Vec<&'a Ident>,
) {
    let (ident, name) = match tree {
        UseTree::Path(syn::UsePath { ident, tree, .. }) => {
            return leaves(tree, quote!(#prefix #ident::), found, declared);
        }
        UseTree::Group(group) => {
            return group
                .items
                .iter()
                .for_each(|it| leaves(it, prefix.clone(), found, declared));
        }
        UseTree::Glob(_) => return found.push((None, quote!(#prefix *))),
        UseTree::Name(it) => (&it.ident, &it.ident),
        UseTree::Rename(it) => (&it.ident, &it.rename),
    };
    declared.push(name);
    found.extend((ident != "self").then(|| (None, quote!(#prefix #ident as _))));
}
