//! The usage layer.
