//! The typed calls against the emulator, which shares no code with them.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use http::{Request, Response};
use serde_json::json;
use terraform_provider_dataflow::emulator::{self, Effect, Emulator, Fault, SampleTemplate};
use terraform_provider_dataflow::google::*;
use terraform_provider_dataflow::pipeline::config::controls::SeekTarget;

use crate::script::{launch, launch_of, location};

const SETTLE: Duration = Duration::from_secs(600);

struct InProcess(Emulator);

#[async_trait]
impl Transport for InProcess {
    async fn send(&self, request: Request<Bytes>, _: usize) -> Result<Response<Bytes>, TransportError> {
        self.0.handle(request).await.ok_or(TransportError::MaybeSent("connection closed".into()))
    }
}

fn emulated() -> (Google, Emulator) {
    let emulator = Emulator::new(emulator::Settings::default());
    emulator.put_template("gs://templates/v1", &SampleTemplate::flex());
    emulator.put_template("gs://templates/a b+c", &SampleTemplate::classic());
    (Google::with_transport(Arc::new(InProcess(emulator.clone()))), emulator)
}

#[tokio::test(start_paused = true)]
async fn a_job_of_either_kind_is_launched_rescaled_updated_and_drained() {
    for mut launch in [launch(), launch_of(LaunchTemplate::Classic("gs://templates/a b+c".into()))] {
        let (google, emulator) = emulated();
        let settled = async |id: &str| {
            emulator.advance(SETTLE);
            google.get_job(&location(), id, View::Description).await.unwrap()
        };
        launch.environment.insert("enableStreamingEngine".into(), true.into());
        let first = google.launch(&location(), &launch).await.unwrap().id;
        let job = settled(&first).await;
        assert_eq!((job.state, job.job_type), (JobState::Running, JobType::Streaming));
        assert!(!format!("{job:?} {launch:?}").contains("parameter-secret"));
        assert!(google.launch(&location(), &launch).await.unwrap_err().is_conflict());

        let values = json!({ "maxNumWorkers": 7 }).as_object().unwrap().clone();
        google.update_in_flight(&location(), &first, &["max_num_workers"], values).await.unwrap();
        settled(&first).await;
        assert_eq!(emulator.job(&first).unwrap().scaling.max_workers, 7);

        let second = google.launch(&location(), &Launch { update: true, ..launch }).await.unwrap().id;
        assert_eq!(settled(&first).await.replaced_by_job_id.as_ref(), Some(&second));
        let active = google.list_jobs(&location(), JobFilter::Active, None).await.unwrap();
        assert_eq!(active.iter().map(|job| &job.id).collect::<Vec<_>>(), [&second]);

        google.request_state(&location(), &second, StopRequest::Drain).await.unwrap();
        assert_eq!(settled(&second).await.state, JobState::Drained);
    }
}

#[tokio::test(start_paused = true)]
async fn a_launch_whose_answer_is_lost_makes_one_job() {
    for effect in [Effect::LoseAnswer, Effect::act_then_fail(503), Effect::HangAfter { seconds: None }] {
        let (google, emulator) = emulated();
        emulator.inject(Fault::on_launch(effect));
        assert!(google.launch(&location(), &launch()).await.unwrap_err().may_have_acted());
        assert_eq!((emulator.requests().len(), emulator.jobs().len()), (1, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn objects_are_read_within_a_limit_and_hashed_by_content() {
    let (google, emulator) = emulated();
    let path = "gs://templates/a folder/é#1?.json";
    let hash_of = async |content: &'static str| {
        emulator.put_object(path, content);
        google.object_info(path).await.unwrap().content_hash.unwrap()
    };
    let hashes = [hash_of("other").await, hash_of("12345").await, hash_of("12345").await];
    assert!(hashes[0] != hashes[1] && hashes[1] == hashes[2], "{hashes:?}");
    assert_eq!(google.read_object(path, 5).await.unwrap(), "12345");
    assert!(google.read_object(path, 4).await.unwrap_err().is_too_large());
    assert_eq!(google.read_object_head(path, 2).await.unwrap(), "12");
    assert!(google.read_object("gs://templates/absent", 5).await.unwrap_err().is_not_found());
}

#[tokio::test(start_paused = true)]
async fn a_subscription_is_snapshotted_and_sought() {
    let (google, emulator) = emulated();
    let (subscription, snapshot) = ("projects/p/subscriptions/orders+1", "projects/p/snapshots/before");
    emulator.put_subscription(subscription, "projects/p/topics/orders");
    let created = google.create_pubsub_snapshot(snapshot, subscription, &[].into()).await.unwrap();
    assert_eq!(created.topic.as_deref(), Some("projects/p/topics/orders"));
    google.seek(subscription, &SeekTarget::Snapshot(snapshot.into())).await.unwrap();
    assert_eq!(emulator.seeks().len(), 1);
    google.delete_pubsub_snapshot(snapshot).await.unwrap();
    assert!(google.get_pubsub_snapshot(snapshot).await.unwrap_err().is_not_found());
}
