check "orders_pipeline" {
  data "dataflow_job" "orders" {
    name         = "orders"
    error_window = "30m"
  }

  assert {
    condition     = data.dataflow_job.orders.state == "JOB_STATE_RUNNING"
    error_message = "The job is ${data.dataflow_job.orders.state}: ${data.dataflow_job.orders.console_url}"
  }

  # A missing metric is null, and `try` makes that fail the check.
  assert {
    condition     = try(data.dataflow_job.orders.watermark_age_seconds < 600, false)
    error_message = "The watermark is more than ten minutes behind, or is not reported."
  }

  assert {
    condition     = data.dataflow_job.orders.recent_error_count == 0
    error_message = try(data.dataflow_job.orders.recent_errors[0].message, "See the job's log.")
  }
}
