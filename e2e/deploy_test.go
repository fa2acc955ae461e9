package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/drover/coordinator/api"
)

// deploy deploys a definition, and returns what that printed.
func (u *user) deploy(name, definition string) result {
	u.t.Helper()
	u.write(name+".yaml", definition)
	return u.ok("deploy", name+".yaml", "--name", name)
}

func (u *user) function(name string) api.Function {
	u.t.Helper()
	return decodeJSON[api.Function](u.t, u.ok("function", "show", name, "--json").stdout)
}

const greeter = `
function: stream
summary: Greet each line
params: {word: null, times: 1}
files: [greet.sh]
env: {HIDDEN: not-for-callers}
options: {mapper: sh greet.sh}
output: dfs:///greeted/${run}
`

func TestDeployedFunctionsRunByName(t *testing.T) {
	t.Parallel()
	inBothModes(t, nil, func(t *testing.T, u *user, _ string) {
		u.write("names", "ann\n")
		u.write("greet.sh", `while read -r l; do printf '%s %s %s\n' "$DROVER_PARAM_WORD" "$l" "$DROVER_PARAM_TIMES"; done`)
		same(t, u.deploy("greet", greeter).stdout, "1\n")
		u.write("greet.sh", "echo second")
		same(t, u.deploy("greet", greeter).stdout, "2\n")
		must(t, os.Remove(u.path("greet.sh")))
		same(t, u.ok("run", "greet", "--word", "x", "names", "-o", "-").stdout, "second\n")
		same(t, u.ok("function", "rollback", "greet").stdout, "1\n")
		u.exits(2, "no version before 1", "function", "rollback", "greet")

		// Its files outlast its jobs, the cache of shipped files and the collector.
		u.ok("job", "rm", "--all")
		u.ok("fs", "gc", "--now")
		const hostile = `$(echo run) "${run}" '; exit 1`
		job := u.job("run", "greet", "--word", hostile, "--times", "3", "names")
		same(t, u.parts("dfs:///greeted/"+job.ID), hostile+" ann 3\n")
		if job.Function != "greet" || job.Version != 1 {
			t.Errorf("%+v", job)
		}
		same(t, u.ok("job", "rerun", "--word", "hi", "-o", "-").stdout, "hi ann 3\n")
		u.exits(2, "greet needs --word", "run", "greet", "names")
		u.exits(2, `"x" is not a whole number`, "run", "greet", "--word", "a", "--times", "x", "names")
		u.exits(2, "give an INPUT", "run", "greet", "--word", "a")
		u.exits(2, `the nearest is "greet"`, "run", "gret", "names")
		u.exits(2, "built-in", "deploy", "greet.yaml", "--name", "sort", "--file", "names")

		shown := u.ok("run", "--help").stdout + u.ok("run", "greet", "--help").stdout + u.ok("function", "ls").stdout
		if strings.Count(shown, "Greet each line") != 3 || !strings.Contains(shown, "--times int") {
			t.Errorf("help:\n%s", shown)
		}
		if all := u.ok("function", "show", "greet", "--json").stdout + u.ok("job", "spec").stdout; strings.Contains(all, "not-for-callers") {
			t.Errorf("a value of env is shown:\n%s", all)
		}
		if fn := u.function("greet"); len(fn.Runs) != 2 || !slices.Equal(fn.Versions, []int{1, 2}) {
			t.Errorf("%+v", fn)
		}

		// Twice in one pipeline, though its query names its own first step.
		u.deploy("top", `
params: {least: 0, who: ""}
steps:
- {name: kept, function: sql, options: {query: "SELECT * FROM input WHERE n >= $least AND name <> $who"}}
- {name: best, function: sql, options: {query: "SELECT * FROM kept ORDER BY n"}}
`)
		u.write("n.csv", "name,n\na,1\nb,2\n' OR 1=1 --,3\nd,4\n")
		u.write("pipeline.yaml", `
steps:
- {name: kept, function: top, input: n.csv, options: {least: 2}}
- {name: again, function: top, input: kept, options: {who: "' OR 1=1 --"}, output: "-"}
`)
		same(t, u.ok("run", "-f", "pipeline.yaml").stdout, "name,n\nb,2\nd,4\n")

		u.ok("function", "rm", "greet")
		u.exits(2, "there is no function", "run", "greet", "--word", "a", "names")
		if left := u.ok("fs", "ls", "-R", "/.drover").stdout; strings.Contains(left, "greet") {
			t.Errorf("left behind:\n%s", left)
		}
	})
}

