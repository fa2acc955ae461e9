{function: sql, params: {a: 2, b: 10, f: 1.5}, options: {query: "SELECT  $a + $b AS s, $a/4 as q, 2*$f as t FROM input"}}
