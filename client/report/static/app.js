// Keeps the page in step with its address, which holds the chosen runs, the filters and the open problem.
const PAGE = 100;
const FILTERS = { q: "search", in: "run", verdict: "verdict" };
// A part is not loaded again for `rest` times as long as it took, so that watching costs little.
const PACE = { pollMs: 1500, rest: 80 };

const address = () => new URLSearchParams(location.hash.slice(1));
const data = JSON.parse(byId("data").textContent);
const source = data.problems ? fileSource(data) : serverSource(() => address().getAll("runs"));
let most = PAGE;

function addressWith(changes) {
  const query = address();
  for (const key of ["overview", "problems"]) query.delete(key);
  for (const [key, value] of Object.entries(changes)) {
    query.delete(key);
    for (const each of [value].flat().filter(Boolean)) query.append(key, each);
  }
  return `#${query}`;
}

/** Makes a part of the page that draws only its latest answer, and only if that has changed. */
function part(load, draw) {
  let [turn, drawn, version, restUntil] = [0, null, null, 0];
  return {
    async update(newVersion = version) {
      const [own, started] = [++turn, performance.now()];
      const found = await load();
      if (own !== turn) return;
      byId("notice").textContent = found.fault ?? "";
      if (found.fault) return;
      [version, restUntil] = [newVersion, performance.now() + PACE.rest * (performance.now() - started)];
      const json = JSON.stringify([found, address().getAll("runs")]);
      if (json !== drawn) draw(found);
      drawn = json;
    },
    async refresh(newVersion) {
      if (newVersion !== version && performance.now() > restUntil) await this.update(newVersion);
    },
  };
}

function markOpenProblem() {
  const links = [...byId("list").querySelectorAll(".problem")];
  const key = JSON.stringify(["run", "problem"].map((name) => address().get(name)));
  const open = links.find((link) => link.dataset.key === key);
  for (const link of links) {
    const [run, problem] = JSON.parse(link.dataset.key);
    link.href = addressWith({ run, problem });
    link.ariaCurrent = link === open;
    link.tabIndex = link === (open ?? links[0]) ? 0 : -1; // The arrow keys move within the list.
  }
}

const list = part(
  () => source.problems({ ...Object.fromEntries(Object.keys(FILTERS).map((key) => [key, address().get(key) ?? ""])), most }),
  ({ total, found, lines }) => {
    const line = ({ run, id, verdict, preview }) => withAttributes(
      make("a", "problem", make("span", "title", make("b", "", id), source.runs.length > 1 && ` ${run}`), badge(verdict),
        make("span", "preview faint", pieces(preview))),
      { "data-key": JSON.stringify([run, id]), href: "#" });
    const more = Object.assign(make("button", "", "Show more"), { onclick: () => ((most *= 2), list.update()) });
    byId("count").textContent = `${found.toLocaleString("en")} of ${total.toLocaleString("en")} problems`;
    redraw(byId("list"), () => byId("list").replaceChildren(...lines.map(line), ...(found > lines.length ? [more] : [])));
    markOpenProblem();
  });

async function loadOpenProblem() {
  const [run, problem, beside] = ["run", "problem", "beside"].map((key) => address().get(key));
  if (problem === null) return [];
  const trail = await source.problem({ run, problem });
  const twin = Object.hasOwn(trail.twins ?? {}, beside);
  return twin ? [trail, await source.problem({ run: beside, problem: trail.twins[beside] })] : [trail];
}

let isGrowing = false;
const opened = part(loadOpenProblem, ([trail, twin]) => {
  isGrowing = [trail, twin].some((each) => each && !each.result);
  const others = Object.keys(trail?.twins ?? {});
  const choice = make("select", "", new Option("No other run", ""), others.map((run) => new Option(run, run)));
  Object.assign(withAttributes(choice, { "data-key": "beside" }), {
    value: twin?.run ?? "",
    onchange: () => (location.hash = addressWith({ beside: choice.value })),
  });
  const articles = trail
    ? [drawProblem(trail, others.length && make("label", "", "Beside ", choice)), twin && drawProblem(twin)]
    : [make("article", "", make("p", "", "Pick a problem to see how it got its answer."))];
  byId("problems").classList.toggle("pair", Boolean(twin));
  redraw(byId("problem"), () => byId("problem").replaceChildren(...articles.filter(Boolean)));
});

function fillFilters() {
  const options = [["All runs", ""], ...source.runs.map((run) => [run, run])];
  if (JSON.stringify(options) !== JSON.stringify([...byId("run").options].map((o) => [o.textContent, o.value]))) {
    byId("run").replaceChildren(...options.map((option) => new Option(...option)));
  }
  for (const [key, id] of Object.entries(FILTERS)) {
    const value = address().get(key) ?? "";
    if (byId(id).value !== value) byId(id).value = value;
  }
}

// The server's sections are HTML in which it has escaped all stored text.
const section = (name, then = () => {}) => part(() => source.get(name), (found) => {
  redraw(byId(name), () => (byId(name).innerHTML = found.html));
  then(found);
});
let status = {};
const live = source.get && {
  status: section("status", (found) => {
    [status, source.runs] = [found, found.runs];
    fillFilters();
  }),
  results: [section("accuracy"), section("analysis")],
};

async function watch() {
  if (!document.hidden) {
    await live.status.refresh(Math.random());
    if (isGrowing) await opened.refresh(Math.random());
    await list.refresh(status.version + status.running);
    for (const each of live.results) await each.refresh(status.version);
  }
  setTimeout(watch, PACE.pollMs);
}

let shown = {};
async function follow() {
  const now = { runs: `${address().getAll("runs")}`, problem: `${["run", "problem"].map((key) => address().get(key))}` };
  const [otherRuns, otherProblem] = [now.runs !== shown.runs, now.problem !== shown.problem];
  shown = now;
  fillFilters();
  const loading = opened.update();
  if (live && otherRuns) await live.status.update();
  if (live && otherRuns) await live.results[0].update(status.version);
  await Promise.all([loading, list.update(status.version + status.running)]);
  markOpenProblem();
  const heading = byId("problem").querySelector("h2");
  if (otherProblem && shown === now && heading) { // The address may have changed again meanwhile.
    byId("problems").scrollIntoView();
    heading.focus({ preventScroll: true });
  }
  if (live && otherRuns) await live.results[1].update(status.version);
}

for (const [key, id] of Object.entries(FILTERS)) {
  byId(id).oninput = () => {
    history.replaceState(null, "", addressWith({ [key]: byId(id).value }));
    most = PAGE;
    list.update().then(markOpenProblem);
  };
}
byId("list").onkeydown = (event) => {
  const next = { ArrowDown: event.target.nextElementSibling, ArrowUp: event.target.previousElementSibling }[event.key];
  if (next) (event.preventDefault(), next.focus());
};
byId("status").onchange = () => {
  const runs = [...byId("status").querySelectorAll(":checked")].map((box) => box.value);
  location.hash = addressWith({ runs: runs.length ? runs : " ", in: "" }); // No run has a blank name.
};
document.onclick = (event) => {
  const link = event.target.closest("[data-jump], [data-problem]");
  if (!link) return;
  event.preventDefault();
  if (link.dataset.jump) {
    byId(link.hash.slice(1)).scrollIntoView();
    byId(link.dataset.jump).focus({ preventScroll: true });
  } else {
    location.hash = addressWith(Object.fromEntries(new URLSearchParams(link.hash.slice(1))));
  }
};
addEventListener("hashchange", follow);
follow().then(() => live && watch());
