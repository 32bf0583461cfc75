//! Joins the streams of several threads into one.
