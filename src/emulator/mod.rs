//! A stand-in for Dataflow and the services around it. It shares no code with the provider.
