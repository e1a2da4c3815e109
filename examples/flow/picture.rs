//! Draws a signed field as a PNG.

use ndarray::{Array2, ArrayRef2, ArrayView2};
use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

/// Pixels along each side of a cell.
const ZOOM: usize = 3;
/// The magnitude that gets three quarters of the way along the colour scale.
const CONTRAST: f32 = 3.0;
/// From the most negative value to the most positive.
const COLOURS: [[f32; 3]; 7] = [
    [215.0, 250.0, 255.0],
    [60.0, 180.0, 240.0],
    [25.0, 75.0, 165.0],
    [12.0, 14.0, 28.0],
    [150.0, 35.0, 55.0],
    [245.0, 125.0, 40.0],
    [255.0, 240.0, 175.0],
];
/// The palette has this many colours for the field, and then one for solids.
const SHADES: u8 = 255;
const SOLID: [u8; 3] = [200, 204, 214];

pub fn write(
    path: &Path,
    field: ArrayView2<f32>,
    solid: ArrayView2<bool>,
) -> Result<(), png::EncodingError> {
    let solid = solid.mapv(f32::from);
    let (height, width) = ((field.nrows() - 1) * ZOOM, (field.ncols() - 1) * ZOOM);
    let pixels = Array2::from_shape_fn((height, width), |(y, x)| {
        if magnified(&solid, y, x) >= 0.5 {
            return SHADES;
        }
        let level = 0.5 + 0.5 * (magnified(&field, y, x) / CONTRAST).tanh();
        (level * f32::from(SHADES - 1)).round() as u8
    });

    let file = BufWriter::new(File::create(path)?);
    let mut encoder = png::Encoder::new(file, width as u32, height as u32);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(
        (0..SHADES)
            .flat_map(colour)
            .chain(SOLID)
            .collect::<Vec<_>>(),
    );
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels.into_iter().collect::<Vec<_>>())?;
    writer.finish()
}

fn mix(from: f32, to: f32, fraction: f32) -> f32 {
    from + (to - from) * fraction
}

/// The field at a pixel, interpolated between the four nearest cells.
fn magnified(field: &ArrayRef2<f32>, y: usize, x: usize) -> f32 {
    let [(row, down), (column, across)] =
        [y, x].map(|at| (at / ZOOM, (at % ZOOM) as f32 / ZOOM as f32));
    let in_row = |row| mix(field[[row, column]], field[[row, column + 1]], across);
    mix(in_row(row), in_row(row + 1), down)
}

fn colour(shade: u8) -> [u8; 3] {
    let position = (f32::from(shade) + 0.5) / f32::from(SHADES) * (COLOURS.len() - 1) as f32;
    let (from, to) = (COLOURS[position as usize], COLOURS[position as usize + 1]);
    std::array::from_fn(|channel| mix(from[channel], to[channel], position.fract()) as u8)
}
