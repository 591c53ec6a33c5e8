local cjson = require "cjson"
local eventually = require "spec.support.eventually"
local kafka = require "kafmoon"
local List = require "pl.List"
local nginx = require "spec.support.nginx"
local process = require "spec.support.process"
local real = require "spec.support.kafka"

describe("the nginx example", function()
  local cluster

  local function start(example)
    return nginx.start { example = example, bootstrap_servers = cluster.bootstrap_servers }
  end

  local function read(topic, format)
    local argv = { "kcat", "-C", "-eq", "-b", cluster.bootstrap_servers, "-t", topic, "-f", format }
    return List(process.output(argv):gmatch "[^\n]+")
  end

  lazy_setup(function()
    cluster = real.shared()
  end)

  after_each(nginx.stop_all)

  it("access_log.conf ships a line for each request", function()
    cluster:topic { name = "access-log" }
    local server, wanted = start "access_log", List()
    for i = 10, 29 do
      assert.same({ status = 200, body = "hello\n" }, server:request("/page?" .. i))
      wanted:append("GET /page?" .. i .. " 200")
    end
    server:quit()

    local shipped = read("access-log", "%s\n"):map(function(json)
      local line = cjson.decode(json)
      return ("%s %s %d"):format(line.method, line.uri, line.status)
    end)
    assert.same(wanted, shipped:sort())
    assert.equal("", server:log())
  end)

  it("endpoint.conf answers with the partition and offset", function()
    cluster:topic { name = "events", partitions = 3 }
    local server, wanted = start "endpoint", List()
    for i = 1, 12 do
      local ack = cjson.decode(server:request("/events?key=user%3A" .. i, "body" .. i).body)
      wanted:append(("%d %d user:%d body%d"):format(ack.partition, ack.offset, i, i))
    end
    assert.same(wanted:sort(), read("events", "%p %o %k %s\n"):sort())
    assert.equal("", server:log())
  end)

  it("consumer.conf has a member in each worker, which leaves on a reload", function()
    cluster:topic { name = "prices", partitions = 4 }
    local server = start "consumer"
    local client = kafka.client { bootstrap_servers = cluster.bootstrap_servers }
    finally(function()
      client:close()
    end)

    local function members()
      local how = { coordinator = { group = "nginx-prices" } }
      local response = client:request("DescribeGroups", { groups = { "nginx-prices" } }, how)
      local group = response and response.groups[1]
      return List(group and group.group_state == "Stable" and group.members or {}):map(function(one)
        return one.member_id
      end)
    end

    local function serves(price)
      local lines = List.range(8):map(function(i)
        return ("item%d:%s\n"):format(i, price)
      end)
      local argv = { "kcat", "-P", "-b", cluster.bootstrap_servers, "-t", "prices", "-K", ":" }
      process.output(argv, { stdin = lines:join() })
      for i = 1, 8 do
        eventually(function()
          return server:request("/prices/item" .. i).body == price .. "\n", server:log()
        end)
      end
    end

    serves "3"
    local old = eventually(function()
      local now = members()
      return #now == 2 and now
    end)
    server:reload()
    server:await_old_workers()
    -- A member that had not left would stay for its session of 45 s.
    eventually(function()
      local now = members()
      return #now == 2 and not (old:contains(now[1]) or old:contains(now[2]))
    end, 30)
    serves "4"
    server:quit()

    local argv = { "kcat", "-eq", "-b", cluster.bootstrap_servers, "-G", "nginx-prices" }
    List(argv):extend { "-X", "auto.offset.reset=earliest", "prices" }
    assert.equal("", process.output(argv), "every record was committed")
    assert.same({}, server:errors())
  end)
end)
