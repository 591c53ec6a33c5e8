-- Admin calls on SCRAM users.
local arguments = require "kafmoon.admin.arguments"
local items = require "kafmoon.admin.items"
local misuse = require "kafmoon.misuse"
local null = require "kafmoon.null"

---@type table<string, kafmoon.admin.Call>
local calls = {}

local MECHANISM_NAMES = { "SCRAM-SHA-256", "SCRAM-SHA-512" }
local MECHANISMS = {
  ["SCRAM-SHA-256"] = { code = 1, digest = "SHA256" },
  ["SCRAM-SHA-512"] = { code = 2, digest = "SHA512" },
}
local SALT_BYTES = 32

---@param user table
---@param entry table
---@return table user
local function take_credentials(user, entry)
  user.credentials = items.map(entry.credential_infos, function(info)
    local mechanism = MECHANISM_NAMES[info.mechanism] or "unknown"
    return { mechanism = mechanism, iterations = info.iterations }
  end)
  items.sort(user.credentials, "mechanism")
  return user
end

---@type kafmoon.admin.Step
local DESCRIBE = {
  api = "DescribeUserScramCredentials",
  action = "describe user",
  body = function(list)
    return { users = list }
  end,
  entries = function(response, list)
    return items.match(list, "name", response.results, "user")
  end,
  fill = take_credentials,
}

---@type kafmoon.admin.Work
local function describe_all(operation)
  local response, err = operation:ask {
    api = DESCRIBE.api,
    action = "describe users",
    body = function()
      return { users = null }
    end,
  }
  if not response then return nil, err end
  local users = items.map(response.results, function(entry)
    return take_credentials({ name = entry.user }, entry)
  end)
  return items.sort(users, "name")
end

calls.describe_scram_users = {
  arguments = 1,
  prepare = function(_, names)
    if names == nil then return describe_all end
    local users = arguments.named("user", names, "name")
    return function(operation)
      operation:run(DESCRIBE, users)
      return items.results(users)
    end
  end,
}

---@param operation kafmoon.admin.Operation
---@param user table
---@param request table
local function alter(operation, user, request)
  operation:run({
    api = "AlterUserScramCredentials",
    action = request.deletions and "delete user" or "set the password of user",
    to = "controller",
    changes = true,
    unsafe = request.deletions ~= nil,
    body = function()
      return request
    end,
    entries = function(response)
      return response.results
    end,
  }, { user })
end

calls.set_scram_user = {
  arguments = 2,
  options = { mechanism = MECHANISMS, iterations = "iterations" },
  prepare = function(options, name, password)
    arguments.check("the user", name, "name")
    if type(password) ~= "string" or password == "" then
      misuse.raise("the password must be a string that is not empty")
    end
    return function(operation)
      local crypto = require "kafmoon.security.crypto"
      local user = {
        name = name,
        mechanism = options.mechanism or "SCRAM-SHA-512",
        iterations = options.iterations or 4096,
      }
      local mechanism, salt = MECHANISMS[user.mechanism], crypto.random(SALT_BYTES)
      local credential = {
        name = name,
        mechanism = mechanism.code,
        iterations = user.iterations,
        salt = salt,
        salted_password = crypto.pbkdf2(mechanism.digest, password, salt, user.iterations),
      }
      alter(operation, user, { upsertions = { credential } })
      return items.results({ user }, true)
    end
  end,
}

calls.delete_scram_user = {
  arguments = 1,
  options = { mechanism = MECHANISMS },
  prepare = function(options, name)
    arguments.check("the user", name, "name")
    return function(operation)
      local user = { name = name, credentials = { { mechanism = options.mechanism } } }
      if not options.mechanism then operation:run(DESCRIBE, { user }) end
      -- A request may change a user only once.
      for _, credential in ipairs(user.credentials) do
        local mechanism = MECHANISMS[credential.mechanism]
        if mechanism then
          alter(operation, user, { deletions = { { name = name, mechanism = mechanism.code } } })
        end
      end
      user.credentials = nil
      return items.results({ user }, true)
    end
  end,
}

return { calls = calls }
