//! SciFact in BEIR's layout: each abstract is a shared Markdown file, and each claim is a question
//! whose category is its split.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::BufRead;

use anyhow::Result;
use serde::Deserialize;

use super::{Case, Evidence, Question};
use crate::environment::open_data_file;

/// An abstract or a claim.
#[derive(Deserialize)]
struct Entry {
    #[serde(rename = "_id")]
    id: String,
    #[serde(default)]
    title: String,
    text: String,
}

pub(super) fn load_case() -> Result<Case> {
    let mut case = Case::default();
    for Entry { id, title, text } in load_entries("scifact/corpus.jsonl")? {
        case.files.push((format!("shared/{id}.md"), format!("# {title}\n\n{text}\n")));
    }
    let queries = load_entries("scifact/queries.jsonl")?;
    let query_texts: HashMap<_, _> =
        queries.into_iter().map(|query| (query.id, query.text)).collect();
    for split in ["train", "test"] {
        for (query_id, file_names) in load_relevant_files(split)? {
            case.questions.push(Question {
                text: query_texts[&query_id].clone(),
                now: None,
                category: split.into(),
                evidence: Evidence::Keys(file_names),
                sessions: HashSet::new(),
            });
        }
    }
    Ok(case)
}

fn load_entries(name: &str) -> Result<Vec<Entry>> {
    open_data_file(name)?.lines().map(|line| Ok(serde_json::from_str(&line?)?)).collect()
}

/// The names of the relevant files for each query id in `split`.
fn load_relevant_files(split: &str) -> Result<BTreeMap<String, HashSet<String>>> {
    let mut files_by_query = BTreeMap::<String, HashSet<String>>::new();
    for line in open_data_file(&format!("scifact/qrels/{split}.tsv"))?.lines().skip(1) {
        if let [query_id, document_id, _] = line?.split('\t').collect::<Vec<_>>()[..] {
            files_by_query.entry(query_id.into()).or_default().insert(format!("{document_id}.md"));
        }
    }
    Ok(files_by_query)
}
