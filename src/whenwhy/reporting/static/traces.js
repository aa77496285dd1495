// What Plotly draws. It gets numbers only: Plotly reads text as markup, so names stay in HTML.
"use strict";

const INK = "#24282d";
const OVERLAY_LINES = {
  changed: { color: "#6b3fc4", width: 2.4 },
  recorded: { color: "#8d959e", width: 1 },
  similar: { color: "rgba(0, 130, 95, .6)", width: 1.2 },
};
const RELEVANCE_COLOURS = [
  [0, "rgba(0, 114, 178, .42)"],
  [0.49, "rgba(0, 114, 178, 0)"],
  [0.51, "rgba(230, 110, 0, 0)"],
  [1, "rgba(230, 110, 0, .55)"],
];
const AXIS = { showgrid: false, zeroline: false, linecolor: "#c3c8ce", ticks: "outside", ticklen: 3, tickcolor: "#c3c8ce" };
const PLAIN_LAYOUT = {
  font: { family: "system-ui, sans-serif", size: 11, color: "#59616a" },
  paper_bgcolor: "rgba(0, 0, 0, 0)",
  plot_bgcolor: "rgba(0, 0, 0, 0)",
  showlegend: false,
};
const PLAIN_CONFIG = { displayModeBar: false, showTips: false, doubleClick: false, showAxisRangeEntryBoxes: false };

function stepsOf(curve) {
  return curve.steps ?? curve.values.map((_, step) => step);
}

function curveTrace(curve, clock, line) {
  const x = stepsOf(curve).map((step) => clock.onAxis(step));
  return { x, y: curve.values, mode: "lines", line, hoverinfo: "skip" };
}

/** The span of all values, with some air around it. */
function valueRange(lists) {
  const values = lists.flat().filter((value) => value !== null);
  if (!values.length) return [0, 1];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const air = 0.07 * (high - low) || Math.abs(high) / 10 || 1;
  return [low - air, high + air];
}

/** One channel: relevance as shading at the back, then the usual range, overlays and the series. */
function panelTraces(panel, { series, map, overlays }, clock) {
  const { length, stride } = series;
  const lines = overlays.flatMap(({ style, curves }) =>
    curves[panel.channel].map((curve) => curveTrace(curve, clock, OVERLAY_LINES[style])));
  const range = valueRange([panel.curve.values, panel.low ?? [], panel.high ?? [], ...lines.map(({ y }) => y)]);
  const traces = [];
  if (map) {
    const row = map.rows[panel.channel];
    const x = [...row.keys(), row.length].map((bucket) => clock.onAxis(Math.min(bucket * stride, length) - 0.5));
    const colours = { colorscale: RELEVANCE_COLOURS, zmin: -map.limit, zmax: map.limit, showscale: false };
    traces.push({ type: "heatmap", x, y: range, z: [row], hoverinfo: "skip", ...colours });
  }
  if (panel.low) {
    const steps = panel.low.map((_, bucket) => Math.min(bucket * stride + (stride - 1) / 2, length - 1));
    const edge = (values) => curveTrace({ steps, values }, clock, { width: 0.6, color: "rgba(70, 80, 92, .3)" });
    traces.push(edge(panel.low), { ...edge(panel.high), fill: "tonexty", fillcolor: "rgba(70, 80, 92, .11)" });
  }
  const width = panel.curve.values.length > 600 ? 1 : 1.7;
  const own = curveTrace(panel.curve, clock, { color: INK, width });
  // A value between two gaps has no line to show it.
  if (own.y.includes(null)) Object.assign(own, { mode: "lines+markers", marker: { size: 3, color: INK } });
  return { range, traces: [...traces, ...lines, { ...own, hoverinfo: "none", meta: panel.channel }] };
}

/** A row of predicted values, such as a forecast, beside the true ones. */
function drawOutputs(node, { predicted, truth, target, first }) {
  const line = (y, color, name) => ({ y, x0: first, name, mode: "lines", line: { color, width: 1.8 } });
  const explained = { x: [first + target], y: [predicted[target]], mode: "markers", marker: { color: "#0072b2", size: 9 }, hoverinfo: "skip" };
  const traces = [...(truth ? [line(truth, INK, "true")] : []), line(predicted, "#0072b2", "predicted"), explained];
  const layout = {
    ...PLAIN_LAYOUT,
    width: 236,
    height: 150,
    margin: { l: 40, r: 8, t: 6, b: 22 },
    hovermode: "x",
    xaxis: { ...AXIS, fixedrange: true },
    yaxis: { ...AXIS, fixedrange: true, nticks: 4 },
  };
  Plotly.react(node, traces, layout, PLAIN_CONFIG);
}
