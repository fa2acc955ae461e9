// Package registry holds the functions that a spec may name. The wiring fills it,
// so the coordinator knows each only by its description.
package registry

import (
	"slices"

	"example.com/drover/functions/mr"
)

// Functions are in the order that help lists them.
type Functions []*mr.Function

// Find returns the function of a name, or nil.
func (f Functions) Find(name string) *mr.Function {
	return f.first(func(fn *mr.Function) bool { return fn.Name == name })
}

// Copier returns the function that copies a step's result to an output, or nil.
func (f Functions) Copier() *mr.Function {
	return f.first(func(fn *mr.Function) bool { return fn.Copies })
}

func (f Functions) first(matches func(*mr.Function) bool) *mr.Function {
	if i := slices.IndexFunc(f, matches); i >= 0 {
		return f[i]
	}
	return nil
}

// Names lists the functions' names.
func (f Functions) Names() (names []string) {
	for _, fn := range f {
		names = append(names, fn.Name)
	}
	return names
}

// Shown lists the functions that are not hidden.
func (f Functions) Shown() Functions {
	return slices.DeleteFunc(slices.Clone(f), func(fn *mr.Function) bool { return fn.Hidden })
}
