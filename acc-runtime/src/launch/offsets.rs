//! Looks at the arrays whose entries the launch test took for granted.

use super::arguments::Arguments;
use crate::device::Plan;
use crate::mutex::lock;

/// An error is a clause for the user. An array that has stayed on the device since it passed is not
/// read again.
#[inline]
pub(super) fn test(plan: &Plan, params: &[u128], arguments: &Arguments<'_>) -> Result<(), String> {
    for (position, offsets) in plan.facts.offsets.iter().enumerate() {
        let buffer = offsets.buffer.index();
        let found = arguments.buffers(&plan.instance).nth(buffer);
        let (array, _) = (found.filter(|it| it.0.is_dense()))
            .ok_or("offsets in a view with gaps cannot be tested")?;
        let footprint = plan.facts.footprint(buffer, params, array.len());
        let edition = array.edition(&footprint.touched);
        let mut passed = lock(&plan.passed_offsets);
        passed.resize_with(plan.facts.offsets.len(), || None);
        if edition.is_none() || edition != passed[position] {
            offsets.test(array.bytes(), &footprint)?;
            passed[position] = edition;
        }
    }
    Ok(())
}
