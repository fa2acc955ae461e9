package queries_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/drover/e2e/internal/queries"
	"example.com/drover/functions/table/format"
)

// A duckDB is a database of some tables.
type duckDB struct{ program, dir string }

func newDuckDB(t *testing.T, program string, tables []queries.Table) *duckDB {
	db, script := &duckDB{program, t.TempDir()}, ""
	for _, table := range tables {
		files, err := table.Files(format.CSV, 1)
		if err == nil {
			err = os.WriteFile(filepath.Join(db.dir, table.Name), []byte(files[0]), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
		script += fmt.Sprintf("CREATE TABLE %s (%s); COPY %[1]s FROM '%[1]s' (FORMAT csv, HEADER, ESCAPE '\"', AUTO_DETECT false, ALLOW_QUOTED_NULLS false);\n",
			table.Name, strings.Join(queries.Columns(" "), ", "))
	}
	if _, err := db.run(t, script); err != nil {
		t.Fatal(err)
	}
	return db
}

// run stops at the first error.
func (db *duckDB) run(t *testing.T, script string) (printed string, err error) {
	const settings = "SET autoinstall_known_extensions = false; SET autoload_known_extensions = false; SET threads = 1; SET memory_limit = '500MB'; SET temp_directory = '';\n"
	var complaint bytes.Buffer
	cmd := exec.CommandContext(t.Context(), db.program, "-bail", "-init", os.DevNull, "tables.db")
	cmd.Dir, cmd.Stdin, cmd.Stderr = db.dir, strings.NewReader(settings+script), &complaint
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%w: %.300s", err, &complaint)
	}
	return string(out), err
}

// An answer is CSV, or a failure.
type answer struct {
	rows string
	err  error
}

// answers runs queries in one process, and in another after each that fails.
func (db *duckDB) answers(t *testing.T, first string, all ...queries.Query) (answers []answer) {
	for len(answers) < len(all) {
		script := first + "\n"
		for i, q := range all[len(answers):] {
			script += fmt.Sprintf("COPY (%s) TO '%d.csv';\n.print done\n", q.SQL, i)
		}
		printed, failure := db.run(t, script)
		for i := range strings.Count(printed, "done") {
			rows, err := os.ReadFile(filepath.Join(db.dir, fmt.Sprint(i, ".csv")))
			answers = append(answers, answer{string(rows), err})
		}
		if failure != nil && len(answers) < len(all) {
			answers = append(answers, answer{err: failure})
		}
	}
	return answers
}
