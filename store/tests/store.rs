//! Each test runs on SQLite and on Postgres. `scripts/with-postgres` provides the server.

use socsweep_model::sweep::{BatchResult, Plan};
use socsweep_model::{FieldError, record};
use socsweep_store::{Access, Error, NewSweep, QueueOptions, Status, Store, Submitted, random_hex, redact};
use sqlx::{AssertSqlSafe, Connection};
use std::time::Duration;

async fn postgres_url() -> String {
    let server =
        std::env::var("SOCSWEEP_TEST_POSTGRES").expect("run the tests with scripts/test, which starts Postgres");
    let name = format!("test_{}", random_hex(6));
    let mut admin = sqlx::PgConnection::connect(&server).await.unwrap();
    sqlx::query(AssertSqlSafe(format!("CREATE DATABASE {name}"))).execute(&mut admin).await.unwrap();
    format!("{}/{name}", server.rsplit_once('/').unwrap().0)
}

macro_rules! on_both {
    ($(async fn $name:ident($store:ident) $body:block)*) => {$(
        mod $name {
            use super::*;
            async fn check($store: Store) $body

            #[tokio::test]
            async fn sqlite() {
                let folder = tempfile::tempdir().unwrap();
                check(Store::open(folder.path().join("test.db").to_str().unwrap()).await.unwrap()).await;
            }

            #[tokio::test]
            async fn postgres() {
                check(Store::open(&postgres_url().await).await.unwrap()).await;
            }
        }
    )*};
}

/// A sweep of `batches` batches, each of one point.
async fn submit(store: &Store, batches: u64, key: Option<&str>) -> Result<Submitted, Error> {
    let plan = Plan::from_toml(&format!(
        "name = \"'; DROP--\"\n[evaluator]\ncommand = ['x']\n[space]\nx = {{ from = 1, to = {batches} }}"
    ))
    .unwrap();
    store
        .create_sweep(NewSweep { plan: &plan, batches: &plan.first_round().unwrap(), queue: "q", idempotency_key: key })
        .await
}

fn result(cell: f64) -> BatchResult {
    let mut writer = socsweep_model::chunk::ChunkWriter::new(["y"]);
    writer.push(&[cell]);
    BatchResult { chunk: writer.finish(), rows: 1, points: 1, constraints_met: 0, new_metrics: vec!["y".into()] }
}

