//! A sweep's rows: pages, fronts, best designs, charts and exports.

use crate::engine::{Engine, blocking};
use crate::sources::{CACHED_CELLS, Stored, Trials};
use socsweep_model::sweep::EvaluatorKind;
use socsweep_model::{Better, MODEL_VERSION, Role, Schema, known_measurements, known_metrics};
use socsweep_report::export::{Export, TableFormat};
use socsweep_report::figure::{FigureFormat, render};
use socsweep_report::neighbours::{DesignDetail, detail};
use socsweep_report::rows::{self, MOST_PAGE_ROWS, Page, RowQuery};
use socsweep_report::views::parallel::{Sample, sample};
use socsweep_report::views::{ChartKind, ChartQuery, View, view};
use socsweep_report::{Computed, Provenance, Results, RowId, Source};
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
    async fn run<T: Send + 'static>(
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
    /// A sweep's columns as they are shown.
    pub async fn schema(&self, sweep: &Sweep) -> Result<Schema> {
        let mut schema = self.store.schema(sweep.id).await?;
        if sweep.workload == "build" {
            schema.columns.iter_mut().filter(|it| it.role == Role::Metric).for_each(known_metrics::label_reported);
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
    async fn read(
        &self,
        id: i64,
        resolve: impl FnOnce(&mut Schema) -> socsweep_report::Result<bool>,
    ) -> Result<Reading> {
        let (sweep, marks) = (self.store.sweep(id).await?, self.store.marks(id).await?);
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
            }),
            // Release 0.1.0 kept a command's logs inside its chunks.
            _ if sweep.workload == "command" => Arc::new(stored(8)),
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

    /// The first `limit` rows that were measured.
    pub(crate) async fn measured_rows(&self, id: i64, limit: usize) -> Result<Vec<socsweep_model::Record>> {
        let query = RowQuery { filter: vec!["basis == measured".into()], limit: Some(limit), ..RowQuery::default() };
        Ok(self.page(id, query).await?.rows)
    }

    pub async fn view(&self, id: i64, mut query: ChartQuery) -> Result<View> {
        let workload = self.store.sweep(id).await?.workload;
        let is_modelled = workload == "formulas" || socsweep_model::workloads::named(&workload).is_ok();
        // A table's recipe is large, and holds nothing to draw.
        let recipe = if workload != "table" { Some(self.store.recipe(id).await?) } else { None };
        let measured = match query.with {
            Some(other) => self.measured_rows(other, MOST_PAGE_ROWS).await?,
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
