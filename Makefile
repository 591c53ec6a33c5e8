# Builds and installs the library. Each tools/*/*.mk adds targets; docs/development.md lists them.

BUILD ?= build
CFLAGS ?= -O2 -g

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LUADIR ?= $(PREFIX)/share/lua/5.1
LIBDIR ?= $(PREFIX)/lib/lua/5.1

# OpenSSL is linked in and hidden: a shared one would bind to the copy inside some nginx builds.
OPENSSL ?= static
OPENSSL_LIBS_static := -l:libssl.a -l:libcrypto.a
OPENSSL_LIBS_shared := -lssl -lcrypto
OPENSSL_LIBS := $(or $(OPENSSL_LIBS_$(OPENSSL)),$(error OPENSSL must be static or shared))

ifdef OPENSSL_DIR
override CPPFLAGS += -I$(OPENSSL_DIR)/include
override LDFLAGS += $(foreach lib,$(abspath $(OPENSSL_DIR)/lib64 $(OPENSSL_DIR)/lib),-L$(lib) -Wl,-rpath,$(lib))
endif

SOURCES := $(wildcard src/*/*.c)
HEADERS := $(wildcard src/*.h src/*/*.h)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
LIBRARY := $(BUILD)/lib/kafmoon/libkafmoon.so

KM_CFLAGS := -std=gnu11 -D_GNU_SOURCE -Isrc -I$(BUILD) -fPIC -fvisibility=hidden -Wall -Wextra
KM_LIBS := $(OPENSSL_LIBS) -lev -lcares -lisal -llz4 -lzstd -lsnappy -lm -ldl -pthread
# nodelete: nginx keeps a pointer to our event handler after it closes a Lua state.
KM_LDFLAGS := -shared -Wl,-z,nodelete -Wl,-z,defs -Wl,--exclude-libs,ALL -Wl,-Bsymbolic \
	-Wl,--version-script=tools/setup/exports.map

MAKEFLAGS += --no-print-directory
.DELETE_ON_ERROR:

all: $(LIBRARY)

$(LIBRARY): $(OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(KM_LDFLAGS) $(LDFLAGS) -o $@ $^ $(KM_LIBS)

$(BUILD)/%.o: %.c $(BUILD)/declarations.inc
	@mkdir -p $(@D)
	$(CC) $(KM_CFLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/declarations.inc: $(HEADERS) $(BUILD)/settings
	$(CC) -E -P -DKM_FFI -Isrc -o $(BUILD)/declarations.h src/kafmoon.h
	od -An -v -tu1 $(BUILD)/declarations.h | sed 's/[0-9]\+/&,/g' > $@

# Rewritten only when the settings change, which checks the libraries and rebuilds everything.
$(BUILD)/settings: export SETTINGS = $(CC) $(KM_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $(KM_LIBS)
$(BUILD)/settings: FORCE
	@mkdir -p $(@D)
	@echo "$$SETTINGS" | cmp -s - $@ || { \
		tools/setup/check-libraries "$(OPENSSL_LIBS)" $(CC) $(CPPFLAGS) $(LDFLAGS) && \
		echo "$$SETTINGS" > $@; }

install: $(LIBRARY)
	install -D -m 755 -t "$(DESTDIR)$(LIBDIR)/kafmoon" $(LIBRARY)
	find lua -name '*.lua' -printf '%P\n' | xargs -I {} install -D -m 644 lua/{} "$(DESTDIR)$(LUADIR)/{}"
	$(if $(wildcard bin/*),install -D -m 755 -t "$(DESTDIR)$(BINDIR)" $(wildcard bin/*))

demo:
	@tools/setup/packages build run
	@$(MAKE) -s -j$$(nproc)
	@tools/lua examples/demo.lua $(BROKERS)

clean:
	rm -rf $(BUILD)

include $(wildcard tools/*/*.mk)

.PHONY: all install demo clean FORCE