on_both! {
    async fn a_batch_counts_once_however_often_it_is_committed(store) {
        let (id, one) = (submit(&store, 2, None).await.unwrap().id, result(1.0));
        let commits = futures::future::join_all((0..6).map(|_| store.commit_batch(id, 1, &one))).await;
        assert_eq!(commits.into_iter().filter(|added| *added.as_ref().unwrap()).count(), 1);
        assert!(store.round_result(id).await.unwrap().is_none());
        store.commit_batch(id, 0, &result(0.0)).await.unwrap();
        let cells: Vec<f64> = store.chunks(id, 0, 9).await.unwrap().iter().map(|(_, chunk)| chunk.cell("y", 0)).collect();
        assert_eq!((cells, store.sweep(id).await.unwrap().points_done), (vec![0.0, 1.0], 2));
        assert!(store.schema(id).await.unwrap().position("y").is_some());
        let batches = store.round_result(id).await.unwrap().unwrap().unwrap().batches;
        for _ in 0..2 {
            store.add_round(id, 2, &batches[..1]).await.unwrap();
        }
        assert!(store.open_batch(id, 2).await.unwrap().is_some() && store.open_batch(id, 3).await.unwrap().is_none());
    }

    async fn an_idempotency_key_makes_one_sweep(store) {
        let (first, second) = tokio::try_join!(submit(&store, 2, Some("k")), submit(&store, 2, Some("k"))).unwrap();
        assert!(first.id == second.id && first.is_new != second.is_new && store.sweeps().await.unwrap().len() == 1);
        assert!(matches!(submit(&store, 3, Some("k")).await, Err(Error::Conflict(_))));
    }

    async fn late_batches_of_cancelled_and_deleted_sweeps_leave_nothing(store) {
        let id = submit(&store, 3, None).await.unwrap().id;
        store.commit_batch(id, 0, &result(0.0)).await.unwrap();
        assert_eq!(store.cancel_sweep(id).await.unwrap().status, Status::Cancelled);
        assert!(!store.commit_batch(id, 1, &result(1.0)).await.unwrap());
        store.resume_sweep(id, "q").await.unwrap();
        assert!(store.commit_batch(id, 1, &result(1.0)).await.unwrap());
        store.delete_sweep(id).await.unwrap();
        assert!(!store.commit_batch(id, 2, &result(2.0)).await.unwrap() && store.chunks(id, 0, 9).await.unwrap().is_empty());
        assert!(matches!(store.delete_sweep(id).await, Err(Error::NotFound(_))));
        assert_ne!(submit(&store, 1, None).await.unwrap().id, id);
    }

    async fn a_failed_batch_is_named_and_can_be_resumed(store) {
        let id = submit(&store, 2, None).await.unwrap().id;
        store.start_attempt(id, 1).await.unwrap();
        store.fail_batch(id, 1, &FieldError { field: String::new(), message: "boom".into() }).await.unwrap();
        store.commit_batch(id, 0, &result(0.0)).await.unwrap();
        let fault = store.round_result(id).await.unwrap().unwrap().unwrap_err();
        assert_eq!(fault.message, "1 of 2 batches failed, the first at points 1..2: boom");
        store.end_sweep(id, Status::Failed, Some(&fault)).await.unwrap();
        store.resume_sweep(id, "q").await.unwrap();
        assert!(store.open_batch(id, 1).await.unwrap().unwrap().attempts == 0 && store.open_batch(id, 0).await.unwrap().is_none());
    }

    async fn a_small_sweep_does_not_wait_for_a_large_one(store) {
        submit(&store, 500, None).await.unwrap();
        let small = submit(&store, 2, None).await.unwrap().id;
        let (stop, (sender, mut jobs)) = (tokio_util::sync::CancellationToken::new(), tokio::sync::mpsc::unbounded_channel());
        let options = QueueOptions { queue: "q".into(), worker: "w".into(), concurrency: 1, lease: Duration::from_secs(30) };
        let serving = store.serve_queue(&options, &stop, move |job| std::future::ready(sender.send(job).map_err(|_| Error::Conflict("over".into()))));
        let first_four = async {
            let _stop = stop.drop_guard_ref();
            [jobs.recv().await, jobs.recv().await, jobs.recv().await, jobs.recv().await]
        };
        assert_eq!(tokio::join!(serving, first_four).1.iter().flatten().filter(|job| job.sweep == small).count(), 2);
        assert!(store.workers().await.unwrap().is_empty());
    }

    async fn importing_twice_adds_nothing_but_repeats_within_a_file_count(store) {
        let rows = [record! {"a": 1, "source": "x"}, record! {"a": 1, "source": "y"}];
        assert_eq!(store.add_measurements("d", "", &rows).await.unwrap(), 2);
        assert_eq!(store.add_measurements("d", "", &[record! {"source": "moved", "a": 1.0}]).await.unwrap(), 0);
        assert_eq!(store.measurements(Some("d"), None).await.unwrap()[1].values, rows[1]);
    }

    async fn everything_copies_to_postgres(store) {
        let id = submit(&store, 2, None).await.unwrap().id;
        store.commit_batch(id, 0, &result(0.5)).await.unwrap();
        let secret = store.create_token("t", Access::Read).await.unwrap();
        let target = Store::open(&postgres_url().await).await.unwrap();
        store.copy_into(&target).await.unwrap();
        assert_eq!(target.chunks(id, 0, 9).await.unwrap()[0].1.cell("y", 0), 0.5);
        assert_eq!((target.access_of(&secret).await.unwrap(), target.access_of("wrong").await.unwrap()), (Some(Access::Read), None));
        assert!(target.open_batch(id, 1).await.unwrap().is_some() && submit(&target, 1, None).await.unwrap().id > id);
        assert!(matches!(store.copy_into(&target).await, Err(Error::Conflict(_))));
    }
}

#[test]
fn no_form_of_url_shows_its_password() {
    for url in
        ["postgres://u:hush@h/d", "postgres://u:a@hush/x@h/d", "postgres://h/d?password=a@hush", "host=h password=hush"]
    {
        assert!(!redact(url).contains("hush"), "{url}");
    }
}
