# The words of four letters or more, commonest first.
name: top-words
steps:
  - name: counts
    function: wordcount
    input: [examples/text]
  - name: long
    function: grep
    input: [counts]
    options: {pattern: '^[a-z]{4,}\t'}
  - name: ranked
    function: sort
    input: [long]
    options: {key: 2, numeric: true, reverse: true}
    output: out/top-words
