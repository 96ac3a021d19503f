-- The load of benchmarks/serving.py. Arguments: the kind of request, a folder with the escaped ids in
-- users.txt and items.txt, the number of intents, and a rating to write.
local kind, intents, rating
local users, items = {}, {}
local sent, answered = 0, 0
local json = {["Content-Type"] = "application/json"}

local function any(list) return list[math.random(#list)] end

local function blend(user)
  return wrk.format("GET", "/users/" .. user .. "/recommendations?exclude=" .. any(items))
end

-- A fifth each of events, together and rank; the rest are lists under a price.
local function shop(filtered)
  local turn, user = math.random(5), any(users)
  if turn == 1 then
    local body = string.format('{"events":[{"user_id":"%s","item_id":"%s","kind":"purchase"}]}', user, (any(items):gsub("%%20", " ")))
    return wrk.format("POST", "/events", json, body)
  elseif turn == 2 then
    return wrk.format("GET", "/items/" .. any(items) .. "/together")
  elseif turn == 3 then
    local first = math.random(#items - 50)
    local body = '{"item_ids":["' .. table.concat(items, '","', first, first + 49):gsub("%%20", " ") .. '"]}'
    return wrk.format("POST", "/users/" .. user .. "/rank", json, body)
  end
  return wrk.format("GET", "/users/" .. user .. filtered .. math.random(2, 10))
end

local kinds = {
  shop = function() return shop("/recommendations?filter=price%3C") end,
  ["peer shop"] = function() return shop("/cheap?below=") end,
  indexed = function() return wrk.format("GET", "/users/" .. any(users) .. "/indexed?exclude=" .. any(items)) end,
  blend = function() return blend(any(users)) end,
  first = function()  -- Each user once, so that no cache of the worker's can help.
    sent = sent + 1
    return blend(users[(sent - 1) % #users + 1])
  end,
  intent = function()
    local query = "?intent=" .. math.random(0, intents - 1) .. "&exclude=" .. any(items)
    return wrk.format("GET", "/users/" .. any(users) .. "/recommendations" .. query)
  end,
  mix = function()
    local first = math.random(0, intents - 1)
    local second = (first + math.random(intents - 1)) % intents
    local body = string.format('{"weights":{"%d":0.7,"%d":0.3},"exclude":["%s"]}', first, second, any(items))
    return wrk.format("POST", "/users/" .. any(users) .. "/intent-mix", json, body)
  end,
  similar = function()
    return wrk.format("GET", "/items/" .. any(items) .. "/similar?exclude=" .. any(items))
  end,
  writes = function()
    if math.random() >= 0.1 then return blend(any(users)) end
    return wrk.format("PUT", "/users/" .. any(users) .. "/ratings/" .. any(items), json, rating)
  end,
}

function init(arguments)
  kind, intents, rating = arguments[1], tonumber(arguments[3]), '{"rating":' .. arguments[4] .. '}'
  for line in io.lines(arguments[2] .. "/users.txt") do users[#users + 1] = line end
  for line in io.lines(arguments[2] .. "/items.txt") do items[#items + 1] = line end
  math.randomseed(os.time())
  if kind == "first" then
    response = function()
      answered = answered + 1
      if answered == #users then
        wrk.thread:stop()
        print("finished")
        io.flush()
      end
    end
  end
end

function request() return kinds[kind]() end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(summary.requests, summary.duration, latency:percentile(50), latency:percentile(99), failed)
end
