//! Draws the particles as a PNG, the faster the lighter.

use crate::tank::{Particle, SIZE, SPACING};
use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

const PIXELS_PER_METRE: f32 = 480.0;
const BACKGROUND: [u8; 3] = [12, 14, 28];
const STILL: [f32; 3] = [25.0, 85.0, 190.0];
const FAST: [f32; 3] = [235.0, 252.0, 255.0];
/// The speed that gets the lightest colour, in metres a second.
const FASTEST: f32 = 4.0;

pub fn write(path: &Path, particles: &[Particle]) -> Result<(), png::EncodingError> {
    let [width, height] = [SIZE.x, SIZE.y].map(|it| (it * PIXELS_PER_METRE) as usize);
    let (mut pixels, radius) = (
        vec![BACKGROUND; width * height],
        0.6 * SPACING * PIXELS_PER_METRE,
    );
    for particle in particles {
        let [x, y] = [particle.at.x, SIZE.y - particle.at.y].map(|it| it * PIXELS_PER_METRE);
        let around = |centre: f32, end: usize| {
            (centre - radius) as usize..end.min((centre + radius) as usize + 1)
        };
        let share = (particle.velocity.length() / FASTEST).min(1.0);
        let colour = [0, 1, 2].map(|k| (STILL[k] + (FAST[k] - STILL[k]) * share) as u8);
        for row in around(y, height) {
            let inside = |column: &usize| (*column as f32 - x).hypot(row as f32 - y) <= radius;
            around(x, width)
                .filter(inside)
                .for_each(|column| pixels[row * width + column] = colour);
        }
    }
    let mut encoder = png::Encoder::new(
        BufWriter::new(File::create(path)?),
        width as u32,
        height as u32,
    );
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    writer.finish()
}
