//! `trilith sync`, against real servers.

mod account_limits;
mod authentication;
mod failures;
mod forget;
mod servers;
mod spaces;
