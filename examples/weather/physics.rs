//! Dry air at rest, in SI units.

pub const GRAVITY: f64 = 9.8;
/// The heat capacity at constant pressure.
const CP: f64 = 1004.0;
/// The heat capacity at constant volume.
const CV: f64 = 717.0;
const GAS_CONSTANT: f64 = CP - CV;
const GROUND_PRESSURE: f64 = 1.0e5;
/// The potential temperature of the undisturbed air, at every height.
pub const THETA: f64 = 300.0;

/// The pressure of air whose density times potential temperature is `heat`.
#[acc::routine]
pub fn pressure(heat: f64) -> f64 {
    GROUND_PRESSURE * (GAS_CONSTANT * heat / GROUND_PRESSURE).powf(CP / CV)
}

/// Its internal energy in a cubic metre.
#[acc::routine]
pub fn internal_energy(heat: f64) -> f64 {
    CV / GAS_CONSTANT * pressure(heat)
}

/// The undisturbed air at one height.
#[derive(Clone, Copy, acc::DeviceType)]
pub struct Rest {
    pub density: f64,
    pub heat: f64,
    pub pressure: f64,
}

impl Rest {
    pub fn at(height: f64) -> Self {
        let exner = 1.0 - GRAVITY * height / (CP * THETA);
        let heat = GROUND_PRESSURE / GAS_CONSTANT * exner.powf(CV / GAS_CONSTANT);
        Self {
            density: heat / THETA,
            heat,
            pressure: pressure(heat),
        }
    }
}
