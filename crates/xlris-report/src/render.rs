//! From a scene to SVG, and from SVG to pixels.

use kuva::backend::svg::SvgBackend;
use kuva::render::render::{Primitive, Scene};
use resvg::{tiny_skia, usvg};

use crate::Error;

/// The resolution of [`png()`]: two pixels for each of the SVG's.
pub const SCREEN_DPI: f64 = 2.0 * SVG_DPI;
pub(crate) const SVG_DPI: f64 = 96.0;
/// A larger picture gets a lower resolution, which bounds its memory.
const MOST_PIXELS: f32 = 8e6;
/// In the SVG's pixels.
pub(crate) const LINE_WIDTH: f64 = 1.6;

/// kuva numbers its clip paths through the whole process, which a figure's bytes must not show.
pub(crate) fn svg(mut scene: Scene) -> String {
    for element in &mut scene.elements {
        if let Primitive::ClipStart { id, .. } = element {
            let numbered = std::mem::replace(id, "plot".to_owned());
            for definition in &mut scene.defs {
                *definition = definition.replace(&numbered, id);
            }
        }
    }
    SvgBackend::default().render_scene(&scene)
}

/// A figure's SVG, with its words set in the bundled font.
pub(crate) fn parse(svg: &str) -> Result<usvg::Tree, Error> {
    let mut fonts = usvg::fontdb::Database::new();
    fonts.load_font_data(dejavu::sans::regular().to_vec());
    let resolver = usvg::FontdbResolver::new(|| fonts);
    let resolvers = usvg::Resolvers { font: &resolver, ..Default::default() };
    usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers).map_err(Error::new)
}

/// Draws a figure's SVG with the bundled font.
pub fn png(svg: &str) -> Result<Vec<u8>, Error> {
    png_at(svg, SCREEN_DPI)
}

/// The same with `dpi` pixels to the inch, up to 8 million pixels.
pub fn png_at(svg: &str, dpi: f64) -> Result<Vec<u8>, Error> {
    let tree = parse(svg)?;
    let size = tree.size();
    let scale = ((dpi / SVG_DPI) as f32).min((MOST_PIXELS / size.width() / size.height()).sqrt());
    let width = (size.width() * scale).ceil() as u32;
    let height = (size.height() * scale).ceil() as u32;
    let mut pixmap = tiny_skia::Pixmap::new(width, height)
        .ok_or_else(|| Error::new("the figure has no size"))?;
    pixmap.fill(tiny_skia::Color::WHITE);
    resvg::render(&tree, tiny_skia::Transform::from_scale(scale, scale), &mut pixmap.as_mut());
    encode(&pixmap, f64::from(scale) * SVG_DPI).map_err(Error::new)
}

/// A PNG that states its resolution, so that other programs place it at the figure's size.
fn encode(opaque: &tiny_skia::Pixmap, dpi: f64) -> Result<Vec<u8>, png::EncodingError> {
    const INCH_M: f64 = 0.0254;
    let per_metre = (dpi / INCH_M).round() as u32;
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, opaque.width(), opaque.height());
    encoder.set_color(png::ColorType::Rgba);
    let unit = png::Unit::Meter;
    encoder.set_pixel_dims(Some(png::PixelDimensions { xppu: per_metre, yppu: per_metre, unit }));
    let mut writer = encoder.write_header()?;
    writer.write_image_data(opaque.data())?;
    writer.finish()?;
    Ok(bytes)
}
