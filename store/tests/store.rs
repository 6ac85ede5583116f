//! Each test runs on SQLite and on Postgres. `scripts/with-postgres` provides the server.

use socsweep_plan::finding::Finding;
use socsweep_plan::sweep::BatchResult;
use socsweep_space::verdict::Verdict;
use socsweep_space::{FieldError, record};
use socsweep_store::{
    Access, Answer, Ending, Error, JobClaim, NewSweep, QueueOptions, Status, Store, Submitted, random_hex, redact,
};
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
    let plan = socsweep_model::catalogue::plan_toml(&format!(
        "name = \"'; DROP--\"\n[evaluator]\ncommand = ['x']\n[space]\nx = {{ from = 1, to = {batches} }}"
    ))
    .unwrap();
    store
        .create_sweep(NewSweep {
            trials: &[],
            plan: &plan,
            batches: &plan.first_round().unwrap(),
            queue: "q",
            idempotency_key: key,
        })
        .await
}

fn result(cell: f64) -> BatchResult {
    let mut writer = socsweep_space::chunk::ChunkWriter::new(["y"]);
    writer.push(&[cell]);
    BatchResult { chunk: writer.finish(), rows: 1, points: 1, constraints_met: 0, new_metrics: vec!["y".into()] }
}

on_both! {
    async fn a_batch_counts_once_however_often_it_is_committed(store) {
        let (id, one) = (submit(&store, 2, None).await.unwrap().id, result(1.0));
        let commits = futures::future::join_all((0..6).map(|_| store.commit_batch(id, 1, &one))).await;
        assert_eq!(commits.into_iter().filter(|added| *added.as_ref().unwrap()).count(), 1);
        assert!(store.planning(id).await.unwrap().is_none(), "a batch is still open");
        store.commit_batch(id, 0, &result(0.0)).await.unwrap();
        let cells: Vec<f64> = store.chunks(id, 0, 9).await.unwrap().iter().map(|(_, chunk)| chunk.cell("y", 0)).collect();
        assert_eq!((cells, store.sweep(id).await.unwrap().points_done), (vec![0.0, 1.0], 2));
        assert!(store.schema(id).await.unwrap().position("y").is_some());
        let planning = store.planning(id).await.unwrap().unwrap();
        for _ in 0..2 {
            store.add_planned(id, &planning, &planning.progress.batches[..1]).await.unwrap();
        }
        assert!(store.assignment(id, 2).await.unwrap().is_some() && store.assignment(id, 3).await.unwrap().is_none());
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
        store.resume_sweep(id, "q", false).await.unwrap();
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
        let fault = store.planning(id).await.unwrap().unwrap().fault.unwrap();
        assert_eq!(fault.message, "1 of 2 batches failed, the first at points 1..2: boom");
        store.end_sweep(id, Status::Failed, Some(&fault)).await.unwrap();
        store.resume_sweep(id, "q", false).await.unwrap();
        assert!(store.assignment(id, 1).await.unwrap().unwrap().attempts == 0 && store.assignment(id, 0).await.unwrap().is_none());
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
        assert_eq!(store.add_measurements("d", "", rows.iter().cloned()).await.unwrap(), 2);
        assert_eq!(store.add_measurements("d", "", [record! {"source": "moved", "a": 1.0}].into_iter()).await.unwrap(), 0);
        assert_eq!(futures::TryStreamExt::try_collect::<Vec<_>>(store.measurement_stream(Some("d".into()), None)).await.unwrap()[1].values, rows[1]);
    }

    async fn a_stage_has_one_job_whoever_asks_and_then_its_output(store) {
        let claim = |handle: &str| JobClaim { key: "k".into(), handle: handle.into(), sweep: 1, trial: None };
        let (claims, free) = (["a", "b", "c"].map(claim), store.stage("k").await.unwrap());
        let won = futures::future::join_all(claims.iter().map(|it| store.claim_job(it, (&free, ""), "w", &[]))).await;
        let winners = Vec::from_iter(claims.iter().zip(won).filter_map(|(claim, won)| won.unwrap().then_some(claim)));
        let [winner] = winners[..] else { panic!("{winners:?}") };
        store.release_job(&claim("other"), None).await.unwrap();
        store.release_job(winner, Some("netlist")).await.unwrap();
        assert!(!store.claim_job(&claim("late"), (&free, ""), "w", &[]).await.unwrap());
        assert_eq!(store.forget_stages(1).await.unwrap(), ["netlist"]);
    }

    async fn a_job_that_has_ended_since_it_was_seen_is_neither_taken_over_nor_replaced(store) {
        let [first, late] = ["a", "b"].map(|it| JobClaim { key: "k".into(), handle: it.into(), sweep: 1, trial: None });
        assert!(store.claim_job(&first, (&Default::default(), ""), "w", &[]).await.unwrap());
        let seen = store.stage("k").await.unwrap();
        store.release_job(&first, None).await.unwrap();
        assert!(!store.claim_job(&late, (&seen, ""), "w", &[]).await.unwrap());
        assert_eq!(store.stage("k").await.unwrap(), Default::default());
    }

    async fn a_stage_that_was_answered_since_it_was_seen_gets_no_job(store) {
        let (late, seen) = (JobClaim { key: "k".into(), handle: "a".into(), sweep: 1, trial: None }, store.stage("k").await.unwrap());
        let answer = Answer { key: "k".into(), command: "c".into(), design: record! {"x": 1}, values: record! {"y": 1} };
        store.cache_answer(&answer, &Default::default()).await.unwrap();
        assert!(!store.claim_job(&late, (&seen, ""), "w", &[]).await.unwrap());
        let again = store.stage("k").await.unwrap();
        assert!(again.is_answered && store.claim_job(&late, (&again, ""), "w", &[]).await.unwrap());
    }

    async fn a_trial_has_one_job_and_ends_once(store) {
        let (id, free) = (submit(&store, 1, None).await.unwrap().id, Default::default());
        store.take_up_trial(id, 0, 1, &record! {"x": 1}, "w").await.unwrap();
        let claims = ["a", "b", "c", "d"].map(|it| JobClaim { key: it.into(), handle: it.into(), sweep: id, trial: Some(1) });
        let won = futures::future::join_all(claims.iter().map(|it| store.claim_job(it, (&free, ""), "w", &[]))).await;
        let mut held = Vec::new();
        for (claim, has_won) in claims.iter().zip(won) {
            let is_held = store.stage(&claim.key).await.unwrap() != free;
            assert_eq!(is_held, has_won.unwrap());
            held.extend(is_held.then_some(claim));
        }
        assert_eq!(held.len(), 1);

        let (finding, inputs) = (&Finding::new(Verdict::Ok, ""), &Default::default());
        let (claim, new_metrics) = (Some(held[0]), &["y".into(), "z".into()]);
        let ending = Ending {
            trial: 1, span: None, finding, new_metrics, log: "said", reports: &[], stages: &[], claim, answer: None, inputs,
            is_from_cache: false,
        };
        for ended in futures::future::join_all((0..4).map(|_| store.end_trials(id, std::slice::from_ref(&ending)))).await {
            ended.unwrap();
        }
        store.end_trials(id, &[Ending { new_metrics: &["late".into()], ..ending }]).await.unwrap();
        let (schema, trials) = (store.schema(id).await.unwrap(), store.trials_from(id, 1, 9, true).await.unwrap());
        assert_eq!(["y", "z", "late"].map(|name| schema.position(name).is_some()), [true, true, false]);
        assert_eq!((store.sweep(id).await.unwrap().rows, trials[0].log.as_deref()), (1, Some("said")));
        assert_eq!(store.stage(&held[0].key).await.unwrap(), free);
    }

    async fn many_trials_begin_end_and_are_withdrawn_at_once(store) {
        let id = submit(&store, 9, None).await.unwrap().id;
        let claim = |x: i64| JobClaim { key: format!("k{x}"), handle: format!("h{x}"), sweep: id, trial: Some(x) };
        let (claims, designs) = (Vec::from_iter((1..=8).map(claim)), Vec::from_iter((1..=8).map(|x| record! {"x": x})));
        let answer = |x: usize| Answer { key: format!("k{x}"), command: "c".into(), design: designs[x - 1].clone(), values: record! {"y": x} };
        // Trial 1 is begun, design 2 is another trial's, stage 3 has a job, and stage 4 an answer.
        store.take_up_trial(id, 0, 1, &designs[0], "w").await.unwrap();
        store.take_up_trial(id, 0, 9, &designs[1], "w").await.unwrap();
        store.claim_job(&JobClaim { handle: "other".into(), trial: None, ..claim(3) }, (&Default::default(), ""), "w", &[]).await.unwrap();
        store.cache_answer(&answer(4), &Default::default()).await.unwrap();
        let all = Vec::from_iter(claims.iter().zip(&designs));
        assert_eq!(store.begin_trials(&all, 1, "w", false).await.unwrap(), [false; 8], "of another epoch");
        assert_eq!(store.begin_trials(&all, 0, "w", false).await.unwrap(), [false, false, false, false, true, true, true, true]);
        assert_eq!(store.begin_trials(&all[2..5], 0, "w", true).await.unwrap(), [false, true, false]);
        assert_eq!(store.take_up_trial(id, 0, 5, &designs[4], "heir").await.unwrap().as_deref(), Some("h5"));

        let (finding, inputs) = (&Finding::new(Verdict::Ok, ""), &Default::default());
        let (answers, names) = ([answer(5), answer(6)], [["y".to_string()], ["z".into()], ["lost".into()]]);
        let ending = |trial: i64, log, at: usize| Ending {
            trial, span: Some([trial, 10 * trial]), finding, new_metrics: &names[at], log, reports: &[], stages: &[],
            claim: Some(&claims[trial as usize - 1]), answer: answers.get(at), inputs, is_from_cache: false,
        };
        for _ in 0..2 {
            store.end_trials(id, &[ending(5, "five\0", 0), ending(6, "six", 1), ending(3, "never begun", 2)]).await.unwrap();
        }
        store.withdraw_trials(&[&claims[0], &claims[2], &claims[4], &claims[6], &claims[7]]).await.unwrap();
        let (trials, schema) = (store.trials_from(id, 1, 99, true).await.unwrap(), store.schema(id).await.unwrap());
        let found = Vec::from_iter(trials.iter().map(|it| (it.number, it.finished_at, it.log.as_deref())));
        assert_eq!(found, [(1, None, None), (4, None, None), (5, Some(50), Some("five\0")), (6, Some(60), Some("six")), (9, None, None)]);
        assert_eq!((trials[2].started_at, store.sweep(id).await.unwrap().rows), (5, 2));
        assert_eq!(["y", "z", "lost"].map(|name| schema.position(name).is_some()), [true, true, false]);
        assert_eq!(store.cached_answer("k6").await.unwrap().map(|it| (it.0, it.2)), Some((record! {"y": 6}, "six".into())));
        for (key, job) in [("k3", "other"), ("k4", "h4"), ("k5", ""), ("k7", "")] {
            assert_eq!(store.stage(key).await.unwrap().job, job);
        }
    }

    async fn a_worker_reserves_each_batch_once_and_in_order(store) {
        let id = submit(&store, 20, None).await.unwrap().id;
        let queue = store.sweep(id).await.unwrap().queue;
        for wanted in [0..8, 8..16, 16..20, 0..0] {
            let reserved = store.reserve_batches(id, &queue, 8).await.unwrap();
            assert_eq!(Vec::from_iter(reserved.iter().map(|it| it.number)), Vec::from_iter(wanted));
        }
    }

    async fn everything_copies_to_postgres(store) {
        let id = submit(&store, 2, None).await.unwrap().id;
        store.commit_batch(id, 0, &result(0.5)).await.unwrap();
        let secret = store.create_token("t", Access::Read).await.unwrap();
        let target = Store::open(&postgres_url().await).await.unwrap();
        store.copy_into(&target).await.unwrap();
        assert_eq!(target.chunks(id, 0, 9).await.unwrap()[0].1.cell("y", 0), 0.5);
        assert_eq!((target.access_of(&secret).await.unwrap(), target.access_of("wrong").await.unwrap()), (Some(Access::Read), None));
        assert!(target.assignment(id, 1).await.unwrap().is_some() && submit(&target, 1, None).await.unwrap().id > id);
        assert!(matches!(store.copy_into(&target).await, Err(Error::Conflict(_))));
    }
}

#[test]
fn no_form_of_url_shows_its_password() {
    for url in [
        "postgres://u:hush@h/d",
        "postgres://u:a@hush/x@h/d",
        "postgres://h/d?password=a@hush",
        "host=h password=hush",
        "postgres:/u:hush@h",
        "postgres//u:hush@h/d",
        "postgres:u:hush@h",
        "u:hush@h/d",
        "postgres://u:hush/d",
        "postgres:/u:hush://x@h",
        "sqlite://u:hush@h",
        "postgres://h?PASSWORD=hush",
    ] {
        assert!(!redact(url).contains("hush"), "{url}");
    }
}
