# `make test-runtimes` tests the versions of the runtimes that conda-forge has. It needs root.

.PHONY: test-runtimes
test-runtimes:
	$(Q)packaging/install-packages build test
	$(Q)tests/runtimes/install
	$(Q)$(MAKE) --no-print-directory all
	$(Q)$(if $(filter 0,$(shell id -u)),,sudo) bats tests/runtimes
