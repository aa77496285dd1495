// One case: the model's answer, the chart, and a card for each thing that is known about it.
"use strict";

class Viewer {
  constructor() {
    this.root = document.getElementById("case");
    this.chartRoot = this.root.querySelector(".chart");
    this.chart = new Chart(this.chartRoot);
    this.cardsRoot = this.root.querySelector(".cards");
    this.outputs = element("div", { className: "outputs" });
    // What the reader chose to draw is kept by the cards' titles, so that it holds for the next case.
    this.mapTitle = null;
    this.drawn = new Map();
  }

  show(view) {
    this.chartRoot.hidden = false;
    this.showWords(view);
    this.chart.show({ series: view.series, ...this.layers() });
  }

  /** The same case after a change: zoom and the order of the channels stay. */
  update(view, chartChanges = {}) {
    this.showWords(view);
    this.chart.update({ series: view.series, ...this.layers(), ...chartChanges });
  }

  /** A case of which the page knows only the answer. */
  showOnly(title, truth, text) {
    this.chartRoot.hidden = true;
    this.showHeading(title, [truth && { text: `really ${truth}`, tone: "plain" }]);
    this.cardsRoot.replaceChildren(element("p", { className: "verdict" }, text));
  }

  showHeading(title, tags) {
    this.root.querySelector("h2").textContent = title;
    const nodes = tags.filter(Boolean).map(({ text, tone }) => element("span", { className: `tag ${tone}` }, text));
    this.root.querySelector(".tags").replaceChildren(...nodes);
  }

  showWords(view) {
    this.view = view;
    this.showHeading(view.title, [view.truth, view.sureness.doubtful && { text: "in doubt", tone: "unsure" }]);
    const cardsWith = (hasMap) => view.cards.filter(({ map }) => Boolean(map) === hasMap).map((card) => this.cardOf(card));
    const own = [surenessCard(view.sureness), view.outputs && outputsCard(view.outputs, this.outputs)];
    this.cardsRoot.replaceChildren(...[aside(view.filled), ...cardsWith(true), ...own, ...cardsWith(false)].filter(Boolean));
    if (view.outputs) drawOutputs(this.outputs, view.outputs);
  }

  get mapCard() {
    const maps = this.view.cards.filter(({ map }) => map);
    return maps.find(({ title }) => title === this.mapTitle) ?? maps[0];
  }

  isDrawn({ title, overlay }) {
    return this.drawn.get(title) ?? overlay.style === "changed";
  }

  layers() {
    const drawn = this.view.cards.filter((card) => card.overlay && this.isDrawn(card)).map(({ overlay }) => overlay);
    return { map: this.mapCard?.map ?? null, overlays: [...(this.view.overlays ?? []), ...drawn] };
  }

  cardOf(card) {
    const { title, text, verdict, picture } = card;
    return element("section", { className: picture || card.map || text.includes("\n") ? "card wide" : "card" },
      element("header", {}, element("h3", {}, title), this.switchOf(card)),
      ...text.split(/\n(?!•)/).map((paragraph) => element("p", { className: "lines" }, paragraph)),
      verdict && element("p", { className: `verdict ${verdict.passed ? "passed" : "failed"}` },
        element("strong", {}, verdict.lead), ` ${verdict.text}`),
      picture && element("div", { className: "scroll", tabIndex: 0 }, element("img", { src: picture.url, alt: picture.alt })),
      aside(card.aside));
  }

  switchOf(card) {
    const hasRivals = card.map && this.view.cards.filter(({ map }) => map).length > 1;
    if (!card.overlay && !hasRivals) return null;
    const input = card.overlay
      ? element("input", { type: "checkbox", checked: this.isDrawn(card) })
      : element("input", { type: "radio", name: "map", checked: card === this.mapCard });
    input.ariaLabel = `Draw: ${card.title}`;
    input.onchange = () => {
      if (card.overlay) this.drawn.set(card.title, input.checked);
      else this.mapTitle = card.title;
      this.chart.update({ ...this.layers(), ...(card.map && { order: null }) });
    };
    return element("label", { className: "switch" }, input, " Draw");
  }
}

function surenessCard({ odds, text }) {
  const rows = odds.map(({ name, share, text }) =>
    element("tr", {}, element("th", { scope: "row" }, name), element("td", {}, `${text} `, bar(share))));
  return element("section", { className: "card" },
    element("h3", {}, "How sure the model is"),
    rows.length > 0 && element("table", { className: "odds" }, ...rows),
    rows.length > 0 ? aside(text) : element("p", {}, text));
}

function outputsCard({ title, truth }, plot) {
  const key = `Blue is predicted${truth ? " and black is true" : ""}. The dot is the one explained here.`;
  return element("section", { className: "card" }, element("h3", {}, title), plot, aside(key));
}
