locals {
  live = var.releases[length(var.releases) - 1]

  # Everything here that takes a new job when it changes.
  launch_digest = sha256(jsonencode([local.live, var.name, var.region, var.topic, var.service_account_email, var.subnetwork]))
}

# Each release gets a new subscription: one kept idle between releases would hand its job days of old messages.
# The old subscription is deleted only after the old job has drained, so a failed release leaves it alone.
resource "google_pubsub_subscription" "release" {
  for_each = toset([local.live.id])

  project = var.project
  name    = "${var.name}-${each.key}"
  topic   = var.topic

  expiration_policy {
    ttl = "" # never
  }

  lifecycle {
    create_before_destroy = true
  }
}

# Lives as long as the subscription, and remembers when and for which job that was made.
resource "terraform_data" "subscribed" {
  for_each = toset([local.live.id])

  input = {
    created_at    = timestamp()
    planned_at    = plantimestamp()
    launch_digest = local.launch_digest
  }

  depends_on = [google_pubsub_subscription.release]

  lifecycle {
    create_before_destroy = true
    ignore_changes        = [input]
  }
}

# Outlives the subscription, and so shows when a release is given a second one.
resource "terraform_data" "first_subscribed" {
  for_each = toset(var.releases[*].id)

  input = each.key == local.live.id ? terraform_data.subscribed[local.live.id].input.planned_at : null

  lifecycle {
    ignore_changes = [input]
  }
}

resource "dataflow_streaming_job" "this" {
  project                 = var.project
  region                  = var.region
  name                    = var.name
  container_spec_gcs_path = local.live.template
  service_account_email   = var.service_account_email
  subnetwork              = var.subnetwork
  max_workers             = var.max_workers
  enable_streaming_engine = true

  parameters = merge(local.live.parameters, {
    inputSubscription = "projects/${var.project}/subscriptions/${google_pubsub_subscription.release[local.live.id].name}"
    outputTable       = "${var.project}:${var.dataset}.${local.tables[local.live.id]}"
  })

  rollout {
    strategy = "blue_green"
    window   = var.window

    health {
      period            = var.health.period
      max_watermark_age = var.health.max_watermark_age
    }
  }

  lifecycle {
    precondition {
      condition     = terraform_data.subscribed[local.live.id].input.launch_digest == local.launch_digest
      error_message = "Release ${local.live.id} was launched with other settings, and two jobs must not share its subscription and table. Make the change in a release with a new id."
    }

    precondition {
      condition     = terraform_data.first_subscribed[local.live.id].input == terraform_data.subscribed[local.live.id].input.planned_at
      error_message = "Release ${local.live.id} has been superseded and cannot run again. To go back, append its template under a new id."
    }
  }
}

# When the release's subscription was made, recorded once its rollout has succeeded. A failed release gets no record,
# and a null one if it is still listed at the next release, so the view never shows it.
resource "terraform_data" "served_since" {
  for_each = toset(var.releases[*].id)

  input = each.key == local.live.id ? terraform_data.subscribed[local.live.id].input.created_at : null

  depends_on = [dataflow_streaming_job.this]

  lifecycle {
    ignore_changes = [input]
  }
}
