//! One plugin process's connection to the emulator, where a command's mishaps strike.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use http::{Method, Request, Response};
use terraform_provider_dataflow::emulator::{Effect, Emulator, Fault};
use terraform_provider_dataflow::google::{Google, Transport, TransportError};
use terraform_provider_dataflow::rollout::Cloud;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::history::{Event, Mishap, Moment};
use crate::outside;

pub struct Process {
    pub cloud: Cloud,
    pub wire: Arc<Wire>,
}

impl Process {
    pub fn start(emulator: &Emulator, mishaps: &[Mishap], is_traced: bool) -> Self {
        let traffic = Traffic { trace: is_traced.then(Vec::new), ..Traffic::default() };
        let (ctrl_c, kill) = (CancellationToken::new(), CancellationToken::new());
        let wire = Arc::new(Wire {
            emulator: emulator.clone(),
            mishaps: mishaps.to_vec(),
            ctrl_c,
            kill,
            traffic: traffic.into(),
        });
        Self { cloud: Cloud::new(Google::with_transport(wire.clone()), wire.ctrl_c.clone()), wire }
    }

    /// `None` if the process is killed first.
    pub async fn run<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.wire.kill.run_until_cancelled(Box::pin(work)).await
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.wire.emulator.clear_faults();
    }
}

pub struct Wire {
    emulator: Emulator,
    mishaps: Vec<Mishap>,
    pub ctrl_c: CancellationToken,
    kill: CancellationToken,
    pub traffic: Mutex<Traffic>,
}

#[derive(Default)]
pub struct Traffic {
    /// Each request's place, as a [`Mishap`] names it.
    pub places: Vec<(u32, u32)>,
    /// The method and path of each request that could change something.
    pub writes: Vec<(Method, String)>,
    pub struck: Vec<Event>,
    pub trace: Option<Vec<String>>,
    last_answer: Option<Instant>,
    pauses: u32,
}

impl Wire {
    /// The events that are due, and the request's latency.
    fn admit(&self, request: &Request<Bytes>) -> (Vec<Event>, Duration) {
        let traffic = &mut *self.traffic.lock().unwrap();
        let is_write = request.method() != Method::GET;
        let place = match traffic.places.last() {
            last if is_write => (last.map_or(0, |last| last.0) + 1, 0),
            Some(&(write, later)) => (write, later + 1),
            None => (0, 0),
        };
        traffic.places.push(place);
        let due = self.mishaps.iter().filter(|mishap| (mishap.write, mishap.requests_later) == place);
        let events: Vec<Event> = due.map(|mishap| mishap.event.clone()).collect();
        traffic.struck.extend(events.iter().cloned());
        let mut latency = Duration::from_millis(if fastrand::u8(..8) == 0 { fastrand::u64(..1500) } else { 0 });
        if is_write {
            traffic.writes.push((request.method().clone(), request.uri().path().to_owned()));
            traffic.pauses = 0;
        } else if traffic.last_answer.take().is_some_and(|answered| !answered.elapsed().is_zero()) {
            // A poll after a pause is slow. That makes a wait cost few requests, and keeps all clocks at one speed.
            traffic.pauses += 1;
            latency += Duration::from_secs(u64::from(10 * traffic.pauses).min(90));
        }
        if let Some(trace) = &mut traffic.trace {
            let path = request.uri().path().rsplit("us-central1").next().unwrap_or_default();
            let query = request.uri().query().filter(|_| path.starts_with("/jobs")).unwrap_or_default();
            let events: String = events.iter().map(|event| format!(" <- {event:?}")).collect();
            trace.push(format!("      {} {place:?} {} {path} {query}{events}", self.emulator.now(), request.method()));
        }
        (events, latency)
    }
}

#[async_trait]
impl Transport for Wire {
    async fn send(&self, request: Request<Bytes>, _: usize) -> Result<Response<Bytes>, TransportError> {
        let (events, latency) = self.admit(&request);
        let mut interruption = None;
        for event in events {
            match event {
                Event::Fault(effect, times) => {
                    // Only Dataflow is known to deny that something exists when it does.
                    let path = if matches!(effect, Effect::Refuse { status: 404, .. }) { "/jobs/" } else { "" };
                    self.emulator.inject(Fault::on("", path, effect).times(times));
                }
                Event::Meanwhile(deed) => outside::commit(&self.emulator, deed),
                Event::CtrlC(moment) => interruption = Some((&self.ctrl_c, moment)),
                Event::Kill(moment) => interruption = Some((&self.kill, moment)),
            }
        }
        if !latency.is_zero() {
            sleep(latency).await;
        }
        let answer = match interruption {
            Some((_, Moment::Unsent)) => None,
            _ => self.emulator.handle(request).await,
        };
        if let Some((signal, moment)) = interruption {
            signal.cancel();
            if moment != Moment::Answered {
                std::future::pending::<()>().await;
            }
        }
        if self.kill.is_cancelled() {
            std::future::pending::<()>().await;
        }
        self.traffic.lock().unwrap().last_answer = Some(Instant::now());
        answer.ok_or_else(|| TransportError::MaybeSent("the connection was closed".to_owned()))
    }
}
