//! The part of tonic-build 0.12 that tf-provider's build script calls, with protox in place of protoc.

use std::{env, error::Error, fs};

pub struct Builder(generator::Builder);

pub fn configure() -> Builder {
    Builder(generator::configure())
}

impl Builder {
    pub fn protoc_arg(self, _flag: &str) -> Self {
        self
    }

    pub fn build_client(self, enable: bool) -> Self {
        Self(self.0.build_client(enable))
    }

    pub fn compile(self, protos: &[&str], includes: &[&str]) -> Result<(), Box<dyn Error>> {
        self.0.compile_fds(protox::compile(protos, includes)?)?;
        // The generator targets tonic 0.13, which renamed the body type of tonic 0.12.
        for entry in fs::read_dir(env::var("OUT_DIR")?)? {
            let path = entry?.path();
            let source = fs::read_to_string(&path)?
                .replace("tonic::body::Body::default()", "tonic::body::empty_body()")
                .replace("tonic::body::Body", "tonic::body::BoxBody");
            fs::write(path, source)?;
        }
        Ok(())
    }
}
