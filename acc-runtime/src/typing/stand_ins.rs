//! Where the libraries announce their stand-ins.

use acc_kernels::typed::StandIns;
use std::sync::LazyLock;

/// What one `stand_ins!` block embeds.
pub struct StandInBlock(pub &'static [u8]);

inventory::collect!(StandInBlock);

/// The stand-ins of every library whose feature is on.
pub fn stand_ins() -> &'static StandIns {
    static ALL: LazyLock<StandIns> =
        LazyLock::new(|| StandIns::new(inventory::iter::<StandInBlock>().map(|block| block.0)));
    &ALL
}

/// A type of another crate whose own methods and operators have stand-ins.
pub trait Foreign {}
