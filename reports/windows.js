// Published against expected, for each window. A period's `judged` and `unjudged` hold, for each measure,
// [batch, published], or [] if the measure cannot be added up over its cells.

const spanName = (span) => windowName(span) + (span.windows > 1 ? `, and ${figure(span.windows - 1)} after` : "");

function spanAxis(metric, spans) {
  const spanMs = spans.at(-1).start - spans[0].start;
  const label = (i, step) => spans[i] && (spans[i].unit === "month" ? windowName(spans[i]) : shortTime(spans[i].start, spans[i].offset, step * spans[0].windows * metric.every, spanMs));
  return { low: -0.5, high: spans.length - 0.5, whole: true, label, spacing: spanMs > DAY ? 100 : 60 };
}

function periodState(period) {
  const parts = [["wrong", "wrong"], ["right", "right"], ["open", "still open"], ["partial", "partly recorded"], ["provisional", "marked provisional or stale"]];
  return parts.filter(([key]) => period[key] > 0).map(([key, text]) => `${figure(period[key])} ${text}`).join(", ");
}

function periodFigures(period, measure) {
  if (!period.judged) return [absent("not judged"), absent("not judged"), ""];
  if (period.judged[measure].length === 0) return [absent("no total"), absent("no total"), ""];
  const [batch, published] = period.judged[measure];
  const gap = difference(batch, published);
  return [
    batch === null ? absent("no value") : figure(batch),
    published === null ? absent("no figure") : figure(published),
    Number(gap) === 0 ? html("span.quiet", "none") : html(period.wrong > 0 ? "span.off" : "span", signed(gap)),
  ];
}

function periodTarget(period, measure, i, toX, box) {
  const [batch, published] = periodFigures(period, measure).map((part) => part.textContent ?? part);
  const text = `${spanName(period)}\nShould be: ${batch}\nPublished: ${published}\nResults: ${periodState(period)}`;
  return rectangle("target", toX(i - 0.5), toX(i + 0.5), box.top, box.bottom, svg("title", text));
}

function totalsChart(metric, measure) {
  const number = (text) => (text === null || text === undefined ? null : Number(text));
  const bars = metric.periods.map((period) => {
    const [batch, published] = (period.judged?.[measure] ?? []).map(number);
    const [openBatch, openPublished] = (period.unjudged?.[measure] ?? []).map(number);
    return { period, batch: batch ?? null, published: published ?? null, open: period.unjudged && (batch ?? 0) + (openBatch ?? openPublished ?? 0) };
  });
  const y = { ...extent([0, ...bars.flatMap(({ batch, published, open }) => [batch ?? 0, published ?? 0, open ?? 0])]), label: rough };
  const marks = (toX, toY, box) => bars.map(({ period, batch, published, open }, i) => {
    const half = Math.min((toX(1) - toX(0)) * 0.42, 36);
    const column = (classes, width, from, to) => rectangle(classes, toX(i) - width, toX(i) + width, toY(from), toY(to));
    const unpublished = published === null && batch !== null;
    return [
      batch !== null && column("fill.is-batch", half, 0, batch),
      open !== undefined && column("hatched", half, batch ?? 0, open),
      published !== null && column(period.wrong > 0 ? "fill.is-wrong" : "fill.is-published", half / 2.4, 0, published),
      unpublished && column("hollow.dashed.is-wrong", half / 2.4, 0, batch),
      periodTarget(period, measure, i, toX, box),
    ];
  });
  return chart({ title: "Published and expected totals for each window", height: 220, x: spanAxis(metric, metric.periods), y, marks });
}

function gapsChart(metric, measure) {
  const gaps = metric.periods.map((period) => Number(difference(...(period.judged?.[measure] ?? []))));
  const marks = (toX, toY, box) => metric.periods.map((period, i) => {
    const half = Math.min((toX(1) - toX(0)) * 0.42, 36);
    return [
      period.judged ? gaps[i] !== 0 && rectangle(gaps[i] > 0 ? "fill.is-high" : "fill.is-low", toX(i) - half, toX(i) + half, toY(0), toY(gaps[i]))
        : rectangle("hatched", toX(i) - half, toX(i) + half, box.top, box.bottom),
      periodTarget(period, measure, i, toX, box),
    ];
  });
  const y = { ...extent([0, ...gaps]), label: (value) => (value > 0 ? "+" : "") + rough(value) };
  return gaps.some((gap) => gap !== 0) && html("figure", html("figcaption", "The difference alone"),
    chart({ title: "Published minus expected for each window", height: 130, x: spanAxis(metric, metric.periods), y, marks }));
}

function windowsOfMeasure(metric, measure) {
  const { periods } = metric;
  const some = (test) => periods.some(test);
  if (!some((period) => period.judged?.[measure].length || period.unjudged?.[measure].length)) {
    return html("p.absent", `This measure (${words(metric.measures[measure].kind)}) cannot be added up over groups. The heatmap has each result.`);
  }
  const rows = periods.map((period) => [spanName(period), ...periodFigures(period, measure), periodState(period)]);
  return [
    legend([
      some((period) => period.judged) && ["batch", "Should be"],
      some((period) => period.judged && period.wrong === 0) && ["published", "Published"],
      some((period) => period.wrong > 0) && ["wrong", "Published, with a difference (dashed: nothing was)"],
      some((period) => period.unjudged) && ["open", "Open or partly recorded: not judged"],
    ].filter(Boolean)),
    totalsChart(metric, measure),
    gapsChart(metric, measure),
    folded("The figures", table([["Window", "tight"], ["Should be", "number"], ["Published", "number"], ["Difference", "number"], ["Results", "tight"]], rows)),
  ];
}

function windowsSection(metric) {
  if (metric.size === 0) return null;
  const length = (months, ms) => (months > 0 ? counted(months, "month") : duration(ms));
  const overlap = metric.every < metric.size ? ` They overlap, beginning every ${length(metric.everyMonths, metric.every)}.` : "";
  const windows = `Windows of ${length(metric.sizeMonths, metric.size)}, ${metric.zone} time`;
  const lede = `${metric.definition ?? `The metric ${metric.name}.`} ${windows}, all groups together.${overlap}` +
    (metric.isPaired ? " The rows begin at other times, so each is shown in the window that it stands for." : "");
  return section("windows", metric.baseline ? "Baseline and expected figures" : "Published and expected figures", lede,
    metric.periods.length === 0 ? html("p.absent", "No window has an event that counts, or a row.")
      : chooser(metric.measures.map(({ name }) => name), metric.rankedBy, (measure) => windowsOfMeasure(metric, measure)));
}
