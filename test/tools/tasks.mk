# Targets for trying, testing and packaging scd2.  See docs/testing.md.
#
# Each installs the Debian packages that it lacks, and none writes to the
# server's installation.

export PG_CONFIG

.PHONY: demo psql test valgrind bench lint format dist deb test-packages

need = $(top)test/tools/need

demo:
	@$(need) server
	@$(top)test/demo/run

psql:
	@$(need) server
	@$(top)test/demo/run --psql

test:
	@$(need) server test
	@$(top)test/run $(TESTS)

valgrind:
	@$(need) server test valgrind
	@$(top)test/run --valgrind $(or $(TESTS),regress)

bench:
	@$(need) server
	@$(top)test/bench/run

lint:
	@$(need) server lint
	@$(top)test/tools/lint

format:
	@$(need) format
	@clang-format -i $(wildcard $(top)src/*.[ch] $(top)src/*/*.[ch] $(top)src/*/*/*.[ch])

META.json: $(top)META.json.in $(top)scd2.control
	@sed 's/@VERSION@/$(EXTVERSION)/' $< > $@

dist:
	@$(need) dist
	@$(top)test/tools/package dist $(EXTVERSION)

deb:
	@$(need) server deb
	@$(top)test/tools/package deb $(EXTVERSION)

test-packages: dist deb
	@$(top)test/packages $(EXTVERSION)
