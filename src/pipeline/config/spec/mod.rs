//! What a configuration asks for: its arguments read into job settings and rollout controls.

mod checks;
mod engine;
mod places;

use std::collections::{BTreeMap, BTreeSet};

pub use engine::EngineNeed;

use super::controls::Controls;
use super::{experiments, pipeline_options};
use crate::pipeline::job::fields::{self, FIELDS, Field, Impact};
use crate::pipeline::job::mode::Mode;
use crate::pipeline::job::settings::{
    self, EXPERIMENTS, LABELS, MODE, PARAMETERS, PIPELINE_OPTIONS, Settings, TRIGGERS, TemplateKind,
};
use crate::pipeline::values::input::{Arguments, Input, Reader};
use crate::pipeline::values::problem::Problem;
use crate::pipeline::values::secrets::{self, Secrets};
use crate::pipeline::values::{forms, links, region};

pub const SECRET_PARAMETERS: &str = "parameters_wo";
pub const UPDATE_PARAMETERS: &str = "update_parameters";
pub const TRANSFORM_NAMES: &str = "transform_name_mapping";
// The provider's settings that the provider layer adds to the resource's arguments.
pub const DEFAULT_LABELS: &str = "default_labels";
pub const DEFAULT_PROJECT: &str = "default_project";
pub const DEFAULT_REGION: &str = "default_region";
pub const ATTRIBUTION: &str = "add_terraform_attribution_label";

/// Whether the key `name` of `parameters` stands for the experiments or the labels.
pub fn is_collection_alias(name: &str) -> bool {
    name == LABELS || experiments::ALIASES.contains(&name)
}

#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    /// As the resource itself states them; the provider's defaults are not applied.
    pub project: Option<String>,
    pub region: Option<String>,
    pub settings: Settings,
    /// The keys of settings, or whole arguments, that are not known until apply.
    pub unknown: BTreeSet<String>,
    pub secrets: Secrets,
    /// Like `unknown`, for write-only parameters. They are kept apart because their values never count as a change.
    pub unknown_secrets: BTreeSet<String>,
    /// Sent only with an update in place. They are no settings, so editing them restarts nothing.
    pub update_parameters: BTreeMap<String, String>,
    pub transform_names: BTreeMap<String, String>,
    pub controls: Controls,
    /// Each launch carries hashicorp/google's attribution label. It is no setting, so asking for it restarts nothing.
    pub is_attributed: bool,
    /// Of the fields that need a fresh job, those set by their own argument and not only by an alias in `parameters`.
    pub stated: BTreeSet<&'static str>,
    /// The same, for the configuration that was last applied.
    pub stated_before: BTreeSet<&'static str>,
}

impl Spec {
    /// Reads the arguments and lists all that is wrong with them. With any error, the spec is only a best effort.
    pub fn read(arguments: &Arguments) -> (Self, Vec<Problem>) {
        let mut draft = Draft {
            reader: Reader::new(arguments),
            settings: Settings::default(),
            unknown: BTreeSet::new(),
            origins: BTreeMap::new(),
            experiment_entries: Vec::new(),
            aliased_labels: BTreeMap::new(),
        };
        draft.read_fields();
        draft.read_parameters();
        draft.read_collections();
        draft.add_aliased_labels();
        let experiments = draft.read_experiments();
        let experiments_complete = knows_all_experiments(&draft.unknown);
        let controls = Controls::read(&mut draft.reader, &experiments, experiments_complete);
        let (project, region) = (draft.read_project(), draft.read_region());
        if draft.reader.is_unknown("rollout.replay") {
            draft.unknown.insert("rollout.replay".to_owned());
        }
        let (in_effect, problems) =
            pipeline_options::unpack(&draft.settings, |field, left, right| draft.is_same(field, left, right));
        draft.reader.problems.extend(problems);
        let spec = Self {
            is_attributed: draft.reader.flag(ATTRIBUTION),
            project,
            region,
            secrets: Secrets(draft.known_entries(SECRET_PARAMETERS)),
            unknown_secrets: draft.unknown_secrets(),
            update_parameters: draft.known_entries(UPDATE_PARAMETERS),
            transform_names: draft.known_entries(TRANSFORM_NAMES),
            settings: in_effect,
            unknown: draft.unknown,
            controls,
            stated: stated(arguments),
            stated_before: BTreeSet::new(),
        };
        checks::check(&spec, experiments.automated, &mut draft.reader);
        (Self { settings: draft.settings, ..spec }, draft.reader.problems)
    }

