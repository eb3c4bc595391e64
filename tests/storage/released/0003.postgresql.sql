CREATE TABLE public.candidates (
    id bigint NOT NULL,
    job_id integer NOT NULL,
    number integer NOT NULL,
    round integer NOT NULL,
    samples integer NOT NULL,
    parent_number integer,
    kept_until integer,
    step_score double precision NOT NULL,
    path_score double precision NOT NULL,
    finished boolean NOT NULL,
    chosen boolean NOT NULL,
    repetition text,
    authors text NOT NULL,
    text text NOT NULL,
    visits integer,
    value double precision
);
CREATE SEQUENCE public.candidates_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.candidates_id_seq OWNED BY public.candidates.id;
CREATE TABLE public.cells (
    run_id integer NOT NULL,
    experiment text NOT NULL,
    arm text NOT NULL,
    dataset text NOT NULL,
    "position" integer NOT NULL
);
CREATE TABLE public.cobeam_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.earlier_verdicts (
    job_id integer NOT NULL,
    grading integer NOT NULL,
    answer text,
    verdict text NOT NULL,
    replaced_at double precision NOT NULL
);
CREATE TABLE public.exchanges (
    job_id integer NOT NULL,
    number integer NOT NULL,
    round integer NOT NULL,
    role text NOT NULL,
    model text NOT NULL,
    request text NOT NULL,
    reply text NOT NULL
);
CREATE TABLE public.jobs (
    id integer NOT NULL,
    run_id integer NOT NULL,
    problem_id text NOT NULL,
    state text NOT NULL,
    kind text NOT NULL,
    attempt integer NOT NULL,
    errors integer NOT NULL,
    lost_leases integer NOT NULL,
    lease_until double precision,
    started_at double precision,
    ended_at double precision,
    worker text,
    error text,
    gold text,
    question text NOT NULL,
    choices json NOT NULL,
    alone boolean DEFAULT false NOT NULL,
    crashes integer DEFAULT 0 NOT NULL
);
CREATE SEQUENCE public.jobs_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.jobs_id_seq OWNED BY public.jobs.id;
CREATE TABLE public.journal (
    id bigint NOT NULL,
    job_id integer NOT NULL,
    entries text NOT NULL
);
CREATE SEQUENCE public.journal_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.journal_id_seq OWNED BY public.journal.id;
CREATE TABLE public.judgements (
    job_id integer NOT NULL,
    trace_index integer NOT NULL,
    other_index integer NOT NULL,
    tokens integer NOT NULL,
    probability double precision NOT NULL,
    same boolean NOT NULL,
    cut boolean NOT NULL
);
CREATE TABLE public.perplexities (
    job_id integer NOT NULL,
    candidate_number integer NOT NULL,
    tokens integer NOT NULL,
    model text NOT NULL,
    perplexity double precision NOT NULL,
    authored boolean NOT NULL
);
CREATE TABLE public.placements (
    run_id integer NOT NULL,
    worker text NOT NULL,
    model text NOT NULL,
    device text NOT NULL,
    dtype text NOT NULL,
    engine_path text NOT NULL,
    packages json NOT NULL
);
CREATE TABLE public.quotas (
    job_id integer NOT NULL,
    round integer NOT NULL,
    quota integer NOT NULL,
    samples integer NOT NULL,
    credit integer NOT NULL,
    model text NOT NULL
);
CREATE TABLE public.results (
    job_id integer NOT NULL,
    answer text,
    verdict text NOT NULL,
    truncated boolean NOT NULL,
    generated_tokens bigint NOT NULL,
    scored_tokens bigint NOT NULL,
    distinct_tokens bigint NOT NULL,
    computed_tokens bigint NOT NULL,
    unpruned_tokens bigint NOT NULL,
    judge_prompts bigint NOT NULL,
    judge_tokens bigint NOT NULL,
    seconds double precision NOT NULL,
    output text NOT NULL,
    limit_reached text,
    replayed_calls integer DEFAULT 0 NOT NULL
);
CREATE TABLE public.run_models (
    run_id integer NOT NULL,
    "position" integer NOT NULL,
    name text NOT NULL,
    revision text NOT NULL,
    role text NOT NULL
);
CREATE TABLE public.runs (
    id integer NOT NULL,
    name text NOT NULL,
    method text NOT NULL,
    template text NOT NULL,
    dataset text NOT NULL,
    dataset_hash text NOT NULL,
    problems_hash text NOT NULL,
    queue text NOT NULL,
    settings json NOT NULL,
    templates json NOT NULL,
    packages json NOT NULL,
    seed bigint NOT NULL,
    priority integer NOT NULL,
    device text,
    dtype text,
    source_id integer,
    length_unit text NOT NULL,
    upper_bound boolean NOT NULL,
    created_at timestamp with time zone NOT NULL,
    size integer DEFAULT 0 NOT NULL
);
CREATE SEQUENCE public.runs_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.runs_id_seq OWNED BY public.runs.id;
CREATE TABLE public.traces (
    job_id integer NOT NULL,
    trace_index integer NOT NULL,
    tokens integer NOT NULL,
    finished boolean NOT NULL,
    stopped boolean NOT NULL,
    final_known boolean NOT NULL,
    answer_group integer,
    paused_characters integer,
    cluster integer,
    vote_weight double precision,
    fell_back boolean,
    at_cap boolean,
    upstream_correct boolean,
    answer text,
    final_answer text,
    signature text,
    candidate_clusters text,
    probe_text text,
    probe_answer text,
    model text NOT NULL,
    text text NOT NULL,
    confidences bytea,
    score double precision,
    correct boolean,
    paused boolean,
    paused_text text
);
CREATE VIEW public.v_candidates AS
 SELECT r.name AS run,
    j.problem_id,
    x.round,
    x.id AS candidate_id,
    p.id AS parent_id,
    x.text,
    x.authors,
    x.samples,
    x.step_score,
    x.path_score,
    (x.kept_until IS NOT NULL) AS kept,
    x.kept_until,
    x.finished,
    x.chosen,
    x.repetition,
    x.visits,
    x.value
   FROM (((public.candidates x
     JOIN public.jobs j ON ((j.id = x.job_id)))
     JOIN public.runs r ON ((r.id = j.run_id)))
     LEFT JOIN public.candidates p ON (((p.job_id = x.job_id) AND (p.number = x.parent_number))));
CREATE VIEW public.v_earlier_verdicts AS
 SELECT r.name AS run,
    j.problem_id,
    x.grading,
    x.answer,
    x.verdict,
    x.replaced_at
   FROM ((public.earlier_verdicts x
     JOIN public.jobs j ON ((j.id = x.job_id)))
     JOIN public.runs r ON ((r.id = j.run_id)));
CREATE VIEW public.v_exchanges AS
 SELECT r.name AS run,
    j.problem_id,
    x.number,
    x.round,
    x.role,
    x.model,
    x.request,
    x.reply
   FROM ((public.exchanges x
     JOIN public.jobs j ON ((j.id = x.job_id)))
     JOIN public.runs r ON ((r.id = j.run_id)));
