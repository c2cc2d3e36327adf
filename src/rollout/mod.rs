//! Carries out planned actions and observes jobs. It knows nothing of Terraform.
