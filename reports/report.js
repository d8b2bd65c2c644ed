// Puts the page together.

function metricSections(data, metric) {
  return [
    metric?.query && rowsSection(data, metric),
    metric && !metric.query && [windowsSection(metric), heatmapSection(data, metric), arrivalsSection(metric), latenessSection(data, metric)],
    data.report.truth === "events" && accountingSection(data, metric),
  ];
}

function listContents() {
  const links = {
    unjudged: "Not judged", findings: "Findings", rows: "Rows", windows: "By window", heatmap: "Heatmap", arrivals: "Arrivals", lateness: "Lateness",
    accounting: "Accounting", timeline: "Timeline", service: "Service levels", contract: "Contract", versions: "Versions", replay: "Replay", "left-out": "Left out",
  };
  document.getElementById("contents").replaceChildren(...Object.entries(links)
    .filter(([id]) => document.getElementById(id)?.hidden === false).map(([id, text]) => html("a", { href: `#${id}` }, text)));
}

function drawReport(data) {
  const drawn = document.getElementById("drawn");
  const labels = data.metrics.map(({ name, baseline }) => name + (baseline ? " (baseline)" : ""));
  const replay = document.querySelector("#replay .command:not([hidden])");
  replay?.replaceWith(commandBlock(null, replay.textContent));
  for (const advice of document.querySelectorAll(".advice")) advice.append(...commandsIn(data, advice.textContent));
  drawn.replaceChildren();
  fill(drawn, {}, [
    hatching(),
    notesSection("notes", "Notes", null, data.report.notes),
    findingsSection(data),
    chooser(labels, 0, (i) => metricSections(data, data.metrics[i])),
    timelineSection(data),
    serviceSection(data),
    contractSection(data),
    provenanceSection(data),
  ]);
  const lede = "The verdict and the totals rest on everything. This page is kept small; the packet has the rest.";
  fill(document.querySelector("main"), {}, [notesSection("left-out", "Left out of this page", lede, data.leftOut)]);
  listContents();
  // Another metric has other sections.
  drawn.querySelector(":scope > .choices")?.addEventListener("click", listContents);
}

drawReport(JSON.parse(document.getElementById("data").textContent));
