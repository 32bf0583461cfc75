//! What decided a divergence, and of which kind it is.

use super::{Kind, Merge};
use crate::position::{Level, LevelKind, Node};
use crate::program::{ROOT, Spot};

impl Merge {
    /// The kind and site of the divergence that the step from `events` has just met, and the run
    /// whose instruction that is. `open` is how many levels each run has not left in that step.
    pub(super) fn classify(
        &self,
        events: &[Level; 2],
        open: [usize; 2],
    ) -> (Kind, [Node; 2], usize) {
        let program = self.walkers[0].program();
        let causes = [self.walkers[0].cause(), self.walkers[1].cause()];
        let stopped =
            |side: usize| self.walkers[side].state().ended().is_some() || causes[side].cut;
        // A step stays within one block, so of two instructions the earlier is where they parted.
        let point = |side: usize| program.points[causes[side].node.0 as usize];
        let decider = match (stopped(0), stopped(1)) {
            (true, _) => 0,
            (_, true) => 1,
            _ => usize::from(point(1) < point(0)),
        };
        let place = |side: usize| match causes[side].node {
            ROOT => self.root_place(side, &events[side]),
            node => node,
        };
        let mut site = [place(0), place(1)];
        if site[0] != site[1]
            && let Some(other) = program.spot(site[1 - decider])
        {
            // In a changed function, each run's own instruction is the nearest that there is.
            let is_own =
                program.is_changed(other.function_index) && !program.is_call(site[decider]);
            let otherwise = site[if is_own { 1 - decider } else { decider }];
            site[1 - decider] =
                (program.counterpart(site[decider], other.function_index)).unwrap_or(otherwise);
        }
        let kind = if stopped(decider) {
            Kind::End
        } else if program.is_call(causes[decider].node) {
            Kind::Call
        } else if open[0] != open[1] {
            Kind::Loop
        } else {
            Kind::Branch
        };
        (kind, site, decider)
    }

    /// In a changed function the last aligned event may be many iterations back, since some blocks
    /// are no events there. The call that one run alone makes says better where they parted.
    pub(super) fn move_parting_to_call(&mut self, side: usize) {
        let (walker, Some(last_aligned)) = (&self.walkers[side], &mut self.last_aligned) else {
            return;
        };
        let (program, call) = (walker.program(), walker.cause().node);
        let on_block = walker.event().kind == LevelKind::Block;
        let depth = walker.state().stack().len().saturating_sub(on_block.into());
        let in_changed = |spot: Spot| program.is_changed(spot.function_index);
        if walker.level(depth).node == call && program.spot(call).is_some_and(in_changed) {
            let kept = last_aligned.still_current.min(self.common).min(depth);
            last_aligned.still_current = kept;
            last_aligned.at.truncate(kept);
            (last_aligned.at).extend((kept..=depth).map(|depth| walker.level(depth)));
            // The last level names the call, and is no frame around it.
            last_aligned.at[depth].kind = LevelKind::Foreign;
        }
    }

    /// The function that has just ended or begun, where no traced code called it.
    fn root_place(&self, side: usize, event: &Level) -> Node {
        let roots = [side, 1 - side].map(|side| self.walkers[side].level(0));
        let is_frame = |level: &Level| matches!(level.kind, LevelKind::Frame | LevelKind::Return);
        let frame = [*event].into_iter().chain(roots).find(is_frame);
        frame.map_or(ROOT, |frame| {
            self.walkers[side].program().entry(frame.function)
        })
    }
}
