// Where every event went, and the versions that the run used.

const observed = (count) => (count === null ? absent("not observed") : figure(count));

function accountingSection(data, metric) {
  const { closing_events: closing } = data.report;
  const { flow } = data;
  const inputs = flow.inputs.filter((_, i) => !metric || (metric.inputs >> i) & 1);
  const most = Math.max(flow.acknowledged ?? 0, ...inputs.map(({ read }) => read));
  const rows = [];
  const line = (text, count, tint, strong) => rows.push([
    html(strong ? "span.strong" : "span", { style: strong ? null : "padding-left:14px;display:block" }, text),
    html(strong ? "span.strong" : "span", figure(count)), bar(tint, count / most),
  ]);
  const isSeveral = flow.inputs.length > 1;
  if (flow.acknowledged !== null) line(`Sent${isSeveral ? " to all inputs" : ""}, and acknowledged by Kafka`, flow.acknowledged, "published", true);
  if (flow.failed > 0) line("and sends that failed", flow.failed, "wrong");
  if (flow.unknown > 0) line("and sends whose outcome is unknown", flow.unknown, "late");
  for (const input of inputs) {
    line(`Read from ${isSeveral ? input.name : "the source"}`, input.read, "published", true);
    const removed = [
      ["malformed", input.malformed], ["rejected schema versions", input.rejected_schema],
      [input.isChanges ? "earlier states of a row" : "duplicates and replaced versions", input.duplicates],
      [input.isChanges ? "deletes, and changes that the contract filters out" : "filtered out by the contract", input.filtered],
    ];
    for (const [text, count] of removed) if (count > 0 || inputs.length === 1) line(`minus ${text}`, count, "batch");
    line(`${input.isChanges ? "Rows in their latest state" : "Accepted"}${inputs.length > 1 ? ` from ${input.name}` : ""}`, input.accepted, "published", true);
  }
  if (metric && !metric.query && metric.every === metric.size) {
    const inCells = Object.values(metric.states).reduce((sum, state) => sum + state.events, 0);
    const optional = (text, count, tint) => count > 0 && line(text, count, tint);
    optional(`filtered out by ${metric.name}`, inputs[0].accepted - inCells, "batch");
    line("in results that are right", metric.states.right.events, "published");
    line("in results that differ", metric.states.wrong.events, "wrong");
    optional("in windows still open", metric.states.open.events, "open");
    optional("in windows partly recorded", metric.states.partial.events, "partial");
    optional(closing > 0 ? "sent only to close the last windows" : "outside the chosen windows or sample", metric.states["left out"].events, "batch");
  }
  const named = (list) => (list ? html("bdi", list) : absent("none named"));
  return section("accounting", "Where every event went", metric && `From the source to the ${metric.query ? "query" : "results"} of ${metric.name}.`,
    facts([["Upstream", named(metric?.upstream)], ["Source", named(inputs.flatMap(({ source }) => source ?? []).join(", "))], ["Downstream, reading these results", named(metric?.downstream)]]),
    table([["", "words"], ["Events", "number"], ["", "track"]], rows),
    facts([["Result rows published", observed(metric?.rowCount ?? null)], ["Records on the late topic", observed(flow.late)], ["Dead letters", observed(flow.deadLetters)]]),
    flow.badRecords.length > 0 && folded("The bad records", table([["Place", "id"], "Event", ["Problem", "words"]], flow.badRecords.map((bad) => bad.map((text) => text ?? "")))));
}

function contractSection(data) {
  const summaries = { contract: "The contract in effect", pipeline: "The pipeline file", scenario: "The scenario" };
  return section("contract", "The contract", "What counts as right, as this run was judged, with any overrides applied.",
    Object.entries(summaries).map(([name, summary]) => data.documents[name].length > 0 && folded(summary, html("pre", data.documents[name].join("\n")))));
}

function provenanceSection({ report, seed }) {
  const names = { harness: "paritydrill", pipeline: "Pipeline", contract: "Contract", contract_sha256: "Contract SHA-256", broker: "Broker" };
  const known = (value) => (value === null || value === undefined ? absent("not recorded") : html("code", String(value)));
  const offsets = (checkpoint) => Object.entries(checkpoint.offsets ?? {}).map(([partition, offset]) => `${partition}: ${offset}`).join(", ");
  const rows = report.checkpoints.map((checkpoint) =>
    [checkpoint.at ? clockTime(checkpoint.at) : "", checkpoint.reason, offsets(checkpoint) || absent("not observed"), known(checkpoint.id)]);
  return section("versions", "Versions and checkpoints", null,
    facts([
      ...Object.entries(report.versions).map(([name, value]) => [names[name] ?? name, known(value)]),
      ["Cluster", known(report.cluster)], ["Seed", known(seed)], ["Snapshot SHA-256", known(report.snapshot.sha256)],
    ]),
    rows.length === 0 ? html("p.absent", "No checkpoint was recorded.")
      : folded(counted(rows.length, "checkpoint"), table(["At (UTC)", ["Reason", "tight"], ["Offsets by partition", "words"], ["The pipeline’s own", "tight"]], rows)));
}

function notesSection(id, title, lede, notes) {
  return notes.length > 0 && section(id, title, lede, html("ul.notes", notes.map((note) => html("li", note))));
}
