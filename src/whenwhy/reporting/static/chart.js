// One series with its evidence: a panel for each channel, most relevant first, with zoom and hover.
"use strict";

const FIRST_PANELS = 4;
const MARGIN = { l: 52, r: 10, t: 0, b: 38 };
const LABEL_HEIGHT = 22;
const PRINTED_WIDTH = 650;
const STRETCH_STYLES = {
  strongest: { name: "strongest stretch", line: { color: "#a84500", width: 1, dash: "dot" } },
  matters: { name: "should matter", line: { color: "#00825f", width: 2 } },
  ignore: { name: "should not matter", line: { color: "#a8327d", width: 2, dash: "dash" } },
  locked: { name: "locked", line: { width: 0 }, fillcolor: "rgba(36, 40, 45, .2)" },
  selected: { name: "selected", line: { color: INK, width: 1.5 }, fillcolor: "rgba(36, 40, 45, .05)" },
};

class Chart {
  /** A small chart has no buttons. `onStretch` and `onPath` are set by a page that edits. */
  constructor(root, { isSmall = false } = {}) {
    this.isSmall = isSmall;
    this.fixedWidth = null;
    this.dragmode = matchMedia("(pointer: coarse)").matches ? false : "zoom";
    this.legend = element("div", { className: "legend" });
    this.plot = element("div");
    this.labels = element("div", { className: "labels" });
    this.tip = element("div", { className: "tip", role: "status", hidden: true });
    this.more = button("", () => this.update({ showsAll: !this.state.showsAll }), { className: "more" });
    const ariaLabel = "The series. Arrow keys move along it and between channels; plus and minus zoom.";
    const stage = element("div", { className: "stage", tabIndex: 0, role: "group", ariaLabel });
    stage.append(this.plot, this.labels, this.tip);
    stage.onkeydown = (event) => this.onKey(event);
    stage.onblur = stage.onmouseleave = () => (this.tip.hidden = true);
    root.append(element("div", { className: "chart-head" }, this.legend, !isSmall && this.buttons()), stage, this.more);
    new ResizeObserver(() => this.resize()).observe(root);
    // Plotly draws in pixels, and the paper's width is not known until it is too late to redraw.
    addEventListener("beforeprint", () => this.resize(PRINTED_WIDTH));
    addEventListener("afterprint", () => this.resize(null));
  }

  buttons() {
    return element("div", { className: "zoom", role: "group", ariaLabel: "Zoom" },
      button("+", () => this.zoom(0.5), { ariaLabel: "Zoom in" }),
      button("−", () => this.zoom(2), { ariaLabel: "Zoom out" }),
      button("‹", () => this.zoom(1, -0.4), { ariaLabel: "Earlier" }),
      button("›", () => this.zoom(1, 0.4), { ariaLabel: "Later" }),
      button("All", () => this.update({ window: null }), { ariaLabel: "Show all steps" }));
  }

  /** Start afresh with another series. */
  show(state) {
    this.state = { map: null, overlays: [], stretches: [], window: null, showsAll: false, order: null };
    this.cursor = { step: 0, row: 0 };
    this.update(state);
  }

  /** Once a map has ordered the channels they stay put, until `order` is set to null. */
  update(changes) {
    const state = Object.assign(this.state, changes);
    const { series, map } = state;
    const share = (panel) => map?.shares[panel.channel] ?? 0;
    const ranked = series.panels.toSorted((a, b) => share(b) - share(a)).map(({ channel }) => channel);
    if (map) state.order ??= ranked;
    const all = (state.order ?? ranked).map((channel) => series.panels.find((panel) => panel.channel === channel));
    // Channels without evidence wait behind the button, unless the page edits, where the chart must not jump.
    const telling = (!this.onStretch && all.filter(share).length) || Infinity;
    const first = Math.min(this.isSmall ? FIRST_PANELS / 2 : FIRST_PANELS, telling);
    this.panels = state.showsAll || all.length <= first + 1 ? all : all.slice(0, first);
    this.more.hidden = all.length <= first + 1;
    this.more.textContent = state.showsAll ? "Fewer channels" : `${all.length - first} more channels…`;
    this.clock = new Clock(series.clock);
    this.draw();
  }

