//! Decides which messages answer a question, so that they are forgotten with it.
//!
//! ```text
//! 10:00  Noor       I filed for bankruptcy       the question
//! 10:01  assistant  Sorry about the bankruptcy   an answer
//! 10:02  bot        It lasts a year              an answer
//! 10:03  Noor       Any news?                    not a model's output, so the answers end here
//! ```

use foldhash::HashMap;
use trilith_core::{Content, Detail, Role};

use super::policy;

/// A model's message that follows a question by more than this is not an answer to it.
pub(crate) const MAX_ANSWER_DELAY_MICROS: i64 = 3_600_000_000;

/// Whether `message` is a model's output, from another author than that of `question`.
///
/// A speaker such as `bot` has `Role::Person`. That cannot change, since record ids include the role.
pub(crate) fn can_answer(message: &Content, question: &Content) -> bool {
    match message.detail {
        Detail::Message { role: Role::Assistant, .. } => true,
        Detail::Message { role: Role::Person, .. } => {
            message.author != question.author
                && message.author.as_deref().is_some_and(policy::is_model_speaker)
        }
        _ => false,
    }
}

/// The forgotten questions of an ingest whose answers may still follow, by session key.
#[derive(Default)]
pub(super) struct ForgottenQuestions(HashMap<String, Content>);

impl ForgottenQuestions {
    /// Records that `message` was forgotten, unless it is the assistant's.
    pub(super) fn insert_question(&mut self, message: &Content) {
        if let Detail::Message { session, role: Role::User | Role::Person, .. } = &message.detail {
            self.0.insert(session.clone(), Content { text: String::new(), ..message.clone() });
        }
    }

    /// Whether `message` answers the forgotten question of its session. Any other message of that
    /// session removes the question.
    pub(super) fn match_answer(&mut self, message: &Content) -> bool {
        let Detail::Message { session, .. } = &message.detail else { return false };
        let Some(question) = self.0.get(session) else { return false };
        let delay_micros =
            message.at.timestamp().as_microsecond() - question.at.timestamp().as_microsecond();
        let has_same_turn_id = message.key.is_some() && message.key == question.key;
        let is_answer = can_answer(message, question)
            && (has_same_turn_id || (0..=MAX_ANSWER_DELAY_MICROS).contains(&delay_micros));
        if !is_answer {
            self.0.remove(session);
        }
        is_answer
    }
}
