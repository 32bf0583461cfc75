//! In which parts two lines differ.
//!
//! Tokens pair up if both lines have the same punctuation. Otherwise words do, which are the texts
//! between spaces. What cannot be paired is a [`Stretch`].

use std::hash::BuildHasher;
use std::ops::Range;

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashSet};
use serde::{Deserialize, Serialize};

use super::tokens::{is_decimal, is_punctuation, shape, tokens, values};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Presence {
    #[default]
    Both,
    /// The second text lacks the line.
    Dropped,
    /// The second text has one more line here, with this shape.
    Added(u64),
}

/// A token of the first line, by its index, and the other line's in its place.
pub(super) type Field<'a> = (usize, [&'a str; 2]);

/// Tokens of the first line, of which only the numbers can have partners.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Stretch {
    pub tokens: Range<usize>,
    is_one_word: bool,
    /// Whether the other line has as many numbers there.
    pub has_paired_numbers: bool,
    /// The names that the other line has somewhere in its stretch too, in order.
    pub kept: Vec<usize>,
}

impl Stretch {
    pub fn keeps(&self, token: usize) -> bool {
        self.kept.binary_search(&token).is_ok()
    }

    /// Inside a word, digits may be part of a random name.
    pub fn has_as_number(&self, token: &str) -> bool {
        is_decimal(token) || (!self.is_one_word && values([token; 2]).is_some())
    }
}

#[derive(Default)]
pub(super) struct Parts<'a> {
    pub presence: Presence,
    /// Of the first line.
    pub shape: u64,
    /// All of the first line.
    pub tokens: Vec<&'a str>,
    /// In order.
    pub fields: Vec<Field<'a>>,
    /// In order.
    pub stretches: Vec<Stretch>,
}

impl<'a> Parts<'a> {
    pub fn of(lines: [Option<&'a str>; 2]) -> Self {
        let mut parts = Self {
            shape: lines[0].map_or(0, shape),
            ..Self::default()
        };
        match lines {
            [Some(a), Some(b)] => parts.add_line([a, b]),
            [None, Some(added)] => parts.presence = Presence::Added(shape(added)),
            [_, None] => parts.presence = Presence::Dropped,
        }
        parts
    }

    /// Whether only fields differ.
    pub fn is_paired(&self) -> bool {
        self.presence == Presence::Both && self.stretches.is_empty()
    }

    /// A hash of where the first line has its punctuation, which gives the tokens' indices their meaning.
    pub fn layout(&self) -> u64 {
        let marks = self.tokens.iter().map(|it| is_punctuation(it));
        FxBuildHasher.hash_one(marks.collect_vec())
    }

    fn add_line(&mut self, lines: [&'a str; 2]) {
        if self.pair(lines) {
            return;
        }
        let [a, b] = lines.map(|it| it.split_whitespace().collect_vec());
        if a.len() == b.len() {
            return self.add_words([&a, &b]);
        }
        let is_alike = |(a, b): &(&&str, &&str)| shape(a) == shape(b);
        let start = a.iter().zip(&b).take_while(is_alike).count();
        let end = (a.iter().rev().zip(b.iter().rev()).take_while(is_alike)).count();
        // In a row of like words, any of them may be the one that was added.
        let shorter = a.len().min(b.len());
        let (start, end) = (start.min(shorter - end), end.min(shorter - start));
        let both = [&a, &b];
        self.add_words(both.map(|it| &it[..start]));
        self.add_stretch(both.map(|it| &it[start..it.len() - end]), false);
        self.add_words(both.map(|it| &it[it.len() - end..]));
    }

    fn add_words(&mut self, [first, second]: [&[&'a str]; 2]) {
        for (&a, &b) in first.iter().zip(second) {
            if !self.pair([a, b]) {
                self.add_stretch([&[a], &[b]], true);
            }
        }
    }

    /// Adds two texts token by token, if they have the same punctuation.
    fn pair(&mut self, texts: [&'a str; 2]) -> bool {
        let [a, b] = texts.map(|it| tokens(it).map(|it| is_punctuation(it).then_some(it)));
        let is_alike = a.eq(b);
        if is_alike {
            for (a, b) in tokens(texts[0]).zip(tokens(texts[1])) {
                self.fields
                    .extend((a != b).then_some((self.tokens.len(), [a, b])));
                self.tokens.push(a);
            }
        }
        is_alike
    }

    fn add_stretch(&mut self, words: [&[&'a str]; 2], is_one_word: bool) {
        let both = words.map(|it| it.iter().flat_map(|word| tokens(word)).collect_vec());
        let start = self.tokens.len();
        self.tokens.extend(&both[0]);
        let others = FxHashSet::from_iter(both[1].iter().filter(|it| !is_punctuation(it)));
        let kept = (start..).zip(&both[0]).filter(|it| others.contains(it.1));
        let mut stretch = Stretch {
            tokens: start..self.tokens.len(),
            is_one_word,
            has_paired_numbers: false,
            kept: kept.map(|it| it.0).collect(),
        };
        let numbers = both.map(|it| (start..).zip(it).filter(|it| stretch.has_as_number(it.1)));
        let [a, b] = numbers.map(Vec::from_iter);
        stretch.has_paired_numbers = a.len() == b.len();
        if stretch.has_paired_numbers {
            let pairs = a.into_iter().zip(b).map(|((at, a), (_, b))| (at, [a, b]));
            self.fields.extend(pairs.filter(|(_, [a, b])| a != b));
        }
        self.stretches.push(stretch);
    }
}
