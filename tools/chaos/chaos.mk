chaos_option = $(if $($1),--$2 $($1))

chaos:
	@tools/setup/packages build kafka
	@$(MAKE) -s -j$$(nproc)
	@tools/lua tools/chaos/run.lua $(call chaos_option,SEED,seed) $(call chaos_option,SEEDS,seeds) \
		$(call chaos_option,ROUNDS,rounds) $(call chaos_option,IDEMPOTENCE,idempotence) \
		$(call chaos_option,TRANSACTIONS,transactions)

.PHONY: chaos
