//! The data of charts, reduced to what can be drawn. Figures and the dashboard draw the same views.

mod bars;
mod frame;
mod heatmap;
mod lines;
mod overlay;
pub mod parallel;
mod scatter;

pub use socsweep_model::known_measurements;

use crate::export::csv_text;
use crate::{Provenance, Result, Results, RowId};
use serde::{Deserialize, Serialize};
use socsweep_model::text::plain;
use socsweep_model::{Basis, Column, Record};
use utoipa::{IntoParams, ToSchema};

macro_rules! options {
    ($name:ident { $(#[$first_doc:meta])* $first:ident $(, $other:ident)* }) => {
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
        #[serde(rename_all = "snake_case")]
        pub enum $name { #[default] $first $(, $other)* }
    };
}
options!(ChartKind { Line, Scatter, Heatmap, Breakdown, Importance });
options!(ScaleChoice { Auto, Linear, Log });
options!(Aggregate { Best, Mean });
options!(Size { Single, Double });

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ChartQuery {
    #[param(inline)]
    pub kind: ChartKind,
    pub x: Option<String>,
    pub y: Option<String>,
    /// The metric that colours a heat map.
    pub z: Option<String>,
    /// The parameter that a line follows when `x` is a metric.
    pub along: Option<String>,
    /// Parameters that tell lines, markers or bars apart, separated by commas.
    pub series: Option<String>,
    /// Parameters to hold, as `hidden1=64,hidden2=32`.
    pub fix: Option<String>,
    /// Conditions such as `alms <= 80%`; all must hold.
    pub filter: Vec<String>,
    /// Metrics of the chart for which lower is better, separated by commas.
    pub minimize: Option<String>,
    /// Those for which higher is better.
    pub maximize: Option<String>,
    /// What to do with rows that share a place: the best design of one problem, or the mean of all rows.
    #[param(inline)]
    pub aggregate: Aggregate,
    /// A scatter shows one problem unless this is set.
    pub all_problems: bool,
    /// Parameters with which a scatter labels its front, separated by commas; `all` is every one that varies.
    pub label: Option<String>,
    /// Another sweep, whose measured rows are marked on a line chart.
    pub with: Option<i64>,
    #[param(inline)]
    pub xscale: ScaleChoice,
    #[param(inline)]
    pub yscale: ScaleChoice,
    /// One column of a paper (3.5 in) or two (7.16 in).
    #[param(inline)]
    pub size: Size,
    /// Of a PNG, from 50 to 1200; the default is 300.
    pub dpi: Option<u32>,
    pub title: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, ToSchema)]
pub struct Axis {
    pub name: String,
    pub title: String,
    pub log: bool,
    /// For an axis of categories, the label of position 0, 1, 2...
    pub labels: Vec<String>,
    /// A few swept values, which make better ticks than round numbers.
    pub ticks: Vec<f64>,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    /// The 90% interval of `y`.
    pub low: Option<f64>,
    pub high: Option<f64>,
    /// The colour of a heat map's cell.
    pub z: Option<f64>,
    pub basis: Option<Basis>,
    pub on_front: bool,
    pub row_id: Option<RowId>,
    /// The values of the parameters that the query names under `label`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
}

impl Point {
    fn at(x: f64, y: f64) -> Self {
        Self { x, y, low: None, high: None, z: None, basis: None, on_front: false, row_id: None, label: None }
    }
}

#[derive(Debug, Clone, Default, Serialize, ToSchema)]
pub struct Series {
    pub name: String,
    pub points: Vec<Point>,
    /// Measurements from outside the sweep.
    pub measured: Vec<Point>,
}

/// Bars lie along `x`, one for each label of `y`, with a series for each stacked part.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct View {
    pub kind: ChartKind,
    pub x: Axis,
    pub y: Axis,
    pub z: Option<Axis>,
    pub series: Vec<Series>,
    /// The front belongs to one problem, so its points can be joined.
    pub is_one_front: bool,
    /// How parameters off the axes were fixed or aggregated, and what the numbers rest on.
    pub note: String,
    pub provenance: Provenance,
}

/// `measured` are records to mark on a line chart where they match it.
pub fn view(results: &Results, query: &ChartQuery, measured: &[Record]) -> Result<View> {
    let frame = frame::Frame::new(results, query)?;
    match query.kind {
        ChartKind::Line => lines::lines(frame, measured),
        ChartKind::Scatter => scatter::scatter(frame),
        ChartKind::Heatmap => heatmap::heatmap(frame),
        ChartKind::Breakdown => bars::breakdown(frame),
        ChartKind::Importance => bars::importance(frame),
    }
}

impl Axis {
    /// An axis for a column whose drawn values are `values`.
    fn of(column: &Column, choice: ScaleChoice, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = socsweep_model::validation::extent(values);
        let swept = column.swept.as_ref().map_or(&[][..], |swept| &swept.values);
        let is_even = swept.len() > 2
            && swept.windows(3).all(|three| (three[0] + three[2] - 2.0 * three[1]).abs() < 1e-9 * three[2].abs());
        let labels = match column.kind {
            socsweep_model::Kind::Boolean => vec!["false".into(), "true".into()],
            _ => column.choices.clone(),
        };
        let wants_log = choice == ScaleChoice::Log
            || choice == ScaleChoice::Auto && !is_even && high / low > if swept.is_empty() { 50.0 } else { 20.0 };
        Self {
            name: column.name.clone(),
            title: column.title(),
            log: wants_log && low > 0.0 && labels.is_empty(),
            ticks: if swept.len() <= 8 && labels.is_empty() { swept.to_vec() } else { Vec::new() },
            labels,
        }
    }

    fn text(&self, value: f64) -> String {
        self.labels.get(value as usize).map_or_else(|| value.to_string(), |label| csv_text(label))
    }
}

impl View {
    /// The plotted points.
    pub fn to_csv(&self) -> String {
        let names = [&self.x.name, &self.y.name, self.z.as_ref().map_or(&"z".to_string(), |z| &z.name)]
            .map(|name| csv_text(name));
        let source = &self.provenance;
        let ending = format!("{},{},{}", csv_text(&source.sweep), csv_text(&source.device), source.model_version);
        let mut text = format!(
            "series,{},low,high,basis,on_front,sweep,device,model_version\n",
            names[..2 + usize::from(self.z.is_some())].join(",")
        );
        for series in &self.series {
            for point in series.points.iter().chain(&series.measured) {
                let place =
                    [self.x.text(point.x), self.y.text(point.y)].into_iter().chain(point.z.map(|z| z.to_string()));
                let [low, high] = [point.low, point.high].map(|bound| plain(&bound.into()));
                let (place, basis) = (place.collect::<Vec<_>>().join(","), point.basis.map_or("", Basis::name));
                text +=
                    &format!("{},{place},{low},{high},{basis},{},{ending}\n", csv_text(&series.name), point.on_front);
            }
        }
        text
    }
}