    /// The spec as a change to a pipeline whose arguments were `prior`.
    pub fn after(self, prior: &Arguments) -> Self {
        Self { stated_before: stated(prior), ..self }
    }

    pub fn is_unknown(&self, key: &str) -> bool {
        let argument = settings::argument_of(key);
        [&self.unknown, &self.unknown_secrets].iter().any(|keys| keys.contains(key) || keys.contains(argument))
            || (key == MODE && self.settings.mode().is_none() && !knows_all_experiments(&self.unknown))
    }

    /// Whether a map or list that is not known until apply may hold any field under its alias.
    pub fn may_hide_aliases(&self) -> bool {
        self.unknown.contains(PARAMETERS) || self.unknown.contains(PIPELINE_OPTIONS)
    }

    /// Each parameter and pipeline option that the configuration holds in the open, with its value.
    pub fn open_parameters(&self) -> impl Iterator<Item = (&str, &str)> {
        let options = self.settings.entries(PIPELINE_OPTIONS).filter_map(|(option, _)| option.split_once('='));
        let of_updates = self.update_parameters.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        self.settings.entries(PARAMETERS).chain(options).chain(of_updates)
    }

    /// Hides write-only values, and those of parameters and options with secret-sounding names, in words from the service.
    pub fn redact(&self, text: &str) -> String {
        let plain = self.open_parameters().filter(|(name, value)| secrets::looks_secret(name) && value.len() > 5);
        secrets::redact(text, self.secrets.0.values().map(String::as_str).chain(plain.map(|(_, value)| value)))
    }
}

fn stated(arguments: &Arguments) -> BTreeSet<&'static str> {
    let reader = Reader::new(arguments);
    let fresh = FIELDS.iter().filter(|field| field.impact == Impact::Fresh);
    fresh.map(|field| field.name).filter(|name| reader.is_set(name)).collect()
}

/// An unknown map of parameters may turn out to hold `experiments`.
fn knows_all_experiments(unknown: &BTreeSet<String>) -> bool {
    !unknown.contains(EXPERIMENTS) && !unknown.contains(PARAMETERS)
}

struct Draft<'a> {
    reader: Reader<'a>,
    settings: Settings,
    unknown: BTreeSet<String>,
    /// Where each field got its value, for when another place disagrees.
    origins: BTreeMap<&'static str, String>,
    experiment_entries: Vec<&'a str>,
    aliased_labels: BTreeMap<String, String>,
}

impl<'a> Draft<'a> {
    fn read_fields(&mut self) {
        let renamed = fields::named(fields::TEMP_LOCATION).map(|field| (fields::TEMP_GCS_LOCATION, field));
        for (argument, field) in FIELDS.iter().map(|field| (field.name, field)).chain(renamed) {
            if self.reader.is_unknown(argument) {
                self.unknown.insert(field.name.to_owned());
            } else if let Some(Some(value)) = self.reader.parsed(argument, |text| field.form.read(text)) {
                self.set_field(field, value, argument);
            }
        }
    }

    fn set_field(&mut self, field: &'static Field, value: String, origin: &str) {
        match (self.settings.get(field.name), self.origins.get(field.name)) {
            (Some(earlier), Some(other)) if !self.is_same(field, earlier, &value) => self.reader.report(
                Problem::error(origin, format!("{} is set twice", field.name))
                    .cause(format!("`{other}` and `{origin}` mean the same option, but have different values."))
                    .fix("Remove one of them."),
            ),
            (Some(_), _) => {}
            (None, _) => {
                self.settings.set(field.name, value);
                self.origins.insert(field.name, origin.to_owned());
            }
        }
    }