CREATE VIEW public.v_jobs AS
 SELECT r.name AS run,
    j.problem_id,
    j.question,
    j.gold,
    j.kind,
    j.state,
    j.attempt,
    j.errors,
    j.lost_leases,
    j.crashes,
    j.error,
    j.worker,
    j.started_at,
    j.ended_at
   FROM (public.jobs j
     JOIN public.runs r ON ((r.id = j.run_id)));
CREATE VIEW public.v_judgements AS
 SELECT r.name AS run,
    j.problem_id,
    x.trace_index,
    x.other_index,
    x.probability,
    x.same,
    x.tokens,
    x.cut,
    r.upper_bound
   FROM ((public.judgements x
     JOIN public.jobs j ON ((j.id = x.job_id)))
     JOIN public.runs r ON ((r.id = j.run_id)));
CREATE VIEW public.v_models AS
 SELECT r.name AS run,
    m."position",
    m.name AS model,
    m.revision,
    m.role,
    p.worker,
    p.device,
    p.dtype,
    p.engine_path,
    (p.packages)::text AS packages
   FROM ((public.run_models m
     JOIN public.runs r ON ((r.id = m.run_id)))
     LEFT JOIN public.placements p ON (((p.run_id = m.run_id) AND (p.model = m.name))));
CREATE VIEW public.v_perplexities AS
 SELECT c.id AS candidate_id,
    x.model,
    x.tokens,
    x.perplexity,
    x.authored
   FROM (public.perplexities x
     JOIN public.candidates c ON (((c.job_id = x.job_id) AND (c.number = x.candidate_number))));
CREATE VIEW public.v_quotas AS
 SELECT r.name AS run,
    j.problem_id,
    x.round,
    x.model,
    x.quota,
    x.samples,
    x.credit
   FROM ((public.quotas x
     JOIN public.jobs j ON ((j.id = x.job_id)))
     JOIN public.runs r ON ((r.id = j.run_id)));
CREATE VIEW public.v_results AS
 SELECT r.name AS run,
    j.problem_id,
    r.method,
    j.question,
    replace(r.template, '{question}'::text, j.question) AS prompt,
    x.output,
    x.answer,
    j.gold,
    j.kind,
    x.verdict,
    x.truncated,
    x.generated_tokens,
    x.scored_tokens,
    x.distinct_tokens,
    x.computed_tokens,
    x.replayed_calls,
    x.judge_prompts,
    x.judge_tokens,
    x.seconds,
    x.unpruned_tokens,
    x.limit_reached,
    r.length_unit,
    r.upper_bound
   FROM ((public.results x
     JOIN public.jobs j ON ((j.id = x.job_id)))
     JOIN public.runs r ON ((r.id = j.run_id)));
CREATE VIEW public.v_runs AS
 SELECT r.name AS run,
    r.method,
    r.dataset,
    r.dataset_hash,
    r.seed,
    (r.settings)::text AS settings,
    r.template,
    (r.templates)::text AS templates,
    c.experiment,
    c.arm,
    source.name AS traces_from,
    r.length_unit,
    r.upper_bound,
    r.priority,
    (r.packages)::text AS packages,
    r.created_at
   FROM ((public.runs r
     LEFT JOIN public.runs source ON ((source.id = r.source_id)))
     LEFT JOIN public.cells c ON ((c.run_id = r.id)));
CREATE VIEW public.v_traces AS
 SELECT r.name AS run,
    j.problem_id,
    x.trace_index,
    x.model,
    x.text,
    x.tokens,
    r.length_unit,
    x.finished,
    x.stopped,
    x.answer,
    x.final_answer,
    x.answer_group,
    x.vote_weight,
    x.paused,
    x.paused_characters,
    COALESCE(x.paused_text, substr(x.text, 1, x.paused_characters)) AS paused_text,
    x.signature,
    x.candidate_clusters,
    x.fell_back,
    x.cluster,
    x.at_cap,
    x.probe_text,
    x.probe_answer,
    x.score,
    x.correct,
    x.upstream_correct,
    r.upper_bound
   FROM ((public.traces x
     JOIN public.jobs j ON ((j.id = x.job_id)))
     JOIN public.runs r ON ((r.id = j.run_id)));
