// Which words two answers do not share, for the report and the review.
const MOST_PAIRS = 6_000_000; // the table of the longest common subsequence has one entry for each pair of tokens
const WORDS = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}]|\d+(?:[.,]\d+)+|[\p{L}\p{M}\p{N}_]+|\s+|[^]/gu;
const LINES = /[^\n]*\n|[^\n]+/g;

// For each side, whether each token is in a longest common subsequence. Null where that would take too long.
function sharedTokens(ours, theirs) {
  const shared = [ours, theirs].map((tokens) => tokens.map(() => false));
  const share = (i, j) => (shared[0][i] = shared[1][j] = true);
  let [start, oursEnd, theirsEnd] = [0, ours.length, theirs.length];
  while (start < oursEnd && start < theirsEnd && ours[start] === theirs[start]) share(start, start++);
  while (start < oursEnd && start < theirsEnd && ours[oursEnd - 1] === theirs[theirsEnd - 1]) {
    share(--oursEnd, --theirsEnd);
  }
  const [rows, columns] = [oursEnd - start, theirsEnd - start];
  if (rows * columns > MOST_PAIRS) return null;
  const width = columns + 1;
  const longest = new Uint16Array((rows + 1) * width);
  const same = (i, j) => ours[start + i] === theirs[start + j];
  for (let i = rows - 1; i >= 0; i--) {
    const weight = ours[start + i].trim() ? 8 : 1; // spaces are everywhere, and must not outweigh a word
    for (let j = columns - 1; j >= 0; j--) {
      const at = i * width + j;
      longest[at] = same(i, j) ? longest[at + width + 1] + weight : Math.max(longest[at + width], longest[at + 1]);
    }
  }
  for (let i = 0, j = 0; i < rows && j < columns;) {
    if (same(i, j)) share(start + i++, start + j++);
    else if (longest[(i + 1) * width + j] >= longest[i * width + j + 1]) i++;
    else j++;
  }
  return shared;
}

// Runs of [text, shared]. A space between two changed words joins them, which reads better than confetti.
function runsOf(tokens, shared) {
  const runs = [];
  tokens.forEach((token, n) => {
    const kept = shared[n] && !(token === " " && shared[n - 1] === false && shared[n + 1] === false);
    if (runs.at(-1)?.[1] === kept) runs.at(-1)[0] += token;
    else runs.push([token, kept]);
  });
  return runs;
}

// Each side is a list of texts. Gives the runs of each text, and the share of all that is common. Long texts are compared line by line.
export function difference(ours, theirs) {
  for (const pattern of [WORDS, LINES]) {
    const tokens = [ours, theirs].map((side) => side.map((text) => text.match(pattern) ?? []));
    const shared = sharedTokens(...tokens.map((side) => side.flat()));
    if (!shared) continue;
    const sides = tokens.map((side, n) => side.map((own) => runsOf(own, shared[n].splice(0, own.length))));
    const common = sides.flat(2).reduce((sum, [text, kept]) => sum + (kept ? text.length : 0), 0);
    return { sides, likeness: common / ([...ours, ...theirs].join("").length || 1) };
  }
  return { sides: [ours, theirs].map((side) => side.map((text) => [[text, false]])), likeness: 0 };
}
