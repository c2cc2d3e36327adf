# Old and new job share the subscription during the overlap, and each message reaches one of them.
resource "google_pubsub_subscription" "input" {
  project = var.project
  name    = var.name
  topic   = var.topic

  expiration_policy {
    ttl = "" # never
  }
}

resource "dataflow_streaming_job" "this" {
  project                 = var.project
  region                  = var.region
  name                    = var.name
  container_spec_gcs_path = var.release.template
  service_account_email   = var.service_account_email
  subnetwork              = var.subnetwork
  max_workers             = var.max_workers
  enable_streaming_engine = true

  # With no stop limit, Dataflow never cancels the old job.
  additional_experiments = provider::dataflow::parallel_replace_experiments(var.overlap)

  parameters = merge(var.release.parameters, {
    inputSubscription = "projects/${var.project}/subscriptions/${google_pubsub_subscription.input.name}"
    outputTable       = "${var.project}:${var.dataset}.${google_bigquery_table.staging[var.release.schema].table_id}"
  })

  rollout {
    on_failure = "rollback"

    health {
      period            = var.health.period
      max_watermark_age = var.health.max_watermark_age
    }
  }

  # The new job's rows exist nowhere else, so the view and the merge must cover its table before it starts.
  depends_on = [google_bigquery_table.facade, google_bigquery_data_transfer_config.merge]
}
