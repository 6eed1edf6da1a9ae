//! Matches an intrinsic's name against a row's pattern.
//!
//! A pattern is literal text and groups: `(.rn|.rz|)`, or `(*round)` for one that many rows share. A choice is `text`,
//! which is its own value, or `text=value=value...`.

use smallvec::SmallVec;

use super::table::shared_group;

/// The values of the choice made in each group so far, as `value=value...`.
#[derive(Default)]
pub struct Choices(SmallVec<[&'static str; 12]>);

impl Choices {
    /// Replaces `<2>` by the second group's first value, `<2b>` by its next, and so on. A missing value is empty.
    pub fn fill(&self, text: &str) -> String {
        let mut parts = text.split('<');
        let mut filled = String::with_capacity(text.len() + 32) + parts.next().unwrap_or_default();
        for (reference, rest) in parts.filter_map(|part| part.split_once('>')) {
            let (group, letter) = reference.split_at(1);
            let position = letter.bytes().next().map_or(0, |letter| usize::from(letter - b'a'));
            let values = self.0[usize::from(group.as_bytes()[0] - b'1')];
            filled.extend([values.split('=').nth(position).unwrap_or_default(), rest]);
        }
        filled
    }
}

/// Calls `found` for each way in which the pattern spells the name.
#[inline]
pub fn each_match(pattern: &'static str, name: &str, found: &mut dyn FnMut(&Choices)) {
    if pattern.starts_with('(') || pattern.as_bytes().first() == name.as_bytes().first() {
        extend(pattern, name, &mut Choices::default(), found);
    }
}

fn extend(pattern: &'static str, name: &str, choices: &mut Choices, found: &mut dyn FnMut(&Choices)) {
    let common = pattern.bytes().zip(name.bytes()).take_while(|&(a, b)| a == b && a != b'(').count();
    let (pattern, name) = (&pattern[common..], &name[common..]);
    let Some((group, rest)) = pattern.strip_prefix('(').and_then(|inside| cut(inside, b')')) else {
        if pattern.is_empty() && name.is_empty() {
            found(choices);
        }
        return;
    };
    let mut group = Some(group.strip_prefix('*').map_or(group, shared_group));
    while let Some(remaining) = group {
        let (choice, later) = cut(remaining, b'|').map_or((remaining, None), |(choice, later)| (choice, Some(later)));
        let (text, values) = cut(choice, b'=').unwrap_or((choice, choice));
        if let Some(name) = name.strip_prefix(text) {
            choices.0.push(values);
            extend(rest, name, choices, found);
            choices.0.pop();
        }
        group = later;
    }
}

/// `split_once`, which is several times quicker this way on strings of a few bytes.
fn cut(text: &str, separator: u8) -> Option<(&str, &str)> {
    text.bytes().position(|byte| byte == separator).map(|at| (&text[..at], &text[at + 1..]))
}

/// Every name that a pattern spells, with repeats.
#[cfg(test)]
pub fn names(pattern: &'static str) -> Vec<String> {
    let Some((literal, (group, rest))) = pattern.split_once('(').and_then(|(a, b)| Some((a, b.split_once(')')?)))
    else {
        return vec![pattern.into()];
    };
    let mut texts: Vec<_> =
        group.strip_prefix('*').map_or(group, shared_group).split('|').flat_map(|c| c.split('=').next()).collect();
    texts.dedup();
    names(rest).iter().flat_map(|tail| texts.iter().map(move |text| [literal, text, tail].concat())).collect()
}
