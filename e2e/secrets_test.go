package e2e

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/drover/coordinator/api"
)

const password = "QZJ7correct  horse,battery\"XWV9"

func (u *user) setSecret(name, value string, args ...string) result {
	u.t.Helper()
	c := u.command(slices.Concat([]string{binary, "secret", "set", name}, args)...)
	c.Stdin = strings.NewReader(value)
	return c.begin().wait()
}

// hides fails if a text has either end of the password.
func hides(t *testing.T, where, text string) {
	t.Helper()
	for _, end := range []string{"QZJ7", "XWV9"} {
		if i := strings.Index(text, end); i >= 0 {
			t.Errorf("%s shows the secret: %.100q", where, text[max(i-40, 0):])
		}
	}
}

// hidesAll checks what a command said, and all that is shown of its job, which must have masked something.
func (u *user) hidesAll(r result) {
	u.t.Helper()
	all := r.stdout + r.stderr
	for _, command := range []string{"status", "logs", "spec"} {
		all += u.ok("job", command, "--json").stdout
	}
	if hides(u.t, "the job", all); !strings.Contains(all, "***") {
		u.t.Errorf("nothing is masked in %.1000s", all)
	}
}

// holdsNoSecret searches every file in a folder.
func holdsNoSecret(t *testing.T, dir string) {
	t.Helper()
	must(t, filepath.WalkDir(dir, func(name string, _ fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(name); bytes.Contains(data, []byte("QZJ7")) {
			t.Errorf("%s holds the secret", name)
		}
		return nil
	}))
}

func TestSecretsAreNeverShown(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	s, server := serve(t, "DROVER_DATA_DIR="+data, "DROVER_LOG_LEVEL=debug")
	s.write("in/a.txt", "a\n")
	s.exits(2, "there is no secret db-key", "run", "stream", "--mapper", "cat", "--secret", "db-key", "in", "-o", "-")
	if r := s.setSecret("db-key", password+"\n"); r != (result{}) {
		t.Fatal(r)
	}
	hides(t, "the list", s.ok("secret", "ls").stdout+s.ok("secret", "ls", "--json").stdout)
	hides(t, "a mistake", s.exits(2, "standard input", "secret", "set", "A="+password).stderr+s.exits(2, "standard input", "secret", "set", "A", password).stderr+
		s.exits(2, "standard input", "run", "stream", "--mapper", "cat", "--secret", "A=QZJ7", "in", "-o", "-").stderr)
	same(t, s.ok("run", "stream", "--mapper", `printf %s "$db_key" | wc -c`, "--secret", "db-key", "in", "-o", "-").stdout, "31\n")
	same(t, s.ok("run", "stream", "--mapper", `echo "[$db_key]"`, "in", "-o", "-").stdout, "[]\n")

	const halves = `printf %s "${db_key:0:9}"; sleep 0.1; echo between >&2; sleep 0.1; printf '%s\n' "${db_key:9}"`
	for _, script := range []string{
		`set -x; test "$db_key"; echo $db_key >&2; echo "reporter:counter:x$db_key,1" >&2; echo "reporter:status:$db_key" >&2`,
		`{ printf %s "${db_key:0:9}"; sleep 0.1; printf '%s\n' "${db_key:9}"; printf %s "${db_key:0:20}"; } >&2; exit 1`,
		`yes "$db_key" | head -40000 | tr -d '\n' >&2; exit 1`, // past the limits of a line, an error and a log
	} {
		s.hidesAll(s.run("run", "stream", "--mapper", script, "--secret", "db-key", "--max-attempts", "1", "in", "-o", "-"))
	}
	s.hidesAll(s.exits(3, "", "run", "each", "--command", ": {out}; "+halves+`; echo "$db_key" >&2; exit 1`, "--ext", "x", "--secret", "db-key", "in", "-o", "each"))
	holdsNoSecret(t, s.path("each"))
	s.hidesAll(s.exits(3, "", "job", "rerun", "--update"))
	hides(t, "the server's log", server.Log())
	holdsNoSecret(t, data)

	// A result is the user's own to fill. A later step hides what it gets so.
	s.write("job.yaml", `steps:
  - {name: leak, function: stream, input: in, secrets: db-key, options: {mapper: 'echo "$db_key"'}}
  - {name: fail, function: stream, input: leak, max_rejects: 1, options: {mapper: '! grep horse >&2'}, output: rejected}
`)
	s.hidesAll(s.ok("run", "-f", "job.yaml"))
	holdsNoSecret(t, s.path("rejected"))
}

const teller = `package teller

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"example.com/drover/functions/mr"
)

var Function = &mr.Function{Options: []mr.Option{{Name: "key", Type: mr.Secret}}, Plan: mr.MapReduce{Map: func(t *mr.Task, line []byte) error {
	key := t.Secret(t.Options.String("key"))
	many := strings.Repeat(key, 500)
	fmt.Printf("%q\n", key)
	t.Count(key, 1)
	switch string(line) {
	case "bad":
		return mr.Bad("%s", key)
	case "error":
		return errors.New(many)
	case "crash":
		go panic(many)
		select {}
	case "exit":
		fmt.Print(many)
		os.Exit(1)
	}
	t.Emit(line, fmt.Append(nil, len(key)))
	return nil
}}.Plan}
`

func TestSecretsOfAGoFunction(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	u := newUser(t).with("DROVER_DATA_DIR=" + data)
	u.setSecret("KEY", password)
	u.write("teller/teller.go", teller)
	u.write("in.txt", "good\nbad\n")
	r := u.ok("run", "./teller", "--key", "KEY", "--max-rejects", "1", "--max-attempts", "1", "in.txt", "-o", "-")
	same(t, r.stdout, "good\t31\n")
	u.hidesAll(r)
	for _, line := range []string{"error", "crash", "exit"} {
		u.write("in.txt", line)
		u.hidesAll(u.exits(1, "***", "job", "rerun"))
	}
	holdsNoSecret(t, data)
}

func TestSecretsInACluster(t *testing.T) {
	t.Parallel()
	c := startCluster(t, shape{stores: 1, folders: true, env: []string{"DROVER_SECRET_KEY=a-key-for-tests"}})
	ctx := t.Context()
	c.request("PUT", "/v1/files/in.txt", "a\n")
	c.request("PUT", "/v1/secrets/PIN", "wrong\n")
	args := []string{"run", "stream", "--pure", "--mapper", `test "$PIN" != wrong && echo "${#PIN}"`, "--secret", "PIN", "--max-attempts", "1", "dfs:///in.txt", "-o", "-"}
	c.exits(1, "exit status 1", args...)
	c.ok("secret", "rm", "PIN")
	c.exits(1, "there is no secret PIN", "job", "resume")
	c.exits(1, "there is no secret PIN", "secret", "rm", "PIN")

	// A resume gets the present value, and no cache gives what another one made.
	_, err := c.api.SetSecret(ctx, "PIN", "right\n", nil)
	must(t, err)
	same(t, c.ok("job", "resume").stdout, "6\n")
	c.setSecret("PIN", "renewed")
	same(t, c.ok(args...).stdout, "7\n")

	for value, says := range map[string]string{"\n": "empty", "a\x00b": "zero byte", strings.Repeat("x", api.MaxSecret+1): "larger than"} {
		if r := c.setSecret("BAD", value); r.code != 2 || !strings.Contains(r.stderr, says) {
			t.Errorf("a value that is %s gives %v", says, r)
		}
	}
	c.exits(2, "env or another secret sets", append(args, "--env", "PIN=1")...)
}
