//! Reads fields of an answer. One that is absent, null or of an unexpected type is no value, never an error.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

pub(super) trait Lenient {
    /// A string that is not empty: protobuf does not tell empty from unset.
    fn text(&self) -> Option<String>;
    fn items(&self) -> &[Value];
    fn text_map(&self) -> BTreeMap<String, String>;
    /// 64-bit integers arrive as strings.
    fn count(&self) -> Option<u64>;
    fn number(&self) -> Option<f64>;
    /// The services write 1970 for a time that has not come yet.
    fn time(&self) -> Option<Timestamp>;
    /// Protobuf's form, such as `604800s`.
    fn duration(&self) -> Option<Duration>;
}

impl Lenient for Value {
    fn text(&self) -> Option<String> {
        self.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn text_map(&self) -> BTreeMap<String, String> {
        let entries = self.as_object().into_iter().flatten();
        entries.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned()))).collect()
    }

    fn count(&self) -> Option<u64> {
        self.as_u64().or_else(|| self.as_str()?.parse().ok())
    }

    fn number(&self) -> Option<f64> {
        self.as_f64().or_else(|| self.as_str()?.parse().ok()).filter(|number| number.is_finite())
    }

    fn time(&self) -> Option<Timestamp> {
        self.as_str()?.parse().ok().filter(|time| *time > Timestamp::UNIX_EPOCH)
    }

    fn duration(&self) -> Option<Duration> {
        Duration::try_from_secs_f64(self.as_str()?.strip_suffix('s')?.parse().ok()?).ok()
    }
}
