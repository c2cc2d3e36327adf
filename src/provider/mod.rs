//! Schemas, and Terraform values and diagnostics to and from the domain types.
