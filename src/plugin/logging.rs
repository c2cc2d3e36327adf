//! Sends this crate's `tracing` events to the CLI's log.

use std::fmt;

use tracing::level_filters::LevelFilter;
use tracing::{Event, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::registry::LookupSpan;

pub fn start() {
    let Some(level) = requested_level() else { return };
    // Libraries stay silent, because the HTTP ones log headers, and those hold tokens.
    let ours_only = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let lines = tracing_subscriber::fmt::layer().with_ansi(false).event_format(CliLine).with_writer(std::io::stderr);
    // An error means that the embedding program has a subscriber of its own, which then gets the events.
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(lines).with(ours_only));
}

/// Like the CLI, takes `JSON` and any other word that is not a level to mean everything.
fn requested_level() -> Option<LevelFilter> {
    let mut settings = ["TF_LOG_PROVIDER", "TF_LOG"].into_iter().filter_map(|name| std::env::var(name).ok());
    let setting = settings.find(|setting| !setting.is_empty())?;
    Some(setting.parse().unwrap_or(LevelFilter::TRACE))
}

/// One JSON object a line, from which the CLI takes the level even when the message has several lines.
struct CliLine;

impl<S, N> FormatEvent<S, N> for CliLine
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(&self, context: &FmtContext<S, N>, mut out: Writer, event: &Event) -> fmt::Result {
        let mut message = String::new();
        context.format_fields(Writer::new(&mut message), event)?;
        let level = event.metadata().level().as_str().to_ascii_lowercase();
        writeln!(out, "{}", serde_json::json!({ "@level": level, "@message": message }))
    }
}
