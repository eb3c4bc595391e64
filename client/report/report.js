"use strict";
// Stored text only ever becomes text nodes. Formulas arrive as trees of allowed MathML tags.
const { runs, models, problems } = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const PAGE = 200;
const REPETITIONS = { question: "copies the question", loop: "repeats itself" };

function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children.flat().filter(Boolean));
  return element;
}

function makeIn(namespace, tag, attributes, children = []) {
  const element = document.createElementNS(`http://www.w3.org/${namespace}`, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const piece = (node) =>
  typeof node === "string" ? node : makeIn("1998/Math/MathML", node[0], node[1], node[2].map(piece));
const text = (pieces, className = "") =>
  make("div", `text ${className}`, typeof pieces === "string" ? pieces : pieces.map(piece));
const badge = (verdict) => make("span", `verdict ${verdict}`, verdict);
const flag = (words) => words && make("span", "flag", words);
const ofModel = (tag, className, model, words) =>
  Object.assign(make(tag, `${className} m${model % 6}`, words), { title: models[model] });

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) (groups.get(key(item)) ?? groups.set(key(item), []).get(key(item))).push(item);
  return groups;
}

/** Its contents are built when it is first opened. */
function onDemand(className, summary, build) {
  const details = make("details", className, make("summary", "", summary));
  details.addEventListener("toggle", () => details.append(...build().filter(Boolean)), { once: true });
  return details;
}

function drawTree(trail) {
  const cards = new Map();
  const edges = makeIn("2000/svg", "svg", {});
  const tree = make("div", "tree", edges);

  function card(step) {
    const [stepScore, pathScore] = step.scores;
    const perplexities = step.perplexities.map(([model, value]) => ofModel("b", "", model, value));
    const element = make("div", step.chosen ? "step chosen" : "step",
      make("div", "stack", step.authors.map((model) => ofModel("span", "", model))),
      text(step.text),
      make("footer", "", perplexities.length ? perplexities : make("span", "", `step ${stepScore}`),
        flag(REPETITIONS[step.repetition]), step.visits && make("span", "", `${step.visits} visits`),
        make("span", "", `${step.finished ? "final" : "path"} ${pathScore}`)));
    element.onmouseenter = () => cards.get(step.parent)?.classList.add("parent");
    element.onmouseleave = () => cards.get(step.parent)?.classList.remove("parent");
    cards.set(step.id, element);
    return element;
  }

  let places = new Map();
  for (const [round, steps] of groupBy(trail.steps, (step) => step.round)) {
    // Under their parents, so that few edges cross.
    const kept = steps.filter((step) => step.kept);
    kept.sort((a, b) => (places.get(a.parent) ?? 0) - (places.get(b.parent) ?? 0));
    places = new Map(kept.map((step, place) => [step.id, place]));
    const dropped = steps.filter((step) => !step.kept);
    const quotas = trail.quotas.filter(([number]) => number === round).sort((a, b) => a[1] - b[1]);
    tree.append(make("div", "round",
      make("div", "faint", make("b", "", `Round ${round}`), quotas.length && "quota ",
        quotas.flatMap(([, model, quota]) => [ofModel("span", "chip", model, `${quota}`), " "])),
      make("div", "steps", kept.map(card)),
      dropped.length &&
        onDemand("dropped", `${dropped.length} dropped`, () => [make("div", "steps", dropped.map(card))]),
      make("div", "", trail.exchanges.filter((each) => each.round === round).map(drawExchange))));
  }

  new ResizeObserver(() => {
    const origin = tree.getBoundingClientRect();
    const linked = trail.steps.filter((step) => step.kept && cards.has(step.parent));
    edges.replaceChildren(...linked.sort((a, b) => a.chosen - b.chosen).map((step) => {
      const [from, to] = [step.parent, step.id].map((id) => cards.get(id).getBoundingClientRect());
      const [x1, x2] = [from, to].map((box) => box.left + box.width / 2 - origin.left);
      const [y1, y2] = [from.bottom - origin.top, to.top - origin.top];
      const d = `M${x1} ${y1} V${y2 - 44} C${x1} ${y2 - 14} ${x2} ${y2 - 30} ${x2} ${y2}`;
      return makeIn("2000/svg", "path", { d, class: step.chosen ? "chosen" : "" });
    }));
  }).observe(tree);

  const present = new Set(trail.steps.flatMap((s) => [...s.authors, ...s.perplexities.map(([m]) => m)]));
  const legend = [...present].sort().flatMap((model) => [ofModel("span", "chip", model, models[model]), " "]);
  const key = "A stripe shows who wrote a step, and a coloured number that model's perplexity. The dark path won.";
  return [make("h3", "", "Search tree"), make("p", "", legend, make("br", ""), key), tree];
}

