// Package sql answers a query as a job. docs/sql.md describes the language.
//
// The job first looks at each file, and one task binds and optimises the query.
// The plan then grows as its stages end. If a scan meets a cell that does not fit
// its column, the table is surveyed, and the query is planned and run again.
//
// The packages under internal:
//
//   - catalog: makes tables of what the first stage has found in each file's start or footer
//   - syntax, bind: parse the query, and make a logical plan of it
//   - optimize: turns subqueries into joins, pushes filters down, orders joins by estimates, and drops
//     columns
//   - stage: cuts the plan into physical fragments, as the sizes of earlier stages become known
//   - run: runs a fragment as a task, with the operators scalar, join, group, order and window
//
// Binding and optimising are a task, so a hard query cannot hold up the coordinator.
//
//   - Batches have up to 2,048 rows. A scan reads a column only at the rows that have passed the filters
//     before it, so operators get dense vectors. NULLs are a byte each, which Go gathers faster than bits.
//     Text keeps its dictionary's codes, a decimal stays 64 bits wide while it fits, and a nested value is
//     bytes that sort as it does.
//   - Joins. The side that is expected to be smaller runs first. Its keys, as a range and a bitmap or Bloom
//     filter, sieve the other side's scans. A right side of up to 64 MiB, and a sixth of a task's memory,
//     is broadcast. Otherwise both sides are hashed, and a hot key's left rows are shared among tasks.
//   - Groups are partial before the exchange, and stop being so while that does not shrink the rows. Sorts
//     take their ranges from a sample. A LIMIT first tries the start of its table.
//   - Types of text files come from samples. A cell that does not fit ends its scan; the table is then read
//     in full for its types, and the query is planned again. So the stage that writes the result never
//     reads such a file itself.
//   - Recursion takes stages for each round, and so ends within a job's 1,000 stages. A UNION ALL that
//     only filters and projects goes round within a task, up to 100,000 times.
package sql
