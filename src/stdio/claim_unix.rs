//! Moving the protocol off descriptors 0 and 1.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;

use rustix::stdio::{dup2_stdin, dup2_stdout, stderr, stdin, stdout};

pub(super) fn take_standard_streams() -> io::Result<(File, File)> {
    let input = stdin().try_clone_to_owned()?;
    let output = stdout().try_clone_to_owned()?;
    let null = File::options().read(true).write(true).open("/dev/null")?;
    dup2_stdin(&null)?;
    // After `2>&1`, stderr is the protocol too. A terminal is meant to show both.
    if is_same_stream(output.as_fd(), stderr()) {
        rustix::stdio::dup2_stderr(&null)?;
    }
    dup2_stdout(stderr())?;
    Ok((input.into(), output.into()))
}

fn is_same_stream(one: impl AsFd, other: impl AsFd) -> bool {
    use rustix::fs::{FileType, fstat};
    let (Ok(one), Ok(other)) = (fstat(one), fstat(other)) else {
        return false;
    };
    matches!(FileType::from_raw_mode(one.st_mode), FileType::Fifo | FileType::Socket)
        && (one.st_dev, one.st_ino) == (other.st_dev, other.st_ino)
        // Some systems give every socket the inode number 0.
        && one.st_ino != 0
}
