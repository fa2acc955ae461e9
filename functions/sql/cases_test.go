package sql_test

import (
	"strings"
	"testing"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
	"example.com/drover/functions/sql"
	"example.com/drover/functions/sql/internal/casetest"
)

var caseTables = map[string]string{
	"t": "a,b,s\n1,10,x\n2,10,y\n2,,y\n3,30,\n,40,z\n",
	"m": "k,v\nnumber,1\nnumber,22\nword,abc\n",
	"u": "a,c\n2,5\n2,6\n3,\n,9\n4,8\n",
}

// answer returns the rows of a query over caseTables, without their header.
func answer(t *testing.T, query string, job mrtest.Job, join ...string) (string, error) {
	job.Options, job.Context = mr.Options{"query": {query}}, t.Context()
	if join != nil {
		job.Options["join-method"] = join
	}
	names, err := sql.Function.Inputs(job.Options, mr.Scope{Steps: []string{"t", "u", "m"}})
	if err != nil {
		return "", err
	}
	for i, name := range names {
		job.Inputs = append(job.Inputs, mrtest.File{Name: name + ".csv", Data: caseTables[name], Input: i})
	}
	result, err := mrtest.Run(sql.Function, job)
	if err != nil {
		return "", err
	}
	rows := ""
	for _, part := range result.Parts {
		_, part, _ = strings.Cut(part, "\n")
		rows += part
	}
	return strings.TrimSuffix(rows, "\n"), nil
}

// The rows in testdata are DuckDB's.
func TestCases(t *testing.T) {
	casetest.Run(t, func(t *testing.T, query string) string {
		rows, err := answer(t, query, mrtest.Job{})
		if err != nil {
			cause, _, _ := strings.Cut(err.Error(), "\n")
			return "! " + cause
		}
		if spread, err := answer(t, query, mrtest.Job{SplitSize: 12, Reducers: 3}, "shuffle"); spread != rows {
			t.Errorf("%s\nin many tasks gives\n%s\n%v", query, spread, err)
		}
		return rows
	})
}

func TestPrivateFunctionsAreUnknown(t *testing.T) {
	for _, call := range []string{"long_sum(s::BLOB)", "long_max(s::BLOB) OVER ()", "long_mix(a)"} {
		_, err := answer(t, "SELECT "+call+" FROM t", mrtest.Job{})
		if err == nil || !strings.Contains(err.Error(), "no function") || strings.Contains(err.Error(), `"long_min"`) {
			t.Errorf("%s: %v", call, err)
		}
	}
}
