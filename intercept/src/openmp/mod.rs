//! Records and replays the OpenMP schedule.
