nginx-soak:
	@tools/setup/packages build support nginx procps wrk
	@$(MAKE) -s -j$$(nproc)
	@tools/lua tools/nginx/soak.lua $(or $(REQUESTS),5000000) $(or $(KAFKA),up stalled down)

.PHONY: nginx-soak
