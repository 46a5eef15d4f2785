-- Runs before Quarto numbers anything: completes the figures, and mends references to whatever
-- a copy of the template has left out.

local function describe_figure(figure)
  return figure:walk({
    Image = function(image)
      if not image.classes:includes("exhibit") then return nil end
      local stem = image.src:gsub("%.png$", "")
      local file = assert(io.open(stem .. ".json", "rb"))
      local drawn = quarto.json.decode(file:read("a"))
      file:close()
      image.attributes.width = drawn.width
      if quarto.doc.is_format("typst") then image.src = stem .. ".pdf" end
      return image
    end,
  })
end

function Pandoc(document)
  local present = {}
  local function record(element) present[element.identifier] = true end
  document:walk({ Div = record, Figure = record, Header = record, Span = record, Table = record })

  return document:walk({
    Figure = describe_figure,
    Link = function(link)
      local target = link.target:match("^#(.+)")
      if target and link.classes:includes("place") and not present[target] then return link.content end
    end,
    Span = function(span)
      local target = span.attributes.target
      if not span.classes:includes("pointer") then return nil end
      return present[target] and span.content or pandoc.Inlines(span.attributes.otherwise)
    end,
  })
end
