const painters = { bars: drawBars, matrix: drawMatrix, timeline: drawTimeline };
const figures = [...document.querySelectorAll("figure")].map((figure) => [figure, JSON.parse(figure.querySelector("script").textContent)]);

// A canvas does not follow the style sheet, so the charts are drawn again.
function setTheme(dark) {
  root.dataset.theme = dark ? "dark" : "light";
  document.getElementById("theme").textContent = dark ? "Light theme" : "Dark theme";
  Chart.defaults.color = color("quiet");
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  for (const [figure, data] of figures) painters[figure.dataset.kind](figure, data);
}

// sortBy moves an indented row with the row that it is under.
function sortBy(heading) {
  const numeric = heading.classList.contains("number");
  const before = heading.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : numeric;
  for (const other of heading.parentElement.children) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");

  const words = new Intl.Collator("en", { numeric: true });
  const compare = (a, b) => (numeric ? a.dataset.value - b.dataset.value : words.compare(a.textContent, b.textContent));
  const body = heading.closest("table").tBodies[0];
  const open = [{ depth: -1, children: [] }];
  for (const row of body.rows) {
    const node = { row, cell: row.cells[heading.cellIndex], depth: Number(row.cells[0].dataset.indent ?? 0), children: [] };
    while (open.at(-1).depth >= node.depth) open.pop();
    open.at(-1).children.push(node);
    open.push(node);
  }
  const sorted = ({ children }) =>
    children.sort((a, b) => (descending ? -1 : 1) * compare(a.cell, b.cell)).flatMap((node) => [node.row, ...sorted(node)]);
  body.append(...sorted(open[0]));
  heading.closest(".scroll").scrollTop = 0;
}

const printedRows = 30;
const tables = [...document.querySelectorAll(".scroll")];
for (const box of tables) {
  const headings = [...box.querySelectorAll("th")];
  const { rows } = box.querySelector("tbody");
  for (const heading of headings) heading.addEventListener("click", () => sortBy(heading));
  for (const row of rows) {
    [...row.cells].forEach((cell, i) => {
      cell.dataset.heading = headings[i].textContent;
      if (i > 0 && cell.textContent === "-") cell.classList.add("empty");
      if (cell.textContent.length > 20) cell.classList.add("long");
      if (cell.textContent.includes("→")) cell.classList.add("pair");
      if ("extra" in headings[i].dataset) cell.classList.add("extra");
    });
  }
  if (rows.length > printedRows) box.after(element("p", "cut quiet note", `The first ${printedRows} of ${rows.length} rows.`));
  box.classList.toggle("whole", rows.length <= 8);
  // A scroll bar may be invisible.
  const more = element("button", "more note", `Show all ${rows.length.toLocaleString("en")} rows`);
  more.onclick = () => {
    box.classList.add("whole");
    more.hidden = true;
  };
  box.after(more);
  const extra = headings.filter((heading) => "extra" in heading.dataset);
  for (const heading of extra) heading.classList.add("extra");
  if (extra.length) more.after(columnSwitch(box, extra));
}

function columnSwitch(box, extra) {
  const offer = `More columns: ${extra.map((heading) => heading.textContent).join(", ")}`;
  const button = element("button", "more columns note", offer);
  button.onclick = () => { button.textContent = box.classList.toggle("all-columns") ? "Fewer columns" : offer; };
  return button;
}

// A row or a finding that has spans on the timeline gets a button that shows them.
for (const source of document.querySelectorAll("[data-target]")) {
  const figure = source.closest("article").querySelector("[data-kind=timeline]");
  if (!figure) continue;
  const isCell = source.matches("td");
  const button = element("button", "show", ...(isCell ? source.childNodes : ["Show on the timeline"]));
  if (isCell) button.title = "Show on the timeline";
  button.onclick = () => timelines.get(figure).goTo(JSON.parse(source.dataset.target));
  source.append(button);
}

const widestWithCards = 900;
let fittedWidth;
function fitTables() {
  if (fittedWidth === root.clientWidth) return;
  fittedWidth = root.clientWidth;
  for (const box of tables) box.classList.remove("cards");
  for (const box of tables.filter((box) => fittedWidth <= widestWithCards && box.scrollWidth > box.clientWidth)) box.classList.add("cards");
  const fits = tables.map((box) => box.scrollHeight <= box.clientHeight);
  tables.forEach((box, i) => { box.nextElementSibling.hidden = fits[i]; });
}
fitTables();
addEventListener("resize", fitTables);

// A browser may refuse storage to a local file. The choice then lasts until the page is closed.
function rememberedTheme(choice) {
  try {
    if (choice) localStorage.setItem("omptel-theme", choice);
    return localStorage.getItem("omptel-theme");
  } catch {
    return null;
  }
}

const prefersDark = matchMedia("screen and (prefers-color-scheme: dark)");
const followChoice = () => setTheme(rememberedTheme() ? rememberedTheme() === "dark" : prefersDark.matches);
followChoice();
prefersDark.addEventListener("change", followChoice);
document.getElementById("theme").addEventListener("click", () => {
  setTheme(root.dataset.theme !== "dark");
  rememberedTheme(root.dataset.theme);
});

// Paper is white and narrower than the screen, and nothing on it can be opened.
addEventListener("beforeprint", () => {
  const dark = root.dataset.theme === "dark";
  const closed = document.querySelectorAll("details:not([open])");
  const main = document.querySelector("main");
  for (const details of closed) details.open = true;
  main.style.width = "770px";
  if (dark) setTheme(false);
  for (const chart of Object.values(Chart.instances)) chart.resize();
  addEventListener("afterprint", () => {
    for (const details of closed) details.open = false;
    main.style.width = "";
    if (dark) setTheme(true);
  }, { once: true });
});
