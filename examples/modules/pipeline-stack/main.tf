resource "google_pubsub_topic" "input" {
  project = var.project
  name    = var.name
}

# Every release reads this one subscription, so messages wait here while no job runs.
resource "google_pubsub_subscription" "input" {
  project = var.project
  name    = var.name
  topic   = google_pubsub_topic.input.id

  expiration_policy {
    ttl = "" # never
  }
}

resource "dataflow_streaming_job" "this" {
  project                 = var.project
  region                  = var.region
  name                    = var.name
  container_spec_gcs_path = var.template
  service_account_email   = var.service_account_email
  subnetwork              = var.subnetwork
  max_workers             = var.max_workers
  enable_streaming_engine = true
  additional_experiments  = var.experiments

  parameters = merge(var.parameters, {
    inputSubscription = "projects/${var.project}/subscriptions/${google_pubsub_subscription.input.name}"
  })

  rollout {
    on_failure = "rollback"

    health {
      period            = var.health.period
      max_watermark_age = var.health.max_watermark_age
    }
  }
}

# A filter on the job's name would also match the old job while it drains.
resource "google_monitoring_alert_policy" "watermark" {
  project               = var.project
  display_name          = "Dataflow pipeline ${var.name} is behind"
  combiner              = "OR"
  notification_channels = var.notification_channels

  conditions {
    display_name = "Data watermark age"

    condition_threshold {
      filter = join(" AND ", [
        "resource.type = \"dataflow_job\"",
        "metric.type = \"dataflow.googleapis.com/job/data_watermark_age\"",
        "metric.labels.job_id = \"${dataflow_streaming_job.this.job_id}\"",
      ])
      comparison      = "COMPARISON_GT"
      threshold_value = var.alert_watermark_age_seconds
      duration        = "600s"

      # A job that has stopped reports nothing.
      evaluation_missing_data = "EVALUATION_MISSING_DATA_ACTIVE"

      aggregations {
        alignment_period   = "60s"
        per_series_aligner = "ALIGN_MAX"
      }
    }
  }

  documentation {
    content = "The job: ${dataflow_streaming_job.this.console_url}"
  }
}
