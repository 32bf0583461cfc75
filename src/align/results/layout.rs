//! Whether two runs are so unlike that only their results can be compared.

use provscope_trace::surroundings::{File, Role};

use crate::align::notes::Notes;
use crate::parse::Run;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// They have different numbers of ranks.
    Ranks,
    /// They begin at these steps.
    Steps([i64; 2]),
    /// They name no steps, but this one is the shorter and reads a file that the other wrote.
    Restart(usize),
}

impl Layout {
    pub fn of(runs: &[Run; 2]) -> Option<Self> {
        runs[0].manifest()?;
        let ranks = runs.each_ref().map(|run| run.rank_without_blocks(0));
        let first_step = |rank| Some(Notes::of(rank).ok()??.steps.first()?.1);
        let calls = ranks
            .each_ref()
            .map(|rank| rank.calls.as_ref().map(|log| log.len()));
        let restarts = |&side: &usize| {
            calls[side] < calls[1 - side] && continues(&runs[side], &runs[1 - side])
        };
        let layout = match ranks.each_ref().map(first_step) {
            [Some(first), Some(second)] => {
                (first != second).then_some(Self::Steps([first, second]))
            }
            _ => (0..2).find(restarts).map(Self::Restart),
        };
        layout.or((runs[0].rank_count != runs[1].rank_count).then_some(Self::Ranks))
    }
}

fn continues(later: &Run, earlier: &Run) -> bool {
    let files = |run: &'_ Run, role| {
        let all = run.surroundings().into_iter().flat_map(|it| &it.files);
        Vec::from_iter(all.filter(|it| it.role == role).cloned())
    };
    let (written, read) = (files(earlier, Role::Output), files(earlier, Role::Input));
    let is_left_behind = |file: &File| {
        file.hash.is_some()
            && written.iter().any(|it| it.hash == file.hash)
            && !read
                .iter()
                .any(|it| it.name == file.name || it.hash == file.hash)
    };
    files(later, Role::Input).iter().any(is_left_behind)
}
