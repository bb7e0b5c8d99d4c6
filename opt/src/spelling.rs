//! Finds what a mistyped name was meant to be.

/// The meaning of the spelling that `word` is most likely a slip for, if any is near enough.
pub fn nearest<S: AsRef<str>, T: Ord>(
    word: &str,
    spellings: impl IntoIterator<Item = (S, T)>,
) -> Option<T> {
    let length = word.chars().count();
    let allowed = (length + 1) / 3;
    let score = |(spelling, meaning): (S, T)| {
        let spelling = spelling.as_ref();
        // This keeps a word of megabytes from being compared at all.
        let may_be_near = length.abs_diff(spelling.chars().count()) <= allowed;
        may_be_near.then(|| (strsim::damerau_levenshtein(word, spelling), meaning))
    };
    let (distance, meaning) = spellings.into_iter().filter_map(score).min()?;
    (distance <= allowed).then_some(meaning)
}
