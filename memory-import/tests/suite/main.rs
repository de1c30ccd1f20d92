//! Imports of sources that the tests build from the documented formats.

mod broadcast_log;
mod events;
mod format_detection;
mod graphiti;
mod layouts;
mod markdown;
mod openclaw;
mod senders;
mod setup;
mod support;
mod tables;
mod zeroclaw;