  get window() {
    return this.state.window ?? [-0.5, this.state.series.length - 0.5];
  }

  get rowHeight() {
    const heights = this.isSmall ? [150, 100, 85] : [290, 160, 125, 100];
    return heights[Math.min(this.panels.length, heights.length) - 1];
  }

  get stretches() {
    const { series, map, stretches } = this.state;
    const strongest = map?.stretch ? [{ style: "strongest", start: map.stretch[0], stop: map.stretch[1] }] : [];
    const marks = series.marks.map((mark) => ({ ...mark, style: mark.matters ? "matters" : "ignore" }));
    return [...strongest, ...marks, ...stretches];
  }

  resize(fixedWidth = this.fixedWidth) {
    const isChanged = fixedWidth !== this.fixedWidth || this.plot.clientWidth !== this.width;
    this.fixedWidth = fixedWidth;
    if (this.state && isChanged) this.draw();
  }

  draw() {
    if (!this.plot.clientWidth) return; // Its view is hidden; the observer calls again when it shows.
    this.width = this.fixedWidth ?? this.plot.clientWidth;
    const { clock, panels, rowHeight } = this;
    const height = panels.length * rowHeight;
    const layout = {
      ...PLAIN_LAYOUT,
      width: this.width,
      height: height + MARGIN.b,
      margin: MARGIN,
      hovermode: "x",
      hoverdistance: -1,
      dragmode: this.dragmode,
      selectdirection: "h",
      selections: [],
      newshape: { line: { color: OVERLAY_LINES.changed.color, width: 2 } },
      shapes: this.stretches.flatMap((stretch) => this.shapesOf(stretch)),
      xaxis: {
        ...AXIS,
        type: clock.isDated ? "date" : "linear",
        range: this.window.map((step) => clock.onAxis(step)),
        anchor: axisOf(panels.length - 1),
        title: { text: clock.title, standoff: 2, font: { size: 11 } },
      },
    };
    const data = panels.flatMap((panel, row) => {
      const { range, traces } = panelTraces(panel, this.state, clock);
      const domain = [1 - (row + 1) / panels.length, 1 - (row * rowHeight + LABEL_HEIGHT) / height];
      const nticks = rowHeight > 140 ? 6 : 4;
      layout[axisOf(row).replace("y", "yaxis")] = { ...AXIS, range, domain, nticks, fixedrange: true };
      return traces.map((trace) => ({ ...trace, yaxis: axisOf(row) }));
    });
    const isNew = !this.plot.on;
    Plotly.react(this.plot, data, layout, PLAIN_CONFIG);
    if (isNew) this.listen();
    this.labels.replaceChildren(...panels.map((panel) => this.labelOf(panel)));
    this.legend.replaceChildren(...this.keys().map(([style, name]) => element("span", { className: `key ${style}` }, name)));
  }

  shapesOf({ style, start, stop, channel = null }) {
    const { line, fillcolor } = STRETCH_STYLES[style];
    const [x0, x1] = [start, stop].map((step) => this.clock.onAxis(step - 0.5));
    const rows = [...this.panels.keys()].filter((row) => channel === null || this.panels[row].channel === channel);
    return rows.map((row) => ({ type: "rect", x0, x1, y0: 0, y1: 1, yref: `${axisOf(row)} domain`, line, fillcolor }));
  }

  labelOf({ channel, name, unit }) {
    const share = this.state.map?.shares[channel];
    const label = element("div", { style: `height: ${this.rowHeight}px` }, element("b", {}, name), unit && ` (${unit})`);
    if (share !== undefined) label.append(element("span", {}, ` ${Math.round(100 * share)}% of the evidence`));
    return label;
  }

  keys() {
    const { series, map, overlays } = this.state;
    const left = series.channels - series.panels.length;
    return [
      map && ["for", map.signs[1]],
      map?.signs[0] && ["against", map.signs[0]],
      series.usual && ["usual", `usual range of ${series.usual}`],
      ...overlays.map(({ style, name }) => [style, name]),
      ...[...new Set(this.stretches.map(({ style }) => style))].map((style) => [style, STRETCH_STYLES[style].name]),
      series.stride > 1 && ["note", `Drawn from the lowest and highest of every ${series.stride} steps.`],
      left > 0 && ["note", `The ${left} least relevant channels are left out.`],
    ].filter(Boolean);
  }

