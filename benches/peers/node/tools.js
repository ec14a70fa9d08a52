// The five tools of linewire-server, free of any SDK. Each returns its text, or a promise of it.

function spin(ms) {
  const start = process.cpuUsage();
  const usedMicroseconds = ({ user, system }) => user + system;
  while (usedMicroseconds(process.cpuUsage(start)) < ms * 1000);
  return "done";
}

export const tools = {
  add: {
    description: "Add two numbers",
    fields: { a: "number", b: "number" },
    run: ({ a, b }) => String(a + b),
  },
  echo: {
    description: "Return the text",
    fields: { text: "string" },
    run: ({ text }) => text,
  },
  sleep: {
    description: "Wait without using the CPU",
    fields: { ms: "number" },
    run: ({ ms }) => new Promise((resolve) => setTimeout(resolve, ms, "done")),
  },
  spin: {
    description: "Keep a core busy",
    fields: { ms: "number" },
    run: ({ ms }) => spin(ms),
  },
  blob: {
    description: "Return text of a given size",
    fields: { bytes: "number" },
    run: ({ bytes }) => "x".repeat(bytes),
  },
};

export const textResult = (text) => ({ content: [{ type: "text", text }] });

export const mapValues = (object, convert) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, convert(value)]));
