//! Reads templates from Cloud Storage.

use serde_json::Value;

use crate::google::{self, Google, ObjectInfo};
use crate::pipeline::config::template::{self, LARGEST_TEMPLATE, Metadata};
use crate::pipeline::job::settings::{TemplateKind, short_hash};

/// Enough of a supposed classic template to see that it is really a Flex spec. A real one can be far larger.
const CLASSIC_HEAD: usize = 256 << 10;
/// The job's type comes before or after its steps, which are most of the file.
const CLASSIC_TAIL: usize = 4 << 10;
const BATCH: &str = "JOB_TYPE_BATCH";

#[derive(Debug, Default)]
pub struct Template {
    /// What the file plainly is, whatever it was taken for.
    pub kind: Option<TemplateKind>,
    /// It is a classic template whose job graph is a batch one.
    pub is_batch: bool,
    pub hash: Option<String>,
    /// When its content was written.
    pub written: Option<jiff::Timestamp>,
    /// A classic template need not have any.
    pub metadata: Option<Metadata>,
    /// Why the file that holds the metadata is not JSON.
    pub syntax_error: Option<String>,
}

/// Reads the template at `path`, taking it for one of that `kind`.
pub async fn read(google: &Google, kind: TemplateKind, path: &str) -> google::Result<Template> {
    let content = async {
        if kind == TemplateKind::Flex {
            let spec = parse(&google.read_object(path, LARGEST_TEMPLATE as usize).await?);
            return Ok((spec.as_ref().ok().and_then(template::kind_of), false, Some(spec)));
        }
        let sibling = format!("{path}_metadata");
        let (head, metadata) = tokio::join!(
            google.read_object_head(path, CLASSIC_HEAD),
            google.read_object(&sibling, LARGEST_TEMPLATE as usize)
        );
        let metadata = match metadata {
            Err(error) if !error.is_too_large() => None,
            metadata => Some(parse(&metadata?)),
        };
        let head = head?;
        let (found, is_batch) = match parse(&head) {
            Ok(file) => (template::kind_of(&file), file["type"] == BATCH),
            Err(_) if head.len() < CLASSIC_HEAD => (None, false),
            Err(_) => {
                let tail = google.read_object_tail(path, CLASSIC_TAIL).await.unwrap_or_default();
                (None, says_batch(&head) || says_batch(&tail))
            }
        };
        Ok((found, is_batch, metadata))
    };
    let (object, (found, is_batch, metadata)) = tokio::try_join!(google.object_info(path), content)?;
    let (metadata, syntax_error) = match metadata.transpose() {
        Ok(file) => (file.as_ref().map(Metadata::read), None),
        Err(error) => (None, Some(error.to_string())),
    };
    Ok(Template { kind: found, is_batch, hash: hash_of(&object), written: object.written, metadata, syntax_error })
}

/// For a part of a JSON file. Inside a string, the quotes would be escaped.
fn says_batch(part: &[u8]) -> bool {
    let compact: String = String::from_utf8_lossy(part).split_whitespace().collect();
    compact.contains(&format!(r#""type":"{BATCH}""#))
}

/// Editors on Windows put a byte order mark first.
fn parse(content: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_slice(content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(content))
}

pub async fn hash(google: &Google, path: &str) -> google::Result<Option<String>> {
    Ok(hash_of(&google.object_info(path).await?))
}

pub fn hash_of(object: &ObjectInfo) -> Option<String> {
    object.content_hash.as_deref().map(|hash| short_hash([hash]))
}
