# FILES narrows `lint` and `format` to some files or folders.
FILES ?= src lua spec tools $(wildcard bin examples)
LUA_FILES = $(shell find $(FILES) -type f -name '*.lua') \
	$(shell grep -rlE -m1 '^.!.*luajit$$' $(FILES) --exclude='*.lua' --exclude='*.md')
C_FILES = $(shell find $(FILES) -type f -name '*.[ch]')
TIDY_STAMPS = $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))

# A program that Debian lacks: the one on PATH, or else conda-forge's.
conda_program = program=$$(command -v $1) || program=$$(tools/setup/conda $1 $2)/bin/$1 && "$$program"
STYLUA = $(call conda_program,stylua,2.5.2)
LUA_LANGUAGE_SERVER = $(call conda_program,lua-language-server,3.17.1)

lint:
	@tools/setup/packages build lint
	@$(MAKE) -k -j$$(nproc) --output-sync lint-types lint-luacheck lint-format lint-tidy

lint-format:
	@$(if $(C_FILES),clang-format --dry-run -Werror $(C_FILES))
	@$(if $(strip $(LUA_FILES)),$(STYLUA) --check $(LUA_FILES))

lint-luacheck:
	@$(if $(strip $(LUA_FILES)),luacheck --quiet --no-color $(LUA_FILES))

# Its output is a progress bar with coloured findings in between.
lint-types:
	@mkdir -p $(BUILD)
	@$(LUA_LANGUAGE_SERVER) --check . --checklevel=Warning --check_format=pretty \
		--logpath=$(abspath $(BUILD)/luals) --metapath=$(abspath $(BUILD)/luals/meta) \
		>$(BUILD)/types.log || { tr '\r' '\n' <$(BUILD)/types.log | sed 's/\x1b\[[0-9;]*m//g' | \
		grep -E '\[(Warning|Error)\]'; echo "The reasoning is in $(BUILD)/types.log"; exit 1; }

lint-tidy: $(TIDY_STAMPS)

$(BUILD)/tidy/%.ok: %.c .clang-tidy $(BUILD)/declarations.inc $(wildcard tools/*/*.h tools/*/*/*.h)
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(KM_CFLAGS) $(CPPFLAGS) $(TIDY_FLAGS) >$@.log 2>&1 || \
		{ grep -E 'error: ' $@.log; echo "The reasoning is in $@.log"; exit 1; }
	@touch $@

format:
	@tools/setup/packages lint
	$(if $(C_FILES),@clang-format -i $(C_FILES))
	$(if $(strip $(LUA_FILES)),@$(STYLUA) $(LUA_FILES))

.PHONY: lint lint-format lint-luacheck lint-types lint-tidy format
