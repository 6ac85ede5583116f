//! A sweep's rows: pages, fronts, best designs, charts and exports.

use crate::engine::{Engine, blocking};
use crate::sources::{CACHED_CELLS, Stored, Trials};
use socsweep_model::catalogue::known_measurements;
use socsweep_plan::spec::EvaluatorKind;
use socsweep_plan::sweep::MODEL_VERSION;
use socsweep_report::export::{Export, TableFormat};
use socsweep_report::figure::{FigureFormat, render};
use socsweep_report::neighbours::{DesignDetail, detail};
use socsweep_report::rows::{self, MOST_PAGE_ROWS, Page, RowQuery};
use socsweep_report::views::parallel::{Sample, sample};
use socsweep_report::views::{ChartKind, ChartQuery, SWEEP_NAME, View, view};
use socsweep_report::{Computed, Provenance, Results, RowId, Source};
use socsweep_space::{Better, Role, Schema, known_metrics};
use socsweep_store::{Error, Result, Sweep};
use std::io::Write;
use std::sync::Arc;
use tokio::runtime::Handle;

fn of_report(error: socsweep_report::Error) -> Error {
    match error {
        socsweep_report::Error::Invalid(faults) => faults.into(),
        socsweep_report::Error::Io(error) => {
            error.downcast().unwrap_or_else(|other| Error::Unusable(other.to_string()))
        }
    }
}

/// A sweep, ready to be read under a schema that a query may have added to.
pub struct Reading {
    schema: Schema,
    source: Arc<dyn Source + Send>,
    provenance: Provenance,
}

impl Reading {
    fn with<T>(&self, report: impl FnOnce(&Results) -> socsweep_report::Result<T>) -> Result<T> {
        let source = Computed::new(&*self.source, &self.schema).map_err(of_report)?;
        report(&Results { schema: &self.schema, source: &source, provenance: &self.provenance }).map_err(of_report)
    }

    /// Runs a report off the async threads.
    pub(crate) async fn run<T: Send + 'static>(
        self,
        report: impl FnOnce(&Results) -> socsweep_report::Result<T> + Send + 'static,
    ) -> Result<T> {
        blocking(move || self.with(report)).await?
    }
}

/// A table whose query has been checked, so that writing it can only fail for reasons of I/O.
pub struct Download(Reading, Export);

impl Download {
    /// This blocks.
    pub fn write(&self, out: &mut (dyn Write + Send)) -> Result<()> {
        self.0.with(|results| self.1.write(results, out))
    }
}

impl Engine {
    /// Only a sweep of the first model version can have rows that are not yet trials.
    async fn adopt_rows(&self, sweep: &Sweep) -> Result<()> {
        if sweep.model_version < 2 { self.store.adopt_rows(sweep.id).await } else { Ok(()) }
    }

    /// A sweep's columns as they are shown.
    pub async fn schema(&self, sweep: &Sweep) -> Result<Schema> {
        self.adopt_rows(sweep).await?;
        let mut schema = self.store.schema(sweep.id).await?;
        if ["build", "kernel"].contains(&sweep.workload.as_str()) {
            schema.columns.iter_mut().filter(|it| it.role == Role::Metric).for_each(known_metrics::label_reported);
            // Several parts have no one capacity.
            if schema.position("part").is_none_or(|at| !schema.columns[at].varies()) {
                let reported = self.store.last_built(sweep.id).await?;
                known_metrics::add_capacities(
                    &mut schema.columns,
                    reported.get(known_metrics::CAPACITY).and_then(|it| it.as_str()).unwrap_or_default(),
                );
            }
        }
        if sweep.model_version < 2 && schema.presentation.objectives.is_empty() {
            // Version 1 kept no objectives here, and took every metric of the user's own as one to minimize.
            let spec = self.store.recipe(sweep.id).await?.spec;
            let is_own =
                |name: &str| spec.evaluator.is_some() && spec.metrics.get(name).is_none_or(|it| it.better.is_none());
            for column in schema.columns.iter_mut().filter(|column| column.role == Role::Metric && is_own(&column.name))
            {
                if known_metrics::direction(&column.name) == Better::Higher {
                    column.better = Some(Better::Higher);
                }
            }
            for objective in schema.objectives("", &spec.search.minimize, &spec.search.maximize).unwrap_or_default() {
                schema.columns[objective.column].better = Some(objective.better);
                schema.presentation.objectives.push(schema.columns[objective.column].name.clone());
            }
        }
        Ok(schema)
    }

