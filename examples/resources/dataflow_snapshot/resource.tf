data "dataflow_job" "orders" {
  name = "orders"
}

resource "dataflow_snapshot" "before_migration" {
  job_id           = data.dataflow_job.orders.job_id
  description      = "Before the schema migration"
  ttl              = "14d"
  snapshot_sources = true

  # Keep this snapshot when a rollout gives the pipeline a new job.
  lifecycle {
    ignore_changes = [job_id]
  }
}
