# docs/reliability.md describes it.
soak:
	@tools/setup/packages build kafka
	@$(MAKE) -s -j$$(nproc)
	@tools/lua tools/soak/run.lua $(or $(ROUNDS),10000)

.PHONY: soak
