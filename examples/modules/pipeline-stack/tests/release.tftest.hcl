# The job runs on the emulator. The emulator has no alert policies, so hashicorp/google is mocked.
mock_provider "google" {}

variables {
  project  = "my-project"
  region   = "us-central1"
  name     = "orders"
  template = "gs://my-bucket/orders-1.json"
}

run "first_launch" {
  assert {
    condition     = output.subscription == "projects/my-project/subscriptions/orders"
    error_message = "The job must read the module's subscription."
  }
}

run "release_moves_the_alert" {
  variables {
    previous_job_id = run.first_launch.job_id
    template        = "gs://my-bucket/orders-2.json"
  }

  assert {
    condition     = output.rollout_action == "in_place" && output.job_id != var.previous_job_id
    error_message = "A new template must update the job in place."
  }

  assert {
    condition     = strcontains(google_monitoring_alert_policy.watermark.conditions[0].condition_threshold[0].filter, output.job_id)
    error_message = "The alert must watch the new job."
  }
}

run "conflicting_experiments_are_refused" {
  command = plan

  variables {
    experiments = ["update_strategy_parallel_job_update", "update_strategy_in_place_update"]
  }

  expect_failures = [var.experiments]
}
