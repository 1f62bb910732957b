"use strict";

const root = document.documentElement;
const color = (name) => getComputedStyle(root).getPropertyValue("--" + name);

const scales = {
  seconds: { factor: 1e9, names: ["ns", "µs", "ms", "s"] },
  bytes: { factor: 1, names: ["B", "kB", "MB", "GB", "TB", "PB"] },
};

function format(value, unit, digits = 3) {
  if (value === 0) return "0";
  const { factor, names } = scales[unit];
  let scaled = value * factor;
  let step = 0;
  for (; Math.abs(scaled) >= 999.5 && step < names.length - 1; step++) scaled /= 1000;
  return `${Number(scaled.toPrecision(digits))} ${names[step]}`;
}

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// The legend is text and not part of the canvas, so that it wraps.
function setLegend(figure, series) {
  figure.querySelector(".legend").replaceChildren(...series.map((s) => {
    const swatch = element("i", "");
    swatch.style.background = `var(--${s.color})`;
    return element("span", "", swatch, s.name);
  }));
}

function newChart(figure, height, config) {
  const canvas = figure.querySelector("canvas");
  Chart.getChart(canvas)?.destroy();
  canvas.parentElement.style.height = `${height}px`;
  Object.assign(config.options, { animation: false, maintainAspectRatio: false });
  config.options.plugins = { legend: { display: false }, ...config.options.plugins };
  return new Chart(canvas, config);
}

function valueAxis(unit) {
  return { grid: { color: color("rule") }, ticks: { includeBounds: false, maxTicksLimit: 8, maxRotation: 0, autoSkipPadding: 12, callback: (value) => format(value, unit) } };
}

// fitted gives a label's lines. A label that is too wide is broken at its last space, as between a call and
// its line. What is still too wide keeps both ends: a line's number is at the end, a variable's name at the start.
function fitted(chart, label) {
  chart.ctx.font = Chart.helpers.toFont(Chart.defaults.font).string;
  const fits = (text) => chart.ctx.measureText(text).width <= 0.45 * chart.width;
  const space = label.lastIndexOf(" ");
  return (fits(label) || space < 0 ? [label] : [label.slice(0, space), label.slice(space + 1)]).map((line) => {
    const letters = [...line];
    for (let keep = letters.length - 1; keep > 3 && !fits(line); keep--) {
      const head = Math.floor(keep / 3);
      line = `${letters.slice(0, head).join("")}…${letters.slice(head - keep).join("")}`;
    }
    return line;
  });
}

function drawBars(figure, { unit, upright, axis, labels, series }) {
  const names = {
    stacked: true,
    grid: { display: false },
    title: { display: Boolean(axis), text: axis },
    ticks: { autoSkip: upright, autoSkipPadding: 24, maxRotation: 0, callback(i) { return fitted(this.chart, labels[i]); } },
  };
  const sums = labels.map((_, i) => series.reduce((sum, s) => sum + s.values[i], 0));
  const [min, max] = [Math.min, Math.max].map((choose) => sums.reduce((a, b) => choose(a, b), 0));
  const values = { ...valueAxis(unit), stacked: true, min, max };
  setLegend(figure, series);
  newChart(figure, upright ? 240 : 40 + (figure.clientWidth < 600 ? 34 : 26) * labels.length, {
    type: "bar",
    data: { labels, datasets: series.map((s) => ({ label: s.name, data: s.values, backgroundColor: color(s.color) })) },
    options: {
      indexAxis: upright ? "x" : "y",
      barPercentage: 1,
      categoryPercentage: labels.length > 100 ? 1 : 0.75,
      scales: upright ? { x: names, y: values } : { x: values, y: names },
      plugins: { tooltip: { callbacks: { label: (bar) => `${bar.dataset.label}: ${format(bar.raw, unit)}` } } },
    },
  });
}

