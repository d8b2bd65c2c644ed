// Elements and charts. Users' text only ever becomes a text node or an attribute's value.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== null) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== null && child !== undefined && child !== false) node.append(child);
  }
  return node;
}

// make("p.lede", "text"), or with attributes: make("a", { href }, "text").
function maker(create) {
  return (selector, ...children) => {
    const [tag, ...classes] = selector.split(".");
    const node = create(tag);
    const attributes = children[0]?.constructor === Object ? children.shift() : {};
    return fill(node, { class: classes.join(" ") || null, ...attributes }, children);
  };
}

const html = maker((tag) => document.createElement(tag));
const svg = maker((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));

const absent = (why) => html("span.absent", why);
const badge = (tone, text) => html(`span.badge.${tone}`, text);
const folded = (summary, ...body) => html("details", html("summary", summary), body);
const legend = (entries) => html("div.legend", entries.map(([tint, text]) => html("span", html(`i.is-${tint}`), text)));
const facts = (pairs) => html("dl.facts", pairs.map(([name, value]) => html("div", html("dt", name), html("dd", value))));
const bar = (tint, share) => (share > 0 ? html(`span.bar.is-${tint}`, { style: `width:${100 * share}%` }) : null);

function section(id, title, lede, ...body) {
  return html("section", { id }, html("h2", title), lede && html("p.lede", lede), body);
}

// Calls `change` once the element is laid out, and whenever its width changes. It may change the height.
function onWidth(element, change) {
  let width = 0;
  new ResizeObserver(() => {
    if (element.offsetWidth !== width) requestAnimationFrame(change);
    width = element.offsetWidth;
  }).observe(element);
}

// A column is its heading, or [heading, class]. Where the table does not fit, each row becomes a card.
function table(columns, rows) {
  const specs = columns.map((column) => (Array.isArray(column) ? column : [column, "plain"]));
  const head = html("tr", specs.map(([heading, kind]) => html(`th.${kind}`, { scope: "col" }, heading)));
  const body = rows.map((row) => html("tr", row.map((value, i) => html(`td.${specs[i][1]}`, { "data-label": specs[i][0] || null }, [value]))));
  const holder = html("div.scroll", { tabindex: 0 }, html("table", html("thead", head), html("tbody", body)));
  onWidth(holder, () => {
    holder.classList.remove("cards");
    holder.classList.toggle("cards", holder.scrollWidth > holder.clientWidth);
  });
  return holder;
}

// Buttons that choose what `render` draws beneath them. One choice needs no button.
function chooser(labels, first, render) {
  const body = html("div.stack");
  const buttons = labels.map((label, i) => html("button", { type: "button", click: () => choose(i) }, label));
  function choose(chosen) {
    buttons.forEach((button, i) => button.setAttribute("aria-pressed", i === chosen));
    body.replaceChildren();
    fill(body, {}, [render(chosen)]);
  }
  choose(first);
  return [labels.length > 1 && html("div.choices", buttons), body];
}

const TIME_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200].map((s) => s * 1000);

function roundStep(span, count, isTime) {
  const least = span / count;
  if (isTime && least > 500) return TIME_STEPS.find((step) => step >= least) ?? DAY * Math.ceil(roundStep(span / DAY, count));
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => power * factor >= least);
}

// An axis: { low, high, label(value, step), isTime, whole, spacing }. With no label it has no ticks.
function ticksOf(axis, pixels, spacing) {
  if (!axis.label) return [];
  const count = Math.max(1.5, pixels / (axis.spacing ?? spacing));
  const step = Math.max(roundStep(axis.high - axis.low, count, axis.isTime), axis.whole || axis.isTime ? 1 : 0);
  const first = Math.ceil(axis.low / step) || 0;
  const length = Math.max(0, Math.min(50, Math.floor(axis.high / step) - first + 1));
  return Array.from({ length }, (_, i) => (first + i) * step).map((value) => [value, axis.label(value, step)]);
}

// Draws at the width that it gets, and again when that changes. `marks` has the two scales, and the plot's box.
function chart({ title, height, x, y, marks, top = 8, left = 62 }) {
  const holder = html("div", { style: `height:${height}px` });
  for (const axis of [x, y]) axis.high = axis.high > axis.low ? axis.high : axis.low + Math.max(1, Math.abs(axis.low) / 1e6);
  new ResizeObserver(() => {
    const width = holder.clientWidth;
    if (width <= left + 8) return;
    const box = { left, right: width - 8, top, bottom: height - (x.label ? 22 : 6) };
    const toX = (value) => +(box.left + ((value - x.low) / (x.high - x.low)) * (box.right - box.left)).toFixed(1);
    const toY = (value) => +(box.bottom - ((value - y.low) / (y.high - y.low)) * (box.bottom - box.top)).toFixed(1);
    const rules = ticksOf(y, box.bottom - box.top, 30).map(([value, label]) => [
      svg(value === 0 ? "line.zero" : "line.rule", { x1: box.left, x2: box.right, y1: toY(value), y2: toY(value) }),
      svg("text", { x: box.left - 8, y: toY(value) + 4, "text-anchor": "end" }, label),
    ]);
    const ticks = ticksOf(x, box.right - box.left, 70).map(([value, label]) =>
      svg("text", { x: toX(value), y: height - 5, "text-anchor": toX(value) > width - 40 ? "end" : "middle" }, label));
    holder.replaceChildren(svg("svg", { width, height, role: "img", "aria-label": title }, rules, ticks, marks(toX, toY, box)));
  }).observe(holder);
  return holder;
}

function rectangle(classes, x1, x2, y1, y2, ...children) {
  const size = { x: x1, width: Math.max(x2 - x1, 0.6), y: Math.min(y1, y2), height: Math.max(Math.abs(y2 - y1), 1) };
  return svg(`rect.${classes}`, size, children);
}

function extent(values) {
  return values.reduce(({ low, high }, value) => ({ low: Math.min(low, value), high: Math.max(high, value) }), { low: Infinity, high: -Infinity });
}

function hatching() {
  const stripes = { id: "hatch", width: 5, height: 5, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" };
  return svg("svg", { width: 0, height: 0, "aria-hidden": true }, svg("pattern", stripes, svg("line.zero", { x1: 1, x2: 1, y2: 5 })));
}
