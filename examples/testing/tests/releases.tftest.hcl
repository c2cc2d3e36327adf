provider "dataflow" {
  project = "my-project"
  region  = "us-central1"
}

variables {
  template = "gs://my-bucket/orders-1.json"
}

run "first_launch" {
  assert {
    condition     = dataflow_streaming_job.orders.state == "JOB_STATE_RUNNING"
    error_message = "The job must run."
  }
}

run "scaling_keeps_the_job" {
  command = plan

  variables {
    previous_job_id = run.first_launch.job_id
    max_workers     = 20
  }

  assert {
    condition     = dataflow_streaming_job.orders.rollout_action == "in_flight" && output.job_id == var.previous_job_id
    error_message = "Scaling must not restart the job."
  }
}

# This template changes a step's coder, so Dataflow refuses to update in place.
run "an_incompatible_release_still_ships" {
  variables {
    previous_job_id = run.first_launch.job_id
    template        = "gs://my-bucket/orders-2.json"
  }

  assert {
    condition     = dataflow_streaming_job.orders.state == "JOB_STATE_RUNNING" && output.job_id != var.previous_job_id
    error_message = "A new job must run."
  }
}

run "no_record_was_lost_or_repeated" {
  module {
    source = "./tests/records"
  }

  variables {
    pipeline = "orders"
  }

  assert {
    condition     = output.records.lost == 0 && output.records.repeated == 0 && output.records.longestPauseSeconds > 0
    error_message = "The drain must only pause the pipeline."
  }
}
