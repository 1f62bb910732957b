// This file draws the timeline. timeline.js decides what it shows.

// The layers of report/timeline.
const [submits, kernels, toDevice, fromDevice, between, timedToDevice, timedFromDevice, timedBetween,
  allocations, regions, calls, parallels, painted, steps] = Array(14).keys();

// The host and the device may both have timed an operation, so an activity has the larger of its layers.
const operations = [
  { name: "Kernels", color: "kernels", layers: [submits, kernels] },
  { name: "To device", color: "to-device", layers: [toDevice, timedToDevice] },
  { name: "From device", color: "from-device", layers: [fromDevice, timedFromDevice] },
  { name: "Between devices", color: "between", layers: [between, timedBetween] },
  { name: "Allocating", color: "allocating", layers: [allocations] },
];
const activities = [
  ...operations,
  { name: "Runtime", color: "runtime", layers: [regions] },
  { name: "MPI", color: "mpi", layers: [calls] },
  { name: "Parallel regions", color: "parallel", layers: [parallels] },
  { name: "Host code", color: "host", layers: [] },
];

const time = (nanoseconds, digits) => format(nanoseconds / 1e9, "seconds", digits);

const inOperations = (columns, at) =>
  columns[at + submits] + columns[at + toDevice] + columns[at + fromDevice] + columns[at + between] + columns[at + allocations];

// cover fills columns with how much of each column each layer covers. averaged is scratch space of that size.
function cover(columns, averaged, row, from, to) {
  const width = columns.length / painted;
  const scale = width / (to - from);
  const add = (sums, layer, start, end, density) => {
    const [left, right] = [Math.max(0, (start - from) * scale), Math.min(width, (end - from) * scale)];
    for (let x = Math.floor(left); x < right; x++) sums[x * painted + layer] += density * (Math.min(right, x + 1) - Math.max(left, x));
  };
  columns.fill(0);
  for (const span of row.spans) {
    if (span.start > to) break;
    if (span.end > from && span.layer < painted) add(columns, span.layer, span.start, span.end, span.density);
  }
  if (!row.binWidth) return;
  averaged.fill(0);
  row.shares.forEach((shares, layer) => shares.forEach((share, i) => {
    if (share) add(averaged, layer, row.binStart + i * row.binWidth, row.binStart + (i + 1) * row.binWidth, share / 255);
  }));
  // What is averaged takes only the space that the known operations leave.
  for (let at = 0; at < columns.length; at += painted) {
    const free = Math.max(0, 1 - inOperations(columns, at) - columns[at + calls]);
    const needed = Math.max(inOperations(averaged, at), averaged[at + regions]) + averaged[at + calls];
    const part = needed > free ? free / needed : 1;
    for (let i = at; i < at + painted; i++) columns[i] += part * averaged[i];
  }
}

// split turns one column's layers, which nest, into shares of the activities, which add up to 1.
// It runs for every pixel, so it allocates nothing.
function split(shares, columns, at) {
  let sum = 0;
  for (let i = 0; i < operations.length; i++) {
    const { layers } = operations[i];
    shares[i] = Math.max(columns[at + layers[0]], columns[at + layers[layers.length - 1]]);
    sum += shares[i];
  }
  const offload = Math.max(sum, columns[at + regions]);
  const busy = Math.max(offload + columns[at + calls], columns[at + parallels]);
  shares[operations.length] = offload - sum;
  shares[operations.length + 1] = columns[at + calls];
  shares[operations.length + 2] = busy - offload - columns[at + calls];
  shares[operations.length + 3] = Math.max(0, 1 - busy);
  if (busy > 1) for (let i = 0; i < shares.length; i++) shares[i] /= busy;
}

// paintRows stacks the activities within a row that is tall enough, and else mixes their colours.
function paintRows(rows, from, to, width, rowHeight) {
  const tall = rowHeight >= 6;
  const lines = tall ? Math.floor(rowHeight) : 1;
  const filled = tall ? Math.round(0.85 * lines) : 1;
  const image = new ImageData(width, rows.length * lines);
  const { data } = image;
  const inks = activities.flatMap((activity) => rgb(activity.color));
  const [columns, scratch] = [new Float32Array(width * painted), new Float32Array(width * painted)];
  const shares = new Float32Array(activities.length);
  rows.forEach((row, y) => {
    cover(columns, scratch, row, from, to);
    const [left, right] = [row.start, row.end].map((t) => ((t - from) * width) / (to - from));
    for (let x = Math.max(0, Math.floor(left)); x < Math.min(width, right); x++) {
      split(shares, columns, x * painted);
      for (let line = 0, i = 0, rest = shares[0] * filled; line < filled; line++) {
        let red = 0, green = 0, blue = 0;
        for (let need = 1; need > 1e-4; ) {
          while (rest <= 0) rest = ++i < shares.length - 1 ? shares[i] * filled : Infinity;
          const part = Math.min(need, rest);
          red += part * inks[3 * i];
          green += part * inks[3 * i + 1];
          blue += part * inks[3 * i + 2];
          need -= part;
          rest -= part;
        }
        const at = 4 * ((y * lines + filled - 1 - line) * width + x);
        data[at] = red;
        data[at + 1] = green;
        data[at + 2] = blue;
        data[at + 3] = 255;
      }
    }
  });
  return image;
}

