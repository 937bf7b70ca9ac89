-- A little of everything that Lua's compiler, machine and libraries do.
local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end
local words = {}
for word in ("the quick brown fox jumps over the lazy dog 42 times"):gmatch("%w+") do
  words[#words + 1] = word:upper():rep(2, "-")
end
table.sort(words, function(a, b) return #a < #b or #a == #b and a < b end)
table.insert(words, 2, table.remove(words))
print(table.concat(words, " "), fib(7), select("#", table.unpack(words)))

local Point = {__name = "Point"}
Point.__index = Point
Point.__add = function(a, b) return setmetatable({x = a.x + b.x}, Point) end
Point.__lt = function(a, b) return a.x < b.x end
Point.__concat = function(a, b) return "p" .. b end
Point.__call = function(self, ...) return self.x, ... end
Point.__close = function() end
do
  local p <close> = setmetatable({x = 1.5}, Point)
  print((p + p).x // 1, p < p + p, p .. 3, p(1, 2), 7 % -3, 2 ^ 10, 5 & 3 | 8 >> 1, ~0, -p.x)
end

local squares = coroutine.wrap(function() for i = 10, 1, -3 do coroutine.yield(i * i) end end)
repeat local n = squares() until not n or n == 1
print(pcall(error, "no"), pcall(function() return #nil end), load("x = = 1"))
print(("%5d %-8s %q %.3f %x"):format(3, "ab", "a\nb", math.pi, 255), tonumber("0x1p4"))
print(("key = value"):match("^(%a+)%s*=%s*(.-)$"), ("a.b(c)"):gsub("%b()", "[%0]"), ("abc"):find("c"))
print(string.unpack("<i2z", string.pack("<i2z", -2, "ok")), utf8.len("h\u{e9}"), utf8.char(955))
print(load(string.dump(function(a) return a or [[long]] end), "dumped", "b")())

local counts, i = setmetatable({}, {__mode = "v"}), 0
::again::
i = i + 1
counts["k" .. i % 7], counts[i] = {}, i / 2
if i < 20 then goto again end
for key, value in pairs(counts) do while value == key do break end end
collectgarbage()
collectgarbage("generational")
for n = 1.0, 3 do counts[n] = {math.max(n, 2), math.floor(n), tostring(n):byte()} end
collectgarbage("step")
print(#debug.traceback("here"))
