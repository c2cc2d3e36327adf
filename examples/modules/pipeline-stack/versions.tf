terraform {
  required_version = ">= 1.11"

  required_providers {
    dataflow = {
      source  = "terraform.local/local/dataflow"
      version = "~> 0.2"
    }
    google = {
      source  = "hashicorp/google"
      version = ">= 7.33, < 8"
    }
  }
}
