// This file holds what the timeline shows, and lets the pointer, the keyboard and the tables change that.

const clamp = (value, least, most) => Math.max(least, Math.min(value, most));
const lengthOf = (span) => span.end - span.start;
const longest = (spans) => spans.reduce((a, b) => (lengthOf(b) > lengthOf(a) ? b : a), spans[0]);

function unpack(row, rowIndex, labels) {
  const spans = [];
  for (let i = 0, start = 0; i < row.spans.length; i += 5) {
    const [gap, length, idle, label, amount] = row.spans.slice(i, i + 5);
    start += gap;
    spans.push({ ...labels[label], start, end: start + length, density: 1 - idle / (length || 1), amount, row: rowIndex });
  }
  return { ...row, spans, shares: row.shares.map((text) => Uint8Array.from(atob(text ?? ""), (c) => c.charCodeAt(0))) };
}

// A span's amount is the number of a step, and otherwise its bytes.
function describeSpan(span) {
  if (span.layer === steps) return `step ${span.amount}: ${time(lengthOf(span))}`;
  return `${span.title}: ${time(lengthOf(span))}${span.amount ? `, ${format(span.amount, "bytes")}` : ""}`;
}

// A Timeline outlives its chart, which is made again for each theme.
class Timeline {
  chosen = null; // a span
  wanted = null; // the target whose spans are highlighted

  constructor(figure, { picture, targets }) {
    const labels = picture.labels.map((label, i) => {
      const { place } = targets[i];
      return { ...label, ...targets[i], title: place ? `${label.name} at ${place}` : label.name };
    });
    Object.assign(this, { figure, labels, rows: picture.rows.map((row, i) => unpack(row, i, labels)) });
    this.view = this.whole = { from: 0, to: picture.length, first: 0, last: this.rows.length - 1 };
  }

  isWanted = (span) => !this.wanted || Object.entries(this.wanted).every(([key, value]) => span[key] === value);

  draw() {
    const { figure, rows, labels } = this;
    const used = (layer) => labels.some((label) => label.layer === layer) || rows.some((row) => row.shares[layer]?.length);
    setLegend(figure, [
      ...activities.filter(({ layers }) => !layers.length || layers.some(used)),
      ...(used(steps) ? [{ name: "Step begins", color: "text" }] : []),
      ...(rows.some((row) => row.failure) ? [{ name: "Failed", color: "alarm" }] : []),
    ]);
    const tickText = (value) => time(value, this.digits());
    const { from, to, first, last } = this.view;
    this.chart = newRaster(figure, 36 + Math.min(500, Math.max(56, 36 * rows.length)), {
      x: { type: "linear", min: from, max: to, grid: { drawOnChartArea: false, color: color("quiet") },
        ticks: { includeBounds: false, maxTicksLimit: 10, maxRotation: 0, autoSkipPadding: 12, callback: tickText } },
      y: { ...rowAxis(rows.map((row) => row.name)), min: first - 0.5, max: last + 0.5, reverse: true },
    }, (chart) => this.paint(chart), (at, y) => this.describePoint(rows[y], at));
    this.addButtons();
    this.addPointer();
    Object.assign(this.chart.canvas, { tabIndex: 0, role: "application", onkeydown: (event) => this.onKey(event) });
  }

  // digits says how many tell the times in the view apart.
  digits() {
    return Math.min(15, 3 + Math.ceil(Math.log10(this.view.to / (this.view.to - this.view.from))));
  }

  paint(chart) {
    const { from, to, first, last } = this.view;
    const shown = this.rows.slice(first, last + 1);
    stretch(chart, paintRows(shown, from, to, Math.round(chart.chartArea.width), Math.min(64, chart.chartArea.height / shown.length)));
    if (this.wanted) paintHighlights(chart, shown, this.isWanted);
    paintNames(chart, shown, this.isWanted);
    paintMarks(chart, shown);
    const { chosen } = this;
    if (chosen && chosen.row >= first && chosen.row <= last && isInView(chart, chosen)) paintOutline(chart, chosen, chosen.row - first, shown.length);
  }

  pixel() {
    return (this.view.to - this.view.from) / this.chart.chartArea.width;
  }

  describePoint(row, at) {
    const pixel = this.pixel();
    if (!row || at < row.start - pixel || at > row.end + 4 * pixel) return [];
    const columns = new Float32Array(painted);
    const shares = new Float32Array(activities.length);
    cover(columns, columns.slice(), row, at - pixel / 2, at + pixel / 2);
    split(shares, columns, 0);
    return [
      `${row.name} at ${time(at, this.digits() + 1)}`,
      ...(row.failure && at > row.end - 6 * pixel ? [row.failure] : []),
      ...row.spans.filter(({ start, end }) => start <= at && at < end).slice(-6).map(describeSpan),
      activities.flatMap(({ name }, i) => (shares[i] >= 0.005 ? `${name} ${Math.round(100 * shares[i])}%` : [])).join(", "),
    ];
  }

