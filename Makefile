# make run | notebooks | results | test | acceptance | benchmarks | setup.
# Each installs what it needs first.

ifeq ($(notdir $(CONDA_PREFIX)),masklab)
ENV := $(CONDA_PREFIX)
else
ENV := .venv
endif
export PATH := $(abspath $(ENV))/bin:$(PATH)

BIN       := $(ENV)/bin
INSTALL   := "$(BIN)/python" -m uv pip install -q --compile-bytecode --python "$(BIN)/python"
RUST      := Cargo.toml Cargo.lock $(shell find crates -name '*.rs' -o -name Cargo.toml)
# The built module lies in the checkout, so a new checkout must build it again.
INSTALLED := target/installed-in-$(notdir $(ENV))
# Each core has a worker of pytest already, and idle threads of numpy's would spin. And glibc is
# to keep freed memory, which the next test would else fetch from the system page by page.
TEST_ENV := OPENBLAS_NUM_THREADS=1 MALLOC_TOP_PAD_=67108864 MALLOC_MMAP_THRESHOLD_=33554432

BENCH   := emulator
STUDY   := out/study/$(BENCH)
RESULTS := results$(if $(filter-out emulator,$(BENCH)),-measured)
CAMPAIGNS := many-shares few-shares cycles ciphers

.PHONY: run notebooks results study-orders study-rest setup acceptance benchmarks
.PHONY: lint lint-python lint-rust test test-rust test-oldest test-newest test-tools

run: setup
	"$(BIN)/masklab" run configs/quickstart.toml

# From the top, so that links to the manual work. In a container, root may be the only user.
notebooks: setup
	"$(BIN)/jupyter" lab --allow-root --notebook-dir=. notebooks/1-first-traces.ipynb

# Each capture resumes, so this does too. `orders` takes longer than all the rest, mostly on one
# core, so the rest runs beside it. Only the rest needs the board, if there is one.
results: setup
	$(MAKE) -j2 study-orders study-rest
	for script in overview security; do \
	    "$(BIN)/python" analysis/$$script.py $(STUDY) $(RESULTS) || exit; done

study-orders:
	"$(BIN)/python" capture/campaigns.py $(STUDY) configs/orders.toml --bench $(BENCH)

study-rest:
	"$(BIN)/python" capture/ands.py $(STUDY) --bench $(BENCH)
	"$(BIN)/python" capture/campaigns.py $(STUDY) $(CAMPAIGNS:%=configs/%.toml) --bench $(BENCH)
	for script in tvla cpa cycles comparison cross_check; do \
	    "$(BIN)/python" analysis/$$script.py $(STUDY) $(RESULTS) || exit; done

# Where Python may write no bytecode, each command would compile all of masklab again.
setup: $(INSTALLED)
	@scripts/install-tools arm-none-eabi-gcc
	@"$(BIN)/python" -m compileall -q src

$(BIN)/python:
	scripts/make-venv "$(ENV)"

$(ENV)/.masklab-packages: constraints.txt | $(BIN)/python
	@scripts/install-tools cc
	"$(BIN)/python" -m pip install -q --disable-pip-version-check uv
	$(INSTALL) -r constraints.txt
	@touch "$@"

$(INSTALLED): $(ENV)/.masklab-packages pyproject.toml $(RUST)
	$(INSTALL) --no-deps --reinstall-package masklab -e .
	@mkdir -p target && touch "$@"

test-tools: setup
	@scripts/install-tools qemu-system-arm clang newlib chromium

lint: lint-python lint-rust

lint-python: setup
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache --no-logo

lint-rust: setup
	cargo fmt --check
	cargo clippy -q --all-targets -- -D warnings

test-rust: lint-rust
	cargo test -q --workspace --exclude masklab-binding --lib

# The tests build the firmware, with warnings as errors.
test: test-tools
	$(MAKE) -j2 lint-python test-rust
	$(TEST_ENV) "$(BIN)/pytest" -q -n auto --dist worksteal

# Each has an environment of its own. chipwhisperer holds numpy back, but users who have no board
# are not bound by that.
test-oldest: RESOLUTION := --resolution lowest-direct
test-newest: RESOLUTION := --override -
test-oldest test-newest: test-%: test-tools
	echo numpy | "$(BIN)/uv" pip compile -q pyproject.toml --all-extras $(RESOLUTION) > target/$*.txt
	"$(BIN)/uv" venv -q --clear --python "$(BIN)/python" target/$*
	"$(BIN)/uv" pip install -q --compile-bytecode -p target/$* --no-deps -r target/$*.txt -e .
	"$(BIN)/uv" pip install -q -p target/$* --constraint target/$*.txt --group test
	$(TEST_ENV) target/$*/bin/pytest -q -n auto --dist worksteal

acceptance: test-tools
	"$(BIN)/pytest" -q -n auto --pictures
	"$(BIN)/pytest" -q -s -m acceptance
	$(MAKE) benchmarks

# A script fails on a wrong result or on speed below a floor, and only prints a missed goal.
benchmarks: setup
	@status=0; for script in benchmarks/[a-z]*.py; do \
	    echo; echo "$$script"; "$(BIN)/python" "$$script" || status=1; done; exit $$status
