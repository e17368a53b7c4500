PYTHON ?= python3
BIN := .venv/bin
IMAGE ?= gangkeeper:$(shell cut -d'"' -sf2 webhook/version.py | tail -n 1)

# The tests start many Pythons, and each would otherwise compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help setup demo test test-quick sandbox bench conformance lint format manifests status-picture image base-image

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed 's/:.*## /\t/' | expand -t 14

setup: .venv/.installed ## Install gangkeeper and its development tools into .venv

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("Python 3.11 or later is needed: try make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@

demo: setup ## Show the examples being completed and refused by the real webhook
	@$(BIN)/python -m sandbox.demo

test: setup ## Run the tests, many of them against a real kube-apiserver
	$(BIN)/pytest -n 2 --dist loadgroup --no-loadscope-reorder $(PYTEST_FLAGS)

test-quick: setup ## Run the tests that need no API server
	$(BIN)/pytest -n 2 --quick $(PYTEST_FLAGS)

sandbox: setup ## Start etcd, kube-apiserver and the webhook on loopback
	@$(BIN)/python -m sandbox

bench: setup ## Measure speed and memory
	$(BIN)/python -m benchmarks

conformance: setup ## Hold gangkeeper against the schedulers in the folder PROGRAMS (docs/conformance.md)
	@test -n "$(PROGRAMS)" || { echo "Name the folder of upstream programs: make conformance PROGRAMS=..."; exit 2; }
	@$(BIN)/python -c 'from sandbox.programs import program as p; p("etcd"), p("kube-apiserver"), p("kubectl")'
	unshare --map-root-user --net sh -c 'ip link set lo up && exec "$$@"' - $(BIN)/python -m conformance $(PROGRAMS) $(CONFORMANCE_FLAGS)

lint: setup ## Check style, types and the direction of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: setup ## Format the code, and regenerate the rule reference and the picture
	$(BIN)/ruff check --quiet --fix-only
	$(BIN)/ruff format --quiet
	$(BIN)/gangkeeper rules -o markdown > docs/rules.md
	$(BIN)/python -m sandbox.picture

manifests: setup ## Regenerate the chart's tables from the code, and the kustomize files from the chart
	$(BIN)/python -m sandbox.render

status-picture: setup ## Photograph the page of status for the README, with Chromium
	$(BIN)/python -m sandbox.status_picture

image: ## Build IMAGE with buildah, on BASE_IMAGE if given, and check that it serves a review
	sandbox/image.sh $(IMAGE) $(if $(BASE_IMAGE),--build-arg BASE_IMAGE=$(BASE_IMAGE)) $(BUILD_FLAGS)

base-image: ## Make localhost/gangkeeper-base with debootstrap, where no image can be pulled
	sandbox/base-image.sh localhost/gangkeeper-base
