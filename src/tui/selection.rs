//! The cursor of a list whose rows are all known, and the filter on it.

#[derive(Clone, Default)]
pub struct Selection {
    len: usize,
    /// The rows that a filter leaves, in order. It leaves at least one.
    kept: Option<Vec<usize>>,
    /// An index into all rows.
    pub at: usize,
}

impl Selection {
    pub fn new(len: usize, at: usize) -> Self {
        let mut selection = Self {
            len,
            kept: None,
            at: 0,
        };
        selection.select(at);
        selection
    }

    /// Of the rows in the list.
    pub fn count(&self) -> usize {
        self.kept.as_ref().map_or(self.len, Vec::len)
    }

    /// How many of those come before a row.
    pub fn position_of(&self, row: usize) -> usize {
        (self.kept.as_ref()).map_or(row, |kept| kept.partition_point(|it| *it < row))
    }

    pub fn position(&self) -> usize {
        self.position_of(self.at)
    }

    pub fn row(&self, position: usize) -> usize {
        self.kept.as_ref().map_or(position, |kept| kept[position])
    }

    /// Or the nearest row that is in the list.
    pub fn select(&mut self, row: usize) {
        self.at = self.row(self.position_of(row).min(self.count().saturating_sub(1)));
    }

    /// The row that is so far from the cursor, or else the one at that end.
    pub fn moved(&self, rows: isize) -> usize {
        let position = self.position().saturating_add_signed(rows);
        self.row(position.min(self.count().saturating_sub(1)))
    }

    pub fn is_filtered(&self) -> bool {
        self.kept.is_some()
    }

    pub fn all(&self) -> std::ops::Range<usize> {
        0..self.len
    }

    pub fn keep(&mut self, rows: Option<Vec<usize>>) {
        self.kept = rows.filter(|it| !it.is_empty());
        self.select(self.at);
    }
}
