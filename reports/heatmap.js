// Drift by window and group, and the cell behind each square.

const TONES = ["empty", "right", "open", "partial", "accepted", "warn", "fail"];
const TINTS = {
  right: ["Right", ""], high: ["Too high", "+"], low: ["Too low", "−"], missing: ["No row published", "×"],
  wrong: ["Wrong in another way", "!"], accepted: ["Allowed loss, or a warning", "·"],
  open: ["Still open", ""], partial: ["Partly recorded", ""], empty: ["No events and no row", ""],
};

function readTile([toneNumber, drift, cells, wrong, lacksRow]) {
  const tone = TONES[toneNumber];
  const failure = lacksRow ? "missing" : drift > 0 ? "high" : drift < 0 ? "low" : "wrong";
  return { tint: tone === "fail" ? failure : tone === "warn" ? "accepted" : tone, rank: toneNumber + Math.abs(drift) / (1 + Math.abs(drift)), drift, cells, wrong };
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
function eventTime(metric, ms, offset) {
  const [day, , time] = dateAndTime(ms, offset);
  return (metric.size === 0 || metric.size > DAY ? `${day} ` : "") + time.slice(0, 8);
}

function cellEvents(metric, cell) {
  if (cell.events.length === 0) {
    return cell.eventCount > 0 && html("p.quiet", `It has ${counted(cell.eventCount, "event")}, which this page does not list.`);
  }
  const measure = metric.measures.findIndex(({ kind }) => !kind.startsWith("count"));
  const rows = [...cell.events].sort((a, b) => b[6] - a[6]).map(([id, sinceStart, partition, role, lateness, values, named]) => [
    html(named ? "code.off" : "code", { title: `Partition ${partition}` }, id),
    eventTime(metric, (cell.start ?? 0) + sinceStart, cell.offset),
    ...(measure < 0 ? [] : [sideFigure(values, measure)]),
    [role, ["", ", late", ", too late"][lateness]],
  ]);
  const listed = cell.events.filter((event) => event[3] === "counts").length;
  return [
    table([["Event", "tight"], ["Time", "tight"], ...(measure < 0 ? [] : [[metric.measures[measure].name, "number"]]), ["By contract", "tight"]], rows),
    listed < cell.eventCount && html("p.quiet", `${figure(listed)} of the ${figure(cell.eventCount)} events that count are listed.`),
  ];
}

function cellPanel(data, metric, index) {
  const tile = readTile(metric.tiles[index]);
  const cell = metric.cells[index];
  const start = new Date((cell ?? metric.columns[index % metric.columns.length]).start).toJSON()?.replace(".000", "");
  const command = html("pre.command", `${data.inspect} --window ${start ?? "none"}`);
  const several = tile.cells > 1 && html("p.quiet", `This square holds ${counted(tile.cells, "result")}, of which ${figure(tile.wrong)} differ.`, cell && " This is the worst.");
  if (!cell) return [html("h3", "Left out to keep this page small"), several, command];
  return [
    html("div.heading", html("h3", cell.group && [html("bdi", cell.group), ", "], windowName(cell)),
      tile.tint === "accepted" ? badge("warn", SEVERITIES[cell.findings[0].severity]) : badge(...CELL_STATES[cell.state]),
      cell.status && cell.status !== "final" && badge("warn", `row is ${cell.status}`)),
    several,
    cellFigures(metric, cell),
    cell.findings.map((finding) => [html("code.strong", { style: "display:block" }, finding.cause), findingWords(finding)]),
    cell.state === "wrong" && cell.findings.length === 0 && html("p", "Its cause is one for the whole metric: see ", html("a", { href: "#findings" }, "Findings"), "."),
    data.report.truth === "events" && cellEvents(metric, cell),
    command,
  ];
}

function columnLabels(metric) {
  const { columns } = metric;
  const axis = spanAxis(metric, columns);
  const each = Math.ceil(columns.length / (axis.spacing > 60 ? 3 : 6));
  return columns.filter((_, i) => i % each === 0).map((_, n) =>
    html("span", { style: `grid-column:span ${Math.min(each, columns.length - n * each)}` }, axis.label(n * each, each)));
}

function heatmapSection(data, metric) {
  if (metric.columns.length === 0) return null;
  const width = metric.columns.length;
  const tiles = metric.tiles.map(readTile);
  const names = [...metric.rows.map((name) => name || "all"), ...(metric.otherGroups > 0 ? [`${figure(metric.otherGroups)} others`] : [])];
  const panel = html("div.cell.stack", { id: "cell", "aria-live": "polite" });
  const squares = tiles.map(({ tint, drift }, i) => {
    if (tint === "empty") return html("span");
    const share = drift === 0 ? "" : Math.abs(drift) < 1e-4 ? " (under 0.01%)" : ` (${drift > 0 ? "+" : ""}${rough(100 * drift)}%)`;
    const title = `${names[Math.floor(i / width)]}, ${spanName(metric.columns[i % width])}: ${TINTS[tint][0]}${share}`;
    // From a hundredth of a percent to the whole figure.
    const strength = Math.round(Math.min(100, Math.max(45, 100 + 14 * Math.log10(Math.abs(drift)))));
    return html(`button.is-${tint}`, { type: "button", title, "aria-label": title, tabindex: -1, "data-tile": i, style: `--strength:${strength}%` }, TINTS[tint][1]);
  });
  let chosen = tiles.reduce((worst, tile, i) => (tile.rank > tiles[worst].rank ? i : worst), 0);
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
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -width, ArrowDown: width }[event.key];
    if (!step) return;
    event.preventDefault();
    let next = chosen + step;
    while (tiles[next]?.tint === "empty") next += step;
    if (!tiles[next]) return;
    choose(next);
    squares[next].focus();
  }
  choose(chosen);
  const style = `grid-template-columns:max-content repeat(${width}, minmax(${width > 24 ? 8 : 10}px, 72px))`;
  const grid = html(names.length > 12 ? "div.heat" : "div.heat.roomy", { style, click, keydown }, html("span"), columnLabels(metric),
    names.map((name, row) => [html("bdi", { title: name }, name), squares.slice(row * width, (row + 1) * width)]));
  const present = new Set(tiles.map(({ tint }) => tint));
  const lede = `Each square is ${metric.size === 0 ? "the result" : "one time window"}${metric.groupBy && ` for one ${metric.groupBy}`}; a stronger colour is a larger error. Choose a square to see its events.`;
  return section("heatmap", "Where the figures differ", lede,
    legend(Object.entries(TINTS).filter(([tint]) => present.has(tint)).map(([tint, [text]]) => [tint, text])),
    html(width > 36 ? "div.heat-layout.wide" : "div.heat-layout", html("div.heat-scroll", grid), panel));
}
