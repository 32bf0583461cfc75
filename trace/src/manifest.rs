//! What a run says about itself as a whole.
