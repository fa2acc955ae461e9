package queries_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/drover/e2e/internal/queries"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
	"example.com/drover/functions/sql"
	"example.com/drover/functions/table/format"
	"example.com/drover/infra/testenv"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seeds     = flag.Uint64("seeds", 2, "how many seeds to try")
)

const queriesPerSeed = 120

// A setting is a way to run a query. None may change its answer.
type setting struct {
	Kind                    format.Kind
	Files                   int // of each table
	Splits, Slots, Reducers int
	Memory                  int64
	Join                    string
}

var usual = setting{Kind: format.Parquet, Files: 1, Splits: 1}

func randomSetting(r *rand.Rand) setting {
	return setting{
		Kind: []format.Kind{format.CSV, format.Parquet, format.Parquet}[r.IntN(3)], Files: 1 + 2*r.IntN(2),
		Splits: 1 + r.IntN(3), Slots: 1 + r.IntN(4), Reducers: []int{0, 0, 2, 3}[r.IntN(4)],
		Memory: []int64{0, 1 << 20, 4 << 20}[r.IntN(3)], Join: []string{"", "broadcast", "shuffle"}[r.IntN(3)],
	}
}

// An engine runs queries over some tables.
type engine struct {
	tables []queries.Table
	files  map[string][]string
}

func (e *engine) answer(t *testing.T, text string, s setting) answer {
	job := mrtest.Job{Options: mr.Options{"query": {text}, "verbatim": {"true"}}, Slots: s.Slots, Reducers: s.Reducers, Memory: s.Memory, Context: t.Context()}
	if s.Join != "" {
		job.Options["join-method"] = []string{s.Join}
	}
	if s.Kind == format.CSV {
		job.Options["columns"] = queries.Columns(":")
	}
	var scope mr.Scope
	for _, table := range e.tables {
		scope.Steps = append(scope.Steps, table.Name)
	}
	names, err := sql.Function.Inputs(job.Options, scope)
	if err != nil {
		return answer{err: err}
	}
	for input, name := range names {
		for i, data := range e.filesOf(t, name, s) {
			job.Inputs = append(job.Inputs, mrtest.File{Name: fmt.Sprintf("%s/%d.%s", name, i, s.Kind), Data: data, Input: input})
			job.SplitSize = max(job.SplitSize, len(data)/s.Splits+1)
		}
	}
	result, err := mrtest.Run(sql.Function, job)
	if err != nil {
		if result != nil {
			err = fmt.Errorf("%w\n%s", err, result.Log)
		}
		return answer{err: err}
	}
	rows := "header\n"
	for _, part := range result.Parts {
		_, part, _ = strings.Cut(part, "\n")
		rows += part
	}
	return answer{rows: rows}
}

func (e *engine) filesOf(t *testing.T, name string, s setting) []string {
	key := fmt.Sprint(name, s.Kind, s.Files)
	for _, table := range e.tables {
		if table.Name == name && e.files[key] == nil {
			files, err := table.Files(s.Kind, s.Files)
			if e.files[key] = files; err != nil {
				t.Fatal(err)
			}
		}
	}
	return e.files[key]
}

// TestRandomQueries runs each query as usual and in a random setting. The answers
// must agree with each other, and with DuckDB's if that is installed.
func TestRandomQueries(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			e := &engine{queries.Tables(seed), map[string][]string{}}
			r := rand.New(rand.NewPCG(seed, seed))
			all, answers := make([]queries.Query, queriesPerSeed), make([]answer, queriesPerSeed)
			for i := range all {
				q, s := queries.New(seed, i), randomSetting(r)
				all[i], answers[i] = q, e.answer(t, q.SQL, usual)
				if answers[i].err != nil {
					t.Errorf("query %d: %s\n%v", i, q.SQL, answers[i].err)
				} else if other := e.answer(t, q.SQL, s); other.err != nil {
					// An exact quantile or an ordered aggregate holds its group's values.
					if s.Memory != 0 && strings.Contains(other.err.Error(), "the values of one group do not fit") {
						continue
					}
					t.Errorf("query %d: %s\nwith %+v: %v", i, q.SQL, s, other.err)
				} else if difference := q.Differ(other.rows, answers[i].rows); difference != "" {
					t.Errorf("query %d: %s\nwith %+v: %s", i, q.SQL, s, difference)
				}
			}
			t.Run("DuckDB", func(t *testing.T) {
				compare(t, newDuckDB(t, testenv.Need(t, "duckdb"), e.tables), all, answers)
			})
		})
	}
}

func compare(t *testing.T, db *duckDB, all []queries.Query, answers []answer) {
	unanswered := 0
	for i, want := range db.answers(t, "", all...) {
		q, got := all[i], answers[i]
		if want.err != nil {
			unanswered++
			t.Logf("query %d: %s\nDuckDB fails: %v", i, q.SQL, want.err)
		} else if difference := q.Differ(got.rows, want.rows); difference != "" && got.err == nil {
			// DuckDB's optimiser has faults of its own.
			if plain := db.answers(t, "PRAGMA disable_optimizer;", q)[0]; plain.err != nil || q.Differ(got.rows, plain.rows) != "" {
				t.Errorf("query %d: %s\n%s", i, q.SQL, difference)
			}
		}
	}
	if unanswered > len(all)/5 {
		t.Errorf("DuckDB answered only %d of %d queries", len(all)-unanswered, len(all))
	}
}
