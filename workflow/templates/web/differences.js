// Marks the words that one answer has and the other lacks.
import { make } from "./make.js";

const MOST_COMPARISONS = 4_000_000;
const WORDS = /\p{sc=Han}|\p{sc=Hiragana}|\p{sc=Katakana}|[\p{L}\p{M}\p{N}_]+|\s+|[^]/gu;
const LINES = /[^\n]+\n?|\n/g;

// Flags the pieces that are not in a longest common subsequence. Returns false if that would take too long.
function compare(left, right) {
  let [start, m, n] = [0, left.length, right.length];
  while (start < m && start < n && left[start].text === right[start].text) start += 1;
  while (m > start && n > start && left[m - 1].text === right[n - 1].text) [m, n] = [m - 1, n - 1];
  const [a, b] = [left.slice(start, m), right.slice(start, n)];
  for (const piece of [...a, ...b]) piece.differs = true;
  if (a.length * b.length > MOST_COMPARISONS) return false;
  // Spaces are everywhere, and must not outweigh a word.
  const weights = a.map((piece) => (piece.text.trim() ? 8 : 1));
  const width = b.length + 1;
  const best = new Uint16Array((a.length + 1) * width);
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1, at = i * width + j; j >= 0; j--, at--) {
      best[at] = a[i].text === b[j].text ? best[at + width + 1] + weights[i] : Math.max(best[at + width], best[at + 1]);
    }
  }
  for (let i = 0, j = 0; i < a.length && j < b.length; ) {
    if (a[i].text === b[j].text) a[i++].differs = b[j++].differs = false;
    else if (best[(i + 1) * width + j] >= best[i * width + j + 1]) i += 1;
    else j += 1;
  }
  return true;
}

const pieces = (elements, pattern) => elements.map((one) => (one.textContent.match(pattern) ?? []).map((text) => ({ text })));

function show(element, own) {
  const runs = [];
  own.forEach(({ text, differs }, n) => {
    const marked = Boolean(differs || (text === " " && own[n - 1]?.differs && own[n + 1]?.differs));
    if (runs.at(-1)?.marked === marked) runs.at(-1).text += text;
    else runs.push({ text, marked });
  });
  element.replaceChildren();
  for (const { text, marked } of runs) element.append(marked ? make("mark", null, text) : text);
}

// Each side is a list of elements that hold only text. Long texts are compared line by line.
export function markDifferences(...sides) {
  for (const pattern of [WORDS, LINES]) {
    const split = sides.map((elements) => pieces(elements, pattern));
    if (!compare(split[0].flat(), split[1].flat()) && pattern === WORDS) continue;
    return sides.forEach((elements, side) => elements.forEach((element, n) => show(element, split[side][n])));
  }
}
