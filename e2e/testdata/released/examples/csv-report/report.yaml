# Sales by region and colour. From the repository's root:
#   drover run -f examples/csv-report/report.yaml
name: csv-report
steps:
  - name: located
    function: join
    input: [examples/csv-report/sales.csv, examples/csv-report/stores.csv]
    options: {"on": [store], type: left}
  - name: report
    function: aggregate
    input: [located]
    output: "-"
    options: {by: [region, colour], count: true, sum: [quantity, amount], max: [date]}
    reducers: 1
