// When events arrived, and how long the pipeline should wait for them. A point is
// [place in arrival order, event time, how far behind the watermark, lateness], then for one that a finding
// names [ID, cause, whether the evidence is sure].

const isDropped = (point) => ["late_dropped", "events_lost", "events_missing"].includes(point[5]);

function arrivalsChart(metric, byDelay) {
  const { onTime, late, named, clocks } = metric.plot;
  const all = [...onTime.points, ...late.points, ...named.points];
  const height = (point) => point[byDelay ? 2 : 1];
  const range = extent(byDelay ? [0, metric.allowed, ...all.map(height)] : [...all.map(height), ...clocks.map((clock) => clock[2])]);
  const y = { ...range, isTime: true, spacing: 36, label: byDelay ? duration : (ms, step) => shortTime(ms, 0, step, range.high - range.low) };
  const x = { low: 0, high: extent([...all, ...clocks].map((point) => point[0])).high, whole: true, label: rough };
  const marks = (toX, toY, box) => {
    const dots = (tint, points) => svg(`path.dots.is-${tint}`, { d: points.map((point) => `M${toX(point[0])} ${toY(height(point))}h0`).join("") });
    const edge = (side) => clocks.map((clock) => `${toX(clock[0])},${toY(Math.max(clock[side], y.low))}`);
    const mark = (point) => {
      const [at, level] = [toX(point[0]), toY(height(point))];
      const d = isDropped(point) ? `M${at - 3} ${level - 3}l6 6m0 -6l-6 6` : `M${at - 3} ${level}a3 3 0 1 0 6 0a3 3 0 1 0 -6 0`;
      return svg("path.line.is-named", { d, opacity: point[6] ? 1 : 0.45 }, svg("title", `${point[4]}: ${point[6] ? "" : "possibly "}${point[5]}`));
    };
    return [
      dots("on-time", onTime.points),
      byDelay ? svg("line.line.dashed.is-clock", { x1: box.left, x2: box.right, y1: toY(metric.allowed), y2: toY(metric.allowed) })
        : svg("polygon.band.is-clock", { points: [...edge(2), ...edge(1).reverse()].join(" ") }),
      dots("late", late.points),
      named.points.map(mark),
    ];
  };
  const kinds = [
    named.points.some(isDropped) && "× dropped",
    named.points.some((point) => !isDropped(point)) && "○ miscounted",
    named.points.some((point) => !point[6]) && "faint if only suspected",
  ];
  return [
    legend([
      ["on-time", `On time (${figure(onTime.of)})`],
      ["late", `After its window had ended (${figure(late.of)})`],
      named.points.length > 0 && ["named", `Named by a finding (${figure(named.of)}): ${kinds.filter(Boolean).join(", ")}`],
      ["clock", byDelay ? `Allowed lateness (${duration(metric.allowed)})` : "Watermark"],
    ].filter(Boolean)),
    chart({ title: "Event time against order of arrival", height: 320, left: !byDelay && range.high - range.low > DAY ? 86 : 70, x, y, marks }),
    html("p.quiet", { style: "text-align:center;font-size:13px;margin-top:2px" }, "Order of arrival"),
  ];
}

function arrivalsSection(metric) {
  if (!metric.plot || metric.plot.onTime.of + metric.plot.late.of === 0) return null;
  const lede = "The watermark is the latest event time that the pipeline could have reached; it is a band where partitions disagree. " +
    "An event far from it came late, and may have missed its window.";
  return section("arrivals", "When events arrived", lede,
    chooser(["Event time (UTC)", "Time behind the watermark"], 0, (view) => arrivalsChart(metric, view === 1)));
}

function latenessSection(data, metric) {
  const advice = !metric.baseline && data.report.lateness?.find((item) => item.metric === metric.name);
  if (metric.size === 0 || !advice || advice.delay_ms.events === 0) return null;
  const allowed = `The contract allows ${duration(advice.allowed_ms)}, with the policy “${words(metric.policy)}” for what comes later.`;
  const enough = advice.enough_ms === 0 ? "No event came after its window had ended." : `Waiting ${duration(Math.ceil(advice.enough_ms / 1000) * 1000)} would have caught every event.`;
  const most = Math.max(...advice.would_drop.map(({ events }) => events));
  const choices = advice.would_drop.map(({ allowed_ms, events }) => [
    allowed_ms === advice.allowed_ms ? html("span.strong", `${duration(allowed_ms)} (the contract)`) : duration(allowed_ms),
    figure(events), bar("late", events / most),
  ]);
  const delays = [["All", advice.delay_ms], ...Object.entries(advice.delay_ms_by_partition)];
  const rows = delays.slice(0, delays.length > 2 ? Infinity : 1).map(([name, { p50, p99, max }]) => [name, ...[p50, p99, max].map(duration)]);
  return section("lateness", "How long to wait", `${allowed} ${enough}`,
    advice.shortfall > 0 && !metric.isPaired && html("p", `Of the ${counted(advice.shortfall, "event")} missing from the results, ${figure(advice.shortfall_late)} came late. `,
      advice.reconciles ? "Lateness explains them all." : "Lateness does not explain them all."),
    html("div.pair",
      table([["If windows wait", "tight"], ["Events too late", "number"], ["", "track"]], choices),
      table(["Partition", ["Usual delay", "number"], ["99% within", "number"], ["Longest", "number"]], rows)));
}
