//! `run`: a whole sweep through the store and embedded workers.

use super::exports::{Best, TABLE_FORMATS, download};
use super::service::Worker;
use crate::client::query;
use crate::context::{Context, read_spec, stop_on_signal};
use crate::failure::{Failure, Result};
use crate::output::{Destination, format_of, note, print, say};
use crate::progress::{conclude, wait_through_outages};
use socsweep_engine::private_queue;
use socsweep_plan::spec::EvaluatorKind;
use socsweep_space::text::counted;
use socsweep_space::{Invalid, Schema};
use socsweep_store::Status;
use socsweep_worker::{end_orphans, work};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Run {
    /// The sweep file
    sweep: PathBuf,
    /// Write the results here, as .csv, .parquet or .tex; `-` is CSV on stdout. Without it, the sweep's id is printed
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Draw the front of the search's first two objectives, labelled with its knobs, as .svg, .png or .pdf
    #[arg(long, value_name = "FILE")]
    figure: Option<PathBuf>,
    /// Print the best design in place of the sweep's id
    #[arg(long, conflicts_with = "output")]
    best: bool,
    /// A built-in device or a device file, in place of the sweep file's
    #[arg(long)]
    device: Option<String>,
    /// Take no answer from the cache
    #[arg(long)]
    fresh: bool,
    /// Build only the designs on this sweep's front, as after a change of the sources
    #[arg(long, value_name = "SWEEP")]
    front_of: Option<String>,
    #[command(flatten)]
    worker: Worker,
}

/// The last part of the address of a sweep's labelled front.
fn front_chart(schema: &Schema, path: &Path) -> Result<String> {
    let (format, shown) = (format_of(Some(path), None, &["svg", "png", "pdf"])?, &schema.presentation);
    let axes = match (&shown.objectives[..], &shown.cost, &shown.main) {
        ([x, y, ..], ..) | (_, Some(x), Some(y)) => [("x", x.as_str()), ("y", y.as_str())],
        _ => {
            return Err(Invalid::new(
                "--figure",
                "a front needs two metrics to `minimize` or `maximize` under [search]",
            )
            .into());
        }
    };
    let options = axes.into_iter().chain([("kind", "scatter"), ("label", "all")]);
    Ok(format!("chart.{format}?{}", query(options.map(|(name, value)| (name, Some(value.to_string()))))))
}

impl Run {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (mut spec, folder) = read_spec(&self.sweep)?;
        spec.device = super::design::device_value(self.device.as_deref())?.or(spec.device);
        if self.fresh {
            spec.build_afresh();
        }
        if let Some(name) = &self.front_of {
            context.existing_store().await?;
            let engine = context.engine().await?;
            engine.narrow_to_front(&mut spec, engine.find(name).await?.id).await?;
        }
        let strategy = spec.search.strategy;
        let checked = context.submission(spec, folder).await?;
        let (recipe, output) = (&checked.plan.recipe, self.output.as_deref());
        let (format, queue) = (format_of(output, None, &TABLE_FORMATS)?, private_queue(recipe));
        let options = self.worker.private_options(recipe)?;
        // An output that cannot be written is better refused now than after hours.
        for path in output.into_iter().chain(self.figure.as_deref()).filter(|path| !path.exists() || path.is_dir()) {
            Destination::open(Some(path))?;
        }
        let chart = self.figure.as_deref().map(|path| front_chart(&checked.plan.schema, path)).transpose()?;

        let (stop, store, client) = (stop_on_signal()?, context.store().await?, context.client().await?);
        let mut is_new = false;
        let id = match context.engine().await?.unfinished_run(recipe).await? {
            Some((sweep, None)) => {
                say(format!("resuming sweep {} at {} of {} points", sweep.id, sweep.points_done, sweep.points_total));
                store.resume_sweep(sweep.id, &queue, false).await?.id
            }
            earlier => {
                earlier.iter().for_each(|(sweep, why)| {
                    say(format!("sweep {} is unfinished, but {}", sweep.id, why.as_deref().unwrap_or_default()))
                });
                is_new = true;
                let id = checked.submit(store, &queue, None).await?.id;
                note(context.engine().await?.name_note(id).await?.as_slice());
                id
            }
        };
        if recipe.spec.kind() == EvaluatorKind::Manual {
            say(format!(
                "sweep {id} waits for you: `socsweep ask {id}` gives a design, and `socsweep tell` takes its results"
            ));
            return print(format_args!("{id}\n"));
        }
        // The workers make their own plan, and a table's is large.
        drop(checked);
        let (stop_workers, start) = (stop.child_token(), std::time::Instant::now());
        let watching = async {
            // To give up would end the builds.
            let ended = stop.run_until_cancelled(wait_through_outages(&client, id, std::time::Duration::MAX)).await;
            stop_workers.cancel();
            ended
        };
        let (worked, ended) = tokio::join!(work(store.clone(), options, 0, stop_workers.clone()), watching);
        worked?;
        let sweep = match ended {
            Some(Ok(sweep)) => sweep,
            Some(Err(failure)) => {
                // Bad input that showed only on the way leaves nothing behind either.
                if is_new
                    && matches!(failure, Failure::BadInput(_))
                    && store.sweep(id).await.is_ok_and(|sweep| sweep.rows == 0)
                {
                    store.delete_sweep(id).await?;
                }
                return Err(failure);
            }
            None => {
                store.end_sweep(id, Status::Cancelled, None).await?;
                end_orphans(store).await?;
                return Err(Failure::Other(format!("interrupted; the same command resumes sweep {id}")));
            }
        };
        say(format!("sweep {id}: {} in {:.2} s", counted(sweep.rows as u64, "row"), start.elapsed().as_secs_f64()));
        let outcome = conclude(&client, &sweep, strategy).await?;
        super::answers::say_summary(&client, id).await;
        if let Some(chart) = chart.filter(|_| outcome.is_ok()) {
            download(&client, &format!("/sweeps/{id}/{chart}"), self.figure.as_deref()).await?;
        }
        match output {
            None if self.best => Best::of(id).run(context).await,
            None => print(format_args!("{id}\n")),
            Some(_) => download(&client, &format!("/sweeps/{id}/results.{format}"), output).await,
        }?;
        outcome
    }
}
