//! What can go wrong during a command, and where in it.

use bytes::Bytes;
use http::Method;
use terraform_provider_dataflow::emulator::Effect;

use crate::Verdict;
use crate::outside::Deed;

#[derive(Clone, Debug)]
pub struct Mishap {
    pub place: Place,
    pub event: Event,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    /// That many reads after the command's write of that number. Write 0 is the command's first request.
    Counted { write: u32, reads_later: u32 },
    /// That many reads after the command's first request of that kind. A history fails if this never comes.
    Meant { request: Request, reads_later: u32 },
    /// Seconds into the command, whatever it is doing then. Only an interruption can strike there.
    Elapsed(u64),
}

pub fn at(write: u32, reads_later: u32, event: Event) -> Mishap {
    Mishap { place: Place::Counted { write, reads_later }, event }
}

/// Strikes when the request is sent.
pub fn when(request: Request, event: Event) -> Mishap {
    after(request, 0, event)
}

pub fn after(request: Request, reads_later: u32, event: Event) -> Mishap {
    Mishap { place: Place::Meant { request, reads_later }, event }
}

#[derive(Clone, Debug)]
pub enum Event {
    /// Strikes that many requests in a row.
    Fault(Effect, u64),
    CtrlC(Moment),
    Kill(Moment),
    Meanwhile(Deed),
}

/// How far a request has come when the run is interrupted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    Unsent,
    /// The service has acted, and its answer never arrives.
    Unanswered,
    Answered,
}

/// What a request asks for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Request {
    Read,
    Validate,
    Launch,
    Drain,
    Cancel,
    Rescale,
    SnapshotJob,
    SnapshotSubscription,
    DeleteSnapshot,
    Seek,
}

impl Request {
    pub fn of(request: &http::Request<Bytes>) -> Self {
        let (method, path) = (request.method(), request.uri().path());
        if method == Method::GET || path.ends_with(":testIamPermissions") {
            return Self::Read;
        }
        let words =
            format!("{} {}", request.uri().query().unwrap_or_default(), String::from_utf8_lossy(request.body()));
        match *method {
            Method::DELETE => Self::DeleteSnapshot,
            Method::PUT if path.contains("/snapshots/") => Self::SnapshotSubscription,
            Method::PUT if words.contains("JOB_STATE_DRAIN") => Self::Drain,
            Method::PUT if words.contains("JOB_STATE_CANCEL") => Self::Cancel,
            Method::PUT if words.contains("updateMask") => Self::Rescale,
            Method::POST if path.ends_with(":seek") => Self::Seek,
            Method::POST if path.ends_with(":snapshot") => Self::SnapshotJob,
            Method::POST if words.contains("validateOnly") => Self::Validate,
            Method::POST if path.ends_with(":launch") => Self::Launch,
            _ => panic!("the simulation does not know what {method} {path} asks for"),
        }
    }
}

/// A mishap that was placed by meaning has to strike, or its history tests nothing.
pub fn none_was_meant(unstruck: &[Mishap]) -> Verdict {
    let meant = unstruck.iter().find(|mishap| matches!(mishap.place, Place::Meant { .. }));
    require!(meant.is_none(), "a mishap never struck: {meant:?}");
    Ok(())
}
