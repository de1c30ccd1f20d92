//! `/openapi.json` describes what the server really accepts and returns.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{TestServer, TestStore, read_response};

const DOCUMENT_URL: &str = "urn:trilith:openapi";

/// A client that validates every request and response against the server's document.
struct ValidatingClient {
    server: TestServer,
    token: String,
    document: Value,
    compiler: boon::Compiler,
    schemas: boon::Schemas,
    called_paths: BTreeSet<String>,
}

impl ValidatingClient {
    fn new(store: &TestStore) -> Self {
        let server = store.start_server();
        let document = fetch_document(&server);
        let mut compiler = boon::Compiler::new();
        compiler.enable_format_assertions();
        compiler.add_resource(DOCUMENT_URL, document.clone()).unwrap();
        Self {
            server,
            token: store.issue_token(&[]),
            document,
            compiler,
            schemas: boon::Schemas::new(),
            called_paths: BTreeSet::new(),
        }
    }

    /// Calls the operation `name` in the owner's session.
    #[track_caller]
    fn call_operation(&mut self, name: &str, request: &Value) -> Value {
        self.call_with_query(name, "owner=true", request)
    }

    #[track_caller]
    fn call_with_query(&mut self, name: &str, query: &str, request: &Value) -> Value {
        let path = format!("/v1/{name}");
        let (status, response) =
            self.server.post_json(&self.token, &format!("{path}?{query}"), &request.to_string());
        assert_eq!(status, 200, "{name}: {response}");
        self.assert_valid(&format!("/paths/~1v1~1{name}/post/requestBody"), request);
        self.assert_valid(&format!("/paths/~1v1~1{name}/post/responses/200"), &response);
        self.called_paths.insert(path);
        response
    }

    /// `body_pointer` is the JSON Pointer of a request body or a response in the document.
    #[track_caller]
    fn assert_valid(&mut self, body_pointer: &str, value: &Value) {
        let location = format!("{DOCUMENT_URL}#{body_pointer}/content/application~1json/schema");
        let schema = self.compiler.compile(&location, &mut self.schemas).unwrap();
        if let Err(error) = self.schemas.validate(value, schema) {
            panic!("{value} does not match {body_pointer}: {error:#}");
        }
    }
}

/// Sends no token.
fn fetch_document(server: &TestServer) -> Value {
    let request = "GET /openapi.json HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n";
    let (status, document) = read_response(server.send_bytes(request.as_bytes()));
    assert_eq!(status, 200);
    document
}

fn build_fact_request(city: &str, year: &str) -> Value {
    let fact = json!({"subject": "Ines", "relation": "lives_in", "object": city, "from": year});
    json!({"fact": fact, "single": true})
}

/// One request for each operation that needs no record id. Writes come first, so that the responses
/// to reads are not empty.
fn list_sample_requests() -> Vec<(&'static str, Value)> {
    let messages =
        json!([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]);
    let entity = json!({"name": "Ines", "type": "person", "attributes": {"age": 41}});
    vec![
        ("capture", json!({"id": "t1", "user": "Ines moved", "assistant": "Noted."})),
        ("capture_latest", json!({"id": "t2", "messages": messages})),
        ("note", json!({"text": "Call Ines"})),
        ("write_file", json!({"path": "shared/roster.md", "text": "Acme pays late."})),
        ("pin", json!({"what": "shared/roster.md"})),
        ("log", json!({"episode": {"text": "Met Ines"}, "to": {"group": "main"}})),
        ("add_fact", build_fact_request("Oslo", "2021")),
        ("describe", json!({"entity": entity})),
        ("declare_single_valued", json!({"relation": "works_at"})),
        ("alias", json!({"entity": "Ines", "alias": "Nes"})),
        ("describe", json!({"entity": {"name": "Christiania"}})),
        ("merge", json!({"entity": "Christiania", "into": "Oslo"})),
        ("knowledge", json!({"action": "graph_stats"})),
        ("recall", json!({"query": "Ines", "explain": true, "layers": null})),
        ("render", json!({"query": "Ines"})),
        ("inbox", json!({})),
        ("read_file", json!({"path": "shared/roster.md"})),
        ("facts", json!({"subject": "Ines", "history": true})),
        ("changes", json!({"since": "2000"})),
        ("list_single_valued", json!({})),
        ("entities", json!({"type": "person"})),
        ("entity", json!({"entity": "Ines"})),
        ("walk", json!({"entity": "Ines"})),
        ("path", json!({"from": {"entity": "Ines"}, "to": "Oslo"})),
        ("unmerge", json!({"entity": "Nes"})),
        ("undeclare_single_valued", json!({"relation": "works_at"})),
        ("remove_entity", json!({"entity": "Ines"})),
        ("forget", json!({"id": "shared/roster.md"})),
        ("forget_session", json!({})),
    ]
}

#[test]
fn every_operation_matches_its_schemas() {
    let store = TestStore::new();
    let mut client = ValidatingClient::new(&store);

    let fact_id =
        client.call_operation("add_fact", &build_fact_request("Porto", "2019"))["id"].take();
    for name in ["end_fact", "get", "retract_fact"] {
        client.call_operation(name, &json!({"id": fact_id}));
    }
    client.call_with_query("broadcast", "", &json!({"text": "Demo moved", "category": "status"}));
    client.call_with_query("forget_room_session", "", &json!({"room": "band", "session": "s1"}));
    for (name, request) in list_sample_requests() {
        client.call_operation(name, &request);
    }

    let mut paths = client.document["paths"].as_object().unwrap().keys();
    let uncalled_path = paths.find(|path| !client.called_paths.contains(*path));
    assert_eq!(uncalled_path, None, "add a request to `list_sample_requests`");
}

#[test]
fn errors_match_their_schemas() {
    let store = TestStore::new();
    let mut client = ValidatingClient::new(&store);
    let token = client.token.clone();
    for (token, query, request, expected_status) in [
        (&*token, "usr=ana", "{}", 400),
        ("unknown", "", "{}", 401),
        (&token, "agent=scout", "{}", 403),
        (&token, "", r#"{"path": "missing.md"}"#, 404),
        (&token, "", "{}", 422),
    ] {
        let (status, body) =
            client.server.post_json(token, &format!("/v1/read_file?{query}"), request);
        assert_eq!(status, expected_status, "{body}");
        let responses = &client.document["paths"]["/v1/read_file"]["post"]["responses"];
        let reference = responses[status.to_string()]["$ref"].as_str().unwrap().to_owned();
        client.assert_valid(reference.trim_start_matches('#'), &body);
    }
}

#[test]
fn agent_only_operation_has_no_session_parameters() {
    let store = TestStore::new();
    let document = fetch_document(&store.start_server());
    let get_parameters = |path: &str| document["paths"][path]["post"]["parameters"].clone();
    let agent = json!({"$ref": "#/components/parameters/agent"});
    let user = json!({"$ref": "#/components/parameters/user"});
    assert_eq!(get_parameters("/v1/forget_room_session"), json!([agent]));
    assert!(get_parameters("/v1/forget_session").as_array().unwrap().contains(&user));
}
