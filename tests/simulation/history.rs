//! A history as data: what the user and the world do, step by step.

use fastrand::Rng;
use terraform_provider_dataflow::emulator::{Alternatives, Effect};

use crate::config::{Edit, NAMES, Naming, REGIONS, Strategy, Switch};
use crate::mishap::{Event, Mishap, Moment, at};
use crate::outside::{Action, Deed};
use crate::sources;
use crate::templates::Template;

#[derive(Clone, Debug)]
pub struct History {
    /// Decides job ids, nonces and latencies.
    pub seed: u64,
    pub alternatives: Alternatives,
    pub engine: bool,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub enum Step {
    Edit(Edit),
    /// Seconds.
    Wait(u64),
    Outside(Deed),
    /// Saves a plan for the next apply, which goes stale during the steps between.
    Plan(Vec<Mishap>),
    PlanWithoutRefresh,
    /// Saves a plan made with `-replace`.
    PlanReplace,
    /// Applies the saved plan, or else a new one.
    Apply(Vec<Mishap>),
    /// Plans and applies on a runner that is cut off after that many seconds, until an apply ends by itself.
    ApplyInSlices(u64, Event),
    Destroy(Vec<Mishap>),
    /// Fails the history unless a plan is empty.
    ExpectNoChanges,
    /// The check of `rollout_risks` no longer sees that risk in any plan.
    Overlook(&'static str),
}

fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

impl History {
    pub fn random(seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        let mut steps = vec![Step::Edit(Edit::Use(pick(random, &Strategy::ALL)))];
        for _ in 0..random.u8(..7) {
            steps.push(Step::Edit(if random.u8(..5) == 0 { rescale(random) } else { toggle(random) }));
        }
        if random.u8(..4) == 0 {
            steps.push(Step::Edit(Edit::Toggle(Switch::Health)));
        }
        if random.u8(..5) == 0 {
            steps.extend([Step::Edit(Edit::TakeOver(pick(random, &[Naming::ByName, Naming::ById]))), wait(random)]);
            steps.extend((random.u8(..3) == 0).then(|| Step::Edit(Edit::Release(pick(random, &Template::BAD)))));
        }
        steps.push(Step::Apply(if random.u8(..4) == 0 { mishaps(random) } else { Vec::new() }));
        for _ in 0..random.u8(1..=3) {
            interlude(random, &mut steps);
            round(random, &mut steps);
        }
        interlude(random, &mut steps);
        if random.u8(..5) == 0 {
            steps.push(Step::Edit(Edit::Revert));
        }
        let steps = sources::vary(steps, &mut Rng::with_seed(!seed));
        Self { seed, alternatives: Alternatives::random(random.u64(..)), engine: random.u8(..4) > 0, steps }
    }
}

/// Some edits, perhaps a saved plan, and a command.
fn round(random: &mut Rng, steps: &mut Vec<Step>) {
    steps.extend(random.bool().then_some(Step::Edit(Edit::Release(Template::Good))));
    steps.extend((random.u8(..3) == 0).then_some(Step::Edit(Edit::Retarget)));
    steps.extend((0..pick(random, &[0, 1, 1, 1, 2])).map(|_| Step::Edit(edit(random))));
    let plan = match random.u8(..16) {
        0 | 1 => Some(Step::Plan(Vec::new())),
        2 => Some(Step::Plan(vec![at(0, random.u32(..8), fault(random))])),
        3 | 4 => Some(Step::PlanWithoutRefresh),
        5 => Some(Step::PlanReplace),
        _ => None,
    };
    if let Some(plan) = plan {
        steps.push(plan);
        interlude(random, steps);
    }
    steps.push(match random.u8(..16) {
        0 => Step::Destroy(mishaps(random)),
        1 => Step::ApplyInSlices(random.u64(240..600), pick(random, &[Event::CtrlC, Event::Kill])(Moment::Answered)),
        _ => Step::Apply(mishaps(random)),
    });
}

fn interlude(random: &mut Rng, steps: &mut Vec<Step>) {
    for _ in 0..pick(random, &[0, 1, 1, 2, 3]) {
        steps.push(if random.u8(..7) < 2 { Step::Outside(deed(random)) } else { wait(random) });
    }
}

fn wait(random: &mut Rng) -> Step {
    Step::Wait(pick(random, &[10, 10, 40, 40, 70, 70, 100, 100, 200, 200, 900, 900, 2 * 86_400, 31 * 86_400]))
}

fn edit(random: &mut Rng) -> Edit {
    match random.u8(..17) {
        0 => Edit::Release(Template::Good),
        1..=5 => Edit::Release(pick(random, &Template::BAD)),
        6 | 7 => Edit::Rename(pick(random, &NAMES)),
        8 => Edit::Move(pick(random, &REGIONS)),
        9 => Edit::Use(pick(random, &Strategy::ALL)),
        10..=12 => rescale(random),
        13 | 14 => toggle(random),
        _ => Edit::Revert,
    }
}

fn rescale(random: &mut Rng) -> Edit {
    match random.u8(..3) {
        0 => Edit::MaxWorkers(pick(random, &[None, Some(10), Some(20)])),
        1 => Edit::MinWorkers(pick(random, &[None, Some(2), Some(3)])),
        _ => Edit::Hint(pick(random, &[None, Some(0.3), Some(0.5)])),
    }
}

fn toggle(random: &mut Rng) -> Edit {
    use Switch::*;
    let switches = [
        Classic,
        Upsert,
        Health,
        MetricLimits,
        Rollback,
        Snapshot,
        SkipWait,
        CancelLateDrain,
        CancelOnDelete,
        CreateBeforeDestroy,
        Secret,
        Redeploy,
    ];
    Edit::Toggle(if random.u8(..16) == 0 { ShortTimeouts } else { pick(random, &switches) })
}

fn deed(random: &mut Rng) -> Deed {
    use {Action::*, Deed::*};
    match random.u8(..11) {
        0 | 1 => Stranger(pick(random, &["orders", "orders", "orders-green", "invoices", "other"])),
        2 => Reader(pick(random, &[REGIONS[0], REGIONS[0], REGIONS[1]])),
        3 | 4 => OverwriteTemplates,
        _ => {
            let actions = [Drain, Cancel, Fail, Update, UpdateWithoutLabels, Rescale, Pause, Usurp];
            pick(random, &[OnNewest, OnNewest, OnOldest])(pick(random, &actions))
        }
    }
}

fn fault(random: &mut Rng) -> Event {
    let seconds = pick(random, &[None, Some(20.0), Some(100.0)]);
    let effects = [
        Effect::refuse(pick(random, &[500, 503]), "The service is currently unavailable."),
        Effect::refuse(429, "Quota exceeded for quota metric 'Requests' and limit 'Requests per minute'."),
        Effect::refuse(pick(random, &[403, 404]), "The request was refused."),
        Effect::act_then_fail(pick(random, &[500, 503, 504])),
        Effect::LoseRequest,
        Effect::LoseAnswer,
        Effect::HangBefore { seconds },
        Effect::HangAfter { seconds },
    ];
    Event::Fault(pick(random, &effects), pick(random, &[1, 1, 1, 2, 5, 12]))
}

fn mishaps(random: &mut Rng) -> Vec<Mishap> {
    let mishap = |random: &mut Rng| {
        let moment = pick(random, &[Moment::Unsent, Moment::Unanswered, Moment::Unanswered, Moment::Answered]);
        let event = match random.u8(..10) {
            0..=3 => fault(random),
            4 | 5 => Event::CtrlC(moment),
            6 | 7 => Event::Kill(moment),
            _ => Event::Meanwhile(deed(random)),
        };
        let write = pick(random, &[0, 0, 1, 1, 1, 1, 1, 1, 2, 2, 3, 4]);
        at(write, if write > 0 && random.u8(..5) < 2 { 0 } else { random.u32(..16) }, event)
    };
    (0..pick(random, &[0, 1, 1, 2, 2, 3, 4])).map(|_| mishap(random)).collect()
}
