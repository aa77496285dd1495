// The report's three views. The address names a view, a section in one, or a case.
"use strict";

const { index, cases } = pageContent();
const explained = new Map(cases.map((view) => [view.position, view]));
const finder = new Finder(index, (position) => explained.has(position));
const viewer = new Viewer();

function showCase(position) {
  finder.highlight(position);
  if (explained.has(position)) return viewer.show(explained.get(position));
  const row = finder.rowAt(position);
  const advice = "This file does not explain this case. " +
    `Make the report again with --cases ${row?.id ?? "and its id"}, or open it in whenwhy serve.`;
  viewer.showOnly(row ? `Case ${row.id}: Predicted ${row.predicted}` : "Not listed", row?.truth, advice);
}

function route() {
  const position = caseIn(location.hash);
  const place = document.getElementById(position === null ? location.hash.slice(1) : "cases");
  const view = place?.closest(".view") ?? document.getElementById("overview");
  const wasHidden = view.hidden;
  for (const other of document.querySelectorAll(".view")) other.hidden = other !== view;
  for (const tab of document.querySelectorAll(".tabs a")) tab.ariaCurrent = tab.hash === `#${view.id}` ? "page" : null;
  if (view.id === "cases") showCase(position ?? finder.current ?? cases[0].position);
  if (view.id === "developer") drawPlots();
  if (place?.matches("section")) place.scrollIntoView();
  else if (wasHidden || position === null) scrollTo(0, 0);
}

function drawPlots() {
  for (const script of document.querySelectorAll(".chart > script")) {
    new Chart(script.parentElement, { isSmall: true }).show(JSON.parse(script.textContent));
    script.remove();
  }
}

// In a notebook's frame, the browser would resolve a link against the notebook's own address.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  location.hash = link.hash;
});
addEventListener("hashchange", route);
route();
