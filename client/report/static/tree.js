// Draws a search. Each round's surviving steps stand in one row, and a line runs only through the
// gaps between rows and the gutters between columns, so it never crosses a card.
const REPETITIONS = { question: "copies the question", loop: "repeats itself" };
const GUTTER = 14;

function drawTree(trail) {
  const ofModel = (tag, className, model, words) =>
    Object.assign(make(tag, `${className} m${model % 6}`, words), { title: trail.models[model] });
  const letter = (model) => String.fromCharCode(65 + (model % 26));
  const rounds = groupBy(trail.steps, (step) => step.round);
  const labels = new Map([...rounds].flatMap(([round, steps]) => steps.map((s, n) => [s.id, `${round}.${n + 1}`])));
  const parents = new Set(trail.steps.map((step) => step.parent));
  const survives = (step) => step.kept || step.chosen || parents.has(step.id);
  const cards = new Map();

  function card(step) {
    const [stepScore, pathScore] = step.scores;
    const perplexities = step.perplexities.map(([model, value]) => ofModel("b", "", model, `${letter(model)} ${value}`));
    const element = make("div", step.chosen ? "step chosen" : "step",
      make("div", "stack", step.authors.map((model) => ofModel("span", "", model))),
      make("div", "about", make("b", "", labels.get(step.id)), step.parent !== null && ` after ${labels.get(step.parent)}`,
        ` by ${step.authors.map(letter).join(", ")}`, step.chosen && make("span", "unseen", ", on the winning path")),
      text(step.text),
      make("div", "scores", perplexities.length ? perplexities : make("span", "", `step ${stepScore}`),
        flag(REPETITIONS[step.repetition]), step.visits && make("span", "", `${step.visits} visits`),
        make("span", "", `${step.finished ? "final" : "path"} ${pathScore}`)));
    element.onmouseenter = () => cards.get(step.parent)?.classList.add("parent");
    element.onmouseleave = () => cards.get(step.parent)?.classList.remove("parent");
    cards.set(step.id, element);
    return element;
  }

  const edges = makeIn("2000/svg", "svg", { "aria-hidden": true });
  const tree = make("div", "tree", edges);
  let places = new Map();
  let columns = 1;
  for (const [round, steps] of rounds) {
    const underParents = (a, b) => (places.get(a.parent) ?? 0) - (places.get(b.parent) ?? 0);
    const [kept, dropped] = [survives, (step) => !survives(step)].map((test) => steps.filter(test).sort(underParents));
    places = new Map(kept.map((step, place) => [step.id, place]));
    columns = Math.max(columns, kept.length, Math.min(3, dropped.length));
    const quotas = trail.quotas.filter(([number]) => number === round).sort((a, b) => a[1] - b[1]);
    tree.append(make("div", "round",
      make("div", "label", make("b", "", `Round ${round}`),
        quotas.map(([, model, quota]) => [ofModel("span", "chip", model, `${letter(model)} ${quota}`), " "])),
      make("div", "steps", kept.map(card)),
      dropped.length && onDemand("dropped", `${trail.run} round ${round}`, `${dropped.length} dropped`,
        () => [make("div", "steps", dropped.map(card))])));
  }
  tree.style.setProperty("--columns", columns);
  tree.style.setProperty("--gutter", `${GUTTER}px`);

  function edge(step) {
    const origin = tree.getBoundingClientRect();
    const [parent, child] = [cards.get(step.parent), cards.get(step.id)];
    const [from, to, round] = [parent, child, parent.closest(".round")].map((each) => each.getBoundingClientRect());
    const middle = (box) => box.left + box.width / 2 - origin.left;
    const [start, turn, end] = [from.bottom, round.bottom, to.top].map((y) => y - origin.top);
    const passesDropped = parent.closest(".round").querySelector(".dropped[open]");
    const x = passesDropped ? from.right + GUTTER / 2 - origin.left : middle(from);
    const half = (turn + end) / 2;
    const d = `M${middle(from)} ${start} v${passesDropped ? GUTTER / 2 : 0} H${x} V${turn} C${x} ${half} ${middle(to)} ${half} ${middle(to)} ${end}`;
    return makeIn("2000/svg", "path", { d, class: step.chosen ? "chosen" : "" });
  }

  const linked = trail.steps.filter((step) => survives(step) && step.parent !== null).sort((a, b) => a.chosen - b.chosen);
  const observer = new ResizeObserver(() => edges.replaceChildren(...linked.map(edge)));
  for (const part of tree.querySelectorAll(".round")) observer.observe(part);

  const key = "A stripe shows who wrote a step, a coloured number that model's perplexity, and a round's chips " +
    "each model's quota. The dark path won.";
  return [
    make("h3", "", "Search tree"),
    make("p", "", trail.models.map((name, n) => [ofModel("span", "chip", n, `${letter(n)} ${name}`), " "]), make("br", ""), key),
    withAttributes(scrolling(make("div", "canvas", tree), `Search tree of ${trail.run}`), { "data-key": `${trail.run} tree` }),
  ];
}
