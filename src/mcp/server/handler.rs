//! Ordinary functions as handlers. The signature declares the inputs.
//!
//! A function is fitted in three steps: [`Signature`] finds its parameters, [`Parameters`] tells
//! their form, and [`Form`] calls it. No step chooses by a bound that an author may have missed,
//! such as `Send` or a derive, so the compiler reports that bound and not a want of candidates.

use std::marker::PhantomData;
use std::pin::Pin;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::context::Context;
use super::failure::Failure;
use super::reply::IntoReply;
use super::state::States;
use crate::dispatch::Peer;
use crate::jsonrpc::RpcError;

/// An async function, or a [`blocking`] one, that takes any of these, in this order:
///
/// - `&self`, or any other reference to a [state](crate::Server::state) of the server
/// - its arguments, as a type that derives `Deserialize` and `JsonSchema`
/// - a [`Context`]
///
/// A closure is cloned for each call. `Shape` only tells the forms apart, and is always inferred.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a handler",
    note = "a handler is an async function, or one wrapped in `linewire::blocking`"
)]
pub trait Handler<Shape>: Send + Sync + 'static {
    /// What it takes from the request.
    type Arguments: DeserializeOwned + JsonSchema;
    /// What it returns.
    type Output;

    #[doc(hidden)]
    fn find_state(states: &States) -> Result<(), String>;

    #[doc(hidden)]
    fn prepare<T: 'static>(
        &self,
        arguments: Self::Arguments,
        inputs: Inputs<'_>,
    ) -> Result<Work<T>, RpcError>
    where
        Self::Output: IntoReply<T>;
}

impl<F, Mode, P, Chosen> Handler<(Mode, P, Chosen)> for F
where
    F: Signature<Mode, P> + Clone + Send + Sync + 'static,
    P: Parameters<Chosen>,
    Chosen: Form<Mode, F>,
{
    type Arguments = Chosen::Arguments;
    type Output = Chosen::Output;

    fn find_state(states: &States) -> Result<(), String> {
        Chosen::find_state(states)
    }

    #[inline]
    fn prepare<T: 'static>(
        &self,
        arguments: Self::Arguments,
        inputs: Inputs<'_>,
    ) -> Result<Work<T>, RpcError>
    where
        Self::Output: IntoReply<T>,
    {
        Chosen::prepare(self.clone(), arguments, inputs)
    }
}

/// A handler that runs on a thread. See [`blocking`].
#[derive(Debug, Clone)]
pub struct Blocking<F>(F);

/// Makes a handler of a function that blocks or computes for long, by running it on a thread pool.
///
/// A thread cannot be stopped from outside, so a long one should ask [`Context::is_cancelled`].
///
/// ```
/// # use linewire::{Server, blocking};
/// let server = Server::new("notes", "1.0")
///     .tool("read", "Read the notes", blocking(|| std::fs::read_to_string("notes.txt")));
/// ```
pub fn blocking<F>(function: F) -> Blocking<F> {
    Blocking(function)
}

/// What a handler may take besides its arguments.
pub struct Inputs<'a> {
    pub(super) states: &'a States,
    pub(super) peer: &'a Peer,
    /// Called only for a handler that takes one.
    pub(super) context: &'a mut dyn FnMut() -> Result<Context, RpcError>,
}

pub(super) type Running<T> = Pin<Box<dyn Future<Output = Result<T, Failure>> + Send>>;

/// A handler with all its inputs. None of it has run yet.
pub enum Work<T> {
    Async(Running<T>),
    Blocking(Box<dyn FnOnce() -> Result<T, Failure> + Send>),
}

#[derive(Deserialize, JsonSchema)]
pub struct NoArguments {}

/// The `Mode` of an async function.
pub struct InPlace;
/// The `Mode` of a [`Blocking`] one.
pub struct OnThread;

/// A function that can be called with the tuple `P`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a function of up to three parameters",
    note = "a handler takes `&self`, its arguments and a `Context`, each at most once and in that order"
)]
pub trait Signature<Mode, P> {}

/// A function whose future may borrow from the parameters `P`.
pub trait AsyncFunction<P> {
    type Future: Future<Output = Self::Output> + Send;
    type Output;

    fn call(self, parameters: P) -> Self::Future;
}

/// A future, under a name whose absence is explained.
#[diagnostic::on_unimplemented(
    message = "this handler is not async: it returns `{Self}`",
    note = "make it `async`, or wrap it in `linewire::blocking` if it blocks or computes for long"
)]
pub trait Awaitable {
    type Output;
    type Future: Future<Output = Self::Output>;

    fn into_future(self) -> Self::Future;
}

#[diagnostic::do_not_recommend]
impl<R: Future> Awaitable for R {
    type Output = R::Output;
    type Future = R;

    #[inline]
    fn into_future(self) -> R {
        self
    }
}

