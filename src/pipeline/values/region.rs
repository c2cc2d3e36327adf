//! Regions and zones. Reading one checks its shape and spelling. Whether it exists depends on the provider's settings.

use super::problem::{Problem, excerpt, near_miss};
use super::rejection::Rejection;

/// The regions that have a Dataflow endpoint.
const KNOWN: &str = "africa-south1 asia-east1 asia-east2 asia-northeast1 asia-northeast2 asia-northeast3 asia-south1 \
    asia-south2 asia-southeast1 asia-southeast2 asia-southeast3 australia-southeast1 australia-southeast2 \
    europe-central2 europe-north1 europe-north2 europe-southwest1 europe-west1 europe-west2 europe-west3 europe-west4 \
    europe-west6 europe-west8 europe-west9 europe-west10 europe-west12 me-central1 me-central2 me-west1 \
    northamerica-northeast1 northamerica-northeast2 northamerica-south1 southamerica-east1 southamerica-west1 \
    us-central1 us-central2 us-central6 us-east1 us-east4 us-east5 us-east7 us-south1 us-west1 us-west2 us-west3 \
    us-west4 us-west8";
const AREAS: [&str; 8] = ["africa", "asia", "australia", "europe", "me", "northamerica", "southamerica", "us"];
const DIRECTIONS: [&str; 9] =
    ["central", "east", "north", "northeast", "northwest", "south", "southeast", "southwest", "west"];

pub fn region(text: &str) -> Result<String, Rejection> {
    let text = text.trim().to_lowercase();
    match (respelt(&text), of_zone(&text)) {
        (Some(likely), _) if likely == text => Ok(text),
        (Some(likely), _) => Err(Rejection::new(
            "looks misspelt, and Dataflow serves us-central1's jobs for a region that it does not know",
            format!("Did you mean `{likely}`?"),
        )),
        (None, Some(region)) => Err(Rejection::new("is a zone, not a region", format!("Write `{region}`."))),
        (None, None) => Err(Rejection::new(
            "is not a region",
            match rehyphenated(&text) {
                Some(likely) => format!("Did you mean `{likely}`?"),
                None => "Write a region such as `us-central1` or `europe-west4`.".to_owned(),
            },
        )),
    }
}

/// Refuses a region, given by the argument `at`, that is neither known to this release nor among `extra`.
pub fn check_exists(at: &str, region: &str, extra: &[String]) -> Result<(), Problem> {
    let regions = || KNOWN.split(' ').chain(extra.iter().map(String::as_str));
    if regions().any(|known| known == region) {
        return Ok(());
    }
    let hint = near_miss(region, regions()).map(|likely| format!("Did you mean `{likely}`? ")).unwrap_or_default();
    let region = excerpt(region);
    Err(Problem::error(at, "Unknown region")
        .cause(format!(
            "`{region}` is not a region that this release knows, and Dataflow takes an unknown region for us-central1."
        ))
        .fix(format!("{hint}If the region is newer than this release, add it to the provider's `extra_regions`.")))
}

pub fn zone(text: &str) -> Result<String, Rejection> {
    let text = text.trim().to_lowercase();
    let Some((region, likely)) = of_zone(&text).and_then(|region| Some((region, respelt(region)?))) else {
        return Err(Rejection::new("is not a zone", "Write a zone such as `us-central1-f`."));
    };
    if likely != region {
        return Err(Rejection::new("looks misspelt", format!("Did you mean `{}`?", text.replacen(region, &likely, 1))));
    }
    Ok(text)
}

/// The region that was likely meant by text in the shape of one.
fn respelt(region: &str) -> Option<String> {
    let (area, direction, number) = parts(region)?;
    let area = match area.len() {
        // Two-letter areas are all one slip apart, so only a swap, or a short form such as `eu`, counts as one.
        ..=2 => {
            let is_meant = |known: &&str| known.starts_with(area) || known.chars().rev().eq(area.chars());
            AREAS.into_iter().find(is_meant).unwrap_or(area)
        }
        _ => nearest(area, &AREAS),
    };
    Some(format!("{area}-{}{}", nearest(direction, &DIRECTIONS), number.trim_start_matches('0')))
}

/// The region that differs from `text` only in its separators, such as `us-central1` for `us-central-1`.
fn rehyphenated(text: &str) -> Option<String> {
    let letters = text.replace(['-', '_', ' '], "");
    respelt(&AREAS.into_iter().find_map(|area| Some(format!("{area}-{}", letters.strip_prefix(area)?)))?)
}

/// The known word that `word` misspells or cuts short, or else `word` itself.
fn nearest<'a>(word: &'a str, known: &[&'static str]) -> &'a str {
    let completed = || known.iter().copied().find(|known| known.starts_with(word));
    near_miss(word, known.iter().copied()).or_else(completed).unwrap_or(word)
}

pub fn of_zone(zone: &str) -> Option<&str> {
    let (region, suffix) = zone.rsplit_once('-')?;
    let is_suffix = !suffix.is_empty() && suffix.bytes().all(|byte| byte.is_ascii_alphanumeric());
    (is_suffix && parts(region).is_some()).then_some(region)
}

/// Splits `us-central1` into `us`, `central` and `1`. A sovereign cloud's area has a prefix: `u-germany-northeast1`.
fn parts(region: &str) -> Option<(&str, &str, &str)> {
    let (area, rest) = region.rsplit_once('-')?;
    let (direction, number) = rest.split_at(rest.find(|letter: char| letter.is_ascii_digit())?);
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphabetic());
    let is_number = number.parse::<u32>().is_ok_and(|number| number > 0);
    (is_word(area.strip_prefix("u-").unwrap_or(area)) && is_word(direction) && is_number)
        .then_some((area, direction, number))
}
