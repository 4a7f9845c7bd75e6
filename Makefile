# `make book` and `make test` each do all their own set-up on a fresh clone.
PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: book serve test audit sanitise lint check clean

# Typst and the compilers allocate a great deal. This has glibc keep what they free.
MALLOC := hugetlb=1 tcache_count=2000 trim_threshold=268435456 mmap_threshold=33554432
MALLOC += top_pad=16777216
book test: export GLIBC_TUNABLES ?= $(subst $() ,:,$(addprefix glibc.malloc.,$(MALLOC)))

book: .venv/.everything
	$(BIN)/machine-room build

serve: .venv/.press
	$(BIN)/machine-room serve

# Some containers forbid bytecode, and hundreds of processes would compile the book again.
test: export PYTHONDONTWRITEBYTECODE :=
# With ALL=1 it also builds the whole book from its wheel, and tests that site and PDF.
test: .venv/.everything
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 -p tests.scheduling \
		$(if $(ALL),,--ignore tests/machine_room/real_book)

# Every page of a built site, in Chromium: `make book audit`, or `make audit SITE=folder`.
SITE ?= site
audit: .venv/.everything
	$(BIN)/python -m tests.audit "$(SITE)"

# Needs a card, and compute-sanitizer from the CUDA toolkit.
sanitise: .venv/.everything
	$(BIN)/python -m tests.sanitise

lint: .venv/.everything
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

check: .venv/.press
	$(BIN)/machine-room check

clean:
	rm -rf site .cache

# A preview needs no torch.
.venv/.press: pyproject.toml constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/.everything: pyproject.toml constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	$(INSTALL) --editable ".[torch,dev]"
	touch $@ .venv/.press