macro_rules! signature {
    ($($value:ident: $type:ident),*) => {
        impl<F: FnOnce($($type),*) -> R, R, $($type),*> Signature<InPlace, ($($type,)*)> for F {}

        impl<F: FnOnce($($type),*) -> R, R, $($type),*> Signature<OnThread, ($($type,)*)>
            for Blocking<F>
        {
        }

        impl<F, R, $($type),*> AsyncFunction<($($type,)*)> for F
        where
            F: FnOnce($($type),*) -> R,
            R: Awaitable<Future: Send>,
        {
            type Future = R::Future;
            type Output = R::Output;

            #[inline]
            fn call(self, ($($value,)*): ($($type,)*)) -> R::Future {
                self($($value),*).into_future()
            }
        }
    };
}

signature!();
signature!(first: P1);
signature!(first: P1, second: P2);
signature!(first: P1, second: P2, third: P3);

/// A tuple of parameters that has the form `Chosen`.
#[diagnostic::on_unimplemented(
    message = "a handler cannot take the parameters `{Self}`",
    note = "it takes `&self`, its arguments and a `Context`, each at most once and in that order",
    note = "the arguments are one struct that derives `Deserialize` and `JsonSchema`"
)]
pub trait Parameters<Chosen> {}

/// Which of the three inputs a handler takes: `()` stands for one that it does not.
pub struct Takes<State, Arguments, Context>(PhantomData<(State, Arguments, Context)>);

/// An input of type `T`.
pub struct One<T>(T);

/// How to call an `F` of one form.
pub trait Form<Mode, F> {
    type Arguments: DeserializeOwned + JsonSchema;
    type Output;

    fn find_state(states: &States) -> Result<(), String>;

    fn prepare<T: 'static>(
        function: F,
        arguments: Self::Arguments,
        inputs: Inputs<'_>,
    ) -> Result<Work<T>, RpcError>
    where
        Self::Output: IntoReply<T>;
}

/// The first, if there are two.
macro_rules! either {
    ($first:ty $(, $second:ty)?) => {
        $first
    };
}

macro_rules! form {
    ([$($state:ident: $S:ident)?] [$($arguments:ident: $A:ident)?] [$($context:ident: $C:ident)?]) => {
        form!(
            Takes<either!($(One<$S>,)? ()), either!($(One<$A>,)? ()), either!($($C,)? ())>,
            [$($state: $S)?] [$($arguments: $A)?] [$($context: $C)?]
        );
    };
    (
        $form:ty,
        [$($state:ident: $S:ident)?] [$($arguments:ident: $A:ident)?] [$($context:ident: $C:ident)?]
    ) => {
        impl<$($S,)? $($A: DeserializeOwned + JsonSchema)?> Parameters<$form>
            for ($(&$S,)? $($A,)? $($C,)?)
        {
        }

        impl<F, R, $($S,)? $($A)?> Form<InPlace, F> for $form
        where
            F: for<'a> AsyncFunction<($(&'a $S,)? $($A,)? $($C,)?), Output = R> + Send + 'static,
            $($S: Send + Sync + 'static,)?
            $($A: DeserializeOwned + JsonSchema + Send + 'static,)?
        {
            form!(@items F, [$($state: $S)?] [$($arguments: $A)?] [$($context: $C)?] function => {
                Work::Async(Box::pin(async move {
                    let output = function.call(($(&*$state,)? $($arguments,)? $($context,)?)).await;
                    Ok(output.into_reply()?)
                }))
            });
        }

        impl<F, R, $($S,)? $($A)?> Form<OnThread, Blocking<F>> for $form
        where
            F: FnOnce($(&$S,)? $($A,)? $($C)?) -> R + Send + 'static,
            $($S: Send + Sync + 'static,)?
            $($A: DeserializeOwned + JsonSchema + Send + 'static,)?
        {
            form!(
                @items Blocking<F>, [$($state: $S)?] [$($arguments: $A)?] [$($context: $C)?]
                function => {
                    Work::Blocking(Box::new(move || {
                        Ok(function.0($(&*$state,)? $($arguments,)? $($context)?).into_reply()?)
                    }))
                }
            );
        }
    };
    (
        @items $F:ty,
        [$($state:ident: $S:ident)?] [$($arguments:ident: $A:ident)?] [$($context:ident: $C:ident)?]
        $function:ident => $work:block
    ) => {
        type Arguments = either!($($A,)? NoArguments);
        type Output = R;

        fn find_state(_states: &States) -> Result<(), String> {
            $(_states.get::<$S>()?;)?
            Ok(())
        }

        #[inline]
        fn prepare<T: 'static>(
            $function: $F,
            _arguments: Self::Arguments,
            _inputs: Inputs<'_>,
        ) -> Result<Work<T>, RpcError>
        where
            R: IntoReply<T>,
        {
            $(let $state = _inputs.states.get::<$S>().map_err(RpcError::internal)?.clone();)?
            $(let $arguments = _arguments;)?
            $(let $context = (_inputs.context)()?;)?
            Ok($work)
        }
    };
}

form!([] [] []);
form!([] [] [context: Context]);
form!([] [arguments: A] []);
form!([] [arguments: A] [context: Context]);
form!([state: S] [] []);
form!([state: S] [] [context: Context]);
form!([state: S] [arguments: A] []);
form!([state: S] [arguments: A] [context: Context]);
