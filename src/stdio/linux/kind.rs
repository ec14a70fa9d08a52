//! How to use a pipe or socket without waiting, and without changing flags that others share.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;

use rustix::net::sockopt::socket_type;
use rustix::net::{RecvFlags, SendFlags, SocketType};
use rustix::pipe::{fcntl_getpipe_size, fcntl_setpipe_size};

/// What `statfs` reports for unnamed pipes, and for sockets.
const PIPEFS_MAGIC: u32 = 0x5049_5045;
const SOCKFS_MAGIC: u32 = 0x534F_434B;

/// The size of a pipe while large messages flow. It draws on a quota that all the user's pipes
/// share, so it is taken only when needed and given back when idle.
const LARGE_PIPE_BYTES: usize = 256 * 1024;

pub(super) enum Kind {
    /// Opened anew, so its `O_NONBLOCK` is ours alone. `usual_size` is set while it is grown.
    Pipe { usual_size: Option<usize> },
    /// Each call says not to wait.
    Socket,
}

impl Kind {
    /// Gives the file back if it is of another kind. A named pipe is, because one that is opened
    /// anew does not report that its writer left earlier.
    pub(super) fn open(file: File, access: &mut OpenOptions) -> Result<(OwnedFd, Self), File> {
        match rustix::fs::fstatfs(&file).map(|filesystem| filesystem.f_type as u32) {
            Ok(SOCKFS_MAGIC) if socket_type(&file) == Ok(SocketType::STREAM) => {
                Ok((file.into(), Self::Socket))
            }
            Ok(PIPEFS_MAGIC) => access
                .custom_flags(libc::O_NONBLOCK)
                .open(format!("/proc/self/fd/{}", file.as_raw_fd()))
                .map(|pipe| (pipe.into(), Self::Pipe { usual_size: None }))
                .map_err(|_| file),
            _ => Err(file),
        }
    }

    pub(super) fn read(&self, stream: impl AsFd, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(match self {
            Self::Pipe { .. } => rustix::io::read(stream, buffer)?,
            Self::Socket => rustix::net::recv(stream, buffer, RecvFlags::DONTWAIT)?.0,
        })
    }

    pub(super) fn write(&self, stream: impl AsFd, bytes: &[u8]) -> io::Result<usize> {
        Ok(match self {
            Self::Pipe { .. } => rustix::io::write(stream, bytes)?,
            Self::Socket => {
                rustix::net::send(stream, bytes, SendFlags::DONTWAIT | SendFlags::NOSIGNAL)?
            }
        })
    }

    /// Call when the stream was found full. If the quota says no, the pipe works as it is.
    pub(super) fn grow(&mut self, stream: impl AsFd) {
        if let Self::Pipe { usual_size: usual_size @ None } = self
            && let Ok(size) = fcntl_getpipe_size(&stream)
        {
            *usual_size = Some(size);
            let _ = fcntl_setpipe_size(stream, size.max(LARGE_PIPE_BYTES));
        }
    }

    pub(super) fn shrink(&mut self, stream: impl AsFd) {
        if let Self::Pipe { usual_size } = self {
            usual_size.take_if(|size| fcntl_setpipe_size(stream, *size).is_ok());
        }
    }
}
