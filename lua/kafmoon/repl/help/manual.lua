-- What `help` says of each function: its signature, a summary, and perhaps more.
local REQUEST_OPTIONS =
  "node leader coordinator controller timeout retry check version max_version idempotent fail_fast"

local manual = {}

manual.prompt = {
  {
    "topics([topic])",
    "The topics, or one's partitions and offsets.",
    example = 'topics("orders")',
  },
  {
    "tail(topic, [count])",
    "A topic's newest records, ten by default.",
    example = 'tail("orders", 3)[1].value',
  },
  { "groups()", "The consumer groups." },
  { "lag(group)", "How far a group is behind in each partition." },
  { "nodes()", "Each broker's state, requests in flight and latency." },
  {
    "trace([on])",
    "Shows requests, retries and connections as they go.",
    details = "trace(false) ends it.",
  },
  { "more([count])", "The next page of a long result." },
  { "show(value)", "Prints a value with nothing cut." },
  { "help([subject])", "Explains a function, option, error or API." },
  { "exit([status])", "Flushes and leaves, as Ctrl-D does." },
  { "quit([status])", "The same as exit." },
}

manual.kafka = {
  about = 'kafka is the library, as require "kafmoon" gives it.',
  {
    "kafka.client(options)",
    "A new client.",
    details = "It connects when it is first used.",
    scope = "client",
    example = 'kafka.client { client_id = "second" }',
  },
  {
    "kafka.spawn(fn, ...)",
    "Runs a function as a task, beside the prompt.",
    example = 'task = kafka.spawn(function() kafka.sleep(1) print("done") end)',
  },
  { "kafka.wait_all(tasks, [timeout])", "Waits for tasks, and lists their results." },
  { "kafka.sleep(seconds)", "Waits while everything else goes on." },
  { "kafka.now()", "Seconds on the monotonic clock." },
  { "kafka.lines([file])", "Iterates over a pipe's lines while everything else goes on." },
  { "kafka.on_signal(signal, fn)", 'Calls a function when a signal such as "TERM" comes.' },
  {
    "kafka.shared_producer(id, options)",
    "One producer for each name and process, as nginx needs.",
    scope = "client",
  },
  { "kafka.config.load(path)", "Reads a client.properties into options." },
  { "kafka.batch.encode(records, [settings])", "The bytes for a raw Produce." },
  { "kafka.batch.decode(bytes, [settings])", "The records in a raw Fetch." },
  {
    "kafka.retry.exponential([options])",
    "A retry policy that doubles its pause.",
    options = "base max",
  },
  {
    "kafka.retry.limit(attempts, [policy])",
    "A policy that gives up after so many attempts.",
    example = 'client:request("Metadata", { topics = {} }, { retry = kafka.retry.limit(3) })',
  },
  {
    "kafka.retry.budget([options], [policy])",
    "A policy that rations retries among its users.",
    options = "burst ratio per_second",
  },
  {
    "kafka.retry.breaker([options], [policy])",
    "A policy that rests after a run of failures.",
    options = "failures cooldown",
  },
}

manual.client = {
  about = "A client holds the connections, and sends any Kafka request.",
  {
    "client:request(api, [body], [options])",
    "Sends any request, and waits for the response.",
    details = 'help("Metadata") shows the fields of an API. With check = true, an error code '
      .. "in the response becomes nil, err.",
    options = REQUEST_OPTIONS,
    example = 'client:request("Metadata", { topics = { { name = "orders" } } })',
  },
  {
    "client:send(api, [body], [options], callback)",
    "The same without waiting; callback(response, err) runs once.",
    options = REQUEST_OPTIONS,
  },
  { "client:poll([timeout])", "Lets I/O and callbacks run." },
  {
    "client:producer([options])",
    "A new producer.",
    scope = "producer",
    example = 'client:producer { compression_type = "lz4" }',
  },
  {
    "client:consumer([options])",
    "A new consumer.",
    scope = "consumer",
    example = 'consumer = client:consumer { group_id = "billing" }',
  },
  { "client:admin([options])", "A new admin client.", options = "timeout retry" },
  {
    "client:metadata([topics], [options])",
    "Brokers, topics and leaders, from the cache if it has them.",
    options = "timeout refresh fail_fast",
  },
  { "client:nodes()", "Each broker's connection, API versions and last error." },
  { "client:stats()", "Counters and latency percentiles, by node and by API." },
  { "client:ready(node)", "Whether a broker can take a request; if not, it connects." },
  { "client:disconnect(node)", "Closes the connections to a broker." },
  {
    "client:on(event, fn)",
    "Calls fn(info) at each event, and returns a remover.",
    details = "The events are state, request, sent, response, retry, throttle and log.",
    example = 'client:on("retry", function(info) print(info.error) end)',
  },
  { "client:close([timeout])", "Closes its consumers, producers and connections." },
}

