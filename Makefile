# Everything goes through uv and uv.lock. Without uv on PATH, one is installed into .uv/.
UV := $(or $(shell command -v uv),.uv/bin/uv)
RUN := $(UV) run --locked

# The tests start many processes, and each would otherwise compile all that it imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: lab test check notebooks bench

# Options go to JupyterLab, as in: make lab OPTIONS="--port 9000 --no-browser"
lab: | $(UV)
	$(RUN) filmlog lab . $(OPTIONS)

test: | $(UV)
	$(RUN) pytest -n 2 --dist loadscope

check: | $(UV)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports

notebooks: | $(UV)
	$(RUN) python -m tests.browser.stills

bench: | $(UV)
	$(RUN) --group peers python -m tests.benchmarks
	$(RUN) python -m tests.benchmarks.slider
	$(RUN) python -m tests.benchmarks.scan
	$(RUN) python -m tests.benchmarks.council
	$(RUN) python -m tests.benchmarks.agents

.uv/bin/uv:
	python3 -m venv .uv
	.uv/bin/pip install --quiet uv
