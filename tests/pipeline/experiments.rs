//! The parser of `additional_experiments`.

use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::{collection, option};
use serde_json::json;
use terraform_provider_dataflow::pipeline::config::experiments::{self, *};
use terraform_provider_dataflow::pipeline::job::mode::{AT_LEAST_ONCE, EXACTLY_ONCE, Mode};
use terraform_provider_dataflow::pipeline::progress::request::Handover;

use crate::fixtures::{IN_PLACE, OVERLAP_10M, PARALLEL, STOP_30M, launch, seeded, spec};

const OPTIONS: [&str; 11] = [
    PARALLEL_STRATEGY,
    IN_PLACE_STRATEGY,
    TARGET_NAME,
    TARGET_ID,
    OVERLAP,
    STOP_LIMIT,
    CANCEL_AT_LIMIT,
    PREALLOCATE,
    UPSERT,
    AT_LEAST_ONCE,
    EXACTLY_ONCE,
];

/// `None` where the list is refused.
fn meaning(entries: &[impl AsRef<str>]) -> Option<Experiments> {
    let (parsed, problems) = experiments::parse(entries.iter().map(AsRef::as_ref), true);
    problems.is_empty().then_some(parsed)
}

fn minutes(count: u64) -> Duration {
    Duration::from_secs(count * 60)
}

#[test]
fn googles_two_example_lists_work_as_entries_and_pasted_as_one_string() {
    let limit = |cancel| StopLimit { after: minutes(30), cancel };
    let (cancel, preallocate) = (format!("{CANCEL_AT_LIMIT}=true"), format!("{PREALLOCATE}=true"));
    let examples = [
        (
            vec![STOP_30M, &cancel, PARALLEL, &preallocate, UPSERT],
            Replacement::StopFirst { limit: limit(Some(true)), preallocate: Some(true) },
        ),
        (
            vec![OVERLAP_10M, STOP_30M, PARALLEL, UPSERT],
            Replacement::Parallel { overlap: minutes(10), limit: Some(limit(None)), preallocate: None },
        ),
    ];
    for (list, replacement) in examples {
        let policy = Policy::Automated { replacement, target: None };
        let expected = Some(Experiments { policy, upsert: true, automated: true, ..Experiments::default() });
        assert_eq!(meaning(&list), expected);
        assert_eq!(meaning(&[list.join(", ")]), expected);
    }
}

#[test]
fn the_in_place_strategy_switches_parallel_options_off() {
    let parsed = meaning(&[IN_PLACE, OVERLAP_10M, &format!("{CANCEL_AT_LIMIT}=true")]);
    assert_eq!(parsed, Some(Experiments { policy: Policy::InPlace, ..Experiments::default() }));
}

#[test]
fn one_value_in_two_spellings_is_no_conflict() {
    let expected = meaning(&[PARALLEL, STOP_30M]).unwrap();
    assert_eq!(
        meaning(&[PARALLEL, STOP_30M, &format!("{STOP_LIMIT}=0.5h"), &format!("{PARALLEL}=true")]),
        Some(expected)
    );
}

#[test]
fn other_experiments_pass_through_untouched() {
    let entries = [
        "enable_kms_on_streaming_engine",
        "use_network_tags=a;b",
        "worker_accelerator=type:T4,count:1",
        "shuffle_mode=service",
        "enable_lineage=true",
        "use_runner_v2",
        "Keeps_Its_Case",
        "parallel_replace_job_max_start_attempts=3",
        "update_strategy_rolling_update",
        "streaming_engine_state_tag_encoding_v2_supported",
    ];
    assert_eq!(meaning(&entries).unwrap().others, entries.map(str::to_owned).into());
}

#[test]
fn near_misses_name_the_option_that_was_meant() {
    let cases = [
        ("update_strategy_parallel_update", PARALLEL_STRATEGY),
        ("update-strategy-in-place-update", IN_PLACE_STRATEGY),
        ("parallel_replace_max_stop_duration=30m", STOP_LIMIT),
        ("parallel_replace_job_max_stop_duration:30m", STOP_LIMIT),
        ("parallel_replace_job_max_stop_duration 30m", STOP_LIMIT),
        ("parallel_replace_job_min_parallel_pipeline_duration=1m", OVERLAP),
        ("max_stop_duration=30m", STOP_LIMIT),
        ("--create_or_update_job", UPSERT),
        ("createOrUpdateJob", UPSERT),
        ("at_least_once", AT_LEAST_ONCE),
        ("streaming_mode_atleast_once", AT_LEAST_ONCE),
        ("streaming_mode=at_least_once", AT_LEAST_ONCE),
        ("streaming_mode = EXACTLY_ONCE", EXACTLY_ONCE),
        ("update_strategy=parallel_job_update", PARALLEL_STRATEGY),
        ("--experiments=create_or_update_job", UPSERT),
        ("dataflowServiceOptions=streaming_mode_at_least_once", AT_LEAST_ONCE),
    ];
    for (typed, meant) in cases {
        let fixes: Vec<_> = experiments::parse([typed], false).1.into_iter().map(|problem| problem.fix).collect();
        assert_eq!(fixes, [format!("Did you mean `{meant}`?")], "{typed}");
    }
}

