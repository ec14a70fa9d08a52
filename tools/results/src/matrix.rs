//! What `linewire check` finds in a server on each SDK.

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::lab::Lab;
use crate::page::Page;
use crate::part::Part;

const PEERS: [&str; 5] =
    ["rmcp-default", "typescript-sdk-1", "typescript-sdk-2", "python-sdk", "fastmcp"];
/// Slow enough for the checks that interrupt a call.
const TOOL: [&str; 4] = ["--tool", "sleep", "--args", r#"{"ms":400}"#];

#[derive(Serialize, Deserialize)]
pub struct Matrix {
    servers: Vec<Checked>,
}

#[derive(Serialize, Deserialize)]
struct Checked {
    name: String,
    version: Option<String>,
    checks: Vec<Check>,
}

#[derive(Serialize, Deserialize)]
struct Check {
    id: String,
    status: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    detail: Option<String>,
}

impl Check {
    fn is_finding(&self) -> bool {
        self.status == "warn" || self.status == "fail"
    }
}

impl Part for Matrix {
    const NAME: &str = "matrix";

    fn measure(lab: &Lab) -> Result<Self> {
        let peers = PEERS.iter().filter(|name| lab.wants(name)).map(|name| lab.peer(name));
        let mut servers = Vec::new();
        for server in std::iter::once(lab.reference_server()).chain(peers) {
            let server = server?;
            let command = server.command.iter().map(String::as_str);
            let args = TOOL.into_iter().chain(["--"]).chain(command).collect_vec();
            let result: Self = lab.linewire("check", &args)?;
            let checked = result.servers.into_iter().next().context("the result has no server")?;
            servers.push(Checked { name: server.name, version: server.version, ..checked });
        }
        Ok(Self { servers })
    }

    fn render(&self, page: &mut Page) -> Result<()> {
        let checks = || self.servers.iter().flat_map(|server| &server.checks);
        let ids = checks()
            .filter(|check| check.is_finding())
            .map(|check| check.id.as_str())
            .unique()
            .collect_vec();
        page.heading("Faults that `linewire check` finds");
        page.text(format!(
            "The same small server on each SDK, under all {} [checks](../docs/checking-a-server.md). \
             Only those with a finding are listed. `fail` breaks a MUST of the specification; `warn` \
             is about input that hosts rarely send, or about what is only wise. linewire's runtime \
             was written against the same list of faults as these checks.",
            checks().map(|check| &check.id).unique().count()
        ));

        let names = self.servers.iter().map(|server| {
            [Some(&server.name), server.version.as_ref()].into_iter().flatten().join(" ")
        });
        let row = |id: &&str| {
            let verdicts = self.servers.iter().map(|server| {
                match server.checks.iter().find(|check| check.id == *id) {
                    Some(check) if check.is_finding() => format!("**{}**", check.status),
                    other => other.map_or("-", |check| &check.status).to_owned(),
                }
            });
            [format!("`{id}`")].into_iter().chain(verdicts).collect_vec()
        };
        page.table(["Check".to_owned()].into_iter().chain(names), ids.iter().map(row));

        page.folded("What each finding was", |page| {
            let rows = self.servers.iter().flat_map(|server| {
                let findings = server.checks.iter().filter(|check| check.is_finding());
                findings.map(|check| {
                    [
                        server.name.clone(),
                        format!("`{}`", check.id),
                        check.detail.clone().unwrap_or_default(),
                    ]
                })
            });
            page.table(["Server", "Check", "What happened"], rows);
        });
        Ok(())
    }
}
