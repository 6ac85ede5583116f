//! Pages of rows: filtered and sorted, on the Pareto front, or best.

use crate::results::Part;
use crate::{Result, Results, RowId, Selection, listed, pareto};
use serde::{Deserialize, Serialize};
use socsweep_model::{Column, Invalid, Kind, Objective, Record, Schema};
use utoipa::{IntoParams, ToSchema};

pub const MOST_PAGE_ROWS: usize = 10_000;
/// How far into a sorted order one can reach, since that many rows are held.
pub const MOST_SORTED_ROWS: usize = 200_000;
const DEFAULT_PAGE_ROWS: usize = 100;

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RowQuery {
    /// Conditions such as `alms <= 80%` or `variant == kernel`; all must hold.
    pub filter: Vec<String>,
    /// Column names, separated by commas.
    pub columns: Option<String>,
    /// A column; `-name` sorts from high to low.
    pub sort: Option<String>,
    /// Objectives, separated by commas.
    pub minimize: Option<String>,
    pub maximize: Option<String>,
    /// Only the rows on each problem's Pareto front.
    pub front: bool,
    pub offset: usize,
    pub limit: Option<usize>,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Page {
    /// The matching rows of all pages; for `best`, the problems.
    pub total: usize,
    pub offset: usize,
    /// Each has the chosen columns and its `row_id`. On a front and for `best`, also `tied`.
    #[schema(value_type = Vec<Object>)]
    pub rows: Vec<Record>,
}

impl RowQuery {
    /// A command's log is long, so it comes only when asked for.
    pub fn chosen_columns<'a>(&self, schema: &'a Schema) -> Result<Vec<&'a Column>> {
        let names = listed(self.columns.as_deref());
        if names.is_empty() {
            return Ok(schema
                .columns
                .iter()
                .filter(|column| column.name != "log" || column.kind != Kind::Text)
                .collect());
        }
        let chosen = names
            .iter()
            .map(|name| schema.require("columns", name))
            .collect::<std::result::Result<indexmap::IndexSet<_>, _>>()?;
        Ok(chosen.into_iter().map(|at| &schema.columns[at]).collect())
    }

    /// The named objectives, or else the first `usual` of the main metric and the cost.
    pub fn objectives(&self, schema: &Schema, usual: usize) -> Result<Vec<Objective>> {
        let mut objectives =
            schema.objectives("", &listed(self.minimize.as_deref()), &listed(self.maximize.as_deref()))?;
        if objectives.is_empty() {
            let usual = [&schema.presentation.main, &schema.presentation.cost].into_iter().flatten().take(usual);
            objectives = usual.filter_map(|name| schema.position(name)).map(|at| schema.objective(at)).collect();
        }
        if objectives.is_empty() {
            Err(Invalid::new("minimize", "name a metric to minimize or maximize").into())
        } else {
            Ok(objectives)
        }
    }

    fn page_rows(&self) -> Result<usize> {
        let limit = self.limit.unwrap_or(DEFAULT_PAGE_ROWS);
        if limit <= MOST_PAGE_ROWS {
            Ok(limit)
        } else {
            Err(Invalid::new("limit", format!("may be at most {MOST_PAGE_ROWS}; export more rows as CSV")).into())
        }
    }
}

