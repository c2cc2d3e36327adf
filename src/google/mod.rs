//! Credentials, one retrying HTTP core, and typed clients for the Google services that we call.
