// Draws one problem of one run.
function drawOutcome({ result, golds, activity, error }) {
  const gold = golds.map((each, n) => [n ? " or " : "", pieces(each)]);
  if (!result) return make("p", "", activity?.text ? `So far: ${activity.text}` : error);
  return [
    make("p", "answer", "Answer ", make("b", "", pieces(result.answer ?? "none")), golds.length && [", gold ", make("b", "", gold)],
      result.cause && `: ${result.cause}.`),
    result.grader_reply !== null && make("p", "",
      result.graded_by ? `The verdict is a model's, ${result.graded_by}: ` : "The grader gave no verdict: ", result.grader_reply),
  ];
}

function drawExchange({ round, role, model, request, reply }, number, run) {
  return onDemand("exchange", `${run} exchange ${number}`, `Round ${round}, ${role}: ${model}`,
    () => [text(request, "faint"), scrolling(text(reply, "output"), "Reply")]);
}

function drawProblem(trail, tools) {
  if (trail.fault) return make("article", "", make("h2", "", "No such problem"), make("p", "", trail.fault));
  const heading = make("h2", "", `${trail.run}, problem ${trail.id} `, badge(trail.verdict), " ",
    flag(trail.result?.truncated && "truncated"), " ", flag(trail.upper_bound && "upper bound"));
  return make("article", "",
    make("div", "heading", withAttributes(heading, { tabindex: -1, "data-key": `${trail.run} heading` }), tools),
    text(trail.question, "question"),
    drawOutcome(trail),
    trail.steps.length && drawTree(trail),
    trail.traces.length > 1 && drawTraces(trail),
    trail.activity?.lengths.length && drawGrowingTraces(trail.activity.lengths),
    trail.exchanges.length && make("h3", "", "Exchanges"),
    trail.exchanges.map((exchange, number) => drawExchange(exchange, number, trail.run)),
    trail.events.length && make("h3", "", "Other events"),
    trail.events.map(([kind, data]) => make("p", "event", make("b", "", `${kind} `), data)),
    trail.result?.output.length && [make("h3", "", "Output"), text(trail.result.output, "output")]);
}
