//! Removing an entity erases all that one group has of it, and nothing else.

use trilith::{Entity, EntityQuery, Error, Fact, FactQuery};

use crate::support::{Fixture, Result};

#[test]
fn erases_the_records_under_every_name_of_the_entity() -> Result {
    for address in ["Ilse Brandt", "Dr Brandt", "the surgeon"] {
        let memory = Fixture::new();
        let main = memory.main_agent();
        let graph = main.graph();
        graph.describe(Entity::new("Ilse Brandt").id("staff-4").description("Fears quokkas"))?;
        graph.describe(Entity::new("Dr Brandt").description("Collects ocarinas"))?;
        graph.assert(Fact::new("Zanzibar Clinic", "employs", "the surgeon"))?;
        graph.merge("the surgeon", "Dr Brandt")?;
        graph.merge("Dr Brandt", "staff-4")?;
        graph.assert(Fact::new("Ward 9", "has", "beds"))?;

        graph.remove_entity(address)?;
        for text in ["quokkas", "ocarinas", "Zanzibar", "Brandt"] {
            assert!(!memory.contains_on_disk(text), "`{text}` is left after removing `{address}`");
        }
        assert_eq!(graph.facts(&FactQuery::default())?.len(), 1);
    }
    Ok(())
}

#[test]
fn refuses_to_remove_a_name_that_two_entities_have() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    for id in ["staff-4", "staff-5"] {
        main.graph().describe(Entity::new("Ilse Brandt").id(id))?;
    }
    main.graph().assert(Fact::new("Ilse Brandt", "runs", "Ward 9"))?;
    let result = main.graph().remove_entity("Ilse Brandt");
    assert!(matches!(result, Err(Error::Invalid { advice, .. }) if advice.contains("staff-5")));
    assert_eq!(main.graph().entities(&EntityQuery::default())?.len(), 2);
    Ok(())
}

#[test]
fn does_not_pin_an_entity_that_is_described_again_after_removal() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.pin(main.graph().describe(Entity::new("Ward 9").description("Closed"))?.id)?;
    main.graph().remove_entity("Ward 9")?;
    main.graph().describe(Entity::new("Ward 9").description("Open"))?;
    assert_eq!(main.recall("weather")?.pinned, []);
    Ok(())
}
