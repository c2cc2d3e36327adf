//! The plugin handshake, mutual TLS and gRPC service. It knows nothing of Dataflow.
