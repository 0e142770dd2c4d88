// Rows that fill word by word and roll up, on a transparent page. The server lays them out and paces them.

import { element, follow, parameters } from "./feed.js";

const TITLE_SAFE = 0.9; // The area is the middle four fifths of the frame.

const showsPending = parameters.get("pending") !== "off";
const box = document.getElementById("rows");

let viewId = null;
let depth = 2;
let rows = [];
let leftOver = []; // Rows from before the server restarted, which the new ones roll in under.
let fading = null;

function draw(pending) {
  const shown = [...leftOver, ...rows].slice(-depth);
  if (pending && !shown.length) shown.push({ text: "", colour: "" });
  const waitsForOwnRow = leftOver.length > 0 && rows.length === 0;
  box.replaceChildren(
    ...shown.map((row, at) => {
      const guess = at === shown.length - 1 && !waitsForOwnRow ? pending : "";
      const line = element("p", "", element("span", "committed", row.text), element("span", "pending", guess));
      line.dir = "auto";
      line.style.color = row.colour;
      return line;
    }),
  );
  narrowWideRows();
}

// A row is measured in characters, so one of very wide letters has to be squeezed to stay title-safe.
function narrowWideRows() {
  const room = TITLE_SAFE * innerWidth - box.getBoundingClientRect().left;
  for (const line of box.children) {
    line.style.transform = line.offsetWidth > room ? `scaleX(${room / line.offsetWidth})` : "";
  }
}

function clear() {
  rows = leftOver = [];
  draw("");
}

function show(screen) {
  if (screen.until < screen.now && !rows.length) return; // Rows left over stay for the rest of their time.
  if (rows.length && !screen.rows.length) leftOver = [];
  rows = screen.rows;
  box.lang = screen.language;
  draw(showsPending ? screen.pending : "");
  clearTimeout(fading); // The server clears the rows itself, so this is for when it cannot be reached.
  fading = setTimeout(clear, (screen.until - screen.now) * 1000);
}

addEventListener("resize", narrowWideRows);

follow("overlay", {
  onNews({ begin, screen }) {
    if (begin) {
      depth = begin.depth;
      box.style.setProperty("--columns", begin.columns);
      box.style.setProperty("--depth", depth);
      if (begin.id !== viewId) [leftOver, rows] = [[...leftOver, ...rows].slice(-depth), []];
      viewId = begin.id;
    }
    if (screen) show(screen);
  },
});