    /// `resolve` adds a query's expressions to the schema, and says whether it wants the logs.
    pub(crate) async fn read(
        &self,
        id: i64,
        resolve: impl FnOnce(&mut Schema) -> socsweep_report::Result<bool>,
    ) -> Result<Reading> {
        let sweep = self.store.sweep(id).await?;
        self.adopt_rows(&sweep).await?;
        let marks = self.store.marks(id).await?;
        let may_gain_trials = marks.has_trials == 1 && !sweep.status.is_over();
        let ended = if may_gain_trials { Some(self.store.ended_trials(id).await?) } else { None };
        let mut schema = self.schema(&sweep).await?;
        let with_logs = resolve(&mut schema).map_err(of_report)?;
        let (schema, runtime) = (schema.in_order(), Handle::current());
        let (cells, stored) = (sweep.rows * schema.columns.len() as i64, |page| Stored {
            store: self.store.clone(),
            sweep: id,
            page,
            runtime,
        });
        let source: Arc<dyn Source + Send> = match &self.chunks {
            _ if marks.has_trials == 1 => Arc::new(Trials {
                stored: stored(if with_logs { 32 } else { 1024 }),
                schema: schema.clone(),
                with_logs,
                ended,
                first_page: Default::default(),
            }),
            Some(cache) if cells <= CACHED_CELLS => cache.get(&self.store, &sweep, marks.revision).await?,
            _ => Arc::new(stored(if cells > 500_000 { 4 } else { 256 })),
        };
        let Sweep { name, device, calibration, model_version, .. } = sweep;
        Ok(Reading {
            schema,
            source,
            provenance: Provenance { sweep: name, sweep_id: Some(id), device, calibration, model_version },
        })
    }

    async fn read_rows(&self, id: i64, query: &mut RowQuery) -> Result<Reading> {
        let resolve = |schema: &mut Schema| {
            query.resolve(schema)?;
            Ok(query.chosen_columns(schema)?.iter().any(|column| column.name == "log"))
        };
        self.read(id, resolve).await
    }

