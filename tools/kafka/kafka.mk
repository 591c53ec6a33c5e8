NODES ?= 1

kafka-up:
	@tools/setup/packages kafka
	@tools/lua tools/kafka/local.lua up $(NODES)

kafka-down:
	@tools/lua tools/kafka/local.lua down

.PHONY: kafka-up kafka-down
