//! The `knowledge` tool, as skills call it.

use serde_json::{Value, json};
use trilith::{Agent, Error};

use crate::entity_updates::call_knowledge;
use crate::support::Fixture;

/// One agent's tool. Each call advances the clock by an hour, so that nodes have distinct times.
struct Tool<'a> {
    memory: &'a Fixture,
    agent: Agent,
}

impl<'a> Tool<'a> {
    fn new(memory: &'a Fixture, agent: &str) -> Self {
        Self { memory, agent: memory.agent(agent).unwrap() }
    }

    #[track_caller]
    fn run_action(&self, action: &str, mut arguments: Value) -> Value {
        self.memory.advance_hours(1);
        arguments["action"] = action.into();
        call_knowledge(&self.agent, &arguments)
    }

    fn capture_node(&self, node_type: &str, title: &str, tags: &[&str]) -> Value {
        let node = json!({
            "node_type": node_type,
            "title": title,
            "content": format!("On {title}"),
            "tags": tags,
        });
        self.run_action("capture", node)["node_id"].take()
    }

    fn relate_nodes(&self, from: &Value, relation: &str, to: &Value) {
        let edge = json!({"from_id": from, "relation": relation, "to_id": to});
        assert_eq!(self.run_action("relate", edge), "relationship created");
    }
}

fn list_titles(nodes: &Value) -> Vec<&str> {
    nodes.as_array().unwrap().iter().map(|node| node["title"].as_str().unwrap()).collect()
}

/// Creates a client, a manager, a contact and two interactions, and returns their ids.
fn create_client_network(memory: &Fixture) -> [Value; 5] {
    let (piper, knox) = (Tool::new(memory, "piper"), Tool::new(memory, "knox"));
    let [acme, dana, odile, call] =
        [("client", "Acme"), ("expert", "Dana"), ("contact", "Odile"), ("interaction", "Renewal")]
            .map(|(node_type, title)| piper.capture_node(node_type, title, &["retail"]));
    let backdated = json!({
        "node_type": "interaction",
        "title": "Kickoff",
        "content": "é".repeat(201),
        "date": "2024-03-14",
    });
    let kickoff = knox.run_action("capture", backdated)["node_id"].take();
    for _ in 0..2 {
        piper.relate_nodes(&dana, "manages_client", &acme);
        piper.relate_nodes(&odile, "manages_client", &acme);
        piper.relate_nodes(&odile, "contact_of", &acme);
        piper.relate_nodes(&acme, "interacted_with", &call);
        knox.relate_nodes(&acme, "interacted_with", &kickoff);
    }
    [acme, dana, odile, call, kickoff]
}

#[test]
fn client_network_lists_related_nodes_by_role() {
    let memory = Fixture::new();
    let [acme, dana, odile, call, kickoff] = create_client_network(&memory);
    let knox = Tool::new(&memory, "knox");
    assert_eq!(
        knox.run_action("client_network", json!({"client_id": acme})),
        json!({
            "client": {"id": acme, "name": "Acme", "tags": ["retail"]},
            "contacts": [{"id": odile, "name": "Odile", "tags": ["retail"]}],
            "managers": [{"id": dana, "type": "expert", "name": "Dana", "tags": ["retail"]}],
            "interactions": [
                {"id": call, "title": "Renewal", "date": "2026-06-15T16:00:00Z", "summary": "On Renewal", "tags": ["retail"]},
                {"id": kickoff, "title": "Kickoff", "date": "2024-03-14T00:00:00Z", "summary": "é".repeat(200) + "...", "tags": []},
            ],
            "contact_count": 1,
            "manager_count": 1,
            "interaction_count": 2,
        })
    );
}

#[test]
fn interaction_log_returns_newest_first() {
    let memory = Fixture::new();
    let [acme, ..] = create_client_network(&memory);
    let knox = Tool::new(&memory, "knox");
    let output = knox.run_action("interaction_log", json!({"client_id": acme, "limit": 1}));
    assert_eq!(list_titles(&output["interactions"]), ["Renewal"]);
}

