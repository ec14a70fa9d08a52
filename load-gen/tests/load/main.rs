//! `linewire load` and `linewire record`, run as users run them, on servers of known properties.
//!
//! A busy machine can only make things later, so times are held to floors and to loose ceilings.

mod accounting;
mod cleanup;
mod eras;
mod record;
mod support;
mod sweeps;
mod workloads;
