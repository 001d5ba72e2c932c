// Shows the story of the chosen output, and lights up the cells that its rows name. Every number
// on the page was written by refops: a story is lines of text, in the form that writer.h gives.
"use strict";

const stories = document.querySelectorAll("script.story");
const panel = document.querySelector("aside");
let chosen = -1;
let rows = []; // {element, cells}: a row of the story, and the tensor cells that it names
let step = -1;

function add(parent, tag, text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

function mark(name, elements) {
  for (const element of document.querySelectorAll(`.${name}`)) element.classList.remove(name);
  for (const element of elements) element.classList.add(name);
}

function reveal(elements) {
  for (const element of elements) element.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function addRow(table, texts) {
  const row = { element: add(table, "tr"), cells: [] };
  texts.forEach((text, column) => {
    const entry = add(row.element, "td", text);
    const cell = text.endsWith("]") ? document.getElementById(text) : null;
    if (!cell) return;
    row.cells.push(cell);
    entry.className = table.rows[0].cells[column].className = "name";
  });
  const number = rows.push(row) - 1;
  // Not mouseenter: scrolling by key would move rows under a pointer that is at rest.
  row.element.addEventListener("mousemove", () => showStep(number));
}

function showStory(number) {
  if (number === chosen || !stories[number]) return;
  const outputs = document.querySelectorAll(`[data-story="${number}"]`);
  let table = null;
  chosen = number;
  rows = [];
  panel.replaceChildren();
  add(panel, "h2", outputs[0].id);
  for (const line of stories[number].textContent.split("\n")) {
    const text = line.slice(1);
    if (line[0] === "#") add(panel, "h3", text);
    else if (line[0] === ":") add(panel, "p", text);
    else if (line[0] === "|") addRow(table, text.split("\t"));
    else if (line[0] === "^") {
      table = add(panel, "table");
      const head = add(table, "tr");
      for (const title of text.split("\t")) add(head, "th", title);
    }
  }
  mark("chosen", outputs);
  mark("read", rows.flatMap((row) => row.cells));
  showStep(-1);
  for (const tensor of document.querySelectorAll(".tensor")) {
    const first = tensor.querySelector(".read");
    if (first) reveal([...first.closest("table").querySelectorAll(".read")].reverse());
  }
}

function showStep(number) {
  step = number;
  mark("step", rows[step] ? [rows[step].element, ...rows[step].cells] : []);
}

function stepBy(distance) {
  showStep(Math.min(Math.max(step + distance, -1), rows.length - 1));
  reveal(document.querySelectorAll("td.step, tr.step td:last-child"));
}

function moveTo(number) {
  showStory(number);
  reveal(document.querySelectorAll(".chosen"));
}

function moveToNextWrong() {
  const wrong = [...document.querySelectorAll(".wrong")].map((cell) => Number(cell.dataset.story));
  wrong.sort((a, b) => a - b);
  moveTo(wrong.find((number) => number > chosen) ?? wrong[0]);
}

const KEYS = new Map([
  ["ArrowRight", () => stepBy(1)],
  ["ArrowLeft", () => stepBy(-1)],
  ["ArrowDown", () => moveTo(chosen + 1)],
  ["ArrowUp", () => moveTo(chosen - 1)],
  ["w", moveToNextWrong],
  ["Escape", () => document.body.classList.remove("held")],
]);

document.addEventListener("keydown", (event) => {
  if (!KEYS.has(event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  KEYS.get(event.key)();
});

document.querySelector("main").addEventListener("mousemove", ({ target }) => {
  if (target.id) target.title = target.id;
  if (target.dataset.story && !document.body.classList.contains("held"))
    showStory(Number(target.dataset.story));
});

document.querySelector("main").addEventListener("click", ({ target }) => {
  const number = Number(target.dataset.story);
  const letsGo = number === chosen && document.body.classList.contains("held");
  document.body.classList.toggle("held", Boolean(stories[number]) && !letsGo);
  showStory(number);
});

moveTo(Number(document.getElementById(document.body.dataset.start).dataset.story));
