//! Arguments as models really send them, brought into the schema's form and then held to it.

use std::collections::BTreeSet;

use super::probe::Probe;
use super::survey::{Findings, Site, Survey};
use super::validate::{Validator, too_many_steps};
use crate::dispatch::Peer;
use crate::jsonrpc::{Edit, Edits, Json, Presence, RpcError, Tape};

/// Each survey or probe is a pass over the arguments. An alias takes a few.
const MAX_PASSES: usize = 256;
/// A value that is changed or looked into takes about as much memory as this many that are not.
const NODES_PER_FINDING: usize = 16;

pub(super) struct Mender<'a> {
    validator: &'a Validator,
    probe: Probe,
    /// Whether the schema was made from the type, which then has the last word on shapes.
    is_generated: bool,
    findings: Findings,
    passes_left: usize,
}

type Stray<'a> = (Site, Vec<Json<'a>>);

impl<'a> Mender<'a> {
    pub(super) fn new(
        validator: &'a Validator,
        probe: Probe,
        is_generated: bool,
        peer: &Peer,
    ) -> Self {
        Self {
            validator,
            probe,
            is_generated,
            findings: Findings::new(peer.limits().max_nodes / NODES_PER_FINDING),
            passes_left: MAX_PASSES,
        }
    }

    /// Lends arguments that say what `sent` does, and keep every bound.
    pub(super) fn mend<R>(
        mut self,
        sent: Json<'_>,
        visit: impl FnOnce(Json<'_>) -> R,
    ) -> Result<R, RpcError> {
        self.findings.needs_sorting = self.validator.is_laborious(sent);
        self.settle(Tape::copy(sent, &Edits::default()), visit)
    }

    /// Each round's edits hold strings of all later tapes, so they wait on the stack.
    fn settle<R>(
        &mut self,
        tape: Tape<'_>,
        visit: impl FnOnce(Json<'_>) -> R,
    ) -> Result<R, RpcError> {
        match self.round(tape.json())? {
            Some(edits) => self.settle(tape.edited(&edits), visit),
            None => Ok(visit(tape.json())),
        }
    }

    fn spend_a_pass(&mut self) -> Result<(), RpcError> {
        self.passes_left = self.passes_left.checked_sub(1).ok_or_else(too_many_steps)?;
        Ok(())
    }

    /// `None` once `json` needs no change, and has passed.
    fn round(&mut self, json: Json<'_>) -> Result<Option<Edits>, RpcError> {
        self.spend_a_pass()?;
        let survey = Survey::of(json, self.validator.schemas(), &mut self.findings);
        if survey.gave_up() {
            return Err(too_many_steps());
        }
        if survey.is_full() {
            return Err(RpcError::invalid_params(
                "too many keys are unknown, or values not of their type, to look into (max_nodes)",
            ));
        }
        let Survey { edits, strays, misshapen, .. } = survey;
        self.findings.room -= edits.len();
        if !edits.is_empty() {
            return Ok(Some(edits));
        }
        let (strays, known) = (Vec::from_iter(strays), self.findings.aliases.len());
        self.find_aliases(json, &strays, false)?;
        let is_accepted = self.probe.accepts(json);
        if !is_accepted && self.findings.aliases.len() == known {
            self.find_aliases(json, &strays, true)?;
        }
        if self.findings.aliases.len() > known {
            return Ok(Some(edits));
        }
        let mut excused = BTreeSet::new();
        for ((_, is_name), parts) in &misshapen {
            if self.is_generated && is_accepted && self.probe.judges(json, parts[0], *is_name) {
                excused.extend(parts.iter().map(|part| part.address()));
            }
        }
        self.validator.check_except(json, excused)?;
        Ok(None)
    }

    /// Gives all of `strays` twice, and then each half, for as long as the type notices.
    /// It notices only a value that it can read, which may mean converting it.
    fn find_aliases(
        &mut self,
        json: Json<'_>,
        strays: &[Stray<'_>],
        converts: bool,
    ) -> Result<(), RpcError> {
        if strays.is_empty() {
            return Ok(());
        }
        self.spend_a_pass()?;
        let mut allowance = Findings::new(self.findings.room);
        let twice = strays.iter().flat_map(|(_, values)| values).map(|stray| {
            let reading = || allowance.unquoted(*stray).or(stray.as_whole_float().map(Into::into));
            let value = converts.then(reading).flatten();
            (stray.address(), Edit { presence: Presence::Twice, value, ..Edit::default() })
        });
        match (self.probe.repeated(json, &twice.collect()).as_slice(), strays) {
            ([], _) => {}
            (names, [(site, _)]) => {
                let name = names.iter().find(|name| **name != site.1);
                self.findings.aliases.extend(name.map(|name| (site.clone(), *name)));
            }
            _ => {
                let (first, second) = strays.split_at(strays.len() / 2);
                self.find_aliases(json, first, converts)?;
                self.find_aliases(json, second, converts)?;
            }
        }
        Ok(())
    }
}
