//! The control API under `/emulator/`.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use crate::emulator::wire::{Answer, ApiError, Reply, Request, merge};
use crate::emulator::{Alternatives, Emulator};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ClockChange {
    time_scale: Option<f64>,
    advance: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RandomAlternatives {
    seed: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NewSubscription {
    name: String,
    topic: String,
    oldest_unacknowledged: Option<String>,
}

fn duration(text: Option<&str>) -> Answer<Duration> {
    humantime::parse_duration(text.unwrap_or("0s"))
        .map_err(|cause| ApiError::invalid(format!("Invalid duration: {cause}.")))
}

impl Emulator {
    pub(in crate::emulator) fn control(&self, request: &Request) -> Answer<Reply> {
        let done = |()| json!({});
        let body = match (request.method.as_str(), &request.segments()[1..]) {
            ("GET", ["timeline"]) => return Ok(Reply::text(self.timeline())),
            ("GET", ["clock"]) => self.read_clock(),
            ("POST", ["clock"]) => self.change_clock(request.json()?)?,
            ("GET", ["config"]) => json!(self.config()),
            ("PATCH", ["config"]) => {
                let mut cloud = self.cloud();
                let mut config = json!(cloud.config);
                merge(&mut config, &request.json()?);
                cloud.config = serde_json::from_value(config).map_err(ApiError::bad_json)?;
                json!(cloud.config)
            }
            ("GET", ["alternatives"]) => Alternatives::catalogue(),
            ("POST", ["alternatives"]) => {
                let chosen = Alternatives::random(request.json::<RandomAlternatives>()?.seed);
                self.configure(|config| config.alternatives = chosen);
                json!(chosen)
            }
            ("GET", ["faults"]) => json!(self.faults()),
            ("POST", ["faults"]) => request.json().map(|fault| self.inject(fault)).map(done)?,
            ("DELETE", ["faults"]) => {
                self.clear_faults();
                json!({})
            }
            ("GET", ["requests"]) => json!(self.requests()),
            ("DELETE", ["requests"]) => {
                self.clear_requests();
                json!({})
            }
            ("GET", ["jobs"]) if request.query("active") == Some("true") => json!(self.active_jobs()),
            ("GET", ["jobs"]) => json!(self.jobs()),
            ("POST", ["jobs"]) => json!(self.launch_outside(request.json()?)?),
            ("GET", ["jobs", id]) => {
                json!(self.job(id).ok_or_else(|| ApiError::not_found(format!("There is no job {id}.")))?)
            }
            ("POST", ["jobs", id]) => json!(self.act(id, request.json()?)?),
            ("PUT", ["objects", path @ ..]) if path.len() > 1 => {
                let put =
                    if request.query("gzip") == Some("true") { Self::put_gzipped_object } else { Self::put_object };
                put(self, &path.join("/"), request.body.clone());
                json!({})
            }
            ("DELETE", ["objects", path @ ..]) => {
                self.delete_object(&path.join("/"));
                json!({})
            }
            ("POST", ["subscriptions"]) => {
                let NewSubscription { name, topic, oldest_unacknowledged } = request.json()?;
                self.put_subscription_with_backlog(&name, &topic, duration(oldest_unacknowledged.as_deref())?);
                json!({})
            }
            ("GET", ["seeks"]) => json!(self.seeks()),
            ("GET", ["violations"]) => json!(self.violations()),
            _ => return Err(request.no_route()),
        };
        Ok(body.into())
    }

    fn read_clock(&self) -> serde_json::Value {
        let cloud = self.cloud();
        json!({ "now": cloud.now, "timeScale": cloud.clock.scale() })
    }

    fn change_clock(&self, change: ClockChange) -> Answer {
        let step = duration(change.advance.as_deref())?;
        match change.time_scale {
            Some(scale) if scale < 0.0 => return Err(ApiError::invalid("The time scale must not be negative.")),
            Some(scale) => self.set_time_scale(scale),
            None => {}
        }
        self.advance(step);
        Ok(self.read_clock())
    }
}