/// The number of matching rows, and up to `limit` of them from the query's offset on, each with its tie mark.
pub fn select(results: &Results, query: &RowQuery, limit: usize) -> Result<(usize, Vec<(RowId, bool)>)> {
    let selection = Selection::new(results.schema, &query.filter)?;
    let order = query
        .sort
        .as_deref()
        .filter(|name| !name.is_empty())
        .map(|name| Order::new(results.schema, name))
        .transpose()?;
    if query.front {
        let fronts = pareto::fronts(results, &selection, &query.objectives(results.schema, 2)?)?;
        let mut rows: Vec<(RowId, bool)> = fronts.iter().flat_map(|(_, front)| pareto::with_ties(front)).collect();
        if let Some(order) = order {
            let cells = results.cells(&rows.iter().map(|row| row.0).collect::<Vec<_>>(), &[order.column])?;
            let mut keyed: Vec<_> = cells.iter().map(|cells| order.key(cells[0])).zip(rows).collect();
            keyed.sort_by(|a, b| a.0.total_cmp(&b.0));
            rows = keyed.into_iter().map(|(_, row)| row).collect();
        }
        return Ok((rows.len(), rows.into_iter().skip(query.offset).take(limit).collect()));
    }
    let (mut total, mut ids) = (0, Vec::new());
    let Some(order) = order else {
        results.fold(
            &selection,
            |part| (part.batch, part.rows),
            |(batch, rows)| {
                let wanted = rows.iter().skip(query.offset.saturating_sub(total)).take(limit - ids.len());
                ids.extend(wanted.map(|&row| (RowId::new(batch, row), false)));
                total += rows.len();
            },
        )?;
        return Ok((total, ids));
    };
    let reach = query.offset.saturating_add(limit);
    if reach > MOST_SORTED_ROWS + 1 {
        return Err(Invalid::new(
            "offset",
            format!("with `sort`, offset plus limit may be at most {MOST_SORTED_ROWS}"),
        )
        .into());
    }
    let compare = |a: &(f64, RowId), b: &(f64, RowId)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
    let keep_first = |keyed: &mut Vec<(f64, RowId)>| {
        if keyed.len() > reach {
            keyed.select_nth_unstable_by(reach, compare);
            keyed.truncate(reach);
        }
    };
    let of_part = |part: Part| {
        let mut keyed: Vec<_> = part
            .column(order.column)
            .into_iter()
            .enumerate()
            .map(|(at, cell)| (order.key(cell), part.id(at)))
            .collect();
        keep_first(&mut keyed);
        (part.rows.len(), keyed)
    };
    let mut first = Vec::new();
    results.fold(&selection, of_part, |(count, keyed)| {
        total += count;
        first.extend(keyed);
        keep_first(&mut first);
    })?;
    first.sort_by(compare);
    Ok((total, first.into_iter().skip(query.offset).map(|(_, id)| (id, false)).collect()))
}

struct Order {
    column: usize,
    sign: f64,
}

impl Order {
    fn new(schema: &Schema, text: &str) -> Result<Self> {
        let (name, sign) = text.strip_prefix('-').map_or((text, 1.0), |name| (name, -1.0));
        let column = schema.require("sort", name)?;
        if schema.columns[column].kind == Kind::Text {
            Err(Invalid::new("sort", format!("`{name}` is free text")).into())
        } else {
            Ok(Self { column, sign })
        }
    }

    /// Empty cells come last in either direction.
    fn key(&self, cell: f64) -> f64 {
        if cell.is_nan() { f64::INFINITY } else { cell * self.sign + 0.0 }
    }
}

fn records(results: &Results, query: &RowQuery, rows: &[(RowId, bool)], marks_ties: bool) -> Result<Vec<Record>> {
    let columns = query.chosen_columns(results.schema)?;
    let mut records = vec![Record::new(); rows.len()];
    results.visit(&rows.iter().map(|row| row.0).collect::<Vec<_>>(), |at, chunk, row| {
        records[at] = chunk.record(columns.iter().copied(), row);
        records[at].extend(marks_ties.then(|| ("tied".to_string(), rows[at].1.into())));
        records[at].insert("row_id".into(), rows[at].0.0.into());
    })?;
    Ok(records)
}

pub fn page(results: &Results, query: &RowQuery) -> Result<Page> {
    let (total, rows) = select(results, query, query.page_rows()?)?;
    Ok(Page { total, offset: query.offset, rows: records(results, query, &rows, query.front)? })
}

/// A page of problems, each with its best design and those tied with it.
pub fn best(results: &Results, query: &RowQuery) -> Result<Page> {
    let [objective] = query.objectives(results.schema, 1)?[..] else {
        return Err(Invalid::new(
            "minimize",
            "the best design has one objective; for several, ask for the Pareto front",
        )
        .into());
    };
    let (selection, limit) = (Selection::new(results.schema, &query.filter)?, query.page_rows()?);
    let fronts = pareto::fronts(results, &selection, &[objective])?;
    let total = fronts.len();
    let fronts: Vec<_> = fronts.into_iter().skip(query.offset).take(limit).collect();
    let groups = pareto::best_with_ties(results, &selection, objective, &fronts)?;
    let rows: Vec<(RowId, bool)> = groups.iter().flat_map(|ids| ids.iter().map(|&id| (id, ids.len() > 1))).collect();
    let mut rows = records(results, query, &rows, true)?;
    for (row, rank) in rows.iter_mut().zip(groups.iter().flat_map(|ids| 1..=ids.len())) {
        row.insert("rank".into(), rank.into());
    }
    Ok(Page { total, offset: query.offset, rows })
}
