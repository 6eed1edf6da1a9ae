//! A map from the names and numbers of the text.

use rustc_hash::FxHashMap;

use super::cursor::Key;

/// Numbers are nearly always consecutive, and then index a vector; names and stray numbers are hashed.
pub struct Table<'a, T> {
    dense: Vec<T>,
    hashed: FxHashMap<Key<'a>, T>,
    /// How long `dense` may grow.
    room: usize,
}

impl<'a, T: Copy + Default> Table<'a, T> {
    /// An empty table for a text of this length.
    pub fn new(text_length: usize) -> Self {
        Self { dense: Vec::new(), hashed: FxHashMap::default(), room: text_length / 4 }
    }

    /// The entry for a key, which is the default at first.
    #[inline(always)]
    pub fn entry(&mut self, key: Key<'a>) -> &mut T {
        match key {
            Key::Number(number) if (number as usize) < self.dense.len() => &mut self.dense[number as usize],
            _ => self.new_or_hashed_entry(key),
        }
    }

    fn new_or_hashed_entry(&mut self, key: Key<'a>) -> &mut T {
        match key {
            Key::Number(number) if (number as usize) < self.room => {
                let index = number as usize;
                self.dense.resize((index + 1).max(2 * self.dense.len()).max(64).min(self.room), T::default());
                &mut self.dense[index]
            }
            _ => self.hashed.entry(key).or_default(),
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = (Key<'a>, T)> {
        let numbered = (0..).map(Key::Number).zip(self.dense.iter().copied());
        numbered.chain(self.hashed.iter().map(|(&key, &entry)| (key, entry)))
    }
}
