//! Cloud Storage, where templates are kept.

use bytes::Bytes;
use http::Method;

use super::call::Call;
use super::error::Kind;
use super::lenient::Lenient;
use super::{Error, Google, Result, Service};

/// However little of an object is wanted, an error message must still fit in the answer.
const ROOM_FOR_AN_ERROR: usize = 64 << 10;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ObjectInfo {
    pub size: Option<u64>,
    /// `crc32c:…`, else `md5:…`. Unlike the generation, it survives an upload of the same bytes.
    pub content_hash: Option<String>,
    pub generation: Option<u64>,
    /// When this content was written.
    pub written: Option<jiff::Timestamp>,
}

impl Google {
    pub async fn object_info(&self, gs_url: &str) -> Result<ObjectInfo> {
        let object = self.json(&get_object(gs_url)?).await?;
        let hash = |name, field: &str| object[field].text().map(|hash| format!("{name}:{hash}"));
        Ok(ObjectInfo {
            size: object["size"].count(),
            content_hash: hash("crc32c", "crc32c").or_else(|| hash("md5", "md5Hash")),
            generation: object["generation"].count(),
            written: object["timeCreated"].time(),
        })
    }

    /// The whole object, or an error that [`Error::is_too_large`].
    pub async fn read_object(&self, gs_url: &str, max_bytes: usize) -> Result<Bytes> {
        let too_large = || Kind::ObjectTooLarge { url: gs_url.to_owned(), limit: max_bytes }.into();
        match self.send(&get_object(gs_url)?.download(max_bytes.max(ROOM_FOR_AN_ERROR)), Ok).await {
            Ok(content) if content.len() > max_bytes => Err(too_large()),
            Err(error) if error.is_too_large() => Err(too_large()),
            outcome => outcome,
        }
    }

    /// The first `count` bytes, or all of a shorter object.
    pub async fn read_object_head(&self, gs_url: &str, count: usize) -> Result<Bytes> {
        match self.send(&get_object(gs_url)?.download(count.max(ROOM_FOR_AN_ERROR)).first_bytes(count), Ok).await {
            // An empty object satisfies no range.
            Err(error) if error.code() == Some(416) => Ok(Bytes::new()),
            outcome => outcome,
        }
    }

    /// The last `count` bytes. An object that Cloud Storage decompresses comes whole, and may be too large.
    pub async fn read_object_tail(&self, gs_url: &str, count: usize) -> Result<Bytes> {
        self.send(&get_object(gs_url)?.download(count.max(ROOM_FOR_AN_ERROR)).last_bytes(count), Ok).await
    }
}

fn get_object(gs_url: &str) -> Result<Call> {
    let parts = gs_url.strip_prefix("gs://").and_then(|path| path.split_once('/'));
    let (bucket, object) = parts
        .filter(|(bucket, object)| !bucket.is_empty() && !object.is_empty())
        .ok_or_else(|| Error::invalid(format!("{gs_url:?} is not of the form gs://BUCKET/OBJECT")))?;
    Ok(Call::new(Service::Storage, Method::GET, &["b", bucket, "o", object])?.needs(&["storage.objects.get"]))
}
