# docs/performance.md describes ROWS, CLIENTS, SECONDS, REPEATS and WRAP.
bench:
	@tools/setup/packages build bench
	@$(MAKE) -s -j$$(nproc)
	@tools/lua tools/bench/run.lua --rows="$(or $(ROWS),headline)" --clients="$(CLIENTS)" \
		$(if $(SECONDS),--seconds="$(SECONDS)") $(if $(REPEATS),--repeats="$(REPEATS)")

bench-report:
	@tools/lua tools/bench/run.lua --rows=all --repeats=0

bench-docs:
	@tools/lua tools/bench/run.lua --rows=all --repeats=0 --publish

# The runner asks for these as it needs them.
BENCH_CC = mkdir -p $(@D) && $(CC) -std=gnu11 -D_GNU_SOURCE -O2 -g -Wall -Wextra -pthread -o $@
LIBRDKAFKA = $$(tools/setup/conda librdkafka 2.14)

$(BUILD)/bench/sink: $(wildcard tools/bench/sink/*) tools/bench/arguments.h
	$(BENCH_CC) $(filter %.c,$^) -lssl -lcrypto -lisal -lz -llz4 -lzstd -lsnappy

$(BUILD)/bench/librdkafka: tools/bench/librdkafka/driver.c tools/bench/arguments.h
	prefix=$(LIBRDKAFKA) && \
		$(BENCH_CC) $< -isystem "$$prefix/include" -L"$$prefix/lib" -Wl,-rpath,"$$prefix/lib" -lrdkafka

# Debian's Go is too old for franz-go.
$(BUILD)/bench/franz-go: $(wildcard tools/bench/franz-go/*)
	export CGO_ENABLED=0; $(call conda_program,go,1.26) build -C $(<D) -o $(abspath $@)

$(BUILD)/tidy/tools/bench/librdkafka/driver.ok: TIDY_FLAGS = -isystem "$(LIBRDKAFKA)/include"

.PHONY: bench bench-report bench-docs
