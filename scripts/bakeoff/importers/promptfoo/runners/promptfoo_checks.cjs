// Runs promptfoo's JavaScript assertions, transforms and thresholds as `command` checks.
// `bakeoff import` copies this file into a case.
//
// `node promptfoo_checks.cjs check_2` runs the assertion in the row's column check_2. The column `test` holds the
// `vars` and the metadata that its code is given.

const fs = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { isDeepStrictEqual } = require("node:util");

const given = (name) => fs.readFileSync(process.env[`BAKEOFF_${name}`], "utf8");

function parsed(text, otherwise) {
  try {
    return JSON.parse(text);
  } catch {
    return otherwise;
  }
}

// One line is an expression, perhaps after some declarations. Several lines return their result themselves.
function compiled(code) {
  const make = (body) => new Function("output", "context", "process", body);
  const text = code.trim();
  if (text.includes("\n")) return make(text);
  const line = text.replace(/;+$/, "");
  if (!/^(const|let|var)\s/.test(line)) return make(`return ${line}`);
  for (let end = line.lastIndexOf(";"); end > 0; end = line.lastIndexOf(";", end - 1)) {
    try {
      make(line.slice(0, end)); // fails where the semicolon is inside a string
      return make(`${line.slice(0, end)}; return ${line.slice(end + 1)}`);
    } catch {}
  }
  return make(line);
}

async function load(script) {
  if (script.code !== undefined) return compiled(script.code);
  const module = await import(pathToFileURL(path.join(__dirname, script.file)));
  const exported = script.function ? [module[script.function], module.default?.[script.function]] : [];
  const found = [...exported, module.default, module.default?.default].find((one) => typeof one === "function");
  if (!found) throw new Error(`${script.file} exports no such function.`);
  return found;
}

function textHolds(kind, value, text) {
  if (kind === "is-json") return parsed(text) !== undefined;
  if (kind === "equals") return typeof value === "string" ? text === value : isDeepStrictEqual(parsed(text), value);
  if (kind === "starts-with") return text.startsWith(value);
  if (kind === "regex") return new RegExp(value).test(text);
  const fold = (one) => (kind.startsWith("i") ? one.toLowerCase() : one);
  const found = [value].flat().map((one) => fold(text).includes(fold(one)));
  return kind.endsWith("-any") ? found.includes(true) : !found.includes(false);
}

function graded(result, threshold) {
  if (typeof result === "boolean") return { pass: result };
  if (typeof result === "number") {
    const pass = threshold === undefined ? result > 0 : result >= threshold;
    return { pass, score: result, reason: `The score is ${result}.` };
  }
  if (typeof result?.pass === "boolean") return result;
  throw new TypeError("it returned neither a truth value, nor a number, nor {pass, score, reason}");
}

async function evaluateSet(set, output, context) {
  let [points, weights, pass] = [0, 0, true];
  for (const member of set.assert) {
    const weight = member.weight ?? 1;
    const result = await evaluate(member, output, context);
    points += result.score * weight;
    weights += weight;
    pass &&= result.pass || weight === 0;
  }
  const score = weights ? points / weights : 0;
  if (set.threshold === undefined) return { pass, score };
  return { pass: score >= set.threshold, score, reason: `The score is ${score}, and ${set.threshold} is needed.` };
}

async function evaluate(assertion, output, shared) {
  if (assertion.type === "assert-set") return evaluateSet(assertion, output, shared);
  const kind = assertion.type.replace(/^not-/, "");
  const context = { ...shared, config: assertion.config };
  const transforms = await Promise.all((assertion.transforms ?? []).map(load));
  const script = kind === "javascript" ? await load(assertion) : null;
  async function run(value) {
    for (const transform of transforms) value = await transform(value, context, process);
    if (value === undefined || value === null) throw new TypeError("the transform gave nothing");
    if (script) return script(value, context, process);
    return textHolds(kind, assertion.value, typeof value === "string" ? value : JSON.stringify(value));
  }
  try {
    const result = graded(await run(output), assertion.threshold);
    const pass = result.pass === (kind === assertion.type);
    return { pass, score: result.score ?? Number(pass), reason: result.reason };
  } catch (error) {
    // An error fails the answer, as in promptfoo. But one of these that comes whatever the answer is the check's fault.
    const code = error?.cause?.code ?? error?.code ?? "";
    const isOfTheMachine = error instanceof ReferenceError || /MODULE_NOT_FOUND|^E(NO|CONN|AI)/.test(code);
    if (isOfTheMachine && (await run("").then(() => null, String)) === String(error)) throw error;
    return { pass: false, score: 0, reason: `The assertion threw ${error}.` };
  }
}

async function main(column) {
  const row = JSON.parse(given("ROW"));
  const [assertion, test] = [JSON.parse(row[column]), JSON.parse(row.test)];
  const asked = JSON.parse(given("MESSAGES"));
  const reply = asked.pop();
  let output = reply.content; // as it came, with any thinking
  if (reply.tool_calls) output = reply.content ? reply : reply.tool_calls;
  else if (assertion.parsed) output = parsed(output, output);
  const prompt = asked.length === 1 ? asked[0].content : JSON.stringify(asked, null, 2);
  const { pass, reason } = await evaluate(assertion, output, { vars: test.vars, test, prompt });
  console.log(reason || `The assertion ${assertion.type} ${pass ? "holds" : "does not hold"}.`);
  process.exitCode = pass ? 0 : 1;
}

// A check that dies by a signal gives no verdict, while any exit code would blame the answer.
main(process.argv[2]).catch((error) => {
  fs.writeSync(1, `The assertion cannot run: ${error}\n`);
  process.kill(process.pid, "SIGTERM");
});
