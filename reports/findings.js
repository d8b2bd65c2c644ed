// The findings, one block for each bug.

const SEVERITIES = { fail: "failure", warn: "warning", accepted: "allowed by the contract" };
const EVIDENCE = {
  proven: "The pipeline’s own records name these events.",
  exact: "These events account for the whole difference.",
  candidates: "These events are suspects: the figures cannot single them out.",
};

function findingWords(finding) {
  const [first = "", ...rest] = finding.detail;
  return [
    html("p", first.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1)).replace(/([^.:])$/, "$1."),
      finding.idCount > 0 && ` ${EVIDENCE[finding.evidence] ?? ""}`),
    rest.length > 0 && html("pre", rest.join("\n")),
    finding.idCount > 0 && eventIds(finding, 12),
  ];
}

// `figures` is null where that side has no such cell, which differs from a null figure and from zero.
function sideFigure(figures, i, why) {
  return figures === null ? absent(why) : figures[i] === null ? absent("null") : figure(figures[i]);
}

function cellsTable(bug, findings) {
  const differs = (finding, i) => Number(difference(finding.batch?.[i], finding.published?.[i])) !== 0;
  const lines = (finding, draw) => {
    const all = bug.measures.map((_, i) => i);
    const off = all.filter((i) => differs(finding, i));
    return (off.length > 0 ? off : all).map((i) => html("div", draw(i)));
  };
  const hasWindows = findings[0].start !== undefined;
  return html("div.cells", table(
    [[hasWindows ? `Window (${bug.zone})` : "Group", "place"], ["Measure", "tight"], ["Should be", "number"], ["Published", "number"], ["Difference", "number"], ["Events", "words"]],
    findings.map((finding) => [
      [hasWindows && html("div.tight", windowName(finding)), html("bdi", finding.group)],
      lines(finding, (i) => bug.measures[i]),
      lines(finding, (i) => sideFigure(finding.batch, i, "no events")),
      lines(finding, (i) => sideFigure(finding.published, i, "no row")),
      lines(finding, (i) => (differs(finding, i) ? signed(difference(finding.batch?.[i], finding.published?.[i])) : absent("none"))),
      finding.idCount === 0 ? absent("none named") : [finding.evidence === "candidates" && html("small", "suspects only"), eventIds(finding, 6)],
    ])));
}

function bugBlock(data, bug) {
  const SHOWN = 3;
  const [first] = bug.findings;
  const cells = bug.findings.filter((finding) => typeof finding.group === "string" || finding.copies);
  const list = (findings) => (bug.query ? findings.map((finding) => wrongRow(bug.query, finding)) : cellsTable(bug, findings));
  const isCut = bug.count > bug.findings.length || bug.findings.some(({ ids, idCount }) => ids.length < idCount);
  const others = bug.findings.filter((finding) => !cells.includes(finding));
  const where = [bug.cells > 0 && counted(bug.cells, bug.query ? "row" : "result"), bug.metric && (bug.check === "baseline" ? `the baseline for ${bug.metric}` : bug.metric)];
  const more = Math.max(cells.length - SHOWN, 0) + Math.max(others.length - SHOWN, 0);
  return html("div.bug",
    html("div.heading", html("h3", bug.title), badge(first.severity, SEVERITIES[first.severity]),
      html("small", html("code", first.cause), where.some(Boolean) && ` in ${where.filter(Boolean).join(" of ")}`)),
    first.severity !== "accepted" && html("p", html("span.quiet", "To fix it: "), withCode(bug.remedy ?? "")),
    others.slice(0, SHOWN).map(findingWords),
    cells.length > 0 && !bug.query && html("p", html("span.quiet", cells.length > 1 ? "In the worst: " : "Detail: "), `${cells[0].detail[0]}.`),
    cells.length > 0 && list(cells.slice(0, SHOWN)),
    more > 0 && folded(`${figure(more)} more` + (bug.count > bug.findings.length ? `, of ${figure(bug.count)} in all` : ""),
      html("div.stack", others.slice(SHOWN).map(findingWords), cells.length > SHOWN && list(cells.slice(SHOWN)))),
    isCut ? commandBlock("Print every finding, with all of its event IDs:", findingsCommand(data, bug)) : commandsIn(data, bug.remedy ?? ""));
}

function findingsSection(data) {
  const lede = data.bugs.some((bug) => bug.measures.length > 0) && "The worst come first. A result is one metric’s figures for one time window and group.";
  return data.bugs.length > 0 && section("findings", "Findings", lede, data.bugs.map((bug) => bugBlock(data, bug)));
}
