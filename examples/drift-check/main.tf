variable "template" {
  description = "The Flex template's spec."
  type        = string
  default     = "gs://my-bucket/orders.json"
}

resource "dataflow_streaming_job" "orders" {
  name                    = "orders"
  container_spec_gcs_path = var.template
  max_workers             = 5
  enable_streaming_engine = true

  # By default an overwritten template only warns, which leaves the plan empty.
  on_template_change = "redeploy"
}

# A job can match its configuration and still be unwell.
check "orders_is_healthy" {
  data "dataflow_job" "orders" {
    project      = dataflow_streaming_job.orders.project
    region       = dataflow_streaming_job.orders.region
    job_id       = dataflow_streaming_job.orders.job_id
    error_window = "1h"
  }

  # A missing metric is null, and `try` makes that fail the check.
  assert {
    condition     = try(data.dataflow_job.orders.watermark_age_seconds < 600, false)
    error_message = "The watermark is more than ten minutes behind, or is not reported."
  }

  assert {
    condition     = data.dataflow_job.orders.recent_error_count == 0
    error_message = "The job logged errors in the last hour, or its log cannot be read."
  }
}
