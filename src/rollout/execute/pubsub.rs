//! Takes, seeks to and deletes Pub/Sub snapshots.

use std::collections::BTreeMap;

use crate::google;
use crate::pipeline::config::controls::SeekTarget;
use crate::pipeline::progress::course::Seek;
use crate::rollout::failure::Result;
use crate::rollout::observe::pubsub::TAKEN_LABEL;
use crate::rollout::operation::Operation;

fn owed_seek(operation: &Operation) -> Option<Seek> {
    operation.rollout.course.as_ref()?.seek.clone()
}

/// `replaces` says that an older snapshot has the name.
pub async fn snapshot(operation: &mut Operation<'_>, replaces: bool) -> Result<()> {
    let Some(Seek { subscription, target: SeekTarget::Snapshot(name), .. }) = owed_seek(operation) else {
        return Ok(());
    };
    if replaces {
        delete(operation, std::slice::from_ref(&name)).await?;
    }
    let Operation { waiter, google, rollout, .. } = operation;
    waiter.begin(format!("taking the snapshot {name}"));
    let labels = BTreeMap::from([(TAKEN_LABEL.to_owned(), google.now().as_second().to_string())]);
    match waiter.ask(|| google.create_pubsub_snapshot(&name, &subscription, &labels)).await {
        // A conflict is with our own first attempt.
        Err(failure) if !failure.service_error().is_some_and(google::Error::is_conflict) => return Err(failure),
        _ => rollout.replay_snapshot = Some(name),
    }
    Ok(())
}

pub async fn seek(operation: &mut Operation<'_>) -> Result<()> {
    let Some(Seek { subscription, target, is_own }) = owed_seek(operation) else { return Ok(()) };
    let Operation { waiter, google, rollout, .. } = operation;
    waiter.begin(format!("rewinding {subscription}"));
    if let (SeekTarget::Snapshot(name), true) = (&target, is_own) {
        rollout.replay_snapshot = Some(name.clone());
    }
    waiter.send_once(google.seek(&subscription, &target)).await
}

pub async fn delete(operation: &mut Operation<'_>, names: &[String]) -> Result<()> {
    let Operation { waiter, google, rollout, .. } = operation;
    for name in names {
        waiter.begin(format!("deleting the snapshot {name}"));
        match waiter.ask(|| google.delete_pubsub_snapshot(name)).await {
            Err(failure) if !failure.service_error().is_some_and(google::Error::is_not_found) => return Err(failure),
            _ => rollout.replay_snapshot.take_if(|kept| kept == name),
        };
    }
    Ok(())
}