#[test]
fn no_dropped_or_swapped_letter_slips_through_as_another_experiment() {
    for option in OPTIONS {
        for at in 0..option.len() - 1 {
            let (head, tail) = (&option[..at], &option[at + 2..]);
            let (first, second) = (&option[at..=at], &option[at + 1..=at + 1]);
            for typo in [format!("{head}{first}{tail}"), format!("{head}{second}{first}{tail}")] {
                assert!(experiments::parse([typo.as_str()], false).0.others.is_empty(), "{typo}");
            }
        }
    }
}

fn replacements() -> impl Strategy<Value = Replacement> {
    let span = || (0..=744 * 3600_u64).prop_map(Duration::from_secs);
    let flag = || option::of(any::<bool>());
    let limit = || (span(), flag()).prop_map(|(after, cancel)| StopLimit { after, cancel });
    prop_oneof![
        (limit(), flag()).prop_map(|(limit, preallocate)| Replacement::StopFirst { limit, preallocate }),
        (span(), option::of(limit()), flag()).prop_map(|(overlap, limit, preallocate)| Replacement::Parallel {
            overlap,
            limit,
            preallocate
        }),
    ]
}

/// Lists of our options, about half of them valid.
fn lists() -> impl Strategy<Value = Vec<String>> {
    let extras = [IN_PLACE, UPSERT, AT_LEAST_ONCE, EXACTLY_ONCE, STOP_30M, OVERLAP_10M, "parallel_replace_job_id=7"];
    (replacements(), subsequence(extras.to_vec(), 0..3)).prop_map(|(replacement, extras)| {
        extras.into_iter().chain([PARALLEL]).map(str::to_owned).chain(replacement.entries()).collect()
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_gives_a_meaning_or_problems_with_a_fix(
        parts in collection::vec((select([&OPTIONS[..], &[""]].concat()), "[=, ]?[0-9hms.,= -]{0,6}\\PC{0,3}"), 0..5),
    ) {
        let entries: Vec<_> = parts.iter().map(|(option, rest)| format!("{option}{rest}")).collect();
        let (parsed, problems) = experiments::parse(entries.iter().map(String::as_str), true);
        prop_assert!(problems.iter().all(|problem| !problem.cause.is_empty() && !problem.fix.is_empty()));
        prop_assert!(parsed.others.iter().all(|other| !OPTIONS.contains(&other.split('=').next().unwrap())));
        if problems.is_empty() {
            prop_assert_eq!(parsed.automated, matches!(parsed.policy, Policy::Automated { .. }));
        }
    }

    #[test]
    fn order_case_spaces_and_repeats_do_not_matter(
        (clean, shuffled) in lists().prop_flat_map(|list| (Just(list.clone()), Just(list).prop_shuffle())),
        space in "[ \t\n]{0,2}",
    ) {
        let respell = |entry: &String| format!("{space}{}{space}", entry.to_uppercase().replace('=', &format!("{space}={space}")));
        let typed: Vec<_> = shuffled.iter().map(respell).collect();
        prop_assert_eq!(meaning(&typed), meaning(&clean));
        prop_assert_eq!(meaning(&[typed.join(",")]), meaning(&clean));
        prop_assert_eq!(meaning(&[typed, clean.clone()].concat()), meaning(&clean));
    }

    #[test]
    fn the_entries_of_a_request_parse_back_to_its_handover(replacement in replacements()) {
        let spec = spec(&json!({ "additional_experiments": ["use_runner_v2", AT_LEAST_ONCE] }));
        let handovers = [
            (Handover::Update(Some(replacement)), None, false),
            (Handover::Upsert(Some(replacement)), None, true),
            (Handover::Rename { job_id: "7".into(), replacement }, Some(Target::Id("7".into())), false),
        ];
        for (handover, target, upsert) in handovers {
            let sent = launch(&spec, &handover, None).environment["additionalExperiments"].clone();
            let expected = Experiments {
                policy: Policy::Automated { replacement, target },
                upsert,
                mode: Some(Mode::AtLeastOnce),
                others: ["use_runner_v2".to_owned()].into(),
                automated: true,
            };
            prop_assert_eq!(meaning(&serde_json::from_value::<Vec<String>>(sent).unwrap()), Some(expected));
        }
    }
}
