package verify

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
)

// line returns the entry of an output that holds its own name, and whose inputs are each NAME=CONTENT.
func line(output string, inputs ...string) string {
	sums := func(data string) string {
		return fmt.Sprintf(`"bytes":%d,"sha256":"%x"`, len(data), sha256.Sum256([]byte(data)))
	}
	for i, in := range inputs {
		name, data, _ := strings.Cut(in, "=")
		inputs[i] = fmt.Sprintf(`{"file":%q,%s}`, name, sums(data))
	}
	return fmt.Sprintf(`{"version":1,"output":%q,%s,"inputs":[%s]}`+"\n", output, sums(output), strings.Join(inputs, ","))
}

func TestStaleOutputsAreCounted(t *testing.T) {
	manifest := strings.Replace(line("a.pdf"), "{", `{"stale":"rejected",`, 1) + line("b.pdf")
	result, err := mrtest.Run(Function, mrtest.Job{Options: mr.Options{"folder": {"out"}}, Inputs: []mrtest.File{
		{Name: manifestName, Data: manifest}, {Name: "a.pdf", Data: "a.pdf", Input: folderInput}, {Name: "b.pdf", Data: "b.pdf", Input: folderInput},
	}})
	if err != nil || len(result.Lines()) > 0 || result.Counters[mr.Note+"outputs that the manifest marks stale"] != 1 {
		t.Errorf("%v, %+v", err, result)
	}
}

func TestFindings(t *testing.T) {
	for name, c := range map[string]struct {
		manifest string
		outputs  string   // each NAME or NAME=CONTENT
		inputs   []string // likewise, for each INPUT
		match    []string
		want     string
	}{
		"sound":    {line("a.pdf", "a.tif=1") + "\n" + line("a.txt"), "a.pdf a.txt", []string{"a.tif=1 notes.md"}, nil, ""},
		"empty":    {"", "", nil, nil, ""},
		"outputs":  {line("a.pdf", "a.tif=1") + line("b.pdf") + line("c.pdf"), "a.pdf=A.pdf b.pdf= d.txt", nil, nil, "changed a.pdf, changed b.pdf, missing c.pdf, unlisted d.txt"},
		"inputs":   {line("a.pdf", "a.tif=1", "b.tif=2"), "a.pdf", []string{"a.tif=2 c.TIFF d.png"}, nil, "changed a.tif, missing b.tif, unlisted c.TIFF"},
		"match":    {line("a.pdf", "a.tif=1"), "a.pdf", []string{"a.tif=1 c.tif d.png"}, []string{"PNG"}, "unlisted d.png"},
		"shared":   {line("a.pdf", "x.tif=1") + line("b.pdf", "x.tif=1"), "a.pdf b.pdf", []string{"x.tif=2"}, nil, "changed x.tif"},
		"outdated": {line("a.pdf", "x.tif=1") + line("b.pdf", "x.tif=2"), "a.pdf b.pdf", []string{"x.tif=2"}, nil, "changed x.tif"},
		"namesake": {line("a.pdf", "x.tif=1") + line("b.pdf", "x.tif=2"), "a.pdf b.pdf", []string{"x.tif=2", ""}, nil, "missing x.tif"},
		"torn":     {line("a.pdf")[:30] + "\n" + line("b.pdf"), "a.pdf b.pdf", nil, nil, "changed _manifest.jsonl, unlisted a.pdf"},
		"dot":      {line("a/.b.pdf"), "", nil, nil, "unchecked a/.b.pdf"},
		"bytes":    {strings.Replace(line("\xff"), `"\xff"`, `"?","output_base64":"/w=="`, 1), "\xff", nil, nil, ""},
	} {
		for _, reducers := range []int{1, 3} {
			job := mrtest.Job{Options: mr.Options{"folder": {"out"}, "input": c.inputs, "match": c.match}, Reducers: reducers, SplitSize: 100}
			job.Inputs = []mrtest.File{{Name: manifestName, Data: c.manifest}}
			for i, list := range append([]string{c.outputs}, c.inputs...) {
				for _, file := range strings.Fields(list) {
					name, data, given := strings.Cut(file, "=")
					if !given {
						data = name
					}
					job.Inputs = append(job.Inputs, mrtest.File{Name: name, Data: data, Input: folderInput + i})
				}
			}
			job.Inputs = append(job.Inputs, mrtest.File{Name: "other", Input: firstSource + len(c.inputs)}) // which no stage reads
			result, err := mrtest.Run(Function, job)
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			var got []string
			for _, text := range result.Lines() {
				var f Finding
				if err := json.Unmarshal([]byte(text), &f); err != nil {
					t.Fatal(err)
				}
				got = append(got, f.Problem+" "+f.Output+f.Input)
			}
			if slices.Sort(got); strings.Join(got, ", ") != c.want {
				t.Errorf("%s, with %d reducers: got %q, want %q", name, reducers, got, c.want)
			}
		}
	}
}
