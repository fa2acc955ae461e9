package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"example.com/drover/coordinator/api"
)

// A job is a function with its options.
type job struct {
	function string
	options  map[string]any
	flags    []string // for the command line only
	ordered  bool     // the order of the result's lines is part of it
	header   bool     // each part starts with one
}

var (
	linecount = job{function: "linecount"}
	pagerank  = job{function: "pagerank", options: map[string]any{"rounds": 10}}
	tiff2pdf  = job{function: "tiff2pdf"}
	wordcount = job{function: "wordcount"}
	sorting   = job{function: "sort", ordered: true}
	grep      = grepFor("Qx[0-9]+z")
	aggregate = job{function: "aggregate", header: true, options: map[string]any{
		"by": []string{"store", "colour"}, "count": true, "sum": []string{"quantity"},
	}}
)

func grepFor(pattern string) job {
	return job{function: "grep", options: map[string]any{"pattern": pattern}}
}

// streaming has no reduce if reducer is empty.
func streaming(mapper, reducer string) job {
	j := job{function: "stream", options: map[string]any{"mapper": mapper}}
	if reducer != "" {
		j.options["reducer"] = reducer
	}
	return j
}

func (j job) pattern() string {
	pattern, _ := j.options["pattern"].(string)
	return pattern
}

// memory returns the bytes that its flags allow, or "".
func (j job) memory() string {
	for _, flag := range j.flags {
		if bytes, ok := strings.CutPrefix(flag, "--memory="); ok {
			return bytes
		}
	}
	return ""
}

// with returns the job with more flags.
func (j job) with(flags ...string) job {
	j.flags = slices.Concat(j.flags, flags)
	return j
}

// args returns the arguments that run the job with no cache. A later
// --no-cache=false among its flags wins.
func (j job) args(output string, inputs ...string) []string {
	args := []string{"run", j.function, "--no-cache"}
	for _, name := range slices.Sorted(maps.Keys(j.options)) {
		value := j.options[name]
		if list, ok := value.([]string); ok {
			value = strings.Join(list, ",")
		}
		args = append(args, fmt.Sprintf("--%s=%v", name, value))
	}
	return slices.Concat(args, j.flags, inputs, []string{"-o", output})
}

// spec is the same job for the HTTP API.
func (j job) spec(output string, inputs ...string) api.Spec {
	return api.Spec{NoCache: true, Step: api.Step{Function: j.function, Options: j.options, Input: inputs, Output: output}}
}

// local times a command that writes a result to a local path, and digests the last one.
func (b *bench) local(header bool, run func(output string) cost) (r result) {
	output := b.path("out")
	r.cost = b.measure(func(int) cost {
		b.must(os.RemoveAll(output))
		return run(output)
	})
	r.digest = b.digest(output, header)
	b.must(os.RemoveAll(output))
	return r
}

// embeddedResult times a job as a whole process on a local input, once for all cases.
func (b *bench) embeddedResult(j job, input string) result {
	return shared(b.whole, fmt.Sprint(j.args("", input)), func(*bench) result {
		return b.embedded().local(j, input)
	})
}

// title names the job in a table's cell.
func (j job) title() string {
	if j.pattern() == "" {
		return j.function
	}
	return j.function + " `" + strings.ReplaceAll(j.pattern(), "|", `\|`) + "`"
}
