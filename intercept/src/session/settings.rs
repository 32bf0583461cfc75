//! What the environment asks for.

use std::env::{var, var_os};
use std::path::{PathBuf, absolute};

use provscope_trace::manifest::env;
use provscope_trace::orders::Orders;
use provscope_trace::rank;

pub struct Settings {
    pub run: PathBuf,
    pub original: Option<PathBuf>,
    pub live_clock: bool,
    pub no_data: bool,
    pub counters: Vec<String>,
    pub orders: Orders,
    /// The rank and the size, if a launcher gave them.
    pub launched_as: Option<(u32, u32)>,
}

impl Settings {
    pub fn from_environment() -> Option<Self> {
        let path = |name| absolute(var_os(name)?).ok();
        let is_set = |name| var(name).is_ok_and(|value| value == "1");
        let counters = var(env::COUNTERS).unwrap_or_default();
        Some(Self {
            run: path(env::RECORD)?,
            original: path(env::REPLAY),
            live_clock: is_set(env::LIVE_CLOCK),
            no_data: is_set(env::NO_DATA),
            counters: counters.split_terminator(',').map(Into::into).collect(),
            orders: path(env::ORDERS)
                .and_then(|it| Orders::read(&it).ok())
                .unwrap_or_default(),
            launched_as: rank::from_launcher(),
        })
    }
}