  show(view) {
    const length = clamp(view.to - view.from, Math.min(100, this.whole.to), this.whole.to);
    const from = clamp(view.from, 0, this.whole.to - length);
    this.view = { ...this.view, ...view, from, to: from + length };
    Object.assign(this.chart.options.scales.x, { min: from, max: from + length });
    Object.assign(this.chart.options.scales.y, { min: this.view.first - 0.5, max: this.view.last + 0.5 });
    this.chart.update();
  }

  showAround({ start, end }, margin) {
    this.show({ from: start - margin * (end - start), to: end + margin * (end - start) });
  }

  showAll() {
    this.chosen = this.wanted = null;
    this.say("");
    this.show(this.whole);
  }

  scale(factor, at = (this.view.from + this.view.to) / 2) {
    this.show({ from: at - (at - this.view.from) * factor, to: at + (this.view.to - at) * factor });
  }

  move(part) {
    const by = part * (this.view.to - this.view.from);
    this.show({ from: this.view.from + by, to: this.view.to + by });
  }

  // say fills the line under the picture, which a screen reader announces.
  say(text) {
    this.figure.querySelector(".chosen").textContent = text.replace(/(\d) (?=[nµm]?s\b|[kMGTP]?B\b)/g, "$1\u00a0");
  }

  // choose outlines a span, tells of it, and brings it into view.
  choose(span, more = "") {
    if (!span) return;
    this.chosen = span;
    const row = this.rows[span.row];
    const step = row.spans.find((s) => s.layer === steps && s !== span && s.start <= span.start && span.start < s.end);
    this.say(`${row.name}${step ? `, step ${step.amount}` : ""}, ${describeSpan(span)}, from ${time(span.start, 7)}. ${more}`.trim());
    const { from, to, first, last } = this.view;
    const start = span.end < from || span.start > to ? span.start - (to - from) / 4 : from;
    const readable = Math.min(last - first + 1, Math.floor(this.chart.chartArea.height / 7));
    const stays = readable === last - first + 1 && span.row >= first && span.row <= last;
    const top = stays ? first : clamp(span.row - (readable >> 1), 0, this.rows.length - readable);
    this.show({ from: start, to: start + to - from, first: top, last: top + readable - 1 });
  }

  // goTo takes a target of targets.go.
  goTo({ step, row, ...wanted }) {
    this.showAll();
    const preferred = (spans) => longest(spans.filter((span) => this.rows[span.row].name === row)) ?? longest(spans);
    const all = this.rows.flatMap(({ spans }) => spans);
    if (step === undefined) this.goToSpans(all, wanted, preferred);
    else this.goToStep(all.filter(({ layer }) => layer === steps), step, preferred);
    this.figure.scrollIntoView({ block: "center" });
    this.chart.canvas.focus({ preventScroll: true });
  }

  goToSpans(all, wanted, preferred) {
    this.wanted = wanted;
    const spans = all.filter(this.isWanted);
    if (!spans.length) {
      this.wanted = null;
      return this.say("These spans are too short or were saved only as sums, so the timeline cannot highlight them.");
    }
    const count = spans.length === 1 ? "It is the only such span here" : `It is the longest of ${spans.length.toLocaleString("en")} highlighted spans`;
    this.choose(preferred(spans), `${count}. Enter zooms to it, and Escape shows all.`);
  }

  goToStep(all, number, preferred) {
    const spans = all.filter(({ amount }) => amount === number);
    if (spans.length) {
      this.showAround(longest(spans), 0.15);
      return this.choose(preferred(spans));
    }
    const start = all.reduce((time, span) => (span.amount < number ? Math.max(time, span.end) : time), 0);
    const end = all.reduce((time, span) => (span.amount > number ? Math.min(time, span.start) : time), this.whole.to);
    this.showAround({ start: Math.min(start, end), end: Math.max(start, end) }, 0.05);
    this.say(`Step ${number} was saved only in sums. It ran somewhere in this stretch of time, between the nearest steps that were kept.`);
  }

