//! `nats-server` processes on loopback, and stores that sync through them.

use std::collections::BTreeSet;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;
use trilith::{Memory, RecordId};
use trilith_nats::async_nats::{self, jetstream};

const WAIT_TIMEOUT: Duration = Duration::from_secs(180);

#[track_caller]
pub fn wait_until(description: &str, mut condition: impl FnMut() -> bool) {
    let started_at = Instant::now();
    while !condition() {
        assert!(started_at.elapsed() < WAIT_TIMEOUT, "timed out waiting until {description}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// A child process that is killed on drop.
pub struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub struct Server {
    process: Option<Process>,
    pub directory: TempDir,
    port: u16,
}

impl Server {
    /// Starts `count` servers, as a cluster if there are several. `settings` is added to each
    /// configuration.
    pub fn start_cluster(count: usize, settings: &str) -> Vec<Self> {
        let listeners: Vec<_> =
            (0..2 * count).map(|_| TcpListener::bind("127.0.0.1:0").unwrap()).collect();
        let ports: Vec<_> =
            listeners.into_iter().map(|listener| listener.local_addr().unwrap().port()).collect();
        let routes: Vec<_> =
            ports[count..].iter().map(|port| format!("nats://127.0.0.1:{port}")).collect();
        let start_server = |index: usize| {
            let directory = tempfile::tempdir().unwrap();
            let port = ports[index];
            let cluster = format!(
                "cluster {{ name: team, listen: 127.0.0.1:{}, routes: {routes:?} }}",
                ports[count + index]
            );
            let cluster = if count > 1 { &cluster } else { "" };
            let config = format!(
                "server_name: n{index}\nlisten: 127.0.0.1:{port}\njetstream {{ store_dir: data }}\n{cluster}\n{settings}"
            );
            std::fs::write(directory.path().join("nats.conf"), config).unwrap();
            let mut server = Self { process: None, directory, port };
            server.start_process();
            server
        };
        (0..count).map(start_server).collect()
    }

    pub fn start_single(settings: &str) -> Self {
        Self::start_cluster(1, settings).remove(0)
    }

    pub fn start_process(&mut self) {
        let mut command = Command::new("nats-server");
        command.args(["-c", "nats.conf"]).current_dir(&self.directory).stderr(Stdio::null());
        self.process = Some(Process(command.spawn().expect("nats-server is installed")));
        wait_until("the server listens", || TcpStream::connect(("127.0.0.1", self.port)).is_ok());
    }

    pub fn kill_process(&mut self) {
        self.process = None;
    }

    pub fn format_url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port)
    }

    fn with_stream<T>(&self, call: impl AsyncFnOnce(jetstream::stream::Stream) -> T) -> T {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            let context = jetstream::new(async_nats::connect(self.format_url()).await.unwrap());
            call(context.get_stream("trilith").await.unwrap()).await
        })
    }

    /// The name of the server that leads the stream.
    pub fn find_stream_leader(&self) -> String {
        self.with_stream(async |stream| {
            stream.cached_info().cluster.clone().unwrap().leader.unwrap()
        })
    }

    /// The subject and the payload of every message in the stream.
    pub fn read_stream_contents(&self) -> String {
        self.with_stream(async |stream| {
            let mut contents = String::new();
            for sequence in 1..=stream.cached_info().state.last_sequence {
                if let Ok(message) = stream.get_raw_message(sequence).await {
                    let payload = String::from_utf8_lossy(&message.payload);
                    contents += &format!("{} {payload}\n", message.subject);
                }
            }
            contents
        })
    }
}

pub struct Host {
    pub memory: Memory,
    pub directory: TempDir,
}

impl Host {
    pub fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        Self { memory: Memory::open(&directory).unwrap(), directory }
    }

    fn build_command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_trilith"));
        command.args(args).env("TRILITH_STORE", self.directory.path());
        command
    }

    pub fn run_command(&self, args: &[&str]) -> Output {
        self.build_command(args).output().unwrap()
    }

    #[track_caller]
    pub fn sync_once(&self, args: &[&str]) {
        let output = self.run_command(&[&["sync", "--once"], args].concat());
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    pub fn spawn_sync(&self, url: &str) -> Process {
        Process(self.build_command(&["sync", url]).spawn().unwrap())
    }

    pub fn log_episode(&self, agent: &str, text: &str) -> RecordId {
        self.memory.agent(agent).unwrap().graph().log(text).unwrap().id
    }

    pub fn has_sent_all(&self) -> bool {
        let Some(status) = self.memory.status().unwrap().sync else { return false };
        status.last_contact_at.is_some() && status.unsent == 0 && status.stale == 0
    }

    /// The export without its header and its order, which differ between stores.
    pub fn export_lines(&self) -> BTreeSet<String> {
        let mut lines = Vec::new();
        self.memory.export(&mut lines).unwrap();
        String::from_utf8(lines).unwrap().lines().skip(1).map(Into::into).collect()
    }

    pub fn contains_text(&self, text: &str) -> bool {
        self.export_lines().iter().any(|line| line.contains(text))
    }
}

/// Runs `sync --once` with `args` on each of `hosts` in turn.
#[track_caller]
pub fn sync_each(hosts: &[&Host], args: &[&str]) {
    for host in hosts {
        host.sync_once(args);
    }
}
