// A conversation, from the turns of reports/html/turns.py. Calls, results and a long system prompt are folded.
import { badge, folded, make } from "./make.js";

const GLIMPSE = 120;
const SHORT_SYSTEM_PROMPT = 600; // characters

// `show` makes the element for a text, and `plain` its string. `open` unfolds all.
export function conversation(turns, show, plain, open = false) {
  const glimpse = (text) => make("span.glimpse", null, plain(text).slice(0, GLIMPSE).replace(/\s+/g, " "));
  const fold = (title, text, short) => folded([make("span.what", null, title), glimpse(text)], open || Boolean(short), show(text));
  const named = (lead, name) => [`${lead} `, make("code", null, name), " "];

  function content({ role, text = null, calls = [], tool = "", failed = false, attachments = [] }) {
    if (role === "tool") return fold([named("Result of", tool), failed && badge("bad", "error")], text);
    if (role === "system") return fold("System prompt", text, plain(text).length <= SHORT_SYSTEM_PROMPT);
    return [
      make("span.speaker", null, role),
      text !== null && show(text),
      attachments.map((name) => make("p.muted.small", null, `Attached: ${name}`)),
      calls.map(([name, given]) => fold(named("Calls", name), given)),
    ];
  }
  return make(
    "ol.conversation",
    null,
    turns.map((turn) => make(`li.from-${turn.role}`, null, content(turn))),
  );
}
