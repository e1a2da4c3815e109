//! A group is a file of workloads here, and one of their peers in `peers/groups`.

mod stream_kernels;

/// What a group's workloads have in common.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Stream,
    Nest,
    Guise,
    Scan,
    Solver,
    Tutorial,
}

impl Kind {
    pub const ALL: [Self; 6] = [
        Self::Stream,
        Self::Nest,
        Self::Guise,
        Self::Scan,
        Self::Solver,
        Self::Tutorial,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Stream => "streams",
            Self::Nest => "loop nests",
            Self::Guise => "loop nests at odd sizes",
            Self::Scan => "scans and sorts",
            Self::Solver => "solvers",
            Self::Tutorial => "whole regions",
        }
    }
}

pub struct Group {
    pub name: &'static str,
    pub kind: Kind,
    pub run: fn(),
}

macro_rules! groups {
    ($($kind:ident: $($name:ident)*;)*) => {
        pub const GROUPS: &[Group] = &[
            $($(Group { name: stringify!($name), kind: Kind::$kind, run: $name::run },)*)*
        ];
    };
}

mod align;
mod cg;
mod columns;
mod conv;
mod deposit;
mod floyd;
mod gemm;
mod guises;
mod kmeans;
mod lj;
mod lu;
mod multigrid;
mod nbody;
mod options;
mod plate;
mod regions;
mod rows;
mod scan;
mod shallow;
mod sort;
pub mod streams;
mod thomas;
mod transpose;
mod wave;

groups! {
    Stream: streams;
    Nest: gemm transpose wave nbody conv columns thomas rows options lj deposit kmeans;
    Guise: guises;
    Scan: scan sort;
    Solver: floyd align cg shallow multigrid lu;
    Tutorial: plate;
}
