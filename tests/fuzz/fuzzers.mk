# Builds the fuzzers with clang, whatever the rest was built with; "make fuzzers" sets the variables.
# What reads no trace, such as symbols/ and generated code, comes from the ordinary build.

SANITIZE = -fsanitize=address,undefined -fno-sanitize-recover=all
# These two kinds of feedback depend on addresses, and would make a seeded run differ.
FEEDBACK = -fsanitize=fuzzer-no-link -fno-sanitize-coverage=stack-depth,trace-cmp
COMPILE = mkdir -p $(@D) && clang -O0 -gline-tables-only -MMD -MP $(FLAGS) -c $< -o $@

ANALYSIS = $(filter-out analysis/trace/% generated/%,$(filter analysis/%.c,$(ANALYSIS_SOURCES))) \
	analysis/trace/event-hex.c
DRAIN = $(filter-out probes/weft.c,$(filter %.c,$(DRAIN_SOURCES)))
EVENTS_OBJECTS = $(patsubst %.c,fuzz/%.o,$(ANALYSIS) cli/main.c tests/fuzz/events.c tests/fuzz/script.c)
ARENA_OBJECTS = $(patsubst %.c,fuzz/%.o,$(DRAIN) tests/fuzz/arena.c)
CLI_ARCHIVES = $(patsubst %.la,.libs/%.a,$(filter %.la,$(CLI_LIBS)))

all: fuzz/events fuzz/arena

fuzz/events: $(EVENTS_OBJECTS) $(filter-out %main.o,$(CLI_OBJECTS)) $(CLI_ARCHIVES)
	clang $(SANITIZE) -fsanitize=fuzzer $^ $(filter-out %.la,$(LIBS) $(CLI_LIBS)) -o $@

fuzz/arena: $(ARENA_OBJECTS)
	clang $(SANITIZE) -fsanitize=fuzzer $^ -o $@

fuzz/cli/main.o: $(SOURCE)/cli/main.c
	$(COMPILE) -Dmain=weft_main

fuzz/probes/%.o: $(SOURCE)/probes/%.c
	$(COMPILE) $(SANITIZE) $(FEEDBACK) -include tests/fuzz/no-lttng.h

fuzz/tests/%.o: $(SOURCE)/tests/%.c
	$(COMPILE) -O1 -fsanitize=address

fuzz/analysis/%.o: $(SOURCE)/analysis/%.c fuzz/glib.pch
	$(COMPILE) $(SANITIZE) $(FEEDBACK) -include-pch fuzz/glib.pch

# Reading GLib's headers would be half of the work.
fuzz/glib.pch: config.status
	mkdir -p fuzz && echo '#include <glib.h>' >fuzz/glib-only.h
	clang -O0 $(FLAGS) $(SANITIZE) $(FEEDBACK) -x c-header fuzz/glib-only.h -o $@

-include $(EVENTS_OBJECTS:.o=.d) $(ARENA_OBJECTS:.o=.d)
