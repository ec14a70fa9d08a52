//! The secrets layer.
