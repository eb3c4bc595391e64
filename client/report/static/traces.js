// Draws a problem's vote, and its traces by cluster.
const rounded = (number) => `${+number.toPrecision(3)}`;

function drawVote({ votes, traces }) {
  const total = votes.reduce((sum, vote) => sum + vote.weight, 0);
  const isTied = (vote) => votes.length > 1 && vote.weight === votes[0].weight && votes[1].weight === votes[0].weight;
  const isWeighted = traces.some((trace) => ![null, 1].includes(trace.vote_weight));
  const silent = traces.filter((trace) => trace.vote_weight !== null && trace.answer === null).length;
  const voter = (index) =>
    isWeighted ? `${index} (${rounded(traces.find((trace) => trace.trace_index === index).vote_weight)})` : index;
  const row = (vote, place) => make("tr", "",
    make("td", "name", pieces(vote.answer), " ", flag(!place && "wins"), " ", flag(isTied(vote) && "tie")),
    make("td", "span", meter(vote.weight / total, `${rounded(vote.weight)} of ${rounded(total)}`)),
    make("td", "faint", vote.voters.map(voter).join(", ")));
  const headings = ["Answer", isWeighted ? "Weighted votes" : "Votes", isWeighted ? "Traces (weight)" : "Traces"];
  return [
    make("h3", "", "Vote"),
    make("table", "tally", make("tr", "", headings.map((words) => make("th", "", words))), votes.map(row)),
    isTied(votes[0]) && make("p", "", "A tie goes to the answer whose first trace came first."),
    silent && make("p", "", `${silent} of the voters gave no answer.`),
  ];
}

function drawVerdicts(trace, clusterOf) {
  const item = ([other, chance, agrees]) => make("li", "",
    `${agrees ? "The same answer as" : "Another answer than"} trace ${other}, of cluster ${clusterOf.get(other)}: ` +
    `the chance that they agree is ${chance.toFixed(2)}.`);
  return trace.verdicts.length && make("div", "verdicts", "The judge expects:", make("ul", "", trace.verdicts.map(item)));
}

function drawTrace(trace, trail, clusterOf) {
  const says = (words, answer) => answer !== null && [`${words} `, pieces(answer)];
  const fate = trace.vote_weight !== null ? "voted" : trace.stopped ? "stopped" : trace.finished ? "ended" : "truncated";
  const same = trace.verdicts.filter(([, , agrees]) => agrees).length;
  const cells = [
    `${trace.tokens.toLocaleString("en")} ${trail.unit}`,
    fate,
    trace.stopped ? says("would say", trace.final_answer) : says("says", trace.answer) || "no answer",
    says("probe", trace.probe_answer),
    trace.score !== null && `score ${trace.score.toFixed(2)}`,
    ![null, 1].includes(trace.vote_weight) && `weight ${trace.vote_weight.toFixed(2)}`,
    trace.probe_answer === null && trace.verdicts.length && `judged like ${same} of ${trace.verdicts.length}`,
  ];
  const summary = [
    make("b", "cell", `Trace ${trace.trace_index}`),
    cells.map((cell) => cell && [make("span", "cell", cell), " "]),
    [trace.correct !== null && badge(trace.correct ? "correct" : "wrong"), ...trace.slips.map(flag),
      flag(trace.fell_back && "fell back"), flag(trace.reused && "reused")].map((mark) => mark && [mark, " "]),
  ];
  return onDemand(trace.stopped ? "trace stopped" : "trace", `${trail.run} trace ${trace.trace_index}`, summary, () => [
    trace.text.length && scrolling(text(trace.text, "output"), `Text of trace ${trace.trace_index}`),
    make("p", "", `Written by ${trace.model}`),
    drawVerdicts(trace, clusterOf),
  ]);
}

function drawTraces(trail) {
  const { traces } = trail;
  const clusterOf = new Map(traces.map((trace) => [trace.trace_index, trace.cluster]));
  const clusters = [...groupBy(traces, (trace) => trace.cluster)].sort((a, b) => b[1].length - a[1].length);
  return [
    trail.votes.length && drawVote(trail),
    make("h3", "", traces[0].cluster === null ? "Traces" : "Clusters, the largest first"),
    trail.clustering && make("p", "", trail.clustering),
    clusters.map(([number, members]) => make("div", "cluster",
      number !== null && meter(members.length / traces.length, `Cluster ${number}: ${members.length} of ${traces.length}`),
      members.map((trace) => drawTrace(trace, trail, clusterOf)))),
  ];
}

function drawGrowingTraces(lengths) {
  const longest = Math.max(1, ...lengths);
  return [
    make("h3", "", "Traces so far"),
    make("div", "growing", lengths.map((tokens, n) => meter(tokens / longest, `Trace ${n}: ${tokens.toLocaleString("en")} tokens`))),
  ];
}
