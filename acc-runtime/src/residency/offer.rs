//! An argument that leads to device copies, and what becomes of those.

use super::callees::Parameter;
use super::links::{Access, Link, Links};
use super::loan::Lent;
use super::mirror::Mirror;
use super::part::{Layout, Part};
use super::referent::Referent;
use crate::site::Site;

pub(super) struct Offer<'a> {
    pub(super) position: usize,
    pub(super) links: Option<&'a Links>,
    pub(super) path: &'static str,
    /// What a plain function may do to it.
    pub(super) access: Access,
    pub(super) referent: Referent,
    pub(super) is_managed: bool,
    /// What its index names, if it has one.
    pub(super) part: Option<Part>,
    /// The mirror of a `Managed`, once that has been dereferenced for the callee.
    pub(super) contents: Option<Mirror>,
}

impl Offer<'_> {
    fn concerned(&self) -> Vec<Link> {
        let list = self.links.map(|links| links.list.borrow());
        let links = list.iter().flat_map(|list| list.iter());
        links.filter(|it| it.concerns(self.path)).cloned().collect()
    }

    pub(super) fn use_on_host(&self, site: Site) {
        match self.links {
            // A receiver's access is what the method's name suggests of an array.
            Some(links) if self.referent.bytes.is_none() => {
                links.method(self.path, self.access, site)
            }
            Some(links) => links.touch(self.path, self.access, site),
            None => {}
        }
    }

    pub(super) fn lend(&mut self, parameter: &Parameter, site: Site, lent: &mut Vec<Lent>) {
        let shared = !parameter.mutable;
        let access = if shared { Access::Read } else { Access::Write };
        let contents = self.contents.take();
        let mut lend = |link: Link| {
            // The callee's hooks must not write what its shared reference points at.
            let is_pointed_at = match link.mirror.layout() {
                Layout::Value | Layout::Fixed => true,
                Layout::Slice => link.path.is_empty(),
                Layout::Strided => false,
            };
            if shared && is_pointed_at && parameter.is_read_on_host(link.path) {
                link.use_on_host(self.part.as_ref().unwrap_or(&Part::Whole), access, site);
            }
            lent.push(Lent {
                position: self.position,
                link,
                ranged: self.part.is_some(),
                argument: self.referent.type_name,
            });
        };
        if let Some(mirror) = contents {
            lend(Link {
                path: "",
                reach: "",
                mirror,
                window: None,
                borrowed: true,
                shared,
                viewed: false,
            });
        }
        let Some(links) = self.links else { return };
        for link in links
            .list
            .borrow()
            .iter()
            .filter(|it| it.concerns(self.path))
        {
            let is_lendable = self.part.is_none() || link.has_ranges_at(self.path);
            match link.borrow(self.path, shared).filter(|_| is_lendable) {
                Some(borrowed) => lend(borrowed),
                None => link.use_on_host(&Part::Whole, access, site),
            }
        }
    }

    /// The variable itself is swapped, and with it a reference or view that brought links.
    fn is_rebound(&self) -> bool {
        self.path.is_empty()
            && (self.referent.type_name.starts_with('&')
                || self.referent.type_name.contains("ndarray::ViewRepr<"))
            && self.concerned().iter().any(|link| link.borrowed)
    }
}

/// Prepares for `mem::swap`, and says whether it could.
pub(super) fn swap(first: &Offer<'_>, second: &Offer<'_>, site: Site) -> bool {
    let (Some(ours), Some(theirs)) = (first.links, second.links) else {
        return false;
    };
    if first.referent.bytes.is_none() || second.referent.bytes.is_none() {
        return false;
    }
    let (mut here, mut there) = (first.concerned(), second.concerned());
    if first.is_rebound() || second.is_rebound() {
        let only_borrowed = here.iter().chain(&there).all(|link| link.borrowed);
        let exchange = only_borrowed && first.is_rebound() && second.is_rebound();
        if exchange {
            ours.list.swap(&theirs.list);
            ours.referent.swap(&theirs.referent);
        }
        return exchange;
    }
    here.retain(|link| {
        let field = link.path.strip_prefix(first.path);
        let is_twin =
            |other: &Link| field.is_some() && other.path.strip_prefix(second.path) == field;
        let twin = there.iter().position(is_twin).map(|at| there.remove(at));
        if let Some(twin) = &twin {
            let (here, there) = (first.referent.addresses(), second.referent.addresses());
            link.mirror.swap(&here, &twin.mirror, &there);
        }
        twin.is_none()
    });
    for link in here.iter().chain(&there) {
        link.use_on_host(&Part::Whole, Access::Write, site);
    }
    true
}
