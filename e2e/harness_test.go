// Package e2e tests the drover binary as users run it, with real servers.
package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"example.com/drover/coordinator/api"
)

// patience is how long anything may take. Only a hang comes near it.
const patience = 2 * time.Minute

// binary is the drover under test. DROVER_TEST_BUILD adds build flags, such as -race.
var binary string

func TestMain(m *testing.M) {
	// Most of these tests wait for timeouts, not for a core.
	_ = flag.Set("test.parallel", "6")
	dir, err := os.MkdirTemp("", "drover-e2e-")
	if err != nil {
		panic(err)
	}
	binary = filepath.Join(dir, "drover")
	args := slices.Concat([]string{"build", "-o", binary}, strings.Fields(os.Getenv("DROVER_TEST_BUILD")), []string{"../cmd/drover"})
	code := 1
	if out, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "%v\n%s", err, out)
	} else {
		// A process that is killed, or is meant to fail, would take its report of a race with it.
		reports := filepath.Join(dir, "race")
		_ = os.Setenv("GORACE", "atexit_sleep_ms=0 log_path="+reports)
		code = m.Run()
		names, _ := filepath.Glob(reports + ".*")
		for _, name := range names {
			report, _ := os.ReadFile(name)
			fmt.Fprintf(os.Stderr, "%s\n", report)
			code = 1
		}
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

// A user has a working folder, a data folder and settings.
type user struct {
	t   *testing.T
	dir string
	env []string
}

// newUser returns a user with no server, whose jobs run embedded.
func newUser(t *testing.T) *user {
	u := &user{t: t, dir: t.TempDir()}
	for _, pair := range os.Environ() {
		if !strings.HasPrefix(pair, "DROVER_") && !strings.HasPrefix(pair, "AWS_") {
			u.env = append(u.env, pair)
		}
	}
	return u.with("DROVER_DATA_DIR="+t.TempDir(), "AWS_EC2_METADATA_DISABLED=true")
}

// with returns the same user with more environment variables.
func (u *user) with(env ...string) *user { return &user{u.t, u.dir, slices.Concat(u.env, env)} }

// in returns the same user for a subtest.
func (u *user) in(t *testing.T) *user { return &user{t, u.dir, u.env} }

func (u *user) path(name string) string { return filepath.Join(u.dir, name) }

// write makes a file in the working folder, and its parents.
func (u *user) write(name, text string) {
	u.t.Helper()
	must(u.t, os.MkdirAll(filepath.Dir(u.path(name)), 0o755))
	must(u.t, os.WriteFile(u.path(name), []byte(text), 0o755))
}

func (u *user) read(name string) string {
	u.t.Helper()
	data, err := os.ReadFile(u.path(name))
	must(u.t, err)
	return string(data)
}

func (u *user) exists(name string) bool {
	_, err := os.Lstat(u.path(name))
	return err == nil
}

// parts returns the parts of a finished output, local or dfs://, joined in name order.
func (u *user) parts(output string) string {
	u.t.Helper()
	if strings.HasPrefix(output, "dfs://") {
		u.ok("fs", "stat", output+"/_SUCCESS")
		return u.ok("fs", "cat", output+"/part-*").stdout
	}
	if !u.exists(output + "/_SUCCESS") {
		u.t.Fatalf("%s has no _SUCCESS", output)
	}
	names, _ := filepath.Glob(u.path(output + "/part-*"))
	var text strings.Builder
	for _, name := range names {
		text.WriteString(u.read(output + "/" + filepath.Base(name)))
	}
	return text.String()
}

// A result is how a command ended.
type result struct {
	stdout, stderr string
	code           int
}

// A command is running, in a process group of its own as under a shell.
type command struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr syncBuffer
}

// command prepares any program; set Stdin, if need be, before begin.
func (u *user) command(argv ...string) *command {
	ctx, cancel := context.WithTimeout(u.t.Context(), patience)
	u.t.Cleanup(cancel)
	c := &command{Cmd: exec.CommandContext(ctx, argv[0], argv[1:]...), t: u.t}
	c.Dir, c.Env, c.Stdout, c.Stderr = u.dir, u.env, &c.stdout, &c.stderr
	c.SysProcAttr, c.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, 5*time.Second
	c.Cancel = func() error { return syscall.Kill(-c.Process.Pid, syscall.SIGKILL) }
	return c
}

func (c *command) begin() *command {
	c.t.Helper()
	must(c.t, c.Start())
	c.t.Cleanup(func() { _ = c.Wait() }) // the test's context has ended it
	return c
}

func (c *command) wait() result {
	c.t.Helper()
	if err := c.Wait(); !errors.As(err, new(*exec.ExitError)) {
		must(c.t, err)
	}
	return result{c.stdout.String(), c.stderr.String(), c.ProcessState.ExitCode()}
}

// start starts drover.
func (u *user) start(args ...string) *command {
	u.t.Helper()
	return u.command(append([]string{binary}, args...)...).begin()
}

// run runs drover to its end.
func (u *user) run(args ...string) result {
	u.t.Helper()
	return u.start(args...).wait()
}

// ok runs drover, which must succeed.
func (u *user) ok(args ...string) result {
	u.t.Helper()
	return u.exits(0, "", args...)
}

// exits runs drover, which must exit with a code and say something on standard error.
func (u *user) exits(code int, says string, args ...string) result {
	u.t.Helper()
	r := u.run(args...)
	if r.code != code || !strings.Contains(r.stderr, says) {
		u.t.Fatalf("drover %q: exit %d, want %d and %q\n%s", args, r.code, code, says, r.stderr)
	}
	return r
}

// job runs a command that prints a job's status, with --json, and returns that.
func (u *user) job(args ...string) api.Job {
	u.t.Helper()
	return decodeJSON[api.Job](u.t, u.ok(append(args, "--json")...).stdout)
}

func decodeJSON[T any](t *testing.T, text string) (v T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return v
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits until a condition holds.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

// same compares two texts, and shows where they first differ.
func same(t *testing.T, got, want string) {
	t.Helper()
	i := 0
	for i < min(len(got), len(want)) && got[i] == want[i] {
		i++
	}
	if got != want {
		from := max(i-40, 0)
		t.Fatalf("got %d bytes, want %d; from byte %d:\n got %.120q\nwant %.120q", len(got), len(want), from, got[from:], want[from:])
	}
}

func sortedLines(text string) string {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	slices.Sort(lines)
	return strings.Join(lines, "\n") + "\n"
}

type syncBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}
