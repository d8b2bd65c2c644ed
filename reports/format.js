// Figures, times and durations as words. Figures arrive as exact decimal strings, and are never rounded.

const DAY = 86400000;
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

function figure(value) {
  const [whole, fraction] = String(value).split(".");
  return whole.replace(/\B(?=(\d{3})+$)/g, ",").replace("-", "−") + (fraction ? "." + fraction : "");
}

const counted = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
const words = (name) => name.replaceAll("_", " ");

// Published minus expected, exactly. A side that has no figure adds nothing.
function difference(batch, published) {
  const parts = [batch, published].map((text) => (text ?? "0").split("."));
  const scale = Math.max(...parts.map(([, fraction = ""]) => fraction.length));
  const [from, to] = parts.map(([whole, fraction = ""]) => BigInt(whole + fraction.padEnd(scale, "0")));
  const digits = (to < from ? from - to : to - from).toString().padStart(scale + 1, "0");
  return (to < from ? "-" : "") + (scale > 0 ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits);
}

const signed = (value) => (Number(value) > 0 ? "+" : "") + figure(value);

// For axes only.
function rough(value) {
  const options = { notation: Math.abs(value) >= 1e4 ? "compact" : "standard", maximumSignificantDigits: 4 };
  return new Intl.NumberFormat("en", options).format(value).replace("-", "−");
}

function duration(ms) {
  if (ms < 1000) return `${+ms.toFixed(1)} ms`;
  if (ms < 60000) return `${+(ms / 1000).toFixed(2)} s`;
  const parts = [];
  for (const [unit, size] of [["d", DAY], ["h", 3600000], ["min", 60000], ["s", 1000]]) {
    if (ms >= size) parts.push(`${figure(Math.floor(ms / size))} ${unit}`);
    ms %= size;
  }
  return parts.join(" ");
}

// Windows are shown on the clock of their own zone: `offset` is that zone's at the time.
function dateAndTime(ms, offset = 0) {
  const date = new Date(ms + offset);
  if (Number.isNaN(date.getTime())) return [String(ms), "", ""];
  const time = date.toISOString().split("T")[1].slice(0, 12).replace(/\.000$/, "");
  return [`${date.getUTCDate()} ${MONTHS[date.getUTCMonth()]}`, date.getUTCFullYear(), time];
}

function offsetName(offset) {
  const minutes = Math.abs(offset) / 60000;
  return `UTC${offset < 0 ? "−" : "+"}${Math.floor(minutes / 60)}${minutes % 60 ? `:${String(minutes % 60).padStart(2, "0")}` : ""}`;
}

// A window's date, and its time of day unless it is whole days from midnight.
function windowLabel({ start, offset, unit }) {
  const [day, year, time] = dateAndTime(start, offset);
  const isWhole = unit && time === "00:00:00";
  return { day: isWhole && unit === "month" ? day.replace(/^1 /, "") : day, year, time: isWhole ? "" : time.replace(/:00$/, "") };
}

function windowName(span) {
  if (span.start === undefined) return "All time";
  const { day, year, time } = windowLabel(span);
  return `${day} ${year}${time && `, ${time}`}${span.isRepeated ? ` (${offsetName(span.offset)})` : ""}`;
}

// For an axis that spans `spanMs` in steps of `stepMs`.
function shortTime(ms, offset, stepMs, spanMs) {
  const [day, year, time] = dateAndTime(ms, offset);
  if (stepMs >= DAY) return spanMs > 300 * DAY ? `${day} ${year}` : day;
  return (spanMs > DAY ? `${day} ` : "") + time.replace(/:00$/, "");
}

const clockTime = (iso) => iso.slice(11, 19);
