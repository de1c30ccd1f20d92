//! Runs the `trilith` binary in a temporary home directory.

use std::io::{BufRead, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};

use serde_json::Value;

/// One line of input for `ingest`.
pub const MESSAGE_LINE: &str = r#"{"id":"m1","session":"s","speaker":"user","at":"2024-03-14T09:30:00Z","text":"I keep bees"}"#;

/// A home directory, which contains the default store and is the commands' working directory.
pub struct Home(tempfile::TempDir);

impl Home {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A store with [`MESSAGE_LINE`] as a message of the user `ana`.
    pub fn with_message() -> Self {
        let home = Self::new();
        let reports = home.run_json_lines(&["ingest", "-", "--user", "ana"], MESSAGE_LINE);
        assert_eq!(reports[0]["added"], 1);
        home
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Creates the default store, and writes `text` to `path` within it.
    pub fn write_store_file(&self, path: &str, text: &str) {
        let status = self.run_json(&["init", "--no-model"]);
        let path = Path::new(status["folder"].as_str().unwrap()).join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    pub fn build_command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_trilith"));
        command.args(args).current_dir(self.path()).env_remove("TRILITH_STORE").env("TZ", "UTC");
        command.envs(["HOME", "XDG_DATA_HOME", "APPDATA"].map(|name| (name, self.path())));
        command
    }

    pub fn run_command(&self, args: &[&str]) -> Output {
        self.run_with_input(args, "")
    }

    pub fn run_with_input(&self, args: &[&str], input: &str) -> Output {
        let mut command = self.build_command(args);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        child.wait_with_output().unwrap()
    }

    /// Runs a command that must succeed with `--json`, and parses each line of its output.
    #[track_caller]
    pub fn run_json_lines(&self, args: &[&str], input: &str) -> Vec<Value> {
        let output = self.run_with_input(&[args, &["--json"]].concat(), input);
        assert!(output.status.success(), "{}", get_stderr(&output));
        output.stdout.lines().map(|line| line.unwrap().parse().unwrap()).collect()
    }

    #[track_caller]
    pub fn run_json(&self, args: &[&str]) -> Value {
        self.run_json_lines(args, "").remove(0)
    }

    /// Runs a command that must fail, and returns its standard error.
    #[track_caller]
    pub fn run_failing(&self, args: &[&str]) -> String {
        let output = self.run_command(args);
        assert!(!output.status.success(), "{args:?} succeeded");
        get_stderr(&output)
    }
}

pub fn get_stdout(output: &Output) -> String {
    String::from_utf8(output.stdout.clone()).unwrap()
}

pub fn get_stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

#[track_caller]
pub fn count_items(array: &Value) -> usize {
    array.as_array().unwrap().len()
}
