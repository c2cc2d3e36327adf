//! Google's Pub/Sub emulator on a loopback port, and a client for it or for ours.

use std::net::{Ipv4Addr, TcpListener};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::support::*;

pub struct PubSub {
    pub endpoint: String,
    _process: Option<Running>,
}

impl PubSub {
    pub fn ours(world: &World) -> Self {
        Self { endpoint: world.emulator.url("/v1/"), _process: None }
    }

    /// Starts with the topic and the subscription that every world has.
    pub fn googles(world: &World) -> Self {
        // Given port 0, it does not say which one it took.
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port();
        let mut java = world.command("java");
        java.args(["-XX:TieredStopAtLevel=1", "-jar"]).arg(required_path("DATAFLOW_TEST_PUBSUB_JAR"));
        let mut process = Running::start(java.args(["--host=127.0.0.1", &format!("--port={port}")]));
        world.wait_until("it listens", |_| !process.is_running() || process.output().contains("Server started"));
        assert!(process.is_running(), "{}", process.output());

        let pubsub = Self { endpoint: format!("http://127.0.0.1:{port}/v1/"), _process: Some(process) };
        pubsub.must("PUT", TOPIC, json!({}));
        pubsub.must("PUT", SUBSCRIPTION, json!({ "topic": TOPIC }));
        pubsub
    }

    /// The status and the body. A null `body` is not sent.
    pub fn call(&self, method: &str, path: &str, body: Value) -> (u16, Value) {
        let agent = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().new_agent();
        let request = http::Request::builder().method(method).uri(format!("{}{path}", self.endpoint));
        let request = request.header("authorization", "Bearer emulator-token");
        let answer = match body {
            Value::Null => agent.run(request.body(()).unwrap()),
            body => agent.run(request.header("content-type", "application/json").body(body.to_string()).unwrap()),
        };
        let mut answer = answer.unwrap();
        (answer.status().as_u16(), answer.body_mut().read_json().unwrap_or_default())
    }

    #[track_caller]
    pub fn must(&self, method: &str, path: &str, body: Value) -> Value {
        let (status, answer) = self.call(method, path, body);
        assert_eq!(status, 200, "{method} {path}: {answer}");
        answer
    }

    pub fn publish(&self, text: &str) {
        self.publish_to(TOPIC, text);
    }

    pub fn publish_to(&self, topic: &str, text: &str) {
        let messages = json!({ "messages": [{ "data": BASE64_STANDARD.encode(text) }] });
        self.must("POST", &format!("{topic}:publish"), messages);
    }

    /// Pulls and acknowledges all that is delivered, as a job would, and gives the texts in sorted order.
    pub fn consume(&self, subscription: &str) -> Vec<String> {
        let mut texts = Vec::new();
        loop {
            let pull = json!({ "maxMessages": 100, "returnImmediately": true });
            let answer = self.must("POST", &format!("{subscription}:pull"), pull);
            let Some(received) = answer["receivedMessages"].as_array().filter(|all| !all.is_empty()) else { break };
            let ids: Vec<_> = received.iter().map(|it| &it["ackId"]).collect();
            self.must("POST", &format!("{subscription}:acknowledge"), json!({ "ackIds": ids }));
            let data = received.iter().map(|it| BASE64_STANDARD.decode(it["message"]["data"].as_str().unwrap()));
            texts.extend(data.map(|bytes| String::from_utf8(bytes.unwrap()).unwrap()));
        }
        texts.sort();
        texts
    }

    pub fn snapshots(&self) -> Vec<String> {
        let list = self.must("GET", &format!("projects/{PROJECT}/snapshots"), Value::Null);
        list["snapshots"].as_array().into_iter().flatten().map(|it| it["name"].as_str().unwrap().into()).collect()
    }
}
