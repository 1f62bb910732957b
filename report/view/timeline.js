// The layers of report/timeline.
const [submits, kernels, transfers, deviceCopies, allocations, regions, calls, parallels, painted, steps] = Array(10).keys();

const activities = [
  { name: "Kernels", color: "kernels", layers: [submits, kernels] },
  { name: "Copies", color: "to-device", layers: [transfers, deviceCopies] },
  { name: "Allocating", color: "allocating", layers: [allocations] },
  { name: "Runtime", color: "runtime", layers: [regions] },
  { name: "MPI", color: "mpi", layers: [calls] },
  { name: "Parallel regions", color: "parallel", layers: [parallels] },
  { name: "Host code", color: "host", layers: [] },
];

const time = (nanoseconds, digits) => format(nanoseconds / 1e9, "seconds", digits);

function unpack(row, labels) {
  const spans = [];
  for (let i = 0, start = 0; i < row.spans.length; i += 4) {
    const [gap, length, idle, label] = row.spans.slice(i, i + 4);
    start += gap;
    spans.push({ start, end: start + length, density: 1 - idle / (length || 1), ...labels[label] });
  }
  return { ...row, spans, shares: row.shares.map((text) => Uint8Array.from(atob(text ?? ""), (c) => c.charCodeAt(0))) };
}

const inOperations = (columns, at) => columns[at + submits] + columns[at + transfers] + columns[at + allocations];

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
function split(shares, columns, at) {
  shares[0] = Math.max(columns[at + submits], columns[at + kernels]);
  shares[1] = Math.max(columns[at + transfers], columns[at + deviceCopies]);
  shares[2] = columns[at + allocations];
  const offload = Math.max(shares[0] + shares[1] + shares[2], columns[at + regions]);
  shares[3] = offload - (shares[0] + shares[1] + shares[2]);
  shares[4] = columns[at + calls];
  const busy = Math.max(offload + shares[4], columns[at + parallels]);
  shares[5] = busy - (offload + shares[4]);
  shares[6] = Math.max(0, 1 - busy);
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

function describePoint(row, at, pixel) {
  if (!row || at < row.start - pixel || at > row.end + 4 * pixel) return [];
  const columns = new Float32Array(painted);
  const shares = new Float32Array(activities.length);
  cover(columns, columns.slice(), row, at - pixel / 2, at + pixel / 2);
  split(shares, columns, 0);
  return [
    `${row.name} at ${time(at, 5)}`,
    ...(row.failure && at > row.end - 6 * pixel ? [row.failure] : []),
    ...row.spans.filter(({ start, end }) => start <= at && at < end).slice(-6).map(({ name, start, end }) => `${name}: ${time(end - start)}`),
    activities.flatMap(({ name }, i) => (shares[i] >= 0.005 ? `${name} ${Math.round(100 * shares[i])}%` : [])).join(", "),
  ];
}

function drawTimeline(figure, picture) {
  const rows = (picture.unpacked ??= picture.rows.map((row) => unpack(row, picture.labels)));
  const used = (layer) => picture.labels.some((label) => label.layer === layer) || rows.some((row) => row.shares[layer].length);
  setLegend(figure, [
    ...activities.filter(({ layers }) => !layers.length || layers.some(used)),
    ...(picture.labels.some((label) => label.layer === steps) ? [{ name: "Step begins", color: "text" }] : []),
    ...(rows.some((row) => row.failure) ? [{ name: "Failed", color: "alarm" }] : []),
  ]);
  const tickText = (value) => time(value, Math.min(15, 3 + Math.ceil(Math.log10(picture.view.to / (picture.view.to - picture.view.from)))));
  const whole = { from: 0, to: picture.length, first: 0, last: rows.length - 1 };
  picture.view = whole;
  const chart = newRaster(figure, 36 + Math.min(500, Math.max(56, 32 * rows.length)), {
    x: { type: "linear", min: 0, max: picture.length, grid: { drawOnChartArea: false, color: color("quiet") },
      ticks: { includeBounds: false, maxTicksLimit: 10, maxRotation: 0, autoSkipPadding: 12, callback: tickText } },
    y: { ...rowAxis(rows.map((row) => row.name)), reverse: true },
  }, (chart) => {
    const { from, to, first, last } = picture.view;
    const shown = rows.slice(first, last + 1);
    stretch(chart, paintRows(shown, from, to, Math.round(chart.chartArea.width), Math.min(64, chart.chartArea.height / shown.length)));
    paintMarks(chart, shown);
  }, (at, y) => describePoint(rows[y], at, (picture.view.to - picture.view.from) / chart.chartArea.width));

  addZoom(figure, chart, whole, () => picture.view, (view) => {
    picture.view = view;
    Object.assign(chart.options.scales.x, { min: view.from, max: view.to });
    Object.assign(chart.options.scales.y, { min: view.first - 0.5, max: view.last + 0.5 });
    chart.update();
  });
}

// addZoom lets buttons, a drag and Ctrl with the wheel change the view. A plain wheel scrolls the page.
function addZoom(figure, chart, whole, current, show) {
  const clamp = (value, least, most) => Math.max(least, Math.min(value, most));
  const showTime = (from, length, rows = {}) => {
    length = clamp(length, Math.min(100, whole.to), whole.to);
    from = clamp(from, 0, whole.to - length);
    show({ ...current(), ...rows, from, to: from + length });
  };
  const scale = (factor, at = (current().from + current().to) / 2) =>
    showTime(at - (at - current().from) * factor, (current().to - current().from) * factor);
  const move = (part) => showTime(current().from + part * (current().to - current().from), current().to - current().from);
  const buttons = [["←", "Earlier", () => move(-0.5)], ["→", "Later", () => move(0.5)],
    ["+", "Zoom in", () => scale(1 / 3)], ["−", "Zoom out", () => scale(3)], ["All", "Show all", () => show(whole)]];
  figure.querySelector(".legend").append(element("span", "zoom", ...buttons.map(([text, title, onclick]) =>
    Object.assign(element("button", "", text), { title, ariaLabel: title, onclick }))));

  const { canvas } = chart;
  canvas.ondblclick = () => show(whole);
  canvas.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    scale(2 ** clamp(event.deltaY / 100, -1, 1), chart.scales.x.getValueForPixel(event.offsetX));
  };
  canvas.onpointerdown = (down) => {
    const { chartArea: area, scales: { x, y } } = chart;
    const box = canvas.parentElement.appendChild(element("div", "selection"));
    const thin = area.height / (current().last - current().first + 1) < 14; // then rows are chosen too
    const between = (a, b, least, most) => [clamp(Math.min(a, b), least, most), clamp(Math.max(a, b), least, most)];
    const bounds = (event) => [
      ...between(down.offsetX, event.offsetX, area.left, area.right),
      ...(thin && Math.abs(event.offsetY - down.offsetY) > 3 ? between(down.offsetY, event.offsetY, area.top, area.bottom) : [area.top, area.bottom]),
    ];
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = (event) => {
      const [left, right, top, bottom] = bounds(event);
      box.style.cssText = `left: ${left}px; top: ${top}px; width: ${right - left}px; height: ${bottom - top}px`;
    };
    canvas.onpointerup = canvas.onpointercancel = (event) => {
      box.remove();
      canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
      const [left, right, top, bottom] = bounds(event);
      if (event.type !== "pointerup" || right - left < 4) return;
      const [first, last] = [top, bottom].map((pixel) => clamp(Math.round(y.getValueForPixel(pixel)), current().first, current().last));
      showTime(x.getValueForPixel(left), x.getValueForPixel(right) - x.getValueForPixel(left), { first, last });
    };
  };
}
