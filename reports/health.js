// The four lags through the run, service levels and alerts.

const LAGS = {
  producer_to_broker: ["Producer to broker", "how long a send took"],
  consumer_backlog: ["Consumer backlog", "records waiting for the pipeline"],
  watermark: ["Watermark lag", "how far event time was behind"],
  publication: ["Publication delay", "how long a result took to appear"],
};
const VERDICT_TONES = { fail: "fail", inconclusive: "inconclusive", pass: "pass", firing: "fail", cleared: "warn", pending: "warn", quiet: "pass" };

const verdictBadge = (verdict) => badge(VERDICT_TONES[verdict] ?? "unseen", verdict);

function faultMarks(faults, end, numbered, toX, box) {
  let lastLabel = -Infinity;
  return faults.map((fault, i) => {
    if (fault.began === null) return null;
    const from = toX(fault.began);
    const to = Math.max(toX(fault.ended ?? end), from + 3);
    const fits = numbered && Math.abs((from + to) / 2 - lastLabel) > 10;
    lastLabel = fits ? (from + to) / 2 : lastLabel;
    return [
      rectangle("fault", from, to, box.top, box.bottom, svg("title", words(fault.kind))),
      fits && svg("text", { x: lastLabel, y: box.top - 4, "text-anchor": "middle" }, String(i + 1)),
    ];
  });
}

function partitionName({ input, partition }) {
  return input ? `${input}/${partition}` : String(partition);
}

// Each partition has a lane of its own, since lags are often equal and one line would hide another.
function lagFigure(data, signal, span) {
  const lag = data.lags[signal];
  const [name, meaning] = LAGS[signal];
  if (lag.lines.length === 0) return html("figure", html("figcaption", name, " ", absent("not observed")));
  const peaks = lag.lines.map(({ points }) => extent(points.map((point) => point[1])).high);
  const high = Math.max(...peaks);
  const amount = lag.isDuration ? duration : figure;
  const count = lag.lines.length;
  const marks = (toSeconds, toY, box) => {
    const toX = (ms) => toSeconds(ms - span.low);
    const lane = ({ points, ...source }, i) => {
      const floor = count - 1 - i;
      const at = ([time, value]) => `${toX(time)} ${toY(floor + (0.8 * value) / (high || 1))}`;
      const alone = points.filter((point, n) => !point[2] && !points[n + 1]?.[2]);
      const label = (y, text) => svg("text", { x: box.left - 8, y, "text-anchor": "end" }, text);
      const partition = partitionName(source);
      return svg("g.lane.is-low", svg("title", `Partition ${partition}`),
        svg("line.rule", { x1: box.left, x2: box.right, y1: toY(floor), y2: toY(floor) }),
        label(toY(floor) - 13, source.input ? partition.replace(/^(.{5}).{2,}(.{7})$/, "$1…$2") : `Partition ${partition}`),
        fill(label(toY(floor), `max ${amount(peaks[i])}`), { class: "peak" }, []),
        svg("path.line", { d: points.map((point) => (point[2] ? "L" : "M") + at(point)).join("") }),
        svg("path.line.alone", { d: alone.map((point) => `M${at(point)}h0`).join("") }));
    };
    return [faultMarks(data.faults, span.high, true, toX, box), lag.lines.map(lane)];
  };
  const x = { low: 0, high: span.high - span.low, isTime: true, label: (ms) => (ms === 0 ? "0" : duration(ms)) };
  return html("figure", html("figcaption", name, " ", html("small", `${meaning}; ${lag.inferred ? "inferred" : "measured"}`)),
    chart({ title: `${name} by partition`, height: 42 + 34 * count, top: 20, left: Math.max(92, 36 + 6 * Math.max(...peaks.map((peak) => amount(peak).length))), x, y: { low: 0, high: count }, marks }));
}

