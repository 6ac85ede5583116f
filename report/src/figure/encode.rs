//! A drawing as SVG, PNG or PDF. Each carries its font, its physical size and where its data came from.

use super::canvas::{Drawing, UNITS_PER_POINT, printable};
use super::{FONT, FONT_FAMILY};
use crate::{Result, failed};
use base64::Engine;
use pdf_writer::{Content, Finish, Name, Pdf, Rect, Ref, TextStr};
use resvg::{tiny_skia, usvg};
use std::collections::HashMap;

pub fn svg(drawing: &Drawing, description: &str) -> String {
    let (width, height) = drawing.size;
    let description = printable(description).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let font = base64::engine::general_purpose::STANDARD.encode(FONT);
    // plotters' own opening tag has no units.
    let body = drawing.svg.split_once('>').map_or("", |(_, body)| body);
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width:.1}pt\" height=\"{height:.1}pt\" viewBox=\"0 0 {:.0} {:.0}\" \
         stroke-linejoin=\"round\">\n<desc>{description}</desc>\n\
         <style>@font-face{{font-family:\"{FONT_FAMILY}\";src:url(data:font/ttf;base64,{font})}}</style>{body}",
        width * UNITS_PER_POINT,
        height * UNITS_PER_POINT,
    )
}

/// The tree's units are the drawing's own; only the embedded font is known to it.
fn tree(drawing: &Drawing) -> Result<usvg::Tree> {
    let mut options = usvg::Options { font_family: FONT_FAMILY.into(), ..usvg::Options::default() };
    options.fontdb_mut().load_font_data(FONT.to_vec());
    usvg::Tree::from_str(&drawing.svg.replacen("<svg ", "<svg stroke-linejoin=\"round\" ", 1), &options).map_err(failed)
}

pub fn png(drawing: &Drawing, description: &str, dpi: u32) -> Result<Vec<u8>> {
    let pixels_per_point = f64::from(dpi) / 72.0;
    let [width, height] = [drawing.size.0, drawing.size.1].map(|points| (points * pixels_per_point).round() as u32);
    let mut pixmap = tiny_skia::Pixmap::new(width, height).ok_or_else(|| failed("the figure has no area"))?;
    pixmap.fill(tiny_skia::Color::WHITE);
    let zoom = (pixels_per_point / UNITS_PER_POINT) as f32;
    resvg::render(&tree(drawing)?, tiny_skia::Transform::from_scale(zoom, zoom), &mut pixmap.as_mut());

    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    let per_metre = (f64::from(dpi) / 0.0254).round() as u32;
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_pixel_dims(Some(png::PixelDimensions { xppu: per_metre, yppu: per_metre, unit: png::Unit::Meter }));
    encoder.add_itxt_chunk("Description".into(), printable(description)).map_err(failed)?;
    encoder.write_header().and_then(|mut writer| writer.write_image_data(pixmap.data())).map_err(failed)?;
    Ok(bytes)
}

pub fn pdf(drawing: &Drawing, description: &str) -> Result<Vec<u8>> {
    let (chunk, figure) = svg2pdf::to_chunk(&tree(drawing)?, svg2pdf::ConversionOptions::default()).map_err(failed)?;
    let mut next = Ref::new(1);
    let [catalog, pages, page, content, info] = [(); 5].map(|()| next.bump());
    let mut renumbered = HashMap::new();
    let chunk = chunk.renumber(|old| *renumbered.entry(old).or_insert_with(|| next.bump()));
    let (width, height, name) = (drawing.size.0 as f32, drawing.size.1 as f32, Name(b"Figure"));

    let mut pdf = Pdf::new();
    pdf.catalog(catalog).pages(pages);
    pdf.pages(pages).kids([page]).count(1);
    let mut writer = pdf.page(page);
    writer.media_box(Rect::new(0.0, 0.0, width, height)).parent(pages).contents(content);
    writer.resources().x_objects().pair(name, renumbered[&figure]);
    writer.finish();
    let mut commands = Content::new();
    commands.transform([width, 0.0, 0.0, height, 0.0, 0.0]).x_object(name);
    pdf.stream(content, &commands.finish());
    pdf.document_info(info).subject(TextStr(description)).creator(TextStr("socsweep"));
    pdf.extend(&chunk);
    Ok(pdf.finish())
}
