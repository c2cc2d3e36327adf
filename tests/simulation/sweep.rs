//! Interrupts each strategy at each of its requests in turn.

use terraform_provider_dataflow::emulator::Alternatives;

use crate::config::Edit::{self, *};
use crate::config::{Naming, REGIONS, Strategy, Switch};
use crate::history::{History, Step};
use crate::mishap::{Event, Mishap, Moment, at};
use crate::runner;
use crate::templates::Template;

/// The steps before the command, and the command that is interrupted.
type Rollout = (Vec<Step>, fn(Vec<Mishap>) -> Step);

fn update(before: &[Edit], change: &[Edit]) -> Rollout {
    let edits = |edits: &[Edit]| edits.iter().copied().map(Step::Edit).collect::<Vec<_>>();
    ([edits(before), vec![Step::Apply(Vec::new()), Step::Wait(200)], edits(change)].concat(), Step::Apply)
}

fn rollouts() -> Vec<Rollout> {
    let release = [Release(Template::Good), Retarget];
    let mut rollouts = Vec::new();
    for strategy in Strategy::ALL
        .into_iter()
        .filter(|strategy| ![Strategy::InPlaceOrDrain, Strategy::LongParallel].contains(strategy))
    {
        rollouts.push(update(&[Use(strategy)], &release));
    }
    rollouts.extend([
        (Vec::new(), Step::Apply as fn(_) -> _),
        (
            vec![Step::Edit(Toggle(Switch::Upsert)), Step::Outside(crate::outside::Deed::Stranger("orders"))],
            Step::Apply,
        ),
        (vec![Step::Edit(Use(Strategy::Parallel)), Step::Edit(TakeOver(Naming::ById)), Step::Wait(200)], Step::Apply),
        (vec![Step::Apply(Vec::new())], Step::Destroy),
        update(&[], &[Move(REGIONS[1])]),
        update(&[], &[MinWorkers(Some(2))]),
        update(&[Toggle(Switch::CreateBeforeDestroy)], &[Rename("invoices")]),
        update(&[Use(Strategy::InPlaceOrDrain)], &[Release(Template::Incompatible)]),
        update(&[Use(Strategy::StopAndReplace), Toggle(Switch::Snapshot)], &[Rename("invoices")]),
        update(&[Use(Strategy::Parallel), Toggle(Switch::SkipWait)], &[Rename("invoices")]),
        update(&[Toggle(Switch::Health), Toggle(Switch::Rollback)], &[Release(Template::Crashes)]),
    ]);
    rollouts
}

#[test]
fn each_strategy_survives_an_interruption_at_each_request() {
    let mut histories = Vec::new();
    for (seed, (steps, command)) in (0..).zip(rollouts()) {
        let history = |mishaps| {
            let steps = steps.iter().cloned().chain([command(mishaps)]).collect();
            History { seed, alternatives: Alternatives::random(seed), engine: true, steps }
        };
        let places = runner::run(&history(Vec::new()), false).places;
        assert!(!places.is_empty(), "{steps:?} made no request");
        for (write, later) in places {
            // Whether a read has reached the service makes no difference.
            let is_write = write > 0 && later == 0;
            let moments = [Moment::Unanswered, Moment::Unsent, Moment::Answered].into_iter();
            let events = moments.take(if is_write { 3 } else { 1 }).flat_map(|at| [Event::CtrlC(at), Event::Kill(at)]);
            histories.extend(events.map(|event| history(vec![at(write, later, event)])));
        }
    }
    runner::run_all(0..histories.len() as u64, |index| histories[index as usize].clone());
}

#[test]
fn a_runner_that_is_cut_off_every_few_minutes_gets_through_each_rollout() {
    let gate = [Toggle(Switch::Health), Toggle(Switch::MetricLimits)];
    let release = [Release(Template::Good), Retarget];
    let mut rollouts = Strategy::ALL.map(|strategy| update(&[&gate[..], &[Use(strategy)]].concat(), &release)).to_vec();
    for strategy in [Strategy::DrainAndLaunch, Strategy::Replay, Strategy::BlueGreen] {
        let endless_drain = [Use(strategy), Release(Template::NeverDrains), Toggle(Switch::CancelLateDrain)];
        rollouts.push(update(&endless_drain, &release));
    }
    let mut histories = Vec::new();
    for (steps, _) in rollouts {
        for (seconds, cut) in [(180, Event::Kill as fn(_) -> _), (180, Event::CtrlC), (420, Event::Kill)] {
            let seed = histories.len() as u64;
            let steps =
                [&steps[..], &[Step::ApplyInSlices(seconds, cut(Moment::Answered)), Step::ExpectNoChanges]].concat();
            histories.push(History { seed, alternatives: Alternatives::random(seed), engine: true, steps });
        }
    }
    runner::run_all(0..histories.len() as u64, |index| histories[index as usize].clone());
}
