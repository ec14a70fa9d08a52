//! The result layer.
