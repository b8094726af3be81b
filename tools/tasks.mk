# Targets for trying, testing and packaging scd2.  See docs/testing.md.

export PG_CONFIG

.PHONY: test format

test:
	@$(top)test/run $(TESTS)

format:
	clang-format -i $(wildcard $(top)src/*.[ch] $(top)src/*/*.[ch])
