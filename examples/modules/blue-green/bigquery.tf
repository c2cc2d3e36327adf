locals {
  view   = replace(var.name, "-", "_")
  tables = { for id, table in google_bigquery_table.release : id => table.table_id }
}

resource "google_bigquery_table" "release" {
  for_each = toset(var.releases[*].id)

  project    = var.project
  dataset_id = var.dataset
  table_id   = "${local.view}_${each.key}"
  schema     = jsonencode(var.columns)

  # A table that leaves the list stays in BigQuery, so no edit of the list can delete rows.
  deletion_policy     = "ABANDON"
  deletion_protection = false

  time_partitioning {
    type  = "DAY"
    field = "window_start"
  }
}

resource "google_bigquery_table" "facade" {
  project             = var.project
  dataset_id          = var.dataset
  table_id            = local.view
  deletion_protection = false

  view {
    use_legacy_sql = false
    query = templatefile("${path.module}/sql/facade.sql.tftpl", {
      columns = var.columns[*].name
      releases = [
        for id in var.releases[*].id : {
          table         = "${var.project}.${var.dataset}.${local.tables[id]}"
          subscribed_at = terraform_data.served_since[id].input
        } if terraform_data.served_since[id].input != null
      ]
    })
  }
}
