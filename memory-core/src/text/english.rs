//! English word lists and rules for the tokenizer. Text in other languages is not affected.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};

const STOP_WORDS: &str = "
    a about above after again against all also am an and any are as at be because been before
    being below between both but by can cannot could did do does doing done down during each ever
    few for from further had has have having he her here hers herself him himself his how i if in
    into is it its itself just me might more most much must my myself no nor not of off on once
    only onto or other our ours ourselves out over own same shall she should so some such than that
    the their theirs them themselves then there these they this those through to too under until
    up upon us very was we were what when where whether which while who whom whose why with
    would you your yours yourself yourselves";

/// Courtesy words, which have no information about a query's topic.
const COURTESIES: &str = "
    ah bye cheers goodbye greetings haha hello hey hi hiya hm hmm howdy lol nope oh ok okay please
    sorry sup thank thanks thx wow yeah yep yes yo yup";

/// Words that frame a question, as in "remind me what kind of thing I mentioned".
const FRAMING_WORDS: &str = "
    conversation discuss discussed happen happened kind kinds likely many mention mentioned recall
    remember remind said say sort talk talked tell thing things told type types wondering";

/// Words that are small talk if a query has no others, as in "good morning" and "go on".
const FILLERS: &str = "
    afternoon ahead alright awesome continue cool day evening everyone fine go going good got great
    later lot may morning nice night now perfect right see sounds sure welcome well will";

/// Words that occur in text on any topic, so that a match on one is no evidence of relevance.
const COMMON_WORDS: &str = "
    able actually add almost already always another answer anyone anything around ask away back bad
    become begin believe best better big bit bring call change check clear close come couple course
    definitely difference different early easy else end enjoy enough especially even every
    everything example explain far feel find first five four full fun get give glad guess half
    happy hard hear help high hope hour idea important instead keep know last late least leave less
    let life like line little long look love low make matter maybe mean minute move need never new
    next nothing now often old one open part person place point pretty probably put question quick
    quite rather read ready real really reason run second seem set several share short show side
    simple since small someone something sometimes soon start stay step still stop stuff super take
    ten think though three time today together totally try turn two understand use usually wait
    want way week whole without word work world write wrong year yet";

const NUMBER_WORDS: &str = "
    two three four five six seven eight nine ten eleven twelve twenty dozen hundred thousand twice";

const TIME_WORDS: &str = "
    yesterday today tonight tomorrow ago last next recently lately weekend week weeks month months
    year years monday tuesday wednesday thursday friday saturday sunday january february march
    april june july august september october november december summer winter autumn";

/// Irregular forms, as `FORM:BASE`, which the stemmer cannot reduce. Ambiguous forms are omitted.
const IRREGULAR_FORMS: &str = "
    ate:eat eaten:eat became:become began:begin begun:begin bent:bend bitten:bite blew:blow
    blown:blow bought:buy broke:break broken:break brought:bring built:build burnt:burn came:come
    caught:catch children:child chose:choose chosen:choose dealt:deal drank:drink drawn:draw
    dreamt:dream drew:draw driven:drive drove:drive dug:dig fallen:fall fed:feed feet:foot
    fell:fall felt:feel flew:fly flown:fly forgave:forgive forgot:forget forgotten:forget
    fought:fight found:find froze:freeze frozen:freeze gave:give given:give goes:go gone:go got:get
    gotten:get grew:grow grown:grow heard:hear held:hold hid:hide hidden:hide hung:hang kept:keep
    knew:know knives:knife known:know learnt:learn led:lead lent:lend lost:lose made:make men:man
    meant:mean met:meet mice:mouse paid:pay people:person ran:run ridden:ride rode:ride said:say
    sang:sing sat:sit saw:see seen:see sent:send shook:shake shot:shoot shown:show slept:sleep
    sold:sell sought:seek spent:spend spoke:speak spoken:speak stole:steal stolen:steal stood:stand
    struck:strike stuck:stick sung:sing swam:swim swum:swim taken:take taught:teach teeth:tooth
    thought:think threw:throw thrown:throw told:tell took:take understood:understand went:go
    wives:wife woke:wake woken:wake women:woman won:win wore:wear worn:wear written:write
    wrote:write";

