package spec_test

import (
	"reflect"
	"strings"
	"testing"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/builtin"
	"example.com/drover/functions/mr"
)

var functions = builtin.All()

func check(text string) (*spec.Job, error) {
	s, err := spec.Parse(functions, []byte(text))
	if err != nil {
		return nil, err
	}
	checked, err := spec.Check(functions, s)
	if err != nil {
		return nil, err
	}
	return new(checked.For("id")), nil
}

func TestSpellingsOfOneSpec(t *testing.T) {
	const plain = "function: join\ninput: [a, b]\noutput: out\nsplit_size: 1048576\noptions: {on: [no, \"007\"]}\noverwrite: true\n"
	want, err := check(plain)
	if err != nil || !reflect.DeepEqual(want.Steps[0].Settings.List("on"), []string{"no", "007"}) || want.Steps[0].SplitSize != 1<<20 {
		t.Fatal(want, err)
	}
	utf16 := "\xff\xfe" + strings.Join(strings.Split(plain, ""), "\x00") + "\x00"
	for _, text := range []string{
		`{"function": "join", "input": ["a", "b"], "output": "out", "split_size": "1MiB", "options": {"on": "no,007"}, "overwrite": true}`,
		"{\n\t\"function\": \"join\", \"input\": [\"a\", \"b\"], \"output\": \"out\", \"split_size\": 1048576,\n\t\"options\": {\"on\": [\"no\", \"007\"]}, \"overwrite\": true, \"name\": null}",
		"---\nfunction: join\ninput:\n- a\n- b\noutput: out\nsplit-size: 1 MiB\noptions:\n  on: [no, 007]\noverwrite: yes\n---\n",
		"\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		utf16,
	} {
		if got, err := check(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: %+v, %v", text, got, err)
		}
	}
}

func TestErrorsNameTheField(t *testing.T) {
	const sort = "function: sort\ninput: a\noutput: o\n"
	bomb := "a: &a [x,x,x,x,x,x,x,x]\n"
	for _, name := range "bcdefghij" {
		bomb += string(name) + ": &" + string(name) + " [" + strings.Repeat("*"+string(name-1)+",", 8) + "]\n"
	}
	for text, want := range map[string]string{
		"":                                  "empty",
		"[1]":                               "expected fields",
		"a: [":                              "not YAML or JSON",
		bomb:                                "more than 200000 values",
		strings.Repeat(" ", 2<<20):          "larger than 1.0 MiB",
		sort + "output: p":                  `line 4: "output" is given twice`,
		sort + "---\n" + sort:               "second document",
		sort + "reducer: 2":                 `reducer: unknown field; the nearest is "reducers"`,
		sort + "reducers: many":             `reducers: "many" is not a whole number`,
		sort + "reducers: -1":               "reducers: -1 is not between",
		sort + "split_size: 1,5GB":          "split_size:",
		sort + "task_timeout: 10":           "task_timeout:",
		sort + "compress: rar":              `compress: "rar" is not gzip or zstd`,
		sort + "update: true":               "update: is for per-file functions",
		sort + "env: {A: b}":                "takes no files",
		sort + "options: {revers: true}":    `options.revers: sort has no such option; the nearest is "reverse"`,
		sort + "options: {reverse: maybe}":  `"maybe" is not true or false`,
		sort + "repeat: {until: x == 0}":    "repeat.max",
		sort + "repeat: {max: 2, until: x}": "repeat.until",
		sort + "steps: [{name: a}]":         "belong in each step",
		"function: sotr":                    `the nearest is "sort"`,
		"function: sort\noutput: o":         "input: missing",
		"function: sort\ninput: a":          "output: missing",
		"function: grep\ninput: a":          "options.pattern: grep needs --pattern",
		"function: grep\ninput: a\noptions: {pattern: '('}":                                                "missing closing )",
		"steps: [{name: a, function: sort, input: b}, {name: b, function: sort, input: a}]":                `steps[0].input: "b" is not an earlier step`,
		"steps: [{name: a, function: sort, input: x}, {name: a, function: sort, input: a}]":                "two steps are named",
		"steps: [{name: a, function: sort, input: x}, {name: b, function: tiff2pdf, input: a, output: o}]": `step "a" needs an output`,
	} {
		if _, err := check(text); api.KindOf(err) != api.Invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %q", text, err, want)
		}
	}
}

