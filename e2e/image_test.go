package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"example.com/drover/infra/testenv"
)

// sourceFile returns a file of the repository.
func sourceFile(t *testing.T, name string) string {
	data, err := os.ReadFile(filepath.Join("..", name))
	must(t, err)
	return string(data)
}

// instruction returns the group that a pattern finds in a line of the Dockerfile.
func instruction(t *testing.T, pattern string) string {
	text := strings.ReplaceAll(sourceFile(t, "infra/Dockerfile"), "\\\n", "")
	found := regexp.MustCompile("(?m)^" + pattern + "$").FindStringSubmatch(text)
	if found == nil {
		t.Fatalf("the Dockerfile has no %s", pattern)
	}
	return found[1]
}

// copyContext copies the files that Docker would send to the builder.
func copyContext(u *user, ignored *patternmatcher.PatternMatcher) {
	must(u.t, fs.WalkDir(os.DirFS(".."), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		skip, err := ignored.MatchesOrParentMatches(name)
		exceptsWithin := func(p *patternmatcher.Pattern) bool { return p.Exclusion() && strings.HasPrefix(p.String(), name+"/") }
		switch {
		case skip && entry.IsDir() && !slices.ContainsFunc(ignored.Patterns(), exceptsWithin):
			return fs.SkipDir
		case !skip && !entry.IsDir():
			u.write(name, sourceFile(u.t, name))
		}
		return err
	}))
}

func TestImageBuildsFromItsContext(t *testing.T) {
	t.Parallel()
	patterns, err := ignorefile.ReadAll(strings.NewReader(sourceFile(t, "infra/Dockerfile.dockerignore")))
	must(t, err)
	ignored, err := patternmatcher.New(patterns)
	must(t, err)
	builder, u := newUser(t), newUser(t)
	copyContext(builder, ignored)

	// With -trimpath, this shares the cache of "make build" whatever the folder.
	// A cold cache can take minutes, so it has no deadline.
	same(t, instruction(t, `COPY (\..*)`), ". .")
	script := instruction(t, `RUN(?: +--mount=\S+)* +(.*go build .*)`)
	before, after, found := strings.Cut(script, " -o /drover ")
	if !found {
		t.Fatalf("%q does not write /drover", script)
	}
	built := u.path("drover")
	build := exec.CommandContext(t.Context(), "sh", "-c", before+` -o "$0" `+after, built)
	build.Dir, build.Env = builder.dir, builder.with("TARGETARCH="+runtime.GOARCH).env
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	u.write("in", "b\na\n")
	same(t, u.command(built, "run", "sort", "in", "-o", "-").begin().wait().stdout, "a\nb\n")
	// Otherwise the image's workers could not join a coordinator that was built outside it.
	same(t, u.command(built, "version", "--build").begin().wait().stdout, u.ok("version", "--build").stdout)

	for _, private := range []string{".env", "infra/kubernetes/.env", ".git/config", "data/in.csv", "examples/wordcount-go/out/part-00000"} {
		if skip, _ := ignored.MatchesOrParentMatches(private); !skip {
			t.Errorf("%s would be sent to the builder", private)
		}
	}
}

func TestEntryPointReapsOrphansAndPassesSIGTERM(t *testing.T) {
	t.Parallel()
	argv := decodeJSON[[]string](t, instruction(t, `ENTRYPOINT (.*)`))
	same(t, instruction(t, `RUN .*apt-get install .* (`+argv[0]+`) .*`), argv[0])
	argv[slices.Index(argv, "drover")], argv[0] = binary, testenv.Need(t, argv[0])
	addr := testenv.Addr(t)
	env := append(newUser(t).env, "DROVER_LISTEN="+addr, "DROVER_TOKEN="+token)
	container := testenv.Run(t, testenv.Answers("http://"+addr+"/readyz"), env, append(argv, "serve")...)

	// The command names the orphan's new parent, and ends when no zombie is left.
	s := connect(t, "http://"+addr)
	s.write("in", "a\n")
	const script = `cat >/dev/null; orphan=$(sleep 600 >/dev/null 2>&1 & echo $!); cut -d' ' -f4 /proc/$orphan/stat
		kill $orphan; while [ -e /proc/$orphan ]; do sleep 0.05; done`
	same(t, s.ok("run", "stream", "--mapper", script, "in", "-o", "-").stdout, fmt.Sprintln(container.Pid()))

	must(t, syscall.Kill(container.Pid(), syscall.SIGTERM)) // not its group, as an engine does it
	if code := container.Wait(); code != 0 {
		t.Errorf("exit %d after SIGTERM", code)
	}
}
