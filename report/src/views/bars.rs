//! The views drawn as bars: where the time goes, series side by side, and how much each parameter matters.

use super::frame::{Bins, Frame};
use super::{Aggregate, Axis, ChartQuery, Point, ScaleChoice, Series, View};
use crate::results::Part;
use crate::{Result, words};
use socsweep_model::text::readable;
use socsweep_model::validation::extent;
use socsweep_model::{Invalid, Role, Schema};

const MOST_BARS: usize = 24;
/// Bars that differ by more than this factor are drawn as shares.
const CRUSHING: f64 = 5.0;
const IMPORTANCE_BINS: usize = 16;

pub fn breakdown(mut frame: Frame) -> Result<View> {
    let schema = frame.schema;
    let main = frame.metric("y", &None, &schema.presentation.main)?;
    let parts: Vec<usize> = schema.presentation.breakdown.iter().filter_map(|name| schema.position(name)).collect();
    if parts.is_empty() || frame.query.aggregate == Aggregate::Mean {
        return Err(Invalid::new("kind", "a breakdown is of single designs of a workload whose time has parts").into());
    }
    let columns = frame.series_columns(&[])?;
    let groups = frame.groups(&columns, schema.objective(main), MOST_BARS, |part| part.group_keys(&columns))?;
    let bars = frame.series_of(
        &groups.iter().map(|group| group.best).collect::<Vec<_>>(),
        [main, main],
        &columns,
        MOST_BARS,
    )?;
    let rows = frame.results.cells(&bars.iter().filter_map(|bar| bar.points[0].row_id).collect::<Vec<_>>(), &parts)?;
    let of_part = |(slot, &part): (usize, &usize)| {
        let point = |(bar, cells): (usize, &Vec<f64>)| Point {
            x: cells[slot],
            y: bar as f64,
            low: None,
            high: None,
            ..bars[bar].points[0].clone()
        };
        Series {
            name: schema.columns[part].label.clone(),
            label: schema.columns[part].label.clone(),
            points: rows.iter().enumerate().map(point).collect(),
            ..Series::default()
        }
    };
    let series = parts
        .iter()
        .enumerate()
        .map(of_part)
        .filter(|series| series.points.iter().any(|point| point.x > 0.0))
        .collect();
    let (shortest, longest) = extent(bars.iter().map(|bar| bar.points[0].y));
    let has_own_scale = frame.query.xscale == ScaleChoice::Linear || frame.query.xmin.or(frame.query.xmax).is_some();
    let (is_shares, total) = (longest > CRUSHING * shortest && !has_own_scale, &schema.columns[main]);
    let title = if is_shares { format!("Share of {} (%)", words::mid_sentence(&total.label)) } else { total.title() };
    let x = Axis { name: total.name.clone(), title, unit: total.unit.clone(), ..Axis::default() };
    let (labels, words) = bars.into_iter().map(|bar| (bar.name, bar.label)).unzip();
    Ok(View { is_shares, ..frame.finish(x, Axis { name: "design".into(), labels, words, ..Axis::default() }, series) })
}

/// Turns lines into a group of bars for each place on x.
pub fn grouped(mut view: View, schema: &Schema, query: &ChartQuery) -> Result<View> {
    let column = &schema.columns[schema.require("x", &view.x.name)?];
    let places = column.swept.as_ref().map_or(&[][..], |swept| &swept.values);
    for series in &mut view.series {
        // A level line stands for a design to which x does not apply.
        if series.points.len() == 2
            && series.points[0].row_id.is_some()
            && series.points[0].row_id == series.points[1].row_id
        {
            series.points = places.iter().map(|&x| Point { x, ..series.points[0].clone() }).collect();
        }
    }
    let is_drawn = |place: &f64| view.series.iter().flat_map(|series| &series.points).any(|point| point.x == *place);
    let drawn: Vec<f64> = places.iter().copied().filter(is_drawn).collect();
    if places.is_empty() || drawn.len() > MOST_BARS || query.along.is_some() {
        return Err(Invalid::new("x", format!("grouped bars need a parameter with at most {MOST_BARS} values")).into());
    }
    for points in view.series.iter_mut().flat_map(|series| [&mut series.points, &mut series.measured]) {
        points.retain_mut(|point| drawn.iter().position(|x| *x == point.x).map(|at| point.x = at as f64).is_some());
    }
    let (labels, words) = drawn.iter().map(|&x| (readable(&column.value(x)), words::value(column, x))).unzip();
    view.x = Axis { labels, words, log: false, ticks: Vec::new(), ..view.x };
    Ok(view)
}

