//! The messages and services generated from `proto/`.

tonic::include_proto!("tfplugin6");

pub mod controller {
    tonic::include_proto!("plugin");
}
