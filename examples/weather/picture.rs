//! Draws the warm air as a PNG.

use crate::model::{Model, WARMTH};
use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

const HEIGHT: u32 = 400;
const WIDTH: u32 = 2 * HEIGHT;

pub fn write(path: &Path, model: &Model) -> Result<(), png::EncodingError> {
    let rows = (0..HEIGHT).rev();
    let pixels =
        rows.flat_map(|y| (0..WIDTH).flat_map(move |x| glow(warmth_at(model, y, x) / WARMTH)));
    let mut encoder = png::Encoder::new(BufWriter::new(File::create(path)?), WIDTH, HEIGHT);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels.collect::<Vec<_>>())?;
    writer.finish()
}

/// The warmth at a pixel, as a weighted mean of the four cells around it.
fn warmth_at(model: &Model, y: u32, x: u32) -> f64 {
    let neighbours = |pixel: u32, pixels: u32, cells: isize| {
        let position = f64::from(pixel) / f64::from(pixels) * (cells - 1) as f64;
        let (cell, beyond) = (position as isize, position.fract());
        [(cell, 1.0 - beyond), (cell + 1, beyond)]
    };
    let columns = neighbours(x, WIDTH, model.mesh.columns);
    let levels = neighbours(y, HEIGHT, model.mesh.levels).into_iter();
    levels
        .flat_map(|(k, up)| columns.map(|(i, across)| up * across * model.warmth(k, i)))
        .sum()
}

/// From a night sky at 0, through red and yellow, to white at 1.
fn glow(level: f64) -> [u8; 3] {
    let channels = [(12.0, 0.0), (14.0, 0.25), (36.0, 0.6)];
    channels.map(|(sky, start)| (sky + 600.0 * (level - start).max(0.0)) as u8)
}
