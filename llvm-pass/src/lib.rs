//! provscope.
