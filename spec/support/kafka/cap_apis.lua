-- With KAFKA_APIS=2.1, tools/lua runs this first, so every client speaks as if to that release.

-- The highest versions, from ApiKeys in kafka-clients 2.1.0.
local RELEASES = {
  ["2.1"] = {
    Produce = 7,
    Fetch = 10,
    ListOffsets = 4,
    Metadata = 7,
    OffsetCommit = 6,
    OffsetFetch = 5,
    FindCoordinator = 2,
    JoinGroup = 3,
    Heartbeat = 2,
    LeaveGroup = 2,
    SyncGroup = 2,
    DescribeGroups = 2,
    ListGroups = 2,
    SaslHandshake = 1,
    ApiVersions = 2,
    CreateTopics = 3,
    DeleteTopics = 3,
    DeleteRecords = 1,
    InitProducerId = 1,
    OffsetForLeaderEpoch = 2,
    AddPartitionsToTxn = 1,
    AddOffsetsToTxn = 1,
    EndTxn = 1,
    WriteTxnMarkers = 0,
    TxnOffsetCommit = 2,
    DescribeAcls = 1,
    CreateAcls = 1,
    DeleteAcls = 1,
    DescribeConfigs = 2,
    AlterConfigs = 1,
    AlterReplicaLogDirs = 1,
    DescribeLogDirs = 1,
    SaslAuthenticate = 0,
    CreatePartitions = 1,
    CreateDelegationToken = 1,
    RenewDelegationToken = 1,
    ExpireDelegationToken = 1,
    DescribeDelegationToken = 1,
    DeleteGroups = 1,
  },
}

local highest = assert(RELEASES[os.getenv "KAFKA_APIS"], "KAFKA_APIS can only be 2.1")
local caps = {}
for _, api in ipairs(require "kafmoon.protocol.generated.apis") do
  caps[api[1]] = highest[api[1]] or -1
end
require("kafmoon.options").by_name.max_api_versions.default = caps
