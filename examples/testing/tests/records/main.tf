# Asks the emulator what has become of a pipeline's records.

# OpenTofu hands a test file's provider block to each helper, which must then know the provider's address.
terraform {
  required_providers {
    dataflow = { source = "terraform.local/local/dataflow" }
  }
}

variable "pipeline" {
  description = "The job's name."
  type        = string
}

resource "terraform_data" "question" {
  triggers_replace = timestamp()

  provisioner "local-exec" {
    command     = "curl -fsS --noproxy '*' -o \"$ANSWER\" \"http://$${DATAFLOW_EMULATOR_HOST:?}/emulator/records/$PIPELINE\""
    environment = { PIPELINE = var.pipeline, ANSWER = ".terraform/${self.id}.json" }
  }
}

output "records" {
  description = "Has `lost`, `repeated` and `longestPauseSeconds`."
  value       = jsondecode(file(".terraform/${terraform_data.question.id}.json"))
}
