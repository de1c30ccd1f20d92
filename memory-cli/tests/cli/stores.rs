//! Selecting the default store, and `init`.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::Value;

use crate::support::{Home, get_stderr};

/// The default store of a command that runs in `directory`, which this creates within `home`.
fn find_store(home: &Home, directory: &str) -> Value {
    let directory = home.path().join(directory);
    fs::create_dir_all(&directory).unwrap();
    let output = home.build_command(&["status", "--json"]).current_dir(directory).output().unwrap();
    serde_json::from_slice::<Value>(&output.stdout).unwrap()["folder"].take()
}

/// Creates the files with which git links `worktree` to `git_directory`.
fn create_linked_worktree(home: &Home, worktree: &str, git_directory: &str) {
    let metadata_directory = home.path().join(git_directory).join("worktrees").join(worktree);
    fs::create_dir_all(&metadata_directory).unwrap();
    fs::write(metadata_directory.join("commondir"), "../..\n").unwrap();
    let worktree = home.path().join(worktree);
    fs::create_dir_all(&worktree).unwrap();
    fs::write(worktree.join(".git"), format!("gitdir: {}\n", metadata_directory.display()))
        .unwrap();
}

#[test]
fn each_repository_has_its_own_store() {
    let home = Home::new();
    for git_directory in ["one/.git", "two/.git"] {
        fs::create_dir_all(home.path().join(git_directory)).unwrap();
    }
    let store = find_store(&home, "one");
    assert_eq!(find_store(&home, "one/src"), store);
    assert_ne!(find_store(&home, "two"), store);
}

#[test]
fn linked_worktree_shares_store_of_main_worktree() {
    let home = Home::new();
    create_linked_worktree(&home, "branch", "one/.git");
    assert_eq!(find_store(&home, "branch"), find_store(&home, "one"));
}

#[test]
fn sibling_bare_repositories_have_separate_stores() {
    let home = Home::new();
    create_linked_worktree(&home, "a", "a.git");
    create_linked_worktree(&home, "b", "b.git");
    assert_ne!(find_store(&home, "a"), find_store(&home, "b"));
}

#[test]
fn init_discards_model_with_wrong_hash() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
        stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}").unwrap();
    });
    let home = Home::new();
    let mut command = home.build_command(&["init"]);
    let output = command.env("HF_ENDPOINT", url).env("NO_PROXY", "127.0.0.1").output().unwrap();
    let stderr = get_stderr(&output);
    assert!(output.status.success() && stderr.contains("SHA-256"), "{stderr}");
    assert_eq!(home.run_json(&["status"])["model"], Value::Null);
}
