variable "project" {
  description = "The project of every resource that the module creates."
  type        = string

  validation {
    condition     = can(regex("^[a-z0-9][-a-z0-9.:]*$", var.project))
    error_message = "Give the project's id, which has only lowercase letters, digits and hyphens, after any \"domain:\"."
  }
}

variable "region" {
  description = "The job's region."
  type        = string
}

variable "name" {
  description = "Names the job and the resources around it. Changing it starts a different pipeline."
  type        = string

  validation {
    condition     = can(regex("^[a-z][-a-z0-9]{1,38}[a-z0-9]$", var.name)) && !startswith(var.name, "goog")
    error_message = "Use 3 to 40 lowercase letters, digits and inner hyphens. Start with a letter, but not with \"goog\"."
  }
}

variable "service_account_email" {
  description = "The workers' service account. The module grants it nothing. Null means Compute Engine's default."
  type        = string
  default     = null
}

variable "subnetwork" {
  description = "The workers' subnetwork, as regions/REGION/subnetworks/NAME. Null means the default network."
  type        = string
  default     = null
}

variable "max_workers" {
  description = "The autoscaler's upper bound. It changes in flight, with no new job."
  type        = number
  default     = 5
}

variable "health" {
  description = "How long a new job must run before it is accepted, and how far its watermark may then be behind."
  type = object({
    period            = optional(string, "10m")
    max_watermark_age = optional(string, "5m")
  })
  default  = {}
  nullable = false
}

variable "topic" {
  description = "The input topic, as projects/PROJECT/topics/NAME."
  type        = string

  validation {
    condition     = can(regex("^projects/[^/]+/topics/[^/]+$", var.topic))
    error_message = "Give the full name: projects/PROJECT/topics/NAME."
  }
}

variable "dataset" {
  description = "The id of an existing BigQuery dataset in the project, for the tables and the view."
  type        = string

  validation {
    condition     = can(regex("^\\w+$", var.dataset))
    error_message = "Give the id alone, without the project."
  }
}

variable "columns" {
  description = "The schema of the principal table and the view. Change it only by adding nullable columns."
  type = list(object({
    name = string
    type = string
    mode = optional(string, "NULLABLE")
  }))

  validation {
    condition     = alltrue([for column in var.columns : can(regex("^[\\pL\\pN\\pM\\p{Pc}\\p{Pd} &%=+:'<>#|]{1,300}$", column.name))])
    error_message = "A column's name may have up to 300 letters, digits, underscores, dashes, spaces and these: & % = + : ' < > # |"
  }

  validation {
    condition     = length(distinct([for column in var.columns : lower(column.name)])) == length(var.columns)
    error_message = "Give each column its own name. BigQuery ignores letter case."
  }

  validation {
    condition     = !anytrue([for column in var.columns : can(regex("(?i)^source_(candidates|ranked|precedence|rank)$", column.name))])
    error_message = "The module's SQL uses the names source_candidates, source_ranked, source_precedence and source_rank. Choose another."
  }
}

variable "key" {
  description = "The columns that identify a row. Of rows with one key, the view and the merge keep one."
  type        = list(string)

  validation {
    condition = length(var.key) > 0 && length(setsubtract(var.key, [
      for column in var.columns : column.name if upper(column.mode) == "REQUIRED"
    ])) == 0
    error_message = "Name one or more REQUIRED columns. A row with a null key would be merged again at every run."
  }
}

variable "schemas" {
  description = <<-EOT
    One entry for each staging table, oldest first. `select` maps a principal column to a SQL expression over the
    staging columns. Without one, it takes the staging column of its name, or else null.
  EOT
  type = list(object({
    id = string
    columns = list(object({
      name = string
      type = string
      mode = optional(string, "NULLABLE")
    }))
    select = optional(map(string), {})
  }))

  validation {
    condition     = length(distinct(var.schemas[*].id)) == length(var.schemas)
    error_message = "Give each schema its own id."
  }

  validation {
    condition     = alltrue([for schema in var.schemas : can(regex("^[a-z0-9_]+$", schema.id))])
    error_message = "An id is part of a table's name, so use only lowercase letters, digits and underscores."
  }

  validation {
    condition     = alltrue([for schema in var.schemas : length(setsubtract(keys(schema.select), var.columns[*].name)) == 0])
    error_message = "Each key of `select` must be one of the principal table's `columns`."
  }

  validation {
    # Quoted text and comments go first, since they may hold anything.
    condition = alltrue([
      for expression in flatten([for schema in var.schemas : values(schema.select)]) : can(regex(
        "^\\s*[^\\s;'\"`][^;'\"`]*$",
        replace(expression, "/'(\\\\.|[^'\\\\])*'|\"(\\\\.|[^\"\\\\])*\"|`(\\\\.|[^`\\\\])*`|(--|#).*|(?s:/\\*.*?\\*/)/", "x"),
      ))
    ])
    error_message = "Each value of `select` must be one SQL expression, with every quote closed and no semicolon."
  }

  validation {
    condition = alltrue([
      for schema in var.schemas : length(setsubtract(
        [for column in var.columns : lower(column.name) if upper(column.mode) == "REQUIRED"],
        [for name in concat(schema.columns[*].name, keys(schema.select)) : lower(name)],
      )) == 0
    ])
    error_message = "Each schema must have, or `select`, every REQUIRED column of the principal table."
  }
}

variable "release" {
  description = <<-EOT
    The Flex template that runs, and the id of the schema that it writes. The template must take the parameters
    inputSubscription and outputTable.
  EOT
  type = object({
    template   = string
    schema     = string
    parameters = optional(map(string), {})
  })

  validation {
    condition     = contains(var.schemas[*].id, var.release.schema)
    error_message = "The release's schema must be listed in `schemas`."
  }

  validation {
    condition     = length(setintersection(keys(var.release.parameters), ["inputSubscription", "outputTable"])) == 0
    error_message = "The module sets inputSubscription and outputTable. Remove them."
  }
}

variable "overlap" {
  description = "How long the old and the new job both run."
  type        = string
  default     = "15m"
}

variable "dataset_location" {
  description = "The dataset's location, such as US, where the merge runs."
  type        = string
}

variable "merge_schedule" {
  description = "When the staging tables are merged into the principal one, in the syntax of scheduled queries."
  type        = string
  default     = "every 6 hours"
}

variable "merge_service_account_email" {
  description = "The service account that runs the merge. Null means the identity that runs Terraform."
  type        = string
  default     = null
}
