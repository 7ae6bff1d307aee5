export PATH := $(CURDIR)/.venv/bin:$(PATH)
BIN := .venv/bin
.NOTPARALLEL:
.PHONY: help setup packages lab-packages demo test test-everyday test-full quick lint unit installs scenarios bench verify

help: ## list these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-14s %s\n", $$1, $$2 }' Makefile

setup: .venv/.ready ## install Ansible, the hosttune command and the test tools into .venv

.venv/.ready: pyproject.toml
	@scripts/setup-python

lab-packages:
	@scripts/install-packages lab

packages: lab-packages setup ## install what the lab and the tests need from apt
	@scripts/install-packages tests

demo: lab-packages setup ## tune a virtual Spark, reboot it, and show before and after
	@$(BIN)/python -m lab.demo

# What fits into about 35 minutes on two cores, under emulation.
EVERYDAY := audit hosts network netplan trial_boot revert upgrade dpdk programs

test: packages ## lint, unit tests, and a guest tuned through a reboot, side by side
	@$(BIN)/python -m lab.lanes default & guest=$$!; \
		$(MAKE) --no-print-directory quick; status=$$?; wait $$guest && exit $$status

test-everyday: packages installs ## the install tests and the other everyday scenarios; CI runs this after `make test`
	@PYTEST_ADDOPTS='-m "not full"' $(BIN)/python -m lab.lanes $(EVERYDAY)

test-full: packages ## all of that with every scenario and every case, and the arm64 guest
	@scripts/install-packages lab arm64
	@for arch in amd64 arm64; do $(BIN)/python -m lab image --arch $$arch; done >/dev/null & \
		$(MAKE) --no-print-directory quick installs; status=$$?; wait; exit $$status
	@$(BIN)/python -m lab.lanes

quick: lint unit ## lint and unit tests, without guests

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check --quiet .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/ansible-lint

unit: setup
	$(BIN)/pytest -q -n 2

installs: setup ## ansible-test sanity, ansible-doc and Python 3.9, on the built collection
	$(BIN)/pytest -q -n 2 tests/install

scenarios: lab-packages setup ## the molecule scenarios, or ONLY="some of them"
	@scripts/install-packages lab $(if $(ONLY),$(findstring arm64,$(ONLY)),arm64)
	@$(BIN)/python -m lab.lanes $(ONLY)

bench: packages ## measure against the targets of docs/speed.md, or ONLY="some parts"
	@$(BIN)/python -m bench $(ONLY)

verify: setup ## check tuned hosts from the kernel's side: INVENTORY=file [HOSTS=pattern]
	@test -e "$(INVENTORY)" || { echo "INVENTORY is '$(INVENTORY)': name yours, as in make verify INVENTORY=inventory.yml"; exit 2; }
	$(BIN)/pytest -v tests/host --ansible-inventory="$(INVENTORY)" --hosts="ansible://$(or $(HOSTS),spark-hosts)"
