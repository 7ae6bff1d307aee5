.PHONY: setup
setup: .venv/.ready
.venv/.ready: pyproject.toml
	@scripts/setup-python
