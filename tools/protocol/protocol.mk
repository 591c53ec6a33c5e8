PROTOCOL_TABLES := lua/kafmoon/protocol/generated

protocol:
	@tools/setup/packages kafka
	jars=$$(tools/kafka/jars) && rm -rf $(PROTOCOL_TABLES) && \
	  java -cp "$$jars/*" tools/protocol/Generate.java $(PROTOCOL_TABLES)

bench-protocol: all
	tools/lua tools/protocol/bench.lua
	tools/lua -joff tools/protocol/bench.lua

.PHONY: protocol bench-protocol
