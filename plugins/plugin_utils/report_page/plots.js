// Measurements before and after tuning, as dots on a logarithmic axis.

const METRICS = [
  ["Interrupts per second", "interrupts_per_s"],
  ["Context switches per second", "switches_per_s"],
  ["Worst latency, µs", "max_us"],
];
const SERIES = [["isolated", "before"], ["isolated", "after"], ["housekeeping", "before"], ["housekeeping", "after"]];

function median(values) {
  const sorted = [...values].sort((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

const [FINE, WHOLE] = [1, 0].map((maximumFractionDigits) => new Intl.NumberFormat("en", { maximumFractionDigits }));
const COMPACT = new Intl.NumberFormat("en", { notation: "compact" });
const figureText = (value) => (value < 10 ? FINE : WHOLE).format(value);

function cpuDots(host, role, label, key) {
  const cpus = host.measurements?.[label]?.cpus;
  return (Array.isArray(cpus) ? cpus : [])
    .filter((cpu) => cpu?.role === role && Number.isFinite(cpu[key]))
    .map((cpu) => ({ name: `CPU ${cpu.cpu}`, value: cpu[key] }));
}

function hostDots(host, role, label, key) {
  const values = cpuDots(host, role, label, key).map((dot) => dot.value);
  return values.length ? [{ name: host.name, value: Math.max(...values) }] : [];
}

function plot(title, rows) {
  const [left, right, step] = [132, 350, 22];
  const top = rows.reduce((most, row) => row.dots.reduce((high, dot) => Math.max(high, dot.value), most), 10);
  const decades = Math.ceil(Math.log10(top));
  // 1 + value keeps a count of zero on the axis.
  const x = (value) => left + ((right - left) * Math.log10(1 + Math.max(value, 0))) / Math.log10(1 + 10 ** decades);
  const bottom = 14 + step * rows.length;
  const svg = shape("svg", { viewBox: `0 0 410 ${bottom + 16}`, role: "img", "aria-label": title });
  svg.append(shape("text", { x: 410, y: 10, "text-anchor": "end" }, "median"));
  for (let decade = 0; decade <= decades; decade++) {
    const tick = decade ? 10 ** decade : 0;
    const name = COMPACT.format(tick);
    svg.append(shape("line", { x1: x(tick), x2: x(tick), y1: 14, y2: bottom }));
    svg.append(shape("text", { x: x(tick), y: bottom + 13, "text-anchor": "middle" }, name));
  }
  rows.forEach(({ role, label, dots }, index) => {
    const y = 14 + step * (index + 0.5);
    const middle = figureText(median(dots.map((dot) => dot.value)));
    svg.append(shape("text", { x: 0, y: y + 4 }, `${role}, ${label}`));
    svg.append(shape("text", { x: 410, y: y + 4, "text-anchor": "end", class: "median" }, middle));
    // Of the dots that would cover each other, one is drawn.
    for (const [cx, dot] of new Map(dots.map((each) => [Math.round(x(each.value)), each]))) {
      const tip = shape("title", {}, `${dot.name}: ${figureText(dot.value)}`);
      svg.append(shape("circle", { cx, cy: y, r: 4.5, class: label }, tip));
    }
  });
  return el("figure", {}, el("figcaption", {}, title), svg);
}

// `dotsOf(role, label, key)` gives one row's dots. Without any there are no plots.
function plots(dotsOf) {
  const figures = METRICS.flatMap(([title, key]) => {
    const rows = SERIES.map(([role, label]) => ({ role, label, dots: dotsOf(role, label, key) }));
    const filled = rows.filter((row) => row.dots.length);
    return filled.length ? [plot(title, filled)] : [];
  });
  return figures.length ? el("div", { class: "plots" }, figures) : null;
}
