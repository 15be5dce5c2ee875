// Replaces each picture of a t-curve, once it comes into view, by one that zooms. zooming.py writes
// the data. The picture stays for printing, and for a browser without scripts.
"use strict";

const STRETCHES = 1000;

async function unpacked(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).arrayBuffer();
}

let loaded;
function loadLibrary() {
  loaded ??= unpacked(document.getElementById("bokeh").textContent).then((code) => {
    const script = document.createElement("script");
    script.textContent = new TextDecoder().decode(code);
    document.head.append(script);
  });
  return loaded;
}

// The samples to draw between two: all, or the lowest and the highest of each stretch.
function extremes(values, start, stop) {
  const width = Math.max(1, Math.floor((stop - start) / STRETCHES));
  const found = [];
  for (let from = start; from < stop; from += width) {
    let [low, high] = [from, from];
    for (let at = from; at < Math.min(from + width, stop); at++) {
      if (values[at] < values[low]) low = at;
      if (values[at] > values[high]) high = at;
    }
    found.push(Math.min(low, high), ...(low === high ? [] : [Math.max(low, high)]));
  }
  return found;
}

// Gives a function from a sample's index to what ran there.
async function describer(data) {
  const cycles = data.places && new Int32Array(await unpacked(data.cycleSteps));
  const indices = data.places && new Int32Array(await unpacked(data.placeIndices));
  for (let at = 1; at < cycles?.length; at++) cycles[at] += cycles[at - 1];
  return (at) => {
    const region = data.regions.find(([, [start, stop]]) => start <= at && at < stop);
    const cycle = cycles && `${data.isExact ? "" : "about "}cycle ${cycles[at]}`;
    return [cycle, region?.[0], indices && data.places[indices[at]]].filter(Boolean);
  };
}

async function drawPanel(holder, data, panel, range, describe) {
  const lines = await Promise.all(panel.lines.map(async (line) => new Float32Array(await unpacked(line))));
  const [values, readout] = [lines[0], holder.querySelector("output")];
  const number = (at) => data.first + at * data.step;
  const index = (x) => Math.min(Math.max(Math.round((x - data.first) / data.step), 0), values.length - 1);
  range.x ??= new Bokeh.Range1d({ start: number(0), end: number(values.length - 1) || 1, bounds: "auto" });
  const tallest = values.reduce((most, value) => Math.max(most, Math.abs(value)), panel.thresholds[0]);
  const isLast = panel === data.panels.at(-1);
  const plot = Bokeh.Plotting.figure({
    height: isLast ? 220 : 190,
    sizing_mode: "stretch_width",
    x_range: range.x,
    y_range: new Bokeh.Range1d({ start: panel.thresholds.length > 1 ? -1.1 * tallest : 0, end: 1.1 * tallest }),
    x_axis_label: isLast ? data.caption : null,
    y_axis_label: panel.label,
    tools: [new Bokeh.BoxZoomTool({ dimensions: "width" }), "xpan", "xwheel_zoom", "reset"],
    toolbar_location: "above",
  });
  plot.toolbar.logo = null;
  for (const axis of plot.xaxes) axis.formatter = new Bokeh.NumeralTickFormatter({ format: "0,0" });
  for (const location of panel.thresholds) {
    const style = { line_color: data.colours.threshold, line_dash: "dashed" };
    plot.add_layout(new Bokeh.Span({ location, dimension: "width", ...style }));
  }
  const sources = lines.map(() => new Bokeh.ColumnDataSource({ data: { x: [], y: [] } }));
  sources.forEach((source, at) => plot.line({ field: "x" }, { field: "y" }, { source, line_color: data.colours.lines[at] }));
  const refill = () =>
    lines.forEach((line, at) => {
      const shown = extremes(line, index(range.x.start - data.step), index(range.x.end + data.step) + 1);
      sources[at].data = { x: shown.map(number), y: shown.map((each) => line[each]) };
    });
  range.x.change.connect(refill);
  refill();

  // Of the samples under the pointer, the strongest is the one that is meant.
  const view = await Bokeh.Plotting.show(plot, holder.querySelector(".plots"));
  view.el.addEventListener("pointermove", (event) => {
    const pixel = event.clientX - view.el.getBoundingClientRect().left;
    const [start, stop] = [-2, 2].map((offset) => index(view.frame.x_scale.invert(pixel + offset)));
    let at = start;
    for (let other = start; other <= stop; other++) if (Math.abs(values[other]) > Math.abs(values[at])) at = other;
    readout.textContent = [`sample ${Math.round(number(at))}`, `t ${values[at].toFixed(2)}`, ...describe(at)].join(" · ");
  });
}

async function draw(holder) {
  const [data, range] = [JSON.parse(holder.querySelector("script").textContent), {}];
  const [describe] = await Promise.all([describer(data), loadLibrary()]);
  holder.classList.add("is-drawn");
  try {
    for (const panel of data.panels) await drawPanel(holder, data, panel, range, describe);
  } catch (error) {
    holder.classList.remove("is-drawn");
    throw error;
  }
  holder.dispatchEvent(new Event("drawn"));
}

const watcher = new IntersectionObserver(
  (entries) =>
    entries
      .filter((entry) => entry.isIntersecting)
      .forEach(({ target }) => (watcher.unobserve(target), draw(target))),
  { rootMargin: "1000px" },
);
document.querySelectorAll(".zooms").forEach((holder) => watcher.observe(holder));
