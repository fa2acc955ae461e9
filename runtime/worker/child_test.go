package worker

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"example.com/drover/functions/mr"
	"example.com/drover/runtime/child/guest"
	"example.com/drover/runtime/internal/shuffle"
	"example.com/drover/runtime/ship"
	"example.com/drover/runtime/task"
)

const asFunction = "RUN_AS_FUNCTION"

func TestMain(m *testing.M) {
	if os.Getenv(asFunction) == "" {
		os.Exit(m.Run())
	}
	guest.Main(&mr.Function{Plan: func(mr.Setup) (*mr.Plan, error) {
		return &mr.Plan{Stages: []mr.Stage{{Name: "only", Read: &mr.Read{}, Run: func(t *mr.Task) error {
			return t.Lines(func(line []byte) error {
				_, err := fmt.Fprintf(t, "%s %q\n", line, os.Getenv("DROVER_TOKEN"))
				return err
			})
		}}}}, nil
	}})
}

func TestAUsersFunctionRunsInAChild(t *testing.T) {
	t.Setenv("DROVER_TOKEN", "secret")
	r := newRig(t, local(t), nil)
	r.Write(map[string]string{"a": "line"})
	self, err := os.Executable()
	r.Must(err)
	built := func(platform string) *task.Task {
		code, _, err := ship.Pin(t.Context(), r.Access, ship.Cargo{Job: "j", Files: []string{self + "#" + platform}})
		r.Must(err)
		stage := &task.Stage{Function: "wordcount", Name: "only", Code: code, Env: []string{asFunction + "=1"}}
		return &task.Task{ID: task.ID{Job: "j"}, Stage: stage, Split: r.splits("a", 10)[0]}
	}
	text, err := shuffle.Find(t.Context(), r.Access, task.ID{}, r.run(built(platform), task.Succeeded).Output, 0)
	r.Must(err)
	if got, err := io.ReadAll(text.Open(0, text.Size())); string(got) != "line \"\"\n" {
		t.Errorf("%q, %v", got, err)
	}
	if report := r.run(built("plan9-mips"), task.Failed); !strings.Contains(report.Error, "built for plan9-mips") {
		t.Error(report.Error)
	}
}