manual.producer = {
  about = "A producer gathers records into batches, and delivers them in order.",
  {
    "producer:send(topic, key, value, [options])",
    "Buffers a record, and returns at once.",
    details = "The key and the value are strings or nil.",
    options = "headers partition timestamp_ms on_delivery tag",
    example = 'producer:send("orders", "ada", "tea", { headers = { source = "prompt" } })',
  },
  {
    "producer:send_sync(topic, key, value, [options])",
    "Sends a record, and waits for its partition and offset.",
    options = "headers partition timestamp_ms timeout",
    example = 'producer:send_sync("orders", "ada", "tea")',
  },
  {
    "producer:send_batch(records, [timeout])",
    "Sends a list of records, and gives a result for each.",
    example = 'producer:send_batch { { topic = "orders", value = "tea" } }',
  },
  { "producer:flush([timeout])", "Waits for the records sent so far." },
  {
    "producer:transaction(fn, [timeout])",
    "Runs fn(txn), and commits unless it fails.",
    details = "The producer needs a transactional_id.",
  },
  { "producer:begin([timeout])", "Opens a transaction." },
  {
    "producer:commit_offsets(consumer, [timeout])",
    "Adds a consumer's progress to the transaction.",
  },
  { "producer:commit([timeout])", "Flushes, and commits the transaction." },
  { "producer:abort([timeout])", "Aborts the transaction." },
  { "producer:close([timeout])", "Flushes, and takes no more records." },
}

local PLACES = 'A place is an offset, "beginning", "end", { timestamp_ms = t } or { last = n }.'

manual.consumer = {
  about = "A consumer, from client:consumer(), reads topics alone or in a group.",
  {
    "consumer:subscribe(topics)",
    "Reads these topics; in a group, its share of them.",
    details = "The list may have a pattern, and a place as its start. " .. PLACES,
    example = 'consumer:subscribe { "orders" }',
  },
  {
    "consumer:assign(partitions)",
    "Reads exactly these partitions.",
    details = "Each offset is a place. " .. PLACES,
  },
  {
    "consumer:records([timeout])",
    "Iterates until stop(), or until none comes in time.",
    example = "for record in consumer:records(1) do print(record.value) end",
  },
  { "consumer:poll([timeout])", "Waits for a batch of records." },
  { "consumer:stop()", "Ends the loop after the record in hand." },
  { "consumer:commit([offsets], [timeout])", "Commits all that was iterated, or up to a record." },
  { "consumer:committed(topic, partition, [timeout])", "The group's offset." },
  { "consumer:position(topic, partition, [timeout])", "The offset of the next record." },
  { "consumer:lag([timeout])", "How far each position is behind." },
  { "consumer:seek(topic, partition, place)", "Moves to a place.", details = PLACES },
  { "consumer:rewind()", "Goes back to the committed offsets." },
  { "consumer:pause([topic], [partition])", "Stops reading some partitions, or all." },
  { "consumer:resume([topic], [partition])", "Undoes pause." },
  { "consumer:assignment()", "The partitions that it reads now." },
  { "consumer:unsubscribe([timeout])", "Commits, and gives up every partition." },
  { "consumer:close([timeout])", "Commits, and leaves the group." },
}

manual.batch = {
  about = "A batch, from consumer:poll(), has a count of records.",
  { "batch:records()", "Iterates over them." },
}

manual.record = {
  about = "A record has topic, partition, offset, timestamp_ms, key, value and headers.",
  { "record:header(key)", "The value of the last header with that key." },
  { "record:to_table()", "A plain copy, which send_batch accepts." },
  { "record:key_view()", "The key's pointer and length, without a copy." },
  { "record:value_view()", "The value's pointer and length, without a copy." },
}

manual.task = {
  about = "A task, from kafka.spawn(), runs whenever other code waits.",
  { "task:wait([timeout])", "Its function's results, or its error raised again." },
  { "task:cancel()", "Makes its current or next wait raise CANCELLED." },
}

local CREATE_OPTIONS =
  "partitions replication_factor assignments configs if_not_exists validate_only"

