//! What the simulated pipeline reads, with the parameters of Google's templates.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::config::{Edit, SUBSCRIPTION, Switch};
use crate::history::Step;

pub const TOPIC: &str = "projects/example-project/topics/orders";
/// Of the same topic.
pub const SECOND_SUBSCRIPTION: &str = "projects/example-project/subscriptions/orders-b";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Source {
    #[default]
    Subscription,
    SecondSubscription,
    Topic,
    Kafka,
    KafkaFromEarliest,
    KafkaCommitted,
    ChangeStream,
}

impl Source {
    /// Those that can drain.
    const DRAINING: [Self; 6] = [
        Self::Subscription,
        Self::SecondSubscription,
        Self::Topic,
        Self::Kafka,
        Self::KafkaFromEarliest,
        Self::KafkaCommitted,
    ];

    pub fn parameters(self, revision: u32) -> Value {
        let kafka = "broker:9092;orders";
        let mut parameters = match self {
            Self::Subscription => json!({ "inputSubscription": SUBSCRIPTION }),
            Self::SecondSubscription => json!({ "inputSubscription": SECOND_SUBSCRIPTION }),
            Self::Topic => json!({ "inputTopic": TOPIC }),
            Self::Kafka => json!({ "readBootstrapServerAndTopic": kafka }),
            Self::KafkaFromEarliest => json!({ "readBootstrapServerAndTopic": kafka, "kafkaReadOffset": "earliest" }),
            Self::KafkaCommitted => {
                json!({ "readBootstrapServerAndTopic": kafka, "enableCommitOffsets": "true", "consumerGroupId": "orders" })
            }
            Self::ChangeStream => json!({ "spannerChangeStreamName": "orders" }),
        };
        parameters["revision"] = revision.to_string().into();
        parameters
    }
}

/// A change stream never drains, so its user asks for every cancel.
pub const CHANGE_STREAM: [Edit; 3] =
    [Edit::Read(Source::ChangeStream), Edit::Toggle(Switch::CancelOnDelete), Edit::Toggle(Switch::CancelLateDrain)];

/// Gives a history its source, and lets some releases change it.
pub fn vary(mut steps: Vec<Step>, random: &mut Rng) -> Vec<Step> {
    let any = |random: &mut Rng| Step::Edit(Edit::Read(Source::DRAINING[random.usize(..Source::DRAINING.len())]));
    let mut varied = Vec::from_iter((random.u8(..4) > 0).then_some(Step::Edit(Edit::Toggle(Switch::AcceptLoss))));
    // A replay is of the subscription that the pipeline reads.
    if steps.iter().any(|step| matches!(step, Step::Edit(Edit::Use(strategy)) if strategy.seeks())) {
        varied.extend(steps);
    } else if random.u8(..8) == 0 {
        steps
            .retain(|step| !matches!(step, Step::Edit(Edit::Toggle(Switch::CancelOnDelete | Switch::CancelLateDrain))));
        varied.extend(CHANGE_STREAM.map(Step::Edit).into_iter().chain(steps));
    } else {
        varied.push(any(random));
        for step in steps {
            if matches!(step, Step::Edit(Edit::Release(_))) && random.u8(..10) == 0 {
                varied.push(any(random));
            }
            varied.push(step);
        }
    }
    varied
}