// paintMarks draws where steps begin, if they are far enough apart, and where processes failed.
function paintMarks({ ctx, chartArea: area, scales: { x } }, rows) {
  const height = area.height / rows.length;
  ctx.save();
  const [text, alarm] = [color("text"), color("alarm")];
  rows.forEach((row, y) => {
    const top = area.top + y * height;
    ctx.fillStyle = text;
    for (const { layer, start, end } of height >= 6 ? row.spans : []) {
      if (layer === steps && start >= x.min && start <= x.max && (end - start) * area.width > 24 * (x.max - x.min)) {
        ctx.fillRect(x.getPixelForValue(start), top, 1, 0.85 * height);
      }
    }
    if (row.failure && row.end >= x.min && row.end <= x.max) {
      ctx.fillStyle = alarm;
      ctx.fillRect(x.getPixelForValue(row.end) - 4, top, 5, Math.max(4, 0.85 * height));
    }
  });
  ctx.restore();
}

// boxOf gives the pixels of a span in the row at some place of the view, cut to the chart.
function boxOf({ chartArea: area, scales: { x } }, span, place, places) {
  const [left, right] = [span.start, span.end].map((t) => Math.max(area.left, Math.min(area.right, x.getPixelForValue(t))));
  const height = area.height / places;
  return { left, width: right - left, top: area.top + place * height, height: height >= 6 ? 0.85 * height : Math.max(1, height) };
}

const isInView = ({ scales: { x } }, span) => span.end >= x.min && span.start <= x.max;

// paintHighlights fades the picture, and draws the spans that are wanted over it, however short they are.
function paintHighlights(chart, rows, isWanted) {
  const { ctx, chartArea: area } = chart;
  const inks = Array.from({ length: steps + 2 }, (_, layer) => color(activities.find(({ layers }) => layers.includes(layer))?.color ?? "quiet"));
  ctx.save();
  ctx.fillStyle = color("card") + "c0";
  ctx.fillRect(area.left, area.top, area.width, area.height);
  rows.forEach((row, place) => {
    for (const span of row.spans.filter((span) => isInView(chart, span) && isWanted(span))) {
      const { left, top, width, height } = boxOf(chart, span, place, rows.length);
      ctx.fillStyle = inks[span.layer];
      ctx.fillRect(left, top, Math.max(1, width), height);
    }
  });
  ctx.restore();
}

// paintNames names the spans that are wide enough. Where spans enclose one another, the innermost has the room.
function paintNames(chart, rows, isWanted) {
  const { ctx, chartArea: area, scales: { x } } = chart;
  if (area.height / rows.length < 16) return;
  const [card, text] = [color("card"), color("text")];
  const shortest = (8 * (x.max - x.min)) / area.width;
  ctx.save();
  ctx.font = `11px ${Chart.defaults.font.family}`;
  ctx.textBaseline = "middle";
  rows.forEach((row, place) => {
    const wide = row.spans.filter((span) => span.layer < painted && span.end - span.start >= shortest && isInView(chart, span) && isWanted(span));
    const taken = [];
    for (const span of wide.sort((a, b) => a.layer - b.layer)) {
      const { left, top, width, height } = boxOf(chart, span, place, rows.length);
      if (taken.some(([from, to]) => from < left + width - 1 && left + 1 < to)) continue;
      taken.push([left, left + width]);
      ctx.fillStyle = card;
      if (span.start >= x.min) ctx.fillRect(left, top, 1, height);
      const name = [span.title, span.name, span.subject, span.place].find((name) => name && ctx.measureText(name).width + 12 <= width);
      if (!name) continue;
      ctx.fillStyle = card + "d8";
      ctx.fillRect(left + 3, top + height / 2 - 7, ctx.measureText(name).width + 6, 14);
      ctx.fillStyle = text;
      ctx.fillText(name, left + 6, top + height / 2 + 0.5);
    }
  });
  ctx.restore();
}

function paintOutline(chart, span, place, places) {
  const { left, top, width, height } = boxOf(chart, span, place, places);
  chart.ctx.save();
  Object.assign(chart.ctx, { strokeStyle: color("text"), lineWidth: 2 });
  chart.ctx.strokeRect(left - 1, top, width + 2, height);
  chart.ctx.restore();
}
