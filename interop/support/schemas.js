// The specification's JSON Schemas, one for each revision. They are not part of this project.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Ajv07 from "ajv";
import Ajv2020 from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { projectPath } from "./servers.js";

const named = process.env.MCP_SCHEMA_DIR;
const directory = named ?? projectPath("../shared/protocol/schema");

/** Why the tests that need the schemas are skipped. A directory that was named must exist. */
export const schemasMissing =
  !named && !existsSync(directory) && "set MCP_SCHEMA_DIR to a directory of <revision>.json files";

/** Members whose value is a schema or a bag of the sender's own. */
const OPEN_MEMBERS = new Set(["inputSchema", "outputSchema", "requestedSchema", "_meta", "allOf"]);

/**
 * Forbids members that a type does not list. As published, the schemas allow them, and so would
 * not notice a later revision's field in an earlier revision's reply.
 */
function close(schema) {
  if (typeof schema !== "object" || schema === null) return;
  if (schema.type === "object" && Object.keys(schema.properties ?? {}).length > 0) {
    schema.additionalProperties ??= false;
  }
  for (const [key, value] of Object.entries(schema)) if (!OPEN_MEMBERS.has(key)) close(value);
}

/** Returns a function that asserts that a value is of the named type in `revision`. */
export function loadSchema(revision, { closed }) {
  const schema = JSON.parse(readFileSync(join(directory, `${revision}.json`), "utf8"));
  if (closed) close(schema);
  const [Ajv, types] = schema.$defs ? [Ajv2020, "$defs"] : [Ajv07, "definitions"];
  const ajv = addFormats(new Ajv({ strict: false })).addSchema(schema, "mcp");
  return (type, value) => {
    const valid = ajv.validate(`mcp#/${types}/${type}`, value);
    assert.ok(valid, `not a ${type}: ${JSON.stringify(value)}\n${ajv.errorsText()}`);
  };
}
