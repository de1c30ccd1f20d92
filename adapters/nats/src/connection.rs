//! Opens or creates the stream, and pairs it with the store's [`Replica`].

use std::time::Duration;

use async_nats::jetstream::context::{CreateStreamError, CreateStreamErrorKind};
use async_nats::jetstream::message::StreamMessage;
use async_nats::jetstream::stream::{Config, DiscardPolicy, RawMessageErrorKind, Stream};
use async_nats::jetstream::{Context, ContextBuilder, ErrorCode};
use trilith::sync::Replica;

use crate::error::{Error, Result};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(3);
/// The range of sizes to request for a new stream, if the account requires `max_bytes`.
const MAX_DEFAULT_STREAM_BYTES: i64 = 1 << 30;
const MIN_DEFAULT_STREAM_BYTES: i64 = 1 << 20;

/// The stream's name, and the settings that apply if it has to be created.
pub(crate) struct StreamOptions {
    pub(crate) name: String,
    pub(crate) replica_count: Option<usize>,
    pub(crate) max_bytes: Option<u64>,
}

impl StreamOptions {
    pub(crate) fn validate_name(&self) -> trilith::Result<()> {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
        if self.name.is_empty() || !self.name.bytes().all(is_allowed) {
            let advice = "use letters, digits, `-` and `_`";
            return Err(trilith::Error::invalid("stream", &self.name, advice));
        }
        Ok(())
    }

    fn build_config(&self, is_cluster: bool) -> Config {
        Config {
            name: self.name.clone(),
            subjects: vec![format!("{}.>", self.name)],
            num_replicas: self.replica_count.unwrap_or(if is_cluster { 3 } else { 1 }),
            max_bytes: self.max_bytes.map_or(-1, |bytes| bytes.try_into().unwrap_or(i64::MAX)),
            // A full stream must reject new events. The default policy deletes the oldest.
            discard: DiscardPolicy::New,
            ..Config::default()
        }
    }
}

pub(crate) struct StreamConnection {
    pub(crate) context: Context,
    pub(crate) stream: Stream,
    pub(crate) stream_name: String,
    pub(crate) replica: Replica,
}

impl StreamConnection {
    pub(crate) async fn open_stream(
        client: &async_nats::Client,
        options: &StreamOptions,
        replica: &Replica,
    ) -> Result<Self> {
        let context = ContextBuilder::new()
            .timeout(REQUEST_TIMEOUT)
            .ack_timeout(REQUEST_TIMEOUT)
            .backpressure_on_inflight(true)
            .build(client.clone());
        // `server_info` is empty until the client has connected.
        wait_until_connected(client)
            .await
            .map_err(|cause| Error::from_nats("be reached", cause))?;
        let config = options.build_config(client.server_info().cluster.is_some());

        let stream_name = options.name.clone();
        let stream = get_or_create_stream(&context, config)
            .await
            .map_err(|cause| Error::from_nats(format!("open the stream `{stream_name}`"), cause))?;
        let connection = Self { context, stream, stream_name, replica: replica.clone() };
        connection.share_salt().await?;
        Ok(connection)
    }

    /// Runs `call` on a blocking thread.
    pub(crate) async fn call_store<T: Send + 'static>(
        &self,
        call: impl FnOnce(&Replica) -> trilith::Result<T> + Send + 'static,
    ) -> Result<T> {
        let replica = self.replica.clone();
        Ok(trilith::unblock(move || call(&replica)).await?)
    }

    /// Distinguishes this stream from an earlier one of the same name.
    pub(crate) fn get_stream_identity(&self) -> String {
        format_identity(&self.stream)
    }

    /// Publishes `payload`, and waits until the stream has stored it.
    pub(crate) async fn publish_and_wait(
        &self,
        subject: &str,
        payload: Vec<u8>,
    ) -> Result<(), async_nats::Error> {
        self.context.publish(subject.to_owned(), payload.into()).await?.await?;
        Ok(())
    }

    /// Adopts the first salt in the stream, after publishing the store's own if there is none.
    async fn share_salt(&self) -> Result<()> {
        let Some(local_salt) = self.call_store(Replica::export_salt).await? else { return Ok(()) };
        let subject = format!("{}.salt", self.stream_name);
        let mut first_message = self.stream.get_first_raw_message_by_subject(&subject, 1).await;
        if matches!(&first_message, Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound)
        {
            self.publish_and_wait(&subject, local_salt)
                .await
                .map_err(|cause| Error::from_nats(format!("publish to {subject}"), cause))?;
            first_message = self.stream.get_first_raw_message_by_subject(&subject, 1).await;
        }
        let message =
            first_message.map_err(|cause| Error::from_nats(format!("read {subject}"), cause))?;
        self.call_store(move |replica| replica.adopt_salt(&message.payload)).await
    }
}

async fn wait_until_connected(client: &async_nats::Client) -> Result<(), async_nats::Error> {
    Ok(tokio::time::timeout(REQUEST_TIMEOUT, client.flush()).await??)
}

/// The message with the number `sequence`, or `None` if it has been deleted.
pub(crate) async fn find_message(stream: &Stream, sequence: u64) -> Result<Option<StreamMessage>> {
    match stream.get_raw_message(sequence).await {
        Ok(message) => Ok(Some(message)),
        Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => Ok(None),
        Err(error) => Err(Error::from_nats(format!("read event {sequence}"), error)),
    }
}

/// The name of `stream`, a space, and its creation time.
pub(crate) fn format_identity(stream: &Stream) -> String {
    let info = stream.cached_info();
    format!("{} {}", info.config.name, info.created)
}

/// Opens or creates the stream. If the account requires a size and `config` has none, the size is
/// halved from [`MAX_DEFAULT_STREAM_BYTES`] until the account accepts it.
async fn get_or_create_stream(
    context: &Context,
    mut config: Config,
) -> Result<Stream, CreateStreamError> {
    let has_explicit_size = config.max_bytes > 0;
    loop {
        let error = match context.get_or_create_stream(config.clone()).await {
            Ok(stream) => return Ok(stream),
            Err(error) => error,
        };
        let CreateStreamErrorKind::JetStream(cause) = error.kind() else { return Err(error) };
        config.max_bytes = match cause.error_code() {
            _ if has_explicit_size => return Err(error),
            ErrorCode::STREAM_MAX_BYTES_REQUIRED if config.max_bytes <= 0 => {
                MAX_DEFAULT_STREAM_BYTES
            }
            ErrorCode::STREAM_MAX_STREAM_BYTES_EXCEEDED
            | ErrorCode::STORAGE_RESOURCES_EXCEEDED
            | ErrorCode::ACCOUNT_RESOURCES_EXCEEDED
            | ErrorCode::CLUSTER_NO_PEERS
                if config.max_bytes > MIN_DEFAULT_STREAM_BYTES =>
            {
                config.max_bytes / 2
            }
            _ => return Err(error),
        };
    }
}
