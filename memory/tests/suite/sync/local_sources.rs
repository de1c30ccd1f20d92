//! Synced facts whose sources stay on one host.

use trilith::{Fact, FactQuery, Forget, Kind, Memory, RecordId, Session, Turn};

use super::harness::{Host, create_hosts, sync_until_stable};

fn write_private_file(host: &Host, text: &str) -> RecordId {
    host.main.files().write("MEMORY.md", text).unwrap();
    host.main.list(Kind::File, None, 1).unwrap()[0].id
}

fn forget_record(memory: &Memory, id: RecordId) {
    memory.forget(&Forget::Record(id)).unwrap();
}

fn list_objects(host: &Host) -> Vec<String> {
    let facts = host.main.graph().facts(&FactQuery::about("Mira")).unwrap();
    facts.into_iter().map(|fact| fact.object).collect()
}

#[test]
fn fact_is_erased_only_with_the_private_file_of_its_own_host() {
    let (author, peer, mut stream) = create_hosts();
    let source = write_private_file(&author, "Mira plays the oboe.\n");
    author.main.graph().assert(Fact::new("Mira", "plays", "oboe").source(source)).unwrap();
    let peer_file = write_private_file(&peer, "Order toner.\n");
    sync_until_stable(&[&author, &peer], &mut stream);

    forget_record(&peer.memory, peer_file);
    sync_until_stable(&[&peer, &author], &mut stream);
    assert_eq!([list_objects(&author), list_objects(&peer)], [["oboe"], ["oboe"]]);

    forget_record(&author.memory, source);
    sync_until_stable(&[&author, &peer], &mut stream);
    assert!(list_objects(&peer).is_empty() && !stream.contains_text("oboe"));
}

#[test]
fn forgetting_the_owner_keeps_a_fact_that_cites_the_same_turn_id_on_another_host() {
    let (author, peer, mut stream) = create_hosts();
    let sessions = [&author, &peer].map(|host| host.main.session(Session::local("chat")));
    sessions[0].capture(Turn::new("1", "Mira plays the oboe", "Noted")).unwrap();
    sessions[1].capture(Turn::new("1", "Order toner", "Ordered")).unwrap();
    let source = sessions[0].list(Kind::Message, None, 1).unwrap()[0].id;
    sessions[0].graph().assert(Fact::new("Mira", "plays", "oboe").source(source)).unwrap();
    sync_until_stable(&[&author, &peer], &mut stream);
    assert_eq!(list_objects(&peer), ["oboe"]);

    peer.memory.forget(&Forget::Owner).unwrap();
    sync_until_stable(&[&peer, &author], &mut stream);
    assert_eq!(list_objects(&author), ["oboe"]);
}

/// Asserts a value that replaces another, and returns its private file and its episode.
fn assert_with_two_sources(host: &Host) -> [RecordId; 2] {
    let graph = host.main.graph();
    let file = write_private_file(host, "Mira plays the oboe.\n");
    let episode = graph.log("Mira took up the oboe").unwrap().id;
    graph.assert(Fact::new("Mira", "plays", "flute").single_valued()).unwrap();
    graph.assert(Fact::new("Mira", "plays", "oboe").source(file).source(episode)).unwrap();
    [file, episode]
}

#[test]
fn fact_stays_while_another_host_has_one_of_its_sources() {
    let (author, peer, mut stream) = create_hosts();
    let [_, episode] = assert_with_two_sources(&author);
    sync_until_stable(&[&author, &peer], &mut stream);

    forget_record(&peer.memory, episode);
    sync_until_stable(&[&peer, &author], &mut stream);
    assert_eq!([list_objects(&author), list_objects(&peer)], [["oboe"], ["oboe"]]);
}

#[test]
fn forgetting_every_source_across_hosts_leaves_no_value() {
    for is_file_first in [true, false] {
        let (author, peer, mut stream) = create_hosts();
        let [file, episode] = assert_with_two_sources(&author);
        sync_until_stable(&[&author, &peer], &mut stream);

        let mut erasures = [(&peer, episode), (&author, file)];
        erasures.rotate_left(is_file_first.into());
        for (host, source) in erasures {
            forget_record(&host.memory, source);
            sync_until_stable(&[&peer, &author], &mut stream);
        }
        assert!(list_objects(&author).is_empty() && list_objects(&peer).is_empty());
        assert!(!stream.contains_text("oboe"));
    }
}
