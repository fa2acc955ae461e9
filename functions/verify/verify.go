// Package verify is the built-in function that checks a per-file result, and
// the files that it was made of, against its _manifest.jsonl.
package verify

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"example.com/drover/functions/mr"
)

// Function is verify.
var Function = &mr.Function{
	Name:    "verify",
	Summary: "List the files of a per-file result that are missing, changed or unlisted",
	Options: []mr.Option{
		{Name: "folder", Type: mr.String, Required: true, Help: "the output of tiff2pdf, each or another per-file function"},
		{Name: "input", Type: mr.Repeated, Help: "an INPUT of that job, whose files are checked too"},
		{Name: "match", Type: mr.List, Help: "the extensions of the inputs that should have an output (default: those in the manifest)"},
	},
	Inputs: inputs,
	Plan:   plan,
}

// The positions of the step's inputs.
const (
	manifestInput = iota
	folderInput
	firstSource
)

const manifestName = "_manifest.jsonl"

func inputs(o mr.Options, scope mr.Scope) ([]string, error) {
	folder := o.String("folder")
	switch {
	case scope.Given > 0:
		return nil, errors.New("it takes no INPUT: give --folder and --input")
	case folder == "":
		return nil, errors.New("--folder is empty")
	case slices.Contains(scope.Steps, folder):
		return nil, errors.New("--folder names a step; check its output in a later job")
	case o.Has("match") && !o.Has("input"):
		return nil, errors.New("--match needs --input")
	}
	return append([]string{strings.TrimSuffix(folder, "/") + "/" + manifestName, folder}, o.List("input")...), nil
}

func plan(s mr.Setup) (*mr.Plan, error) {
	all := []int{folderInput}
	for i := range s.Options.List("input") {
		all = append(all, firstSource+i)
	}
	return &mr.Plan{Format: mr.JSONLines, Stages: []mr.Stage{
		{Name: "manifest", Read: &mr.Read{Inputs: []int{manifestInput}, Raw: true}, Run: list},
		{Name: "read", Read: &mr.Read{Inputs: all, Binary: true, Raw: true, WholeUpTo: math.MaxInt64, Digest: true}, Run: read},
		{Name: "compare", From: []string{"manifest", "read"}, Tasks: cmp.Or(s.Reducers, 1), Run: compare},
	}}, nil
}
