FROM python:3.12-slim

# Triton compiles a launcher in C for the GPU's attention kernel.
RUN apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev \
    && rm -r /var/lib/apt/lists/*

# PyPI's torch has CUDA in it. compose.yaml gives the CPU worker a smaller one.
ARG TORCH_INDEX=""
COPY constraints.txt /src/
# That index lacks the pinned versions of torch's dependencies, so they come from PyPI.
RUN pip install --no-cache-dir --constraint /src/constraints.txt --no-deps \
    ${TORCH_INDEX:+--index-url "$TORCH_INDEX"} torch \
    && pip install --no-cache-dir --constraint /src/constraints.txt torch
COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src

RUN useradd --create-home --uid 1000 cobeam && install -d -o cobeam /models
USER cobeam
WORKDIR /home/cobeam
ENV HF_HOME=/models XDG_CACHE_HOME=/models/cache
ENTRYPOINT ["cobeam"]
