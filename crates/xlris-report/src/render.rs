//! What all figures share, from their font to their pixels.

use kuva::backend::svg::SvgBackend;
use kuva::render::layout::Layout;
use kuva::render::render::{Primitive, Scene};
use resvg::{tiny_skia, usvg};

use crate::Error;

/// A PNG has this many pixels for each of the SVG's.
const PNG_SCALE: f32 = 2.0;

pub(crate) fn labelled(layout: Layout, x_label: &str, y_label: &str) -> Layout {
    layout
        .with_font_family("DejaVu Sans, Verdana, sans-serif")
        .with_x_label(literal(x_label))
        .with_y_label(literal(y_label))
        .with_label_size(14)
        .with_tick_size(12)
        .with_box_axes()
}

/// kuva numbers its clip paths through the whole process, and a figure's bytes must not depend on that.
pub(crate) fn svg(mut scene: Scene) -> String {
    for element in &mut scene.elements {
        if let Primitive::ClipStart { id, .. } = element {
            let numbered = std::mem::replace(id, "plot".to_owned());
            scene
                .defs
                .iter_mut()
                .for_each(|definition| *definition = definition.replace(&numbered, id));
        }
    }
    SvgBackend::default().render_scene(&scene)
}

/// kuva reads `$…$` as mathematics, and XML has no control characters.
pub(crate) fn literal(text: &str) -> String {
    text.replace(
        |letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}'),
        " ",
    )
    .replace('$', "\\$")
}

/// Draws a figure's SVG with the bundled font.
pub fn png(svg: &str) -> Result<Vec<u8>, Error> {
    let mut fonts = usvg::fontdb::Database::new();
    fonts.load_font_data(dejavu::sans::regular().to_vec());
    let resolver = usvg::FontdbResolver::new(|| fonts);
    let resolvers = usvg::Resolvers { font: &resolver, ..Default::default() };
    let tree =
        usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers).map_err(Error::new)?;
    let pixels = |length: f32| (length * PNG_SCALE).ceil() as u32;
    let mut pixmap =
        tiny_skia::Pixmap::new(pixels(tree.size().width()), pixels(tree.size().height()))
            .ok_or_else(|| Error::new("the figure has no size"))?;
    resvg::render(
        &tree,
        tiny_skia::Transform::from_scale(PNG_SCALE, PNG_SCALE),
        &mut pixmap.as_mut(),
    );
    pixmap.encode_png().map_err(Error::new)
}
