// Drift by window and group, and the cell behind each square.

const TONES = ["empty", "right", "open", "partial", "accepted", "warn", "fail"];
const TINTS = {
  right: ["Right", ""], high: ["Too high", "+"], low: ["Too low", "−"], missing: ["No row published", "×"],
  wrong: ["Wrong in another way", "!"], accepted: ["Allowed loss, or a warning", "·"],
  open: ["Still open", ""], partial: ["Partly recorded", ""], empty: ["No events and no row", ""],
};

function readTile([toneNumber, drift, size, cells, wrong, lacksRow]) {
  const tone = TONES[toneNumber];
  const failure = lacksRow ? "missing" : drift > 0 ? "high" : drift < 0 ? "low" : "wrong";
  return { tint: tone === "fail" ? failure : tone === "warn" ? "accepted" : tone, drift, size, cells, wrong };
}

const CELL_STATES = {
  right: ["pass", "right"], wrong: ["fail", "differs"],
  open: ["unseen", "still open: not judged"], partial: ["unseen", "partly recorded: not judged"],
};

function cellFigures(metric, cell) {
  const judged = cell.state === "right" || cell.state === "wrong";
  const columns = ["Measure", [judged ? "Should be" : "So far", "number"], ["Published", "number"], ["Difference", "number"]];
  return table(columns, metric.measures.map(({ name }, i) => {
    const gap = difference(cell.batch?.[i], cell.published?.[i]);
    const shown = Number(gap) === 0 ? html("span.quiet", "none") : html(cell.state === "wrong" ? "span.off" : "span", signed(gap));
    return [name, sideFigure(cell.batch, i, "no events"), sideFigure(cell.published, i, judged ? "no row" : "no row yet"), judged ? shown : absent("not judged")];
  }));
}

// The time of day is enough in a window of up to a day.
function eventTime(metric, localMs) {
  const [day, , time] = dateAndTime(localMs);
  return (metric.size === 0 || metric.size > DAY ? `${day} ` : "") + time.slice(0, 8);
}

function cellEvents(metric, cell) {
  if (cell.events.length === 0) {
    return cell.eventCount > 0 && html("p.quiet", `It has ${counted(cell.eventCount, "event")}, which this page does not list.`);
  }
  const measure = metric.measures.findIndex(({ kind }) => !kind.startsWith("count"));
  const rows = [...cell.events].sort((a, b) => b[6] - a[6]).map(([id, sinceStart, partition, role, lateness, values, named]) => [
    html(named ? "code.off" : "code", { title: `Partition ${partition}` }, id),
    eventTime(metric, (cell.start ?? 0) + sinceStart),
    ...(measure < 0 ? [] : [sideFigure(values, measure)]),
    [role, ["", ", late", ", too late"][lateness]],
  ]);
  const listed = cell.events.filter((event) => event[3] === "counts").length;
  return [
    table([["Event", "id"], ["Time", "tight"], ...(measure < 0 ? [] : [[metric.measures[measure].name, "number"]]), ["By contract", "plain"]], rows),
    listed < cell.eventCount && html("p.quiet", `${figure(listed)} of the ${figure(cell.eventCount)} events that count are listed.`),
  ];
}

function cellPanel(data, metric, index) {
  const tile = readTile(metric.tiles[index]);
  const cell = metric.cells[index];
  const start = new Date(metric.columns[index % metric.columns.length].start).toJSON()?.replace(".000", "");
  const command = commandBlock("Print all of its events:", data.inspect + (cell?.select ?? ` --window ${start ?? "none"}${metric.select ?? ""}`));
  const several = tile.cells > 1 && html("p.quiet", `This square holds ${counted(tile.cells, "result")}, of which ${figure(tile.wrong)} differ.`, cell && " This is the worst.");
  if (!cell) return [html("h3", "Left out to keep this page small"), several, command];
  return [
    html("div.heading", html("h3", cell.group && [html("bdi", cell.group), ", "], windowName(cell)),
      tile.tint === "accepted" ? badge("warn", SEVERITIES[cell.findings[0].severity]) : badge(...CELL_STATES[cell.state]),
      cell.status && cell.status !== "final" && badge("warn", `row is ${cell.status}`)),
    several,
    cellFigures(metric, cell),
    cell.findings.map((finding) => [html("code.strong", { style: "display:block" }, finding.cause), findingWords(finding)]),
    cell.state === "wrong" && cell.findings.length === 0 && html("p", metric.isPaired && cell.published && "The row begins at another time. ", "Its cause is one for the whole metric: see ", html("a", { href: "#findings" }, "Findings"), "."),
    data.report.truth === "events" && [cellEvents(metric, cell), command],
  ];
}

// A label stands over the first of its columns, at a tick.
function columnLabels(metric, each) {
  const { columns } = metric;
  if (metric.size === 0) return html("span.when", "All time");
  return columns.filter((_, i) => i % each === 0).map((column, n) => {
    const label = windowLabel(column);
    const lines = label.time ? [label.day, label.time] : [String(label.year), label.day];
    const span = Math.min(each, columns.length - n * each);
    return html("span.when", { style: `grid-column:span ${span}` }, span === each && lines.map((line) => html("span", line)));
  });
}

