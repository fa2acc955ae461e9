package e2e

import (
	"os"
	"strings"
	"testing"

	"example.com/drover/coordinator/api"
)

// elsewhere returns the same user in another working folder.
func (u *user) elsewhere() *user { return &user{u.t, u.t.TempDir(), u.env} }

func TestRerunOfACommand(t *testing.T) {
	everywhere(t, false, func(u *user, _ []string) {
		t := u.t
		u.write("in.txt", "a\n")
		u.write("tag.sh", `sed "s/^/$FIRST $SECOND /"`)
		first := u.job("run", "stream", "--mapper", "sh tag.sh", "--file", "tag.sh", "--env", "FIRST=private-one", "--env", "SECOND=2", "in.txt", "-o", "out", "--name", "Tagging")
		for _, flag := range []string{"--json", "--json=false"} {
			if shown := u.ok("job", "spec", flag).stdout; strings.Contains(shown, "private-one") || !strings.Contains(shown, "sh tag.sh") || !strings.Contains(shown, api.Masked) {
				t.Fatalf("the spec is shown as:\n%s", shown)
			}
		}
		u.write("job.yaml", u.ok("job", "spec", first.ID).stdout)
		u.exits(2, "env.FIRST: its value is masked", "run", "-f", "job.yaml", "-o", "never")
		u.write("job.yaml", strings.ReplaceAll(u.read("job.yaml"), api.Masked, "x"))
		same(t, u.ok("run", "-f", "job.yaml", "-o", "-").stdout, "x x a\n")

		away := u.elsewhere()
		away.exits(2, "--overwrite", "job", "rerun", first.ID)
		u.write("in.txt", "b\n")
		away.ok("job", "rerun", "--overwrite", first.ID, "--env", "SECOND=two")
		same(t, u.parts("out"), "private-one two b\n")
		away.write("other.txt", "c\n")
		away.ok("job", "rerun", "-o", "near", "--mapper", "sh tag.sh | tr c C") // of the rerun
		same(t, away.parts("near"), "private-one two b\n")
		same(t, away.ok("job", "rerun", first.ID, "-o", "-", "other.txt").stdout, "private-one 2 c\n")
		away.exits(2, "unknown flag: --colour", "job", "rerun", "--colour")
		away.exits(1, "no job", "job", "rerun", "nothing")

		u.run("job", "rerun", first.ID, "--name", "doomed", "--mapper", "false", "--max-attempts", "1", "-o", "failed")
		for filter, want := range map[string]int{"": 6, "--state failed": 1, "--name TAG": 5, "--name tag --state failed": 0, "--owner admin --name tag --limit 2": 2, "--owner nobody": 0} {
			if jobs := decodeJSON[[]api.Job](t, u.ok(strings.Fields("job ls --json "+filter)...).stdout); len(jobs) != want {
				t.Errorf("job ls %s lists %d jobs, want %d", filter, len(jobs), want)
			}
		}
		u.exits(2, `"broken" is not queued`, "job", "ls", "--state", "broken")
	})
}