/// The count and the sum of some values.
type Tally = (f64, f64);

/// The share of a metric's variance that each parameter explains alone (the correlation ratio).
pub fn importance(mut frame: Frame) -> Result<View> {
    let schema = frame.schema;
    let metric = frame.metric("y", &frame.query.y, &schema.presentation.main)?;
    let parameters = [schema.varying(Role::Design), schema.varying(Role::Problem)].concat();
    let bins: Vec<Bins> = parameters.iter().map(|&at| Bins::new(&schema.columns[at], IMPORTANCE_BINS)).collect();
    let mut least = f64::INFINITY;
    frame.results.fold(
        &frame.selection,
        |part| socsweep_model::validation::extent(part.column(metric)).0,
        |low| least = least.min(low),
    )?;
    // Measuring from the least value keeps a constant metric's variance at exactly zero.
    let scaled = |value: f64| if least > 0.0 { f64::from(((value / least) as f32).ln()) } else { value - least };
    let of_part = |part: Part| {
        let values: Vec<f64> = part.column(metric).into_iter().map(scaled).collect();
        let tally = |(&at, bins): (&usize, &Bins)| {
            let mut tallies = vec![(0.0, 0.0); bins.count + 1];
            let (mut last, mut bin) = (f64::NAN.to_bits(), bins.count);
            for (cell, value) in part.column(at).into_iter().zip(&values).filter(|(_, value)| value.is_finite()) {
                if cell.to_bits() != last {
                    (last, bin) = (cell.to_bits(), bins.of(cell));
                }
                tallies[bin] = (tallies[bin].0 + 1.0, tallies[bin].1 + value);
            }
            tallies
        };
        let tallies: Vec<Vec<Tally>> = parameters.iter().zip(&bins).map(tally).collect();
        (tallies, values.iter().filter(|value| value.is_finite()).map(|value| value * value).sum::<f64>())
    };
    let (mut tallies, mut squares): (Vec<Vec<Tally>>, f64) =
        (bins.iter().map(|bins| vec![(0.0, 0.0); bins.count + 1]).collect(), 0.0);
    frame.results.fold(&frame.selection, of_part, |(found, found_squares)| {
        squares += found_squares;
        tallies
            .iter_mut()
            .flatten()
            .zip(found.iter().flatten())
            .for_each(|(sum, part)| *sum = (sum.0 + part.0, sum.1 + part.1));
    })?;
    let pooled = |tallies: &[Tally]| tallies.iter().fold((0.0, 0.0), |sum, tally| (sum.0 + tally.0, sum.1 + tally.1));
    let moment = |(count, sum): Tally| if count > 0.0 { sum * sum / count } else { 0.0 };
    // Rows to which a parameter does not apply (the last bin) say nothing about it.
    let share = |tallies: &Vec<Tally>| {
        let applying = &tallies[..tallies.len() - 1];
        let between = applying.iter().copied().map(moment).sum::<f64>() - moment(pooled(applying));
        let total = squares - moment(pooled(tallies));
        if total > 0.0 { (100.0 * between / total).clamp(0.0, 100.0) } else { 0.0 }
    };
    let mut shares: Vec<(usize, f64)> = parameters.iter().copied().zip(tallies.iter().map(share)).collect();
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    shares.truncate(MOST_BARS);
    let of = format!("{}{}", if least > 0.0 { "log " } else { "" }, words::mid_sentence(&schema.columns[metric].label));
    frame.notes.push(format!(
        "The share of the variance of {of} that each parameter explains alone, over the designs that fit."
    ));
    let points = shares.iter().enumerate().map(|(bar, (_, share))| Point::at(*share, bar as f64)).collect();
    let x = Axis { name: "share_percent".into(), title: "Share of variance (%)".into(), ..Axis::default() };
    let y = Axis {
        name: "parameter".into(),
        labels: shares.iter().map(|(at, _)| schema.columns[*at].name.clone()).collect(),
        words: shares.iter().map(|(at, _)| schema.columns[*at].label.clone()).collect(),
        ..Axis::default()
    };
    Ok(frame.finish(x, y, vec![Series { points, ..Series::default() }]))
}
