// Word boundaries in typed text, and the ranges at which a draft's words remain in it.

const UNSPACED_SCRIPTS = [
  "Han",
  "Hiragana",
  "Katakana",
  "Thai",
  "Lao",
  "Khmer",
  "Myanmar",
  "Tibetan",
];
const UNSPACED_CLASS = `[${UNSPACED_SCRIPTS.map((script) => `\\p{sc=${script}}`).join("")}]`;
// A run of letters in a script with spaces, or any other character with its combining marks.
const TOKEN_PATTERN = new RegExp(
  `(?:(?!${UNSPACED_CLASS})[\\p{L}\\p{N}]\\p{M}*)+|\\S\\p{M}*`,
  "gu",
);
const WORD_CHARACTERS = "\\p{L}\\p{M}\\p{N}\\u200c\\u200d'’";
// A hyphen or an opening quotation mark goes with the word after it.
const WORD_PATTERN = new RegExp(
  `[^${WORD_CHARACTERS}\\s]*[${WORD_CHARACTERS}]+|[^${WORD_CHARACTERS}\\s]+`,
  "gu",
);
const UNSPACED_PATTERN = new RegExp(UNSPACED_CLASS, "u");
const MAX_LCS_CELLS = 1_000_000;

const splitTokens = (text) =>
  [...text.matchAll(TOKEN_PATTERN)].map((match) => ({ text: match[0], start: match.index }));

/** Return the pairs of an old and a new token in their longest common subsequence. */
function matchTokens(oldTokens, newTokens) {
  if (oldTokens.length * newTokens.length > MAX_LCS_CELLS) return [];
  const isEqual = (row, column) => oldTokens[row].text === newTokens[column].text;
  const lengths = Array.from(
    { length: oldTokens.length + 1 },
    () => new Uint16Array(newTokens.length + 1),
  );
  for (let row = oldTokens.length - 1; row >= 0; row--) {
    for (let column = newTokens.length - 1; column >= 0; column--) {
      lengths[row][column] = isEqual(row, column)
        ? lengths[row + 1][column + 1] + 1
        : Math.max(lengths[row + 1][column], lengths[row][column + 1]);
    }
  }
  const pairs = [];
  for (let row = 0, column = 0; row < oldTokens.length && column < newTokens.length;) {
    if (isEqual(row, column)) pairs.push([oldTokens[row++], newTokens[column++]]);
    else if (lengths[row][column] === lengths[row + 1][column + 1])
      [row, column] = [row + 1, column + 1];
    else if (lengths[row + 1][column] >= lengths[row][column + 1]) row++;
    else column++;
  }
  return pairs;
}

/**
 * Return `{index, start, end}` for each of `words` that is unchanged in `text`, in order.
 * The result depends on the two texts alone, so it also holds after a reload or a native undo.
 */
export function findWordRanges(words, text) {
  const pairs = matchTokens(splitTokens(words.join("")), splitTokens(text));
  const newOffsets = new Map(
    pairs.flatMap(([oldToken, newToken]) =>
      [...Array(oldToken.text.length).keys()].map((offset) => [
        oldToken.start + offset,
        newToken.start + offset,
      ]),
    ),
  );
  const ranges = [];
  let oldStart = 0;
  for (const [index, word] of words.entries()) {
    const [start, { length }] = [newOffsets.get(oldStart), word.trim()];
    const end = newOffsets.get(oldStart + length - 1) + 1;
    if (text.slice(start, end) === word.trim() && end - start === length) {
      ranges.push({ index, start, end });
    }
    oldStart += word.length;
  }
  return ranges;
}

/**
 * Return the range of the word or punctuation mark of `text` that contains or follows `offset`,
 * with the space after it.
 */
export function findNextWord(text, offset) {
  const match = [...text.matchAll(WORD_PATTERN)].find(
    (word) => word.index + word[0].length > offset,
  );
  let [start, end] = [match.index, match.index + match[0].length];
  if (UNSPACED_PATTERN.test(match[0])) {
    const segments = new Intl.Segmenter(undefined, { granularity: "word" }).segment(match[0]);
    const { index, segment } = segments.containing(Math.max(offset - start, 0));
    [start, end] = [start + index, start + index + segment.length];
  }
  return { start, end: text[end] === " " ? end + 1 : end };
}
