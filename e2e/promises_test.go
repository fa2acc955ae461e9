package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"example.com/drover/infra/testenv"
)

// released holds what users of 0.1.0 have: its examples, a program written for it,
// a data folder that it wrote, and transcripts of what it answered. In a transcript
// each "$ " line is a shell command, followed by its standard output and any exit
// code but 0. Change one only for an upgrade step that CHANGELOG.md gives.
const released = "testdata/released"

var record = flag.String("record", "", "rewrite the transcripts' answers with the release whose source is in this `folder`, built there as ./drover")

func TestWhatTheReleaseStoredOpens(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"files", "rebuild", "embedded", "archives", "server"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newVeteran(t).withStored()
			if name == "server" {
				u = u.withServer()
			}
			u.replay(name)
		})
	}
}

func TestProgramsForTheReleaseGiveTheSameResults(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"examples", "python", "sdk", "client"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newVeteran(t)
			switch name {
			case "python":
				testenv.Need(t, "python3")
			case "client":
				u = u.withServer()
			}
			u.replay(name)
		})
	}
}

// Commands that the release lacked know what it stored too.
func TestWhatTheReleaseStoredCanBeFreed(t *testing.T) {
	t.Parallel()
	u := newVeteran(t).withStored()
	files := u.shell("drover fs cat /big.txt /many /out/words /out/counts")
	if cache := decodeJSON[struct{ Entries, Bytes int }](t, u.ok("cache", "size", "--json").stdout); cache.Entries == 0 || cache.Bytes == 0 {
		t.Errorf("the cache has %+v", cache)
	}
	const free = "drover job rm --all >&2; drover cache clear >&2; drover fs gc --now >&2; drover job ls --json"
	same(t, u.shell(free), "[]\n")
	u = u.withServer()
	same(t, u.shell(free), "[]\n")
	same(t, u.shell("find data/store -type f -path '*/jobs/*' -o -type f -path '*/cache/*'"), "")
	same(t, u.shell("drover fs cat /big.txt /many /out/words /out/counts"), files)
}

// A veteran is a user of the release who has upgraded.
type veteran struct {
	*user
	drover string
}

// newVeteran's working folder has the released programs, in a module of the user's own that requires Drover's.
func newVeteran(t *testing.T) veteran {
	source, drover := "..", binary
	if *record != "" {
		source, drover = *record, filepath.Join(*record, "drover")
	}
	u := newUser(t)
	u = u.with("PATH="+u.path("bin")+":"+filepath.Dir(drover)+":"+os.Getenv("PATH"), "GOPROXY=off", "GOWORK=off", "TZ=UTC",
		"DROVER_DATA_DIR="+u.path("data"), "DROVER_HOST=host1", "DROVER_SLOTS=1")
	u.shell(`cp -R "$1/examples" "$1/program" "$2/go.mod" "$2/go.sum" .
		go mod edit -module example.org/user -require example.com/drover@v0.0.0 -replace "example.com/drover=$2"`,
		absolute(t, released), absolute(t, source))
	return veteran{u, drover}
}

func absolute(t *testing.T, path string) string {
	path, err := filepath.Abs(path)
	must(t, err)
	return path
}

// withStored unpacks the data folder, and installs the program that its failed jobs lacked.
// The date must not matter: jobs are retained for good, and since the files get
// today's time, no collection is due that would take the trash or end a lease.
func (v veteran) withStored() veteran {
	v.shell(`tar -xmzf "$1/stored.tar.gz"`, absolute(v.t, released))
	v.write("bin/gate", "#!/bin/sh\nexec cat\n")
	return veteran{v.with("DROVER_JOB_RETENTION=876000h"), v.drover}
}

// withServer serves the veteran's data folder.
func (v veteran) withServer() veteran {
	addr := testenv.Addr(v.t)
	u := v.with("DROVER_TOKEN=" + token)
	testenv.Run(v.t, testenv.Answers("http://"+addr+"/readyz"), u.with("DROVER_LISTEN="+addr).env, v.drover, "serve")
	return veteran{u.with("DROVER_URL=http://" + addr), v.drover}
}

// replay runs a transcript's commands, which must answer as they did.
func (v veteran) replay(name string) {
	path := filepath.Join(released, "transcripts", name+".txt")
	text, err := os.ReadFile(path)
	must(v.t, err)
	var recorded strings.Builder
	lines := slices.Collect(strings.Lines(string(text)))
	for i := 0; i < len(lines); {
		line, number, want := lines[i], i+1, ""
		for i++; i < len(lines) && !strings.HasPrefix(lines[i], "$ ") && !strings.HasPrefix(lines[i], "# "); i++ {
			want += lines[i]
		}
		recorded.WriteString(line)
		script, isCommand := strings.CutPrefix(line, "$ ")
		if !isCommand {
			continue
		}
		r := v.with("LC_ALL=C").command("sh", "-ec", script).begin().wait()
		if r.code != 0 {
			r.stdout += fmt.Sprintf("[exit %d]\n", r.code)
		}
		recorded.WriteString(r.stdout)
		if *record == "" && !answersAsBefore(r.stdout, want) {
			v.t.Errorf("%s:%d: %sgot:\n%swant:\n%sstandard error:\n%s", path, number, line, r.stdout, want, r.stderr)
		}
	}
	if *record != "" {
		must(v.t, os.WriteFile(path, []byte(recorded.String()), 0o644))
	}
}

// answersAsBefore demands the same bytes, except that JSON objects may gain fields.
func answersAsBefore(got, want string) bool {
	values := func(text string) (all []any) {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		for strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
			var value any
			if err := decoder.Decode(&value); err == io.EOF {
				return all
			} else if err != nil {
				break
			}
			all = append(all, value)
		}
		return []any{text}
	}
	return covers(values(got), values(want))
}

func covers(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		fields, ok := got.(map[string]any)
		for name, value := range want {
			field, has := fields[name]
			ok = ok && has && covers(field, value)
		}
		return ok
	case []any:
		items, ok := got.([]any)
		return ok && slices.EqualFunc(items, want, covers)
	}
	return reflect.DeepEqual(got, want)
}

func TestAnAnswerMayOnlyGainFields(t *testing.T) {
	t.Parallel()
	const want = `{"a":[1,{"b":null}]}` + "\n"
	for got, accepted := range map[string]bool{
		`{"new":1, "a":[1,{"b":null,"c":2}]}`: true,
		`{"a":[1,{}]}`:                        false,
		`{"a":[2,{"b":null}]}`:                false,
		`{"a":[1,{"b":null},3]}`:              false,
		want + want:                           false,
		want + "[exit 1]\n":                   false,
		"":                                    false,
	} {
		if answersAsBefore(got, want) != accepted {
			t.Errorf("%q: accepted is %t", got, !accepted)
		}
	}
}