function drawTrace(trace, unit) {
  const answer = trace.stopped ? trace.final_answer && `would say ${trace.final_answer}` : `says ${trace.answer ?? "nothing"}`;
  const fate = trace.vote_weight !== null ? "voted" : trace.stopped ? "stopped" : trace.finished ? "ended" : "truncated";
  const same = trace.verdicts.filter(([, , agrees]) => agrees).length;
  const cells = [
    `${trace.tokens} ${unit}`,
    fate,
    answer ?? " ",
    trace.probe_answer && `probe ${trace.probe_answer}`,
    trace.score !== null && `score ${trace.score.toFixed(3)}`,
    ![null, 1].includes(trace.vote_weight) && `weight ${trace.vote_weight.toFixed(2)}`,
    !trace.probe_answer && trace.verdicts.length && `${same} of ${trace.verdicts.length} same`,
  ];
  const summary = [
    make("b", "", `Trace ${trace.trace_index}`),
    ...cells.map((cell) => cell && make("span", "", cell)),
    flag(trace.fell_back && "fell back"),
    trace.correct !== null && badge(trace.correct ? "correct" : "wrong"),
    make("span", "faint", trace.last_line),
  ];
  const verdicts = trace.verdicts.map(([other, chance, agrees]) =>
    `${agrees ? "same as" : "unlike"} ${other} (${chance.toFixed(2)})`);
  return onDemand(trace.stopped ? "trace stopped" : "trace", summary, () => [
    text(trace.text, "output"),
    make("p", "", [trace.model, ...verdicts].join("; ")),
  ]);
}

function drawTraces({ traces, unit, votes }) {
  const clusters = [...groupBy(traces, (trace) => trace.cluster)].sort((a, b) => b[1].length - a[1].length);
  return [
    make("h3", "", traces[0].cluster === null ? "Traces" : "Clusters, the largest first"),
    votes.length &&
      make("p", "", `Votes: ${votes.map(([answer, sum]) => `${+sum.toPrecision(4)} for ${answer}`).join(", ")}`),
    ...clusters.map(([number, members]) => {
      const heading = number !== null && make("div", "meter", `Cluster ${number}: ${members.length} of ${traces.length}`);
      if (heading) heading.style.setProperty("--share", `${(100 * members.length) / traces.length}%`);
      return make("div", "cluster", heading, members.map((trace) => drawTrace(trace, unit)));
    }),
  ];
}

const drawExchange = ({ round, role, model, request, reply }) =>
  onDemand("exchange", `Round ${round}, ${role}: ${model}`, () => [text(request, "faint"), text(reply, "output")]);

async function unpack(number) {
  const bytes = Uint8Array.from(atob(byId(`trail-${number}`).textContent), (c) => c.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

async function openProblem(number) {
  const problem = problems[number];
  const trail = await unpack(number);
  const gold = problem.gold === null ? "" : `, gold ${problem.gold}`;
  byId("problem").replaceChildren(make("div", "",
    make("h2", "", `${runs[problem.run]}, problem ${problem.id} `, badge(problem.verdict), " ",
      flag(problem.truncated && "truncated"), " ", flag(trail.upper_bound && "upper bound")),
    text(trail.question, "question"),
    make("p", "", trail.output === null ? trail.error : `Answer ${problem.answer ?? "none"}${gold}`),
    trail.steps.length ? drawTree(trail) : [],
    trail.traces.length > 1 ? drawTraces(trail) : [],
    trail.steps.length ? [] : trail.exchanges.map(drawExchange),
    trail.events.length && make("h3", "", "Other events"),
    trail.events.map(([kind, data]) => make("p", "event", make("b", "", `${kind} `), data)),
    trail.output === null ? [] : [make("h3", "", "Output"), text(trail.output, "output")]));
  byId("problems").scrollIntoView();
}

function drawList(most = PAGE) {
  const [words, run, verdict] = ["search", "run", "verdict"].map((id) => byId(id).value.toLowerCase());
  const found = [...problems.entries()].filter(([, p]) =>
    (!run || p.run === Number(run)) &&
    (!verdict || (verdict === "truncated" ? p.truncated : p.verdict === verdict)) &&
    [p.id, p.question, p.answer, p.gold].some((value) => value?.toLowerCase().includes(words)));
  const buttons = found.slice(0, most).map(([number, problem]) => {
    const button = make("button", "problem", badge(problem.verdict),
      make("div", "", make("b", "", problem.id), !run && runs.length > 1 && ` ${runs[problem.run]}`),
      make("div", "faint", problem.question.slice(0, 120)));
    button.onclick = () => {
      for (const other of buttons) other.ariaCurrent = other === button;
      openProblem(number);
    };
    return button;
  });
  const more = Object.assign(make("button", "", "Show more"), { onclick: () => drawList(2 * most) });
  byId("count").textContent = `${found.length} of ${problems.length} problems`;
  byId("list").replaceChildren(make("div", "", buttons, found.length > most && more));
}

byId("run").append(...runs.map((name, number) => new Option(name, number)));
const verdicts = new Set([...problems.map((problem) => problem.verdict), "truncated"]);
byId("verdict").append(...[...verdicts].map((verdict) => new Option(verdict)));
for (const id of ["search", "run", "verdict"]) byId(id).oninput = () => drawList();
drawList();
