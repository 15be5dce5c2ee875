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

async function drawPanel(holder, data, panel, ranges, describe) {
  const inHundredths = await Promise.all(panel.lines.map(unpacked));
  const lines = inHundredths.map((bytes) => Float32Array.from(new Int32Array(bytes), (value) => value / 100));
  const [values, readout] = [lines[0], holder.querySelector("output")];
  const number = (at) => data.first + at * data.step;
  const index = (x) => Math.min(Math.max(Math.round((x - data.first) / data.step), 0), values.length - 1);
  const ends = [number(0), number(values.length - 1) || 1];
  const range = new Bokeh.Range1d({ start: ends[0], end: ends[1], bounds: ends });
  // Each panel is a document of its own, so they cannot share one range.
  ranges.push(range);
  range.change.connect(() => ranges.forEach((other) => other.setv({ start: range.start, end: range.end })));
  const tallest = values.reduce((most, value) => Math.max(most, Math.abs(value)), panel.thresholds[0]);
  const isLast = panel === data.panels.at(-1);
  const plot = Bokeh.Plotting.figure({
    height: isLast ? 220 : 190,
    sizing_mode: "stretch_width",
    x_range: range,
    y_range: new Bokeh.Range1d({ start: panel.thresholds.length > 1 ? -1.1 * tallest : 0, end: 1.1 * tallest }),
    x_axis_label: isLast ? data.caption : null,
    y_axis_label: panel.label,
    tools: [new Bokeh.BoxZoomTool({ dimensions: "width" }), "xpan", "xwheel_zoom", "reset"],
    toolbar_location: "above",
  });
  plot.toolbar.setv({ logo: null, active_drag: plot.toolbar.tools[0] });
  for (const axis of plot.xaxes) axis.formatter = new Bokeh.NumeralTickFormatter({ format: "0,0" });
  for (const grid of plot.grids) grid.visible = false;
  data.bands.forEach(([name, [start, stop]], at) => {
    const [left, right] = [number(start), number(stop)];
    const style = { fill_color: at % 2 ? "#dfe5ec" : "#eef1f5", fill_alpha: 1, line_color: null };
    plot.add_layout(new Bokeh.BoxAnnotation({ left, right, level: "underlay", ...style }));
    if (panel !== data.panels[0]) return;
    const font = { text_font_size: "11px", text_baseline: "top", x_offset: 3, y_offset: -2 };
    const label = new Bokeh.Label({ x: left, y: 1.1 * tallest, text: new Bokeh.PlainText({ text: name }), ...font });
    const fit = () => (label.visible = ((right - left) / (range.end - range.start)) * holder.clientWidth > 7 * name.length);
    range.change.connect(fit);
    fit();
    plot.add_layout(label);
  });
  for (const location of panel.thresholds) {
    const style = { line_color: data.colours.threshold, line_dash: "dashed" };
    plot.add_layout(new Bokeh.Span({ location, dimension: "width", ...style }));
  }
  const sources = lines.map(() => new Bokeh.ColumnDataSource({ data: { x: [], y: [] } }));
  sources.forEach((source, at) => plot.line({ field: "x" }, { field: "y" }, { source, line_color: data.colours.lines[at] }));
  const refill = () =>
    lines.forEach((line, at) => {
      const shown = extremes(line, index(range.start - data.step), index(range.end + data.step) + 1);
      sources[at].data = { x: shown.map(number), y: shown.map((each) => line[each]) };
    });
  range.change.connect(refill);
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
  const [data, ranges] = [JSON.parse(holder.querySelector("script").textContent), []];
  const [describe] = await Promise.all([describer(data), loadLibrary()]);
  holder.classList.add("is-drawn");
  try {
    for (const panel of data.panels) await drawPanel(holder, data, panel, ranges, describe);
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
