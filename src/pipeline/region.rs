//! Regions and zones. The list of regions grows, so only their shape and spelling are checked.

use super::forms::Rejection;
use super::problem::near_miss;

const AREAS: [&str; 8] = ["africa", "asia", "australia", "europe", "me", "northamerica", "southamerica", "us"];
const DIRECTIONS: [&str; 9] =
    ["central", "east", "north", "northeast", "northwest", "south", "southeast", "southwest", "west"];

pub fn region(text: &str) -> Result<String, Rejection> {
    let text = text.trim().to_lowercase();
    let Some((area, direction, number)) = parts(&text) else {
        return Err(match of_zone(&text) {
            Some(region) => Rejection::new("is a zone, not a region", format!("Write `{region}`.")),
            None => Rejection::new("is not a region", "Write a region such as `us-central1` or `europe-west4`."),
        });
    };
    let respelt = |word, known: &[&'static str]| -> String {
        let is_known = known.contains(&word);
        (if is_known { None } else { near_miss(word, known.iter().copied()) }).unwrap_or(word).to_owned()
    };
    // Two-letter areas are all one slip apart, so a new one would look like a misspelling.
    let area = if area.len() > 2 { respelt(area, &AREAS) } else { area.to_owned() };
    let likely = format!("{area}-{}{number}", respelt(direction, &DIRECTIONS));
    if likely == text {
        return Ok(text);
    }
    let why = "looks misspelt, and Dataflow serves us-central1's jobs for a region that it does not know";
    Err(Rejection::new(why, format!("Did you mean `{likely}`?")))
}

pub fn zone(text: &str) -> Result<String, Rejection> {
    let text = text.trim().to_lowercase();
    let in_region =
        of_zone(&text).ok_or_else(|| Rejection::new("is not a zone", "Write a zone such as `us-central1-f`."))?;
    region(in_region)?;
    Ok(text)
}

pub fn of_zone(zone: &str) -> Option<&str> {
    let (region, suffix) = zone.rsplit_once('-')?;
    let is_suffix = !suffix.is_empty() && suffix.bytes().all(|byte| byte.is_ascii_alphanumeric());
    (is_suffix && parts(region).is_some()).then_some(region)
}

/// Splits `us-central1` into `us`, `central` and `1`.
fn parts(region: &str) -> Option<(&str, &str, &str)> {
    let (area, rest) = region.split_once('-')?;
    let (direction, number) = rest.split_at(rest.find(|letter: char| letter.is_ascii_digit())?);
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
    (is_word(area) && is_word(direction) && number.bytes().all(|byte| byte.is_ascii_digit()))
        .then_some((area, direction, number))
}
