// Finding a case by id, class, mistake or doubt.
"use strict";

const MOST_ROWS = 200;

class Finder {
  /** `isExplained(position)` tells the cases that the page can show in full. */
  constructor(index, isExplained) {
    const root = document.getElementById("finder");
    const [mistakes, doubtful] = [new Set(index.mistakes), new Set(index.doubtful)];
    const name = (answer) => index.classes?.[answer] ?? answer;
    this.rows = index.ids.map((id, row) => ({
      id,
      name: index.dates?.[row] ?? id,
      position: index.positions[row],
      predicted: name(index.predicted[row]),
      truth: index.truth && name(index.truth[row]),
      mistake: mistakes.has(row) && (index.classes ? "wrong" : "far off"),
      isDoubtful: doubtful.has(row),
      isExplained: isExplained(index.positions[row]),
    }));
    this.list = root.querySelector("ul");
    this.status = root.querySelector("[role=status]");
    this.fields = fieldsIn(root);
    this.fields.class.append(...(index.classes ?? []).map((label) => new Option(label, label)));
    root.classList.toggle("dated", Boolean(index.dates));
    if (index.dates) this.fields.id.placeholder = "Find a forecast by date or id";
    this.fields.class.hidden = !index.classes;
    this.fields.mistakes.parentElement.hidden = !index.truth;
    this.fields.doubtful.parentElement.title = index.doubt;
    if (!index.classes) this.fields.mistakes.nextElementSibling.textContent = "Largest errors";
    root.oninput = () => this.filter();
    this.fields.id.onkeydown = ({ key }) => key === "Enter" && this.list.querySelector("a")?.click();
    this.list.onkeydown = (event) => this.onKey(event);
    this.filter();
  }

  rowAt(position) {
    return this.rows.find((row) => row.position === position);
  }

  filter() {
    const { id, class: label, mistakes, doubtful } = this.fields;
    const wanted = id.value.trim().toLowerCase();
    const isExact = (row) => row.id.toLowerCase() === wanted;
    const found = this.rows.filter((row) =>
      [row.id, row.name].some((text) => text.toLowerCase().includes(wanted)) &&
      (!label.value || row.predicted === label.value) &&
      (!mistakes.checked || row.mistake) &&
      (!doubtful.checked || row.isDoubtful));
    found.sort((a, b) => isExact(b) - isExact(a));
    const explained = found.filter((row) => row.isExplained).length;
    this.status.textContent = [
      `${found.length.toLocaleString("en")} found`,
      explained < found.length && `${explained} explained here`,
      found.length > MOST_ROWS && `first ${MOST_ROWS} listed`,
    ].filter(Boolean).join(", ");
    this.list.replaceChildren(...found.slice(0, MOST_ROWS).map((row) => element("li", {}, linkTo(row))));
    this.highlight(this.current);
  }

  /** The list is one stop for the Tab key, and arrow keys move within it. */
  highlight(position) {
    this.current = position;
    const links = [...this.list.querySelectorAll("a")];
    const current = links.find((link) => link.hash === `#case-${position}`);
    for (const link of links) {
      link.ariaCurrent = link === current ? "true" : null;
      link.tabIndex = link === (current ?? links[0]) ? 0 : -1;
    }
  }

  onKey(event) {
    const sibling = { ArrowUp: "previousElementSibling", ArrowDown: "nextElementSibling" }[event.key];
    if (!sibling) return;
    event.preventDefault();
    event.target.parentElement[sibling]?.firstChild.focus();
  }
}

function linkTo({ name, position, predicted, mistake, isDoubtful, isExplained }) {
  return element("a", { href: `#case-${position}`, className: isExplained ? "" : "unexplained" },
    element("b", {}, name),
    element("span", { className: "answer" }, predicted),
    mistake && element("span", { className: "tag bad" }, mistake),
    isDoubtful && element("span", { className: "tag unsure" }, "doubt"));
}

/** The position in a link such as "#case-12", or null. */
function caseIn(hash) {
  const match = /^#case-(\d+)$/.exec(hash);
  return match && Number(match[1]);
}
