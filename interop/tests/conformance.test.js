// The official conformance suite, through the bridge.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { globSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import YAML from "yaml";
import { startBridge } from "../support/bridge.js";
import { LATEST_LEGACY, MODERN, fixtureServer, projectPath } from "../support/servers.js";

const suite = projectPath("interop/node_modules/@modelcontextprotocol/conformance");

/** The other unscored scenarios are about HTTP or the tasks extension. */
const UNSCORED_BUT_OURS = "json-schema-2020-12";

/** Runs the suite, which saves each scenario's checks under `directory`, and returns its log. */
async function runSuite(revision, directory) {
  const bridge = await startBridge(fixtureServer);
  const flags = ["--url", bridge.url, "--requirements", revision, "--output-dir", directory];
  const log = await new Promise((resolve) =>
    execFile(process.execPath, [join(suite, "dist/index.js"), "server", ...flags], (_, out, err) =>
      resolve(out + err),
    ),
  );
  bridge.close();
  return log;
}

for (const [revision, count] of [
  [LATEST_LEGACY, 30],
  [MODERN, 37],
]) {
  test(`the ${count} scored conformance scenarios of ${revision}`, async (t) => {
    const directory = mkdtempSync(join(tmpdir(), "linewire-conformance-"));
    t.after(() => rmSync(directory, { recursive: true }));
    const log = await runSuite(revision, directory);

    const requirements = readFileSync(join(suite, `requirements/${revision}.yaml`), "utf8");
    const scenarios = YAML.parse(requirements).server;
    assert.equal(scenarios.length, count);
    for (const scenario of [...scenarios, UNSCORED_BUT_OURS]) {
      await t.test(scenario, () => {
        const [file] = globSync(`server-${scenario}-[0-9]*/checks.json`, { cwd: directory });
        assert.ok(file, `the scenario did not run:\n${log}`);
        const checks = JSON.parse(readFileSync(join(directory, file), "utf8"));
        // Stricter than the suite's own score, which lets warnings and skipped checks pass.
        const unmet = checks
          .filter(({ status }) => status !== "SUCCESS" && status !== "INFO")
          .map(({ id, status, errorMessage }) => `${status} ${id}: ${errorMessage}`);
        assert.deepEqual(unmet, []);
        assert.ok(checks.some(({ status }) => status === "SUCCESS"));
      });
    }
  });
}