/// The word lists that contain a word.
#[derive(Clone, Copy, Default)]
pub(crate) struct WordClasses {
    pub(crate) is_courtesy: bool,
    pub(crate) is_framing: bool,
    pub(crate) is_filler: bool,
    pub(crate) is_time: bool,
    pub(crate) is_number: bool,
}

pub(crate) fn classify_word(word: &str) -> WordClasses {
    static WORD_CLASSES: LazyLock<HashMap<&str, WordClasses>> = LazyLock::new(|| {
        let mut classes_by_word = HashMap::<&str, WordClasses>::default();
        let mut add_class = |words: &'static str, set_class: fn(&mut WordClasses)| {
            for word in words.split_whitespace() {
                set_class(classes_by_word.entry(word).or_default());
            }
        };
        add_class(COURTESIES, |classes| classes.is_courtesy = true);
        add_class(FRAMING_WORDS, |classes| classes.is_framing = true);
        add_class(FILLERS, |classes| classes.is_filler = true);
        add_class(TIME_WORDS, |classes| classes.is_time = true);
        add_class(NUMBER_WORDS, |classes| classes.is_number = true);
        classes_by_word
    });
    if word.starts_with(|c: char| c.is_ascii_digit()) {
        let is_year = word.len() == 4 && matches!(word.parse(), Ok(1900..2100u16));
        return WordClasses { is_time: is_year, is_number: !is_year, ..WordClasses::default() };
    }
    WORD_CLASSES.get(word).copied().unwrap_or_default()
}

pub(crate) fn iter_common_words() -> impl Iterator<Item = &'static str> {
    [COMMON_WORDS, FILLERS].into_iter().flat_map(str::split_whitespace)
}

/// Whether a word is too common to index. `US`, `IT` and `WHO` are names.
pub(crate) fn is_stop_word(folded: &str, original: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> =
        LazyLock::new(|| STOP_WORDS.split_whitespace().collect());
    WORDS.contains(folded) && !matches!(original, "US" | "IT" | "WHO")
}

/// Whether `word` is a filler that can also be a topic.
pub(crate) fn is_searchable_filler(word: &str) -> bool {
    let topics = ["afternoon", "day", "evening", "go", "lot", "may", "morning", "night", "will"];
    topics.iter().any(|topic| topic.eq_ignore_ascii_case(word))
}

/// "How" is omitted, since many greetings start with it.
pub(crate) fn is_question_word(word: &str) -> bool {
    matches!(word, "what" | "when" | "where" | "which" | "who" | "why")
}

/// Whether `text` has a capitalized word within a sentence. One after a comma or a greeting is
/// ignored, since it only names the addressee.
pub(crate) fn contains_proper_noun(text: &str) -> bool {
    // Few words start with a capital, so look for those first.
    let mut capitals = text.char_indices().filter(|(_, character)| character.is_uppercase());
    capitals.any(|(index, capital)| {
        let prefix = text[..index].trim_end_matches(['"', '“', '\'', '(']);
        let Some(before) = prefix.strip_suffix(' ') else { return false };
        let previous_word = before.rsplit(' ').next().unwrap_or_default();
        text[index + capital.len_utf8()..].starts_with(char::is_alphabetic)
            && previous_word.ends_with(char::is_lowercase)
            && !classify_word(&previous_word.to_lowercase()).is_courtesy
    })
}

pub(crate) fn get_base_form(word: &str) -> &str {
    static FORMS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
        IRREGULAR_FORMS.split_whitespace().filter_map(|pair| pair.split_once(':')).collect()
    });
    FORMS.get(word).copied().unwrap_or(word)
}

/// Converts `Mira's` to `Mira`, `l'usine` to `usine`, and `don't` to `not`.
pub(crate) fn strip_clitics(word: &str) -> &str {
    let Some((before, after)) = word.rsplit_once(['\'', '’']) else { return word };
    let is_suffix_among =
        |clitics: &[&str]| clitics.iter().any(|clitic| clitic.eq_ignore_ascii_case(after));
    if is_suffix_among(&["t"]) {
        "not"
    } else if is_suffix_among(&["", "s", "d", "m", "ll", "re", "ve"]) {
        before.rsplit(['\'', '’']).next().unwrap_or(before)
    } else if before.chars().count() <= 2 {
        after
    } else {
        word
    }
}
