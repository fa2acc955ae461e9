package e2e

import (
	"strings"
	"testing"
)

// notes checks that a query's summary says something, and returns its result.
func (u *user) notes(note, query string) string {
	u.t.Helper()
	r := u.ok("sql", query)
	if !strings.Contains(r.stderr, note) {
		u.t.Errorf("%s: the summary lacks %q:\n%s", query, note, r.stderr)
	}
	return r.stdout
}

func TestNoRowIsDroppedInSilence(t *testing.T) {
	everywhere(t, false, func(u *user, _ []string) {
		t := u.t
		for _, name := range []string{"one.csv", "one.tsv.gz", "one"} {
			u.sql("FROM (VALUES (NULL), (1), (NULL), (2), (NULL)) t(x)", "-o", name)
			same(t, u.sql("SELECT count(*) AS n, sum(x) AS s FROM '"+name+"'"), "n,s\n5,3\n")
		}
		u.write("list.csv", "x\n1\n\n2\n\n\n")
		same(t, u.notes("rows with an empty cell: 1", "SELECT count(*) AS n FROM 'list.csv'"), "n\n3\n")
		u.write("pairs.csv", "a,b\n1,2\n,\na,b\n3,4\n,\n")
		same(t, u.notes("only empty cells were skipped, which --verbatim keeps: 2", "FROM 'pairs.csv'"), "a,b\n1,2\n3,4\n")
		u.notes("copies of the header were skipped", "FROM 'pairs.csv'")
		u.sql("FROM (VALUES ('1', '2'), (NULL, NULL), ('x', 'y'), ('5', '6')) t(a, b)", "-o", "two.xlsx")
		u.exits(1, "row 4: the row looks like the header of a second table", "sql", "FROM 'two.xlsx'")
	})
}

func TestFilesThatDifferInOneTable(t *testing.T) {
	everywhere(t, false, func(u *user, _ []string) {
		t := u.t
		u.write("lake/k=1/a.csv", "k,v\n1,10\n")
		u.write("lake/k=2/a.csv", "v\n20\n")
		same(t, u.sql("SELECT k, v FROM 'lake' ORDER BY v"), "k,v\n1,10\n2,20\n")
		u.write("lake/README.md", "About\n")
		u.notes("README.md shares no column", "FROM 'lake'")
		u.write("lake/loose.csv", "k,v\n3,30\n")
		u.exits(1, "read them as two tables", "sql", "FROM 'lake'")

		u.write("latin.csv", "n,t\r\n\xe9\xe9\xe9,\"a\r\nb\rc\"\r\n")
		same(t, u.sql("FROM 'latin.csv'", "--encoding", "latin1", "--format", "jsonl"), `{"n":"ééé","t":"a\r\nb\rc"}`+"\n")
	})
}
