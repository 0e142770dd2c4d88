// The list of streams, which outlasts a server's restart, the header, and following the newest words.

import { element, follow, parameters } from "./feed.js";
import { resume, showTranscript, transcript } from "./transcript.js";

const KEPT_ENTRIES = 200;
const SILENT_S = 10;
const SIGN_OF_LIFE_MS = 3500;

const byId = (id) => document.getElementById(id);
const query = (name) => `?${new URLSearchParams({ stream: name })}`;
const seconds = (delay) => (delay === null ? "–" : `${delay.toFixed(1)} s`);

// The list and the header

const entries = new Map(); // Links stay in place, so that a click or the keyboard's focus is not lost.
let newsAt = null; // When the server was last heard from, while it is connected.

function note({ name, language, closed, scripted, delay, silent }) {
  if (!entries.has(name)) {
    const link = element("a", "", element("bdi", "name", name), element("small", ""));
    link.href = query(name);
    byId("streams").append(element("li", "", link));
    entries.set(name, { link });
  }
  const entry = entries.get(name);
  const heardAt = Date.now() - silent * 1000;
  Object.assign(entry, { language: language || entry.language, closed, scripted, delay, heardAt });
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

// A silence counts only as far as the server can vouch for it.
function stateOf({ closed, heardAt }) {
  if (closed) return { state: "closed", remark: "ended" };
  if (newsAt === null) return { state: "unknown", remark: "no connection" };
  const silence = (Math.min(Date.now(), newsAt + SIGN_OF_LIFE_MS) - heardAt) / 1000;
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
  byId("on-script").hidden = !(state === "live" && entry.scripted);
  setText(byId("delay"), state === "live" ? seconds(entry.delay) : "–");
  Object.assign(byId("overlay-link"), { href: `overlay${query(watched)}`, hidden: false });
}

function revealChosen() {
  entries.get(parameters.get("stream"))?.link.scrollIntoView({ block: "nearest", inline: "nearest" });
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
  if (follows && document.activeElement === byId("back-to-live")) transcript.focus();
  byId("back-to-live").hidden = follows;
}

function backToLive() {
  setFollowing(true);
  keepUp();
}

function noteScroll() {
  if (size() !== lastSize) return keepUp();
  const isAtEnd = transcript.scrollHeight - transcript.scrollTop - transcript.clientHeight < 8;
  if (isAtEnd || transcript.scrollTop < lastTop) setFollowing(isAtEnd);
  lastTop = transcript.scrollTop;
}

transcript.addEventListener("scroll", noteScroll);
new ResizeObserver(keepUp).observe(transcript);
new ResizeObserver(revealChosen).observe(byId("streams"));
byId("back-to-live").addEventListener("click", backToLive);

// The browser would glide to where the end was when the key was pressed, and words arrive meanwhile.
addEventListener("keydown", (event) => {
  if (event.key !== "End" && event.key !== "Home") return;
  event.preventDefault();
  if (event.key === "End") return backToLive();
  transcript.scrollTop = 0;
  noteScroll();
});

drawStates();
setInterval(drawStates, 1000);

follow("list", {
  onConnection(isOpen) {
    byId("connection").textContent = isOpen ? "Connected" : "Reconnecting…";
    document.body.classList.toggle("offline", !isOpen);
    newsAt = null;
    drawStates();
  },
  onNews({ begin, stream, streams }) {
    const listed = entries.size;
    newsAt = Date.now();
    if (begin) resume(begin);
    streams?.forEach(note);
    if (streams) forgetUnlisted(streams);
    if (stream) {
      note(stream);
      if (transcript.scrollTop < lastTop) noteScroll(); // The reader has moved, and the event is yet to come.
      showTranscript(stream);
      keepUp();
    }
    drawStates();
    if (begin || (listed === 0 && entries.size > 0)) revealChosen();
  },
});
