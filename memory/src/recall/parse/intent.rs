//! Classifies a query by its English wording: the type of answer, and the time that it refers to.
//!
//! | Query | Intent |
//! |---|---|
//! | When did Ana move? | `expects_time`, `is_past_tense`, `is_about_history`, `is_about_any_time` |
//! | Who manages Acme now? | `expects_name`, `is_about_present` |
//! | What did you recommend? | `is_past_tense`, `is_about_assistant` |

const PAST_WORDS: &[&str] = &["did", "was", "were", "had", "happened", "ago"];
const PRESENT_WORDS: &[&str] =
    &["is", "are", "do", "does", "what's", "who's", "where's", "now", "currently"];
const NAME_WORDS: &[&str] =
    &["who", "who's", "whom", "where", "where's", "which", "name", "names", "called"];
const HISTORY_WORDS: &[&str] =
    &["previously", "formerly", "history", "changed", "changes", "switched"];
/// These indicate history only in the past tense: "What was the old port?", not "Change the port".
const PAST_HISTORY_WORDS: &[&str] = &["change", "switch", "ever", "previous", "former", "old"];
const IRREGULAR_PAST_VERBS: &[&str] =
    &["said", "told", "gave", "wrote", "made", "sent", "came", "had", "were"];
/// A longer query is treated as a task, which needs current facts whatever dates it names.
const MAX_KEYWORD_QUERY_WORDS: usize = 8;

/// The properties of a query that affect filtering and ranking. Several can be set at once.
pub(crate) struct QueryIntent {
    /// The query asks when or how long.
    pub(crate) expects_time: bool,
    /// The query asks who, where or which.
    pub(crate) expects_name: bool,
    /// The query asks how many or how much.
    pub(crate) expects_amount: bool,
    pub(crate) is_past_tense: bool,
    /// The query asks for a former value or for a change.
    pub(crate) is_about_history: bool,
    /// The query asks about the assistant's messages.
    pub(crate) is_about_assistant: bool,
    /// The query needs the facts that are valid now, even if it also names a date.
    pub(super) is_about_present: bool,
    /// The query needs the facts that are not valid yet.
    pub(super) is_about_future: bool,
    /// The query needs the facts that have been valid at any time up to now.
    pub(crate) is_about_any_time: bool,
}

impl QueryIntent {
    /// Classifies the lowercase `words` of a query.
    pub(super) fn from_words(words: &[String]) -> Self {
        let words = Words(words.iter().map(String::as_str).collect());
        let expects_time = words.expects_time();
        let is_past_tense = words.contains_any(PAST_WORDS);
        let is_about_assistant = words.is_about_assistant();
        let is_about_history = words.contains_any(HISTORY_WORDS)
            || words.contains_pair(|pair| pair == ("used", "to"))
            || (is_past_tense && (expects_time || words.implies_history_in_past_tense()));
        let is_about_any_time = is_about_history
            || (is_past_tense && words.contains_any(&["before"]))
            || words.is_present_perfect_question()
            || (words.starts_with("did") && !is_about_assistant);
        let is_task = words.0.len() > MAX_KEYWORD_QUERY_WORDS;
        Self {
            expects_time,
            expects_name: !expects_time && words.contains_any(NAME_WORDS),
            expects_amount: words.expects_amount(),
            is_past_tense,
            is_about_history,
            is_about_assistant,
            is_about_present: !is_past_tense && (words.contains_any(PRESENT_WORDS) || is_task),
            is_about_future: !is_past_tense && (expects_time || words.mentions_future()),
            is_about_any_time,
        }
    }
}

/// The lowercase words of a query, in order.
struct Words<'a>(Vec<&'a str>);

impl Words<'_> {
    fn starts_with(&self, word: &str) -> bool {
        self.0.first() == Some(&word)
    }

    fn contains_any(&self, choices: &[&str]) -> bool {
        self.0.iter().any(|word| choices.contains(word))
    }

    /// Whether `predicate` holds for two adjacent words.
    fn contains_pair(&self, predicate: impl Fn((&str, &str)) -> bool) -> bool {
        self.0.windows(2).any(|pair| predicate((pair[0], pair[1])))
    }

    fn expects_time(&self) -> bool {
        self.starts_with("when")
            || self.contains_pair(|pair| {
                matches!(
                    pair,
                    ("how", "long")
                        | ("when", "did" | "was" | "were")
                        | ("what" | "which", "date" | "day" | "month" | "year")
                )
            })
    }

    fn expects_amount(&self) -> bool {
        self.contains_pair(|pair| {
            matches!(pair, ("how", "many" | "much" | "long" | "old" | "often" | "far"))
        })
    }

    fn implies_history_in_past_tense(&self) -> bool {
        self.contains_any(PAST_HISTORY_WORDS)
            || self.contains_pair(|pair| pair == ("use", "to"))
            || self.0.last() == Some(&"before")
    }

    fn is_about_assistant(&self) -> bool {
        self.contains_any(&["your", "assistant"])
            || self.contains_pair(|pair| match pair {
                ("did" | "had", "you") => true,
                ("you" | "you've" | "you'd", verb) => is_past_tense_verb(verb),
                _ => false,
            })
    }

    /// True for "Where has she lived?", and false for "I have moved" and "Do we have a shared key?".
    fn is_present_perfect_question(&self) -> bool {
        let has_auxiliary = self.0.iter().take(3).any(|word| matches!(*word, "has" | "have"));
        let has_other_opening =
            matches!(self.0.first(), Some(&("i" | "we" | "do" | "does" | "can")));
        let has_participle = self.0.iter().any(|word| *word == "ever" || is_past_tense_verb(word));
        has_auxiliary && !has_other_opening && has_participle
    }

    fn mentions_future(&self) -> bool {
        self.contains_any(&["upcoming", "future"])
            || self.contains_pair(|pair| match pair {
                // "Will you …" is a request.
                ("will", "you") => false,
                ("will", _) | ("going", "to") => true,
                _ => false,
            })
    }
}

fn is_past_tense_verb(word: &str) -> bool {
    (word.ends_with("ed") && word != "need") || IRREGULAR_PAST_VERBS.contains(&word)
}
