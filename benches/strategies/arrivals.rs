//! A stand-in for a descriptor: the same bytes over and over, a chunk at a time.

use std::io::{self, Read};

/// What a full pipe gives to one read, and so the size of every strategy's read buffer.
pub const FULL_READ: usize = 64 * crate::suite::KIB;

pub struct Arrivals<'a> {
    stream: &'a [u8],
    /// The part of `stream` that this round has yet to deliver.
    rest: &'a [u8],
    rounds: &'a mut dyn Iterator<Item = ()>,
    chunk: usize,
}

impl<'a> Arrivals<'a> {
    /// Delivers `stream` once for each of `rounds`.
    pub fn new(stream: &'a [u8], chunk: usize, rounds: &'a mut dyn Iterator<Item = ()>) -> Self {
        Self { stream, rest: &[], rounds, chunk }
    }

    /// The next chunk, cut to `room` bytes. The caller copies it, as the kernel would.
    pub fn next(&mut self, room: usize) -> Option<&'a [u8]> {
        if self.rest.is_empty() {
            self.rounds.next()?;
            self.rest = self.stream;
        }
        self.rest.split_off(..self.rest.len().min(self.chunk).min(room))
    }
}

impl Read for Arrivals<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let chunk = self.next(buffer.len()).unwrap_or_default();
        buffer[..chunk.len()].copy_from_slice(chunk);
        Ok(chunk.len())
    }
}
