//! The direction of imports between the top-level modules of each crate.
//!
//! The analysis is lexical: it reads the `crate::` and `super::` paths outside comments.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use regex::Regex;

/// For each top-level module, the names directly under the crate root that it refers to.
type ImportGraph = BTreeMap<String, BTreeSet<String>>;

/// The crates whose order has a table in `ARCHITECTURE.md`.
const LAYERED_CRATES: [&str; 3] = ["memory-core", "memory", "memory-cli"];
const OTHER_CRATES: [&str; 8] = [
    "adapters/http",
    "adapters/nats",
    "adapters/rig",
    "adapters/zeroclaw",
    "memory-graph",
    "memory-import",
    "memory-outbox",
    "memory-vector",
];

fn get_workspace_directory() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn read_import_graph(crate_directory: &str) -> ImportGraph {
    let source_directory = get_workspace_directory().join(crate_directory).join("src");
    let mut graph = ImportGraph::new();
    for entry in ignore::Walk::new(&source_directory) {
        let path = entry.unwrap().into_path();
        if path.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let relative_path = path.strip_prefix(&source_directory).unwrap().with_extension("");
        let module_path: Vec<_> = relative_path.iter().filter(|name| *name != "mod").collect();
        let module = module_path[0].to_str().unwrap();
        if module != "lib" && module != "main" {
            let source = std::fs::read_to_string(&path).unwrap();
            let names = find_root_names(&source, module_path.len());
            let imports = graph.entry(module.into()).or_default();
            imports.extend(names.into_iter().filter(|name| name != module));
        }
    }
    graph
}

/// The names under the crate root that `source` refers to. `depth` is 1 for a top-level module.
fn find_root_names(source: &str, depth: usize) -> Vec<String> {
    let product_code = source.split("#[cfg(test)]").next().unwrap();
    let code = Regex::new("//.*").unwrap().replace_all(product_code, "");
    let root_path = format!(r"[^:\w](?:crate::|(?:super::){{{depth}}})(\w+|\{{[^;]*\}})");
    let nested_path = Regex::new(r"::(\{[^{}]*\}|\w+)").unwrap();
    let mut names = Vec::new();
    for captures in Regex::new(&root_path).unwrap().captures_iter(&code) {
        let list = nested_path.replace_all(&captures[1], "");
        let words = list.split(|character: char| !character.is_alphanumeric() && character != '_');
        names.extend(words.filter(|word| !word.is_empty()).map(String::from));
    }
    names
}

/// The modules in the first column of the table that is headed by `crate_directory`.
fn read_documented_order(crate_directory: &str) -> Vec<String> {
    let document =
        std::fs::read_to_string(get_workspace_directory().join("ARCHITECTURE.md")).unwrap();
    let header = format!("| `{crate_directory}/src` |");
    let table = document.lines().skip_while(|line| !line.starts_with(&header)).skip(2);
    let rows = table.take_while(|line| line.starts_with('|'));
    let cells = rows.map(|row| row.split('|').nth(1).unwrap());
    let names = cells.flat_map(|cell| cell.split(','));
    names.map(|name| name.trim_matches([' ', '`', '/']).to_owned()).collect()
}

#[test]
fn architecture_lists_every_module() {
    for crate_directory in LAYERED_CRATES {
        let documented = BTreeSet::from_iter(read_documented_order(crate_directory));
        let actual = BTreeSet::from_iter(read_import_graph(crate_directory).into_keys());
        assert_eq!(documented, actual, "the table of `{crate_directory}/src`");
    }
}

#[test]
fn modules_import_only_earlier_modules() {
    let mut violations = Vec::new();
    for crate_directory in LAYERED_CRATES {
        let order = read_documented_order(crate_directory);
        for (module, imports) in read_import_graph(crate_directory) {
            let earlier: Vec<_> = order.iter().take_while(|name| **name != module).collect();
            for import in imports.iter().filter(|import| !earlier.contains(import)) {
                violations.push(format!("{crate_directory}: `{module}` uses `crate::{import}`"));
            }
        }
    }
    assert!(violations.is_empty(), "imports against the order:\n{}", violations.join("\n"));
}

/// A name that is not a module comes from `lib.rs`, which imports every module, so it is a cycle too.
#[test]
fn other_crates_have_no_import_cycle() {
    let mut cycles = BTreeMap::new();
    for crate_directory in OTHER_CRATES {
        let mut graph = read_import_graph(crate_directory);
        while let Some((leaf, _)) = graph.iter().find(|(_, imports)| imports.is_empty()) {
            let leaf = leaf.clone();
            graph.remove(&leaf);
            for imports in graph.values_mut() {
                imports.remove(&leaf);
            }
        }
        if !graph.is_empty() {
            cycles.insert(crate_directory, graph);
        }
    }
    assert!(cycles.is_empty(), "modules in or above a cycle: {cycles:#?}");
}
