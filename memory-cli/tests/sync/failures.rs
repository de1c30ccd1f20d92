//! Servers and hosts that are killed, and a stream that is lost.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use trilith::{Fact, FactQuery, RecordId};

use crate::servers::{Host, Server, wait_until};

const FACTS_PER_HOST: usize = 10_000;

/// Asserts [`FACTS_PER_HOST`] values of a single-valued relation, and counts each in `write_count`.
fn write_facts(host: &Host, host_index: usize, write_count: &AtomicUsize) -> Vec<RecordId> {
    let agent = host.memory.agent(["piper", "knox", "piper"][host_index]).unwrap();
    let graph = agent.graph();
    graph.declare_single_valued("runs_on").unwrap();
    let mut ids = Vec::new();
    for index in 0..FACTS_PER_HOST {
        write_count.fetch_add(1, Relaxed);
        std::thread::sleep(Duration::from_millis(1));
        let service = format!("service {}", fastrand::u32(..500));
        let fact = Fact::new(service, "runs_on", format!("node {host_index}-{index}"));
        ids.push(graph.assert(fact).unwrap().id);
    }
    ids
}

fn list_current_values(host: &Host) -> Vec<String> {
    let agent = host.memory.agent("main").unwrap();
    let facts = agent.graph().facts(&FactQuery::about("service 7")).unwrap();
    facts.into_iter().map(|fact| fact.object).collect()
}

#[test]
#[ignore = "needs nats-server"]
fn hosts_converge_despite_killed_processes() {
    let mut servers = Server::start_cluster(3, "");
    let urls = servers.iter().map(Server::format_url).collect::<Vec<_>>().join(",");
    let hosts = &[Host::new(), Host::new(), Host::new()];
    let mut processes: Vec<_> = hosts.iter().map(|host| host.spawn_sync(&urls)).collect();
    wait_until("every host has joined", || hosts.iter().all(Host::has_sent_all));

    let write_count = &AtomicUsize::new(0);
    let wait_for_writes =
        |count| wait_until("the writers progress", || write_count.load(Relaxed) >= count);
    let ids = std::thread::scope(|scope| {
        let writers = [0, 1, 2]
            .map(|index| scope.spawn(move || write_facts(&hosts[index], index, write_count)));
        wait_for_writes(5_000);
        let leader_index: usize = servers[0].find_stream_leader()[1..].parse().unwrap();
        servers[leader_index].kill_process();
        wait_for_writes(12_000);
        processes.remove(0);
        wait_for_writes(18_000);
        processes.push(hosts[0].spawn_sync(&urls));
        wait_for_writes(24_000);
        servers[leader_index].start_process();
        writers.map(|writer| writer.join().unwrap()).concat()
    });
    assert_eq!(ids.len(), 3 * FACTS_PER_HOST);
    let new_host = Host::new();
    processes.push(new_host.spawn_sync(&urls));

    let all_hosts: Vec<_> = hosts.iter().chain([&new_host]).collect();
    let has_every_fact = |host: &Host| ids.iter().all(|id| host.memory.get(*id).unwrap().is_some());
    wait_until("every queue is empty", || all_hosts.iter().all(|host| host.has_sent_all()));
    wait_until("every host has every fact", || all_hosts.iter().all(|host| has_every_fact(host)));
    wait_until("the exports are equal", || {
        hosts.iter().all(|host| host.export_lines() == new_host.export_lines())
    });
    let expected_values = list_current_values(&new_host);
    assert_eq!(expected_values.len(), 1);
    for host in hosts {
        assert_eq!(list_current_values(host), expected_values);
    }
}

#[test]
#[ignore = "needs nats-server"]
fn lost_stream_is_republished() {
    let mut server = Server::start_single("");
    let (host, new_host) = (Host::new(), Host::new());
    let _process = host.spawn_sync(&server.format_url());
    host.log_episode("piper", "before the fire");
    wait_until("the episode is sent", || host.has_sent_all());
    server.kill_process();
    std::fs::remove_dir_all(server.directory.path().join("data")).unwrap();
    host.log_episode("piper", "during the outage");
    server.start_process();

    let _new_process = new_host.spawn_sync(&server.format_url());
    wait_until("both episodes arrive", || {
        new_host.contains_text("before the fire") && new_host.contains_text("during the outage")
    });
}
