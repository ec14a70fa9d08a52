//! The hosts layer.
