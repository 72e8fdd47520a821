-- Lists the lines on which each word of a file stands, the commonest word first.
-- Usage: word_index.lua FILE LINES
local places, words, number = {}, {}, 0
for line in io.lines(arg[1]) do
    number = number + 1
    if number > tonumber(arg[2]) then break end
    for word in line:lower():gsub("_", " "):gmatch("%a+") do
        if not places[word] then
            places[word] = {}
            words[#words + 1] = word
        end
        table.insert(places[word], { line = number })
    end
end
table.sort(words, function(a, b)
    return #places[a] > #places[b] or #places[a] == #places[b] and a < b
end)
for _, word in ipairs(words) do
    local lines = {}
    for i, place in ipairs(places[word]) do
        lines[i] = string.format("%d", place.line)
    end
    print(word, table.concat(lines, " "))
end
