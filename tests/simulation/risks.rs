//! Clean releases of each source by each strategy: against the guide's table, and with a risk struck from the plans.

use terraform_provider_dataflow::emulator::Alternatives;

use crate::config::{Edit, Strategy};
use crate::history::{History, Step};
use crate::runner::{self, Report};
use crate::sources::{CHANGE_STREAM, Source};
use crate::templates::Template;

const GUIDE: &str = include_str!("../../docs/guides/records.md");
const RISKS: [&str; 4] = ["pause", "state_loss", "duplicates", "data_loss"];

/// The simulated user applies the release, and accepts the loss if the plan is refused for one.
fn release(first: &[Step], source: Source, strategy: Strategy) -> Report {
    let launch = if source == Source::ChangeStream { CHANGE_STREAM.to_vec() } else { vec![Edit::Read(source)] };
    let launch: Vec<Step> = launch.into_iter().chain([Edit::Use(strategy)]).map(Step::Edit).collect();
    let then = [Step::Apply(Vec::new()), Step::Wait(600), Step::Edit(Edit::Release(Template::Good))];
    let steps = [first, &launch, &then].concat();
    runner::run(&History { seed: 0, alternatives: Alternatives::default(), engine: true, steps }, false)
}

fn cell(report: &Report) -> String {
    assert_eq!(report.verdict, Ok(()), "{}", report.log.join("\n"));
    let has = |what: &str| report.tally.contains_key(what);
    let risks = RISKS.into_iter().filter_map(|risk| match has(&format!("risks: {risk}, came true")) {
        true => Some(format!("`{risk}`")),
        false => has(&format!("risks: {risk}, only named")).then(|| format!("(`{risk}`)")),
    });
    format!("{}{}", if has("losses accepted") { "**Refused:** " } else { "" }, risks.collect::<Vec<_>>().join(", "))
}

#[test]
fn the_guides_table_is_what_plans_name_and_the_emulator_measures() {
    let mut rows = GUIDE
        .lines()
        .skip_while(|line| !line.starts_with("| The job reads | In place"))
        .take_while(|line| line.starts_with('|'))
        .map(|line| line.trim_matches('|').split('|').map(str::trim).collect::<Vec<_>>());
    let strategy = |heading: &&str| match *heading {
        "In place" => Strategy::InPlace,
        "Stop and replace" => Strategy::PatientStopAndReplace,
        "Drain and launch" => Strategy::DrainAndLaunch,
        "Parallel replace" => Strategy::Parallel,
        "Blue-green" => Strategy::BlueGreen,
        other => panic!("no strategy is called {other}"),
    };
    let strategies: Vec<Strategy> = rows.next().unwrap()[1..].iter().map(strategy).collect();
    let rows: Vec<_> = rows.skip(1).collect();
    assert!(rows.len() >= 6 && strategies.len() == 5);
    for row in rows {
        let source = match row[0] {
            "A subscription" => Source::Subscription,
            "A topic" => Source::Topic,
            "Kafka" => Source::Kafka,
            "Kafka, from `earliest`" => Source::KafkaFromEarliest,
            "Kafka, committing offsets" => Source::KafkaCommitted,
            "A change stream, with its cancels" => Source::ChangeStream,
            other => panic!("no source is called {other}"),
        };
        let measured: Vec<String> = strategies.iter().map(|strategy| cell(&release(&[], source, *strategy))).collect();
        assert_eq!(row[1..], measured, "{source:?}");
    }
}

#[test]
fn a_risk_that_is_struck_from_the_plans_is_missed() {
    for (risk, source, strategy) in [
        ("pause", Source::Subscription, Strategy::InPlace),
        ("state_loss", Source::Subscription, Strategy::BlueGreen),
        ("duplicates", Source::Topic, Strategy::Parallel),
        ("data_loss", Source::Kafka, Strategy::DrainAndLaunch),
    ] {
        let broken = release(&[Step::Overlook(risk)], source, strategy).verdict.unwrap_err();
        assert!(broken.starts_with(&format!("no plan named {risk}:")), "{broken}");
    }
}
