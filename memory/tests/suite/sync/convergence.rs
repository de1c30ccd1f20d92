//! Three hosts with skewed clocks converge after any interleaving of writes and sync steps.

use proptest::prelude::*;
use trilith::{Fact, FactQuery, Forget};

use super::harness::{Host, Stream, sync_until_stable};
use crate::support::scale_for_stress;

#[derive(Clone, Copy, Debug)]
enum Action {
    AppendToFile,
    RemoveFile,
    AssertFact,
    DeclareSingleValued,
    ForgetFact,
    Send,
    Receive,
    Sync,
}

/// A host's index, an action, and the index of the agent and the file that the action uses.
type Step = (usize, Action, usize);

fn generate_steps() -> impl Strategy<Value = Vec<Step>> {
    use Action::*;
    let actions = vec![
        AppendToFile,
        RemoveFile,
        AssertFact,
        DeclareSingleValued,
        ForgetFact,
        Send,
        Receive,
        Sync,
        Sync,
    ];
    prop::collection::vec((0..3usize, prop::sample::select(actions), 0..2usize), 1..40)
}

/// Runs `steps`, and returns the objects of the facts that were forgotten.
fn run_steps(hosts: &[Host], stream: &mut Stream, steps: Vec<Step>) -> Vec<String> {
    let mut forgotten_objects = Vec::new();
    for (index, (host_index, action, target_index)) in steps.into_iter().enumerate() {
        let host = &hosts[host_index];
        let path = format!("{target_index}.md");
        let agent = host.memory.agent(["piper", "knox"][target_index]).unwrap();
        let graph = agent.graph();
        match action {
            Action::AppendToFile => {
                host.shared_files()
                    .append(&path, &format!("# Part {index}\n\nline{index}x"))
                    .unwrap();
            }
            Action::RemoveFile => drop(host.shared_files().remove(&path)),
            Action::AssertFact => {
                graph.assert(Fact::new("Acme", "pays_by", format!("way{index}x"))).unwrap();
            }
            Action::DeclareSingleValued => graph.declare_single_valued("pays_by").unwrap(),
            Action::ForgetFact => {
                let facts = graph.facts(&FactQuery::about("Acme")).unwrap();
                if let Some(fact) = facts.into_iter().next() {
                    host.memory.forget(&Forget::Record(fact.id)).unwrap();
                    forgotten_objects.push(fact.object);
                }
            }
            Action::Send => host.send_events(stream),
            Action::Receive => host.receive_events(stream),
            Action::Sync => host.sync_once(stream),
        }
    }
    forgotten_objects
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(scale_for_stress(2_000, 40) as u32))]

    #[test]
    fn hosts_converge_after_any_steps(steps in generate_steps()) {
        let hosts = [-30, 0, 30].map(Host::with_clock_skew);
        let mut stream = Stream::default();
        let forgotten_objects = run_steps(&hosts, &mut stream, steps);
        sync_until_stable(&hosts.each_ref(), &mut stream);

        let new_host = Host::new();
        let last_sequence = stream.last_sequence;
        new_host.sync_once(&mut stream);
        prop_assert_eq!(stream.last_sequence, last_sequence, "a new host must publish nothing");
        let expected_lines = new_host.export_lines();
        for host in &hosts {
            prop_assert_eq!(&host.export_lines() ^ &expected_lines, [].into());
        }
        prop_assert!(!forgotten_objects.iter().any(|object| stream.contains_text(object)));
    }
}
