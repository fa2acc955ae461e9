package sql_test

import (
	"strings"
	"testing"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
	"example.com/drover/functions/sql"
)

func TestTheFilenameColumn(t *testing.T) {
	files := []mrtest.File{{Name: "in/a.csv", Data: "n\n1\n2\n"}, {Name: "in/y=7/b.csv", Data: "n\n3\n"}}
	run := func(query string) (string, error) {
		result, err := mrtest.Run(sql.Function, mrtest.Job{Options: mr.Options{"query": {query}}, Inputs: files})
		return strings.Join(result.Parts, ""), err
	}
	for query, want := range map[string]string{
		"FROM read_csv('in', filename => true) ORDER BY n":                                       "n,y,filename\n1,,in/a.csv\n2,,in/a.csv\n3,7,in/y=7/b.csv\n",
		"SELECT n FROM read_csv('in', filename => true) WHERE filename LIKE '%b.csv' ORDER BY n": "n\n3\n",
		"FROM read_csv('in', filename => false) WHERE n = 3 ORDER BY n":                          "n,y\n3,7\n",
	} {
		if got, err := run(query); got != want || err != nil {
			t.Errorf("%s gives %q, %v", query, got, err)
		}
	}
	files = []mrtest.File{{Name: "in/a.csv", Data: "Filename,n\nx,1\n"}}
	if _, err := run("FROM read_csv('in', filename => true)"); err == nil || !strings.Contains(err.Error(), "has a column named filename") {
		t.Error(err)
	}
}