manual.admin = {
  about = "The admin client manages topics, configs, groups, ACLs, users and replicas.",
  { "admin:describe_cluster([options])", "The cluster's id, controller and brokers." },
  { "admin:list_topics([options])", "Every topic.", options = "internal" },
  { "admin:describe_topic(topic, [options])", "A topic's partitions, leaders and replicas." },
  { "admin:describe_topics(topics, [options])", "The same for a list." },
  {
    "admin:create_topic(topic, [options])",
    "Creates a topic, ready to be written to.",
    options = CREATE_OPTIONS,
    example = 'admin:create_topic("events", { partitions = 6 })',
  },
  { "admin:create_topics(topics, [options])", "The same for a list.", options = CREATE_OPTIONS },
  {
    "admin:delete_topic(topic, [options])",
    "Deletes a topic and its records.",
    options = "if_exists",
  },
  { "admin:delete_topics(topics, [options])", "The same for a list.", options = "if_exists" },
  {
    "admin:add_partitions(topic, options)",
    "Raises a topic's partitions to a total.",
    options = "total assignments validate_only",
    example = 'admin:add_partitions("orders", { total = 12 })',
  },
  {
    "admin:describe_configs(resources, [options])",
    "The configs of topics, brokers or groups.",
    options = "names",
    example = 'admin:describe_configs({ topic = "orders" }).entries',
  },
  {
    "admin:alter_configs(resources, changes, [options])",
    "Sets configs; kafka.null restores a default.",
    options = "validate_only",
    example = 'admin:alter_configs({ topic = "orders" }, { retention_ms = 3600000 })',
  },
  {
    "admin:list_offsets(partitions, [options])",
    "Each partition's end, start or offset at a time.",
    options = "at timestamp_ms isolation_level",
    example = 'admin:list_offsets("orders", { at = "earliest" })',
  },
  {
    "admin:delete_records(partitions, [options])",
    "Deletes the records before an offset.",
    options = "before",
  },
  { "admin:list_groups([options])", "Every group." },
  { "admin:describe_group(group, [options])", "A group's state, members and assignments." },
  { "admin:describe_groups(groups, [options])", "The same for a list." },
  { "admin:delete_group(group, [options])", "Deletes an empty group." },
  { "admin:delete_groups(groups, [options])", "The same for a list." },
  { "admin:group_offsets(group, [options])", "What a group has committed." },
  {
    "admin:group_lag(group, [options])",
    "How far a group is behind.",
    options = "isolation_level",
  },
  {
    "admin:reset_offsets(group, partitions, options)",
    "Moves an empty group's offsets.",
    options = "to offset timestamp_ms shift_by validate_only",
    example = 'admin:reset_offsets("audit", "orders", { to = "earliest" })',
  },
  { "admin:delete_offsets(group, partitions, [options])", "Forgets a group's offsets." },
  { "admin:create_acls(acls, [options])", "Allows or denies operations." },
  { "admin:describe_acls([acls], [options])", "The ACLs that match a filter." },
  { "admin:delete_acls(acls, [options])", "Deletes the ACLs that match filters." },
  { "admin:describe_scram_users([users], [options])", "SCRAM users and their mechanisms." },
  {
    "admin:set_scram_user(user, password, [options])",
    "Creates a SCRAM user, or changes a password.",
    options = "mechanism iterations",
  },
  { "admin:delete_scram_user(user, [options])", "Deletes a SCRAM user.", options = "mechanism" },
  {
    "admin:elect_leaders([partitions], [options])",
    "Elects preferred or unclean leaders.",
    options = "type",
  },
  {
    "admin:reassign_partitions(partitions, [options])",
    "Starts moving partitions to other replicas.",
  },
  { "admin:list_reassignments([options])", "The moves under way." },
  { "admin:cancel_reassignments(partitions, [options])", "Stops moves." },
}

manual.cluster = {
  about = "The mock cluster runs inside this process, and fails when you tell it to.",
  {
    "cluster:fail(fault)",
    "Answers matching requests with an error.",
    details = "Its fields are api, error, times, node, topic, partition, after and message.",
    example = 'cluster:fail { api = "Produce", error = "NOT_ENOUGH_REPLICAS", times = 2 }',
  },
  { "cluster:intercept(api, fn)", "Passes requests to fn(request, context) first." },
  {
    "cluster:stop_broker(node, [options])",
    "Closes a broker; others take over its partitions.",
    options = "elect",
  },
  { "cluster:start_broker(node)", "Brings it back." },
  { "cluster:move_leader(topic, partition, node)", "Gives a partition another leader." },
  {
    "cluster:create_topic(topic, [options])",
    "Creates a topic.",
    options = "partitions replication_factor",
  },
  { "cluster:delete_topic(topic)", "Deletes a topic." },
  { "cluster:partition(topic, partition)", "A partition's leader and offsets." },
  { "cluster:truncate(topic, partition, offset)", "Loses the end of a log." },
  { "cluster:delete_records(topic, partition, offset)", "Moves the start of a log." },
  { "cluster:requests([api])", "The requests that have come." },
}

return manual
