terraform {
  required_providers {
    dataflow = { source = "terraform.local/local/dataflow", version = "~> 0.2.0" }
  }
}

# With no `credentials` or `access_token`, it uses Application Default Credentials.
provider "dataflow" {
  project        = "my-project"
  region         = "us-central1"
  default_labels = { team = "data" }
}
