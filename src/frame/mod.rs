//! Bytes to lines. No I/O, and no JSON.
//!
//! Read into [`Framer::spare`], report the count to [`Framer::commit`], and take what is complete
//! from [`Framer::next_frame`]. Lines are lent from the buffer that they were read into.
//!
//! ```
//! use linewire::frame::{Frame, Framer};
//!
//! let mut framer = Framer::new(1024);
//! framer.extend(b"one\r\n\ntw");
//! assert!(matches!(framer.next_frame(), Some(Frame::Line(line)) if &*line == b"one"));
//! assert!(framer.next_frame().is_none());
//! framer.extend(b"o\n");
//! assert!(matches!(framer.next_frame(), Some(Frame::Line(line)) if &*line == b"two"));
//! ```

mod newlines;

use std::ops::Deref;

use self::newlines::Newlines;

/// Readable bytes that follow each [`Line`], so that a SIMD parser may load past its end.
pub(crate) const PADDING: usize = 64;

/// The first read is small, because most servers are idle and each touched page counts.
const SMALLEST_READ: usize = 1024;
/// Beyond this, a larger read saves no measurable time.
const LARGEST_READ: usize = 256 * 1024;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// Splits a byte stream at `\n`, in time linear in its length however it is chunked.
///
/// A leading byte-order mark and a trailing `\r` are dropped, and blank lines are skipped.
#[derive(Debug)]
pub struct Framer {
    /// Either empty, or at least `PADDING` longer than `filled`.
    buffer: Vec<u8>,
    /// Where the next line starts. Everything before it has been handed out.
    start: usize,
    /// `start <= filled`. Input ends here.
    filled: usize,
    /// Those between `start` and `filled`.
    newlines: Newlines,
    /// The least room to offer a read. It doubles whenever a read fills it.
    read_size: usize,
    max_line_bytes: usize,
    /// Whether `start` is inside an oversized line.
    skipping: bool,
}

/// What a [`Framer`] found.
#[derive(Debug)]
pub enum Frame<'a> {
    /// A whole line.
    Line(Line<'a>),
    /// The next piece of a line past the limit. The framer keeps none of it.
    Oversized {
        /// The piece.
        bytes: &'a [u8],
        /// Whether the line ends with this piece.
        last: bool,
    },
}

/// One line, without its line end, where it lies in the framer's buffer.
#[derive(Debug)]
pub struct Line<'a> {
    /// The line, and then `PADDING` bytes that are not its own.
    pub(crate) padded: &'a mut [u8],
}

impl Line<'_> {
    /// The line with its own line end, for passing it on as it came.
    #[inline]
    pub fn with_line_end(&self) -> &[u8] {
        let end = self.len();
        &self.padded[..=end + usize::from(self.padded[end] == b'\r')]
    }
}

impl Deref for Line<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.padded[..self.padded.len() - PADDING]
    }
}

impl Framer {
    /// A framer that yields lines longer than `max_line_bytes` as [`Frame::Oversized`].
    pub fn new(max_line_bytes: usize) -> Self {
        Self {
            buffer: Vec::new(),
            start: 0,
            filled: 0,
            newlines: Newlines::default(),
            read_size: SMALLEST_READ,
            max_line_bytes,
            skipping: false,
        }
    }

    /// Room for one read, never empty. Follow the read with [`commit`](Self::commit).
    #[inline]
    pub fn spare(&mut self) -> &mut [u8] {
        self.room(self.read_size)
    }

    /// Takes in the first `count` bytes of [`spare`](Self::spare).
    ///
    /// # Panics
    /// If `count` is more than `spare` offered.
    #[inline]
    pub fn commit(&mut self, count: usize) {
        self.filled += count;
        assert!(count == 0 || self.filled + PADDING <= self.buffer.len());
        if count >= self.read_size {
            self.read_size = (self.read_size * 2).min(LARGEST_READ);
        }
    }

    /// Copies in bytes that were read elsewhere.
    #[inline]
    pub fn extend(&mut self, bytes: &[u8]) {
        self.room(bytes.len())[..bytes.len()].copy_from_slice(bytes);
        self.filled += bytes.len();
    }

    /// Marks the end of input, which completes a last line that has no newline.
    pub fn finish(&mut self) {
        self.extend(b"\n");
    }

    /// The next frame, or `None` until more input arrives.
    #[inline]
    pub fn next_frame(&mut self) -> Option<Frame<'_>> {
        loop {
            let Some(mut end) = self.newlines.next(&self.buffer[..self.filled]) else {
                return self.unfinished_oversized();
            };
            let mut start = std::mem::replace(&mut self.start, end + 1);

            if std::mem::take(&mut self.skipping) {
                let bytes = &self.buffer[start..end];
                return Some(Frame::Oversized { bytes, last: true });
            }
            if self.buffer[start..end].starts_with(BYTE_ORDER_MARK) {
                start += BYTE_ORDER_MARK.len();
            }
            if self.buffer[start..end].ends_with(b"\r") {
                end -= 1;
            }
            if end - start > self.max_line_bytes {
                let bytes = &self.buffer[start..end];
                return Some(Frame::Oversized { bytes, last: true });
            }
            if !self.buffer[start..end].trim_ascii_start().is_empty() {
                let padded = &mut self.buffer[start..end + PADDING];
                return Some(Frame::Line(Line { padded }));
            }
        }
    }

    /// Input that has not been handed out, such as the start of a line.
    pub fn pending(&self) -> &[u8] {
        &self.buffer[self.start..self.filled]
    }

    /// Gives back the memory that earlier input needed.
    pub fn shrink(&mut self) {
        // A line that is still arriving would be copied at each call, and then again as it grows.
        if self.pending().len() > LARGEST_READ {
            return;
        }
        let mut fresh = Self::new(self.max_line_bytes);
        fresh.extend(self.pending());
        fresh.skipping = self.skipping;
        *self = fresh;
    }

    /// Hands out the unfinished line if it is already sure to pass the limit.
    fn unfinished_oversized(&mut self) -> Option<Frame<'_>> {
        let may_be_dropped = BYTE_ORDER_MARK.len() + b"\r".len();
        let pending = self.filled - self.start;
        self.skipping |= pending.saturating_sub(may_be_dropped) > self.max_line_bytes;
        (self.skipping && pending > 0).then(|| {
            let bytes = &self.buffer[self.start..self.filled];
            self.start = self.filled;
            Frame::Oversized { bytes, last: false }
        })
    }

    /// At least `wanted` bytes after `filled`.
    #[inline]
    fn room(&mut self, wanted: usize) -> &mut [u8] {
        // A line moves at most once, as it then starts the buffer.
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.filled, 0);
            self.newlines.move_back(self.start);
            self.filled -= self.start;
            self.start = 0;
        }
        let needed = self.filled + wanted + PADDING;
        if self.buffer.len() < needed {
            self.grow(needed);
        }
        let end = self.buffer.len() - PADDING;
        &mut self.buffer[self.filled..end]
    }

    /// Doubles as a vector does, but not past what the longest line needs.
    fn grow(&mut self, len: usize) {
        if self.buffer.capacity() < len {
            let most = self.max_line_bytes.saturating_add(self.read_size + PADDING);
            let capacity = (2 * self.buffer.capacity()).min(most).max(len);
            self.buffer.reserve_exact(capacity - self.buffer.len());
        }
        self.buffer.resize(len, 0);
    }
}