// rowAxis has a row from i - 0.5 to i + 0.5 for each name.
function rowAxis(names, title) {
  return {
    type: "linear",
    min: -0.5,
    max: names.length - 0.5,
    grid: { display: false },
    title: { display: Boolean(title), text: title },
    afterBuildTicks: (axis) => { axis.ticks = axis.ticks.filter(({ value }) => Number.isInteger(value)); },
    ticks: { precision: 0, maxTicksLimit: 24, maxRotation: 0, includeBounds: false, callback(i) { return fitted(this.chart, names[i] ?? ""); } },
  };
}

// newRaster makes a chart that is only axes. What is between them has too many parts for a shape
// each, so paint draws it. describe gives the lines to show for a point.
function newRaster(figure, height, axes, paint, describe) {
  const plot = figure.querySelector(".plot");
  const tip = plot.querySelector(".tip") ?? plot.appendChild(element("div", "tip"));
  let pointer = null;
  const updateTip = (chart) => {
    const inside = pointer && chart.isPointInArea(pointer);
    tip.textContent = inside ? describe(chart.scales.x.getValueForPixel(pointer.x), Math.round(chart.scales.y.getValueForPixel(pointer.y))).join("\n") : "";
    tip.hidden = !tip.textContent;
    if (tip.hidden) return;
    tip.style.left = `${Math.max(0, Math.min(pointer.x + 12, plot.clientWidth - tip.offsetWidth))}px`;
    tip.style.top = `${pointer.y + 16}px`;
  };
  // After a zoom, something else is under the pointer.
  const afterDraw = (chart) => {
    if (chart.chartArea.width >= 1) paint(chart);
    updateTip(chart);
  };
  const chart = newChart(figure, height, { type: "scatter", data: { datasets: [] }, options: { events: [], scales: axes }, plugins: [{ id: "raster", afterDraw }] });
  const pointAt = (point) => {
    pointer = point;
    updateTip(chart);
  };
  chart.canvas.onpointerleave = (event) => { if (event.pointerType === "mouse") pointAt(null); };
  plot.onkeydown = () => pointAt(null);
  plot.onpointermove = plot.onpointerup = ({ offsetX: x, offsetY: y, buttons }) => pointAt(buttons ? null : { x, y });
  return chart;
}

// stretch fills the chart with an image. Where that has more pixels than the screen, they are averaged.
function stretch({ ctx, chartArea: area }, image) {
  const source = Object.assign(document.createElement("canvas"), { width: image.width, height: image.height });
  source.getContext("2d").putImageData(image, 0, 0);
  ctx.imageSmoothingEnabled = image.height > area.height;
  ctx.imageSmoothingQuality = "high";
  ctx.drawImage(source, area.left, area.top, area.width, area.height);
}

const rgb = (name) => color(name).match(/\w\w/g).map((digits) => parseInt(digits, 16));

// cells has the sender, the receiver, the count and the bytes of each pair that talks.
function drawMatrix(figure, { names, cells }) {
  const most = cells.reduce((most, cell) => Math.max(most, cell[3]), 1);
  const image = new ImageData(names.length, names.length);
  const ink = rgb("kernels");
  for (const [from, to, , bytes] of cells) image.data.set([...ink, 50 + (205 * bytes) / most], 4 * (from * names.length + to));
  setLegend(figure, [{ name: `Full colour is ${format(most, "bytes")}`, color: "kernels" }]);
  const side = Math.min(520, 110 + 40 * names.length);
  figure.querySelector(".plot").style.maxWidth = `${side + 20}px`;
  newRaster(figure, Math.min(side, figure.clientWidth), { x: rowAxis(names, "To rank"), y: { ...rowAxis(names, "From rank"), reverse: true } },
    (chart) => {
      const { ctx, chartArea: area } = chart;
      ctx.fillStyle = color("page");
      ctx.fillRect(area.left, area.top, area.width, area.height);
      stretch(chart, image);
    },
    (x, y) => cells.filter(([from, to]) => from === y && to === Math.round(x))
      .map(([from, to, count, bytes]) => `${names[from]} to ${names[to]}: ${count.toLocaleString("en")} messages, ${format(bytes, "bytes")}`));
}
