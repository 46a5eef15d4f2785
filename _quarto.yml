project:
  type: default
  render: [templates/*.qmd]
  post-render: templates/style/finish.py

execute:
  echo: false
  warning: false
  output: asis
  daemon: false # a kernel kept from one study must not serve the next

lang: en
number-sections: true
number-depth: 2
tbl-cap-location: top
filters:
  - {at: pre-ast, path: templates/style/exhibits.lua}
  - {at: post-quarto, path: templates/style/page.lua}

format:
  html:
    minimal: true # no scripts and no web fonts
    embed-resources: true
    html-math-method: mathml
    document-css: false
    css: templates/style/report.css
    toc: true
    toc-depth: 2
    toc-title: Contents
  typst:
    template-partials:
      - templates/style/page.typ
      - templates/style/typst-template.typ
      - templates/style/typst-show.typ
  docx: default
