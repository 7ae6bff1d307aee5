"use strict";
// The report's data, and the helpers that the other parts share. Text enters the page only through `el`, as text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const ORDER = ["unreachable", "failed", ...data.statuses];
const SIGNS = {
  unreachable: "∅", failed: "‼", drift: "✕", blocked: "■", pending: "↻", advice: "i", unknown: "?", ok: "✓", skipped: "–",
};
const rank = (status) => ORDER.indexOf(status);
const isProblem = (result) => result.status !== "ok" && result.status !== "skipped";
const byId = (id) => document.getElementById(id);
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "onclick") node.addEventListener("click", value);
    else node.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const shape = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const badge = (status) => el("span", { class: `badge ${status}` }, status);
const mark = (status) => el("span", { class: `mark ${status}`, role: "img", "aria-label": status }, SIGNS[status]);

// A host's `cells` hold the results of each check, the worst first; its `state` is the worst of all.
// It answers to the filter of each finding, and to `ok` only if it has none.
const hosts = data.hosts.map((host) => {
  const results = (host.results || []).map((index) => data.results[index]);
  results.sort((a, b) => rank(a.status) - rank(b.status));
  const cells = new Map();
  for (const result of results) {
    if (!cells.has(result.check)) cells.set(result.check, []);
    cells.get(result.check).push(result);
  }
  const state = host.state || (results.length ? results[0].status : "skipped");
  const statuses = new Set([state, ...results.filter(isProblem).map((result) => result.status)]);
  const words = [host.name, host.host, host.profile, host.kernel].join(" ").toLowerCase();
  return { ...host, results, cells, state, statuses, words };
});
const collator = new Intl.Collator("en", { numeric: true });
hosts.sort((a, b) => rank(a.state) - rank(b.state) || collator.compare(a.name, b.name));

// A check that every host skipped gets no column.
const seenChecks = new Set(data.results.filter((result) => result.status !== "skipped").map((result) => result.check));
const checks = [...new Set([...Object.keys(data.checks), ...seenChecks])].filter((check) => seenChecks.has(check));
