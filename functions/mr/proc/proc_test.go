package proc

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

func shell(t *testing.T, ctx context.Context, script string, extra ...*os.File) *Process {
	t.Helper()
	p, err := Start(ctx, Command{Args: []string{"sh", "-c", script}, Env: []string{"PATH=" + os.Getenv("PATH")}, Extra: extra})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// witness returns a pipe to hand to processes, and a check that they all end.
func witness(t *testing.T) (*os.File, func()) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	return w, func() {
		t.Helper()
		_ = w.Close()
		_ = r.SetDeadline(time.Now().Add(30 * time.Second))
		if _, err := io.ReadAll(r); err != nil {
			t.Fatalf("a process survived: %v", err)
		}
	}
}

func awaitLine(t *testing.T, r io.Reader) {
	t.Helper()
	if _, err := bufio.NewReader(r).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
}

func TestDataPassesThrough(t *testing.T) {
	p := shell(t, t.Context(), "cat")
	want := bytes.Repeat([]byte("0123456789\n"), 500_000)
	go func() {
		_, _ = p.Stdin.Write(want)
		_ = p.Stdin.Close()
	}()
	got, err := io.ReadAll(p.Stdout)
	if err := errors.Join(err, p.Wait()); err != nil || !bytes.Equal(got, want) || p.Abandoned() {
		t.Fatalf("got %d bytes, %v", len(got), err)
	}
}

func TestErrors(t *testing.T) {
	for script, want := range map[string]string{
		`printf 'Trace:\n  frame\nOops: x\n' >&2; exit 3`: "exit status 3: Trace: | Oops: x",
		`seq 100000 >&2; exit 1`:                          "exit status 1: 99996 | 99997 | 99998 | 99999 | 100000",
		`kill -9 $$`:                                      "signal 9 (killed)",
	} {
		if err := shell(t, t.Context(), script).Wait(); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", script, err, want)
		}
	}
	if _, err := Start(t.Context(), Command{Args: []string{"/no/such"}}); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing program gave %v", err)
	}
}

func TestNothingIsInherited(t *testing.T) {
	t.Setenv("SECRET", "hidden")
	p, err := Start(t.Context(), Command{Args: []string{"env"}})
	if err != nil {
		t.Fatal(err)
	}
	got, _ := io.ReadAll(p.Stdout)
	if err := p.Wait(); err != nil || strings.Contains(string(got), "hidden") {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestCancelEndsDescendants(t *testing.T) {
	scripts := []string{`(trap '' TERM; echo; sleep 100) & sleep 100`}
	if _, err := os.Stat("/proc/thread-self/children"); err == nil && runtime.GOOS == "linux" {
		scripts = append(scripts, `timeout 100 sh -c 'echo; sleep 100'; true`)
	}
	for _, script := range scripts {
		w, allEnded := witness(t)
		ctx, cancel := context.WithCancelCause(t.Context())
		p := shell(t, ctx, script, w)
		awaitLine(t, p.Stdout)
		cause := errors.New("too slow")
		cancel(cause)
		if err := p.Wait(); !errors.Is(err, cause) {
			t.Errorf("got %v", err)
		}
		allEnded()
	}
}

func TestDescendantHoldsPipes(t *testing.T) {
	t.Parallel()
	w, allEnded := witness(t)
	p := shell(t, t.Context(), `sleep 100 & echo done`, w)
	got, err := io.ReadAll(p.Stdout)
	if err := errors.Join(err, p.Wait()); err != nil || string(got) != "done\n" || !p.Abandoned() {
		t.Fatalf("got %q, %v", got, err)
	}
	allEnded()
}

func TestSlowReaderLosesNothing(t *testing.T) {
	t.Parallel()
	p := shell(t, t.Context(), `echo kept`)
	<-p.Exited()
	time.Sleep(linger + 50*time.Millisecond)
	got, err := io.ReadAll(p.Stdout)
	if err := errors.Join(err, p.Wait()); err != nil || string(got) != "kept\n" || p.Abandoned() {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestGroupDiesWithSupervisor(t *testing.T) {
	if os.Getenv("PROC_TEST_SUPERVISOR") != "" {
		p := shell(t, t.Context(), `sleep 100 & echo; sleep 100`, os.NewFile(3, "witness"))
		awaitLine(t, p.Stdout)
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	}
	w, allEnded := witness(t)
	cmd := exec.Command(os.Args[0], "-test.run=^TestGroupDiesWithSupervisor$")
	cmd.Env, cmd.ExtraFiles = append(os.Environ(), "PROC_TEST_SUPERVISOR=1"), []*os.File{w}
	if err := cmd.Run(); err == nil || !strings.Contains(err.Error(), "killed") {
		t.Fatalf("the supervisor ended with %v", err)
	}
	allEnded()
}