func TestRerunOfQueriesAndPipelines(t *testing.T) {
	everywhere(t, false, func(u *user, _ []string) {
		t := u.t
		away := u.elsewhere()
		u.write("tables/sales.csv", "year,city,n\n2026,Oslo,1\n2027,Oslo,2\n2027,Rome,4\n")
		u.write("rates.csv", "rate\n10\n")
		away.write("rates.csv", "rate\n1000\n")
		query := "SELECT sum(n * rate) AS total FROM sales, 'rates.csv' WHERE year = $year AND city = $city"
		id := u.job("sql", query, "--tables", "tables", "--param", "year=2026", "--param", "city=Oslo", "-o", "total.csv").ID
		same(t, away.ok("job", "rerun", id, "--param", "year=2027", "-o", "-").stdout, "total\n20\n")
		away.ok("job", "rerun", "--param", "city=Rome", "-o", "rome.csv")
		same(t, away.read("rome.csv"), "total\n40\n")
		same(t, away.ok("job", "rerun", id, "--query", "FROM 'rates.csv' r, sales SELECT max(rate) AS m WHERE year = $year AND city = $city", "-o", "-").stdout, "m\n10\n")
		away.exits(2, "give whole paths", "job", "rerun", id, "--table", "sales=mine.csv", "-o", "-")

		u.write("job.yaml", `steps:
  - {name: few, function: sql, options: {query: "SELECT city FROM 'tables/sales.csv' WHERE n > 1 ORDER BY n"}}
  - {name: tag, function: stream, input: few, env: {TAG: unseen}, options: {mapper: 'sed "s/^/$TAG /"'}, output: tagged}
`)
		u.ok("run", "-f", "job.yaml")
		must(t, os.Remove(u.path("job.yaml")))
		u.write("tables/sales.csv", "year,city,n\n2027,Bern,3\n")
		if shown := u.ok("job", "spec").stdout; strings.Contains(shown, "unseen") {
			t.Fatal(shown)
		}
		away.ok("job", "rerun", "--overwrite")
		same(t, u.parts("tagged"), "unseen Bern\n")
	})
}

func TestRerunOfAGoFunction(t *testing.T) {
	t.Parallel()
	s, _ := serve(t)
	s.ok("new", "counter")
	s.write("in.txt", "a b a\n")
	id := s.job("run", "./counter", "in.txt", "-o", "dfs:///counts").ID
	same(t, s.elsewhere().ok("job", "rerun", "--min-count", "2", "-o", "-").stdout, "a\t2\n")
	if shown := s.ok("job", "spec", id).stdout; !strings.Contains(shown, "/counter\n") || strings.Contains(shown, "executables") {
		t.Fatal(shown)
	}
	connect(t, s.url).exits(2, "another machine or data folder", "job", "rerun", id, "--overwrite")
	must(t, os.RemoveAll(s.path("counter")))
	s.exits(2, "it is gone", "job", "rerun", id, "--overwrite")
}

func TestRerunOverHTTP(t *testing.T) {
	t.Parallel()
	s, _ := serve(t)
	ctx := t.Context()
	s.request("PUT", "/v1/files/in.txt", "a\n")
	first := s.job("run", "stream", "--mapper", `sleep 0.2; echo "$A$B"`, "--reducer", "cat", "--env", "A=hidden", "--env", "B=1", "dfs:///in.txt", "-o", "dfs:///one")
	if c := first.Cost; c.SlotSeconds < 0.2 || c.ReadBytes != 2 || c.ShuffledBytes < 7 || c.WrittenBytes != 8 {
		t.Errorf("the cost is %+v", c)
	}
	if shown := s.request("GET", "/v1/jobs/"+first.ID+"/spec", ""); strings.Contains(shown, "hidden") || !strings.Contains(shown, "dfs:///one") {
		t.Fatal(shown)
	}
	again, err := s.api.Rerun(ctx, first.ID, api.Spec{Step: api.Step{Output: "dfs:///two", Env: map[string]string{"B": "2"}}}, "")
	must(t, err)
	s.ok("job", "wait", again.ID)
	same(t, s.parts("dfs:///two"), "hidden2\n")
	s.ok("fs", "rm", "-r", "dfs:///one")
	s.request("POST", "/v1/jobs/"+first.ID+"/rerun?wait=true", "")
	same(t, s.parts("dfs:///one"), "hidden1\n")

	// Its files are no longer on the server, and are not another client's to send.
	s.write("mine.txt", "a\n")
	local := s.job("run", "linecount", "mine.txt", "-o", "dfs:///three")
	if _, err := s.api.Rerun(ctx, local.ID, api.Spec{}, ""); api.KindOf(err) != api.Invalid || !strings.Contains(err.Error(), "is a client's file") {
		t.Errorf("a rerun of local input gives %v", err)
	}
	other := connect(t, s.url)
	other.exits(2, "another machine or data folder", "job", "rerun", local.ID, "--overwrite")
	other.ok("job", "rerun", local.ID, "--overwrite", "dfs:///in.txt")
}
