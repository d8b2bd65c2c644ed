// Each metric's verdicts and drift over time. Its runs come oldest first; a run's `totals` holds, for each
// measure that adds up, [name, expected, published, over, under].

const VERDICTS = { pass: ["Passed", "passed", ""], fail: ["Failed", "wrong", "×"], inconclusive: ["Inconclusive", "accepted", "?"] };

const runTime = (run) => windowName({ start: run.at - (run.at % 1000), offset: 0 });
const runBadge = ({ verdict }) => badge(verdict in VERDICTS ? verdict : "unseen", VERDICTS[verdict]?.[0] ?? verdict);
const percent = (share) => (share !== 0 && Math.abs(share) < 1e-4 ? "under 0.01%" : `${rough(+(100 * share).toFixed(2))}%`);
const totalOf = (run, measure) => run.totals.find(([name]) => name === measure);

// A column for each run, however far apart they were.
function runsChart(title, runs, height, y, mark) {
  const spanMs = runs.at(-1).at - runs[0].at;
  const label = (i, step) => runs[i] && shortTime(runs[i].at - (runs[i].at % 60000), 0, (step * spanMs) / Math.max(runs.length - 1, 1), spanMs);
  const x = { low: -0.5, high: runs.length - 0.5, whole: true, label, spacing: spanMs > DAY ? 100 : 60 };
  const marks = (toX, toY, box) => runs.map((run, i) => {
    const half = Math.min((toX(1) - toX(0)) * 0.42, 20);
    const column = (classes, from, to) => rectangle(classes, toX(i) - half, toX(i) + half, toY(from), toY(to));
    const sign = (text) => half > 5 && svg("text.sign", { x: toX(i), y: (box.top + box.bottom) / 2 + 4, "text-anchor": "middle" }, text);
    return svg("g.run", svg("title", `${runTime(run)} UTC: ${run.verdict}`), mark(run, column, sign));
  });
  return html("figure", html("figcaption", title), chart({ title, height, x, y, marks }));
}

// `shares` gives a run's [share too high, share too low], or null if that was not measured.
function driftChart(title, runs, shares) {
  const y = { ...extent([0, ...runs.flatMap((run) => shares(run) ?? [])]), label: (share) => `${rough(100 * share)}%` };
  if (y.low === y.high) return html("p", html("span.strong", `${title}: `), "none in any run that measured it.");
  return runsChart(title, runs, 150, y, (run, column) => {
    if (!shares(run)) return column("hatched", y.low, y.high);
    const [up, down] = shares(run);
    return [up > 0 && column("fill.is-high", 0, up), down < 0 && column("fill.is-low", 0, down)];
  });
}

function measureShares(run, measure) {
  const [, expected, , over, under] = totalOf(run, measure) ?? [];
  const whole = Math.abs(Number(expected ?? 0));
  return whole > 0 ? [over / whole, -under / whole] : null;
}

function runsTable(runs, measure) {
  const LATEST = 20;
  const NOT_PASSED = 200;
  const older = new Set(runs.filter(({ verdict }) => verdict !== "pass").slice(-NOT_PASSED));
  const listed = runs.filter((run, i) => i >= runs.length - LATEST || older.has(run)).reverse();
  const drift = (run) => {
    const [, expected, published] = totalOf(run, measure) ?? [];
    if (expected === undefined) return absent("not recorded");
    const gap = difference(expected, published);
    return Number(gap) === 0 ? html("span.quiet", "none") : [signed(gap), Number(expected) !== 0 && ` (${percent(Math.abs(gap / expected))})`];
  };
  const link = (run) => html("a", { href: `./${run.report.split("/").map(encodeURIComponent).join("/")}` }, runTime(run));
  return folded(listed.length < runs.length ? `The latest ${LATEST} runs, and those that did not pass` : "The runs", table(
    [["When (UTC)", "tight"], ["Verdict", "tight"], ["Wrong", "number"], ...(measure ? [[`Difference in ${measure}`, "number"]] : []), ["", "words"]],
    listed.map((run) => [
      run.report ? link(run) : runTime(run), runBadge(run), `${figure(run.mismatched)} of ${figure(run.compared)}`, ...(measure ? [drift(run)] : []),
      [html("small", run.source), run.summary && html("div", run.summary)],
    ])));
}

function runsOverTime(runs) {
  const measures = [...new Set(runs.flatMap(({ totals }) => totals.map(([name]) => name)))];
  const count = (verdict) => runs.filter((run) => run.verdict === verdict).length;
  const wrongShare = (run) => (run.compared > 0 ? [run.mismatched / run.compared, 0] : null);
  return [
    runsChart("Verdict of each run", runs, 60, { low: 0, high: 1 }, (run, column, sign) =>
      run.verdict in VERDICTS && [column(`fill.is-${VERDICTS[run.verdict][1]}`, 0, 1), sign(VERDICTS[run.verdict][2])]),
    legend(Object.entries(VERDICTS).filter(([verdict]) => count(verdict) > 0).map(([verdict, [text, tint]]) => [tint, `${text} (${figure(count(verdict))})`])),
    driftChart("Share of results that were wrong", runs, wrongShare),
    measures.length === 0 ? runsTable(runs, null) : chooser(measures, 0, (i) => [
      driftChart(`Drift of ${measures[i]}`, runs, (run) => measureShares(run, measures[i])),
      html("p", html("small", "Drift is how far the wrong results were too high (up) or too low (down), as a share of the run’s expected total. Hatching means that it was not measured.")),
      runsTable(runs, measures[i]),
    ]),
  ];
}

function metricSection(metric, index) {
  // A drill's test traffic says nothing of drift in production.
  const kinds = [["Reconciliations", metric.reconciliations], ["Drills", metric.drills]].filter(([, runs]) => runs.length > 0);
  const known = [["Computation", metric.computation], ["Owner", metric.owner], ["Service levels", metric.sla]].filter(([, text]) => text);
  return section(`metric-${index}`, [html("bdi", metric.name), " ", html("small", metric.contract)], metric.definition,
    facts(known),
    kinds.length === 0 ? html("p.absent", "It has never been judged.") : chooser(kinds.map(([name]) => name), 0, (i) => runsOverTime(kinds[i][1])),
    metric.isCut && html("p.quiet", "Older runs are left out."),
    metric.restatements.length > 0 && folded(counted(metric.restatements.length, "restatement"),
      table([["When (UTC)", "tight"], ["Windows", "number"], "Cause", "Approver"],
        metric.restatements.map((each) => [runTime(each), figure(each.windows), each.cause ?? "", each.approver ?? ""]))));
}

function overview(metrics) {
  const latest = (runs) => (runs.length === 0 ? absent("none") : [runBadge(runs.at(-1)), " ", html("small", runTime(runs.at(-1)))]);
  return section("overview", "Latest verdicts", "Times are UTC.",
    metrics.length === 0 ? html("p.absent", "The history has no metric yet.")
      : table([["Metric", "place"], "Reconciliation", "Drill", ["Open in triage", "number"]], metrics.map((metric, i) =>
        [html("a", { href: `#metric-${i}` }, metric.name), latest(metric.reconciliations), latest(metric.drills), figure(metric.openItems)])));
}

const { metrics } = JSON.parse(document.getElementById("data").textContent);
document.getElementById("drawn").replaceChildren(hatching(), overview(metrics), ...metrics.map(metricSection));
