#set page(
  paper: "$if(papersize)$$papersize$$else$a4$endif$",
  margin: (x: 2cm, top: 2.2cm, bottom: 2.2cm),
  numbering: "1 / 1",
$if(stamp)$
  header: align(center, text(fill: rgb("#b3261e"), weight: "bold", size: 9pt)[$stamp$]),
$endif$
)
