//! Each program under `ui/` must fail to compile with the errors in the `.stderr` file beside it.
//!
//! After changing a message, run with `TRYBUILD=overwrite` and review the difference.

#[test]
fn mistakes_are_explained() {
    trybuild::TestCases::new().compile_fail("tests/ui/*/*.rs");
}
