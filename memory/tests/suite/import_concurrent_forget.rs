//! One store forgets while another updates the same file or entity, and an import merges them.

use trilith::{Entity, Forget};

use crate::support::{Fixture, Result};

const PATH: &str = "plan.md";
const FORGOTTEN_WORD: &str = "quillfever";
const FORGOTTEN_LINE: &str = "- Ines has quillfever\n";

/// Imports an export of `source`, and asserts that a dry run predicted the report.
fn import_store(target: &Fixture, source: &Fixture) -> Result {
    let mut lines = Vec::new();
    source.export(&mut lines)?;
    let preview = target.preview_import(&lines[..])?;
    let report = target.import(&lines[..])?;
    assert_eq!((preview.changed, preview.skipped), (report.changed, report.skipped));
    Ok(())
}

/// Two stores with the same file and entity. The second store's clock is later.
fn create_replicas() -> Result<(Fixture, Fixture)> {
    let (earlier, later) = (Fixture::new(), Fixture::new());
    earlier.main_agent().shared().write(PATH, &format!("- Go by rail\n{FORGOTTEN_LINE}"))?;
    earlier.main_agent().graph().describe(Entity::new("Acme").description("Sells ocarinas"))?;
    import_store(&later, &earlier)?;
    earlier.advance_hours(1);
    later.advance_hours(2);
    Ok((earlier, later))
}

fn forget_line(store: &Fixture) -> Result {
    store.main_agent().forget_part(store.main_agent().shared().id(PATH)?, FORGOTTEN_WORD)?;
    Ok(())
}

fn read_file(store: &Fixture) -> Result<String> {
    Ok(store.main_agent().shared().read(PATH, ..)?.text)
}

#[test]
fn erases_line_from_later_local_version() -> Result {
    let (earlier, later) = create_replicas()?;
    forget_line(&earlier)?;
    later.main_agent().shared().append(PATH, "- Pack boots")?;
    for (target, source) in [(&later, &earlier), (&earlier, &later)] {
        import_store(target, source)?;
        assert!(!target.contains_on_disk(FORGOTTEN_WORD));
        assert!(read_file(target)?.contains("Pack boots"));
    }
    Ok(())
}

#[test]
fn erases_forgotten_file_from_later_local_version() -> Result {
    let (earlier, later) = create_replicas()?;
    earlier.forget(&Forget::Record(earlier.main_agent().shared().id(PATH)?))?;
    later.main_agent().shared().append(PATH, "- Pack boots")?;
    import_store(&later, &earlier)?;
    assert!(!later.contains_on_disk(FORGOTTEN_WORD));
    assert_eq!(read_file(&later)?.trim(), "- Pack boots");
    Ok(())
}

#[test]
fn keeps_line_that_source_wrote_again() -> Result {
    let (earlier, later) = create_replicas()?;
    forget_line(&earlier)?;
    earlier.main_agent().shared().append(PATH, FORGOTTEN_LINE)?;
    later.main_agent().shared().append(PATH, "- Pack boots")?;
    import_store(&later, &earlier)?;
    assert!(read_file(&later)?.contains(FORGOTTEN_WORD));
    Ok(())
}

#[test]
fn erases_line_from_conflict_copy_in_either_direction() -> Result {
    for is_copy_exported in [false, true] {
        let (earlier, later) = create_replicas()?;
        earlier.main_agent().shared().append(PATH, "- Pack maps")?;
        later.main_agent().shared().append(PATH, "- Pack boots")?;
        import_store(&earlier, &later)?;
        later.advance_hours(1);
        forget_line(&later)?;
        let (target, source) =
            if is_copy_exported { (&later, &earlier) } else { (&earlier, &later) };
        import_store(target, source)?;
        assert!(!target.contains_on_disk(FORGOTTEN_WORD), "is_copy_exported = {is_copy_exported}");
        assert!(target.contains_on_disk("Pack maps"));
    }
    Ok(())
}

#[test]
fn erases_fields_of_removed_entity_in_either_direction() -> Result {
    for is_update_exported in [false, true] {
        let (earlier, later) = create_replicas()?;
        earlier.main_agent().graph().remove_entity("Acme")?;
        later.main_agent().graph().describe(Entity::new("Acme").tag("retail"))?;
        let (target, source) =
            if is_update_exported { (&earlier, &later) } else { (&later, &earlier) };
        import_store(target, source)?;
        assert!(!target.contains_on_disk("ocarinas"), "is_update_exported = {is_update_exported}");
        assert_eq!(target.main_agent().graph().entity("Acme")?.summary(), "Acme (retail)");
    }
    Ok(())
}

#[test]
fn keeps_fields_of_independent_entity() -> Result {
    let (source, target) = (Fixture::new(), Fixture::new());
    target.main_agent().graph().describe(Entity::new("Acme").description("Sells ocarinas"))?;
    source.advance_hours(1);
    source.main_agent().graph().describe(Entity::new("Acme").of_type("client"))?;
    source.main_agent().graph().remove_entity("Acme")?;
    target.advance_hours(2);
    target.main_agent().graph().describe(Entity::new("Acme").tag("retail"))?;
    import_store(&target, &source)?;
    let restored = Fixture::new();
    import_store(&restored, &target)?;
    assert_eq!(restored.main_agent().graph().entity("Acme")?.description, "Sells ocarinas");
    Ok(())
}
