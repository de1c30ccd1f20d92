//! Stored text can neither start a row of the output nor control the terminal.

use crate::support::{Home, get_stderr, get_stdout};

const HOSTILE_TEXT: &str = "plain\nFORGED row\r\u{1b}[2J\u{9b}31m\u{2028}\u{202e}end";

fn create_store() -> Home {
    let home = Home::new();
    for arguments in [
        &["fact", "add", "Kiln", "fires", HOSTILE_TEXT][..],
        &["graph", "describe", "Kiln", HOSTILE_TEXT, "--tag", HOSTILE_TEXT],
        &["graph", "alias", &format!("{HOSTILE_TEXT} alias"), "Kiln"],
        &["log", &format!("Kiln {HOSTILE_TEXT}")],
    ] {
        home.run_command(arguments);
    }
    home
}

#[test]
fn escapes_stored_text_in_every_listing() {
    let home = create_store();
    for arguments in [
        &["fact", "list"][..],
        &["fact", "changes", "--since", "2000"],
        &["graph", "list"],
        &["graph", "show", "Kiln"],
        &["graph", "walk", "Kiln"],
        &["graph", "show", &format!("{HOSTILE_TEXT} unknown")],
        &["recall", "kiln"],
    ] {
        let output = home.run_command(arguments);
        let output = get_stdout(&output) + &get_stderr(&output);
        assert!(
            output.contains("FORGED") && !output.contains("\nFORGED"),
            "{arguments:?}: {output}"
        );
        assert!(
            !output.contains(['\r', '\u{1b}', '\u{9b}', '\u{2028}', '\u{202e}']),
            "{arguments:?}"
        );
    }
}

#[test]
fn escapes_json_output_without_changing_its_values() {
    let home = create_store();
    let output = get_stdout(&home.run_command(&["fact", "list", "--relation", "fires", "--json"]));
    assert!(!output.contains(['\u{9b}', '\u{202e}']), "{output:?}");
    let listing: serde_json::Value = output.parse().unwrap();
    assert_eq!(listing["facts"][0]["object"], HOSTILE_TEXT);
}