function faultsTable(data, start) {
  const recovery = (i) => {
    const { took_ms: took = null, recovered } = data.report.recoveries?.[i] ?? {};
    return took === null ? absent("not observed") : recovered ? duration(took) : html("span.off", `not within ${duration(took)}`);
  };
  return table([["Fault", "tight"], "Partition", ["Began", "number"], ["Lasted", "number"], ["Events touched", "number"], ["Recovered in", "number"]],
    data.faults.map((fault, i) => [
      [`${i + 1}. ${words(fault.kind)}`, fault.note && html("div", { style: "white-space:normal" }, html("small", fault.note))],
      fault.partition < 0 ? "any" : String(fault.partition),
      fault.began === null ? absent("never") : duration(fault.began - start),
      fault.began === null ? "" : fault.ended === null ? absent("to the end") : duration(fault.ended - fault.began),
      figure(fault.hits), recovery(i),
    ]));
}

function timelineSection(data) {
  const lines = Object.values(data.lags).flatMap((lag) => lag.lines);
  const faultTimes = data.faults.flatMap(({ began, ended }) => [began, ended]).filter((ms) => ms !== null);
  const span = extent([...lines.flatMap(({ points }) => [points[0][0], points.at(-1)[0]]), ...faultTimes]);
  const troubles = (data.report.troubles ?? []).map(({ trouble, began, ended, ...source }) =>
    [words(trouble), partitionName(source), clockTime(began), ended ? clockTime(ended) : absent("to the end")]);
  if (lines.length === 0) {
    return section("timeline", "Timeline", "The four lags were not observed. Only a drill samples them.",
      data.faults.length > 0 && faultsTable(data, span.low));
  }
  const [day, year, time] = dateAndTime(span.low);
  const lede = `The four lags of each partition, from ${day} ${year}, ${time.slice(0, 8)} UTC. The lanes of one lag share a scale, from zero. ` +
    "A line stops where nothing was measured, and a dot is a lone sample.";
  return section("timeline", "Timeline", lede,
    faultTimes.length > 0 && legend([["fault", "A fault, by its number below"]]),
    Object.keys(LAGS).map((signal) => lagFigure(data, signal, span)),
    data.faults.length > 0 && faultsTable(data, span.low),
    troubles.length > 0 && table([["Trouble", "tight"], "Partition", "From (UTC)", "Until"], troubles));
}

function alertBlock(data, alert) {
  const value = (number) => (data.lags[alert.signal]?.isDuration ? duration(number) : figure(number));
  const episodes = data.report.alerts.filter(({ name }) => name === alert.name);
  const [first] = episodes;
  return html("div.bug",
    html("div.heading", html("bdi.strong", alert.name), verdictBadge(alert.state),
      html("small", words(alert.signal), first && ` above ${value(first.above)}`, alert.greatest !== null && `; at most ${value(alert.greatest)}`)),
    first && [
      facts([
        ["Owner", first.owner ?? absent("none named")],
        ["Look first", first.diagnose.length > 0 ? html("ol.notes", first.diagnose.map((step) => html("li", step))) : absent("no steps given")],
        ["Safe action", first.action ?? absent("none given")],
      ]),
      table(["Fired (UTC)", "Cleared", ["Peak", "number"], ["Partition", "number"]], episodes.map(({ fired, cleared, peak, ...source }) =>
        [clockTime(fired), cleared ? clockTime(cleared) : absent("not yet"), value(peak), source.partition === null ? "" : partitionName(source)])),
    ]);
}

function serviceSection(data) {
  const { slas = [], alert_states: alerts = [] } = data.report;
  const rows = slas.map((sla) => [verdictBadge(sla.verdict), [sla.kind, html("div", html("small", sla.metric))],
    sla.limit_text, sla.observed_text ?? absent("not observed"), sla.detail ?? ""]);
  return section("service", "Service levels and alerts", rows.length + alerts.length === 0 && "None was measured in this run.",
    rows.length > 0 && table(["", ["Service level", "tight"], ["Limit", "tight"], ["Measured", "tight"], ["", "words"]], rows),
    alerts.length > 0 && [html("h3", "Alerts"), html("div", alerts.map((alert) => alertBlock(data, alert)))]);
}
