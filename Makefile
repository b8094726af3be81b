# A PGXS build: "make", "make install", "make installcheck".  PG_CONFIG picks
# the server.  The other targets are in test/tools/tasks.mk.

PG_CONFIG ?= pg_config

# The build may run in another directory: make -f /path/to/Makefile.
top := $(dir $(firstword $(MAKEFILE_LIST)))
files = $(sort $(patsubst $(top)%,%,$(wildcard $(addprefix $(top),$(1)))))
names = $(basename $(notdir $(call files,$(1))))

EXTENSION = scd2
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(top)scd2.control)

MODULE_big = scd2
OBJS := $(patsubst %.c,%.o,$(call files,src/*.c src/*/*.c src/*/*/*.c))
PG_CPPFLAGS = -I$(top)src
PG_CFLAGS = -MMD -MP

scripts := $(top)sql/extension
UPDATES := $(patsubst %,scd2--%.sql,$(notdir $(wildcard $(scripts)/*--*)))
DATA_built = scd2--$(EXTVERSION).sql $(UPDATES)

REGRESS := $(call names,sql/*.sql)
REGRESS_OPTS = --load-extension=scd2 --encoding=UTF8 --no-locale
ISOLATION := $(call names,test/specs/*.spec)
ISOLATION_OPTS = $(REGRESS_OPTS) --inputdir=$(top)test

EXTRA_CLEAN = $(OBJS:.o=.d) build

# Nothing here gains from JIT inlining, so do not make users install clang.
override with_llvm = no

# "make demo" and "make test" install PostgreSQL, so must work without it.
PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))
ifneq ($(PGXS),)
include $(PGXS)
else
all install installcheck uninstall clean:
	$(error "$(PG_CONFIG) --pgxs" finds no PGXS: set PG_CONFIG, or on Debian run test/tools/need server)
endif

# Look in the source tree for sources only, never for another build's objects.
override VPATH =
srcdir = $(top)
vpath %.c $(top)
vpath %.control $(top)

$(OBJS): | $(sort $(dir $(OBJS)))
$(sort $(dir $(OBJS))):
	$(MKDIR_P) $@

# The folders are prerequisites so that removing a part is noticed.
script_parts := $(wildcard $(scripts)/* $(scripts)/*/*.sql)
join_parts = awk -f $(scripts)/join.awk $(sort $(wildcard $(scripts)/$(1)/*.sql)) > $@

.DELETE_ON_ERROR:
scd2--$(EXTVERSION).sql: $(script_parts)
	$(call join_parts,install)
$(UPDATES): scd2--%.sql: $(script_parts)
	$(call join_parts,$*)

-include $(OBJS:.o=.d)
include $(top)test/tools/tasks.mk
