SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

test:
	@tools/setup/packages build unit kafka nginx rocks
	@tools/kafka/jars $(KAFKA_VERSION) >/dev/null
	@tools/spec $(or $(SPECS),$(if $(KAFKA_VERSION)$(KAFKA_APIS),spec/kafka))

test-unit:
	@tools/setup/packages build unit
	@tools/spec $(or $(SPECS),spec/unit)

# LeakSanitizer cannot see pointers in LuaJIT's heap, so it would report everything that Lua holds.
test-sanitize:
	@tools/setup/packages build unit
	@BUILD=$(BUILD)/sanitize CFLAGS="-O1 -g $(SANITIZERS)" \
		SANITIZER_RUNTIME=$$($(CC) -print-file-name=libasan.so) \
		ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1 \
		tools/spec $(or $(SPECS),spec/unit)

test-plain-luajit:
	@tools/setup/packages build unit
	@root=$$(tools/setup/plain-luajit) && BUILD=$(BUILD)/plain LUAJIT=$$root/usr/bin/luajit \
		LUA_PATH="$$(echo "$$root"/usr/share/luajit-*)/?.lua;;" \
		LD_LIBRARY_PATH=$$(echo "$$root"/usr/lib/*-linux-*) tools/spec $(or $(SPECS),spec/unit)

.PHONY: test test-unit test-sanitize test-plain-luajit
