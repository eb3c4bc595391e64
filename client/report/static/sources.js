// Where the page gets its data: from its own file, or from `cobeam view`.
function fileSource({ runs, problems }) {
  const searched = problems.map((p) => [p.id, p.question, p.answer, p.gold].join("\n").toLowerCase());

  return {
    runs,

    async problems({ q, verdict, in: run, most }) {
      const words = q.toLowerCase().split(/\s+/).filter(Boolean);
      const among = [...problems.entries()].filter(([, p]) => !run || p.run === run);
      const found = among
        .filter(([, p]) => !verdict || p.verdict === verdict || (verdict === "truncated" && p.truncated))
        .filter(([number]) => words.every((word) => searched[number].includes(word)))
        .map(([, p]) => p)
        .sort((a, b) => words.includes(b.id.toLowerCase()) - words.includes(a.id.toLowerCase()));
      return { total: among.length, found: found.length, lines: found.slice(0, most) };
    },

    async problem({ run, problem }) {
      const number = problems.findIndex((p) => p.run === run && p.id === problem);
      if (number < 0) return { fault: `this report has no problem ${problem} of a run ${run}` };
      const bytes = Uint8Array.from(atob(byId(`trail-${number}`).textContent), (c) => c.charCodeAt(0));
      const trail = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
      const twins = problems.filter((p) => p.run !== run && p.question === problems[number].question);
      twins.sort((a, b) => (a.id === problem) - (b.id === problem));
      return { ...trail, twins: Object.fromEntries(twins.map((p) => [p.run, p.id])) };
    },
  };
}

function serverSource(chosenRuns) {
  async function get(path, given = {}) {
    const query = new URLSearchParams({ ...given, token: new URLSearchParams(location.search).get("token") });
    for (const run of chosenRuns()) query.append("runs", run);
    try {
      return await (await fetch(`${path}?${query}`)).json();
    } catch {
      return { fault: "cobeam view does not answer at this address; trying again" };
    }
  }

  return { runs: [], get, problems: (filters) => get("problems", filters), problem: (which) => get("problem", which) };
}
