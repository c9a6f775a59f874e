# `make demo` and `make test` set up all that they need. Linux x86-64, Python 3.10 to 3.14.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Keep ROS traffic on this machine.
export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST

.PHONY: demo test test-stock

demo: $(VENV)/.demo
	@$(BIN)/nac demo $(ARGS)

test: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n 2 -m "not packaging" $(ARGS)

# Like a stock robot: Jazzy, NumPy 1.26, no numba, and built by colcon.
test-stock: $(VENV)-stock/.ready
	$(VENV)-stock/bin/pytest -n 2 -m "ros or packaging" $(ARGS)

$(VENV)/.demo: setup.py
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --editable ".[ros]"
	touch $@

$(VENV)/.test: $(VENV)/.demo
	$(BIN)/pip install --editable ".[ros,gym,export,cluster,dev]"
	touch $@

$(VENV)-stock/.ready: setup.py test/stock-requirements.txt
	$(PYTHON) -m venv $(VENV)-stock
	$(VENV)-stock/bin/pip install --requirement test/stock-requirements.txt
	$(VENV)-stock/bin/pip install --no-deps --editable .
	touch $@
