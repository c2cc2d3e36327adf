locals {
  view = replace(var.name, "-", "_")

  # What both queries are rendered from.
  sql = {
    columns   = var.columns[*].name
    key       = var.key
    principal = "${var.project}.${var.dataset}.${google_bigquery_table.principal.table_id}"
    staged = templatefile("${path.module}/sql/staged.sql.tftpl", {
      columns = var.columns[*].name
      staging = [
        for schema in var.schemas : {
          table   = "${var.project}.${var.dataset}.${google_bigquery_table.staging[schema.id].table_id}"
          columns = schema.columns[*].name
          select  = schema.select
        }
      ]
    })
  }
}

resource "google_bigquery_table" "principal" {
  project             = var.project
  dataset_id          = var.dataset
  table_id            = "${local.view}_principal"
  schema              = jsonencode(var.columns)
  deletion_protection = true
}

resource "google_bigquery_table" "staging" {
  for_each = { for schema in var.schemas : schema.id => schema }

  project    = var.project
  dataset_id = var.dataset
  table_id   = "${local.view}_staging_${each.key}"
  schema     = jsonencode(each.value.columns)

  # A table that leaves the list stays in BigQuery, so rows that were not merged yet can be recovered.
  deletion_policy     = "ABANDON"
  deletion_protection = false
}

resource "google_bigquery_table" "facade" {
  project             = var.project
  dataset_id          = var.dataset
  table_id            = local.view
  deletion_protection = false

  view {
    use_legacy_sql = false
    query          = templatefile("${path.module}/sql/facade.sql.tftpl", local.sql)
  }
}

resource "google_bigquery_data_transfer_config" "merge" {
  project              = var.project
  location             = var.dataset_location
  display_name         = "Merge the staging tables of ${var.name}"
  data_source_id       = "scheduled_query"
  schedule             = var.merge_schedule
  service_account_name = var.merge_service_account_email

  params = {
    query = templatefile("${path.module}/sql/merge.sql.tftpl", local.sql)
  }
}
