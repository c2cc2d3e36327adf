//! Short histories that once broke a promise. Each runs under several sets of alternatives.

use terraform_provider_dataflow::emulator::alternatives::{
    FlexUpdateWithoutTarget, LabelsWhileQueued, ListFreshness, ReplacedJobEnds, StateDuringStop, StoppingJobName,
    UpdateOfDrainingJob,
};
use terraform_provider_dataflow::emulator::{Alternatives, Effect};

use crate::config::Edit::*;
use crate::config::{Strategy, Switch};
use crate::history::Step::*;
use crate::history::{History, Step};
use crate::mishap::Event::*;
use crate::mishap::{Moment, Request, after, when};
use crate::outside::Action::*;
use crate::outside::Deed::*;
use crate::runner::replay;
use crate::templates::Template;

const APPLY: Step = Apply(Vec::new());
const RELEASE: Step = Edit(Release(Template::Good));

#[track_caller]
fn holds(steps: &[Step]) {
    let late = Alternatives { list_freshness: ListFreshness::Late, ..Alternatives::default() };
    let lenient = Alternatives {
        replaced_job_ends: ReplacedJobEnds::Updated,
        update_of_draining_job: UpdateOfDrainingJob::Runs,
        stopping_job_name: StoppingJobName::Free,
        labels_while_queued: LabelsWhileQueued::Present,
        flex_update_without_target: FlexUpdateWithoutTarget::FailedJob,
        ..Alternatives::default()
    };
    for (seed, alternatives) in (0..).zip([
        Alternatives::default(),
        late,
        lenient,
        Alternatives { list_freshness: ListFreshness::Late, ..lenient },
    ]) {
        for engine in [true, false] {
            replay(&History { seed, alternatives, engine, steps: steps.to_vec() });
        }
    }
}

#[test]
fn an_outside_update_during_the_drain_does_not_skip_the_seek() {
    holds(&[
        Edit(Use(Strategy::Replay)),
        APPLY,
        RELEASE,
        Apply(vec![when(Request::Drain, Meanwhile(OnNewest(Update)))]),
    ]);
}

#[test]
fn an_outside_update_during_the_drain_does_not_double_the_pipeline() {
    holds(&[Edit(Use(Strategy::DrainAndLaunch)), APPLY, Edit(Rename("refunds")), Outside(OnNewest(Update)), APPLY]);
}

#[test]
fn a_killed_run_whose_job_has_ended_is_not_followed_by_a_second_seek() {
    let killed = Apply(vec![when(Request::Launch, Kill(Moment::Answered))]);
    holds(&[Edit(Use(Strategy::Replay)), APPLY, RELEASE, killed, Wait(200), Outside(OnNewest(Fail)), APPLY]);
}

#[test]
fn a_stranger_that_takes_a_draining_jobs_name_is_not_adopted() {
    let killed = Apply(vec![when(Request::Launch, Kill(Moment::Unanswered))]);
    holds(&[Edit(Use(Strategy::StopAndReplace)), APPLY, RELEASE, killed, Wait(100), Outside(OnNewest(Usurp))]);
}

#[test]
fn a_retried_update_spares_a_stranger_that_has_taken_the_name() {
    let mishaps = vec![
        when(Request::Launch, Meanwhile(OnNewest(Usurp))),
        when(Request::Launch, Fault(Effect::act_then_fail(504), 5)),
    ];
    holds(&[APPLY, RELEASE, Apply(mishaps)]);
}

#[test]
fn an_outside_update_of_a_blue_green_candidate_stays_ours() {
    let stopped = Apply(vec![when(Request::Launch, CtrlC(Moment::Answered))]);
    let updated = Outside(OnNewest(UpdateWithoutLabels));
    holds(&[Edit(Use(Strategy::BlueGreen)), APPLY, RELEASE, stopped, Wait(200), updated]);
}

#[test]
fn an_outside_update_of_an_unrecorded_job_stays_ours() {
    let updated = [Wait(200), Outside(OnNewest(UpdateWithoutLabels)), Wait(900)];
    let killed = Apply(vec![when(Request::Launch, Kill(Moment::Answered))]);
    holds(&[&[APPLY, Outside(OnNewest(Fail)), killed], &updated[..]].concat());
    holds(&[&[Apply(vec![when(Request::Launch, CtrlC(Moment::Unanswered))])], &updated[..]].concat());
}

#[test]
fn an_outside_update_stays_ours_after_the_old_job_has_expired() {
    holds(&[APPLY, Outside(OnNewest(UpdateWithoutLabels)), Wait(31 * 86_400)]);
}

#[test]
fn an_unanswered_launch_is_found_under_a_name_that_is_no_longer_configured() {
    let unanswered = Apply(vec![when(Request::Launch, CtrlC(Moment::Unanswered))]);
    holds(&[APPLY, Outside(OnNewest(Fail)), Edit(Rename("invoices")), unanswered, Edit(Revert)]);
}

