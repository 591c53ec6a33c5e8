BUILD ?= build
CFLAGS ?= -O2 -g

SOURCES := $(wildcard src/*/*.c)
HEADERS := $(wildcard src/*.h src/*/*.h)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
LIBRARY := $(BUILD)/lib/kafmoon/libkafmoon.so

KM_CFLAGS := -std=gnu11 -D_GNU_SOURCE -Isrc -I$(BUILD) -fPIC -fvisibility=hidden -Wall -Wextra
# OpenSSL is linked in and hidden: a shared one would bind to the copy inside some nginx builds.
KM_LIBS := -l:libssl.a -l:libcrypto.a -lev -lcares -lisal -llz4 -lzstd -lsnappy -lm -pthread
# nodelete: nginx keeps a pointer to our event handler after it closes a Lua state.
KM_LDFLAGS := -shared -Wl,-z,nodelete -Wl,-z,defs -Wl,--exclude-libs,ALL -Wl,-Bsymbolic

all: $(LIBRARY)

$(LIBRARY): $(OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(KM_LDFLAGS) $(LDFLAGS) -o $@ $^ $(KM_LIBS)

$(BUILD)/%.o: %.c $(HEADERS) | $(BUILD)/declarations.inc
	@mkdir -p $(@D)
	$(CC) $(KM_CFLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/declarations.inc: $(HEADERS)
	@mkdir -p $(@D)
	$(CC) -E -P -DKM_FFI -Isrc -o $(BUILD)/declarations.h src/kafmoon.h
	od -An -v -tu1 $(BUILD)/declarations.h | sed 's/[0-9]\+/&,/g' > $@

clean:
	rm -rf $(BUILD)

include $(wildcard tools/*/*.mk)

.PHONY: all clean
