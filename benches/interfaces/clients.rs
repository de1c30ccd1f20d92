//! Minimal clients for the MCP server, the JSON-lines pipe and the HTTP server.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use trilith_benches::program::{ChildProcess, build_command, run_command};

/// A client of a child process that answers each line of JSON with one line.
pub struct JsonLinesClient(ChildProcess);

impl JsonLinesClient {
    pub fn start_mcp(store: &Path) -> Result<Self> {
        Ok(Self(ChildProcess::spawn(build_command(store).arg("mcp"))?))
    }

    pub fn start_pipe(store: &Path) -> Result<Self> {
        let mut process = ChildProcess::spawn(build_command(store).arg("pipe"))?;
        // The pipe prints one line when it is ready.
        process.read_line()?;
        Ok(Self(process))
    }

    /// Calls a tool of the MCP server.
    pub fn call_tool(&mut self, name: &str, arguments: &Value) -> Result<()> {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let request = json!({
            "jsonrpc": "2.0",
            "id": fastrand::u32(..),
            "method": "tools/call",
            "params": {"name": name, "arguments": arguments, "_meta": meta},
        });
        self.send_request(&request, r#""isError":false"#)
    }

    /// Calls an operation of the pipe.
    pub fn call_operation(&mut self, name: &str, request: &Value) -> Result<()> {
        let envelope = json!({
            "id": 1,
            "agent": "main",
            "key": "agent:main:main",
            "chat": {"chat_type": "direct", "channel": "local"},
            "op": name,
            "request": request,
        });
        self.send_request(&envelope, r#""response":"#)
    }

    fn send_request(&mut self, request: &Value, success_marker: &str) -> Result<()> {
        self.0.write_line(&request.to_string())?;
        let response = self.0.read_line()?;
        ensure!(response.contains(success_marker), "the request failed: {response}");
        Ok(())
    }
}

/// A `trilith serve` process on a free loopback port. Dropping it kills the process.
pub struct HttpServer {
    address: String,
    token: String,
    _process: ChildProcess,
}

impl HttpServer {
    pub fn start(store: &Path) -> Result<Self> {
        let token = run_command(build_command(store).arg("token"))?.trim().into();
        let mut process = ChildProcess::spawn(build_command(store).args(["serve", "--port", "0"]))?;
        let first_line: Value = process.read_line()?.parse()?;
        let url = first_line["url"].as_str().context("the server printed no `url`")?;
        Ok(Self { address: url.trim_start_matches("http://").into(), token, _process: process })
    }
}

/// One keep-alive connection.
pub struct HttpClient {
    stream: BufReader<TcpStream>,
    token: String,
}

impl HttpClient {
    pub fn connect(server: &HttpServer) -> Result<Self> {
        let stream = BufReader::new(TcpStream::connect(&server.address)?);
        Ok(Self { stream, token: server.token.clone() })
    }

    pub fn post_operation(&mut self, operation: &str, request: &Value) -> Result<()> {
        let body = request.to_string();
        let message = format!(
            "POST /v1/{operation}?session=bench&owner=true HTTP/1.1\r\nHost: localhost\r\n\
             Authorization: Bearer {}\r\nContent-Length: {}\r\n\r\n{body}",
            self.token,
            body.len()
        );
        self.stream.get_mut().write_all(message.as_bytes())?;

        let header_lines = (&mut self.stream)
            .lines()
            .take_while(|line| !line.as_ref().is_ok_and(String::is_empty))
            .collect::<std::io::Result<Vec<_>>>()?;
        let is_success = header_lines.first().is_some_and(|status| status.contains(" 200 "));
        ensure!(is_success, "the request failed: {header_lines:?}");
        let body_length = header_lines
            .iter()
            .find_map(|line| line.strip_prefix("content-length: "))
            .context("the response has no `content-length`")?;
        Ok(self.stream.read_exact(&mut vec![0; body_length.parse()?])?)
    }
}
