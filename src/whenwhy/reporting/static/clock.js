// Between a series' steps, its own times, and the values on Plotly's axis.
"use strict";

/** The `ys` value at `x`, on the line through the nearest two of the ascending `xs`. */
function interpolate(xs, ys, x) {
  let low = 0;
  let high = xs.length - 1;
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (xs[middle] <= x) low = middle;
    else high = middle;
  }
  const slope = xs[high] === xs[low] ? 1 : (ys[high] - ys[low]) / (xs[high] - xs[low]);
  return ys[low] + (x - xs[low]) * slope;
}

class Clock {
  constructor({ kind, steps, times, unit = "" }) {
    Object.assign(this, { kind, steps, times, unit, isDated: kind === "dates" });
  }

  timeAt(step) {
    return interpolate(this.steps, this.times, step);
  }

  /** Dates go to Plotly as text, which it never moves into the reader's time zone. */
  onAxis(step) {
    const time = this.timeAt(step);
    return this.isDated ? new Date(Math.round(time)).toISOString().slice(0, -1) : time;
  }

  /** The step, with its fraction, at a place on the axis. */
  stepAt(place) {
    return interpolate(this.times, this.steps, this.isDated ? parseDate(place) : Number(place));
  }

  words(step) {
    const place = this.onAxis(step);
    if (this.isDated) return place.replace("T", " ").replace(/( 00:00:00|:00)?\.000$/, "");
    if (this.kind === "steps") return `step ${step}`;
    const time = Number(place.toPrecision(12));
    return this.unit ? `${time} ${this.unit}` : `time ${time}`;
  }

  /** For Plotly, which would read the unit as markup. */
  get title() {
    const unit = this.unit.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
    return { steps: "step", numbers: unit ? `time (${unit})` : "time", dates: "" }[this.kind];
  }
}

/** Plotly leaves off the parts of a date that are zero, and writes "_" for the space in a path. */
function parseDate(text) {
  const [day, time = "00"] = text.split(/[ _T]/);
  return Date.parse(`${day}T${time.length === 2 ? `${time}:00` : time}Z`);
}
