//! Moving the protocol off the standard handles.

use std::fs::File;
use std::io;
use std::os::windows::io::AsHandle;

pub(super) fn take_standard_streams() -> io::Result<(File, File)> {
    // The clones are not inherited by children.
    let input = io::stdin().as_handle().try_clone_to_owned()?;
    let output = io::stdout().as_handle().try_clone_to_owned()?;
    redirect()?;
    Ok((input.into(), output.into()))
}

/// In a console program the C runtime's `dup2` also sets the standard handle, which Rust and
/// child processes use.
#[allow(unsafe_code)]
fn redirect() -> io::Result<()> {
    // SAFETY: the path is a valid C string. Descriptors 0 and 1 stay open throughout and no Rust
    // value owns them, and `null` is ours alone to close.
    let is_redirected = unsafe {
        let null = libc::open(c"NUL".as_ptr(), libc::O_RDONLY);
        null >= 0 && libc::dup2(null, 0) >= 0 && libc::dup2(2, 1) >= 0 && libc::close(null) == 0
    };
    if is_redirected { Ok(()) } else { Err(io::Error::last_os_error()) }
}
