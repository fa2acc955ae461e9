package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/drover/functions/mr"
	"example.com/drover/infra/engine"
)

// tagged names its inputs in an option. It writes that option, and then each line after its input's number.
var tagged = &mr.Function{
	Name:    "tagged",
	Options: []mr.Option{{Name: "table", Type: mr.Repeated}},
	Inputs: func(o mr.Options, _ mr.Scope) ([]string, error) {
		if slices.Contains(o.List("table"), "?") {
			return nil, errors.New("no such table")
		}
		return o.List("table"), nil
	},
	Plan: func(s mr.Setup) (*mr.Plan, error) {
		read := func(t *mr.Task) error {
			return t.Pieces(func(p *mr.Piece) error {
				return p.Chunks(func(c mr.Chunk) error {
					t.Emit(fmt.Appendf(nil, "%d %s", p.Input, c.Data), nil)
					return nil
				})
			})
		}
		write := func(t *mr.Task) error {
			if _, err := fmt.Fprintln(t, s.Options.List("table")); err != nil {
				return err
			}
			return t.Groups(func(g *mr.Group) error {
				_, err := t.Write(g.Key)
				return err
			})
		}
		return &mr.Plan{Stages: []mr.Stage{{Name: "read", Read: &mr.Read{}, Run: read}, {Name: "write", From: []string{"read"}, Tasks: 1, Run: write}}}, nil
	},
}

// TestMain lets the tests run themselves as a drover that has one more function.
func TestMain(m *testing.M) {
	if os.Getenv("AS_DROVER") != "" {
		engine.Functions = append(engine.Functions, tagged)
		os.Exit(Main(os.Args))
	}
	os.Exit(m.Run())
}

func TestInputsThatOptionsName(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	drover := func(dir string, env []string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), self, args...)
		cmd.Dir, cmd.Env = dir, append(env, "AS_DROVER=1", "HOME="+dir, "DROVER_DATA_DIR="+t.TempDir(), "DROVER_TOKEN=a-token-for-this-test")
		return cmd
	}
	server := drover(t.TempDir(), nil, "serve", "--listen", "127.0.0.1:0")
	said, err := server.StdoutPipe()
	if err = errors.Join(err, server.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	url, err := bufio.NewReader(said).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}

	dir := t.TempDir()
	for name, text := range map[string]string{
		"a,1.txt": "a\n", "b.log": "b\n", "c": "c\n",
		"job.yaml": "steps: [{name: first, function: sort, input: c}, {name: last, function: tagged, options: {table: [b.log, first]}, output: '-'}]",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, env := range [][]string{nil, {strings.Fields(url)[1]}} {
		for args, want := range map[string]string{
			"tagged --table *.log --table ~/a,1.txt c -o -": "[*.log ~/a,1.txt]\n0 b\n1 a\n2 c\n",
			"tagged -o -":              "[]\n",
			"-f job.yaml":              "[b.log first]\n0 b\n1 c\n",
			"tagged --table gone -o -": "/gone does not exist",
			"tagged --table . -o out":  "overlaps the input",
			"tagged --table ? -o -":    "tagged: no such table",
		} {
			out, err := drover(dir, env, append([]string{"run"}, strings.Fields(args)...)...).Output()
			if exit, failed := errors.AsType[*exec.ExitError](err); failed && (exit.ExitCode() != 2 || !strings.Contains(string(exit.Stderr), want)) {
				t.Errorf("%v %s: %v: %s", env, args, err, exit.Stderr)
			} else if !failed && string(out) != want {
				t.Errorf("%v %s: %q, %v", env, args, out, err)
			}
		}
	}
}
