use socsweep_engine::Engine;
use socsweep_plan::finding::Finding;
use socsweep_report::export::TableFormat;
use socsweep_space::record;
use socsweep_space::verdict::Verdict;
use socsweep_store::{Ending, NewSweep, Store};

#[tokio::test]
async fn a_trial_that_ends_during_an_export_never_shows_without_its_metrics() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path().join("test.db").to_str().unwrap()).await.unwrap();
    let plan = socsweep_model::catalogue::plan_toml("[evaluator]\ncommand = ['x']\n[space]\nx = [1, 2]").unwrap();
    let batches = &plan.first_round().unwrap();
    let new = NewSweep { trials: &[], plan: &plan, batches, queue: "q", idempotency_key: None };
    let (id, engine) = (store.create_sweep(new).await.unwrap().id, Engine::new(store.clone()));
    let download = async || engine.download(id, Default::default(), TableFormat::Csv).await.unwrap();

    let early = download().await;
    store.take_up_trial(id, 0, 1, &record! {"x": 1}, "w").await.unwrap();
    let ending = Ending {
        trial: 1,
        span: None,
        finding: &Finding { values: record! {"y": 7}, ..Finding::new(Verdict::Ok, "") },
        new_metrics: &["y".into()],
        log: "",
        reports: &[],
        stages: &[],
        claim: None,
        answer: None,
        inputs: &Default::default(),
        is_from_cache: false,
    };
    store.end_trials(id, &[ending]).await.unwrap();
    for (download, rows) in [(early, 0), (download().await, 1)] {
        let write = move || {
            let mut bytes = Vec::new();
            download.write(&mut bytes).unwrap();
            String::from_utf8(bytes).unwrap()
        };
        let text = tokio::task::spawn_blocking(write).await.unwrap();
        assert_eq!(text.lines().count(), 1 + rows, "{text}");
        assert!(text.lines().skip(1).all(|row| row.starts_with("1,7")), "{text}");
    }
}
