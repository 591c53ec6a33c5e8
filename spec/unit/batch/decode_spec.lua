local batch = require "kafmoon.batch"
local batches = require "spec.support.batches"
local ffi = require "ffi"
local null = require "kafmoon.null"

local CODECS = { "none", "gzip", "snappy", "lz4", "zstd" }
local GZIP, SNAPPY = 1, 2

local function column(records, name)
  local values = {}
  for i, record in ipairs(records) do
    values[i] = record[name]
  end
  return values
end

local function compressed_payload(records, codec)
  return batch.encode(records, { compression_type = codec }):sub(batches.HEADER_SIZE + 1)
end

describe("kafka.batch", function()
  for _, codec in ipairs(CODECS) do
    it("reads back every field that it wrote, with " .. codec, function()
      local written = {
        { key = "k", value = ("text "):rep(50000), timestamp_ms = 1700000000000, headers = {} },
        {
          value = "",
          timestamp_ms = 5,
          headers = { { key = "a", value = "1" }, { key = "a", value = null } },
        },
        { key = "\0\255", timestamp_ms = 2 ^ 45, headers = { { key = "", value = "" } } },
      }
      local bytes = batch.encode(written, { compression_type = codec, base_offset = 2 ^ 40 })
      local records = assert(batch.decode(bytes, { topic = "orders", partition = 3 }))
      assert.same({ 3, 2 ^ 40 + 3 }, { records.count, records.next_offset })
      for i, expected in ipairs(written) do
        expected.topic, expected.partition, expected.offset = "orders", 3, 2 ^ 40 + i - 1
        assert.same(expected, records[i]:to_table())
      end
    end)

    it("never misreads a " .. codec .. " batch with a byte changed or its end missing", function()
      local values = { ("a"):rep(200), ("b"):rep(200) }
      local bytes = batch.encode(
        { { value = values[1] }, { value = values[2] } },
        { compression_type = codec }
      )
      for at = 17, #bytes do
        assert.is_nil((batch.decode(batches.flip_byte(bytes, at))))
        assert.equal(0, batch.decode(bytes:sub(1, at - 1)).count)
      end
    end)

    it("survives " .. codec .. " records that are damaged under a valid checksum", function()
      local bytes = batch.encode(
        { { key = "key", value = ("ab"):rep(90), headers = { h = "v" } } },
        { compression_type = codec }
      )
      local payload, refused = bytes:sub(batches.HEADER_SIZE + 1), 0
      for at = 1, #payload do
        for _, damaged in ipairs { batches.flip_byte(payload, at), payload:sub(1, at - 1) } do
          local records, err = batch.decode(
            batches.build { payload = damaged, count = 1, attributes = bytes:byte(23) }
          )
          if records then
            assert.is_table(records[1]:to_table())
          else
            assert.matches("BATCH", err.name) -- zstd can take damage for a lack of room
            refused = refused + 1
          end
        end
      end
      assert.is_true(refused >= #payload)
    end)
  end

  it("gives views of keys and values, and headers by key", function()
    local headers =
      { { key = "a", value = "first" }, { key = "a", value = "last" }, { key = "n", value = null } }
    local records =
      batch.decode(batch.encode { { key = "key", value = "value", headers = headers }, {} })
    assert.equal("value", ffi.string(records[1]:value_view()))
    assert.equal("key", ffi.string(records[1]:key_view()))
    assert.same({ nil, 0 }, { records[2]:value_view() })
    assert.equal("last", records[1]:header("a"))
    assert.equal(null, records[1]:header("n"))
    assert.is_nil(records[1]:header("missing"))
  end)

  it("reads nothing from no bytes", function()
    assert.equal(0, batch.decode(nil).count)
    assert.is_nil(batch.decode("").next_offset)
  end)

  it("leaves out records before the offset, and a batch that is cut short", function()
    local bytes = batches.build { offset = 10, {}, {}, {} } .. batches.build { offset = 13, {} }
    local records =
      batch.decode(bytes .. batches.build({ offset = 14, {} }):sub(1, -2), { offset = 12 })
    assert.same({ 12, 13 }, column(records, "offset"))
    assert.equal(14, records.next_offset)
  end)

  it("follows compaction's gaps and emptied batches", function()
    local records = batch.decode(
      batches.build { last_delta = 9, { delta = 2 }, { delta = 7 } }
        .. batches.build { offset = 10, last_delta = 4 }
    )
    assert.same({ 2, 7 }, column(records, "offset"))
    assert.equal(15, records.next_offset)
  end)

  it("gives every record the batch's time under log-append time", function()
    local appended = batches.LOG_APPEND_TIME
    local records = batch.decode(
      batches.build { attributes = appended, max_timestamp = 9000, { time_delta = 5 } }
        .. batches.build { offset = 1, { time_delta = -5 } }
    )
    assert.same({ 9000, 995 }, column(records, "timestamp_ms"))
    assert.same({ "log_append", "create" }, column(records, "timestamp_type"))
  end)

  it("hides markers, and the records of aborted transactions up to their marker", function()
    local function written(offset, producer_id, value)
      local attributes = batches.TRANSACTIONAL
      return batches.build {
        offset = offset,
        producer_id = producer_id,
        attributes = attributes,
        { value = value },
      }
    end
    local bytes = table.concat {
      written(0, 7, "kept"),
      batches.marker(1, 7, "commit"),
      written(2, 7, "aborted"),
      written(3, 8, "other producer"),
      batches.marker(4, 7, "abort"),
      written(5, 7, "later"),
      batches.marker(6, 7, "commit"),
      written(7, 7, "aborted again"),
    }
    local aborted = { { producer_id = 7, first_offset = 7 }, { producer_id = 7, first_offset = 2 } }
    local records = batch.decode(bytes, { aborted_transactions = aborted })
    assert.same({ "kept", "other producer", "later" }, column(records, "value"))
    assert.equal(5, batch.decode(bytes).count)
  end)

  it("reads gzip in several members", function()
    local first = { { value = ("a"):rep(500), timestamp_ms = 0 } }
    local empty_member = "\31\139\8\0\0\0\0\0\0\3\3\0" .. ("\0"):rep(8)
    local payload = empty_member .. compressed_payload(first, "gzip") .. empty_member
    local records =
      assert(batch.decode(batches.build { attributes = GZIP, count = 1, payload = payload }))
    assert.equal(first[1].value, records[1].value)
  end)

  it("reads snappy both raw and in Java's blocks", function()
    local function literal(bytes)
      return string.char(#bytes, (#bytes - 1) * 4) .. bytes
    end
    local plain, integer = batches.payload { { value = "some snappy text" } }, batches.integer
    local framed = "\130SNAPPY\0" .. integer(1, 4) .. integer(1, 4)
    for _, part in ipairs { plain:sub(1, 9), plain:sub(10) } do
      framed = framed .. integer(#literal(part), 4) .. literal(part)
    end
    for _, payload in ipairs { literal(plain), framed } do
      local records =
        assert(batch.decode(batches.build { attributes = SNAPPY, count = 1, payload = payload }))
      assert.equal("some snappy text", records[1].value)
    end
  end)

  it("names the topic, partition and offset of a corrupt batch", function()
    local bad = batches.flip_byte(batches.build { offset = 1, { value = "x" }, {} }, 66)
    local _, err = batch.decode(batches.build { {} } .. bad, { topic = "orders", partition = 2 })
    assert.same(
      { "CORRUPT_BATCH", "orders", 2, 1, 3 },
      { err.name, err.topic, err.partition, err.offset, err.next_offset }
    )
    assert.matches("offset 1 of topic orders, partition 2 fails its checksum", err.message)
  end)

  it("says so when the records are in an old format", function()
    local _, err = batch.decode(batches.format_one(4))
    assert.equal("UNSUPPORTED_FORMAT", err.name)
    assert.matches("format 0 or 1", err.message)
  end)

  for i = 2, #CODECS do
    it("refuses " .. CODECS[i] .. " that expands past the limit", function()
      local bytes = batch.encode(
        { { value = ("0"):rep(300000) } },
        { compression_type = CODECS[i] }
      )
      local _, err = batch.decode(bytes, { max_decompressed_bytes = 200000 })
      assert.equal("BATCH_TOO_LARGE", err.name)
      assert.equal(1, batch.decode(bytes, { max_decompressed_bytes = 400000 }).count)
      assert.equal(
        "BATCH_TOO_LARGE",
        select(2, batch.decode(bytes:rep(2), { max_decompressed_bytes = 400000 })).name
      )
    end)
  end

  it("keeps a record valid when all else about its batch is gone", function()
    local kept = {}
    for i, codec in ipairs(CODECS) do
      kept[i] =
        batch.decode(batch.encode({ { value = codec:rep(5000) } }, { compression_type = codec }))[1]
    end
    for _ = 1, 3 do
      collectgarbage()
      batch.decode(batch.encode({ { value = ("?"):rep(20000) } }, { compression_type = "lz4" }))
    end
    for i, codec in ipairs(CODECS) do
      assert.equal(codec:rep(5000), kept[i].value)
    end
  end)

  it("blames the caller for a wrong option or field", function()
    local _, raised = pcall(batch.decode, "", { ofset = 1 })
    assert.matches(
      'decode_spec.lua:%d+: unknown decode option "ofset"; did you mean "offset"',
      raised
    )
    assert.error_matches(function()
      batch.encode { { valu = "x" } }
    end, 'did you mean "value"')
    assert.error_matches(function()
      batch.encode {}
    end, "at least one record")
  end)
end)
