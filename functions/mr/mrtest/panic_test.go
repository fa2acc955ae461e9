package mrtest

import (
	"strings"
	"testing"

	"example.com/drover/functions/mr"
)

func TestAPanicNamesTheInputLine(t *testing.T) {
	picky := func(t *mr.Task) error {
		_ = t.Lines(func(line []byte) error {
			if string(line) == "boom" {
				panic("here")
			}
			return nil
		})
		panic("afterwards")
	}
	fn := &mr.Function{Plan: func(mr.Setup) (*mr.Plan, error) {
		return &mr.Plan{Stages: []mr.Stage{{Name: "map", Read: &mr.Read{}, Run: picky}}}, nil
	}}
	table := Text("name\n\"two\nlines\"\nboom\n")
	table[0].Format = mr.CSV
	for want, inputs := range map[string][]File{"line 3: panic: here (panic_test.go:": Text("a\nb\nboom\nc\n"), "line 4: panic: here": table} {
		if _, err := Run(fn, Job{Inputs: inputs}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := Run(fn, Job{Inputs: Text("a\n")}); err == nil || strings.Contains(err.Error(), "line") {
		t.Errorf("a panic after the last line gave %v", err)
	}
}
