// `linewire load` against servers on each official SDK, and against real servers.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { promisify } from "node:util";
import { LATEST_LEGACY, MODERN, linewire, projectPath } from "../support/servers.js";

const cwd = projectPath("benches/peers");
const { peers } = JSON.parse(readFileSync(`${cwd}/peers.json`, "utf8"));
const peer = (name) => peers.find((candidate) => candidate.name === name);

const ADD = ["--tool", "add", "--args", '{"a":2,"b":3}'];

async function expectCleanRun(command, flags, revision) {
  const pace = ["--clients", "2", "--in-flight", "4", "--warmup", "0s", "--duration", "300ms"];
  const load = ["load", ...pace, ...flags, "--json", "-", "--", ...command];
  const { stdout } = await promisify(execFile)(linewire, load, { cwd });
  const [server] = JSON.parse(stdout).servers;
  assert.equal(server.revision, revision);
  assert.ok(server.requests.sent > 0);
  assert.equal(server.requests.ok, server.requests.sent);
  assert.equal(server.per_client.processes, 1);
}

const sdkServers = [
  peer("typescript-sdk-1"),
  peer("typescript-sdk-2"),
  peer("python-sdk"),
  // The same source as the peer, but the build that `interop/run` makes takes far less time.
  { ...peer("rmcp-fastest"), command: [projectPath("interop/target/debug/rmcp-fastest")] },
];

for (const { name, command, modern } of sdkServers) {
  test(`load finds the era of ${name} and calls a tool`, () =>
    expectCleanRun(command, ADD, modern ? MODERN : LATEST_LEGACY));

  if (modern) {
    test(`load holds ${name} to ${LATEST_LEGACY} when told to`, () =>
      expectCleanRun(command, [...ADD, "--revision", LATEST_LEGACY], LATEST_LEGACY));
  }
}

for (const { name, command, modern } of peers.filter(({ kind }) => kind === "real")) {
  test(`load lists the tools of ${name}`, () =>
    expectCleanRun(command, [], modern ? MODERN : LATEST_LEGACY));
}
