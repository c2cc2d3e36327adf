//! Lays out each kind of page as the Registry's readers expect it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tf_provider::schema::{Parameter, Schema, Type};

use super::{FileError, file_names, read_if_present, schema_section};
use crate::plugin::{Function, Provider, ResourceType};

pub fn render(name: &str, provider: &impl Provider, examples: &Path) -> Result<BTreeMap<PathBuf, String>, FileError> {
    let site = Site { provider: name, examples };
    let mut pages = BTreeMap::from([(PathBuf::from("index.md"), site.index(&provider.schema())?)]);
    for resource in provider.resources() {
        pages.insert(site.path("resources", resource.name), site.resource(&resource)?);
        if let Some(schema) = &resource.list_schema {
            let example = format!("list-resources/{}/list-resource.tfquery.hcl", resource.name);
            let page = site.described(resource.name, "List Resource", schema, &[], &example)?;
            pages.insert(site.path("list-resources", resource.name), page.finish());
        }
    }
    for source in provider.data_sources() {
        let example = format!("data-sources/{}/data-source.tf", source.name);
        let page = site.described(source.name, "Data Source", &source.schema, &[], &example)?;
        pages.insert(site.path("data-sources", source.name), page.finish());
    }
    for function in provider.functions() {
        pages.insert(Path::new("functions").join(format!("{}.md", function.name)), site.function(&function)?);
    }
    Ok(pages)
}

struct Site<'a> {
    provider: &'a str,
    examples: &'a Path,
}

impl Site<'_> {
    fn path(&self, folder: &str, type_name: &str) -> PathBuf {
        let short_name = type_name.strip_prefix(&format!("{}_", self.provider)).unwrap_or(type_name);
        Path::new(folder).join(format!("{short_name}.md"))
    }

    fn index(&self, schema: &Schema) -> Result<String, FileError> {
        let (title, description) = (format!("{} Provider", self.provider), &schema.block.description.content);
        let mut page = Page::new(&title, &title, description);
        page.add(description);
        page.section("Example Usage", self.example("provider/provider.tf")?);
        page.section("Schema", schema_section::render(&schema.block, &[]));
        Ok(page.finish())
    }

    fn opening(&self, name: &str, kind: &str, summary: &str) -> Page {
        Page::new(&format!("{name} {kind} - {}", self.provider), &format!("{name} ({kind})"), summary)
    }

    fn described(
        &self,
        name: &str,
        kind: &str,
        schema: &Schema,
        write_only: &[&str],
        example: &str,
    ) -> Result<Page, FileError> {
        let description = &schema.block.description.content;
        let mut page = self.opening(name, kind, description);
        page.add(description);
        page.section("Example Usage", self.example(example)?);
        page.section("Schema", schema_section::render(&schema.block, write_only));
        Ok(page)
    }

    fn resource(&self, resource: &ResourceType) -> Result<String, FileError> {
        let folder = format!("resources/{}", resource.name);
        let example = format!("{folder}/resource.tf");
        let mut page = self.described(resource.name, "Resource", &resource.schema, resource.write_only, &example)?;

        let mut imports = Vec::new();
        for file in file_names(&self.examples.join(&folder))? {
            if file.starts_with("import-by-") && file.ends_with(".tf") {
                imports.extend(self.example(&format!("{folder}/{file}"))?);
            }
        }
        imports.extend(self.example(&format!("{folder}/import.sh"))?);
        if !resource.identity.is_empty() {
            let parts = resource.identity.iter().map(|part| {
                let need = if part.required_for_import { "Required" } else { "Optional" };
                format!("- `{}` (String, {need}) {}", part.name, part.description)
            });
            imports.extend(["### Identity Schema".to_owned(), parts.collect::<Vec<_>>().join("\n")]);
        }
        page.section("Import", imports);
        Ok(page.finish())
    }

    fn function(&self, Function { name, schema, .. }: &Function) -> Result<String, FileError> {
        let fixed = schema.parameters.iter().map(|parameter| (parameter, ""));
        let parameters: Vec<(&Parameter, &str)> =
            fixed.chain(schema.variadic.iter().map(|rest| (rest, "..."))).collect();
        let typed = |(parameter, dots): &(&Parameter, &str)| {
            format!("{} {dots}{}", parameter.name, type_constraint(&parameter.param_type))
        };
        let signature = format!(
            "```text\nprovider::{}::{name}({}) {}\n```",
            self.provider,
            parameters.iter().map(typed).collect::<Vec<_>>().join(", "),
            type_constraint(&schema.return_type),
        );
        let arguments = parameters.iter().map(|(parameter, dots)| {
            let nullable = if parameter.allow_null { ", may be null" } else { "" };
            let (constraint, description) = (type_constraint(&parameter.param_type), &parameter.description.content);
            schema_section::list_item(&format!("`{}` (`{dots}{constraint}`{nullable})", parameter.name), description)
        });
        let arguments = arguments.collect::<Vec<_>>().join("\n");

        let mut page = self.opening(name, "Function", &schema.summary);
        page.add(&schema.description.content);
        page.section("Example Usage", self.example(&format!("functions/{name}/function.tf"))?);
        page.section("Signature", [signature]);
        page.section("Arguments", (!arguments.is_empty()).then_some(arguments));
        Ok(page.finish())
    }

    fn example(&self, file: &str) -> Result<Option<String>, FileError> {
        let language = if file.ends_with(".sh") { "shell" } else { "terraform" };
        Ok(read_if_present(&self.examples.join(file))?.map(|code| format!("```{language}\n{}\n```", code.trim())))
    }
}

/// Paragraphs of Markdown.
struct Page(Vec<String>);

impl Page {
    fn new(title: &str, heading: &str, description: &str) -> Self {
        let first_paragraph = description.trim().split("\n\n").next().unwrap_or_default();
        let summary = first_paragraph.split_whitespace().collect::<Vec<_>>().join(" ");
        let front_matter = format!(
            "---\n# Generated from the schema and examples/ by `make generate`.\n\
             page_title: \"{title}\"\ndescription: |-\n  {summary}\n---"
        );
        Self(vec![front_matter, format!("# {heading}")])
    }

    fn add(&mut self, text: &str) {
        self.0.extend(Some(text.trim().to_owned()).filter(|text| !text.is_empty()));
    }

    /// A section with nothing in it is left out.
    fn section(&mut self, heading: &str, paragraphs: impl IntoIterator<Item = String>) {
        let mut paragraphs = paragraphs.into_iter().peekable();
        if paragraphs.peek().is_some() {
            self.0.push(format!("## {heading}"));
            self.0.extend(paragraphs);
        }
    }

    fn finish(self) -> String {
        self.0.join("\n\n") + "\n"
    }
}

/// The type as a `variable` block would spell it.
fn type_constraint(value_type: &Type) -> String {
    match value_type {
        Type::String => "string".to_owned(),
        Type::Number => "number".to_owned(),
        Type::Bool => "bool".to_owned(),
        Type::Any => "any".to_owned(),
        Type::List(item) => format!("list({})", type_constraint(item)),
        Type::Set(item) => format!("set({})", type_constraint(item)),
        Type::Map(item) => format!("map({})", type_constraint(item)),
        Type::Tuple(items) => format!("tuple([{}])", items.iter().map(type_constraint).collect::<Vec<_>>().join(", ")),
        Type::Object(fields) => {
            let mut fields: Vec<_> =
                fields.iter().map(|(name, field)| format!("{name} = {}", type_constraint(field))).collect();
            fields.sort();
            format!("object({{ {} }})", fields.join(", "))
        }
    }
}
