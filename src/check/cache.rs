//! Keeps the check of a run that has ended, since every comparison with it asks again.

use std::time::Instant;

use crate::findings::Checked;
use crate::os::cache::{CacheDir, WORTH_CACHING};
use crate::os::progress::Progress;
use crate::parse::Run;

const NAME: &str = "checked";

pub fn check_once(run: &Run) -> Checked {
    let stamps = run
        .shared_stamp()
        .zip(run.stamps())
        .filter(|_| !run.is_live());
    let path = run.path.canonicalize().ok().filter(|_| stamps.is_some());
    let cache = path.and_then(|path| CacheDir::new("check", &format!("{path:?}")).ok());
    if let Some((then, checked)) = cache.as_ref().and_then(|it| it.read(NAME))
        && stamps == Some(then)
    {
        return checked;
    }
    let started = Instant::now();
    let checked = super::check(run, None, &Progress::default()).expect("nothing cancels it");
    // What looked like damage may pass.
    let is_lasting = !checked
        .gaps
        .iter()
        .any(|gap| gap.kind == crate::findings::GapKind::Damaged)
        && !run.failed_a_read();
    if let Some((cache, stamps)) = cache
        .zip(stamps)
        .filter(|_| is_lasting && started.elapsed() > WORTH_CACHING)
    {
        _ = cache.write(NAME, &(stamps, &checked));
    }
    checked
}
