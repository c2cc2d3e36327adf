//! Cloud Storage objects: those put through the control API, over those in the templates folder.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use bytes::Bytes;
use serde_json::json;

use super::Time;
use super::cloud::Cloud;
use super::wire::{Answer, ApiError, Reply, Request, sparse};

/// Google copies this bucket to `dataflow-templates-REGION` for each region.
pub(super) const GOOGLE_TEMPLATES_BUCKET: &str = "dataflow-templates";
/// The polynomials of Cloud Storage's checksum and of gzip's.
const CASTAGNOLI: u32 = 0x82F6_3B78;
const IEEE: u32 = 0xEDB8_8320;

#[derive(Clone)]
pub(super) struct StoredObject {
    pub content: Bytes,
    /// What is stored, for an object with `Content-Encoding: gzip`.
    gzipped: Option<Bytes>,
    pub updated: Time,
}

impl StoredObject {
    pub fn generation(&self) -> u64 {
        self.updated.unix_micros()
    }
}

pub(super) struct Storage {
    folder: Option<PathBuf>,
    /// By `BUCKET/NAME`. `None` is a deletion, which also hides the folder's file.
    objects: HashMap<String, Option<StoredObject>>,
    last_write: Time,
}

impl Storage {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, objects: HashMap::new(), last_write: Time::default() }
    }

    pub fn write(&mut self, path: &str, content: Option<Bytes>, now: Time) {
        // Generations must differ even while the clock stands still.
        self.last_write = now.max(self.last_write.after(1e-6));
        let object = content.map(|content| StoredObject { content, gzipped: None, updated: self.last_write });
        self.objects.insert(path.trim_start_matches("gs://").to_owned(), object);
    }

    pub fn write_gzipped(&mut self, path: &str, content: Bytes, now: Time) {
        self.write(path, Some(content), now);
        if let Some(Some(object)) = self.objects.get_mut(path.trim_start_matches("gs://")) {
            object.gzipped = Some(gzip(&object.content));
        }
    }

    pub fn read(&self, path: &str) -> Option<StoredObject> {
        let key = path.strip_prefix("gs://")?;
        self.read_key(key).or_else(|| {
            let (bucket, name) = key.split_once('/')?;
            bucket.strip_prefix(GOOGLE_TEMPLATES_BUCKET)?.strip_prefix('-')?;
            self.read_key(&format!("{GOOGLE_TEMPLATES_BUCKET}/{name}"))
        })
    }

    fn read_key(&self, key: &str) -> Option<StoredObject> {
        if let Some(object) = self.objects.get(key) {
            return object.clone();
        }
        let stays_inside = Path::new(key).components().all(|part| matches!(part, Component::Normal(_)));
        let file = self.folder.as_ref().filter(|_| stays_inside)?.join(key);
        let updated = file.metadata().ok()?.modified().ok()?.into();
        Some(StoredObject { content: std::fs::read(file).ok()?.into(), gzipped: None, updated })
    }
}

impl Cloud {
    pub fn get_object(&self, request: &Request, bucket: &str, name: &str) -> Answer<Reply> {
        self.authorize(&["storage.objects.get"])?;
        let is_wanted = |object: &StoredObject| {
            request.query("generation").is_none_or(|generation| generation == object.generation().to_string())
        };
        let object = (self.storage.read(&format!("gs://{bucket}/{name}")).filter(is_wanted))
            .ok_or_else(|| ApiError::not_found(format!("No such object: {bucket}/{name}")))?;
        let generation = object.generation();
        if request.query("alt") == Some("media") {
            return download(request, object);
        }
        let stored = object.gzipped.as_ref().unwrap_or(&object.content);
        Ok(Reply::from(sparse(json!({
            "kind": "storage#object",
            "id": format!("{bucket}/{name}/{generation}"),
            "bucket": bucket,
            "name": name,
            "generation": generation.to_string(),
            "metageneration": "1",
            "contentType": "application/octet-stream",
            "storageClass": "STANDARD",
            "contentEncoding": object.gzipped.is_some().then_some("gzip"),
            "size": stored.len().to_string(),
            "crc32c": BASE64.encode(crc(CASTAGNOLI, stored).to_be_bytes()),
            "etag": BASE64.encode(generation.to_be_bytes()),
            "timeCreated": object.updated,
            "updated": object.updated,
        }))))
    }
}

fn download(request: &Request, object: StoredObject) -> Answer<Reply> {
    let media = |content: &Bytes| Reply::media(content.clone(), object.generation());
    let accepts_gzip = request.header("accept-encoding").is_some_and(|encodings| encodings.contains("gzip"));
    let (whole, length) = match &object.gzipped {
        None => (media(&object.content), object.content.len()),
        Some(gzipped) if accepts_gzip => (media(gzipped).with_header("content-encoding", "gzip"), gzipped.len()),
        // Cloud Storage unpacks the object for such a client, and then ignores the range.
        Some(_) => return Ok(media(&object.content).with_header("x-goog-stored-content-encoding", "gzip")),
    };
    match byte_range(request, length) {
        None => Ok(whole),
        Some(range) if range.is_empty() => Err(ApiError::new(416, "The requested range cannot be satisfied.")),
        Some(range) => Ok(whole.part(range)),
    }
}

/// The part of `length` bytes that a `Range` header asks for. As HTTP has it, a malformed header is ignored.
fn byte_range(request: &Request, length: usize) -> Option<Range<usize>> {
    match request.header("range")?.strip_prefix("bytes=")?.split_once('-')? {
        ("", count) => Some(length.saturating_sub(count.parse().ok()?)..length),
        (first, "") => Some(first.parse().ok()?..length),
        (first, last) => {
            let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
            (first <= last).then(|| first..length.min(last.saturating_add(1)))
        }
    }
}

fn gzip(content: &[u8]) -> Bytes {
    const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
    let deflated = miniz_oxide::deflate::compress_to_vec(content, 6);
    let trailer = [crc(IEEE, content), content.len() as u32].map(u32::to_le_bytes);
    [&HEADER, deflated.as_slice(), trailer.as_flattened()].concat().into()
}

fn crc(polynomial: u32, content: &[u8]) -> u32 {
    let shift = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * polynomial);
    !content.iter().fold(!0, |crc, byte| (0..8).fold(crc ^ u32::from(*byte), shift))
}
