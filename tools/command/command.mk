# Parsing Lua would take half the time of a short command, so bin/kafmoon reads bytecode if it can.
BYTECODE := $(BUILD)/lib/kafmoon/command.bytecode
COMPILE := $(if $(shell command -v luajit),luajit tools/command/compile.lua)

all: $(if $(COMPILE),$(BYTECODE))
install: install-bytecode

$(BYTECODE): $(shell find lua -name '*.lua') tools/command/compile.lua
	@mkdir -p $(@D)
	@$(COMPILE) "$(CURDIR)/lua" $@

install-bytecode:
	@install -d "$(DESTDIR)$(LIBDIR)/kafmoon"
	@rm -f "$(DESTDIR)$(LIBDIR)/kafmoon/command.bytecode"
	$(if $(COMPILE),$(COMPILE) "$(LUADIR)" "$(DESTDIR)$(LIBDIR)/kafmoon/command.bytecode")
	$(if $(COMPILE),@chmod 644 "$(DESTDIR)$(LIBDIR)/kafmoon/command.bytecode")

.PHONY: install-bytecode