    pub(crate) async fn report<T: Send + 'static>(
        &self,
        id: i64,
        report: impl FnOnce(&Results) -> socsweep_report::Result<T> + Send + 'static,
    ) -> Result<T> {
        self.read(id, |_| Ok(false)).await?.run(report).await
    }

    pub async fn page(&self, id: i64, mut query: RowQuery) -> Result<Page> {
        self.read_rows(id, &mut query).await?.run(move |results| rows::page(results, &query)).await
    }

    pub async fn best(&self, id: i64, mut query: RowQuery) -> Result<Page> {
        self.read_rows(id, &mut query).await?.run(move |results| rows::best(results, &query)).await
    }

    pub async fn sample(&self, id: i64, mut query: RowQuery) -> Result<Sample> {
        self.read_rows(id, &mut query).await?.run(move |results| sample(results, &query)).await
    }

    pub async fn download(&self, id: i64, mut query: RowQuery, format: TableFormat) -> Result<Download> {
        let reading = self.read_rows(id, &mut query).await?;
        blocking(move || {
            reading.with(|results| Export::new(results, &query, format)).map(|export| Download(reading, export))
        })
        .await?
    }

    /// The best design as a C header. Each knob is a macro, unless the sweep's kernel shows which are.
    pub async fn header(&self, id: i64, query: RowQuery) -> Result<String> {
        let (sweep, page) = (self.store.sweep(id).await?, self.best(id, RowQuery { columns: None, ..query }).await?);
        let Some(best) = page.rows.first().filter(|_| page.total == 1) else {
            let why = if page.total == 0 {
                "no design fits"
            } else {
                "each problem has a best design; choose one with a filter"
            };
            return Err(socsweep_space::Invalid::new("filter", why).into());
        };
        let (schema, recipe) = (self.schema(&sweep).await?, self.store.recipe(id).await?);
        let knobs = schema
            .parameters()
            .iter()
            .filter_map(|knob| Some((&knob.name, best.get(&knob.name).filter(|it| !it.is_null())?)));
        let design: socsweep_space::Record = knobs.map(|(name, value)| (name.clone(), value.clone())).collect();
        let mut text = format!("/* The best design of sweep {id}, by socsweep. */\n");
        if let Some(kernel) = &recipe.kernel {
            let call = kernel.call(schema.parameters(), &design)?;
            let sizes = |all: &[f64]| Vec::from_iter(all.iter().map(f64::to_string)).join(", ");
            text += &format!(
                "/* Global size: {}. Local size: {}. */\n",
                sizes(&call.global),
                if call.local.is_empty() { "not stated".into() } else { sizes(&call.local) }
            );
            return Ok(
                text + &String::from_iter(call.text.split_inclusive('\n').filter(|line| line.starts_with("#define")))
            );
        }
        let spelt = |name: &String| {
            recipe
                .build
                .as_ref()
                .and_then(|it| it.parameters.get(name))
                .unwrap_or(name)
                .replace(|c: char| !c.is_alphanumeric(), "_")
        };
        Ok(text
            + &String::from_iter(
                design.iter().map(|(name, value)| socsweep_plan::kernel::macro_line(&spelt(name), value)),
            ))
    }

    /// The first `limit` rows that were measured.
    pub(crate) async fn measured_rows(&self, id: i64, limit: usize) -> Result<Vec<socsweep_space::Record>> {
        let query = RowQuery { filter: vec!["basis == measured".into()], limit: Some(limit), ..RowQuery::default() };
        let mut rows = self.page(id, query).await?.rows;
        rows.retain(|row| row.get(socsweep_plan::trial::OUTDATED).is_none_or(|is_outdated| is_outdated != true));
        Ok(rows)
    }

    pub async fn view(&self, id: i64, mut query: ChartQuery) -> Result<View> {
        let sweep = self.store.sweep(id).await?;
        let workload = sweep.workload.clone();
        let is_modelled = workload == "formulas" || socsweep_model::workloads::named(&workload).is_ok();
        // A table's recipe is large, and holds nothing to draw.
        let recipe = if workload != "table" { Some(self.store.recipe(id).await?) } else { None };
        let measured = match query.with {
            Some(other) => {
                let (name, mut rows) =
                    (self.store.sweep(other).await?.name, self.measured_rows(other, MOST_PAGE_ROWS).await?);
                let name = if name == sweep.name { format!("{name} {other}") } else { name };
                rows.iter_mut().for_each(|row| drop(row.insert(SWEEP_NAME.into(), name.clone().into())));
                rows
            }
            None if is_modelled && matches!(query.kind, ChartKind::Line | ChartKind::Bars) => {
                recipe.iter().flat_map(known_measurements).collect()
            }
            None => Vec::new(),
        };
        let reading = self.read(id, |schema| query.resolve(schema).map(|()| false)).await?;
        let constraints = recipe.map(|recipe| recipe.spec.constraints).unwrap_or_default();
        let draw = move |results: &Results| {
            let mut view = view(results, &query, &measured)?;
            view.add_constraints(results.schema, &constraints);
            view.panels.iter_mut().for_each(|panel| panel.add_constraints(results.schema, &constraints));
            Ok(view)
        };
        reading.run(draw).await
    }

    pub async fn figure(&self, id: i64, query: ChartQuery, format: FigureFormat) -> Result<Vec<u8>> {
        let view = self.view(id, query.clone()).await?;
        blocking(move || render(&view, &query, format)).await?.map_err(of_report)
    }

    /// One row, and what a step of each parameter would do.
    pub async fn design(&self, id: i64, row: RowId) -> Result<DesignDetail> {
        let (recipe, revision) = (self.store.recipe(id).await?, self.store.marks(id).await?.revision);
        // Today's model must not pass for the one that made the sweep.
        let has_model = recipe.spec.kind() == EvaluatorKind::Modelled && recipe.model_version == MODEL_VERSION;
        let plan = if has_model { Some(self.plan(id, revision).await?) } else { None };
        let reading = self.read(id, |_| Ok(true)).await?;
        reading.run(move |results| detail(results, row, plan.as_ref().and_then(|plan| plan.model.as_deref()))).await
    }
}