  onKey(event) {
    const { chosen, rows, view } = this;
    const rowIndex = chosen?.row ?? view.first;
    const spans = rows[rowIndex].spans.filter((span) => this.isWanted(span) || span === chosen);
    const at = chosen?.start ?? view.from;
    const place = spans.indexOf(chosen);
    const firstInView = () => spans.find((span) => span.start >= view.from) ?? spans.at(-1);
    const stepsOfRow = () => rows[rowIndex].spans.filter(({ layer }) => layer === steps);
    const actions = {
      ArrowRight: () => this.choose(chosen ? spans[place + 1] : firstInView()),
      ArrowLeft: () => this.choose(chosen ? spans[place - 1] : firstInView()),
      ArrowDown: () => this.choose(chosen ? this.neighbour(chosen, 1) : firstInView() ?? this.neighbour({ row: rowIndex, start: at, end: at }, 1)),
      ArrowUp: () => this.choose(chosen ? this.neighbour(chosen, -1) : firstInView()),
      Home: () => this.choose(spans[0]),
      End: () => this.choose(spans.at(-1)),
      PageDown: () => this.choose(stepsOfRow().find(({ start }) => start > at)),
      PageUp: () => this.choose(stepsOfRow().findLast(({ start }) => start < at)),
      Enter: () => chosen && this.showAround(chosen, 1),
      Escape: () => this.showAll(),
      "+": () => this.scale(1 / 3, chosen?.start),
      "-": () => this.scale(3),
    };
    if (!actions[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    actions[event.key]();
  }

  // neighbour finds, in the next row that has spans, the same step or else what ran at the same time.
  neighbour(span, direction) {
    const middle = (span.start + span.end) / 2;
    const distance = ({ start, end }) => Math.max(0, start - middle, middle - end);
    for (let row = span.row + direction; this.rows[row]; row += direction) {
      const spans = this.rows[row].spans.filter((other) => this.isWanted(other) && (other.layer === steps) === (span.layer === steps));
      if (spans.length) return spans.reduce((a, b) => (distance(b) <= distance(a) ? b : a));
    }
    return null;
  }

  addButtons() {
    const buttons = [["←", "Earlier", () => this.move(-0.5)], ["→", "Later", () => this.move(0.5)],
      ["+", "Zoom in", () => this.scale(1 / 3)], ["−", "Zoom out", () => this.scale(3)], ["All", "Show all", () => this.showAll()]];
    this.figure.querySelector(".legend").append(element("span", "zoom", ...buttons.map(([text, title, onclick]) =>
      Object.assign(element("button", "", text), { title, ariaLabel: title, onclick }))));
  }

  // addPointer lets a drag, and Ctrl with the wheel, zoom. A plain wheel scrolls the page.
  addPointer() {
    const { chart } = this;
    const { canvas } = chart;
    canvas.ondblclick = () => this.showAll();
    canvas.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.scale(2 ** clamp(event.deltaY / 100, -1, 1), chart.scales.x.getValueForPixel(event.offsetX));
    };
    canvas.onpointerdown = (down) => {
      const { chartArea: area, scales: { x, y } } = chart;
      const box = canvas.parentElement.appendChild(element("div", "selection"));
      const thin = area.height / (this.view.last - this.view.first + 1) < 14; // then rows are chosen too
      const range = (a, b, least, most) => [clamp(Math.min(a, b), least, most), clamp(Math.max(a, b), least, most)];
      const bounds = (event) => [
        ...range(down.offsetX, event.offsetX, area.left, area.right),
        ...(thin && Math.abs(event.offsetY - down.offsetY) > 3 ? range(down.offsetY, event.offsetY, area.top, area.bottom) : [area.top, area.bottom]),
      ];
      const rowAt = (pixel) => clamp(Math.round(y.getValueForPixel(pixel)), this.view.first, this.view.last);
      canvas.setPointerCapture(down.pointerId);
      canvas.onpointermove = (event) => {
        const [left, right, top, bottom] = bounds(event);
        box.style.cssText = `left: ${left}px; top: ${top}px; width: ${right - left}px; height: ${bottom - top}px`;
      };
      canvas.onpointerup = canvas.onpointercancel = (event) => {
        box.remove();
        canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
        if (event.type !== "pointerup") return;
        const [left, right, top, bottom] = bounds(event);
        const [from, to] = [left, right].map((pixel) => x.getValueForPixel(pixel));
        if (right - left >= 4) this.show({ from, to, first: rowAt(top), last: rowAt(bottom) });
        else this.choose(this.rows[rowAt(down.offsetY)].spans.findLast(({ start, end }) => start <= from && from < end));
      };
    };
  }
}

const timelines = new Map(); // by figure

function drawTimeline(figure, data) {
  if (!timelines.has(figure)) timelines.set(figure, new Timeline(figure, data));
  timelines.get(figure).draw();
}
