//! Two metrics against each other, thinned to what a picture can show, with every Pareto point kept.

use super::frame::{Frame, MOST_SERIES, too_many_series};
use super::{Axis, View};
use crate::results::Part;
use crate::{Result, RowId, pareto};
use rustc_hash::{FxHashMap, FxHashSet};
use socsweep_model::text::grouped;
use socsweep_model::validation::extent;
use socsweep_model::{Invalid, Role};

/// Off the front, one row is kept in each cell of a grid with this side.
const GRID: f64 = 100.0;
const MOST_FRONT_POINTS: usize = 100_000;

pub fn scatter(mut frame: Frame) -> Result<View> {
    let (schema, query, results) = (frame.schema, frame.query, frame.results);
    let x = frame.metric("x", &query.x, &schema.presentation.cost)?;
    let y = frame.metric("y", &query.y, &schema.presentation.main)?;
    let series_columns = frame.series_columns(&[])?;
    if !query.all_problems {
        frame.hold_problem(&series_columns)?;
    }
    let fronts = pareto::fronts(results, &frame.selection, &[x, y].map(|at| schema.objective(at)))?;
    let on_front: FxHashSet<RowId> = fronts.iter().flat_map(|(_, front)| front).map(|member| member.id).collect();
    if on_front.len() > MOST_FRONT_POINTS {
        return Err(Invalid::new(
            "filter",
            format!("the fronts have over {MOST_FRONT_POINTS} points; filter to fewer problems"),
        )
        .into());
    }

    let (mut ends, mut total) = ([Vec::new(), Vec::new()], 0);
    results.fold(
        &frame.selection,
        |part| (part.rows.len(), [x, y].map(|at| extent(part.column(at)))),
        |(count, found)| {
            total += count;
            ends.iter_mut()
                .zip(found)
                .for_each(|(ends, (low, high))| ends.extend([low, high].into_iter().filter(|end| end.is_finite())));
        },
    )?;
    let axes = [
        Axis::of(&schema.columns[x], query.xscale, ends[0].clone()),
        Axis::of(&schema.columns[y], query.yscale, ends[1].clone()),
    ];
    // The bits of a positive float are close enough to its logarithm for thinning, and far cheaper.
    let scaled = |axis: usize, value: f64| if axes[axis].log { value.to_bits() as f64 } else { value };
    let ranges = [0, 1].map(|axis| extent(ends[axis].iter().map(|&end| scaled(axis, end))));
    let place = |axis: usize, value: f64| {
        ((scaled(axis, value) - ranges[axis].0) / (ranges[axis].1 - ranges[axis].0) * GRID) as u64
    };
    let of_part = |part: Part| {
        let mut cells: FxHashMap<u64, RowId> = FxHashMap::default();
        let rows = part.group_keys(&series_columns).into_iter().zip(part.column(x)).zip(part.column(y)).enumerate();
        for (row, ((series, x), y)) in rows.filter(|(_, ((_, x), y))| x.is_finite() && y.is_finite()) {
            cells.entry(series.wrapping_add(place(0, x) << 8 | place(1, y))).or_insert(part.id(row));
        }
        cells
    };
    let mut cells: FxHashMap<u64, RowId> = FxHashMap::default();
    results.scan(&frame.selection, of_part, |found| {
        for (cell, id) in found {
            cells.entry(cell).or_insert(id);
        }
        if cells.len() as f64 <= MOST_SERIES as f64 * (GRID + 1.0).powi(2) { Ok(()) } else { Err(too_many_series()) }
    })?;

    let mut ids: Vec<RowId> =
        cells.into_values().filter(|id| !on_front.contains(id)).chain(on_front.iter().copied()).collect();
    ids.sort();
    let mut series = frame.series_of(&ids, [x, y], &series_columns, MOST_SERIES)?;
    for point in series.iter_mut().flat_map(|series| &mut series.points) {
        point.on_front = point.row_id.is_some_and(|id| on_front.contains(&id));
    }
    let overlap = if ids.len() < total { ", overlapping ones drawn once" } else { "" };
    frame.notes.push(format!("{} designs that fit{overlap}.", grouped(total as u64)));
    frame.notes.push(format!("Better: {}, {}.", frame.direction(x), frame.direction(y)));
    if fronts.len() > 1 && !schema.varying(Role::Problem).is_empty() {
        frame.notes.push(format!("Each of {} problems has its own front.", grouped(fronts.len() as u64)));
    }
    let [x_axis, y_axis] = axes;
    Ok(View { is_one_front: fronts.len() == 1, ..frame.finish(x_axis, y_axis, series) })
}
