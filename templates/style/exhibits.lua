-- Runs before Quarto numbers anything: completes the figures, and mends references to whatever
-- a copy of the template has left out.

-- It floats if the other figures do, so that the pages of one figure stay in order.
local function floating(block)
  if not quarto.doc.is_format("typst") then return { block } end
  return { pandoc.RawBlock("typst", '#figure(kind: "quarto-float-fig", supplement: none, numbering: none)['), block, pandoc.RawBlock("typst", "]") }
end

-- On paper, a figure that is taller than a page comes as several images. The last has the caption.
local function describe_figure(figure)
  local blocks, suffix = pandoc.Blocks({}), quarto.doc.is_format("typst") and ".pdf" or ".png"
  local described = figure:walk({
    Image = function(image)
      if not image.classes:includes("exhibit") then return nil end
      local folder, id = image.src:match("^(.*)/figures/(.*)%.png$")
      local file = assert(io.open(folder .. "/parts/" .. id .. ".json", "rb"))
      local drawn = quarto.json.decode(file:read("a"))
      file:close()
      image.attributes.width = drawn.width
      image.src = folder .. "/figures/" .. id .. suffix
      for number, page in ipairs(quarto.doc.is_format("html") and {} or drawn.pages) do
        image.src = folder .. "/parts/" .. page .. suffix
        if number < #drawn.pages then
          blocks:extend(floating(pandoc.Para({ pandoc.Image({}, image.src, "", { width = drawn.width }) })))
        end
      end
      return image
    end,
  })
  blocks:insert(described)
  return blocks
end

-- A section that the plan did not ask for goes, and so does its heading.
local function drop_unasked(blocks)
  for i = #blocks, 1, -1 do
    local unasked = false
    pandoc.Blocks({ blocks[i] }):walk({ Div = function(div) unasked = unasked or div.classes:includes("not-asked") end })
    if unasked then blocks[i] = pandoc.Div({}, { class = "dropped" }) end
    if unasked and i > 1 and blocks[i - 1].t == "Header" then blocks[i - 1] = blocks[i] end
  end
  return blocks:filter(function(block) return not (block.t == "Div" and block.classes:includes("dropped")) end)
end

function Pandoc(document)
  document.blocks = drop_unasked(document.blocks)
  local present = {}
  local function record(element) present[element.identifier] = true end
  document:walk({ Div = record, Figure = record, Header = record, Span = record, Table = record })

  return document:walk({
    Figure = describe_figure,
    Link = function(link)
      if link.classes:includes("report") then
        local suffix = quarto.doc.is_format("typst") and ".pdf" or quarto.doc.is_format("docx") and ".docx" or ".html"
        return pandoc.Link(link.content, link.target .. suffix)
      end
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