#[test]
fn graph_stats_counts_repeated_relationship_once() {
    let memory = Fixture::new();
    create_client_network(&memory);
    let knox = Tool::new(&memory, "knox");
    assert_eq!(
        knox.run_action("graph_stats", json!({})),
        json!({
            "total_nodes": 5, "total_edges": 5, "top_tags": [["retail", 4]],
            "nodes_by_type": {"client": 1, "expert": 1, "contact": 1, "interaction": 2},
        })
    );
}

/// Creates three patterns by two experts, all using one technology. Returns the ids of Dana and Tokio.
fn create_patterns(tool: &Tool<'_>) -> (Value, Value) {
    let (dana, raul) =
        (tool.capture_node("expert", "Dana", &[]), tool.capture_node("expert", "Raul", &["rust"]));
    let tokio = tool.capture_node("technology", "Tokio", &[]);
    for (title, author, tags) in [
        ("Retries", &dana, ["rust", "net"]),
        ("Pools", &dana, ["net", "rust"]),
        ("Macros", &raul, ["rust", "dx"]),
    ] {
        let pattern = tool.capture_node("pattern", title, &tags);
        tool.relate_nodes(&pattern, "authored_by", author);
        tool.relate_nodes(&pattern, "uses", &tokio);
    }
    (dana, tokio)
}

#[test]
fn expert_find_counts_nodes_that_have_all_tags() {
    let memory = Fixture::new();
    let tool = Tool::new(&memory, "main");
    let (dana, _) = create_patterns(&tool);
    assert_eq!(
        tool.run_action("expert_find", json!({"tags": ["rust", "net"]})),
        json!({
            "experts": [{"id": dana, "name": "Dana", "contribution_score": 2.0, "tags": []}],
            "count": 1,
        })
    );
}

#[test]
fn graph_neighbors_returns_newest_nodes_up_to_limit() {
    let memory = Fixture::new();
    let tool = Tool::new(&memory, "main");
    let (_, tokio) = create_patterns(&tool);
    let neighbors = tool.run_action("graph_neighbors", json!({"node_id": tokio, "limit": 2}));
    assert_eq!(list_titles(&neighbors["inbound"]), ["Macros", "Pools"]);
    assert_eq!(neighbors["inbound"][0]["relation"], "uses");
    assert_eq!(neighbors["outbound_count"], 0);
}

#[test]
fn search_applies_filters_before_limit() {
    let memory = Fixture::new();
    let tool = Tool::new(&memory, "main");
    for index in 0..150 {
        tool.capture_node("pattern", &format!("cache cache {index}"), &[]);
    }
    tool.capture_node("lesson", "What a long week with a cold cache taught us", &["ops"]);
    for filters in [json!({"node_type": "lesson"}), json!({"tags": ["ops"]})] {
        assert_eq!(
            tool.run_action("search", json!({"query": "cache", "filters": filters}))["count"],
            1
        );
    }
}

#[test]
fn suggest_does_not_require_every_word() {
    let memory = Fixture::new();
    let tool = Tool::new(&memory, "main");
    tool.capture_node("pattern", "cache cache", &[]);
    tool.capture_node("lesson", "What a long week with a cold cache taught us", &["ops"]);
    let output =
        tool.run_action("suggest", json!({"content": "our servers were cold and slow all week"}));
    assert_eq!(output["suggestions"][0]["type"], "lesson");
}

/// Creates two decisions, and returns the arguments that name the relationship between them.
fn create_replaced_decision(tool: &Tool<'_>) -> Value {
    let old_id = tool.capture_node("decision", "Use cron", &["ops"]);
    let new_id = tool.capture_node("decision", "Use queues", &[]);
    tool.relate_nodes(&new_id, "replaces", &old_id);
    json!({"from_id": new_id, "relation": "replaces", "to_id": old_id})
}

fn list_outbound(tool: &Tool<'_>, node_id: &Value) -> Value {
    tool.run_action("graph_neighbors", json!({"node_id": node_id}))["outbound"].take()
}

