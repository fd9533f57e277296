PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt
PYTEST := $(BIN)/pytest --numprocesses auto --dist loadgroup

.PHONY: demo play test test-slow lint

demo: .venv/product
	$(BIN)/plylens train tictactoe --out runs/demo
	@for opponent in blind easy medium hard optimal; do \
		$(BIN)/plylens match tictactoe runs/demo:simulations=0 $$opponent || exit; \
	done
	$(BIN)/plylens explain tictactoe runs/demo:simulations=0 --moves "a1 b2 c3 b1" --image runs/demo/why.png
	@echo "The heat map is in runs/demo/why.png."

play: .venv/window
	$(BIN)/plylens play

test: .venv/everything
	$(PYTEST) -m "not slow"

test-slow: .venv/everything
	$(PYTEST) -m slow

lint: .venv/everything
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/product: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/window: .venv/product
	$(INSTALL) --editable ".[gui]"
	touch $@

.venv/everything: .venv/product
	$(INSTALL) --editable ".[bench,dev,gui,hearthstone,openspiel,ray,tensorboard]"
	touch $@
