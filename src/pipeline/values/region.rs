//! Regions and zones. The list of regions grows, so only their shape and spelling are checked.

use super::problem::near_miss;
use super::rejection::Rejection;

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
