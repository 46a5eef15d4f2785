-- Runs after Quarto has expanded its shortcodes, so that it cannot take users' text for one:
-- sets the title and the stamp, and puts each table in place in the writer's own language.

local format = quarto.doc.is_format("typst") and "typst" or quarto.doc.is_format("docx") and "openxml" or "html"
local suffix = ({ typst = ".typ", openxml = ".xml", html = ".html" })[format]

local function read(path)
  local file = assert(io.open(path, "rb"))
  local text = file:read("a")
  file:close()
  return text
end

-- Each table brings the same long style sheet, and Pandoc is slow to embed them.
local seen = {}
local function only_once(sheet)
  if seen[sheet] then return "" end
  seen[sheet] = true
end

local function table_file(block)
  local link = #block.content == 1 and block.content[1]
  if link and link.t == "Link" and link.classes:includes("exhibit") then
    local text = read(link.target:gsub("%.html$", suffix))
    if format == "html" then text = text:gsub("<style>.-</style>", only_once, 1) end
    return pandoc.RawBlock(format, text)
  end
end

-- A figure's notes are known only once the figure is drawn.
local function figure_note(span)
  if span.classes:includes("figure-notes") then
    return pandoc.Inlines(quarto.json.decode(read(span.attributes.file)).note)
  end
end

local function word_contents(document)
  local lines = pandoc.Blocks({ pandoc.Div(pandoc.Para("Contents"), { ["custom-style"] = "TOC Heading" }) })
  document:walk({
    Header = function(header)
      if header.level == 1 then
        local line = pandoc.Para(pandoc.Link(header.content, "#" .. header.identifier))
        lines:insert(pandoc.Div(line, { ["custom-style"] = "Compact" }))
      end
    end,
  })
  return lines
end

-- Typst would turn `--` into a dash, `-1` into a minus sign, `...` into one character and `1.` into a list,
-- and Pandoc would straighten curly quotes.
local altered = { "%-[-?%d]", "%.%.%.", "^%d+%.$", "^[-+=/]+$", "‘", "’", "“", "”" }

local function as_typed(word)
  for _, pattern in ipairs(altered) do
    if word.text:find(pattern) then
      return pandoc.RawInline("typst", '#"' .. word.text:gsub('[\\"]', "\\%0") .. '";')
    end
  end
end

function Pandoc(document)
  local meta = document.meta
  local function part(div)
    local words = pandoc.utils.blocks_to_inlines(div.content)
    for _, key in ipairs({ "title", "subtitle" }) do
      if div.classes:includes("report-" .. key) then
        meta[key] = words
        meta.pagetitle = meta.title and pandoc.Inlines(pandoc.utils.stringify(meta.title))
        return {}
      end
    end
    if div.classes:includes("cell") then
      return div.content -- or the headings in it would be missing from the page's contents
    elseif div.classes:includes("stamp") then
      meta.stamp = words
      div.attributes["custom-style"] = "Stamp"
      return format == "typst" and {} or div
    elseif div.classes:includes("contents") then
      if format == "typst" then return pandoc.RawBlock("typst", "#show: contents") end
      return format == "openxml" and word_contents(document) or {}
    elseif div.classes:includes("sources") and format == "typst" then
      return { pandoc.RawBlock("typst", "#sources["), div, pandoc.RawBlock("typst", "]") }
    end
  end
  document = document:walk({ Para = table_file, Plain = table_file, Span = figure_note, Div = part })
  document.meta = meta
  return format == "typst" and document:walk({ Str = as_typed }) or document
end
