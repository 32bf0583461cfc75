//! The story of a comparison as plain data.

mod rank_set;

pub use rank_set::RankSet;
