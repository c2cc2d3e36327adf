# `make demo` puts each file of steps/ beside this one in turn. The emulator serves templates/ as Cloud Storage.

terraform {
  required_providers {
    dataflow = { source = "terraform.local/local/dataflow" }
  }
}

provider "dataflow" {
  project = "my-project"
  region  = "us-central1"
}
