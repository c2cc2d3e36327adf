//! Where Google does not document the service, the emulator can behave in each plausible way.

use serde::{Deserialize, Serialize};

/// Declares each question with its answers. The first answer is the default.
macro_rules! questions {
    ($($(#[$doc:meta])* $field:ident: $Question:ident { $First:ident $(, $Other:ident)+ })+) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
            #[serde(rename_all = "snake_case")]
            pub enum $Question { #[default] $First $(, $Other)+ }

            impl $Question {
                pub const ALL: &[Self] = &[Self::$First $(, Self::$Other)+];
            }
        )+

        /// One answer to each open question.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
        #[serde(deny_unknown_fields, default)]
        pub struct Alternatives { $(pub $field: $Question),+ }

        impl Alternatives {
            pub fn random(seed: u64) -> Self {
                let mut random = fastrand::Rng::with_seed(seed);
                Self { $($field: $Question::ALL[random.usize(..$Question::ALL.len())]),+ }
            }

            /// Every way to differ from the defaults in one answer, each with a label for test output.
            pub fn departures() -> Vec<(String, Self)> {
                let mut departures = Vec::new();
                $(for &answer in &$Question::ALL[1..] {
                    let label = format!("{}={answer:?}", stringify!($field));
                    departures.push((label, Self { $field: answer, ..Self::default() }));
                })+
                departures
            }

            /// Each question's name, with the names of its answers.
            pub fn catalogue() -> serde_json::Value {
                [$((stringify!($field), serde_json::json!($Question::ALL))),+].into_iter().collect()
            }
        }
    };
}

questions! {
    /// The old job's last state after an automated replacement has drained it.
    replaced_job_ends: ReplacedJobEnds { Drained, Updated }
    /// Whether an automated replacement sets `replaceJobId` and `replacedByJobId`.
    replacement_links: ReplacementLinks { Absent, Present }
    /// The new job's state while stop-and-replace drains the old one.
    state_during_stop: StateDuringStop { Pending, Running }
    /// How bad replacement options are refused.
    replacement_rejection: ReplacementRejection { Immediate, FailedJob }
    /// How a Flex update with no job to update is refused.
    flex_update_without_target: FlexUpdateWithoutTarget { Immediate, FailedJob }
    /// The old job's fate when the new one ends during the overlap.
    old_job_when_new_dies: OldJobWhenNewDies { KeepsRunning, Drained }
    /// Stop-and-replace under a different name.
    renamed_stop_and_replace: RenamedStopAndReplace { Accepted, Rejected }
    /// Stop-and-replace by a job that lacks Streaming Engine.
    stop_and_replace_without_engine: StopAndReplaceWithoutEngine { Rejected, Accepted }
    /// When the two minutes before a same-name replacement begin.
    gap_starts_at: GapStartsAt { Running, Creation }
    /// Whether failed and validation jobs of that name restart the two minutes.
    gap_counts: GapCounts { Target, EveryJob }
    /// Durations such as `1h30m` and `1d`.
    compound_durations: CompoundDurations { Rejected, Accepted }
    /// `create_or_update_job` together with `update`.
    upsert_with_update: UpsertWithUpdate { Rejected, Accepted }
    /// An upsert that meets a queued or pending job of its name.
    upsert_of_starting_job: UpsertOfStartingJob { Conflict, Updates }
    /// The job that results from updating a draining one.
    update_of_draining_job: UpdateOfDrainingJob { KeepsDraining, Runs }
    /// The name of a draining or cancelling job.
    stopping_job_name: StoppingJobName { Held, Free }
    /// Stopping a queued job, or draining a pending one.
    stop_while_starting: StopWhileStarting { Refused, Accepted }
    /// User labels on a queued job.
    labels_while_queued: LabelsWhileQueued { Absent, Present }
    /// When a new job appears in lists.
    list_freshness: ListFreshness { Immediate, Late }
    /// `runtimeUpdatableParams` in a job that is read. When present, it has the defaults filled in.
    in_flight_read_back: InFlightReadBack { Present, Absent }
    /// In-flight worker bounds outside 1 <= min <= max <= the limit on workers.
    bad_in_flight_bounds: BadInFlightBounds { Rejected, Ignored }
    /// Which wins in an in-place update: an earlier in-flight setting, or the launch's value.
    in_flight_precedence: InFlightPrecedence { InFlight, Launch }
    /// In-flight settings after an automated replacement.
    in_flight_after_replacement: InFlightAfterReplacement { Reset, Inherited }
    /// Where a job shows its streaming mode.
    mode_read_back: ModeReadBack { FieldAndExperiments, Field, Experiments, ServiceOptions }
    /// An in-place update that changes the streaming mode.
    in_place_mode_change: InPlaceModeChange { Accepted, Incompatible }
    /// How much of a parameter its pattern must match.
    regex_anchoring: RegexAnchoring { Whole, Anywhere }
    /// Whether patterns with Perl's extensions are enforced.
    regex_dialect: RegexDialect { Perl, Posix }
    /// How many of a parameter's patterns must match.
    several_patterns: SeveralPatterns { All, Any }
    /// Whether the DESCRIPTION and ALL views sometimes answer 404 for a live job.
    fuller_views: FullerViews { Reliable, Flaky }
    /// How a launch beyond the quota of concurrent jobs is refused.
    job_quota_failure: JobQuotaFailure { Immediate, FailedJob }
    /// A queued job in its region's list. A get and the aggregated list always show it.
    queued_in_regional_list: QueuedInRegionalList { Listed, Missing }
    /// Whether Monitoring's samples come as late as Google says they can.
    metric_lateness: MetricLateness { Usual, Longest }
    /// What a launch's experiments do to those in the spec's `defaultEnvironment`.
    default_experiments: DefaultExperiments { Replaced, Merged }
    /// `enableStreamingEngine` in the launch of a Go template.
    go_engine_flag: GoEngineFlag { Accepted, FailedJob, Rejected }
    /// The message that workers have begun, in a job made by an in-place update.
    startup_message_after_update: StartupMessageAfterUpdate { Logged, Absent }
    /// The importance of that message.
    startup_message_level: StartupMessageLevel { Detailed, Basic }
    /// `data_watermark_age` of a running job that has no watermark yet.
    age_before_watermark: AgeBeforeWatermark { Absent, Zero }
    /// The words of a refusal that passes with time, where none was recorded.
    not_yet_wording: NotYetWording { Specific, Vague }
    /// Exactly-once mode for a template whose metadata says `supportsExactlyOnce: false`.
    unsupported_exactly_once: UnsupportedExactlyOnce { Rejected, Accepted }
}
