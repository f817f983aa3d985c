# Any image with Python 3.11 or later, venv and the system's CA certificates, which the model client trusts.
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
ENV UV_NO_CACHE=1 UV_PYTHON_DOWNLOADS=never UV_COMPILE_BYTECODE=1 VIRTUAL_ENV=/opt/evalbot
RUN python -m venv /opt/uv && /opt/uv/bin/pip install --quiet --no-cache-dir uv==0.14.0
WORKDIR /source
COPY pyproject.toml uv.lock README.md LICENSE ./
# Only `evalbot review` uses flask, and only the Python API pandas. Pruning drops their dependencies too.
# PyGithub needs cryptography only to sign in as an app, and rich needs pygments only to colour code.
RUN /opt/uv/bin/uv export --quiet --locked --no-dev --no-emit-project --output-file requirements.txt \
        --prune flask --prune pandas --prune cryptography --prune pygments \
    && python -m venv --without-pip /opt/evalbot \
    && /opt/uv/bin/uv pip install --require-hashes --no-deps --only-binary :all: --requirement requirements.txt
COPY evalbot evalbot
RUN /opt/uv/bin/uv pip install --no-deps .

# No USER: a runner's mounts are writable only by root.
FROM ${BASE}
COPY --from=build /opt/evalbot /opt/evalbot
ENV PATH=/opt/evalbot/bin:$PATH
# Slim images ship the standard library without bytecode. This compiles the part in use, once for all jobs.
RUN python -I -c "import evalbot.cli, anthropic, dulwich.repo, github, jinja2, openai, pydantic, rich.console, ruamel.yaml"
# No shell, which would drop variables such as INPUT_GITHUB-TOKEN. -I keeps the checkout off the import path.
ENTRYPOINT ["/opt/evalbot/bin/python", "-I", "-m", "evalbot"]
CMD ["action"]
