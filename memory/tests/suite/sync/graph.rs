//! Concurrent writes and erasures in the graph.

use trilith::{Entity, EntityField, Fact, FactQuery, RecordId};

use super::harness::{Host, Stream, create_hosts, sync_until_stable};
use crate::facts::format_fact_intervals;
use crate::support::{Result, contains_text, parse_time};

type Transfer = fn(&Host, &Host, &mut Stream);

const TRANSFERS: [Transfer; 2] = [
    |sender, receiver, stream| sync_until_stable(&[sender, receiver], stream),
    |sender, receiver, _| {
        let mut export = Vec::new();
        sender.memory.export(&mut export).unwrap();
        receiver.memory.import(&export[..]).unwrap();
    },
];

fn assert_employer(host: &Host, employer: &str, year: &str) -> Result<RecordId> {
    let fact = Fact::new("Tariq", "works_at", employer).since(parse_time(year));
    Ok(host.main.graph().assert(fact)?.id)
}

fn list_employers(host: &Host) -> Vec<String> {
    format_fact_intervals(&host.main, &FactQuery::about("Tariq").history())
}

/// Runs `erase` on the sender for "Birch", which ends a value that only the receiver has.
fn check_erasure(expected: &str, erase: fn(&Host, RecordId) -> Result) -> Result {
    for (index, transfer) in TRANSFERS.into_iter().enumerate() {
        let (sender, receiver, mut stream) = create_hosts();
        sender.main.graph().declare_single_valued("works_at")?;
        let id = assert_employer(&sender, "Birch", "2020")?;
        transfer(&sender, &receiver, &mut stream);
        assert_employer(&receiver, "Alder", "2015")?;
        erase(&sender, id)?;
        transfer(&sender, &receiver, &mut stream);
        assert_eq!(list_employers(&receiver), [expected], "transfer {index}");
    }
    Ok(())
}

#[test]
fn received_tombstone_keeps_an_older_value_ended() -> Result {
    check_erasure("Alder 2015..2020", |host, id| Ok(host.main.forget(id).map(drop)?))
}

#[test]
fn received_tombstone_of_a_retracted_fact_ends_nothing() -> Result {
    check_erasure("Alder 2015..", |host, id| {
        host.main.graph().retract(id)?;
        Ok(host.main.forget(id).map(drop)?)
    })
}

#[test]
fn received_tombstone_ends_nothing_after_an_undeclaration() -> Result {
    check_erasure("Alder 2015..", |host, id| {
        host.main.graph().undeclare_single_valued("works_at")?;
        Ok(host.main.forget(id).map(drop)?)
    })
}

fn build_client() -> Entity {
    Entity::new("Tern").id("client-1")
}

/// Applies `updates` offline, in turn on each host, and returns the summary that both end with.
fn merge_offline_updates(updates: [Entity; 2]) -> Result<String> {
    let (first, second, mut stream) = create_hosts();
    first.main.graph().describe(build_client().tag("new").attribute("seats", 4))?;
    sync_until_stable(&[&first, &second], &mut stream);
    for (host, update) in [&first, &second].into_iter().zip(updates) {
        host.main.graph().describe(update)?;
    }
    // Both send before either reads, so both merge.
    first.send_events(&mut stream);
    second.send_events(&mut stream);
    first.receive_events(&stream);
    second.receive_events(&stream);
    sync_until_stable(&[&first, &second], &mut stream);
    assert_eq!(first.export_lines(), second.export_lines());
    Ok(first.main.graph().entity("client-1")?.summary())
}

#[test]
fn offline_updates_of_different_fields_both_survive() -> Result {
    let updates = [
        build_client().attribute("seats", 9).tag("retail"),
        build_client().description("Pays late"),
    ];
    assert_eq!(merge_offline_updates(updates)?, "Tern (new; retail; seats: 9): Pays late");
    Ok(())
}

#[test]
fn later_offline_update_of_one_field_wins() -> Result {
    let updates = [
        build_client().attribute("seats", 9).of_type("shop"),
        build_client().attribute("seats", 7),
    ];
    assert_eq!(merge_offline_updates(updates)?, "Tern (shop; new; seats: 7)");
    Ok(())
}

#[test]
fn field_cleared_offline_stays_cleared() -> Result {
    let updates = [build_client().clear(EntityField::Tags), build_client().of_type("shop")];
    for updates in [updates.clone(), [updates[1].clone(), updates[0].clone()]] {
        assert_eq!(merge_offline_updates(updates)?, "Tern (shop; seats: 4)");
    }
    Ok(())
}

#[test]
fn offline_rename_survives_an_update_under_the_old_name() -> Result {
    let updates = [Entity::new("Petrel").id("client-1"), build_client().of_type("shop")];
    assert_eq!(merge_offline_updates(updates)?, "Petrel (shop; new; seats: 4)");
    Ok(())
}

#[test]
fn descriptions_created_on_two_hosts_are_merged() -> Result {
    let (first, second, mut stream) = create_hosts();
    first.main.graph().describe(Entity::new("Tern").of_type("shop"))?;
    second.main.graph().describe(Entity::new("Tern").tag("retail"))?;
    sync_until_stable(&[&first, &second], &mut stream);
    assert_eq!(first.main.graph().entity("Tern")?.summary(), "Tern (shop; retail)");
    Ok(())
}

#[test]
fn offline_update_restores_no_forgotten_field() -> Result {
    let (first, second, mut stream) = create_hosts();
    first.main.graph().describe(build_client().description("Hides quokkas"))?;
    sync_until_stable(&[&first, &second], &mut stream);
    first.main.graph().remove_entity("client-1")?;
    second.main.graph().describe(build_client().tag("retail"))?;
    sync_until_stable(&[&first, &second], &mut stream);
    for host in [&first, &second] {
        assert_eq!(host.main.graph().entity("Tern")?.summary(), "Tern (retail)");
        assert!(!contains_text(host.directory.path(), "quokkas"));
    }
    assert!(!stream.contains_text("quokkas"));
    Ok(())
}