func TestAServerRefusesItsOwnFiles(t *testing.T) {
	const job = "function: tiff2pdf\ninput: dfs:///in\noutput: s3://b/out\n"
	for text, refused := range map[string]bool{
		job: false,
		"steps: [{name: a, input: 'dfs:///x'}, {input: a}]": false,
		"input: /srv\noutput: '-'\ntransfer: {key: k}":      false,
		"input: srv\ntransfer: {key: k}":                    true,
		"output: dfs:///.drover/results/k/out":              true,
		"input: /srv":                                       true,
		"input: file:///srv":                                true,
		"output: '-'":                                       true,
		job + "options: {manifest: /m}":                     true,
		job + "options: {manifest: [/m]}":                   true,
		job + "files: ['/f#dfs:///']":                       true,
		job + "archives: /f.tgz#d":                          true,
		"code: {executables: {linux: /e}}":                  true,
		"steps: [{name: /srv, function: sort, input: /srv, output: 'dfs:///o'}]": true,
		"code: {plan: {stages: [{read: {documents: {manifest: /m}}}]}}":          true,
	} {
		s, err := spec.Parse(functions, []byte(text))
		if err != nil {
			t.Fatal(text, err)
		}
		if err := spec.Remote(functions, s); (err != nil) != refused {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestPlansThatWouldLoseRecordsAreRefused(t *testing.T) {
	read := mr.Stage{Name: "m", Read: &mr.Read{}}
	for _, stages := range [][]mr.Stage{
		{},
		{read, {Name: "r", From: []string{"x"}}},
		{read, {Name: "a", From: []string{"m"}, Tasks: 2}, {Name: "b", From: []string{"m"}, Tasks: 3}},
		{read, {Name: "a", From: []string{"m"}, Side: []string{"m"}}},
		{{Name: "m", Read: &mr.Read{Inputs: []int{1}}}},
	} {
		step := api.Step{Input: []string{"a"}, Output: "o", Code: &api.Code{Plan: api.PlanOf(&mr.Plan{Stages: stages})}}
		if _, err := spec.Check(nil, api.Spec{Step: step}); api.KindOf(err) != api.Invalid {
			t.Errorf("%+v: %v", stages, err)
		}
	}
}

func TestATransferLeavesNoPathOfTheClientToOpen(t *testing.T) {
	job, err := check(`
transfer: {key: k, inputs: {"/home/*.tif": {folder: /home, skipped: 2}}}
steps:
- {name: a, function: tiff2pdf, input: ["/home/*.tif"], options: {manifest: /home/list.csv}, output: /home/pdf}
- {name: b, function: sort, input: /home/lines, output: "-"}
- {name: c, function: stream, input: a, options: {mapper: cat}, files: [b, /home/pdf/x.pdf#x, /home/lib], archives: /home/a.tgz#d, output: /home/out}
- {name: d, input: /home/lines, output: "dfs:///d", code: {executables: {linux: /home/exe}, plan: {stages: [{read: {documents: {manifest: /home/list.csv}}}]}}}
`)
	if err != nil {
		t.Fatal(err)
	}
	var shown []string
	for _, s := range job.Steps {
		names := []string{s.Output}
		for i, in := range s.Input {
			if s.From[i] < 0 {
				names = append(names, in)
			}
		}
		for _, side := range s.Sides() {
			names = append(names, side.Location)
		}
		if s.Code != nil {
			names = append(names, s.Code.Executables["linux"])
		}
		for i, name := range names {
			at, err := s.Originals.Parse(name)
			if err != nil || name != "" && !strings.HasPrefix(name, "dfs:///") || strings.Contains(name, "home") {
				t.Errorf("step %s opens %q: %v", s.Name, name, err)
			} else if i > 0 && at.Origin.Path != "" {
				shown = append(shown, at.String())
			}
		}
		shown = append(shown, s.ShownOutput())
	}
	const want = "/home /home/list.csv /home/pdf /home/lines - /home/pdf/x.pdf /home/lib /home/a.tgz /home/out /home/lines /home/list.csv /home/exe dfs:///d"
	if got := strings.Join(shown, " "); got != want {
		t.Errorf("its user is shown %s", got)
	}
}

func TestConditions(t *testing.T) {
	for until, want := range map[string][3]bool{
		"a b<5": {true}, "n <= 5": {true, true}, "n = 5": {false, true}, "n == 5": {false, true},
		"n != 5": {true, false, true}, "n >= 5": {false, true, true}, "n > 5": {false, false, true},
	} {
		job, err := check("function: sort\ninput: a\noutput: o\nrepeat: {max: 2, until: '" + until + "'}")
		if err != nil {
			t.Fatal(err)
		}
		if c := job.Steps[0].Until; [3]bool{c.Holds(4), c.Holds(5), c.Holds(6)} != want {
			t.Errorf("%s is read as %+v", until, c)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("function: aggregate\ninput: [a]\noutput: o\noptions: {by: [c], count: true}\nrepeat: {max: 3, until: x < 1}")
	f.Add(`{"steps": [{"name": "a", "function": "sort", "input": "x"}, {"name": "b", "input": "a", "output": "o", "code": {"plan": {"stages": [{"read": {}}]}}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := check(text); err != nil && api.KindOf(err) != api.Invalid {
			t.Errorf("an error that is no refusal: %v", err)
		}
	})
}
