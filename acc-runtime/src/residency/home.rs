//! Which mirror has charge of an array that a kernel captures.

use super::copies::Bytes;
use super::links::{Link, LinkList, Links, Tie};
use super::ranges::{self, Addresses};
use crate::reflect::{ByteSpan, Geometry};
use std::cell::Ref;
use std::ptr::with_exposed_provenance_mut;

/// The link whose mirror has a copy of `run`, or else is to make one. `run` lies at or below the
/// place whose path comes in two parts.
#[inline]
pub(super) fn resolve<'a>(
    links: &'a [Link],
    (path, below): (&str, &str),
    run: &Addresses,
) -> Option<&'a Link> {
    let concerned = || links.iter().filter(|link| link.concerns(path));
    let mut each = concerned();
    match (each.next()?, each.next()) {
        (only, None) if only.covers(path, below) => return Some(only),
        _ => {}
    }
    let is_anchored = |link: &&Link| {
        link.tie == Tie::Possible
            && link.path.is_empty()
            && link.anchor_contains(run)
            && !link.mirror.is_closed()
    };
    (concerned().find(|link| link.mirror.covers(run)))
        .or_else(|| concerned().find(is_anchored))
        .or_else(|| concerned().find(|link| link.covers(path, below)))
}

impl Link {
    /// The array that `run` is a part of. Only the elements of the anchor are known to be of its type.
    #[inline]
    pub(super) fn array_around<'a>(&'a self, run: &'a Addresses) -> &'a Addresses {
        let is_part = self.anchor.elements == *run && ranges::covers(&self.array, run);
        if is_part { &self.array } else { run }
    }
}

/// Keeps a [`Home`] alive.
pub struct Found<'a> {
    links: Ref<'a, LinkList>,
    path: &'static str,
}

impl Links {
    /// For a kernel that captures the place `path`.
    #[inline]
    pub fn find(&self, path: &'static str) -> Found<'_> {
        Found {
            links: self.list.borrow(),
            path,
        }
    }
}

impl Found<'_> {
    /// What a launch needs.
    #[inline]
    pub fn home(&self) -> Home<'_> {
        Home {
            links: &self.links,
            path: self.path,
            below: "",
        }
    }
}

/// What the enclosing function knows about the device copies of a place.
#[derive(Clone, Copy)]
pub struct Home<'a> {
    links: &'a [Link],
    path: &'static str,
    below: &'a str,
}

impl<'a> Home<'a> {
    /// A place that no data region or loan covers.
    pub const UNTRACKED: Self = Self {
        links: &[],
        path: "",
        below: "",
    };

    /// The home of the array at the path `below` this place.
    pub(crate) fn below(self, below: &'a str) -> Self {
        Self { below, ..self }
    }

    /// Whether the place may lead to any mirror.
    #[inline]
    pub(crate) fn is_linked(self) -> bool {
        self.links().next().is_some()
    }

    /// Makes a view with gaps a window on all the bytes from its lowest element to its highest, if
    /// those belong to one resident array. A kernel then works on it where it lies.
    #[cold]
    pub(crate) fn widen(self, span: &mut ByteSpan, geometry: &mut Geometry) {
        let hull = Bytes::of_view(span, geometry).hull;
        let has_hull = |link: &Link| {
            ranges::covers(&link.array, &hull) && link.anchor.elements == hull
                || link.mirror.covers(&hull)
        };
        if span.element_bytes > 0 && self.link(&hull).is_some_and(has_hull) {
            geometry.origin = (span.address.addr() - hull.start) / span.element_bytes;
            (span.address, span.bytes) = (with_exposed_provenance_mut(hull.start), hull.len());
            span.dense = true;
        }
    }

    #[inline]
    pub(super) fn link(self, run: &Addresses) -> Option<&'a Link> {
        resolve(self.links, (self.path, self.below), run)
    }

    /// Every link that the place may lead to.
    #[inline]
    pub(super) fn links(self) -> impl Iterator<Item = &'a Link> {
        self.links
            .iter()
            .filter(move |link| link.concerns(self.path))
    }
}
