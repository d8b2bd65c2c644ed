// The rows of a query. A row has each side's values, or null; how many copies each side has; and the
// columns that differ.

const rowValue = (value) => (value === null ? absent("null") : value === "" ? absent("empty") : html("bdi.value", value));

// The two sides of one row, a column to a line.
function rowSides({ columns, keyCount }, row) {
  const side = (values, i, why) => (values === null ? i === 0 && absent(why) : rowValue(values[i]));
  const line = (name, differs, ...sides) => html(differs ? "tr.differs" : "tr",
    html("th", { scope: "row" }, name, differs && [" ", badge("fail", "differs")]), sides.map((value) => html("td", [value])));
  const [expected, published] = row.copies;
  return html("table.sides",
    html("thead", html("tr", ["Column", "Should be", "Published"].map((heading) => html("th", { scope: "col" }, heading)))),
    html("tbody",
      columns.map((name, i) => line([name, i < keyCount && html("small", " (key)")], row.differs.includes(i),
        side(row.batch, i, "no such row"), side(row.published, i, "no row"))),
      Math.max(expected, published) > 1 && line(absent("copies"), expected !== published, figure(expected), figure(published))));
}

function rowTitle({ columns, keyCount }, row) {
  const [expected, published] = row.copies;
  const state = published === 0 ? "Missing" : expected === 0 ? "Not expected" : expected === published ? "Other values"
    : published > expected ? "Too many copies" : "Too few copies";
  const values = row.batch ?? row.published;
  return html("div.heading", html("span.strong", state),
    columns.slice(0, Math.min(keyCount, 4)).map((name, i) => html("span.key", html("span.quiet", `${name} `), rowValue(values[i]))));
}

function wrongRow(query, finding) {
  return html("div.row.stack", rowTitle(query, finding), rowSides(query, finding), findingWords(finding));
}

function publishedSoFar({ columns }, row) {
  if (!row.published || !row.batch) return absent(row.batch ? "no row yet" : "this row, which is not expected so far");
  return row.differs.length === 0 ? "the same" : row.differs.map((i) => html("div", `${columns[i]} `, rowValue(row.published[i])));
}

// Many rows, one to a line.
function rowsTable(query, rows, isJudged) {
  return table([...query.columns.map((name) => [name, "data"]), ...(isJudged ? [] : [["Published so far", "data"]])],
    rows.map((row) => [...(row.batch ?? row.published).map(rowValue), ...(isJudged ? [] : [publishedSoFar(query, row)])]));
}

function rowsSection(data, metric) {
  const { query, states } = metric;
  const matching = query.keyCount > 0 ? `Rows are matched by ${query.columns.slice(0, query.keyCount).join(", ")}.` : "The rows have no key, so whole rows are matched.";
  const counts = [
    ["Right", states.right.cells, "published"], ["Missing", metric.missing, "wrong"], ["Extra", metric.extra, "wrong"], ["With other values", metric.altered, "wrong"],
    ["Still open: not judged", states.open.cells, "open"], ["Partly recorded: not judged", states.partial.cells, "partial"],
  ].filter(([, count], i) => i === 0 || count > 0);
  const most = Math.max(...counts.map(([, count]) => count));
  const differing = metric.wrongByColumn.flatMap((count, i) => (count > 0 ? [`${query.columns[i]} (${counted(count, "row")})`] : []));
  const sample = (rows, count) => (rows.length < count ? `${figure(rows.length)} of them` : count === 1 ? "The row" : "The rows");
  return section("rows", `${metric.baseline ? "Baseline rows" : "Rows"} of ${metric.name}`,
    `${metric.definition ? metric.definition + " " : ""}The expected rows come from ${metric.truth}. ${matching}`,
    table([["", "words"], ["Rows", "number"], ["", "track"]], counts.map(([text, count, tint]) => [text, figure(count), bar(tint, count / most)])),
    differing.length > 0 && html("p", html("span.quiet", "Columns that differ: "), differing.join(", ")),
    metric.holes.map((hole) => html("div.stack",
      html("p", html("span.strong", `${counted(hole.count, "row")} not judged: `), `${hole.detail}.`),
      hole.rows.length > 0 && folded(sample(hole.rows, hole.count), rowsTable(query, hole.rows, false)))),
    metric.rows.length > 0 && folded("A sample of the rows that are right", rowsTable(query, metric.rows, true)),
    commandBlock("Print every expected row:", `${data.export} expected${metric.select ?? ""}`),
    !metric.baseline && commandBlock("Print every published row:", `${data.export} observed${metric.select ?? ""}`));
}