#[test]
fn a_copy_of_an_unanswered_launch_is_not_taken_for_it() {
    holds(&[Apply(vec![
        when(Request::Launch, Fault(Effect::act_then_fail(500), 5)),
        after(Request::Launch, 2, Meanwhile(OnNewest(Update))),
    ])]);
}

#[test]
fn destroying_a_tainted_resource_waits_for_its_unanswered_launch() {
    holds(&[
        Edit(Toggle(Switch::ShortTimeouts)),
        Apply(vec![when(Request::Launch, Fault(Effect::act_then_fail(504), 1))]),
    ]);
}

#[test]
fn an_in_flight_update_does_not_vouch_for_an_outside_job_that_is_starting() {
    let outside = [Outside(OnOldest(Update)), Outside(OnOldest(Drain)), Wait(40)];
    holds(&[&[APPLY], &outside[..], &[Edit(MinWorkers(Some(2)))]].concat());
}

#[test]
fn a_starting_job_is_not_assumed_to_have_streaming_engine() {
    holds(&[Apply(vec![when(Request::Launch, CtrlC(Moment::Answered))]), Edit(MinWorkers(Some(3)))]);
}

#[test]
fn an_upsert_of_a_paused_job_says_that_it_is_paused() {
    let killed = Apply(vec![when(Request::Launch, Kill(Moment::Answered))]);
    holds(&[Edit(Toggle(Switch::Upsert)), killed, Wait(200), Outside(OnNewest(Pause))]);
}

#[test]
fn a_stranger_under_the_former_name_does_not_block_a_seek() {
    let killed = [Edit(Rename("refunds")), Apply(vec![when(Request::Launch, Kill(Moment::Answered))]), Wait(200)];
    let usurped = [
        RELEASE,
        Edit(Rename("orders")),
        Edit(Retarget),
        Apply(vec![when(Request::Drain, Meanwhile(OnNewest(Usurp)))]),
    ];
    holds(&[&[Edit(Use(Strategy::ReplayToTime)), APPLY], &killed[..], &usurped[..]].concat());
}

#[test]
fn a_killed_run_s_queued_job_is_not_taken_for_an_outside_update() {
    let killed =
        Apply(vec![when(Request::Launch, Meanwhile(OnOldest(Drain))), when(Request::Launch, Kill(Moment::Unanswered))]);
    holds(&[APPLY, RELEASE, killed]);
}

#[test]
fn a_killed_takeover_is_recognised_after_the_old_job_has_expired() {
    let killed = Apply(vec![after(Request::Launch, 3, Kill(Moment::Answered))]);
    let usurped = [Outside(OnNewest(Usurp)), Edit(Toggle(Switch::Upsert)), killed, Wait(31 * 24 * 3600)];
    holds(&[&[APPLY], &usurped[..]].concat());
}

#[test]
fn a_killed_relaunch_under_a_name_that_is_then_reverted_does_not_run_for_good() {
    let killed = [Edit(Rename("invoices")), Apply(vec![when(Request::Launch, Kill(Moment::Answered))]), Edit(Revert)];
    holds(&[&[APPLY, Outside(OnNewest(Fail))], &killed[..]].concat());
}

#[test]
fn a_seek_waits_to_see_what_a_queued_job_reads() {
    let tainted = [Edit(Toggle(Switch::ShortTimeouts)), Edit(Toggle(Switch::CreateBeforeDestroy)), APPLY];
    holds(&[&[Edit(Use(Strategy::ReplayToTime))], &tainted[..], &[Edit(Rename("invoices"))]].concat());
}

#[test]
fn a_destroy_stops_an_outside_update_of_the_old_job_under_its_former_name() {
    let renamed = [Edit(Toggle(Switch::SkipWait)), APPLY, Edit(Rename("invoices")), APPLY];
    let updated = [PlanReplace, Outside(OnOldest(UpdateWithoutLabels)), APPLY];
    let steps = [&[Edit(Use(Strategy::StopAndReplace))], &renamed[..], &updated[..]].concat();
    // Only then does the apply return while the old job still drains, and the update revive it.
    let alternatives = Alternatives {
        state_during_stop: StateDuringStop::Running,
        update_of_draining_job: UpdateOfDrainingJob::Runs,
        ..Alternatives::default()
    };
    replay(&History { seed: 0, alternatives, engine: true, steps });
}

#[test]
fn a_create_does_not_seek_under_a_killed_create_s_unlisted_job() {
    holds(&[Edit(Use(Strategy::ReplayToTime)), Apply(vec![when(Request::Launch, Kill(Moment::Unanswered))])]);
}

#[test]
fn an_outside_update_of_a_killed_run_s_job_does_not_repeat_its_seek() {
    let killed = [RELEASE, Edit(Retarget), Apply(vec![after(Request::Launch, 2, Kill(Moment::Unanswered))]), Wait(200)];
    holds(
        &[
            &[Edit(Use(Strategy::ReplayToTime)), APPLY],
            &killed[..],
            &[Outside(OnNewest(UpdateWithoutLabels)), Wait(200)],
        ]
        .concat(),
    );
}
