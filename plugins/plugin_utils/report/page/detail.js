// One host: its problems with reasons and fixes, its picture, its measurements and what passed.

const detail = byId("detail");

// Results that differ only in their subject are shown once.
function grouped(results) {
  const groups = new Map();
  for (const { subject, ...rest } of results) {
    const key = JSON.stringify(rest);
    if (!groups.has(key)) groups.set(key, { ...rest, subjects: [] });
    groups.get(key).subjects.push(subject);
  }
  return [...groups.values()];
}

function problem(group, chosen) {
  const terms = ["reason", "wanted", "configured", "live", "fix"].filter((term) => group[term]);
  const rows = terms.flatMap((term) => [
    el("dt", {}, term),
    el("dd", term === "reason" || term === "fix" ? {} : { class: "value" }, group[term]),
  ]);
  const subjects = el("span", { class: "quiet" }, group.subjects.join(", "));
  const title = el("p", {}, badge(group.status), " ", el("b", {}, group.check), " ", subjects);
  return el("div", { class: group.check === chosen ? "problem chosen" : "problem" }, title, el("dl", {}, rows));
}

function passed(groups, chosen) {
  const rows = groups.map((group) => {
    const cells = [badge(group.status), group.check, group.subjects.join(", "), [group.live, group.reason].filter(Boolean).join("; ")];
    return el("tr", group.check === chosen ? { class: "chosen" } : {}, cells.map((cell) => el("td", {}, cell)));
  });
  const open = groups.some((group) => group.check === chosen) ? { open: "" } : {};
  return rows.length ? el("details", open, el("summary", {}, "Passed or skipped"), el("table", {}, rows)) : null;
}

function picture(host) {
  if (host.picture === null) return [];
  const src = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(data.pictures[host.picture])}`;
  const image = el("img", { src, alt: `NUMA nodes, cores and PCIe tree of ${host.name}` });
  return [
    el("h3", {}, "Cores and PCIe"),
    el("div", { class: "picture", tabindex: 0 }, image),
    el("a", { href: src, download: `${host.name}.svg` }, "Save as SVG"),
  ];
}

// A stored measurement may lack any of these.
function howMeasured(label, run) {
  const load = { true: "under load", false: "without load" }[run.load];
  const how = [run.gpu, run.seconds && `${run.seconds} s`, load, run.busy && "busy cores", run.tool, run.taken].filter(Boolean);
  return how.length ? el("p", { class: "quiet" }, `${label}: ${how.join(", ")}`) : null;
}

function cpuMeasurements(host) {
  const figures = cpuPlots((role, label, key) => cpuDots(host, role, label, key));
  if (!figures) return [];
  const runs = ["before", "after"].map((label) => howMeasured(label, host.measurements[label] || {}));
  return [el("h3", {}, "Before and after tuning, a dot for each CPU"), ...runs, figures];
}

function gpuMeasurement(host) {
  const figures = gpuPlots([host]);
  if (!figures) return [];
  const run = host.measurements.gpu;
  const [whole, part] = ["alone", "share"].map((name) => gpuCase(host, name)?.multiprocessors);
  const share = run.share && whole && part && el("p", { class: "quiet" }, `share: ${run.share} %, ${part} of ${whole} multiprocessors`);
  const kept = neighbourKeeps(host);
  const cost = kept !== null && el("p", {}, `Beside the share, the busy program keeps ${figureText(kept)} % of its throughput.`);
  return [el("h3", {}, "A small kernel on the GPU"), howMeasured("GPU", run), share, cost, figures];
}

const ABOUT = {
  hostname: "hostname", profile: "profile", workload: "workload", kernel: "kernel", gpus: "GPU", driver: "driver",
  nics: "NIC", nic_firmware: "NIC firmware", link_speeds: "link speed", pcie_links: "NIC's PCIe", cost: "cost",
};

function about(host) {
  const known = Object.entries(ABOUT).filter(([key]) => host.about[key]);
  return el("dl", { class: "about" }, known.flatMap(([key, title]) => [el("dt", {}, title), el("dd", {}, aboutValue(host, key))]));
}

function audited(host, chosen) {
  const problems = grouped(host.results.filter(isProblem));
  return [
    about(host),
    ...host.odd.map((oddity) => el("p", { class: "oddity" }, el("span", { class: "badge odd" }, "odd one out"), " ", oddity.text)),
    el("h3", {}, problems.length ? plural(problems.length, "finding") : "No findings"),
    ...problems.map((group) => problem(group, chosen)),
    ...timelines("The last minutes of the boot that ended badly", host.beforeTheStop, host.evidence),
    ...timelines("The last minutes before this audit", host.lastMinutes),
    ...picture(host),
    ...cpuMeasurements(host),
    ...gpuMeasurement(host),
    passed(grouped(host.results.filter((result) => !isProblem(result))), chosen),
  ];
}

const closeHost = () => go({ host: "", at: "" });

function renderHost(host) {
  if (!host) return detail.close();
  const close = el("button", { id: "close", type: "button", onclick: closeHost }, "Close");
  const title = el("div", { class: "bar" }, el("h2", { id: "detail-name" }, host.id), badge(host.state), close);
  const body = "error" in host ? [el("p", {}, "This host was not audited."), el("pre", {}, host.error)] : audited(host, view.at);
  detail.replaceChildren(el("div", {}, title, body));
  if (!detail.open) detail.showModal();
  detail.scrollTop = 0;
  detail.querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
}

// Escape closes the panel by itself, and the address follows.
detail.addEventListener("close", () => !detail.open && hosts.some((host) => host.id === view.host) && closeHost());

// A selection that is dragged out of the panel also ends in a click beside it.
const besidePanel = (event) => event.target === detail && event.clientX < detail.getBoundingClientRect().left;
let pressedBeside = false;
detail.addEventListener("pointerdown", (event) => (pressedBeside = besidePanel(event)));
detail.addEventListener("click", (event) => pressedBeside && besidePanel(event) && closeHost());
