//! The process layer.
