// Hosts by checks, with its filters. Only one page of rows is in the document, however large the fleet.

const PAGE_ROWS = 100;
const view = { status: null, check: null, search: "", page: 0 };

function matches(host, status) {
  if (!host.words.includes(view.search)) return false;
  if (view.check === null) return status === null || host.statuses.has(status);
  return (host.cells.get(view.check) || []).some((result) => (status ? result.status === status : isProblem(result)));
}

function change(part) {
  Object.assign(view, { page: 0 }, part);
  render();
}

function cell(host, check) {
  const results = host.cells.get(check);
  if (!results) return el("td", { class: "cell" });
  const { status, subject, reason, live } = results[0];
  const title = `${check}: ${status}\n${subject}: ${reason || live}`;
  return el("td", { class: "cell", title, "data-check": check }, mark(status));
}

function row(host) {
  const text = (content) => el("td", { class: "text quiet" }, content);
  const failure = () => el("td", { class: "text quiet error", colspan: checks.length + 2 }, host.error);
  return el(
    "tr",
    { onclick: (event) => showHost(host, event.target.closest("[data-check]")?.dataset.check) },
    el("th", { class: "text", scope: "row" }, el("button", { type: "button" }, host.name)),
    el("td", { class: "text" }, badge(host.state)),
    "error" in host ? failure() : [text(host.profile), text(host.kernel), ...checks.map((check) => cell(host, check))],
  );
}

const filters = new Map([null, ...ORDER].filter((status) => hosts.some((host) => matches(host, status))).map((status) => {
  const onclick = () => change({ status: view.status === status ? null : status });
  const button = el("button", { type: "button", "data-status": status || "all", onclick });
  return [status, fill(button, {}, [status && mark(status), status || "all hosts", el("b")])];
}));

const columns = new Map(checks.map((check) => {
  const onclick = () => change({ check: view.check === check ? null : check });
  return [check, el("button", { type: "button", title: data.checks[check] || check, onclick }, check)];
}));

function renderPlots(shown) {
  const figures = plots((role, label, key) => shown.flatMap((host) => hostDots(host, role, label, key)));
  const note = el("p", { class: "quiet" }, "A dot for each measured host: its worst CPU of that kind.");
  byId("plots").hidden = !figures;
  byId("plots").replaceChildren(el("h2", {}, "Before and after tuning"), note, figures || "");
}

function render() {
  const shown = hosts.filter((host) => matches(host, view.status));
  const first = view.page * PAGE_ROWS;
  const rows = shown.slice(first, first + PAGE_ROWS);
  byId("matrix").tBodies[0].replaceChildren(...rows.map(row));
  byId("matrix").parentNode.scrollTop = 0;
  for (const [status, button] of filters) {
    button.setAttribute("aria-pressed", view.status === status);
    button.lastChild.textContent = hosts.filter((host) => matches(host, status)).length.toLocaleString("en");
  }
  for (const [check, button] of columns) button.setAttribute("aria-pressed", view.check === check);
  const range = shown.length > PAGE_ROWS ? `${first + 1}–${first + rows.length} of ` : "";
  const where = view.check ? ` with ${view.status || "a finding"} in ${view.check}` : view.status ? ` with ${view.status}` : "";
  byId("shown").textContent = `${range}${plural(shown.length, "host")}${where}`;
  byId("pager").hidden = shown.length <= PAGE_ROWS;
  byId("previous").disabled = view.page === 0;
  byId("next").disabled = first + PAGE_ROWS >= shown.length;
  renderPlots(shown);
}

const unread = hosts.filter((host) => "error" in host).length;
const off = hosts.filter((host) => data.failing.includes(host.state)).length;
byId("verdict").textContent = [
  `${(hosts.length - unread - off).toLocaleString("en")} of ${plural(hosts.length, "host")} as wanted`,
  unread && `${unread} not audited`,
].filter(Boolean).join(", ");
byId("stamp").textContent = `hosttune ${data.version}, ${data.generated.replace("T", " ").replace("Z", " UTC")}`;
byId("filters").append(...filters.values());
byId("matrix").tHead.append(el(
  "tr",
  {},
  ["Host", "Worst", "Profile", "Kernel"].map((name) => el("th", { class: "text", scope: "col" }, name)),
  [...columns.values()].map((button) => el("th", { class: "cell", scope: "col" }, button)),
));
byId("search").addEventListener("input", (event) => change({ search: event.target.value.trim().toLowerCase() }));
byId("previous").addEventListener("click", () => change({ page: view.page - 1 }));
byId("next").addEventListener("click", () => change({ page: view.page + 1 }));
render();
