//! `submit`, `list`, `status`, `cancel`, `resume` and `delete`.

use crate::client::{Client, Payload};
use crate::context::{Context, read_spec};
use crate::failure::Result;
use crate::output::{print, print_json, say, table};
use crate::progress::wait_for;
use axum::http::Method;
use socsweep_model::text::grouped;
use socsweep_store::Sweep;
use socsweep_worker::{Checked, Origin, shared_queue};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Submit {
    /// The sweep file
    sweep: PathBuf,
    /// Submitting twice with one key makes one sweep
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
    /// Wait until the sweep is over
    #[arg(long)]
    wait: bool,
    /// Print the sweep as JSON in place of its id
    #[arg(long)]
    json: bool,
}

impl Submit {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (mut spec, folder) = read_spec(&self.sweep)?;
        let id = if context.server.is_some() {
            Origin::Local(folder.into()).inline(&mut spec)?;
            let mut payload = Payload::json(&spec);
            payload.0.extend(self.idempotency_key.map(|key| ("idempotency-key", key)));
            context.client().await?.call::<Sweep>(Method::POST, "/sweeps", payload).await?.id
        } else {
            let checked = Checked::new(context.recipe(spec, folder).await?).await?;
            checked
                .submit(context.store().await?, &shared_queue(&checked.plan.recipe), self.idempotency_key.as_deref())
                .await?
                .id
        };
        if !self.json {
            print(format_args!("{id}\n"))?;
        }
        let sweep = state(&context.client().await?, id, self.wait).await?;
        if self.json { print_json(&sweep) } else { Ok(()) }
    }
}

/// The sweep now, or when it is over. Says so if nothing would ever take it.
async fn state(client: &Client, id: i64, wait: bool) -> Result<Sweep> {
    let sweep: Sweep = client.get(&format!("/sweeps/{id}")).await?;
    let workers: Vec<socsweep_store::WorkerInfo> = client.get("/workers").await?;
    if !sweep.status.is_over() && workers.iter().all(|worker| worker.queue != sweep.queue) {
        say(format!("no worker serves the queue `{}` now; start `socsweep worker` or `socsweep serve`", sweep.queue));
    }
    if wait { wait_for(client, id).await } else { Ok(sweep) }
}

fn print_sweeps(sweeps: &[Sweep]) -> Result<()> {
    let row = |sweep: &Sweep| {
        let [done, total, rows] =
            [sweep.points_done, sweep.points_total, sweep.rows].map(|count| grouped(count as u64));
        let error = sweep.error_field.iter().chain(&sweep.error).cloned().collect::<Vec<_>>().join(": ");
        vec![
            sweep.id.to_string(),
            sweep.name.clone(),
            sweep.workload.clone(),
            sweep.status.name().into(),
            format!("{done}/{total}"),
            rows,
            error,
        ]
    };
    print(table(&["id", "name", "workload", "status", "points", "rows", ""], sweeps.iter().map(row)))
}

#[derive(clap::Args)]
pub struct List {
    #[arg(long)]
    json: bool,
}

impl List {
    pub async fn run(self, context: &Context) -> Result<()> {
        let sweeps: Vec<Sweep> = context.client().await?.get("/sweeps").await?;
        if self.json { print_json(&sweeps) } else { print_sweeps(&sweeps) }
    }
}

#[derive(clap::Args)]
pub struct One {
    /// The sweep's id or name
    #[arg(value_name = "SWEEP")]
    sweep: String,
}

impl One {
    /// The client, and the id of the sweep. A name stands for the newest sweep that has it.
    pub async fn find(&self, context: &Context) -> Result<(Client, i64)> {
        let client = context.client().await?;
        if let Ok(id) = self.sweep.parse() {
            return Ok((client, id));
        }
        let sweeps: Vec<Sweep> = client.get("/sweeps").await?;
        let unknown = || {
            socsweep_model::Invalid::new(
                "sweep",
                socsweep_model::error::unknown("sweep", &self.sweep, sweeps.iter().map(|s| &s.name)),
            )
        };
        Ok((client, sweeps.iter().find(|sweep| sweep.name == self.sweep).ok_or_else(unknown)?.id))
    }

    pub async fn cancel(self, context: &Context) -> Result<()> {
        let (client, id) = self.find(context).await?;
        print_sweeps(&[client.call(Method::POST, &format!("/sweeps/{id}/cancel"), Payload::default()).await?])
    }

    pub async fn delete(self, context: &Context) -> Result<()> {
        let (client, id) = self.find(context).await?;
        client.call::<()>(Method::DELETE, &format!("/sweeps/{id}"), Payload::default()).await?;
        say(format!("deleted sweep {id}"));
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Show {
    #[command(flatten)]
    sweep: One,
    /// Wait until the sweep is over
    #[arg(long)]
    wait: bool,
    #[arg(long)]
    json: bool,
}

impl Show {
    pub async fn status(self, context: &Context) -> Result<()> {
        let (client, id) = self.sweep.find(context).await?;
        let sweep = state(&client, id, self.wait).await?;
        if self.json { print_json(&sweep) } else { print_sweeps(&[sweep]) }
    }

    pub async fn resume(self, context: &Context) -> Result<()> {
        let (client, id) = self.sweep.find(context).await?;
        client.call::<Sweep>(Method::POST, &format!("/sweeps/{id}/resume"), Payload::default()).await?;
        self.status(context).await
    }
}
