//! Tokens, permissions and request quotas.

use std::collections::VecDeque;

use serde_json::json;

use super::Time;
use super::cloud::Cloud;
use super::wire::{Answer, ApiError, Request};

#[derive(Clone, Copy)]
pub(super) enum Meter {
    Launches,
    Updates,
    Monitoring,
}

/// For each meter, when the requests of the last minute came.
#[derive(Default)]
pub(super) struct Meters([VecDeque<Time>; 3]);

impl Cloud {
    pub fn authenticate(&self, request: &Request) -> Answer<()> {
        let Some(token) = &self.config.access.token else { return Ok(()) };
        if request.header("authorization").and_then(|value| value.strip_prefix("Bearer ")) == Some(token) {
            return Ok(());
        }
        Err(ApiError::new(401, "Request had invalid authentication credentials. Expected OAuth 2 access token."))
    }

    /// The API must be on in the project that pays for the call: the one in `X-Goog-User-Project`, or else the path's.
    pub fn check_enabled(&self, request: &Request, api: &str, project: &str) -> Answer<()> {
        let user_project = request.header("x-goog-user-project");
        if user_project.is_some() {
            self.authorize(&["serviceusage.services.use"])?;
        }
        let (consumer, service) = (user_project.unwrap_or(project), format!("{api}.googleapis.com"));
        let applies = |entry: &String| *entry == service || entry.split_once('/') == Some((consumer, &service));
        if !self.config.access.disabled_services.iter().any(applies) {
            return Ok(());
        }
        let page = format!("https://console.developers.google.com/apis/api/{service}/overview?project={consumer}");
        let message = format!(
            "{service} has not been used in project {consumer} before or it is disabled. Enable it by visiting {page} \
             then retry."
        );
        Err(ApiError::new(403, message).with_detail(json!({
            "@type": "type.googleapis.com/google.rpc.ErrorInfo",
            "reason": "SERVICE_DISABLED",
            "domain": "googleapis.com",
            "metadata": { "service": service, "consumer": format!("projects/{consumer}"), "activationUrl": page },
        })))
    }

    pub fn allows(&self, permission: &str) -> bool {
        let access = &self.config.access;
        let only_reads = [".get", ".list", ".use"].iter().any(|verb| permission.ends_with(verb));
        (only_reads || !access.read_only) && !access.denied.iter().any(|denied| denied == permission)
    }

    pub fn authorize(&self, permissions: &[&str]) -> Answer<()> {
        let Some(permission) = permissions.iter().find(|permission| !self.allows(permission)) else { return Ok(()) };
        let message = format!("Permission '{permission}' denied on resource (or it may not exist).");
        Err(ApiError::new(403, message).with_detail(json!({
            "@type": "type.googleapis.com/google.rpc.ErrorInfo",
            "reason": "IAM_PERMISSION_DENIED",
            "domain": "iam.googleapis.com",
            "metadata": { "permission": permission },
        })))
    }

    pub fn charge(&mut self, meter: Meter) -> Answer<()> {
        let quotas = self.config.quotas;
        let (limit, metric) = match meter {
            Meter::Launches => (quotas.launches_per_minute, "Job creation requests"),
            Meter::Updates => (quotas.updates_per_minute, "Job update requests"),
            Meter::Monitoring => (quotas.monitoring_per_minute, "Job monitoring requests"),
        };
        let Some(limit) = limit else { return Ok(()) };
        let recent = &mut self.meters.0[meter as usize];
        while recent.pop_front_if(|time| time.after(60.0) <= self.now).is_some() {}
        if recent.len() >= limit {
            let message = format!(
                "Quota exceeded for quota metric '{metric}' and limit '{metric} per minute per user' of service \
                 'dataflow.googleapis.com'."
            );
            return Err(ApiError::new(429, message).with_detail(json!({
                "@type": "type.googleapis.com/google.rpc.ErrorInfo",
                "reason": "RATE_LIMIT_EXCEEDED",
                "domain": "googleapis.com",
            })));
        }
        recent.push_back(self.now);
        Ok(())
    }
}
