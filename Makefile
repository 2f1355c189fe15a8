PYTHON ?= python3
WORKERS ?= 3
VENV ?= .venv
BIN := $(CURDIR)/$(VENV)/bin
export PATH := $(BIN):$(PATH)

.PHONY: demo test quick setup lint unit integration molecule chaos bench versions clean

demo: $(VENV)/demo.ready
	@$(BIN)/python -m tests.lab.demo

# With TURN=0 to 5, `make test` leaves out the scenarios of the other turns. The rest always run.
TURN_0 := rancher_cluster
TURN_1 := k3s rke2_new_machines member_off
TURN_2 := diagnose rke1 rke2_empty_bucket refusals
TURN_3 := rke2_windows rke2_traps new_machines
TURN_4 := rke2_rotation rke1_new_machines killed_controller
TURN_5 := rke2_deleted_server k3s_new_machines cluster_down plain_etcd
RESTING := $(if $(TURN_$(TURN)),$(filter-out $(TURN_$(TURN)),$(foreach each,0 1 2 3 4 5,$(TURN_$(each)))))
IN_THE_LAB := $(filter-out $(RESTING) rancher_rollback,$(sort $(patsubst molecule/%/molecule.yml,%,$(wildcard molecule/*/molecule.yml))))
# The scenarios on stand-ins mostly wait, so the other tests run beside them. kubeadm's need both cores.
WAITING := $(filter diagnose k3s rancher_% rke%,$(IN_THE_LAB))
BUSY := $(filter-out $(WAITING),$(IN_THE_LAB))

test: setup
	@$(MAKE) --no-print-directory --jobs=2 --output-sync=target quick molecule SCENARIOS="$(WAITING)" WORKERS=2
	@$(MAKE) --no-print-directory molecule SCENARIOS="$(BUSY)"
	@$(MAKE) --no-print-directory chaos RUNS=2

quick: setup
	@$(MAKE) --no-print-directory --jobs=1 lint unit integration molecule SCENARIOS=rancher_rollback

setup: $(VENV)/test.ready

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	MYPYPATH=$(VENV)/collections $(BIN)/mypy -p ansible_collections.lifeboat.kube.plugins
	$(BIN)/ansible-lint --offline </dev/null

unit: setup
	$(BIN)/pytest tests/unit

integration: setup
	$(BIN)/pytest --numprocesses=$(WORKERS) --dist=loadfile tests/integration

molecule: setup
	@$(BIN)/python -m tests.lab.scenarios $(SCENARIOS)

# RUNS and SEED choose the sample, and CASES names runs instead.
chaos: setup
	$(BIN)/pytest --capture=no tests/chaos

bench: setup
	$(BIN)/python -m tests.bench.in_the_lab
	$(BIN)/python -m tests.bench.snapshot_read
	$(BIN)/python -m tests.bench.audit
	$(BIN)/python -m tests.bench.crd_migrate
	$(BIN)/python -m tests.bench.rancher_cleanup

# The demo and the unit tests on the oldest and the newest ansible-core. The newest needs a newer Python.
versions: setup
	$(MAKE) VENV=.venv/oldest CORE="'ansible-core==2.16.*'" demo unit
	$(MAKE) VENV=.venv/newest CORE="'ansible-core==2.22.*'" demo unit \
	  PYTHON="$$($(BIN)/python -c 'from tests.lab import tools; print(tools.python("3.14"))')"

clean:
	rm -rf .venv build

# Ansible finds the checkout through the link in site-packages; mypy refuses that one and gets its own.
$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check uv==0.13.15
	for root in "$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')" $(VENV)/collections; do \
	  mkdir -p "$$root/ansible_collections/lifeboat" && ln -sfn "$(CURDIR)" "$$root/ansible_collections/lifeboat/kube"; \
	done

$(VENV)/%.ready: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --group $* $(CORE)
	@touch $@
