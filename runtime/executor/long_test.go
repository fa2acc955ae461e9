package executor_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/driver"
	"example.com/drover/runtime/executor"
)

// Long records go round the buffer, and long keys are not copied.
func TestLongRecordsKeepTheirOrderAndTheirGroups(t *testing.T) {
	long := bytes.Repeat([]byte("k"), driver.Long)
	other := append(bytes.Clone(long[1:]), 'l')
	join := &mr.Fold{Merge: func(acc, value []byte) []byte { return append(acc, value...) }}
	for _, fold := range []*mr.Fold{nil, join} {
		stage := doing(func(t *mr.Task) {
			t.Emit([]byte("a"), []byte("1"))
			t.Emit(other, []byte("2"))
			t.Emit(long, []byte("3"))
			if fold == nil {
				t.Emit([]byte("a"), long)
			}
			t.Emit([]byte("a"), []byte("4"))
			t.Emit(long, []byte("5"))
		})
		stage.Fold = fold
		var got strings.Builder
		read := mr.Stage{Run: mr.EachGroup(func(_ *mr.Task, g *mr.Group) error {
			for value := range g.Values() {
				fmt.Fprintf(&got, "%.2s", value)
			}
			fmt.Fprintf(&got, "=%c ", g.Key[len(g.Key)-1])
			return nil
		})}
		fn := &mr.Function{Plan: func(mr.Setup) (*mr.Plan, error) { return &mr.Plan{Stages: []mr.Stage{read}}, nil }}
		_, err := executor.Run(t.Context(), fn, executor.Work{Scratch: t.TempDir(), Runs: map[string]int{"emit": 1}, FromStages: []string{"emit"}},
			&host{in: [][]byte{emitted(t, stage, 1, 16<<20)[0]}})
		if want := map[bool]string{true: "1kk4=a 35=k 2=l ", false: "14=a 35=k 2=l "}[fold == nil]; err != nil || got.String() != want {
			t.Errorf("got %q and %v, want %q", &got, err, want)
		}
	}
}
