//! What a client can make a connection hold, and for how long.

use std::time::Duration;

const MIB: usize = 1024 * 1024;

/// Gives each limit its field, default and setter from one entry.
macro_rules! limits {
    ($($(#[$doc:meta])* $name:ident: $type:ty = $default:expr;)*) => {
        /// The limits of one connection. The defaults are safe against any client.
        ///
        /// ```
        /// let limits = linewire::Limits::default().max_line_bytes(1 << 20).max_in_flight(64);
        /// ```
        #[derive(Debug, Clone)]
        pub struct Limits {
            $(pub(crate) $name: $type,)*
        }

        impl Default for Limits {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        impl Limits {$(
            $(#[$doc])*
            #[must_use]
            pub fn $name(mut self, $name: $type) -> Self {
                self.$name = $name;
                self
            }
        )*}
    };
}

limits! {
    /// A longer line is refused, and skipped without being stored. Also bounds the reply to a
    /// batch. Default: 32 MiB.
    max_line_bytes: usize = 32 * MIB;
    /// A message with more nested arrays and objects is refused, since reading arguments
    /// recurses. Default: 128.
    max_depth: usize = 128;
    /// While this many requests are waiting, further ones get an overload error. Also bounds the
    /// length of a batch. Default: 10,000.
    max_in_flight: usize = 10_000;
    /// While the waiting requests, and the replies that wait in batches, are this large together,
    /// further requests get an overload error.
    /// Default: 128 MiB.
    max_held_bytes: usize = 128 * MIB;
    /// While the client leaves this much unread, reading and handlers pause. At half as much,
    /// progress and log messages are dropped. Default: 8 MiB.
    max_unsent_bytes: usize = 8 * MIB;
    /// Further blocking handlers wait their turn. Default: 256.
    max_blocking_threads: usize = 256;
    /// Further errors that have no id are not sent, since two programs that answer each other's
    /// errors never stop. Default: 10.
    max_idless_errors_per_second: u32 = 10;
    /// How long handlers may go on after the end of input. Default: 5 s.
    drain_timeout: Duration = Duration::from_secs(5);
    /// On Linux stdio, this much silence after the parent process has died counts as the end of
    /// input. `None` serves on until stdin closes. Default: 1 s.
    orphan_timeout: Option<Duration> = Some(Duration::from_secs(1));
}
