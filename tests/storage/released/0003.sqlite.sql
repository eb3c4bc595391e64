BEGIN TRANSACTION;
CREATE TABLE candidates (
	id INTEGER NOT NULL, 
	job_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	round INTEGER NOT NULL, 
	samples INTEGER NOT NULL, 
	parent_number INTEGER, 
	kept_until INTEGER, 
	step_score DOUBLE NOT NULL, 
	path_score DOUBLE NOT NULL, 
	finished BOOLEAN NOT NULL, 
	chosen BOOLEAN NOT NULL, 
	repetition TEXT, 
	authors TEXT NOT NULL, 
	text TEXT NOT NULL, visits INTEGER, value DOUBLE, 
	CONSTRAINT pk_candidates PRIMARY KEY (id), 
	CONSTRAINT fk_candidates_job_id FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE, 
	CONSTRAINT uq_candidates_job_id_number UNIQUE (job_id, number)
);
INSERT INTO "candidates" VALUES(1,1,0,1,3,NULL,1,-2.8536324439680145204e+00,-2.8536324439680145204e+00,0,1,NULL,'vllm:a@http://127.0.0.1:18000,vllm:b@http://127.0.0.1:18000','Step 1: We get 1.
',NULL,NULL);
INSERT INTO "candidates" VALUES(2,1,1,1,1,NULL,1,-2.78494030438721074105e+00,-2.78494030438721074105e+00,0,0,NULL,'vllm:b@http://127.0.0.1:18000','Step 1: We get 2.
',NULL,NULL);
INSERT INTO "candidates" VALUES(3,1,2,2,2,1,2,-2.45902487180237,-2.62198258809479067821e+00,1,0,NULL,'vllm:b@http://127.0.0.1:18000','Step 2: The final answer is 0.<|end|>',NULL,NULL);
INSERT INTO "candidates" VALUES(4,1,3,2,1,0,2,-2.37467713130178470493e+00,-2.61415478763489961266e+00,1,1,NULL,'vllm:b@http://127.0.0.1:18000','Step 2: The final answer is 1.<|end|>',NULL,NULL);
INSERT INTO "candidates" VALUES(5,1,4,2,1,0,NULL,-2.41640526753376239099e+00,-2.6350188557508884557e+00,1,0,NULL,'vllm:b@http://127.0.0.1:18000','Step 2: The final answer is 0.<|end|>',NULL,NULL);
INSERT INTO "candidates" VALUES(6,2,0,1,2,NULL,1,-2.8536324439680145204e+00,-2.8536324439680145204e+00,0,0,NULL,'vllm:a@http://127.0.0.1:18000,vllm:b@http://127.0.0.1:18000','Step 1: We get 1.
',NULL,NULL);
INSERT INTO "candidates" VALUES(7,2,1,1,2,NULL,1,-2.73849727413184496072e+00,-2.73849727413184496072e+00,0,1,NULL,'vllm:a@http://127.0.0.1:18000,vllm:b@http://127.0.0.1:18000','Step 1: We get 0.
',NULL,NULL);
INSERT INTO "candidates" VALUES(8,2,2,2,2,1,2,-2.41886958037758237338e+00,-2.57868342725471366705e+00,1,1,NULL,'vllm:a@http://127.0.0.1:18000,vllm:b@http://127.0.0.1:18000','Step 2: The final answer is 1.<|end|>',NULL,NULL);
INSERT INTO "candidates" VALUES(9,2,3,2,1,0,2,-2.37467713130178470493e+00,-2.61415478763489961266e+00,1,0,NULL,'vllm:a@http://127.0.0.1:18000','Step 2: The final answer is 1.<|end|>',NULL,NULL);
INSERT INTO "candidates" VALUES(10,2,4,2,1,0,NULL,-2.40665912826819372583e+00,-2.63014578611810412311e+00,1,0,NULL,'vllm:b@http://127.0.0.1:18000','Step 2: The final answer is 2.<|end|>',NULL,NULL);
INSERT INTO "candidates" VALUES(11,6,0,1,1,NULL,1,0.0,0.0,0,1,NULL,'vllm:a@http://127.0.0.1:18000','Step 1: We get 1.
',NULL,NULL);
INSERT INTO "candidates" VALUES(12,6,1,1,1,NULL,NULL,0.0,0.0,0,0,NULL,'vllm:a@http://127.0.0.1:18000','Step 1: We get 2.
',NULL,NULL);
INSERT INTO "candidates" VALUES(13,6,2,1,1,NULL,NULL,0.0,0.0,0,0,NULL,'vllm:a@http://127.0.0.1:18000','Step 1: We get 0.
',NULL,NULL);
INSERT INTO "candidates" VALUES(14,6,3,2,1,0,2,0.0,0.0,1,1,NULL,'vllm:a@http://127.0.0.1:18000','Step 2: The final answer is 0.<|end|>',NULL,NULL);
INSERT INTO "candidates" VALUES(15,6,4,2,2,0,NULL,0.0,0.0,1,0,NULL,'vllm:a@http://127.0.0.1:18000','Step 2: The final answer is 2.<|end|>',NULL,NULL);
CREATE TABLE cells (
	run_id INTEGER NOT NULL, 
	experiment TEXT NOT NULL, 
	arm TEXT NOT NULL, 
	dataset TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	CONSTRAINT pk_cells PRIMARY KEY (run_id), 
	CONSTRAINT fk_cells_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "cells" VALUES(7,'grid','greedy 127.0.0.1:18000','p',0);
CREATE TABLE cobeam_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT cobeam_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "cobeam_version" VALUES('0003');
CREATE TABLE earlier_verdicts (
	job_id INTEGER NOT NULL, 
	grading INTEGER NOT NULL, 
	answer TEXT, 
	verdict TEXT NOT NULL, 
	replaced_at DOUBLE NOT NULL, 
	CONSTRAINT pk_earlier_verdicts PRIMARY KEY (job_id, grading), 
	CONSTRAINT fk_earlier_verdicts_job_id FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "earlier_verdicts" VALUES(3,1,'1','correct',1.79889166229799532894e+09);
INSERT INTO "earlier_verdicts" VALUES(4,1,'0','wrong',1.79889166229799532894e+09);
CREATE TABLE exchanges (
	job_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	round INTEGER NOT NULL, 
	role TEXT NOT NULL, 
	model TEXT NOT NULL, 
	request TEXT NOT NULL, 
	reply TEXT NOT NULL, 
	CONSTRAINT pk_exchanges PRIMARY KEY (job_id, number), 
	CONSTRAINT fk_exchanges_job_id FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "exchanges" VALUES(6,0,1,'critique','vllm:a@http://127.0.0.1:18000','Step 1: We get 1.','nswer is 2.<|end|>');
INSERT INTO "exchanges" VALUES(6,1,1,'critique','vllm:a@http://127.0.0.1:18000','Step 1: We get 2.','nswer is 1.<|end|>');
INSERT INTO "exchanges" VALUES(6,2,1,'critique','vllm:a@http://127.0.0.1:18000','Step 1: We get 0.','nswer is 2.<|end|>');
INSERT INTO "exchanges" VALUES(6,3,1,'choice','vllm:a@http://127.0.0.1:18000','Candidate 1: Step 1: We get 1.
Critique: nswer is 2.<|end|>
Candidate 2: Step 1: We get 2.
Critique: nswer is 1.<|end|>
Candidate 3: Step 1: We get 0.
Critique: nswer is 2.<|end|>','<|end|>');
INSERT INTO "exchanges" VALUES(6,4,2,'critique','vllm:a@http://127.0.0.1:18000','Step 2: The final answer is 0.<|end|>','<|end|>');
INSERT INTO "exchanges" VALUES(6,5,2,'critique','vllm:a@http://127.0.0.1:18000','Step 2: The final answer is 2.<|end|>','<|end|>');
INSERT INTO "exchanges" VALUES(6,6,2,'choice','vllm:a@http://127.0.0.1:18000','Candidate 1: Step 2: The final answer is 0.<|end|>
Critique: <|end|>
Candidate 2: Step 2: The final answer is 2.<|end|>
Critique: <|end|>','<|end|>');
CREATE TABLE jobs (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	run_id INTEGER NOT NULL, 
	problem_id TEXT NOT NULL, 
	state TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	attempt INTEGER NOT NULL, 
	errors INTEGER NOT NULL, 
	lost_leases INTEGER NOT NULL, 
	lease_until DOUBLE, 
	started_at DOUBLE, 
	ended_at DOUBLE, 
	worker TEXT, 
	error TEXT, 
	gold TEXT, 
	question TEXT NOT NULL, 
	choices JSON NOT NULL, alone BOOLEAN DEFAULT 0 NOT NULL, crashes INTEGER DEFAULT '0' NOT NULL, 
	CONSTRAINT fk_jobs_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE, 
	CONSTRAINT uq_jobs_run_id_problem_id UNIQUE (run_id, problem_id)
);
INSERT INTO "jobs" VALUES(1,1,'0','done','number',1,0,0,1.79889168555101919169e+09,1.79889165555101919174e+09,1.79889165568998456003e+09,'node:6364:86b61e8c364c',NULL,'1','How many?','[]',0,0);
INSERT INTO "jobs" VALUES(2,1,'1','done','number',1,0,0,1.79889168557298660278e+09,1.79889165557298660283e+09,1.79889165569899678234e+09,'node:6364:86b61e8c364c',NULL,'2','And now?','[]',0,0);
INSERT INTO "jobs" VALUES(3,2,'0','done','number',1,0,0,1.79889168911901450162e+09,1.79889165911901450153e+09,1.79889165915200567244e+09,'node:6400:61fe79f77626',NULL,'1','How many?','[]',0,0);
INSERT INTO "jobs" VALUES(4,2,'1','done','number',1,0,0,1.79889168913100385661e+09,1.7988916591310038567e+09,1.7988916591580004692e+09,'node:6400:61fe79f77626',NULL,'2','And now?','[]',0,0);
INSERT INTO "jobs" VALUES(5,3,'0','done','number',1,0,0,1.79889169358199572565e+09,1.79889166358199572562e+09,1.79889166364701247216e+09,'node:6417:26a490c4e5dd',NULL,'1','How many?','[]',0,0);
INSERT INTO "jobs" VALUES(6,4,'0','done','number',1,0,0,1.79889169703098106387e+09,1.79889166703098106383e+09,1.79889166708899736401e+09,'node:6441:e4b55340385a',NULL,'1','How many?','[]',0,0);
INSERT INTO "jobs" VALUES(7,5,'0','done','number',1,0,0,1.79889170045301055901e+09,1.7988916704530105591e+09,1.79889167047300624845e+09,'node:6454:bc870b3ea9fd',NULL,'1','How many?','[]',0,0);
INSERT INTO "jobs" VALUES(8,6,'0','done','number',1,0,0,1.79889170389499545099e+09,1.798891673894995451e+09,1.79889167390501356121e+09,'node:6466:1d2de083d5fb',NULL,'1','How many?','[]',0,0);
INSERT INTO "jobs" VALUES(9,6,'1','done','number',1,0,0,1.79889170391599702834e+09,1.7988916739159970283e+09,1.79889167392199182506e+09,'node:6466:1d2de083d5fb',NULL,'2','And now?','[]',0,0);
INSERT INTO "jobs" VALUES(10,7,'0','done','number',1,0,0,1.79889170739700818063e+09,1.79889167739700818059e+09,1.79889167742098712919e+09,'node:6472:424a2fd97a9f',NULL,'1','How many?','[]',0,0);
INSERT INTO "jobs" VALUES(11,7,'1','done','number',1,0,0,1.7988917073999855518e+09,1.79889167739998555185e+09,1.79889167742698192599e+09,'node:6472:424a2fd97a9f',NULL,'2','And now?','[]',0,0);
INSERT INTO "jobs" VALUES(12,8,'0','waiting','number',0,0,0,NULL,NULL,NULL,NULL,NULL,'1','How many?','[]',0,0);
INSERT INTO "jobs" VALUES(13,8,'1','waiting','number',0,0,0,NULL,NULL,NULL,NULL,NULL,'2','And now?','[]',0,0);
INSERT INTO "jobs" VALUES(14,9,'0','running','number',1,0,0,1.79889171398699474336e+09,1.79889168199698328974e+09,NULL,'node:6487:c6b511397364',NULL,'1','How many?','[]',0,0);
INSERT INTO "jobs" VALUES(15,9,'1','running','number',1,0,0,1.79889171398699474336e+09,1.79889168200000071524e+09,NULL,'node:6487:c6b511397364',NULL,'2','And now?','[]',0,0);
CREATE TABLE journal (
	id INTEGER NOT NULL, 
	job_id INTEGER NOT NULL, 
	entries TEXT NOT NULL, 
	CONSTRAINT pk_journal PRIMARY KEY (id), 
	CONSTRAINT fk_journal_job_id FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "journal" VALUES(1,15,'[["6a8bfd1e288903154f9624636a930e12",0,[83,116,101,112,32,49,58,32,87,101,32,103,101,116,32,49,46,10,83,116,101,112],[],"Step 1: We get 1.\nStep","stop"],["a8b1b50ea9ffd534c35bb9068c93dd3c",0,[83,116,101,112,32,49,58,32,87,101,32,103,101,116,32,48,46,10,83,116,101,112],[],"Step 1: We get 0.\nStep","stop"],["d1a20bdabb6f8940894e313dc2a3256b",0,[83,116,101,112,32,49,58,32,87,101,32,103,101,116,32,48,46,10,83,116,101,112],[],"Step 1: We get 0.\nStep","stop"],["e6cefce4c979b97d6aaf7ef4d4ffa96e",0,[83,116,101,112,32,49,58,32,87,101,32,103,101,116,32,49,46,10,83,116,101,112],[],"Step 1: We get 1.\nStep","stop"],["941e211fe9cbec7dd7e16edd9f88ede9",[-19.28,-19.339999999999996]],["842b68ea30c4feb840e06c4bf3e84ffb",[-18.46,-16.840000000000003]]]');
INSERT INTO "journal" VALUES(2,14,'[["7d6e50914f7906547aec88099e3c55ca",0,[83,116,101,112,32,49,58,32,87,101,32,103,101,116,32,49,46,10,83,116,101,112],[],"Step 1: We get 1.\nStep","stop"],["d3021e9c691f1d61f5410467aeb4915f",0,[83,116,101,112,32,49,58,32,87,101,32,103,101,116,32,49,46,10,83,116,101,112],[],"Step 1: We get 1.\nStep","stop"],["7660512d75941ad1dda18fccd6279f25",0,[83,116,101,112,32,49,58,32,87,101,32,103,101,116,32,49,46,10,83,116,101,112],[],"Step 1: We get 1.\nStep","stop"],["91921e308a89ce817c9c869f3619e194",0,[83,116,101,112,32,49,58,32,87,101,32,103,101,116,32,50,46,10,83,116,101,112],[],"Step 1: We get 2.\nStep","stop"],["cef7be23fbb5367e45a996248882ed8b",[-19.28,-19.539999999999996]],["0080ee94bea723ea0c95b810c5e46ad4",[-18.46,-17.26]]]');
CREATE TABLE judgements (
	job_id INTEGER NOT NULL, 
	trace_index INTEGER NOT NULL, 
	other_index INTEGER NOT NULL, 
	tokens INTEGER NOT NULL, 
	probability DOUBLE NOT NULL, 
	same BOOLEAN NOT NULL, 
	cut BOOLEAN NOT NULL, 
	CONSTRAINT pk_judgements PRIMARY KEY (job_id, trace_index, other_index), 
	CONSTRAINT fk_judgements_job_id FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "judgements" VALUES(5,1,0,71,8.08454651438532123641e-01,1,0);
INSERT INTO "judgements" VALUES(5,2,1,71,8.08454651438532123641e-01,1,0);
INSERT INTO "judgements" VALUES(5,2,0,71,8.08454651438532123641e-01,1,0);
INSERT INTO "judgements" VALUES(8,1,0,0,1.0,1,0);
INSERT INTO "judgements" VALUES(8,2,1,0,1.0,1,0);
INSERT INTO "judgements" VALUES(8,2,0,0,1.0,1,0);
INSERT INTO "judgements" VALUES(9,1,0,0,1.0,1,0);
INSERT INTO "judgements" VALUES(9,2,1,0,0.0,0,0);
INSERT INTO "judgements" VALUES(9,2,0,0,0.0,0,0);
CREATE TABLE perplexities (
	job_id INTEGER NOT NULL, 
	candidate_number INTEGER NOT NULL, 
	tokens INTEGER NOT NULL, 
	model TEXT NOT NULL, 
	perplexity DOUBLE NOT NULL, 
	authored BOOLEAN NOT NULL, 
	CONSTRAINT pk_perplexities PRIMARY KEY (job_id, candidate_number, model), 
	CONSTRAINT fk_perplexities_job_id FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "perplexities" VALUES(1,0,18,'vllm:a@http://127.0.0.1:18000',2.9186206108162120465e+00,1);
INSERT INTO "perplexities" VALUES(1,0,18,'vllm:b@http://127.0.0.1:18000',2.78864427711981655022e+00,1);
INSERT INTO "perplexities" VALUES(1,1,18,'vllm:a@http://127.0.0.1:18000',2.96108440876038647715e+00,0);
INSERT INTO "perplexities" VALUES(1,1,18,'vllm:b@http://127.0.0.1:18000',2.60879620001403500495e+00,1);
INSERT INTO "perplexities" VALUES(1,2,31,'vllm:a@http://127.0.0.1:18000',2.49154556264435500523e+00,0);
INSERT INTO "perplexities" VALUES(1,2,31,'vllm:b@http://127.0.0.1:18000',2.42650418096038533732e+00,1);
INSERT INTO "perplexities" VALUES(1,3,31,'vllm:a@http://127.0.0.1:18000',2.48031879124904319766e+00,0);
INSERT INTO "perplexities" VALUES(1,3,31,'vllm:b@http://127.0.0.1:18000',2.2690354713545257681e+00,1);
INSERT INTO "perplexities" VALUES(1,4,31,'vllm:a@http://127.0.0.1:18000',2.43277421411947125662e+00,0);
INSERT INTO "perplexities" VALUES(1,4,31,'vllm:b@http://127.0.0.1:18000',2.40003632094805396945e+00,1);
INSERT INTO "perplexities" VALUES(2,0,18,'vllm:a@http://127.0.0.1:18000',2.9186206108162120465e+00,1);
INSERT INTO "perplexities" VALUES(2,0,18,'vllm:b@http://127.0.0.1:18000',2.78864427711981655022e+00,1);
INSERT INTO "perplexities" VALUES(2,1,18,'vllm:a@http://127.0.0.1:18000',2.92836557877574810149e+00,1);
INSERT INTO "perplexities" VALUES(2,1,18,'vllm:b@http://127.0.0.1:18000',2.54862896948794137585e+00,1);
INSERT INTO "perplexities" VALUES(2,2,31,'vllm:a@http://127.0.0.1:18000',2.54516008142321314977e+00,1);
INSERT INTO "perplexities" VALUES(2,2,31,'vllm:b@http://127.0.0.1:18000',2.29257907933195204108e+00,1);
INSERT INTO "perplexities" VALUES(2,3,31,'vllm:a@http://127.0.0.1:18000',2.48031879124904319766e+00,1);
INSERT INTO "perplexities" VALUES(2,3,31,'vllm:b@http://127.0.0.1:18000',2.2690354713545257681e+00,0);
INSERT INTO "perplexities" VALUES(2,4,31,'vllm:a@http://127.0.0.1:18000',2.4516816909258927204e+00,0);
INSERT INTO "perplexities" VALUES(2,4,31,'vllm:b@http://127.0.0.1:18000',2.36163656561049428717e+00,1);
CREATE TABLE placements (
	run_id INTEGER NOT NULL, 
	worker TEXT NOT NULL, 
	model TEXT NOT NULL, 
	device TEXT NOT NULL, 
	dtype TEXT NOT NULL, 
	engine_path TEXT NOT NULL, 
	packages JSON NOT NULL, 
	CONSTRAINT pk_placements PRIMARY KEY (run_id, worker, model), 
	CONSTRAINT fk_placements_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "placements" VALUES(1,'node:6364:86b61e8c364c','vllm:a@http://127.0.0.1:18000','server','unknown','server','{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}');
INSERT INTO "placements" VALUES(1,'node:6364:86b61e8c364c','vllm:b@http://127.0.0.1:18000','server','unknown','server','{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}');
INSERT INTO "placements" VALUES(2,'node:6400:61fe79f77626','vllm:a@http://127.0.0.1:18000','server','unknown','server','{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}');
INSERT INTO "placements" VALUES(3,'node:6417:26a490c4e5dd','vllm:a@http://127.0.0.1:18000','server','unknown','server','{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}');
INSERT INTO "placements" VALUES(3,'node:6417:26a490c4e5dd','vllm:b@http://127.0.0.1:18000','server','unknown','server','{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}');
INSERT INTO "placements" VALUES(4,'node:6441:e4b55340385a','vllm:a@http://127.0.0.1:18000','server','unknown','server','{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}');
INSERT INTO "placements" VALUES(5,'node:6454:bc870b3ea9fd','vllm:a@http://127.0.0.1:18000','server','unknown','server','{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}');
INSERT INTO "placements" VALUES(7,'node:6472:424a2fd97a9f','vllm:a@http://127.0.0.1:18000','server','unknown','server','{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}');
INSERT INTO "placements" VALUES(9,'node:6487:c6b511397364','vllm:a@http://127.0.0.1:18000','server','unknown','server','{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}');
INSERT INTO "placements" VALUES(9,'node:6487:c6b511397364','vllm:b@http://127.0.0.1:18000','server','unknown','server','{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}');
CREATE TABLE quotas (
	job_id INTEGER NOT NULL, 
	round INTEGER NOT NULL, 
	quota INTEGER NOT NULL, 
	samples INTEGER NOT NULL, 
	credit INTEGER NOT NULL, 
	model TEXT NOT NULL, 
	CONSTRAINT pk_quotas PRIMARY KEY (job_id, round, model), 
	CONSTRAINT fk_quotas_job_id FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "quotas" VALUES(1,1,1,2,1,'vllm:a@http://127.0.0.1:18000');
INSERT INTO "quotas" VALUES(1,1,1,2,2,'vllm:b@http://127.0.0.1:18000');
INSERT INTO "quotas" VALUES(1,2,0,0,0,'vllm:a@http://127.0.0.1:18000');
INSERT INTO "quotas" VALUES(1,2,2,4,2,'vllm:b@http://127.0.0.1:18000');
INSERT INTO "quotas" VALUES(2,1,1,2,2,'vllm:a@http://127.0.0.1:18000');
INSERT INTO "quotas" VALUES(2,1,1,2,2,'vllm:b@http://127.0.0.1:18000');
INSERT INTO "quotas" VALUES(2,2,1,2,2,'vllm:a@http://127.0.0.1:18000');
INSERT INTO "quotas" VALUES(2,2,1,2,1,'vllm:b@http://127.0.0.1:18000');
CREATE TABLE results (
	job_id INTEGER NOT NULL, 
	answer TEXT, 
	verdict TEXT NOT NULL, 
	truncated BOOLEAN NOT NULL, 
	generated_tokens BIGINT NOT NULL, 
	scored_tokens BIGINT NOT NULL, 
	distinct_tokens BIGINT NOT NULL, 
	computed_tokens BIGINT NOT NULL, 
	unpruned_tokens BIGINT NOT NULL, 
	judge_prompts BIGINT NOT NULL, 
	judge_tokens BIGINT NOT NULL, 
	seconds DOUBLE NOT NULL, 
	output TEXT NOT NULL, limit_reached TEXT, replayed_calls INTEGER DEFAULT '0' NOT NULL, 
	CONSTRAINT pk_results PRIMARY KEY (job_id), 
	CONSTRAINT fk_results_job_id FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "results" VALUES(1,'1','correct',0,208,258,208,1168,0,0,0,1.91235910000614239834e-01,'Step 1: We get 1.
Step 2: The final answer is 1.<|end|>',NULL,0);
INSERT INTO "results" VALUES(2,'1','wrong',0,208,258,206,1150,0,0,0,1.88858352999886847101e-01,'Step 1: We get 0.
Step 2: The final answer is 1.<|end|>',NULL,0);
INSERT INTO "results" VALUES(3,'1','correct',0,144,0,99,231,144,0,0,1.97558340005343779921e-02,'Step 1: We get 2.
Step 2: The final answer is 1.<|end|>',NULL,0);
INSERT INTO "results" VALUES(4,'0','wrong',0,144,0,100,228,144,0,0,1.95795649997307918965e-02,'Step 1: We get 2.
Step 2: The final answer is 0.<|end|>',NULL,0);
INSERT INTO "results" VALUES(5,'1','correct',0,82,66,216,581,144,3,213,4.75397030004387488588e-02,'Step 1: We get 2.
Step 2: The final answer is 1.',NULL,0);
INSERT INTO "results" VALUES(6,'0','wrong',0,189,0,158,972,0,0,0,4.47300940013519721105e-02,'Step 1: We get 1.
Step 2: The final answer is 0.<|end|>',NULL,0);
INSERT INTO "results" VALUES(7,'1','correct',0,96,0,99,154,192,0,0,7.49719799932790920138e-03,'Step 1: We get 2.
Step 2: The final answer is 1.<|end|>',NULL,0);
INSERT INTO "results" VALUES(8,'1','correct',0,36,0,22,0,36,3,0,0.0,'Step 1: We get 2.
Step 2: The final answer is 1.<|end|>',NULL,0);
INSERT INTO "results" VALUES(9,'0','wrong',0,36,0,23,0,36,3,0,0.0,'Step 1: We get 2.
Step 2: The final answer is 0.<|end|>',NULL,0);
INSERT INTO "results" VALUES(10,'1','correct',0,48,0,66,77,0,0,0,8.93834099952073302119e-03,'Step 1: We get 2.
Step 2: The final answer is 1.<|end|>',NULL,0);
INSERT INTO "results" VALUES(11,'0','wrong',0,48,0,65,76,0,0,0,1.57405350000772159546e-02,'Step 1: We get 2.
Step 2: The final answer is 0.<|end|>',NULL,0);
CREATE TABLE run_models (
	run_id INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	revision TEXT NOT NULL, 
	role TEXT NOT NULL, 
	CONSTRAINT pk_run_models PRIMARY KEY (run_id, position), 
	CONSTRAINT fk_run_models_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "run_models" VALUES(1,0,'vllm:a@http://127.0.0.1:18000','served:a','generator');
INSERT INTO "run_models" VALUES(1,1,'vllm:b@http://127.0.0.1:18000','served:b','generator');
INSERT INTO "run_models" VALUES(2,0,'vllm:a@http://127.0.0.1:18000','served:a','generator');
INSERT INTO "run_models" VALUES(3,0,'vllm:a@http://127.0.0.1:18000','served:a','generator');
INSERT INTO "run_models" VALUES(3,1,'vllm:b@http://127.0.0.1:18000','served:b','judge');
INSERT INTO "run_models" VALUES(4,0,'vllm:a@http://127.0.0.1:18000','served:a','generator');
INSERT INTO "run_models" VALUES(5,0,'vllm:a@http://127.0.0.1:18000','served:a','generator');
INSERT INTO "run_models" VALUES(6,0,'vllm:a@http://127.0.0.1:18000','served:a','tokenizer');
INSERT INTO "run_models" VALUES(7,0,'vllm:a@http://127.0.0.1:18000','served:a','generator');
INSERT INTO "run_models" VALUES(8,0,'vllm:a@http://127.0.0.1:18000','served:a','generator');
INSERT INTO "run_models" VALUES(9,0,'vllm:a@http://127.0.0.1:18000','served:a','generator');
INSERT INTO "run_models" VALUES(9,1,'vllm:b@http://127.0.0.1:18000','served:b','generator');
CREATE TABLE runs (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name TEXT NOT NULL, 
	method TEXT NOT NULL, 
	template TEXT NOT NULL, 
	dataset TEXT NOT NULL, 
	dataset_hash TEXT NOT NULL, 
	problems_hash TEXT NOT NULL, 
	queue TEXT NOT NULL, 
	settings JSON NOT NULL, 
	templates JSON NOT NULL, 
	packages JSON NOT NULL, 
	seed BIGINT NOT NULL, 
	priority INTEGER NOT NULL, 
	device TEXT, 
	dtype TEXT, 
	source_id INTEGER, 
	length_unit TEXT NOT NULL, 
	upper_bound BOOLEAN NOT NULL, 
	created_at DATETIME NOT NULL, size INTEGER DEFAULT '0' NOT NULL, 
	CONSTRAINT fk_runs_source_id FOREIGN KEY(source_id) REFERENCES runs (id), 
	CONSTRAINT uq_runs_name UNIQUE (name)
);
INSERT INTO "runs" VALUES(1,'search','cbs','Question: {question}
Answer:
','p.csv','3dffe667e60f429fbd37cab175f94bd27f4accb60e80e27f26531e47242a5442','0651cfb7d803886a88e2e123c16ba1ff20d9db62117b00617aac6d5054e69fdd','cobeam.73fbd55e1e345863','{"prompt": "p.txt", "max_tokens": 512, "problem_tokens": null, "problem_seconds": null, "temperature": 0.6, "top_p": 0.9, "max_steps": 12, "max_step_tokens": 128, "beam_width": 2, "candidates_per_round": 4, "quota_temperature": 0.1, "fixed_quotas": false, "generators": "all", "scorers": "all"}','{}','{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}',0,0,NULL,NULL,NULL,'tokens',0,'2027-01-02 12:07:35',2);
INSERT INTO "runs" VALUES(2,'votes','self-consistency','Question: {question}
Answer:
','p.csv','3dffe667e60f429fbd37cab175f94bd27f4accb60e80e27f26531e47242a5442','0651cfb7d803886a88e2e123c16ba1ff20d9db62117b00617aac6d5054e69fdd','cobeam.a1dc02aae7b6dd4c','{"prompt": "p.txt", "max_tokens": 512, "problem_tokens": null, "problem_seconds": null, "temperature": 0.6, "top_p": 0.9, "chat": false, "traces": 3, "confidence_top_k": 20}','{}','{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}',0,0,NULL,NULL,NULL,'tokens',0,'2027-01-02 12:07:38',2);
INSERT INTO "runs" VALUES(3,'pruned','prune','Question: {question}
Answer:
','p.csv','3dffe667e60f429fbd37cab175f94bd27f4accb60e80e27f26531e47242a5442','6ea87b0b107fceff0b45ca67a38770836bb7458512906231e0deb6f37c18ff04','cobeam.73fbd55e1e345863','{"prompt": "p.txt", "max_tokens": 512, "problem_tokens": null, "problem_seconds": null, "temperature": 0.6, "top_p": 0.9, "chat": false, "traces": 3, "pause_by": "tokens", "pause_tokens": 17, "pause_words": 25, "reasoning_words": "wait,thus,since,therefore,hence,because,so,but,however,alternatively,hmm,maybe,perhaps,actually", "judge": "vllm:b@http://127.0.0.1:18000", "gate": "sketch", "suffix": "paused", "finish_traces": 1, "fallback_traces": 1, "comparisons": 10, "gated_comparisons": 3, "join_threshold": 0.5, "max_clusters": 32, "bands": 8, "representatives": 5, "suffix_words": 30, "gram_sizes": "3,5,7", "judge_threshold": 0.5, "judge_template": "j.txt", "same_label": "identical", "different_label": "not identical", "probe_cue": "", "probe_tokens": 20}','{"judge_template": "User: {first}{second}\nAnswer:\n"}','{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}',0,0,NULL,NULL,NULL,'tokens',0,'2027-01-02 12:07:43',1);
INSERT INTO "runs" VALUES(4,'panel','panel','Question: {question}
Answer:
','p.csv','3dffe667e60f429fbd37cab175f94bd27f4accb60e80e27f26531e47242a5442','6ea87b0b107fceff0b45ca67a38770836bb7458512906231e0deb6f37c18ff04','cobeam.a1dc02aae7b6dd4c','{"prompt": "p.txt", "max_tokens": 512, "problem_tokens": null, "problem_seconds": null, "temperature": 0.6, "top_p": 0.9, "max_steps": 12, "max_step_tokens": 128, "candidates_per_round": 3, "critic": "", "max_critique_tokens": 96, "critique_prompt": "c.txt", "choice_prompt": "k.txt"}','{"critique_prompt": "{question}{solution}{step}\n", "choice_prompt": "{question}{solution}{candidates}\n"}','{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}',0,0,NULL,NULL,NULL,'tokens',0,'2027-01-02 12:07:46',1);
INSERT INTO "runs" VALUES(5,'weighed','auto','Question: {question}
Answer:
','p.csv','3dffe667e60f429fbd37cab175f94bd27f4accb60e80e27f26531e47242a5442','6ea87b0b107fceff0b45ca67a38770836bb7458512906231e0deb6f37c18ff04','cobeam.a1dc02aae7b6dd4c','{"prompt": "p.txt", "max_tokens": 512, "problem_tokens": null, "problem_seconds": null, "temperature": 0.6, "top_p": 0.9, "chat": false, "traces": 4, "lead": 0.75, "sharpness": 2.0, "flaw_weight": 0.15, "trust": "even"}','{}','{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}',0,0,NULL,NULL,NULL,'tokens',0,'2027-01-02 12:07:50',1);
INSERT INTO "runs" VALUES(6,'replay','prune','Question: {question}
Answer:
','p.csv','3dffe667e60f429fbd37cab175f94bd27f4accb60e80e27f26531e47242a5442','0651cfb7d803886a88e2e123c16ba1ff20d9db62117b00617aac6d5054e69fdd','cobeam.6a7165bcdd0fc3da','{"prompt": "p.txt", "max_tokens": 512, "problem_tokens": null, "problem_seconds": null, "temperature": 0.6, "top_p": 0.9, "chat": false, "traces": 3, "pause_by": "tokens", "pause_tokens": 20, "pause_words": 25, "reasoning_words": "wait,thus,since,therefore,hence,because,so,but,however,alternatively,hmm,maybe,perhaps,actually", "judge": "oracle", "gate": "sketch", "suffix": "paused", "finish_traces": 1, "fallback_traces": 1, "comparisons": 10, "gated_comparisons": 3, "join_threshold": 0.5, "max_clusters": 32, "bands": 8, "representatives": 5, "suffix_words": 30, "gram_sizes": "3,5,7", "judge_threshold": 0.5, "judge_template": "judge", "same_label": "identical", "different_label": "not identical", "probe_cue": "", "probe_tokens": 20}','{}','{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}',0,0,NULL,NULL,2,'words',1,'2027-01-02 12:07:53',2);
INSERT INTO "runs" VALUES(7,'grid/p/greedy/127.0.0.1:18000/seed0','greedy','Question: {question}
Answer:
','p.csv','3dffe667e60f429fbd37cab175f94bd27f4accb60e80e27f26531e47242a5442','0651cfb7d803886a88e2e123c16ba1ff20d9db62117b00617aac6d5054e69fdd','cobeam.a1dc02aae7b6dd4c','{"prompt": "p.txt", "max_tokens": 512, "problem_tokens": null, "problem_seconds": null, "chat": false}','{}','{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}',0,0,NULL,NULL,NULL,'tokens',0,'2027-01-02 12:07:57',2);
INSERT INTO "runs" VALUES(8,'waiting','self-consistency','Question: {question}
Answer:
','p.csv','3dffe667e60f429fbd37cab175f94bd27f4accb60e80e27f26531e47242a5442','0651cfb7d803886a88e2e123c16ba1ff20d9db62117b00617aac6d5054e69fdd','cobeam.a1dc02aae7b6dd4c','{"prompt": "p.txt", "max_tokens": 512, "problem_tokens": null, "problem_seconds": null, "temperature": 0.6, "top_p": 0.9, "chat": false, "traces": 3, "confidence_top_k": 20}','{}','{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}',0,0,NULL,NULL,NULL,'tokens',0,'2027-01-02 12:08:00',2);
INSERT INTO "runs" VALUES(9,'killed','cbs','Question: {question}
Answer:
','p.csv','3dffe667e60f429fbd37cab175f94bd27f4accb60e80e27f26531e47242a5442','0651cfb7d803886a88e2e123c16ba1ff20d9db62117b00617aac6d5054e69fdd','cobeam.73fbd55e1e345863','{"prompt": "p.txt", "max_tokens": 512, "problem_tokens": null, "problem_seconds": null, "temperature": 0.6, "top_p": 0.9, "max_steps": 12, "max_step_tokens": 128, "beam_width": 2, "candidates_per_round": 4, "quota_temperature": 0.1, "fixed_quotas": false, "generators": "all", "scorers": "all"}','{}','{"python": "3.11.7", "cobeam": "0.1.0", "torch": "2.13.0+cpu", "transformers": "5.27.1", "tokenizers": "0.23.3"}',0,0,NULL,NULL,NULL,'tokens',0,'2027-01-02 12:08:01',2);
CREATE TABLE traces (
	job_id INTEGER NOT NULL, 
	trace_index INTEGER NOT NULL, 
	tokens INTEGER NOT NULL, 
	finished BOOLEAN NOT NULL, 
	stopped BOOLEAN NOT NULL, 
	final_known BOOLEAN NOT NULL, 
	answer_group INTEGER, 
	paused_characters INTEGER, 
	cluster INTEGER, 
	vote_weight DOUBLE, 
	fell_back BOOLEAN, 
	at_cap BOOLEAN, 
	upstream_correct BOOLEAN, 
	answer TEXT, 
	final_answer TEXT, 
	signature TEXT, 
	candidate_clusters TEXT, 
	probe_text TEXT, 
	probe_answer TEXT, 
	model TEXT NOT NULL, 
	text TEXT NOT NULL, 
	confidences BLOB, score DOUBLE, correct BOOLEAN, paused BOOLEAN, paused_text TEXT, 
	CONSTRAINT pk_traces PRIMARY KEY (job_id, trace_index), 
	CONSTRAINT fk_traces_job_id FOREIGN KEY(job_id) REFERENCES jobs (id) ON DELETE CASCADE
);
INSERT INTO "traces" VALUES(3,0,48,1,0,1,0,NULL,NULL,1.0,NULL,NULL,NULL,'1','1',NULL,NULL,NULL,NULL,'vllm:a@http://127.0.0.1:18000','Step 1: We get 2.
Step 2: The final answer is 1.<|end|>',X'000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841',NULL,1,NULL,NULL);
INSERT INTO "traces" VALUES(3,1,48,1,0,1,0,NULL,NULL,1.0,NULL,NULL,NULL,'1','1',NULL,NULL,NULL,NULL,'vllm:a@http://127.0.0.1:18000','Step 1: We get 1.
Step 2: The final answer is 1.<|end|>',X'000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841',NULL,1,NULL,NULL);
INSERT INTO "traces" VALUES(3,2,48,1,0,1,0,NULL,NULL,1.0,NULL,NULL,NULL,'1','1',NULL,NULL,NULL,NULL,'vllm:a@http://127.0.0.1:18000','Step 1: We get 2.
Step 2: The final answer is 1.<|end|>',X'000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841',NULL,1,NULL,NULL);
INSERT INTO "traces" VALUES(4,0,48,1,0,1,0,NULL,NULL,1.0,NULL,NULL,NULL,'0','0',NULL,NULL,NULL,NULL,'vllm:a@http://127.0.0.1:18000','Step 1: We get 2.
Step 2: The final answer is 0.<|end|>',X'000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841',NULL,0,NULL,NULL);
INSERT INTO "traces" VALUES(4,1,48,1,0,1,0,NULL,NULL,1.0,NULL,NULL,NULL,'0','0',NULL,NULL,NULL,NULL,'vllm:a@http://127.0.0.1:18000','Step 1: We get 1.
Step 2: The final answer is 0.<|end|>',X'000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841',NULL,0,NULL,NULL);
INSERT INTO "traces" VALUES(4,2,48,1,0,1,1,NULL,NULL,1.0,NULL,NULL,NULL,'1','1',NULL,NULL,NULL,NULL,'vllm:a@http://127.0.0.1:18000','Step 1: We get 2.
Step 2: The final answer is 1.<|end|>',X'000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841',NULL,0,NULL,NULL);
INSERT INTO "traces" VALUES(5,0,48,1,0,1,0,17,0,1.0,NULL,0,NULL,'1','1','dfa5a879c272b006','',NULL,NULL,'vllm:a@http://127.0.0.1:18000','Step 1: We get 2.
Step 2: The final answer is 1.',NULL,NULL,1,1,NULL);
INSERT INTO "traces" VALUES(5,1,17,0,1,0,NULL,17,0,NULL,1,0,NULL,NULL,NULL,'d6df284b8312b442','0',NULL,NULL,'vllm:a@http://127.0.0.1:18000','Step 1: We get 1.',NULL,NULL,NULL,1,NULL);
INSERT INTO "traces" VALUES(5,2,17,0,1,0,NULL,17,0,NULL,0,0,NULL,NULL,NULL,'dfa5a879c272b006','0',NULL,NULL,'vllm:a@http://127.0.0.1:18000','Step 1: We get 2.',NULL,NULL,NULL,1,NULL);
INSERT INTO "traces" VALUES(7,0,48,1,0,1,0,NULL,NULL,1.0,NULL,NULL,NULL,'1','1',NULL,NULL,NULL,NULL,'vllm:a@http://127.0.0.1:18000','Step 1: We get 2.
Step 2: The final answer is 1.<|end|>',X'000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841',9.5,1,NULL,NULL);
INSERT INTO "traces" VALUES(7,1,48,1,0,1,0,NULL,NULL,1.0,NULL,NULL,NULL,'1','1',NULL,NULL,NULL,NULL,'vllm:a@http://127.0.0.1:18000','Step 1: We get 1.
Step 2: The final answer is 1.<|end|>',X'000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841',9.5,1,NULL,NULL);
INSERT INTO "traces" VALUES(8,0,12,1,0,1,0,55,0,1.0,NULL,0,NULL,'1','1','f5c5f9281322b200','',NULL,NULL,'vllm:a@http://127.0.0.1:18000','Step 1: We get 2.
Step 2: The final answer is 1.<|end|>',X'000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841',NULL,1,0,NULL);
INSERT INTO "traces" VALUES(8,1,12,1,0,1,0,55,0,1.0,0,0,NULL,'1','1','f4c6792e33a2b600','0',NULL,NULL,'vllm:a@http://127.0.0.1:18000','Step 1: We get 1.
Step 2: The final answer is 1.<|end|>',X'000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841',NULL,1,0,NULL);
INSERT INTO "traces" VALUES(8,2,12,1,0,1,0,55,0,1.0,0,0,NULL,'1','1','f5c5f9281322b200','0',NULL,NULL,'vllm:a@http://127.0.0.1:18000','Step 1: We get 2.
Step 2: The final answer is 1.<|end|>',X'000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841',NULL,1,0,NULL);
INSERT INTO "traces" VALUES(9,0,12,1,0,1,0,55,0,1.0,NULL,0,NULL,'0','0','d5c5e928d322b200','',NULL,NULL,'vllm:a@http://127.0.0.1:18000','Step 1: We get 2.
Step 2: The final answer is 0.<|end|>',X'000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841',NULL,0,0,NULL);
INSERT INTO "traces" VALUES(9,1,12,1,0,1,0,55,0,1.0,0,0,NULL,'0','0','d5ae6927f3a2b600','0',NULL,NULL,'vllm:a@http://127.0.0.1:18000','Step 1: We get 1.
Step 2: The final answer is 0.<|end|>',X'000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841',NULL,0,0,NULL);
INSERT INTO "traces" VALUES(9,2,12,1,0,1,1,55,1,NULL,0,0,NULL,'1','1','f5c5f9281322b200','0',NULL,NULL,'vllm:a@http://127.0.0.1:18000','Step 1: We get 2.
Step 2: The final answer is 1.<|end|>',X'000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841000018410000184100001841',NULL,0,0,NULL);
INSERT INTO "traces" VALUES(10,0,48,1,0,1,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'1','1',NULL,NULL,NULL,NULL,'vllm:a@http://127.0.0.1:18000','Step 1: We get 2.
Step 2: The final answer is 1.<|end|>',NULL,NULL,1,NULL,NULL);
INSERT INTO "traces" VALUES(11,0,48,1,0,1,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'0','0',NULL,NULL,NULL,NULL,'vllm:a@http://127.0.0.1:18000','Step 1: We get 2.
Step 2: The final answer is 0.<|end|>',NULL,NULL,0,NULL,NULL);
CREATE TABLE workers (
	name TEXT NOT NULL, 
	seen_at DOUBLE NOT NULL, 
	queue TEXT, 
	holds JSON NOT NULL, 
	loaded JSON NOT NULL, 
	refusals JSON NOT NULL, 
	only_runs JSON, 
	CONSTRAINT pk_workers PRIMARY KEY (name)
);
INSERT INTO "workers" VALUES('node:6487:c6b511397364',1.79889168383000493047e+09,'cobeam.73fbd55e1e345863','[]','["vllm:a@http://127.0.0.1:18000", "vllm:b@http://127.0.0.1:18000"]','{}','[9]');
CREATE INDEX ix_jobs_state_run_id_id ON jobs (state, run_id, id);
CREATE INDEX ix_journal_job_id ON journal (job_id);
CREATE VIEW v_runs AS 
        SELECT r.name AS run, r.method, r.dataset, r.dataset_hash, r.seed,
               CAST(r.settings AS TEXT) AS settings, r.template,
               CAST(r.templates AS TEXT) AS templates, c.experiment, c.arm,
               source.name AS traces_from, r.length_unit, r.upper_bound, r.priority,
               CAST(r.packages AS TEXT) AS packages, r.created_at
        FROM runs r LEFT JOIN runs source ON source.id = r.source_id
        LEFT JOIN cells c ON c.run_id = r.id;
CREATE VIEW v_models AS 
        SELECT r.name AS run, m.position, m.name AS model, m.revision, m.role, p.worker, p.device,
               p.dtype, p.engine_path, CAST(p.packages AS TEXT) AS packages
        FROM run_models m JOIN runs r ON r.id = m.run_id
        LEFT JOIN placements p ON p.run_id = m.run_id AND p.model = m.name;
CREATE VIEW v_jobs AS 
        SELECT r.name AS run, j.problem_id, j.question, j.gold, j.kind, j.state, j.attempt,
               j.errors, j.lost_leases, j.crashes, j.error, j.worker, j.started_at, j.ended_at
        FROM jobs j JOIN runs r ON r.id = j.run_id;
CREATE VIEW v_results AS 
        SELECT r.name AS run, j.problem_id, r.method, j.question,
               replace(r.template, '{question}', j.question) AS prompt, x.output, x.answer,
               j.gold, j.kind, x.verdict, x.truncated,
               x.generated_tokens, x.scored_tokens, x.distinct_tokens,
               x.computed_tokens, x.replayed_calls, x.judge_prompts, x.judge_tokens, x.seconds,
               x.unpruned_tokens, x.limit_reached, r.length_unit, r.upper_bound
        FROM results x JOIN jobs j ON j.id = x.job_id JOIN runs r ON r.id = j.run_id;
CREATE VIEW v_earlier_verdicts AS 
        SELECT r.name AS run, j.problem_id, x.grading, x.answer, x.verdict, x.replaced_at
        FROM earlier_verdicts x JOIN jobs j ON j.id = x.job_id JOIN runs r ON r.id = j.run_id;
CREATE VIEW v_candidates AS 
        SELECT r.name AS run, j.problem_id, x.round, x.id AS candidate_id, p.id AS parent_id,
               x.text, x.authors, x.samples, x.step_score, x.path_score,
               x.kept_until IS NOT NULL AS kept, x.kept_until, x.finished, x.chosen, x.repetition,
               x.visits, x.value
        FROM candidates x JOIN jobs j ON j.id = x.job_id JOIN runs r ON r.id = j.run_id
        LEFT JOIN candidates p ON p.job_id = x.job_id AND p.number = x.parent_number;
CREATE VIEW v_perplexities AS 
        SELECT c.id AS candidate_id, x.model, x.tokens, x.perplexity, x.authored
        FROM perplexities x
        JOIN candidates c ON c.job_id = x.job_id AND c.number = x.candidate_number;
CREATE VIEW v_quotas AS 
        SELECT r.name AS run, j.problem_id, x.round, x.model, x.quota, x.samples, x.credit
        FROM quotas x JOIN jobs j ON j.id = x.job_id JOIN runs r ON r.id = j.run_id;
CREATE VIEW v_traces AS 
        SELECT r.name AS run, j.problem_id, x.trace_index, x.model, x.text, x.tokens, r.length_unit,
               x.finished, x.stopped, x.answer, x.final_answer, x.answer_group, x.vote_weight,
               x.paused, x.paused_characters,
               coalesce(x.paused_text, substr(x.text, 1, x.paused_characters)) AS paused_text,
               x.signature, x.candidate_clusters, x.fell_back, x.cluster,
               x.at_cap, x.probe_text, x.probe_answer, x.score, x.correct, x.upstream_correct,
               r.upper_bound
        FROM traces x JOIN jobs j ON j.id = x.job_id JOIN runs r ON r.id = j.run_id;
CREATE VIEW v_judgements AS 
        SELECT r.name AS run, j.problem_id, x.trace_index, x.other_index, x.probability, x.same,
               x.tokens, x.cut, r.upper_bound
        FROM judgements x JOIN jobs j ON j.id = x.job_id JOIN runs r ON r.id = j.run_id;
CREATE VIEW v_exchanges AS 
        SELECT r.name AS run, j.problem_id, x.number, x.round, x.role, x.model, x.request, x.reply
        FROM exchanges x JOIN jobs j ON j.id = x.job_id JOIN runs r ON r.id = j.run_id;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('runs',9);
INSERT INTO "sqlite_sequence" VALUES('jobs',15);
COMMIT;