// Arrows pass over empty squares, and go to the nearest square of the next row that has one.
function nextSquare(tiles, width, from, key) {
  const all = tiles.flatMap(({ tint }, i) => (tint === "empty" ? [] : [i]));
  const rowOf = (i) => Math.floor(i / width);
  const inRow = (other) => all.filter((i) => rowOf(i) === rowOf(other));
  const distance = (i) => Math.abs((i % width) - (from % width));
  const nearest = (other) => inRow(other).sort((a, b) => distance(a) - distance(b))[0];
  return {
    ArrowLeft: () => all.findLast((i) => i < from),
    ArrowRight: () => all.find((i) => i > from),
    ArrowUp: () => nearest(all.findLast((i) => rowOf(i) < rowOf(from))),
    ArrowDown: () => nearest(all.find((i) => rowOf(i) > rowOf(from))),
    Home: () => inRow(from)[0],
    End: () => inRow(from).at(-1),
  }[key]?.();
}

function heatmapSection(data, metric) {
  if (metric.columns.length === 0) return null;
  const width = metric.columns.length;
  const tiles = metric.tiles.map(readTile);
  const names = [...metric.rows.map((name) => name || "all"), ...(metric.otherGroups > 0 ? [`${figure(metric.otherGroups)} others`] : [])];
  const panel = html("div.cell.stack", { id: "cell", "aria-live": "polite" });
  const largest = Math.max(...tiles.map(({ size }) => size)) || 1;
  const squares = tiles.map(({ tint, drift, size }, i) => {
    if (tint === "empty") return html("span");
    const share = drift === 0 ? "" : Math.abs(drift) < 1e-4 ? " (under 0.01%)" : ` (${drift > 0 ? "+" : ""}${rough(100 * drift)}%)`;
    const title = `${names[Math.floor(i / width)]}, ${spanName(metric.columns[i % width])}: ${TINTS[tint][0]}${share}`;
    const strength = Math.round(35 + 65 * Math.sqrt(size / largest));
    return html(`button.is-${tint}`, { type: "button", title, "aria-label": title, tabindex: -1, "data-tile": i, style: `--strength:${strength}%` }, TINTS[tint][1]);
  });
  let chosen = metric.worst;
  function choose(index) {
    fill(squares[chosen], { "aria-pressed": false, tabindex: -1 }, []);
    fill(squares[(chosen = index)], { "aria-pressed": true, tabindex: 0 }, []);
    panel.replaceChildren();
    fill(panel, {}, cellPanel(data, metric, index));
  }
  function click({ target }) {
    if (!target.dataset.tile) return;
    choose(Number(target.dataset.tile));
    if (panel.getBoundingClientRect().top > innerHeight - 160) panel.scrollIntoView({ block: "nearest" });
  }
  function keydown(event) {
    const next = nextSquare(tiles, width, chosen, event.key);
    if (/^(Arrow|Home|End)/.test(event.key)) event.preventDefault();
    if (next === undefined) return;
    choose(next);
    squares[next].focus();
  }
  choose(chosen);
  const LABEL_PIXELS = 45;
  const least = width > 24 ? 8 : width > 8 ? 15 : LABEL_PIXELS;
  const style = `grid-template-columns:max-content repeat(${width}, minmax(max(${least}px, var(--touch)), 72px))`;
  const grid = html(names.length > 12 ? "div.heat" : "div.heat.roomy", { style, click, keydown, role: "group", "aria-label": "Results. Move with the arrow keys." },
    html("bdi"), columnLabels(metric, Math.ceil(LABEL_PIXELS / least)),
    names.map((name, row) => [html("bdi", { title: name }, name), squares.slice(row * width, (row + 1) * width)]));
  const present = new Set(tiles.map(({ tint }) => tint));
  const holder = html("div.heat-scroll", grid);
  const hint = html("small", { hidden: "" }, "Scroll sideways for the other windows.");
  onWidth(holder, () => {
    hint.hidden = holder.scrollWidth <= holder.clientWidth;
    holder.scrollBy(squares[chosen].getBoundingClientRect().right - holder.getBoundingClientRect().right + 40, 0);
  });
  const what = metric.size === 0 ? "the running total" : `one window in ${metric.zone} time`;
  const ranking = tiles.some(({ wrong }) => wrong > 0) ? ` A stronger colour is a larger difference in ${metric.measures[metric.rankedBy].name}, and the worst is shown first.` : "";
  const lede = `${metric.size === 0 && metric.definition ? metric.definition + " " : ""}Each square is ${what}${metric.groupBy ? `, for one ${metric.groupBy}` : ""}.${ranking} ` +
    "Choose a square to see its events; the arrow keys move between them.";
  return section("heatmap", metric.states.wrong.cells > 0 ? "Where the figures differ" : "Each result", lede,
    legend(Object.entries(TINTS).filter(([tint]) => present.has(tint)).map(([tint, [text]]) => [tint, text])),
    html(width > 24 ? "div.heat-layout.wide" : "div.heat-layout", html("div", holder, hint), panel));
}
