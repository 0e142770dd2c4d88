// The list of streams, and one stream's transcript. Both outlast a lost connection and a server's restart.

import { element, follow, parameters } from "./feed.js";

const KEPT_PARAGRAPHS = 200;
const KEPT_WORD_IDS = 5000;
const KEPT_ENTRIES = 200;
const SILENT_S = 10;

const byId = (id) => document.getElementById(id);
const transcript = byId("transcript");
const pending = element("span", "pending");
pending.ariaHidden = "true"; // A screen reader would read every guess aloud.

const spaced = (word) => (word.join ? word.text : `${word.text} `);
const query = (name) => `?${new URLSearchParams({ stream: name })}`;
const seconds = (delay) => (delay === null ? "–" : `${delay.toFixed(1)} s`);

// The list and the header

const entries = new Map(); // Links stay in place, so that a click or the keyboard's focus is not lost.

function note({ name, language, closed, delay, silent }) {
  if (!entries.has(name)) {
    const link = element("a", "", element("bdi", "name", name), element("small", ""));
    link.href = query(name);
    byId("streams").append(element("li", "", link));
    entries.set(name, { link });
  }
  const entry = entries.get(name);
  const heardAt = Date.now() - silent * 1000;
  Object.assign(entry, { language: language || entry.language, closed, delay, heardAt });
}

function forgetUnlisted(streams) {
  const listed = new Set(streams.map((stream) => stream.name));
  for (const [name, { link }] of entries) {
    if (entries.size > KEPT_ENTRIES && !listed.has(name)) {
      link.parentElement.remove();
      entries.delete(name);
    }
  }
}

function duration(total) {
  const [hours, minutes] = [Math.floor(total / 3600), Math.floor(total / 60) % 60];
  if (hours) return `${hours} h ${minutes} min`;
  return minutes ? `${minutes} min ${Math.floor(total % 60)} s` : `${Math.floor(total)} s`;
}

function stateOf({ closed, heardAt }) {
  const silence = (Date.now() - heardAt) / 1000;
  if (closed) return { state: "closed", remark: "ended" };
  return silence < SILENT_S ? { state: "live" } : { state: "silent", remark: `silent for ${duration(silence)}` };
}

function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

function drawStates() {
  const watched = parameters.get("stream");
  for (const [name, entry] of entries) {
    const { state, remark } = stateOf(entry);
    entry.link.className = state;
    entry.link.ariaCurrent = name === watched ? "true" : null;
    setText(entry.link.lastChild, [entry.language, remark ?? seconds(entry.delay)].filter(Boolean).join(" · "));
  }
  if (watched === null) return;
  const entry = entries.get(watched);
  const { state, remark = "" } = entry ? stateOf(entry) : { state: "waiting", remark: "not begun" };
  document.title = `${watched} · Virgule`;
  document.querySelector("header").className = state;
  setText(byId("name"), watched);
  setText(byId("state"), remark);
  setText(byId("delay"), state === "live" ? seconds(entry.delay) : "–");
  Object.assign(byId("overlay-link"), { href: `overlay${query(watched)}`, hidden: false });
}

// The transcript

const wordIds = new Set();
let count = 0; // How many words this connection's server had shown at its last message.
let next = null; // The run and index that the next word has if none is missed.
let hasEnded = false; // The last run was seen to close, so a new one misses nothing.
let isResuming = false; // No new word has come since the connection was made.
let committed = null; // The last paragraph's text, which is only ever added to.

function startParagraph(heading) {
  if (committed && !committed.hasChildNodes()) committed.closest("section").remove();
  const time = heading ? new Date(heading.time * 1000).toISOString().slice(11, 19) : "…";
  committed = element("span", "committed");
  const text = element("p", "", committed);
  text.dir = "auto";
  const label = element("div", "label", time, element("bdi", "speaker", heading?.speaker ?? ""));
  transcript.append(element("section", "", label, text));
  if (transcript.childElementCount > KEPT_PARAGRAPHS) transcript.firstChild.remove();
}

function followsOn(word) {
  const [run, index] = word.resumes ?? word.at ?? [];
  return (index === 0 && hasEnded) || (run === next?.[0] && index <= next?.[1]);
}

function append(word, isAfterGap) {
  const marksGap = isAfterGap && wordIds.size > 0;
  if (marksGap) transcript.append(element("div", "gap", "Some words were missed here"));
  if (marksGap || word.paragraph || !committed) startParagraph(word.paragraph);
  committed.append(spaced(word));
  wordIds.add(word.id);
  if (wordIds.size > KEPT_WORD_IDS) wordIds.delete(wordIds.values().next().value);
}

function showTranscript(stream) {
  const known = isResuming ? stream.words.findLastIndex((word) => wordIds.has(word.id)) + 1 : 0;
  stream.words.slice(known).forEach((word, at) => {
    const isFirst = at === 0 && known === 0;
    const hasSkipped = isFirst && (isResuming ? !followsOn(word) : stream.from !== count);
    append(word, hasSkipped || ("resumes" in word && !(isFirst && isResuming)));
    isResuming = false;
  });
  count = stream.from + stream.words.length;
  if (!isResuming) next = stream.next;
  if (!isResuming || stream.closed) hasEnded = stream.closed;
  if (!committed) startParagraph();
  transcript.lang = stream.language;
  pending.textContent = stream.pending.map(spaced).join("");
  committed.after(pending);
  keepUp();
}

// Following the newest words. Only the reader's own scrolling back stops it, and not a change of size.

let isFollowing = true;
let lastTop = 0;
let lastSize = "";

const size = () => `${transcript.clientWidth} by ${transcript.clientHeight}`;

function keepUp() {
  if (isFollowing) transcript.scrollTop = transcript.scrollHeight;
  [lastTop, lastSize] = [transcript.scrollTop, size()];
}

function setFollowing(follows) {
  isFollowing = follows;
  byId("back-to-live").hidden = follows;
}

function noteScroll() {
  if (size() !== lastSize) return keepUp();
  const isAtEnd = transcript.scrollHeight - transcript.scrollTop - transcript.clientHeight < 8;
  if (isAtEnd || transcript.scrollTop < lastTop) setFollowing(isAtEnd);
  lastTop = transcript.scrollTop;
}

transcript.addEventListener("scroll", noteScroll);
new ResizeObserver(keepUp).observe(transcript);
byId("back-to-live").addEventListener("click", () => {
  setFollowing(true);
  keepUp();
});

drawStates();
setInterval(drawStates, 1000);

follow("list", {
  onConnection(isOpen) {
    byId("connection").textContent = isOpen ? "Connected" : "Reconnecting…";
    document.body.classList.toggle("offline", !isOpen);
  },
  onNews({ begin, stream, streams }) {
    if (begin) isResuming = true;
    streams?.forEach(note);
    if (streams) forgetUnlisted(streams);
    if (stream) {
      note(stream);
      if (transcript.scrollTop < lastTop) noteScroll(); // The reader has moved, and the event is yet to come.
      showTranscript(stream);
    }
    drawStates();
  },
});
