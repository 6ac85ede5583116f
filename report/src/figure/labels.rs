//! Puts each point's label where it hides the least.

use super::canvas::{Canvas, INK, Place, clipped, text_width};
use super::marks::Plot;
use crate::views::View;
use plotters::style::text_anchor::HPos;

const SIZE: f64 = 6.0;
const WIDEST: f64 = 70.0;
/// From a point's centre to its label, which clears the front's ring.
const GAP: f64 = 4.5;

/// A centre, and half the width and height.
type Area = (Place, Place);

fn overlap((a, a_half): Area, (b, b_half): Area) -> f64 {
    (a_half.0 + b_half.0 - (a.0 - b.0).abs()).max(0.0) * (a_half.1 + b_half.1 - (a.1 - b.1).abs()).max(0.0)
}

pub fn draw(canvas: &Canvas, view: &View, plot: &Plot) {
    let points = || view.series.iter().flat_map(|series| &series.points);
    let radius = |on_front: bool| if on_front { 3.6 } else { 1.8 };
    let mut taken: Vec<Area> =
        points().map(|it| (plot.place(it.x, it.y), (radius(it.on_front), radius(it.on_front)))).collect();
    let corners: Vec<Place> = view.stairs.iter().map(|&[x, y]| plot.place(x, y)).collect();
    for pair in corners.windows(2) {
        let along =
            |share: f64| (pair[0].0 + (pair[1].0 - pair[0].0) * share, pair[0].1 + (pair[1].1 - pair[0].1) * share);
        taken.extend((1..20).map(|step| (along(f64::from(step) / 20.0), (0.2, 0.2))));
    }
    for (point, label) in points().filter_map(|point| Some((point, point.label.as_ref()?))) {
        let (text, (x, y)) = (clipped(label, SIZE, WIDEST), plot.place(point.x, point.y));
        let half = (text_width(&text, SIZE) / 2.0, SIZE / 2.0);
        let sides =
            [(-1.0, 0.0), (0.0, -1.0), (1.0, 0.0), (0.0, 1.0), (-0.8, -0.8), (0.8, 0.8), (0.8, -0.8), (-0.8, 0.8)];
        let areas = sides.map(|(across, down)| ((x + across * (half.0 + GAP), y + down * (half.1 + GAP)), half));
        let cost = |area: &Area| {
            let ((x, y), (left, top), (right, bottom)) = (area.0, plot.top_left, plot.bottom_right);
            let outside = [left - x + half.0, x + half.0 - right, top - y, y + half.1 - bottom];
            taken.iter().map(|other| overlap(*area, *other)).sum::<f64>()
                + 50.0 * outside.into_iter().fold(0.0, f64::max)
        };
        let best = areas.into_iter().min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap_or(areas[0]);
        canvas.text(&text, best.0, SIZE, HPos::Center, INK);
        taken.push(best);
    }
}
