//! Handlers that answer no request: they run at the turns of a connection's life.

use std::sync::Arc;

use tokio::task::AbortHandle;

use super::callable::{Callable, Scrutiny, joined};
use super::context::Context;
use super::era::Era;
use super::failure;
use super::handler::{Inputs, Work};
use super::reply::{IntoReply, into_reply};
use super::state::States;
use crate::dispatch::{Peer, Scope};
use crate::jsonrpc::{Json, RpcError};

/// When a hook runs.
#[derive(Clone, Copy)]
pub(super) enum Moment {
    Ready,
    RootsChanged,
    Shutdown,
}

impl Moment {
    const ALL: [Self; 3] = [Self::Ready, Self::RootsChanged, Self::Shutdown];

    fn name(self) -> &'static str {
        match self {
            Self::Ready => "on_ready",
            Self::RootsChanged => "on_roots_changed",
            Self::Shutdown => "on_shutdown",
        }
    }
}

/// The hooks of each moment, in the order given.
#[derive(Clone, Default)]
pub(super) struct Hooks([Vec<Arc<Callable<()>>>; Moment::ALL.len()]);

impl Hooks {
    pub(super) fn add(&mut self, moment: Moment, hook: Callable<()>) {
        self.0[moment as usize].push(Arc::new(hook));
    }

    pub(super) fn has(&self, moment: Moment) -> bool {
        !self.0[moment as usize].is_empty()
    }

    pub(super) fn mistakes(&self, scrutiny: Scrutiny<'_>) -> impl Iterator<Item = String> {
        Moment::ALL.into_iter().flat_map(move |moment| {
            let mistakes = self.0[moment as usize].iter().map(move |hook| hook.verify(scrutiny));
            mistakes.filter_map(move |it| Some(format!("`{}`: {}", moment.name(), it.err()?)))
        })
    }

    /// Runs the hooks of `moment` in turn. Their context lasts until `scope` is closed.
    pub(super) fn run(
        &self,
        moment: Moment,
        states: &States,
        scope: &Scope,
        era: Era<'_>,
    ) -> impl Future<Output = ()> + Send + use<> {
        let mut context = || Context::new(scope.clone(), era.introduction(), None, None);
        let prepare = |hook: &Arc<Callable<()>>| {
            let inputs = Inputs { states, peer: scope.peer(), context: &mut context };
            match hook.prepare(Json::EMPTY_OBJECT, inputs) {
                Work::Async(running) => running,
                Work::Blocking(work) => joined(scope.peer().blocking(work)),
            }
        };
        let hooks: Vec<_> = self.0[moment as usize].iter().map(prepare).collect();
        async move {
            for hook in hooks {
                if let Err(why) = hook.await.map_err(RpcError::from) {
                    failure::log(moment.name(), || why.to_string());
                }
            }
        }
    }

    /// As [`run`](Self::run), beside the connection's requests.
    pub(super) fn spawn(
        &self,
        moment: Moment,
        states: &States,
        peer: &Peer,
        era: Era<'_>,
    ) -> Spawned {
        let scope = Scope::new(peer.clone());
        Spawned { task: tokio::spawn(self.run(moment, states, &scope, era)).abort_handle(), scope }
    }
}

/// Hooks that have begun. Dropping it cancels them, as a client cancels a request.
pub(super) struct Spawned {
    task: AbortHandle,
    scope: Scope,
}

impl Drop for Spawned {
    fn drop(&mut self) {
        self.scope.close();
        self.task.abort();
    }
}

into_reply!(() {
    () => |()| (),
});
