//! The words of English that hold a sentence together, and say nothing of its subject.

use std::collections::HashSet;
use std::sync::LazyLock;

use foldhash::fast::RandomState;

const WORDS: &str = "a about after again against all also although am an and any are as at be \
    because been before being between both but by can could d did didn do does doesn doing don \
    down during each else even ever every few for from had has have having he her here hers him \
    his how i if in into is isn it its itself just ll m may me might more most much must my no nor \
    not now of off on once only or other our ours out over own re s same shall she should since so \
    some such t than that the their theirs them then there these they this those though through to \
    too under until up us ve very was wasn we were what when whenever where whether which while \
    who whom whose why will with within without won would yet you your yours";

pub(super) fn all() -> impl Iterator<Item = &'static str> {
    WORDS.split(' ')
}

/// `word` is in lower case.
pub(crate) fn is_stop_word(word: &str) -> bool {
    static SET: LazyLock<HashSet<&str, RandomState>> = LazyLock::new(|| all().collect());
    SET.contains(word)
}
