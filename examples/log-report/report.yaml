summary: Requests, errors and slow answers, by path
function: sql
params:
  slow: {default: 500, help: milliseconds from which an answer counts as slow}
options:
  query: |
    SELECT path, count(*) AS requests,
           count(*) FILTER (WHERE status >= 500) AS errors,
           count(*) FILTER (WHERE ms >= $slow) AS slow
    FROM input GROUP BY path ORDER BY requests DESC, path
trigger: {upload: "dfs:///logs/**/*.jsonl", schedule: "0 2 * * *", zone: Europe/Paris}
output: dfs:///reports/dt=${date}/${run}.csv
