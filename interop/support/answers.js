// What the JavaScript clients say when the fixture server asks them something.

const FORM = { name: "Ada", color: "green", context: "deadlines" };

export const answers = {
  "elicitation/create": ({ requestedSchema }) => ({
    action: "accept",
    content: Object.fromEntries(
      Object.entries(FORM).filter(([field]) => field in requestedSchema.properties),
    ),
  }),
  "sampling/createMessage": () => ({
    role: "assistant",
    content: { type: "text", text: "Hello" },
    model: "canned",
  }),
  "roots/list": () => ({ roots: [{ uri: "file:///project" }] }),
};