    /// `validate` does not see the provider's project and region, so it takes a full link to be in them.
    fn is_same(&self, field: &Field, left: &str, right: &str) -> bool {
        let part = |name, default, collection| {
            let known = self.reader.text(name).or(self.reader.text(default));
            known.or(links::named_in([left, right], collection)).unwrap_or_default().to_lowercase()
        };
        let (project, region) =
            (part("project", DEFAULT_PROJECT, "projects"), part("region", DEFAULT_REGION, "regions"));
        field.form.same(left, right, self.settings.place(project.trim_start_matches("projects/"), &region))
    }

    /// The entries of a map argument. If the whole map is unknown, `counts_as` is marked so.
    fn map(&mut self, argument: &str, counts_as: &str) -> impl Iterator<Item = (&'a String, &'a Input)> + use<'a> {
        let value = self.reader.get(argument);
        if value == Some(&Input::Unknown) {
            self.unknown.insert(counts_as.to_owned());
        }
        value.and_then(|value| if let Input::Map(entries) = value { Some(entries) } else { None }).into_iter().flatten()
    }

    /// The known entries of a set argument, which is marked unknown if any others exist.
    fn set(&mut self, argument: &str) -> Vec<&'a str> {
        if self.reader.is_unknown(argument) {
            self.unknown.insert(argument.to_owned());
        }
        let Some(Input::List(items)) = self.reader.get(argument) else { return Vec::new() };
        let texts = items.iter().filter_map(|item| if let Input::Text(text) = item { Some(text.trim()) } else { None });
        texts.filter(|text| !text.is_empty()).collect()
    }

    fn known_entries(&self, argument: &str) -> BTreeMap<String, String> {
        let Some(Input::Map(entries)) = self.reader.get(argument) else { return BTreeMap::new() };
        let known = |(name, value): (&String, &Input)| match value {
            Input::Text(text) => Some((name.trim().to_owned(), text.clone())),
            _ => None,
        };
        entries.iter().filter_map(known).collect()
    }

    fn unknown_secrets(&self) -> BTreeSet<String> {
        match self.reader.get(SECRET_PARAMETERS) {
            Some(Input::Unknown) => BTreeSet::from([SECRET_PARAMETERS.to_owned()]),
            Some(Input::Map(entries)) => (entries.iter().filter(|(_, value)| value.has_unknown()))
                .map(|(name, _)| settings::key(SECRET_PARAMETERS, name.trim()))
                .collect(),
            _ => BTreeSet::new(),
        }
    }

    fn set_entry(&mut self, key: String, value: Option<&str>) {
        self.settings.set_or_clear(&key, value);
        match value {
            Some(_) => self.unknown.remove(&key),
            None => self.unknown.insert(key),
        };
    }

    fn read_parameters(&mut self) {
        let is_classic = self.reader.is_set(TemplateKind::Classic.argument())
            && self.reader.text(TemplateKind::Flex.argument()).is_none();
        for (name, value) in self.map(PARAMETERS, PARAMETERS) {
            let name = name.trim();
            let key = settings::key(PARAMETERS, name);
            let text = if let Input::Text(text) = value { Some(text.as_str()) } else { None };
            match (fields::aliased(name).filter(|field| !(field.flex_only && is_classic)), text) {
                (Some(field), Some(text)) => match field.read_alias(name, text) {
                    Ok(Some(value)) => self.set_field(field, value, &key),
                    Ok(None) => {}
                    Err(rejection) => self.reader.report(rejection.at(&key, text)),
                },
                (Some(field), None) => drop(self.unknown.insert(field.name.to_owned())),
                (None, Some(text)) if experiments::ALIASES.contains(&name) => {
                    self.experiment_entries.extend(text.split(','))
                }
                (None, None) if experiments::ALIASES.contains(&name) => {
                    self.unknown.insert(EXPERIMENTS.to_owned());
                }
                (None, Some(text)) if name == LABELS => match forms::labels(text) {
                    Ok(labels) => self.aliased_labels.extend(labels),
                    Err(rejection) => self.reader.report(rejection.at(&key, text)),
                },
                (None, None) if name == LABELS => drop(self.unknown.insert(LABELS.to_owned())),
                (None, Some(text)) if self.settings.get(&key).is_some_and(|earlier| earlier != text) => {
                    self.reader.report(
                        Problem::error(PARAMETERS, "Parameter is set twice")
                            .cause(format!("Two keys differ from `{name}` only by spaces, and have different values."))
                            .fix("Remove one of them."),
                    )
                }
                (None, text) => self.set_entry(key, text),
            }
        }
        // A field that is known under one name is known, because a second name can only agree or be refused.
        self.unknown.retain(|key| !self.origins.contains_key(key.as_str()));
    }

    fn read_collections(&mut self) {
        for (argument, counts_as) in [(DEFAULT_LABELS, LABELS), (LABELS, LABELS), (TRIGGERS, TRIGGERS)] {
            for (name, value) in self.map(argument, counts_as) {
                let text = if let Input::Text(text) = value { Some(text.as_str()) } else { None };
                match counts_as {
                    LABELS => self.set_entry(settings::key(LABELS, name.trim()), text.map(str::trim)),
                    _ => self.set_entry(settings::key(counts_as, name), text),
                }
            }
        }
        for option in self.set(PIPELINE_OPTIONS) {
            self.settings.set(settings::key(PIPELINE_OPTIONS, option), "");
        }
        // An unknown option may turn out to be an experiment.
        if self.unknown.contains(PIPELINE_OPTIONS) {
            self.unknown.insert(EXPERIMENTS.to_owned());
        }
    }

    fn add_aliased_labels(&mut self) {
        let stated = self.known_entries(LABELS);
        for (name, value) in std::mem::take(&mut self.aliased_labels) {
            if stated.get(&name).is_some_and(|stated| stated.trim() != value) {
                self.reader.report(
                    Problem::error(settings::key(PARAMETERS, LABELS), format!("Label {name} is set twice"))
                        .cause("`labels` and `parameters.labels` mean the same, but give it different values.")
                        .fix("Remove one of them."),
                );
            }
            self.set_entry(settings::key(LABELS, &name), Some(&value));
        }
    }

    fn read_project(&mut self) -> Option<String> {
        if self.reader.is_unknown("project") {
            self.unknown.insert("project".to_owned());
        }
        self.reader.parsed("project", forms::project)
    }

    /// Without a region, the argument `zone` decides. Its alias may not, because a plan cannot always see that.
    fn read_region(&mut self) -> Option<String> {
        let is_stated = self.reader.is_set("region");
        if self.reader.is_unknown("region") || (!is_stated && self.reader.is_unknown(fields::ZONE)) {
            self.unknown.insert("region".to_owned());
        }
        match is_stated {
            true => self.reader.parsed("region", region::region),
            false => (self.reader.text(fields::ZONE).and(self.settings.get(fields::ZONE)))
                .and_then(region::of_zone)
                .map(str::to_owned),
        }
    }

    fn read_experiments(&mut self) -> experiments::Experiments {
        let mut entries = self.set(EXPERIMENTS);
        entries.extend(&self.experiment_entries);
        let all = entries.iter().copied().chain(pipeline_options::experiments(&self.settings));
        let (parsed, problems) = experiments::parse(all, knows_all_experiments(&self.unknown));
        self.reader.problems.extend(problems);
        // Those among the pipeline options are in the settings already.
        let (listed, _) = experiments::parse(entries, false);
        self.settings.set_or_clear(MODE, listed.mode.map(Mode::name));
        for entry in &listed.others {
            self.settings.set(settings::key(EXPERIMENTS, entry), "");
        }
        parsed
    }
}
