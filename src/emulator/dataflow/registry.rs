//! Every job ever launched, indexed so that a request's cost does not grow with the fleet.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::{Index, IndexMut};

use super::job::{Job, Key};
use super::regions::Place;
use crate::emulator::wire::{Answer, ApiError};

#[derive(Default)]
pub struct Registry {
    jobs: Vec<Job>,
    by_id: HashMap<String, Key>,
    projects: BTreeMap<String, Project>,
}

#[derive(Default)]
struct Project {
    known: BTreeSet<Key>,
    active: BTreeSet<Key>,
    by_name: HashMap<String, BTreeSet<Key>>,
}

/// The part of a project's jobs to walk through.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    Known,
    Active,
    Named(&'a str),
}

impl Registry {
    pub fn next_key(&self) -> Key {
        self.jobs.len()
    }

    pub fn insert(&mut self, job: Job) {
        let project = self.projects.entry(job.project.clone()).or_default();
        project.known.insert(job.key);
        project.active.insert(job.key);
        project.by_name.entry(job.launch.name.clone()).or_default().insert(job.key);
        self.by_id.insert(job.id.clone(), job.key);
        self.jobs.push(job);
    }

    pub fn mark_ended(&mut self, key: Key) {
        if let Some(project) = self.projects.get_mut(&self.jobs[key].project) {
            project.active.remove(&key);
        }
    }

    /// Hides an ended job from the API. The control API still reports it.
    pub fn expire(&mut self, key: Key) {
        let job = &mut self.jobs[key];
        job.expired = true;
        if let Some(project) = self.projects.get_mut(&job.project) {
            project.known.remove(&key);
            project.by_name.entry(job.launch.name.clone()).or_default().remove(&key);
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Job> {
        self.jobs.iter()
    }

    pub fn active(&self) -> impl Iterator<Item = &Job> {
        self.projects.values().flat_map(|project| &project.active).map(|key| &self.jobs[*key])
    }

    pub fn active_count(&self, project: &str) -> usize {
        self.projects.get(project).map_or(0, |project| project.active.len())
    }

    pub fn find(&self, id: &str) -> Option<&Job> {
        self.by_id.get(id).map(|key| &self.jobs[*key])
    }

    pub fn locate(&self, place: Place, id: &str) -> Answer<Key> {
        let job = self.find(id).filter(|job| job.project == place.project && job.region == place.region);
        job.filter(|job| !job.expired).map(|job| job.key).ok_or_else(|| {
            ApiError::not_found(format!(
                "(HEX): Information about job {id} could not be found in our system. Please double check that the API \
                 being used is projects.locations.jobs.get \
                 (https://cloud.google.com/dataflow/docs/reference/rest/v1b3/projects.locations.jobs/get). If the API \
                 being used is projects.locations.jobs.get, please double check the id ({id}) is correct. If it is \
                 please contact customer support."
            ))
        })
    }

    /// Jobs from the key `newest` backwards.
    pub fn newest_first<'a>(
        &'a self,
        project: &str,
        scope: Scope,
        newest: Key,
    ) -> impl Iterator<Item = &'a Job> + use<'a> {
        let keys = self.projects.get(project).and_then(|project| match scope {
            Scope::Known => Some(&project.known),
            Scope::Active => Some(&project.active),
            Scope::Named(name) => project.by_name.get(name),
        });
        keys.into_iter().flat_map(move |keys| keys.range(..=newest).rev()).map(|key| &self.jobs[*key])
    }

    /// The jobs of that name, newest first.
    pub fn named(&self, place: Place, name: &str) -> Vec<&Job> {
        self.newest_first(place.project, Scope::Named(name), Key::MAX)
            .filter(|job| job.region == place.region)
            .collect()
    }
}

impl Index<Key> for Registry {
    type Output = Job;

    fn index(&self, key: Key) -> &Job {
        &self.jobs[key]
    }
}

impl IndexMut<Key> for Registry {
    fn index_mut(&mut self, key: Key) -> &mut Job {
        &mut self.jobs[key]
    }
}
