FUZZ_TARGETS := $(basename $(notdir $(wildcard spec/fuzz/*.c)))
FUZZERS ?= $(FUZZ_TARGETS)
FUZZ_SECONDS ?= 60
FUZZ_BUILD := $(BUILD)/fuzz

# The corpus stays between runs. An input that fails is saved in $(FUZZ_BUILD), and the target
# replays it when given its path.
fuzz:
	@tools/setup/packages build run clang libclang-rt-dev
	@$(MAKE) -s -j$$(nproc)
	@$(MAKE) -s -j$$(nproc) BUILD=$(FUZZ_BUILD) CC=clang \
		CFLAGS="-O1 -g $(SANITIZERS) -fsanitize=fuzzer-no-link" $(FUZZERS:%=$(FUZZ_BUILD)/fuzz-%)
	@mkdir -p $(FUZZ_TARGETS:%=$(FUZZ_BUILD)/corpus/%)
	@tools/lua tools/fuzz/seeds.lua $(FUZZ_BUILD)/corpus
	@for target in $(FUZZERS); do \
		log=$(FUZZ_BUILD)/$$target.log; \
		$(FUZZ_BUILD)/fuzz-$$target -max_total_time=$(FUZZ_SECONDS) -timeout=20 \
			-malloc_limit_mb=64 -artifact_prefix=$(FUZZ_BUILD)/$$target- \
			$(FUZZ_BUILD)/corpus/$$target 2>$$log || { tail -n 60 $$log; exit 1; }; \
		echo "$$target: $$(tail -n 1 $$log)"; \
	done

$(BUILD)/fuzz-%: spec/fuzz/%.c spec/fuzz/fuzz.h $(OBJECTS)
	$(CC) $(KM_CFLAGS) $(CPPFLAGS) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $< $(OBJECTS) $(KM_LIBS)

.PHONY: fuzz
