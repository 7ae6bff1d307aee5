// One host: its problems with reasons and fixes, its picture, its measurements and what passed.

const detail = byId("detail");

// Results that differ only in their subject are told once.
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
  return [
    el("h3", {}, "Cores and PCIe"),
    el("img", { src, alt: `NUMA nodes, cores and PCIe tree of ${host.name}` }),
    el("a", { href: src, download: `${host.name}.svg` }, "Save as SVG"),
  ];
}

function measurements(host) {
  const figures = plots((role, label, key) => cpuDots(host, role, label, key));
  const runs = ["before", "after"].filter((label) => host.measurements[label]).map((label) => {
    const run = host.measurements[label];
    const how = [`${run.seconds} s`, run.load ? "under load" : "without load", run.busy && "busy cores", run.tool, run.taken];
    return el("p", { class: "quiet" }, `${label}: ${how.filter(Boolean).join(", ")}`);
  });
  return figures ? [el("h3", {}, "Before and after tuning, a dot for each CPU"), ...runs, figures] : [];
}

function audited(host, chosen) {
  const problems = grouped(host.results.filter(isProblem));
  return [
    el("p", { class: "quiet" }, `Hostname ${host.host}, profile ${host.profile}, kernel ${host.kernel}. Cost: ${host.cost}.`),
    el("h3", {}, problems.length ? plural(problems.length, "finding") : "No findings"),
    ...problems.map((group) => problem(group, chosen)),
    ...picture(host),
    ...measurements(host),
    passed(grouped(host.results.filter((result) => !isProblem(result))), chosen),
  ];
}

function showHost(host, chosen) {
  const close = el("button", { id: "close", type: "button", onclick: () => detail.close() }, "Close");
  const title = el("div", { class: "bar" }, el("h2", { id: "detail-name" }, host.name), badge(host.state), close);
  const body = "error" in host ? [el("p", {}, "This host was not audited."), el("pre", {}, host.error)] : audited(host, chosen);
  detail.replaceChildren(el("div", {}, title, body));
  detail.showModal();
  detail.scrollTop = 0;
  detail.querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
}

detail.addEventListener("click", (event) => event.target === detail && detail.close());