#[test]
fn denies_changes_to_node_of_another_group() {
    let memory = Fixture::new();
    let (piper, knox) = (Tool::new(&memory, "piper"), Tool::new(&memory, "knox"));
    let edge = create_replaced_decision(&piper);
    let node = json!({"node_id": edge["to_id"]});
    for (action, arguments) in [("update", node.clone()), ("remove", node), ("unrelate", edge)] {
        let output = knox.run_action(action, arguments);
        assert!(output["error"].as_str().unwrap().contains("may not write"), "{action}");
    }
}

#[test]
fn update_keeps_omitted_fields() {
    let memory = Fixture::new();
    let (piper, knox) = (Tool::new(&memory, "piper"), Tool::new(&memory, "knox"));
    let edge = create_replaced_decision(&piper);
    piper.run_action("update", json!({"node_id": edge["to_id"], "title": "Use timers"}));
    let outbound = list_outbound(&knox, &edge["from_id"]);
    assert_eq!(outbound[0]["title"], "Use timers");
    assert_eq!(outbound[0]["tags"], json!(["ops"]));
}

#[test]
fn unrelate_ends_relationship() {
    let memory = Fixture::new();
    let (piper, knox) = (Tool::new(&memory, "piper"), Tool::new(&memory, "knox"));
    let edge = create_replaced_decision(&piper);
    piper.run_action("unrelate", edge.clone());
    assert_eq!(list_outbound(&knox, &edge["from_id"]), json!([]));
}

#[test]
fn removed_node_is_not_searchable() {
    let memory = Fixture::new();
    let (piper, knox) = (Tool::new(&memory, "piper"), Tool::new(&memory, "knox"));
    let edge = create_replaced_decision(&piper);
    piper.run_action("remove", json!({"node_id": edge["to_id"]}));
    assert_eq!(knox.run_action("search", json!({"query": "cron"}))["count"], 0);
}

#[test]
fn malformed_call_fails_with_zeroclaw_message() {
    let memory = Fixture::new();
    let tool = Tool::new(&memory, "main");
    for (call, message) in [
        (json!({}), "missing 'action' parameter"),
        (
            json!({"action": "capture", "node_type": "lesson", "title": 7}),
            "missing 'title' for capture",
        ),
        (
            json!({"action": "capture", "node_type": "Lesson", "title": "", "content": ""}),
            "unknown node type: Lesson",
        ),
        (
            json!({"action": "relate", "from_id": "a", "to_id": "b", "relation": "likes"}),
            "unknown relation: likes",
        ),
    ] {
        assert!(
            matches!(tool.agent.knowledge().call(&call), Err(Error::BadCall(actual)) if actual == message),
            "{message}"
        );
    }
}

#[test]
fn failed_action_reports_zeroclaw_message() {
    let memory = Fixture::new();
    let tool = Tool::new(&memory, "main");
    let id = tool.capture_node("lesson", "", &[]);
    for (action, arguments, message) in [
        ("dance", json!({}), "unknown action: dance".into()),
        ("expert_find", json!({"tags": []}), "missing 'tags' for expert_find".into()),
        (
            "relate",
            json!({"from_id": id, "to_id": "x", "relation": "uses"}),
            "relate failed: target node not found: x".into(),
        ),
        (
            "client_network",
            json!({"client_id": id}),
            format!("node {} is not a client (is lesson)", id.as_str().unwrap()),
        ),
    ] {
        assert_eq!(tool.run_action(action, arguments)["error"], message);
    }
}

#[test]
fn lessons_extract_selects_sentences_with_cue_words() {
    let memory = Fixture::new();
    let tool = Tool::new(&memory, "main");
    assert_eq!(
        tool.run_action(
            "lessons_extract",
            json!({"content": "It rained all day. Next time, avoid the risk! A risk."})
        ),
        json!({"lessons": [{"text": "Next time, avoid the risk", "confidence": 0.2}], "count": 1})
    );
}
