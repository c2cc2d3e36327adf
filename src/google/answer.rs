//! Takes the content out of an answer, within the call's limit, and tells Google's answers from other servers'.

use std::io::Read;

use bytes::Bytes;
use flate2::read::MultiGzDecoder;
use http::{Response, header};

use super::call::Call;
use super::error::Kind;
use super::{Endpoint, Error, Result, TransportError};

/// The content of a successful answer.
pub(super) fn content(call: &Call, response: Response<Bytes>) -> Result<Bytes> {
    let wanted = call.first_bytes.unwrap_or(usize::MAX);
    let encoding = response.headers().get(header::CONTENT_ENCODING);
    let is_compressed = encoding.is_some_and(|name| name.as_bytes().eq_ignore_ascii_case(b"gzip"));
    let too_large = || Kind::Transport(TransportError::TooLarge(call.max_answer_bytes)).into();
    let is_too_large = |content: &Bytes| content.len().min(wanted) > call.max_answer_bytes;

    let mut content = response.into_body();
    // Cloud Storage sends an object compressed, unasked, if it was uploaded with `gsutil cp -z` or the like.
    if is_compressed && !is_too_large(&content) {
        let mut plain = Vec::new();
        let outcome = MultiGzDecoder::new(&*content).take(call.max_answer_bytes as u64 + 1).read_to_end(&mut plain);
        // The first bytes of a compressed object end in the middle of its stream.
        if outcome.is_err() && call.first_bytes.is_none() {
            return Err(Error::unreadable("it is not valid gzip"));
        }
        content = plain.into();
    }
    if is_too_large(&content) {
        return Err(too_large());
    }
    content.truncate(wanted);
    Ok(content)
}

/// Refuses a success that Google cannot have written: each of its answers but a download is a JSON object.
pub(super) fn check_is_googles(call: &Call, endpoint: &Endpoint, content: &[u8]) -> Result<()> {
    let what = match content.trim_ascii_start().first() {
        _ if call.is_download => return Ok(()),
        Some(b'{') => return Ok(()),
        Some(b'<') => "a web page",
        Some(_) => "something other than a JSON object",
        None => "nothing",
    };
    Err(Error::unreadable(format!(
        "{} answered with {what}, which Google Cloud never does.\nCheck any custom endpoint, and any proxy \
         (`HTTPS_PROXY`) or sign-in page between this machine and Google Cloud.",
        endpoint.as_str()
    )))
}
