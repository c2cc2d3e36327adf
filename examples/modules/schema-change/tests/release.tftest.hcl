# The job runs on the emulator. The emulator has no BigQuery, so hashicorp/google is mocked.
mock_provider "google" {}

variables {
  project          = "my-project"
  region           = "us-central1"
  name             = "orders"
  topic            = "projects/my-project/topics/orders"
  dataset          = "sales"
  dataset_location = "US"
  key              = ["id"]
  columns          = [{ name = "id", type = "STRING", mode = "REQUIRED" }, { name = "cents", type = "INT64" }]
  release          = { template = "gs://my-bucket/orders-2.json", schema = "v2" }
  schemas = [
    {
      id      = "v1"
      columns = [{ name = "id", type = "STRING" }, { name = "dollars", type = "NUMERIC" }]
      select  = { cents = "CAST(dollars * 100 AS INT64)" }
    },
    { id = "v2", columns = [{ name = "id", type = "STRING" }, { name = "cents", type = "INT64" }] },
  ]
}

run "widen_the_view_first" {
  variables {
    release = { template = "gs://my-bucket/orders-1.json", schema = "v1" }
  }

  assert {
    condition     = dataflow_streaming_job.this.parameters.outputTable == "my-project:sales.orders_staging_v1"
    error_message = "Listing a schema must not move the job to it."
  }

  assert {
    condition = alltrue([
      for query in [google_bigquery_table.facade.view[0].query, output.merge_query] :
      can(regex("(?s)orders_principal.*dollars \\* 100.*orders_staging_v1.*orders_staging_v2", query))
    ])
    error_message = "The view and the merge must cover every table."
  }
}

run "release" {
  variables {
    previous_job_id = run.widen_the_view_first.job_id
  }

  assert {
    condition     = output.rollout_action == "parallel_replace" && output.job_id != var.previous_job_id
    error_message = "The new job must run beside the old one."
  }

  assert {
    condition     = dataflow_streaming_job.this.parameters.outputTable == "my-project:sales.orders_staging_v2"
    error_message = "The new job must write the new staging table."
  }
}

run "retire_the_old_schema" {
  variables {
    previous_job_id = run.release.job_id
    schemas         = [{ id = "v2", columns = [{ name = "id", type = "STRING" }, { name = "cents", type = "INT64" }] }]
  }

  assert {
    condition     = output.job_id == var.previous_job_id
    error_message = "Removing an old schema must leave the job alone."
  }

  assert {
    condition     = !strcontains("${google_bigquery_table.facade.view[0].query}${output.merge_query}", "orders_staging_v1")
    error_message = "The view and the merge must let go of the old table."
  }
}

run "removing_the_live_schema_is_refused" {
  command = plan

  variables {
    schemas = [{ id = "v3", columns = [{ name = "id", type = "STRING" }] }]
  }

  expect_failures = [var.release]
}
