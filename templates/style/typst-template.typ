#let accent = rgb("#1f4e79")

#let report(title: none, subtitle: none, body) = {
  set document(title: title, date: none)
  // Without ligatures and hyphens, text that is copied or searched for reads as it was typed.
  set text(font: "Libertinus Serif", size: 10.5pt, lang: "en", ligatures: false, hyphenate: false)
  set smartquote(enabled: false)
  set par(justify: true, leading: 0.6em, spacing: 0.95em)
  set list(spacing: 0.7em)
  set heading(numbering: "1.1")
  show heading: set text(fill: accent)
  show heading: set block(above: 1.5em, below: 0.8em)
  show heading.where(level: 1): set text(size: 14pt)
  show heading.where(level: 2): set text(size: 11.5pt)
  show link: set text(fill: accent)
  show ref: set text(fill: accent)
  // Tables that come as Markdown get the rules of the others.
  set table(inset: (x: 4.5pt, y: 3.2pt), stroke: (_, y) => (
    top: if y == 0 { 0.8pt } else if y == 1 { 0.5pt } else { 0pt },
    bottom: 0.8pt,
  ))
  set table.hline(stroke: 0.5pt)
  show table: set par(justify: false, leading: 0.4em)
  show figure.where(kind: "quarto-float-tbl"): set text(size: 9pt)
  show figure: set block(above: 1.4em, below: 1.4em)
  // Only a short table is kept whole: a longer one would leave a gap, or overprint its last rows.
  show figure.where(kind: "quarto-float-tbl"): set block(breakable: true)
  show figure.where(kind: "quarto-float-tbl"): it => layout(page => {
    let whole = block(width: 100%, { block(sticky: true, below: 0pt)[#metadata(none)<table-start>#it.caption]; block(above: 0.7em, width: 100%, it.body) })
    block(breakable: measure(whole, width: page.width).height > 5.5cm, whole)
  })
  show figure.caption: it => block(width: 100%, sticky: it.position == top, below: 0.6em, align(left, {
    set text(size: 9.5pt)
    strong[#it.supplement #context it.counter.display(it.numbering):]
    [ ]
    it.body
  }))

  block(below: 0.9em, par(justify: false, text(size: 18pt, weight: "bold", fill: accent, title)))
  block(text(size: 11pt, fill: luma(80), subtitle))
  body
}

// The contents, and the pages that follow the summary.
#let contents(rest) = {
  pagebreak(weak: true)
  heading(numbering: none, outlined: false)[Contents]
  layout(page => {
    set text(size: 9.5pt)
    let entries = outline(title: none, depth: 2)
    let height = measure(entries, width: page.width / 2 - 0.5cm).height / 2 + 0.6cm
    block(height: height, columns(2, gutter: 1cm, entries))
  })
  // A figure that does not fit on its page waits for the next, and the text goes on. At the bottom, it never
  // comes before the text that refers to it.
  show figure.where(kind: "quarto-float-fig"): set figure(placement: bottom)
  rest
}

#let sources(body) = {
  set text(size: 9pt)
  set par(justify: false, spacing: 0.75em)
  body
}

// Goes in a table's header, and names the table on each page after its first.
#let continued = context {
  let start = query(selector(<table-start>).before(here())).at(-1, default: none)
  if start != none and start.location().page() < here().page() {
    let number = counter(figure.where(kind: "quarto-float-tbl")).display()
    place(bottom + left, dy: -0.5em, text(size: 9.5pt)[*Table #number*, continued])
  }
}

// A table as wide as the text. `draw` takes the column widths and the cell of notes. Type shrinks until
// columns of numbers fit unbroken, and columns of words (`wraps`) share what is left. Spare room first
// unbreaks the labels.
#let exhibit-table(draw, natural, labels, wraps, notes) = layout(page => {
  set par(justify: false, leading: 0.4em, spacing: 0.5em)
  set align(left)
  // A long name such as coronary_artery_disease_PGS000018 must break, or it runs over the next column.
  show regex("[^\\s]{15,}"): word => {
    word.text.matches(regex("[^_/+-]{1,14}[_/+-]*|[_/+-]+")).map(piece => box(piece.text)).join()
  }
  let widths(size) = natural.map(column => measure(text(size: size, column)).width + 10pt)
  let least(size) = widths(size).zip(wraps).map(((width, wrap)) => if wrap { calc.min(width, 2.6cm) } else { width })
  let size = (9pt, 8.5pt, 8pt, 7.5pt, 7pt, 6.5pt).find(size => least(size).sum() <= page.width)
  if size == none { size = 6pt }
  let (most, fewest) = (widths(size), least(size))
  let roomy = most.zip(labels).map(((width, label)) => calc.max(width, measure(text(size: size, label)).width + 10pt))
  let towards(narrow, wide) = {
    let share = (page.width - narrow.sum()) / (wide.sum() - narrow.sum())
    narrow.zip(wide).map(((a, b)) => a + (b - a) * share)
  }
  let columns = if roomy.sum() <= page.width {
    roomy.map(width => width + (page.width - roomy.sum()) / roomy.len())
  } else if most.sum() <= page.width {
    towards(most, roomy)
  } else if fewest.sum() >= page.width {
    fewest.map(width => width * (page.width / fewest.sum()))
  } else {
    towards(fewest, most.map(width => calc.min(width, page.width)))
  }
  // As the table's footer, the notes are on each of its pages and never alone on one.
  let footer = table.cell(colspan: columns.len(), align: left, inset: (x: 0pt, top: 5pt, bottom: 0pt), {
    text(size: 8pt, notes.map(par).join())
  })
  block(text(size: size, draw(columns, footer)))
})
