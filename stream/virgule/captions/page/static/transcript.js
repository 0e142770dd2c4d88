// One stream's transcript, built from the server's entries. It outlasts a lost connection and a restart.

import { element } from "./feed.js";

export const transcript = document.getElementById("transcript");
const pending = element("span", "pending");
pending.ariaHidden = "true"; // A screen reader would read every guess aloud.

// Which entries are new. On each connection the server sends all that it has.

const shownIds = new Set();
let last = null; // The last entry that was shown.
let backlog = null; // What has come since the connection was made, while it may all be a repeat.
let keptWords = Infinity;

export function resume(begin) {
  keptWords = begin.kept;
  backlog = last && [];
}

// An entry that is read again from Kafka keeps its time. One from a pipe gets a new time, and is known by its
// content, unless its programme had ended: then that is being played again.
function isRepeat(entry) {
  return entry.at < last.at || (shownIds.has(entry.id) && (entry.at === last.at || last.next !== null));
}

function unseen(entries) {
  if (!backlog) return entries;
  backlog = backlog.concat(entries);
  const known = backlog.findLastIndex((entry) => entry.id === last.id && isRepeat(entry)) + 1;
  if (!known && entries.every(isRepeat)) return [];
  const rest = known ? backlog.slice(known) : backlog.filter((entry) => entry.at >= last.at);
  backlog = null;
  return rest;
}

// The text

const places = new Map(); // The node of each word of the present run that is shown, by its index.
let committed = null; // The last paragraph's text.
let wordCount = 0;

function startParagraph(word) {
  if (committed && !committed.hasChildNodes()) committed.closest("section").remove();
  const time = word ? new Date(word.time * 1000).toISOString().slice(11, 19) : "…";
  committed = element("span", "committed");
  const text = element("p", "", committed);
  text.dir = "auto";
  const label = element("div", "label", time, element("bdi", "speaker", word?.speaker ?? ""));
  transcript.append(element("section", "", label, text));
}

function markStart() {
  if (!transcript.querySelector(".earlier")) transcript.prepend(element("div", "earlier", "Earlier words are not kept"));
}

function dropOldest() {
  while (wordCount > keptWords) {
    const oldest = transcript.querySelector(":scope > :not(.earlier)");
    const words = oldest.querySelector(".committed");
    if (words?.hasChildNodes()) {
      const node = words.removeChild(words.firstChild);
      if (places.get(node.index) === node) places.delete(node.index);
      wordCount--;
    } else {
      oldest.remove();
    }
    markStart();
  }
  for (const id of shownIds) {
    if (shownIds.size <= keptWords) break;
    shownIds.delete(id);
  }
}

function correct({ index, replaces, text, ends }) {
  const nodes = [...places.values()];
  const replaced = nodes.filter((node) => node.index >= index && node.index < index + replaces);
  const before = nodes.findLast((node) => node.index < index);
  const after = nodes.find((node) => node.index >= index + replaces);
  if (text && (before || replaced.length || after?.index === index || index === 0)) {
    const [, words, space] = text.match(/^(.*?)( ?)$/s);
    const made = element("span", "", element("ins", "corrected", words), space);
    made.title = "Corrected after it went on air";
    // Between two paragraphs, words that end a sentence belong to the first.
    if (replaced.length) replaced[0].before(made);
    else if (before && (ends || !after)) before.after(made);
    else if (after) after.before(made);
    else committed?.append(made);
    wordCount++;
  }
  for (const node of replaced) node.textContent = "";
}

function show(entry) {
  const goesOn = last !== null && entry.run === last.run && entry.index === last.next;
  const isWhole = goesOn || (entry.index === 0 && (last === null || last.next === null));
  if (!isWhole && last) transcript.append(element("div", "gap", "Some words were missed here"));
  if (!isWhole && !last) markStart();
  if (!last || last.next === null || entry.run !== last.run || entry.index < last.next) places.clear();
  let opens = !goesOn || !committed?.hasChildNodes() || transcript.lastChild.className === "gap";
  for (const word of entry.words) {
    if (opens || word.opens) startParagraph(word);
    opens = false;
    const node = word.scripted ? element("span", "scripted", word.text) : new Text(word.text);
    committed.append(Object.assign(node, { index: word.index }));
    places.set(word.index, node);
  }
  wordCount += entry.words.length;
  entry.corrections?.forEach(correct);
  shownIds.add(entry.id);
  last = entry;
}

export function showTranscript(stream) {
  unseen(stream.entries).forEach(show);
  dropOldest();
  if (!committed) startParagraph();
  transcript.lang = stream.language;
  pending.textContent = backlog?.length ? "" : stream.pending;
  committed.after(pending);
}
