//! Moving the protocol off descriptors 0 and 1.

use std::fs::File;
use std::io;

use rustix::stdio::{dup2_stdin, dup2_stdout, stderr, stdin, stdout};

pub(super) fn take_standard_streams() -> io::Result<(File, File)> {
    let input = stdin().try_clone_to_owned()?;
    let output = stdout().try_clone_to_owned()?;
    dup2_stdin(File::open("/dev/null")?)?;
    dup2_stdout(stderr())?;
    Ok((input.into(), output.into()))
}