  listen() {
    this.plot.on("plotly_hover", ({ points }) => {
      const row = this.panels.findIndex(({ channel }) => channel === points[0].data.meta);
      this.pointAt(stepsOf(this.panels[row].curve)[points[0].pointIndex], row);
    });
    this.plot.on("plotly_relayout", (change) => {
      if ("xaxis.range[0]" in change || "xaxis.range[1]" in change) {
        this.state.window = this.plot.layout.xaxis.range.map((place) => this.clock.stepAt(place));
      }
      const drawn = change.shapes?.find(({ path }) => path);
      if (drawn) this.onPath(this.channelOf(drawn.yref), this.pointsOf(drawn.path));
    });
    this.plot.on("plotly_selected", (event) => {
      if (!event?.range) return;
      const [first, last] = event.range.x.map((place) => this.clock.stepAt(place));
      this.onStretch(this.channelOf(Object.keys(event.range).find((axis) => axis !== "x")), first, last);
    });
    this.plot.on("plotly_doubleclick", () => this.update({ window: null }));
  }

  channelOf(axis) {
    return this.panels[Number(axis.slice(1) || 1) - 1].channel;
  }

  /** A drawn SVG path as `[step, value]` pairs. */
  pointsOf(path) {
    const pairs = path.slice(1).split("L").map((point) => point.split(","));
    return pairs.map(([place, value]) => [this.clock.stepAt(place), Number(value)]);
  }

  zoom(factor, shift = 0) {
    const { length } = this.state.series;
    const [low, high] = this.window;
    const width = clamp((high - low) * factor, Math.min(4, length), length);
    const start = clamp((low + high - width) / 2 + shift * width, -0.5, length - 0.5 - width);
    this.update({ window: [start, start + width] });
  }

  onKey(event) {
    const { step, row } = this.cursor;
    const steps = stepsOf(this.panels[Math.min(row, this.panels.length - 1)].curve);
    const moves = {
      ArrowLeft: () => this.pointAt(steps.findLast((other) => other < step) ?? step, row),
      ArrowRight: () => this.pointAt(steps.find((other) => other > step) ?? step, row),
      ArrowUp: () => this.pointAt(step, row - 1),
      ArrowDown: () => this.pointAt(step, row + 1),
      "+": () => this.zoom(0.5),
      "-": () => this.zoom(2),
    };
    if (!moves[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    moves[event.key]();
  }

  /** Say what one channel holds at the drawn step that is nearest to `near`. */
  pointAt(near, nearRow) {
    const row = clamp(nearRow, 0, this.panels.length - 1);
    const { channel, name, unit, curve, low, high } = this.panels[row];
    const steps = stepsOf(curve);
    const index = Math.round(interpolate(steps, [...steps.keys()], near));
    const step = steps[index];
    const bucket = Math.floor(step / this.state.series.stride);
    const relevance = this.state.map?.rows[channel][bucket];
    this.cursor = { step, row };
    const lines = [
      `${name}: ${curve.values[index] ?? "missing"} ${unit}`,
      low && low[bucket] !== null && `usually ${low[bucket]} to ${high[bucket]}`,
      relevance !== undefined && `relevance ${relevance}% of the strongest`,
    ];
    const details = lines.filter(Boolean).map((line) => element("div", {}, line));
    this.tip.replaceChildren(element("b", {}, this.clock.words(step)), ...details);
    const [start, here, end] = [this.window[0], step, this.window[1]].map((at) => this.clock.timeAt(at));
    const share = clamp((here - start) / (end - start), 0, 1);
    const x = MARGIN.l + share * (this.width - MARGIN.l - MARGIN.r);
    this.tip.className = share > 0.5 ? "tip to-left" : "tip";
    const y = row * this.rowHeight + LABEL_HEIGHT;
    this.tip.style = `left: ${x}px; top: ${y}px; --line-height: ${this.rowHeight - LABEL_HEIGHT}px`;
    this.tip.hidden = false;
  }
}

function axisOf(row) {
  return row ? `y${row + 1}` : "y";
}
