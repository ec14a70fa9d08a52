//! A bare server loop, with no limits and no protocol, in which each design choice can be switched.

use std::task::{Context, Poll, Waker};

use anyhow::{Context as _, Result, bail};
use linewire::frame::{Frame, Framer, Line};
use linewire::jsonrpc::{Id, Message, Parser};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::mpsc;

use super::descriptors::{Io, Writer};
use super::tools::Call;
use crate::framing::LONGEST_MESSAGE;
use crate::parsing::MAX_DEPTH;
use crate::writing;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Setup {
    pub io: Io,
    pub dispatch: Dispatch,
    pub flush: Flush,
    pub codec: Codec,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Dispatch {
    /// Awaits each handler before it looks at the next request.
    Serial,
    /// Spawns a task for every request.
    TaskEach,
    /// Polls the handler once, and spawns a task only if it is still pending.
    PollFirst,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Flush {
    /// One write for each reply.
    Each,
    /// One write for all the replies at hand.
    Coalesced,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Codec {
    Linewire,
    /// `serde_json::Value` in both directions.
    Value,
}

pub fn serve(setup: Setup) -> Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(answer_all(setup))
}

async fn answer_all(setup: Setup) -> Result<()> {
    let (mut reader, writer) = setup.io.open()?;
    let mut replies = Replies { setup, writer, buffer: Vec::new() };
    let (mut framer, mut parser) = (Framer::new(LONGEST_MESSAGE), Parser::new(MAX_DEPTH));
    let (finish, mut finished) = mpsc::unbounded_channel::<(i64, String)>();
    let mut batch = Vec::new();
    loop {
        tokio::select! {
            biased;
            _ = finished.recv_many(&mut batch, usize::MAX) => {}
            count = reader.read(framer.spare()) => match count? {
                0 => return Ok(()),
                count => framer.commit(count),
            },
        }
        for (id, text) in batch.drain(..) {
            replies.add(id, &text).await?;
        }
        while let Some(Frame::Line(line)) = framer.next_frame() {
            let (id, call) = setup.codec.read(&mut parser, line)?;
            let text = match setup.dispatch {
                Dispatch::Serial => Some(call.answer().await),
                Dispatch::TaskEach => spawn(id, call.answer(), &finish),
                Dispatch::PollFirst => {
                    // The task polls again when it starts, and so leaves a real waker behind.
                    let mut handler = Box::pin(call.answer());
                    match handler.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                        Poll::Ready(text) => Some(text),
                        Poll::Pending => spawn(id, handler, &finish),
                    }
                }
            };
            if let Some(text) = text {
                replies.add(id, &text).await?;
            }
        }
        replies.flush().await?;
    }
}

/// Leaves the answer to a task, and so has none yet.
fn spawn(
    id: i64,
    handler: impl Future<Output = String> + Send + 'static,
    finish: &mpsc::UnboundedSender<(i64, String)>,
) -> Option<String> {
    let finish = finish.clone();
    tokio::spawn(async move { finish.send((id, handler.await)) });
    None
}

impl Codec {
    fn read(self, parser: &mut Parser, line: Line) -> Result<(i64, Call)> {
        match self {
            Self::Linewire => parser.parse(line, |message| match message {
                Ok(Message::Request { id: Id::Integer(id), params, .. }) => {
                    let name = params.get("name").and_then(|name| name.as_str());
                    Ok((id, Call::new(name, params.get("arguments").context("no arguments")?)?))
                }
                other => bail!("not a call: {other:?}"),
            }),
            Self::Value => {
                let mut request: Value = serde_json::from_slice(&line)?;
                let arguments = request["params"]["arguments"].take();
                let call = Call::new(request["params"]["name"].as_str(), arguments)?;
                Ok((request["id"].as_i64().context("no id")?, call))
            }
        }
    }
}

struct Replies {
    setup: Setup,
    writer: Writer,
    buffer: Vec<u8>,
}

impl Replies {
    async fn add(&mut self, id: i64, text: &str) -> Result<()> {
        match self.setup.codec {
            Codec::Linewire => writing::linewire(&mut self.buffer, id, text),
            Codec::Value => writing::serde_json_value(&mut self.buffer, id, text),
        }
        if self.setup.flush == Flush::Each {
            self.flush().await?;
        }
        Ok(())
    }

    async fn flush(&mut self) -> Result<()> {
        if !self.buffer.is_empty() {
            self.writer.write_all(&self.buffer).await?;
            self.writer.flush().await?;
            self.buffer.clear();
        }
        Ok(())
    }
}