func TestParametersKeepTheirTypesInAQuery(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("t.csv", "n,s\n1,a\n5,\"b,\"\"c\"\n10,d\n")
	u.deploy("q", `
function: sql
params: {low: 2, high: 10, half: 0.5, ids: [1, 5], but: {type: repeated, default: ""}, none: {type: int, default: ""}, on: true}
options:
  query: SELECT n, greatest($low, $high) AS most, $half < $high AS less, $none IS NULL AS none FROM input WHERE $on AND n IN ($ids) AND s NOT IN ($but) ORDER BY n
`)
	const header = "n,most,less,none\n"
	same(t, u.ok("run", "q", "t.csv", "-o", "-").stdout, header+"1,10,true,true\n5,10,true,true\n")
	same(t, u.ok("run", "q", "--ids", "5,10", "--but", `b,"c`, "--but", "') OR (1", "--half", "9.5", "--none", "0", "t.csv", "-o", "-").stdout, header+"10,10,true,false\n")
	u.exits(2, "give the spec to drover deploy", "run", "-f", "q.yaml")

	u.ok("run", "sql", "--query", "SELECT $a < $b AS less", "--param", "a:int=2", "--param", "b:int=10", "-o", "-")
	same(t, u.ok("job", "rerun", "--param", "a=30").stdout, "less\nfalse\n")
	u.exits(2, "is not of that type", "sql", "SELECT $a", "--param", "a:int=1 OR 1")
}

func TestAJobKeepsItsVersion(t *testing.T) {
	t.Parallel()
	s, _ := serve(t)
	s.request("PUT", "/v1/files/in", "a\n")
	definition := fmt.Sprintf(`
steps:
- {name: wait, function: stream, input: "dfs:///in", options: {mapper: "until [ -e '%s' ]; do sleep 0.05; done; cat"}}
- {name: say, function: stream, input: wait, files: say.sh, options: {mapper: sh say.sh}, output: "dfs:///out/${run}"}
`, s.path("open"))
	s.write("say.sh", "echo first")
	s.deploy("f", definition)
	call := api.Spec{Step: api.Step{Function: "f"}}
	job, err := s.api.Submit(t.Context(), call, "key")
	must(t, err)
	s.write("say.sh", "echo second")
	s.deploy("f", definition)
	if again, err := s.api.Submit(t.Context(), call, "key"); err != nil || again.ID != job.ID {
		t.Errorf("the same key, after a deploy: %v, %v", again.ID, err)
	}
	if status, answer, _ := fetch("POST", s.url+"/v1/jobs", token, `{"function": "f", "env": {"BASH_ENV": "x"}}`); status != http.StatusBadRequest {
		t.Errorf("a caller has set env: %d %s", status, answer)
	}
	s.ok("function", "rm", "f")
	s.ok("fs", "gc", "--now")
	s.write("open", "")
	s.ok("job", "wait", job.ID)
	same(t, s.parts("dfs:///out/"+job.ID), "first\n")
}

