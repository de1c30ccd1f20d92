//! An async assistant on two channels. Its owner shares one memory across both, which a stranger
//! cannot read.
//!
//! `cargo run --example two_channels`

use trilith::{Agent, Memory, Recall, Session, Turn};

/// A mock model that replies with the top hit, and then captures the turn.
async fn handle_message(
    assistant: &Agent,
    channel: &str,
    sender: &str,
    text: &str,
) -> trilith::Result<()> {
    let identity = format!("{channel}:{sender}");
    let chat = assistant.session(Session::direct(format!("chat with {identity}"), &identity));
    let context = chat.run(Recall::new(text)).await?;
    let reply = match context.hits.first() {
        Some(hit) => format!("You said: {}", hit.text),
        None => "I know nothing of that yet.".into(),
    };
    println!("{identity}> {text}\n    {reply}");
    chat.run(Turn::new(text, text, reply)).await?;
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let directory = tempfile::tempdir()?;
    let config = r#"access.owners = ["telegram:123", "slack:U9"]"#.parse()?;
    let assistant = Memory::builder(&directory).config(config).open()?.agent("main")?;

    handle_message(&assistant, "telegram", "123", "The spare key is under the blue pot").await?;
    tokio::try_join!(
        handle_message(&assistant, "slack", "U9", "Where is the spare key?"),
        handle_message(&assistant, "slack", "U55", "Where is the spare key?"),
    )?;
    Ok(())
}
