//! A metric over two parameters.

use super::frame::{Bins, Frame};
use super::{Aggregate, Axis, Point, ScaleChoice, Series, View};
use crate::Result;
use crate::results::Part;
use socsweep_model::Column;
use socsweep_model::text::readable;

const MOST_BINS: usize = 40;

fn binned_axis(column: &Column, bins: &Bins) -> Axis {
    let label = |bin: usize| {
        readable(&column.value(if bins.are_exact() || column.kind == socsweep_model::Kind::Number {
            bins.middle(bin)
        } else {
            bins.middle(bin).round()
        }))
    };
    Axis {
        name: column.name.clone(),
        title: column.title(),
        labels: (0..bins.count).map(label).collect(),
        ..Axis::default()
    }
}

pub fn heatmap(mut frame: Frame) -> Result<View> {
    let (schema, query) = (frame.schema, frame.query);
    let x =
        frame.parameter("x", &query.x, &query.y.iter().filter_map(|name| schema.position(name)).collect::<Vec<_>>())?;
    let y = frame.parameter("y", &query.y, &[x])?;
    let z = frame.metric("z", &query.z, &schema.presentation.main)?;
    let bins = [x, y].map(|at| Bins::new(&schema.columns[at], MOST_BINS));
    let keys = |part: &Part| {
        part.column(x)
            .into_iter()
            .zip(part.column(y))
            .map(|(x, y)| (bins[0].of(x) << 20 | bins[1].of(y)) as u64)
            .collect()
    };
    let groups = frame.groups(&[x, y], schema.objective(z), usize::MAX, keys)?;
    let ids: Vec<_> = groups.iter().map(|group| group.best).collect();
    let rows = frame.results.cells(&ids, &[x, y, z])?.into_iter().zip(frame.results.bases(&ids, z)?);
    let is_mean = query.aggregate == Aggregate::Mean;
    // A design to which an axis does not apply has no cell.
    let placed = groups.iter().zip(rows).filter(|(_, (cells, _))| !cells[0].is_nan() && !cells[1].is_nan());
    let points: Vec<Point> = placed
        .map(|(group, (cells, basis))| Point {
            z: Some(if is_mean { group.mean() } else { cells[2] }),
            basis,
            row_id: (!is_mean).then_some(group.best),
            ..Point::at(bins[0].of(cells[0]) as f64, bins[1].of(cells[1]) as f64)
        })
        .collect();
    let z_axis = Axis::of(&schema.columns[z], ScaleChoice::Auto, points.iter().filter_map(|point| point.z));
    let (x_axis, y_axis) = (binned_axis(&schema.columns[x], &bins[0]), binned_axis(&schema.columns[y], &bins[1]));
    Ok(View { z: Some(z_axis), ..frame.finish(x_axis, y_axis, vec![Series { points, ..Series::default() }]) })
}
