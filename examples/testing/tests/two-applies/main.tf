# Applies the module under test twice, in a state of its own. The second apply may fail, which no `run` block may.

variable "first" {
  description = "The variables of the apply that launches the job."
  type        = any
}

variable "second" {
  description = "The variables of the release."
  type        = any
}

resource "terraform_data" "applies" {
  triggers_replace = timestamp()

  provisioner "local-exec" {
    command = <<-SH
      set -eu
      : "$${DATAFLOW_EMULATOR_HOST:?}"
      mkdir "$WORK"
      apply() {
        printf '%s' "$1" >"$WORK/vars.json"
        "$TEST_CLI" apply -auto-approve -no-color -state="$WORK/state" -var-file="$WORK/vars.json"
      }
      apply "$FIRST"
      status=0
      apply "$SECOND" >"$WORK/log" 2>&1 || status=$?
      printf '%s' "$status" >"$WORK/status"
    SH

    environment = {
      WORK           = ".terraform/${self.id}"
      FIRST          = jsonencode(var.first)
      SECOND         = jsonencode(var.second)
      GOOGLE_PROJECT = "my-project"
      GOOGLE_REGION  = "us-central1"
    }
  }
}

locals {
  work = ".terraform/${terraform_data.applies.id}"
}

output "exit_code" {
  description = "The exit code of the release."
  value       = tonumber(file("${local.work}/status"))
}

output "log" {
  description = "What the release printed, on one line."
  value       = replace(file("${local.work}/log"), "/\\s+/", " ")
}
