package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// An answer is what a query cost, and the CSV that it printed.
type answer struct {
	cost
	csv string
}

// An asker runs the query in a file.
type asker func(query string) answer

// sql runs "drover sql" with no cache.
func (u user) sql(args ...string) answer {
	c, csv := u.b.exec(u.env, append([]string{u.b.binary, "sql", "--no-cache"}, args...)...)
	return answer{c, csv}
}

func (u user) asker(tables string, flags ...string) asker {
	return func(query string) answer {
		return u.sql(append([]string{"--tables", tables, "-f", query}, flags...)...)
	}
}

// duckDB runs statements. Its answer has NULL and empty text as Drover prints them.
func (b *bench) duckDB(statements string, args ...string) answer {
	const null = "<NULL>"
	settings := "SET autoinstall_known_extensions = false; SET temp_directory = " + quote(b.path("spill")) + ";"
	c, csv := b.exec([]string{"TZ=UTC"}, slices.Concat(
		[]string{b.installed("duckdb"), "-bail", "-csv", "-nullvalue", null}, args, []string{"-c", settings + statements})...)
	return answer{c, csvCell.ReplaceAllStringFunc(csv, func(cell string) string {
		if rest, isNull := strings.CutPrefix(cell, null); isNull {
			return rest
		} else if strings.Trim(cell, ",\r\n") == "" {
			return `""` + cell
		}
		return cell
	})}
}

// duckDBAsker gives each query a view of only the tables that it names.
func (b *bench) duckDBAsker(tables string) asker {
	return func(query string) answer {
		text, views := string(try(os.ReadFile(query))), ""
		for _, table := range files(tables) {
			if regexp.MustCompile(`(?i)\b` + stem(table) + `\b`).MatchString(text) {
				views += fmt.Sprintf("CREATE VIEW %s AS FROM %s;", stem(table), quote(table))
			}
		}
		return b.duckDB(views + text)
	}
}

// askAll runs each of a workload's queries. It goes on after one fails, so as to name them all.
func (b *bench) askAll(w workload, ask asker) []answer {
	answers := make([]answer, len(w.queries))
	b.everyQuery(w, "failed", func(i int) { answers[i] = ask(w.queries[i]) })
	return answers
}

func (b *bench) everyQuery(w workload, fault string, f func(i int)) {
	var faulty []string
	for i, query := range w.queries {
		if end := attempt(func() { f(i) }); end != nil {
			if b.must(b.ctx.Err()); end.skip {
				panic(end)
			}
			b.Logf("%s: %v", stem(query), end)
			faulty = append(faulty, stem(query))
		}
	}
	if faulty != nil {
		b.Fatalf("%d of %d queries %s: %s", len(faulty), len(w.queries), fault, strings.Join(faulty, " "))
	}
}

// timeAll runs a whole workload as often as the flags ask, and summarises each query's costs.
func (b *bench) timeAll(w workload, ask asker) (answers []answer) {
	costs := make([][]cost, len(w.queries))
	b.measure(func(int) cost {
		answers = b.askAll(w, ask)
		for i, a := range answers {
			costs[i] = append(costs[i], a.cost)
		}
		return cost{Wall: total(answers)}
	})
	for i := range answers {
		answers[i].cost = summary(costs[i])
	}
	return answers
}

func total(answers []answer) (sum time.Duration) {
	for _, a := range answers {
		sum += a.Wall
	}
	return sum
}

// duckDBAnswers times DuckDB on a workload, once for all cases.
func (b *bench) duckDBAnswers(w workload) []answer {
	return shared(b.whole, "DuckDB on "+w.label, func(*bench) []answer { return b.timeAll(w, b.duckDBAsker(w.tables)) })
}

// sameAnswers fails the case unless every query gave DuckDB's rows.
func (b *bench) sameAnswers(w workload, ours, theirs []answer) {
	b.everyQuery(w, "differ from DuckDB", func(i int) { b.must(rowsDiffer(ours[i].csv, theirs[i].csv)) })
}

// A cell is NULL, a finite number or a text.
type cell struct {
	kind   int // 0, 1 and 2, in that order
	number float64
	text   string
}

func (c cell) String() string {
	return [...]string{"NULL", fmt.Sprint(c.number), strconv.Quote(c.text)}[c.kind]
}

// csvCell matches a cell and its end. Package csv would not tell NULL from empty text, and skips a row of one NULL.
var csvCell = regexp.MustCompile(`("(?:[^"]|"")*"|[^,\r\n]*)(,|\r?\n)`)

// sortedRows returns the rows below a header, in an order that rounding errors do not change.
func sortedRows(csv string) (rows [][]cell) {
	var row []cell
	for _, match := range csvCell.FindAllStringSubmatch(csv, -1) {
		text := match[1]
		if strings.HasPrefix(text, `"`) {
			text = strings.ReplaceAll(strings.TrimSuffix(text[1:], `"`), `""`, `"`)
		}
		switch number, err := strconv.ParseFloat(text, 64); {
		case match[1] == "":
			row = append(row, cell{})
		case err == nil && !math.IsNaN(number) && !math.IsInf(number, 0):
			row = append(row, cell{kind: 1, number: number})
		default:
			row = append(row, cell{kind: 2, text: text})
		}
		if match[2] != "," {
			rows, row = append(rows, row), nil
		}
	}
	rows = rows[min(len(rows), 1):]
	slices.SortStableFunc(rows, func(x, y []cell) int {
		return slices.CompareFunc(x, y, func(a, b cell) int {
			if a.like(b) {
				return 0
			}
			return cmp.Or(a.kind-b.kind, cmp.Compare(a.number, b.number), strings.Compare(a.text, b.text))
		})
	})
	return rows
}

// like lets numbers differ by one part in a billion, since sums of doubles depend on their order.
func (c cell) like(other cell) bool {
	return c.kind == other.kind && c.text == other.text && math.Abs(c.number-other.number) <= max(1e-9*math.Abs(c.number), 1e-12)
}

// rowsDiffer says how the rows of two CSV texts disagree, in any order, or returns nil.
func rowsDiffer(ours, theirs string) error {
	got, want := sortedRows(ours), sortedRows(theirs)
	if len(got) != len(want) {
		return fmt.Errorf("%d rows against %d", len(got), len(want))
	}
	for i := range got {
		if !slices.EqualFunc(got[i], want[i], cell.like) {
			return fmt.Errorf("the row %v against %v", got[i], want[i])
		}
	}
	return nil
}
