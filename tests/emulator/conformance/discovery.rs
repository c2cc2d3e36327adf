//! Checks an exchange against the discovery documents.

use regex::Regex;
use serde_json::Value;

pub struct Discovery {
    documents: Vec<Value>,
    /// Each method's document, the pattern of its path, and its description.
    methods: Vec<(usize, Regex, Value)>,
}

fn methods_under(resource: &Value) -> Vec<&Value> {
    let children = |key| resource[key].as_object().into_iter().flat_map(|children| children.values());
    children("methods").chain(children("resources").flat_map(methods_under)).collect()
}

impl Discovery {
    pub fn load() -> Self {
        let read = |name| serde_json::from_str(&super::reference(&format!("discovery/{name}.json"))).unwrap();
        let documents: Vec<Value> = ["dataflow.v1b3", "pubsub.v1", "monitoring.v3", "storage.v1"].map(read).into();
        let variable = Regex::new(r"\{[^}]+\}").unwrap();
        let mut methods = Vec::new();
        for (position, document) in documents.iter().enumerate() {
            for method in methods_under(document) {
                let path = method["flatPath"].as_str().or(method["path"].as_str()).unwrap();
                let prefix = document["servicePath"].as_str().unwrap();
                let pattern = format!("(?-u)^/{prefix}{}$", variable.replace_all(path, "[-%.\\w]+"));
                methods.push((position, Regex::new(&pattern).unwrap(), method.clone()));
            }
        }
        Self { documents, methods }
    }

    /// Returns the method's id. A null request or answer is not checked.
    pub fn check(&self, verb: &str, target: &str, request: &Value, answer: &Value) -> Result<String, String> {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let found =
            self.methods.iter().find(|(_, pattern, method)| method["httpMethod"] == verb && pattern.is_match(path));
        let (position, _, method) = found.ok_or(format!("no method is {verb} {path}"))?;
        let document = &self.documents[*position];
        for (name, _) in url::form_urlencoded::parse(query.as_bytes()) {
            method["parameters"]
                .get(&*name)
                .or(document["parameters"].get(&*name))
                .ok_or(format!("{target}: no {name}"))?;
        }
        for (part, value) in [("request", request), ("response", answer)] {
            if !value.is_null() {
                fits(document, &method[part], value, &format!("{verb} {target} {part}"))?;
            }
        }
        Ok(method["id"].as_str().unwrap().to_owned())
    }
}

fn fits(document: &Value, schema: &Value, value: &Value, place: &str) -> Result<(), String> {
    if let Some(name) = schema["$ref"].as_str() {
        return fits(document, &document["schemas"][name], value, place);
    }
    let good = match (schema["type"].as_str().unwrap_or("undeclared"), value) {
        ("any", _) | ("boolean", Value::Bool(_)) | ("number", Value::Number(_)) => true,
        ("integer", Value::Number(number)) => number.is_i64(),
        ("array", Value::Array(items)) => {
            return items.iter().try_for_each(|item| fits(document, &schema["items"], item, place));
        }
        ("object", Value::Object(fields)) => {
            return fields.iter().try_for_each(|(name, field)| {
                let declared = schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
                fits(document, declared, field, &format!("{place}.{name}"))
            });
        }
        ("string", Value::String(text)) => match schema["format"].as_str() {
            Some("int64" | "uint64") => text.parse::<i128>().is_ok(),
            Some("google-datetime" | "date-time") => humantime::parse_rfc3339(text).is_ok(),
            Some("google-duration") => text.strip_suffix('s').is_some_and(|seconds| seconds.parse::<f64>().is_ok()),
            _ => schema["enum"].as_array().is_none_or(|choices| choices.contains(value)),
        },
        _ => false,
    };
    good.then_some(()).ok_or_else(|| format!("{place}: {value} does not fit the type {}", schema["type"]))
}
