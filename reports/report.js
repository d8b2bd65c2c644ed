// Puts the page together.

function metricSections(data, metric) {
  return [
    metric && [windowsSection(metric), heatmapSection(data, metric), arrivalsSection(metric), latenessSection(data, metric)],
    data.report.truth === "events" && accountingSection(data, metric),
  ];
}

function drawReport(data) {
  const drawn = document.getElementById("drawn");
  const labels = data.metrics.map(({ name, baseline }) => name + (baseline ? " (baseline)" : ""));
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
  const links = {
    findings: "Findings", windows: "By window", heatmap: "Heatmap", arrivals: "Arrivals", lateness: "Lateness", accounting: "Accounting",
    timeline: "Timeline", service: "Service levels", contract: "Contract", versions: "Versions", replay: "Replay", "left-out": "Left out",
  };
  fill(document.getElementById("contents"), {},
    Object.entries(links).map(([id, text]) => document.getElementById(id) && html("a", { href: `#${id}` }, text)));
}

drawReport(JSON.parse(document.getElementById("data").textContent));
