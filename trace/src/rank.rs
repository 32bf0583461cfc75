//! What a rank says about itself.
