//! A stream gives the same lines in any pieces as it does whole, and no line outgrows the limit.

#![no_main]

use linewire::frame::{Frame, Framer};

/// Each line, or `None` for an oversized one.
fn lines(stream: &[u8], limit: usize, sizes: &[usize]) -> Vec<Option<Vec<u8>>> {
    let (mut framer, mut lines, mut rest) = (Framer::new(limit), Vec::new(), stream);
    for &size in sizes.iter().cycle() {
        let spare = framer.spare();
        let count = size.min(spare.len()).min(rest.len());
        spare[..count].copy_from_slice(&rest[..count]);
        rest = &rest[count..];
        framer.commit(count);
        if rest.is_empty() {
            framer.finish();
        }
        while let Some(frame) = framer.next_frame() {
            match frame {
                Frame::Line(line) => {
                    assert!(line.len() <= limit && !line.contains(&b'\n'));
                    lines.push(Some(line.to_vec()));
                }
                Frame::Oversized { last, .. } => lines.extend(last.then_some(None)),
            }
        }
        assert!(framer.pending().len() <= limit + 4);
        if size % 7 == 0 {
            framer.shrink();
        }
        if rest.is_empty() {
            break;
        }
    }
    lines
}

libfuzzer_sys::fuzz_target!(|input: (u8, [u8; 4], &[u8])| {
    let (limit, sizes, stream) = input;
    let sizes = sizes.map(|size| usize::from(size) + 1);
    assert_eq!(lines(stream, limit.into(), &sizes), lines(stream, limit.into(), &[usize::MAX]));
});