func TestDeployedPackageIsPlannedForItsOptions(t *testing.T) {
	t.Parallel()
	s, _ := serve(t)
	s.write("fan/function.go", `package fan

import (
	"errors"
	"fmt"

	"example.com/drover/functions/mr"
)

var Function = &mr.Function{
	Options: []mr.Option{{Name: "tasks", Type: mr.Int, Default: "2"}},
	Plan: func(s mr.Setup) (*mr.Plan, error) {
		if s.Options.Int("tasks") > 9 {
			return nil, errors.New("too many")
		}
		return &mr.Plan{Stages: []mr.Stage{{Name: "say", Tasks: s.Options.Int("tasks"), Run: func(t *mr.Task) error {
			_, err := fmt.Fprintln(t, "here")
			return err
		}}}}, nil
	},
}
`)
	same(t, s.ok("deploy", "./fan").stdout, "1\n")
	must(t, os.RemoveAll(filepath.Join(s.dir, "fan")))
	same(t, s.ok("run", "fan", "-o", "-").stdout, "here\nhere\n")
	job := decodeJSON[api.Job](t, s.request("POST", "/v1/jobs?wait=true", `{"function": "fan", "options": {"tasks": 5}, "output": "dfs:///five"}`))
	if job.State != api.Succeeded {
		t.Fatalf("%+v", job)
	}
	same(t, s.parts("dfs:///five"), strings.Repeat("here\n", 5))
	s.exits(1, "too many", "run", "fan", "--tasks", "10", "-o", "-")
}

func TestTokensAndDeployedFunctions(t *testing.T) {
	t.Parallel()
	s, _ := serve(t)
	as := func(name string, rights ...string) service {
		made := s.ok(slices.Concat([]string{"token", "create", name, "--write", "dfs:///" + name}, rights)...).stdout
		return service{s.with("DROVER_TOKEN=" + strings.TrimSpace(made)), s.url, s.api}
	}
	author, guest := as("author", "--code"), as("guest")
	s.request("PUT", "/v1/secrets/KEY?for=author", "a-secret-value")
	s.request("PUT", "/v1/secrets/OTHER", "another-value")
	s.write("say.sh", `cat; echo ${#KEY}`)
	const definition = "{function: stream, secrets: KEY, files: say.sh, options: {mapper: sh say.sh}, trigger: {upload: 'dfs:///author/in'}, output: 'dfs:///author/out/${run}'}"
	for change, says := range map[[2]string]string{
		{"author/in", "guest/in"}: "may not read", {"author/out", "guest/out"}: "may not write", {"KEY", "OTHER"}: "no secret OTHER",
	} {
		s.write("bad.yaml", strings.Replace(definition, change[0], change[1], 1))
		if r := author.run("deploy", "bad.yaml"); r.code == 0 || !strings.Contains(r.stderr, says) {
			t.Errorf("%v: %+v", change, r)
		}
	}
	author.deploy("f", definition)

	s.request("PUT", "/v1/files/author/in/a", "theirs\n")
	same(t, s.lastRead("f", 1), "14\ntheirs\n")
	s.request("PUT", "/v1/files/guest/in", "mine\n")
	s.write("mine", "mine\n")
	same(t, guest.ok("run", "f", "mine", "-o", "-").stdout, "mine\n14\n")
	for says, args := range map[string][]string{
		"may not read":      {"run", "f", "dfs:///author/in", "-o", "-"},
		"may not write":     {"run", "f", "dfs:///guest/in"},
		"--code":            {"deploy", "f.yaml", "--name", "g"},
		"belongs to author": {"function", "rm", "f"},
	} {
		if r := guest.run(args...); r.code == 0 || !strings.Contains(r.stderr, says) {
			t.Errorf("%v: %+v", args, r)
		}
	}
	if fn := guest.function("f"); len(fn.Runs) != 1 || fn.Backlog != nil {
		t.Errorf("a guest sees %+v", fn)
	}

	s.ok("token", "revoke", "author")
	s.request("PUT", "/v1/files/author/in/b", "later\n")
	eventually(t, "the trigger has lost its rights", func() bool { return strings.Contains(s.function("f").Problem, "revoked") })
	s.deploy("f", definition)
	same(t, s.lastRead("f", 3), "14\nlater\n")
}
