# The job runs on the emulator. The emulator has no BigQuery, so hashicorp/google is mocked.
mock_provider "google" {}

variables {
  project = "my-project"
  region  = "us-central1"
  name    = "orders"
  topic   = "projects/my-project/topics/orders"
  dataset = "sales"
  window  = "5m"
  columns = [{ name = "window_start", type = "TIMESTAMP" }, { name = "total", type = "INT64" }]
  releases = [
    { id = "r1", template = "gs://my-bucket/orders-1.json" },
    { id = "r2", template = "gs://my-bucket/orders-2.json" },
  ]
}

run "first_launch" {
  variables {
    releases = [{ id = "r1", template = "gs://my-bucket/orders-1.json" }]
  }

  assert {
    condition     = output.subscription == "projects/my-project/subscriptions/orders-r1"
    error_message = "The job must read its release's subscription."
  }
}

run "editing_the_live_release_is_refused" {
  command = plan

  variables {
    releases = [{ id = "r1", template = "gs://my-bucket/orders-2.json" }]
  }

  expect_failures = [dataflow_streaming_job.this]
}

run "release" {
  variables {
    previous_job_id = run.first_launch.job_id
  }

  assert {
    condition     = output.rollout_action == "blue_green" && output.job_id != var.previous_job_id
    error_message = "A new release must run beside the old one."
  }

  assert {
    condition     = keys(google_pubsub_subscription.release) == ["r2"] && endswith(output.subscription, "/orders-r2")
    error_message = "Only the new subscription must be left."
  }

  assert {
    condition     = dataflow_streaming_job.this.parameters.outputTable == "my-project:sales.orders_r2"
    error_message = "The new job must write its own table."
  }

  assert {
    condition     = can(regex("(?s)sales.orders_r1.*sales.orders_r2", google_bigquery_table.facade.view[0].query))
    error_message = "The view must span both tables, oldest first."
  }
}

run "going_back_to_an_old_id_is_refused" {
  command = plan

  variables {
    releases = [{ id = "r1", template = "gs://my-bucket/orders-1.json" }]
  }

  expect_failures = [dataflow_streaming_job.this]
}
