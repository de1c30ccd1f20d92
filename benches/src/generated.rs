//! Generates chat messages and questions from fixed seeds, for timing without a data set.
//!
//! The cost of indexing and searching depends on the lengths of messages and of posting lists, so
//! both distributions are calibrated against the 100,000 real messages of the speed benchmarks:
//!
//! | | Real | Generated |
//! |---|---|---|
//! | Words in a message: median, 90th percentile | 8, 23 | 8, 24 |
//! | Share of the 10, 100 and 1,000 most frequent words | 18%, 45%, 77% | 17%, 50%, 76% |
//!
//! Words are drawn independently, so the texts have no topics and cannot measure recall quality.

use std::f64::consts::TAU;

use fastrand::Rng;
use trilith::Message;
use trilith::jiff::{SignedDuration, Timestamp};

const VOCABULARY_SIZE: usize = 100_000;
/// The Zipf-Mandelbrot law: the frequency of a word is proportional to `(rank + 10) ^ -1.25`.
const ZIPF_EXPONENT: f64 = 1.25;
const ZIPF_OFFSET: f64 = 10.0;
/// The parameters of the log-normal distribution of the number of words in a text.
const MEDIAN_MESSAGE_LENGTH: f64 = 8.0;
const MESSAGE_LENGTH_SIGMA: f64 = 0.85;
const MEDIAN_QUESTION_LENGTH: f64 = 9.0;
const QUESTION_LENGTH_SIGMA: f64 = 0.4;

const SESSION_COUNT: usize = 70;
const SPEAKER_COUNT: usize = 6_000;
/// The fraction of messages that end in a question mark.
const QUESTION_FRACTION: f64 = 0.18;
const START_TIME: Timestamp = Timestamp::constant(1_700_000_000, 0);

/// The highest ranks are English words, so that the tokenizer drops stop words as it does in real text.
const FREQUENT_WORDS: &str = "the i to you a it is and that of in for this with on have but my be \
    not can do so if your what are just me or at code was like we as how there an thanks get all \
    no will use from one up know out about need work would they then think some now when help \
    want here more good time any make should right by has am see try way which why them too only \
    function new problem page first does because where still been other error file than into \
    were did project line value test";
const QUESTION_WORDS: [&str; 6] = ["how", "what", "why", "where", "does", "is"];

/// Returns `count` messages, a minute apart. A lower `count` returns a prefix of the same messages.
pub fn generate_messages(count: usize) -> Vec<Message> {
    let vocabulary = Vocabulary::new();
    let mut random = Rng::with_seed(1);
    let mut messages = Vec::with_capacity(count);
    for index in 0..count {
        let session = format!("room{}", sample_zipf_index(&mut random, SESSION_COUNT));
        let speaker = format!("member{}", sample_zipf_index(&mut random, SPEAKER_COUNT));
        let time = START_TIME + SignedDuration::from_mins(index as i64);
        let length = sample_length(&mut random, MEDIAN_MESSAGE_LENGTH, MESSAGE_LENGTH_SIGMA);
        let mut text = vocabulary.sample_text(&mut random, length);
        if random.f64() < QUESTION_FRACTION {
            text.push('?');
        }
        messages.push(Message::new(session, speaker, time, text));
    }
    messages
}

/// Returns `count` questions with the vocabulary of [`generate_messages`].
pub fn generate_questions(count: usize) -> Vec<String> {
    let vocabulary = Vocabulary::new();
    let mut random = Rng::with_seed(2);
    let mut questions = Vec::with_capacity(count);
    for _ in 0..count {
        let first_word = QUESTION_WORDS[random.usize(..QUESTION_WORDS.len())];
        let length = sample_length(&mut random, MEDIAN_QUESTION_LENGTH, QUESTION_LENGTH_SIGMA);
        questions.push(format!("{first_word} {}?", vocabulary.sample_text(&mut random, length)));
    }
    questions
}

/// Returns a pronounceable word that is unique to `index`, such as `badan` for 0.
pub fn generate_word(index: usize) -> String {
    const CONSONANTS: &[u8] = b"bdfghjklmnprstvz";
    const VOWELS: &[u8] = b"aeiou";
    let syllable_count = CONSONANTS.len() * VOWELS.len();
    // Each digit in base `syllable_count` is a syllable, and the offset gives at least two digits.
    let mut number = index + syllable_count;
    let mut word = String::new();
    while number > 0 {
        let digit = number % syllable_count;
        word.push(char::from(CONSONANTS[digit % CONSONANTS.len()]));
        word.push(char::from(VOWELS[digit / CONSONANTS.len()]));
        number /= syllable_count;
    }
    word + "n"
}

/// Samples an index below `count`, with a probability about inversely proportional to `index + 1`.
pub fn sample_zipf_index(random: &mut Rng, count: usize) -> usize {
    (count as f64).powf(random.f64()) as usize - 1
}

/// Samples a log-normal length of at least 1, by the Box-Muller transform.
fn sample_length(random: &mut Rng, median: f64, sigma: f64) -> usize {
    let radius = (-2.0 * (1.0 - random.f64()).ln()).sqrt();
    let standard_normal = radius * (TAU * random.f64()).cos();
    (median * (sigma * standard_normal).exp()).round().max(1.0) as usize
}

struct Vocabulary {
    /// In descending order of frequency.
    words: Vec<String>,
    /// For each word, the probability of drawing that word or an earlier one.
    cumulative_probabilities: Vec<f64>,
}

impl Vocabulary {
    fn new() -> Self {
        let frequent_words = FREQUENT_WORDS.split_whitespace().map(String::from);
        let words = frequent_words.chain((0..).map(generate_word)).take(VOCABULARY_SIZE).collect();
        let mut total_weight = 0.0;
        let mut cumulative_weights = Vec::with_capacity(VOCABULARY_SIZE);
        for rank in 1..=VOCABULARY_SIZE {
            total_weight += (rank as f64 + ZIPF_OFFSET).powf(-ZIPF_EXPONENT);
            cumulative_weights.push(total_weight);
        }
        let probabilities = cumulative_weights.iter().map(|weight| weight / total_weight);
        Self { words, cumulative_probabilities: probabilities.collect() }
    }

    fn sample_text(&self, random: &mut Rng, word_count: usize) -> String {
        let mut words = Vec::with_capacity(word_count);
        for _ in 0..word_count {
            let target = random.f64();
            let index = self.cumulative_probabilities.partition_point(|sum| *sum < target);
            words.push(self.words[index].as_str());
        }
        words.join(" ")
    }
}
