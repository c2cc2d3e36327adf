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
}

impl Source {
    const ALL: [Self; 6] = [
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
        };
        parameters["revision"] = revision.to_string().into();
        parameters
    }
}

/// Gives half of all histories another source, and lets some releases change it.
pub fn vary(steps: Vec<Step>, random: &mut Rng) -> Vec<Step> {
    let any = |random: &mut Rng| Step::Edit(Edit::Read(Source::ALL[random.usize(..Source::ALL.len())]));
    let mut varied = Vec::from_iter(random.bool().then(|| any(random)));
    varied.extend((random.u8(..4) > 0).then_some(Step::Edit(Edit::Toggle(Switch::AcceptLoss))));
    for step in steps {
        if matches!(step, Step::Edit(Edit::Release(_))) && random.u8(..10) == 0 {
            varied.push(any(random));
        }
        varied.push(step);
    }
    varied
}