CREATE TABLE public.workers (
    name text NOT NULL,
    seen_at double precision NOT NULL,
    queue text,
    holds json NOT NULL,
    loaded json NOT NULL,
    refusals json NOT NULL,
    only_runs json
);
ALTER TABLE ONLY public.candidates ALTER COLUMN id SET DEFAULT nextval('public.candidates_id_seq'::regclass);
ALTER TABLE ONLY public.jobs ALTER COLUMN id SET DEFAULT nextval('public.jobs_id_seq'::regclass);
ALTER TABLE ONLY public.journal ALTER COLUMN id SET DEFAULT nextval('public.journal_id_seq'::regclass);
ALTER TABLE ONLY public.runs ALTER COLUMN id SET DEFAULT nextval('public.runs_id_seq'::regclass);
INSERT INTO public.candidates VALUES (1, 1, 0, 1, 3, NULL, 1, -2.8536324439680145, -2.8536324439680145, false, true, NULL, 'vllm:a@http://127.0.0.1:18000,vllm:b@http://127.0.0.1:18000', 'Step 1: We get 1.
', NULL, NULL);
INSERT INTO public.candidates VALUES (2, 1, 1, 1, 1, NULL, 1, -2.7849403043872107, -2.7849403043872107, false, false, NULL, 'vllm:b@http://127.0.0.1:18000', 'Step 1: We get 2.
', NULL, NULL);
INSERT INTO public.candidates VALUES (3, 1, 2, 2, 2, 1, 2, -2.45902487180237, -2.6219825880947907, true, false, NULL, 'vllm:b@http://127.0.0.1:18000', 'Step 2: The final answer is 0.<|end|>', NULL, NULL);
INSERT INTO public.candidates VALUES (4, 1, 3, 2, 1, 0, 2, -2.3746771313017847, -2.6141547876348996, true, true, NULL, 'vllm:b@http://127.0.0.1:18000', 'Step 2: The final answer is 1.<|end|>', NULL, NULL);
INSERT INTO public.candidates VALUES (5, 1, 4, 2, 1, 0, NULL, -2.4164052675337624, -2.6350188557508885, true, false, NULL, 'vllm:b@http://127.0.0.1:18000', 'Step 2: The final answer is 0.<|end|>', NULL, NULL);
INSERT INTO public.candidates VALUES (6, 2, 0, 1, 2, NULL, 1, -2.8536324439680145, -2.8536324439680145, false, false, NULL, 'vllm:a@http://127.0.0.1:18000,vllm:b@http://127.0.0.1:18000', 'Step 1: We get 1.
', NULL, NULL);
INSERT INTO public.candidates VALUES (7, 2, 1, 1, 2, NULL, 1, -2.738497274131845, -2.738497274131845, false, true, NULL, 'vllm:a@http://127.0.0.1:18000,vllm:b@http://127.0.0.1:18000', 'Step 1: We get 0.
', NULL, NULL);
INSERT INTO public.candidates VALUES (8, 2, 2, 2, 2, 1, 2, -2.4188695803775824, -2.5786834272547137, true, true, NULL, 'vllm:a@http://127.0.0.1:18000,vllm:b@http://127.0.0.1:18000', 'Step 2: The final answer is 1.<|end|>', NULL, NULL);
INSERT INTO public.candidates VALUES (9, 2, 3, 2, 1, 0, 2, -2.3746771313017847, -2.6141547876348996, true, false, NULL, 'vllm:a@http://127.0.0.1:18000', 'Step 2: The final answer is 1.<|end|>', NULL, NULL);
INSERT INTO public.candidates VALUES (10, 2, 4, 2, 1, 0, NULL, -2.4066591282681937, -2.630145786118104, true, false, NULL, 'vllm:b@http://127.0.0.1:18000', 'Step 2: The final answer is 2.<|end|>', NULL, NULL);
INSERT INTO public.candidates VALUES (11, 6, 0, 1, 1, NULL, 1, 0, 0, false, true, NULL, 'vllm:a@http://127.0.0.1:18000', 'Step 1: We get 1.
', NULL, NULL);
INSERT INTO public.candidates VALUES (12, 6, 1, 1, 1, NULL, NULL, 0, 0, false, false, NULL, 'vllm:a@http://127.0.0.1:18000', 'Step 1: We get 2.
', NULL, NULL);
INSERT INTO public.candidates VALUES (13, 6, 2, 1, 1, NULL, NULL, 0, 0, false, false, NULL, 'vllm:a@http://127.0.0.1:18000', 'Step 1: We get 0.
', NULL, NULL);
INSERT INTO public.candidates VALUES (14, 6, 3, 2, 1, 0, 2, 0, 0, true, true, NULL, 'vllm:a@http://127.0.0.1:18000', 'Step 2: The final answer is 0.<|end|>', NULL, NULL);
INSERT INTO public.candidates VALUES (15, 6, 4, 2, 2, 0, NULL, 0, 0, true, false, NULL, 'vllm:a@http://127.0.0.1:18000', 'Step 2: The final answer is 2.<|end|>', NULL, NULL);
INSERT INTO public.cells VALUES (7, 'grid', 'greedy 127.0.0.1:18000', 'p', 0);
INSERT INTO public.cobeam_version VALUES ('0003');
INSERT INTO public.earlier_verdicts VALUES (3, 1, '1', 'correct', 1798891693.492289);
INSERT INTO public.earlier_verdicts VALUES (4, 1, '0', 'wrong', 1798891693.492473);
INSERT INTO public.exchanges VALUES (6, 0, 1, 'critique', 'vllm:a@http://127.0.0.1:18000', 'Step 1: We get 1.', 'nswer is 2.<|end|>');
INSERT INTO public.exchanges VALUES (6, 1, 1, 'critique', 'vllm:a@http://127.0.0.1:18000', 'Step 1: We get 2.', 'nswer is 1.<|end|>');
INSERT INTO public.exchanges VALUES (6, 2, 1, 'critique', 'vllm:a@http://127.0.0.1:18000', 'Step 1: We get 0.', 'nswer is 2.<|end|>');
INSERT INTO public.exchanges VALUES (6, 3, 1, 'choice', 'vllm:a@http://127.0.0.1:18000', 'Candidate 1: Step 1: We get 1.
Critique: nswer is 2.<|end|>
Candidate 2: Step 1: We get 2.
Critique: nswer is 1.<|end|>
Candidate 3: Step 1: We get 0.
Critique: nswer is 2.<|end|>', '<|end|>');
INSERT INTO public.exchanges VALUES (6, 4, 2, 'critique', 'vllm:a@http://127.0.0.1:18000', 'Step 2: The final answer is 0.<|end|>', '<|end|>');
INSERT INTO public.exchanges VALUES (6, 5, 2, 'critique', 'vllm:a@http://127.0.0.1:18000', 'Step 2: The final answer is 2.<|end|>', '<|end|>');
INSERT INTO public.exchanges VALUES (6, 6, 2, 'choice', 'vllm:a@http://127.0.0.1:18000', 'Candidate 1: Step 2: The final answer is 0.<|end|>
Critique: <|end|>
Candidate 2: Step 2: The final answer is 2.<|end|>
Critique: <|end|>', '<|end|>');
INSERT INTO public.jobs VALUES (1, 1, '0', 'done', 'number', 1, 0, 0, 1798891716.540383, 1798891686.540386, 1798891686.702591, 'node:6540:cc88d101d031', NULL, '1', 'How many?', '[]', false, 0);
INSERT INTO public.jobs VALUES (2, 1, '1', 'done', 'number', 1, 0, 0, 1798891716.544687, 1798891686.544748, 1798891686.708668, 'node:6540:cc88d101d031', NULL, '2', 'And now?', '[]', false, 0);
INSERT INTO public.jobs VALUES (3, 2, '0', 'done', 'number', 1, 0, 0, 1798891720.297464, 1798891690.297467, 1798891690.333717, 'node:6576:8e0ec1b92b5b', NULL, '1', 'How many?', '[]', false, 0);
INSERT INTO public.jobs VALUES (4, 2, '1', 'done', 'number', 1, 0, 0, 1798891720.300323, 1798891690.300364, 1798891690.335194, 'node:6576:8e0ec1b92b5b', NULL, '2', 'And now?', '[]', false, 0);
INSERT INTO public.jobs VALUES (5, 3, '0', 'done', 'number', 1, 0, 0, 1798891724.89546, 1798891694.895464, 1798891694.98181, 'node:6596:c9edffde3e37', NULL, '1', 'How many?', '[]', false, 0);
INSERT INTO public.jobs VALUES (6, 4, '0', 'done', 'number', 1, 0, 0, 1798891728.504808, 1798891698.504811, 1798891698.554625, 'node:6621:6edb3d62092d', NULL, '1', 'How many?', '[]', false, 0);
INSERT INTO public.jobs VALUES (7, 5, '0', 'done', 'number', 1, 0, 0, 1798891732.001473, 1798891702.001475, 1798891702.027576, 'node:6635:c4f524125578', NULL, '1', 'How many?', '[]', false, 0);
INSERT INTO public.jobs VALUES (9, 6, '1', 'done', 'number', 1, 0, 0, 1798891735.361884, 1798891705.361925, 1798891705.380051, 'node:6648:1806bd401879', NULL, '2', 'And now?', '[]', false, 0);
INSERT INTO public.jobs VALUES (8, 6, '0', 'done', 'number', 1, 0, 0, 1798891735.358699, 1798891705.358702, 1798891705.382349, 'node:6648:1806bd401879', NULL, '1', 'How many?', '[]', false, 0);
INSERT INTO public.jobs VALUES (10, 7, '0', 'done', 'number', 1, 0, 0, 1798891739.025727, 1798891709.02573, 1798891709.054318, 'node:6656:993f46d86477', NULL, '1', 'How many?', '[]', false, 0);
INSERT INTO public.jobs VALUES (11, 7, '1', 'done', 'number', 1, 0, 0, 1798891739.029139, 1798891709.029198, 1798891709.056314, 'node:6656:993f46d86477', NULL, '2', 'And now?', '[]', false, 0);
INSERT INTO public.jobs VALUES (12, 8, '0', 'waiting', 'number', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, '1', 'How many?', '[]', false, 0);
INSERT INTO public.jobs VALUES (13, 8, '1', 'waiting', 'number', 0, 0, 0, NULL, NULL, NULL, NULL, NULL, '2', 'And now?', '[]', false, 0);
INSERT INTO public.jobs VALUES (14, 9, '0', 'running', 'number', 1, 0, 0, 1798891745.899355, 1798891713.874336, NULL, 'node:6674:12cc82b4bee2', NULL, '1', 'How many?', '[]', false, 0);
INSERT INTO public.jobs VALUES (15, 9, '1', 'running', 'number', 1, 0, 0, 1798891745.899912, 1798891713.879858, NULL, 'node:6674:12cc82b4bee2', NULL, '2', 'And now?', '[]', false, 0);
INSERT INTO public.journal VALUES (1, 14, '[["7d6e50914f7906547aec88099e3c55ca",0,[83,116,101,112,32,49,58,32,87,101,32,103,101,116,32,49,46,10,83,116,101,112],[],"Step 1: We get 1.\nStep","stop"],["7660512d75941ad1dda18fccd6279f25",0,[83,116,101,112,32,49,58,32,87,101,32,103,101,116,32,49,46,10,83,116,101,112],[],"Step 1: We get 1.\nStep","stop"],["d3021e9c691f1d61f5410467aeb4915f",0,[83,116,101,112,32,49,58,32,87,101,32,103,101,116,32,49,46,10,83,116,101,112],[],"Step 1: We get 1.\nStep","stop"],["91921e308a89ce817c9c869f3619e194",0,[83,116,101,112,32,49,58,32,87,101,32,103,101,116,32,50,46,10,83,116,101,112],[],"Step 1: We get 2.\nStep","stop"],["cef7be23fbb5367e45a996248882ed8b",[-19.28,-19.539999999999996]],["0080ee94bea723ea0c95b810c5e46ad4",[-18.46,-17.26]]]');
INSERT INTO public.journal VALUES (2, 15, '[["6a8bfd1e288903154f9624636a930e12",0,[83,116,101,112,32,49,58,32,87,101,32,103,101,116,32,49,46,10,83,116,101,112],[],"Step 1: We get 1.\nStep","stop"],["a8b1b50ea9ffd534c35bb9068c93dd3c",0,[83,116,101,112,32,49,58,32,87,101,32,103,101,116,32,48,46,10,83,116,101,112],[],"Step 1: We get 0.\nStep","stop"],["d1a20bdabb6f8940894e313dc2a3256b",0,[83,116,101,112,32,49,58,32,87,101,32,103,101,116,32,48,46,10,83,116,101,112],[],"Step 1: We get 0.\nStep","stop"],["e6cefce4c979b97d6aaf7ef4d4ffa96e",0,[83,116,101,112,32,49,58,32,87,101,32,103,101,116,32,49,46,10,83,116,101,112],[],"Step 1: We get 1.\nStep","stop"],["941e211fe9cbec7dd7e16edd9f88ede9",[-19.28,-19.339999999999996]],["842b68ea30c4feb840e06c4bf3e84ffb",[-18.46,-16.840000000000003]]]');
INSERT INTO public.judgements VALUES (5, 1, 0, 71, 0.8084546514385321, true, false);
INSERT INTO public.judgements VALUES (5, 2, 1, 71, 0.8084546514385321, true, false);
INSERT INTO public.judgements VALUES (5, 2, 0, 71, 0.8084546514385321, true, false);
INSERT INTO public.judgements VALUES (9, 1, 0, 0, 1, true, false);
INSERT INTO public.judgements VALUES (9, 2, 1, 0, 0, false, false);
INSERT INTO public.judgements VALUES (9, 2, 0, 0, 0, false, false);
INSERT INTO public.judgements VALUES (8, 1, 0, 0, 1, true, false);
INSERT INTO public.judgements VALUES (8, 2, 1, 0, 1, true, false);
INSERT INTO public.judgements VALUES (8, 2, 0, 0, 1, true, false);
INSERT INTO public.perplexities VALUES (1, 0, 18, 'vllm:a@http://127.0.0.1:18000', 2.918620610816212, true);
INSERT INTO public.perplexities VALUES (1, 0, 18, 'vllm:b@http://127.0.0.1:18000', 2.7886442771198166, true);
INSERT INTO public.perplexities VALUES (1, 1, 18, 'vllm:a@http://127.0.0.1:18000', 2.9610844087603865, false);
INSERT INTO public.perplexities VALUES (1, 1, 18, 'vllm:b@http://127.0.0.1:18000', 2.608796200014035, true);
INSERT INTO public.perplexities VALUES (1, 2, 31, 'vllm:a@http://127.0.0.1:18000', 2.491545562644355, false);
INSERT INTO public.perplexities VALUES (1, 2, 31, 'vllm:b@http://127.0.0.1:18000', 2.4265041809603853, true);
INSERT INTO public.perplexities VALUES (1, 3, 31, 'vllm:a@http://127.0.0.1:18000', 2.480318791249043, false);
INSERT INTO public.perplexities VALUES (1, 3, 31, 'vllm:b@http://127.0.0.1:18000', 2.2690354713545258, true);
INSERT INTO public.perplexities VALUES (1, 4, 31, 'vllm:a@http://127.0.0.1:18000', 2.4327742141194713, false);
INSERT INTO public.perplexities VALUES (1, 4, 31, 'vllm:b@http://127.0.0.1:18000', 2.400036320948054, true);
INSERT INTO public.perplexities VALUES (2, 0, 18, 'vllm:a@http://127.0.0.1:18000', 2.918620610816212, true);
INSERT INTO public.perplexities VALUES (2, 0, 18, 'vllm:b@http://127.0.0.1:18000', 2.7886442771198166, true);
INSERT INTO public.perplexities VALUES (2, 1, 18, 'vllm:a@http://127.0.0.1:18000', 2.928365578775748, true);
INSERT INTO public.perplexities VALUES (2, 1, 18, 'vllm:b@http://127.0.0.1:18000', 2.5486289694879414, true);
INSERT INTO public.perplexities VALUES (2, 2, 31, 'vllm:a@http://127.0.0.1:18000', 2.545160081423213, true);
INSERT INTO public.perplexities VALUES (2, 2, 31, 'vllm:b@http://127.0.0.1:18000', 2.292579079331952, true);
INSERT INTO public.perplexities VALUES (2, 3, 31, 'vllm:a@http://127.0.0.1:18000', 2.480318791249043, true);
INSERT INTO public.perplexities VALUES (2, 3, 31, 'vllm:b@http://127.0.0.1:18000', 2.2690354713545258, false);
INSERT INTO public.perplexities VALUES (2, 4, 31, 'vllm:a@http://127.0.0.1:18000', 2.4516816909258927, false);
INSERT INTO public.perplexities VALUES (2, 4, 31, 'vllm:b@http://127.0.0.1:18000', 2.3616365656104943, true);
INSERT INTO public.placements VALUES (1, 'node:6540:cc88d101d031', 'vllm:a@http://127.0.0.1:18000', 'server', 'unknown', 'server', '{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}');
INSERT INTO public.placements VALUES (1, 'node:6540:cc88d101d031', 'vllm:b@http://127.0.0.1:18000', 'server', 'unknown', 'server', '{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}');
INSERT INTO public.placements VALUES (2, 'node:6576:8e0ec1b92b5b', 'vllm:a@http://127.0.0.1:18000', 'server', 'unknown', 'server', '{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}');
INSERT INTO public.placements VALUES (3, 'node:6596:c9edffde3e37', 'vllm:a@http://127.0.0.1:18000', 'server', 'unknown', 'server', '{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}');
INSERT INTO public.placements VALUES (3, 'node:6596:c9edffde3e37', 'vllm:b@http://127.0.0.1:18000', 'server', 'unknown', 'server', '{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}');
INSERT INTO public.placements VALUES (4, 'node:6621:6edb3d62092d', 'vllm:a@http://127.0.0.1:18000', 'server', 'unknown', 'server', '{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}');
INSERT INTO public.placements VALUES (5, 'node:6635:c4f524125578', 'vllm:a@http://127.0.0.1:18000', 'server', 'unknown', 'server', '{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}');
INSERT INTO public.placements VALUES (7, 'node:6656:993f46d86477', 'vllm:a@http://127.0.0.1:18000', 'server', 'unknown', 'server', '{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}');
INSERT INTO public.placements VALUES (9, 'node:6674:12cc82b4bee2', 'vllm:a@http://127.0.0.1:18000', 'server', 'unknown', 'server', '{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}');
INSERT INTO public.placements VALUES (9, 'node:6674:12cc82b4bee2', 'vllm:b@http://127.0.0.1:18000', 'server', 'unknown', 'server', '{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}');
INSERT INTO public.quotas VALUES (1, 1, 1, 2, 1, 'vllm:a@http://127.0.0.1:18000');
INSERT INTO public.quotas VALUES (1, 1, 1, 2, 2, 'vllm:b@http://127.0.0.1:18000');
INSERT INTO public.quotas VALUES (1, 2, 0, 0, 0, 'vllm:a@http://127.0.0.1:18000');
INSERT INTO public.quotas VALUES (1, 2, 2, 4, 2, 'vllm:b@http://127.0.0.1:18000');
INSERT INTO public.quotas VALUES (2, 1, 1, 2, 2, 'vllm:a@http://127.0.0.1:18000');
INSERT INTO public.quotas VALUES (2, 1, 1, 2, 2, 'vllm:b@http://127.0.0.1:18000');
INSERT INTO public.quotas VALUES (2, 2, 1, 2, 2, 'vllm:a@http://127.0.0.1:18000');
INSERT INTO public.quotas VALUES (2, 2, 1, 2, 1, 'vllm:b@http://127.0.0.1:18000');
INSERT INTO public.results VALUES (1, '1', 'correct', false, 208, 258, 208, 1168, 0, 0, 0, 0.21785688900126843, 'Step 1: We get 1.
Step 2: The final answer is 1.<|end|>', NULL, 0);
INSERT INTO public.results VALUES (2, '1', 'wrong', false, 208, 258, 206, 1150, 0, 0, 0, 0.24649827599932905, 'Step 1: We get 0.
Step 2: The final answer is 1.<|end|>', NULL, 0);
INSERT INTO public.results VALUES (3, '1', 'correct', false, 144, 0, 99, 231, 144, 0, 0, 0.017917397997734952, 'Step 1: We get 2.
Step 2: The final answer is 1.<|end|>', NULL, 0);
INSERT INTO public.results VALUES (4, '0', 'wrong', false, 144, 0, 100, 228, 144, 0, 0, 0.017505544998130063, 'Step 1: We get 2.
Step 2: The final answer is 0.<|end|>', NULL, 0);
INSERT INTO public.results VALUES (5, '1', 'correct', false, 82, 66, 216, 581, 144, 3, 213, 0.06097797099391755, 'Step 1: We get 2.
Step 2: The final answer is 1.', NULL, 0);
INSERT INTO public.results VALUES (6, '0', 'wrong', false, 189, 0, 158, 972, 0, 0, 0, 0.033862735001093824, 'Step 1: We get 1.
Step 2: The final answer is 0.<|end|>', NULL, 0);
INSERT INTO public.results VALUES (7, '1', 'correct', false, 96, 0, 99, 154, 192, 0, 0, 0.010791525999593432, 'Step 1: We get 2.
Step 2: The final answer is 1.<|end|>', NULL, 0);
INSERT INTO public.results VALUES (9, '0', 'wrong', false, 36, 0, 23, 0, 36, 3, 0, 0, 'Step 1: We get 2.
Step 2: The final answer is 0.<|end|>', NULL, 0);
INSERT INTO public.results VALUES (8, '1', 'correct', false, 36, 0, 22, 0, 36, 3, 0, 0, 'Step 1: We get 2.
Step 2: The final answer is 1.<|end|>', NULL, 0);
INSERT INTO public.results VALUES (11, '0', 'wrong', false, 48, 0, 65, 76, 0, 0, 0, 0.010648508001395385, 'Step 1: We get 2.
Step 2: The final answer is 0.<|end|>', NULL, 0);
INSERT INTO public.results VALUES (10, '1', 'correct', false, 48, 0, 66, 77, 0, 0, 0, 0.0095615899990662, 'Step 1: We get 2.
Step 2: The final answer is 1.<|end|>', NULL, 0);
INSERT INTO public.run_models VALUES (1, 0, 'vllm:a@http://127.0.0.1:18000', 'served:a', 'generator');
INSERT INTO public.run_models VALUES (1, 1, 'vllm:b@http://127.0.0.1:18000', 'served:b', 'generator');
INSERT INTO public.run_models VALUES (2, 0, 'vllm:a@http://127.0.0.1:18000', 'served:a', 'generator');
INSERT INTO public.run_models VALUES (3, 0, 'vllm:a@http://127.0.0.1:18000', 'served:a', 'generator');
INSERT INTO public.run_models VALUES (3, 1, 'vllm:b@http://127.0.0.1:18000', 'served:b', 'judge');
INSERT INTO public.run_models VALUES (4, 0, 'vllm:a@http://127.0.0.1:18000', 'served:a', 'generator');
INSERT INTO public.run_models VALUES (5, 0, 'vllm:a@http://127.0.0.1:18000', 'served:a', 'generator');
INSERT INTO public.run_models VALUES (6, 0, 'vllm:a@http://127.0.0.1:18000', 'served:a', 'tokenizer');
INSERT INTO public.run_models VALUES (7, 0, 'vllm:a@http://127.0.0.1:18000', 'served:a', 'generator');
INSERT INTO public.run_models VALUES (8, 0, 'vllm:a@http://127.0.0.1:18000', 'served:a', 'generator');
INSERT INTO public.run_models VALUES (9, 0, 'vllm:a@http://127.0.0.1:18000', 'served:a', 'generator');
INSERT INTO public.run_models VALUES (9, 1, 'vllm:b@http://127.0.0.1:18000', 'served:b', 'generator');
INSERT INTO public.runs VALUES (1, 'search', 'cbs', 'Question: {question}
Answer:
', 'p.csv', '3dffe667e60f429fbd37cab175f94bd27f4accb60e80e27f26531e47242a5442', '0651cfb7d803886a88e2e123c16ba1ff20d9db62117b00617aac6d5054e69fdd', 'cobeam.73fbd55e1e345863', '{"prompt": "p.txt", "max_tokens": 512, "problem_tokens": null, "problem_seconds": null, "temperature": 0.6, "top_p": 0.9, "max_steps": 12, "max_step_tokens": 128, "beam_width": 2, "candidates_per_round": 4, "quota_temperature": 0.1, "fixed_quotas": false, "generators": "all", "scorers": "all"}', '{}', '{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}', 0, 0, NULL, NULL, NULL, 'tokens', false, '2027-01-02 12:08:06.33722+00', 2);
INSERT INTO public.runs VALUES (2, 'votes', 'self-consistency', 'Question: {question}
Answer:
', 'p.csv', '3dffe667e60f429fbd37cab175f94bd27f4accb60e80e27f26531e47242a5442', '0651cfb7d803886a88e2e123c16ba1ff20d9db62117b00617aac6d5054e69fdd', 'cobeam.a1dc02aae7b6dd4c', '{"prompt": "p.txt", "max_tokens": 512, "problem_tokens": null, "problem_seconds": null, "temperature": 0.6, "top_p": 0.9, "chat": false, "traces": 3, "confidence_top_k": 20}', '{}', '{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}', 0, 0, NULL, NULL, NULL, 'tokens', false, '2027-01-02 12:08:10.092557+00', 2);
INSERT INTO public.runs VALUES (3, 'pruned', 'prune', 'Question: {question}
Answer:
', 'p.csv', '3dffe667e60f429fbd37cab175f94bd27f4accb60e80e27f26531e47242a5442', '6ea87b0b107fceff0b45ca67a38770836bb7458512906231e0deb6f37c18ff04', 'cobeam.73fbd55e1e345863', '{"prompt": "p.txt", "max_tokens": 512, "problem_tokens": null, "problem_seconds": null, "temperature": 0.6, "top_p": 0.9, "chat": false, "traces": 3, "pause_by": "tokens", "pause_tokens": 17, "pause_words": 25, "reasoning_words": "wait,thus,since,therefore,hence,because,so,but,however,alternatively,hmm,maybe,perhaps,actually", "judge": "vllm:b@http://127.0.0.1:18000", "gate": "sketch", "suffix": "paused", "finish_traces": 1, "fallback_traces": 1, "comparisons": 10, "gated_comparisons": 3, "join_threshold": 0.5, "max_clusters": 32, "bands": 8, "representatives": 5, "suffix_words": 30, "gram_sizes": "3,5,7", "judge_threshold": 0.5, "judge_template": "j.txt", "same_label": "identical", "different_label": "not identical", "probe_cue": "", "probe_tokens": 20}', '{"judge_template": "User: {first}{second}\nAnswer:\n"}', '{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}', 0, 0, NULL, NULL, NULL, 'tokens', false, '2027-01-02 12:08:14.708495+00', 1);
INSERT INTO public.runs VALUES (4, 'panel', 'panel', 'Question: {question}
Answer:
', 'p.csv', '3dffe667e60f429fbd37cab175f94bd27f4accb60e80e27f26531e47242a5442', '6ea87b0b107fceff0b45ca67a38770836bb7458512906231e0deb6f37c18ff04', 'cobeam.a1dc02aae7b6dd4c', '{"prompt": "p.txt", "max_tokens": 512, "problem_tokens": null, "problem_seconds": null, "temperature": 0.6, "top_p": 0.9, "max_steps": 12, "max_step_tokens": 128, "candidates_per_round": 3, "critic": "", "max_critique_tokens": 96, "critique_prompt": "c.txt", "choice_prompt": "k.txt"}', '{"critique_prompt": "{question}{solution}{step}\n", "choice_prompt": "{question}{solution}{candidates}\n"}', '{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}', 0, 0, NULL, NULL, NULL, 'tokens', false, '2027-01-02 12:08:18.326249+00', 1);
INSERT INTO public.runs VALUES (5, 'weighed', 'auto', 'Question: {question}
Answer:
', 'p.csv', '3dffe667e60f429fbd37cab175f94bd27f4accb60e80e27f26531e47242a5442', '6ea87b0b107fceff0b45ca67a38770836bb7458512906231e0deb6f37c18ff04', 'cobeam.a1dc02aae7b6dd4c', '{"prompt": "p.txt", "max_tokens": 512, "problem_tokens": null, "problem_seconds": null, "temperature": 0.6, "top_p": 0.9, "chat": false, "traces": 4, "lead": 0.75, "sharpness": 2.0, "flaw_weight": 0.15, "trust": "even"}', '{}', '{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}', 0, 0, NULL, NULL, NULL, 'tokens', false, '2027-01-02 12:08:21.821201+00', 1);
INSERT INTO public.runs VALUES (6, 'replay', 'prune', 'Question: {question}
Answer:
', 'p.csv', '3dffe667e60f429fbd37cab175f94bd27f4accb60e80e27f26531e47242a5442', '0651cfb7d803886a88e2e123c16ba1ff20d9db62117b00617aac6d5054e69fdd', 'cobeam.6a7165bcdd0fc3da', '{"prompt": "p.txt", "max_tokens": 512, "problem_tokens": null, "problem_seconds": null, "temperature": 0.6, "top_p": 0.9, "chat": false, "traces": 3, "pause_by": "tokens", "pause_tokens": 20, "pause_words": 25, "reasoning_words": "wait,thus,since,therefore,hence,because,so,but,however,alternatively,hmm,maybe,perhaps,actually", "judge": "oracle", "gate": "sketch", "suffix": "paused", "finish_traces": 1, "fallback_traces": 1, "comparisons": 10, "gated_comparisons": 3, "join_threshold": 0.5, "max_clusters": 32, "bands": 8, "representatives": 5, "suffix_words": 30, "gram_sizes": "3,5,7", "judge_threshold": 0.5, "judge_template": "judge", "same_label": "identical", "different_label": "not identical", "probe_cue": "", "probe_tokens": 20}', '{}', '{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}', 0, 0, NULL, NULL, 2, 'words', true, '2027-01-02 12:08:25.244343+00', 2);
INSERT INTO public.runs VALUES (7, 'grid/p/greedy/127.0.0.1:18000/seed0', 'greedy', 'Question: {question}
Answer:
', 'p.csv', '3dffe667e60f429fbd37cab175f94bd27f4accb60e80e27f26531e47242a5442', '0651cfb7d803886a88e2e123c16ba1ff20d9db62117b00617aac6d5054e69fdd', 'cobeam.a1dc02aae7b6dd4c', '{"prompt": "p.txt", "max_tokens": 512, "problem_tokens": null, "problem_seconds": null, "chat": false}', '{}', '{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}', 0, 0, NULL, NULL, NULL, 'tokens', false, '2027-01-02 12:08:28.732669+00', 2);
INSERT INTO public.runs VALUES (8, 'waiting', 'self-consistency', 'Question: {question}
Answer:
', 'p.csv', '3dffe667e60f429fbd37cab175f94bd27f4accb60e80e27f26531e47242a5442', '0651cfb7d803886a88e2e123c16ba1ff20d9db62117b00617aac6d5054e69fdd', 'cobeam.a1dc02aae7b6dd4c', '{"prompt": "p.txt", "max_tokens": 512, "problem_tokens": null, "problem_seconds": null, "temperature": 0.6, "top_p": 0.9, "chat": false, "traces": 3, "confidence_top_k": 20}', '{}', '{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}', 0, 0, NULL, NULL, NULL, 'tokens', false, '2027-01-02 12:08:32.431971+00', 2);
INSERT INTO public.runs VALUES (9, 'killed', 'cbs', 'Question: {question}
Answer:
', 'p.csv', '3dffe667e60f429fbd37cab175f94bd27f4accb60e80e27f26531e47242a5442', '0651cfb7d803886a88e2e123c16ba1ff20d9db62117b00617aac6d5054e69fdd', 'cobeam.73fbd55e1e345863', '{"prompt": "p.txt", "max_tokens": 512, "problem_tokens": null, "problem_seconds": null, "temperature": 0.6, "top_p": 0.9, "max_steps": 12, "max_step_tokens": 128, "beam_width": 2, "candidates_per_round": 4, "quota_temperature": 0.1, "fixed_quotas": false, "generators": "all", "scorers": "all"}', '{}', '{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}', 0, 0, NULL, NULL, NULL, 'tokens', false, '2027-01-02 12:08:33.677667+00', 2);
INSERT INTO public.traces VALUES (3, 0, 48, true, false, true, 0, NULL, NULL, 1, NULL, NULL, NULL, '1', '1', NULL, NULL, NULL, NULL, 'vllm:a@http://127.0.0.1:18000', 'Step 1: We get 2.
Step 2: The final answer is 1.<|end|>', '\x000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841', NULL, true, NULL, NULL);
INSERT INTO public.traces VALUES (3, 1, 48, true, false, true, 0, NULL, NULL, 1, NULL, NULL, NULL, '1', '1', NULL, NULL, NULL, NULL, 'vllm:a@http://127.0.0.1:18000', 'Step 1: We get 1.
Step 2: The final answer is 1.<|end|>', '\x000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841', NULL, true, NULL, NULL);
INSERT INTO public.traces VALUES (3, 2, 48, true, false, true, 0, NULL, NULL, 1, NULL, NULL, NULL, '1', '1', NULL, NULL, NULL, NULL, 'vllm:a@http://127.0.0.1:18000', 'Step 1: We get 2.
Step 2: The final answer is 1.<|end|>', '\x000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841', NULL, true, NULL, NULL);
INSERT INTO public.traces VALUES (4, 0, 48, true, false, true, 0, NULL, NULL, 1, NULL, NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, 'vllm:a@http://127.0.0.1:18000', 'Step 1: We get 2.
Step 2: The final answer is 0.<|end|>', '\x000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841', NULL, false, NULL, NULL);
INSERT INTO public.traces VALUES (4, 1, 48, true, false, true, 0, NULL, NULL, 1, NULL, NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, 'vllm:a@http://127.0.0.1:18000', 'Step 1: We get 1.
Step 2: The final answer is 0.<|end|>', '\x000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841', NULL, false, NULL, NULL);
INSERT INTO public.traces VALUES (4, 2, 48, true, false, true, 1, NULL, NULL, 1, NULL, NULL, NULL, '1', '1', NULL, NULL, NULL, NULL, 'vllm:a@http://127.0.0.1:18000', 'Step 1: We get 2.
Step 2: The final answer is 1.<|end|>', '\x000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841', NULL, false, NULL, NULL);
INSERT INTO public.traces VALUES (5, 0, 48, true, false, true, 0, 17, 0, 1, NULL, false, NULL, '1', '1', 'dfa5a879c272b006', '', NULL, NULL, 'vllm:a@http://127.0.0.1:18000', 'Step 1: We get 2.
Step 2: The final answer is 1.', NULL, NULL, true, true, NULL);
INSERT INTO public.traces VALUES (5, 1, 17, false, true, false, NULL, 17, 0, NULL, true, false, NULL, NULL, NULL, 'd6df284b8312b442', '0', NULL, NULL, 'vllm:a@http://127.0.0.1:18000', 'Step 1: We get 1.', NULL, NULL, NULL, true, NULL);
INSERT INTO public.traces VALUES (5, 2, 17, false, true, false, NULL, 17, 0, NULL, false, false, NULL, NULL, NULL, 'dfa5a879c272b006', '0', NULL, NULL, 'vllm:a@http://127.0.0.1:18000', 'Step 1: We get 2.', NULL, NULL, NULL, true, NULL);
INSERT INTO public.traces VALUES (7, 0, 48, true, false, true, 0, NULL, NULL, 1, NULL, NULL, NULL, '1', '1', NULL, NULL, NULL, NULL, 'vllm:a@http://127.0.0.1:18000', 'Step 1: We get 2.
Step 2: The final answer is 1.<|end|>', '\x000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841', 9.5, true, NULL, NULL);
INSERT INTO public.traces VALUES (7, 1, 48, true, false, true, 0, NULL, NULL, 1, NULL, NULL, NULL, '1', '1', NULL, NULL, NULL, NULL, 'vllm:a@http://127.0.0.1:18000', 'Step 1: We get 1.
Step 2: The final answer is 1.<|end|>', '\x000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841', 9.5, true, NULL, NULL);
INSERT INTO public.traces VALUES (9, 0, 12, true, false, true, 0, 55, 0, 1, NULL, false, NULL, '0', '0', 'd5c5e928d322b200', '', NULL, NULL, 'vllm:a@http://127.0.0.1:18000', 'Step 1: We get 2.
Step 2: The final answer is 0.<|end|>', '\x000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841', NULL, false, false, NULL);
INSERT INTO public.traces VALUES (9, 1, 12, true, false, true, 0, 55, 0, 1, false, false, NULL, '0', '0', 'd5ae6927f3a2b600', '0', NULL, NULL, 'vllm:a@http://127.0.0.1:18000', 'Step 1: We get 1.
Step 2: The final answer is 0.<|end|>', '\x000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841', NULL, false, false, NULL);
INSERT INTO public.traces VALUES (9, 2, 12, true, false, true, 1, 55, 1, NULL, false, false, NULL, '1', '1', 'f5c5f9281322b200', '0', NULL, NULL, 'vllm:a@http://127.0.0.1:18000', 'Step 1: We get 2.
Step 2: The final answer is 1.<|end|>', '\x000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841', NULL, false, false, NULL);
INSERT INTO public.traces VALUES (8, 0, 12, true, false, true, 0, 55, 0, 1, NULL, false, NULL, '1', '1', 'f5c5f9281322b200', '', NULL, NULL, 'vllm:a@http://127.0.0.1:18000', 'Step 1: We get 2.
Step 2: The final answer is 1.<|end|>', '\x000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841', NULL, true, false, NULL);
INSERT INTO public.traces VALUES (8, 1, 12, true, false, true, 0, 55, 0, 1, false, false, NULL, '1', '1', 'f4c6792e33a2b600', '0', NULL, NULL, 'vllm:a@http://127.0.0.1:18000', 'Step 1: We get 1.
Step 2: The final answer is 1.<|end|>', '\x000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841', NULL, true, false, NULL);
INSERT INTO public.traces VALUES (8, 2, 12, true, false, true, 0, 55, 0, 1, false, false, NULL, '1', '1', 'f5c5f9281322b200', '0', NULL, NULL, 'vllm:a@http://127.0.0.1:18000', 'Step 1: We get 2.
Step 2: The final answer is 1.<|end|>', '\x000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841', NULL, true, false, NULL);
INSERT INTO public.traces VALUES (11, 0, 48, true, false, true, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '0', '0', NULL, NULL, NULL, NULL, 'vllm:a@http://127.0.0.1:18000', 'Step 1: We get 2.
Step 2: The final answer is 0.<|end|>', NULL, NULL, false, NULL, NULL);
INSERT INTO public.traces VALUES (10, 0, 48, true, false, true, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '1', '1', NULL, NULL, NULL, NULL, 'vllm:a@http://127.0.0.1:18000', 'Step 1: We get 2.
Step 2: The final answer is 1.<|end|>', NULL, NULL, true, NULL, NULL);
INSERT INTO public.workers VALUES ('node:6674:12cc82b4bee2', 1798891715.699156, 'cobeam.73fbd55e1e345863', '[]', '["vllm:a@http://127.0.0.1:18000", "vllm:b@http://127.0.0.1:18000"]', '{}', '[9]');
SELECT pg_catalog.setval('public.candidates_id_seq', 15, true);
SELECT pg_catalog.setval('public.jobs_id_seq', 15, true);
SELECT pg_catalog.setval('public.journal_id_seq', 2, true);
SELECT pg_catalog.setval('public.runs_id_seq', 9, true);
ALTER TABLE ONLY public.cobeam_version
    ADD CONSTRAINT cobeam_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.candidates
    ADD CONSTRAINT pk_candidates PRIMARY KEY (id);
ALTER TABLE ONLY public.cells
    ADD CONSTRAINT pk_cells PRIMARY KEY (run_id);
ALTER TABLE ONLY public.earlier_verdicts
    ADD CONSTRAINT pk_earlier_verdicts PRIMARY KEY (job_id, grading);
ALTER TABLE ONLY public.exchanges
    ADD CONSTRAINT pk_exchanges PRIMARY KEY (job_id, number);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT pk_jobs PRIMARY KEY (id);
ALTER TABLE ONLY public.journal
    ADD CONSTRAINT pk_journal PRIMARY KEY (id);
ALTER TABLE ONLY public.judgements
    ADD CONSTRAINT pk_judgements PRIMARY KEY (job_id, trace_index, other_index);
ALTER TABLE ONLY public.perplexities
    ADD CONSTRAINT pk_perplexities PRIMARY KEY (job_id, candidate_number, model);
ALTER TABLE ONLY public.placements
    ADD CONSTRAINT pk_placements PRIMARY KEY (run_id, worker, model);
ALTER TABLE ONLY public.quotas
    ADD CONSTRAINT pk_quotas PRIMARY KEY (job_id, round, model);
ALTER TABLE ONLY public.results
    ADD CONSTRAINT pk_results PRIMARY KEY (job_id);
ALTER TABLE ONLY public.run_models
    ADD CONSTRAINT pk_run_models PRIMARY KEY (run_id, "position");
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT pk_runs PRIMARY KEY (id);
ALTER TABLE ONLY public.traces
    ADD CONSTRAINT pk_traces PRIMARY KEY (job_id, trace_index);
ALTER TABLE ONLY public.workers
    ADD CONSTRAINT pk_workers PRIMARY KEY (name);
ALTER TABLE ONLY public.candidates
    ADD CONSTRAINT uq_candidates_job_id_number UNIQUE (job_id, number);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT uq_jobs_run_id_problem_id UNIQUE (run_id, problem_id);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT uq_runs_name UNIQUE (name);
CREATE INDEX ix_jobs_state_run_id_id ON public.jobs USING btree (state, run_id, id);
CREATE INDEX ix_journal_job_id ON public.journal USING btree (job_id);
ALTER TABLE ONLY public.candidates
    ADD CONSTRAINT fk_candidates_job_id FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.cells
    ADD CONSTRAINT fk_cells_run_id FOREIGN KEY (run_id) REFERENCES public.runs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.earlier_verdicts
    ADD CONSTRAINT fk_earlier_verdicts_job_id FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.exchanges
    ADD CONSTRAINT fk_exchanges_job_id FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT fk_jobs_run_id FOREIGN KEY (run_id) REFERENCES public.runs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.journal
    ADD CONSTRAINT fk_journal_job_id FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.judgements
    ADD CONSTRAINT fk_judgements_job_id FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.perplexities
    ADD CONSTRAINT fk_perplexities_job_id FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.placements
    ADD CONSTRAINT fk_placements_run_id FOREIGN KEY (run_id) REFERENCES public.runs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.quotas
    ADD CONSTRAINT fk_quotas_job_id FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.results
    ADD CONSTRAINT fk_results_job_id FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.run_models
    ADD CONSTRAINT fk_run_models_run_id FOREIGN KEY (run_id) REFERENCES public.runs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT fk_runs_source_id FOREIGN KEY (source_id) REFERENCES public.runs(id);
ALTER TABLE ONLY public.traces
    ADD CONSTRAINT fk_traces_job_id FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
