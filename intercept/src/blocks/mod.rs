//! Records the decisions of instrumented code.
