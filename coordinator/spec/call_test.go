package spec_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/mr"
)

// deployed checks definitions, which come in pairs with their names, and returns an expander that knows them.
func deployed(ctx context.Context, pairs ...string) (*spec.Expander, error) {
	all := map[string]api.Function{}
	e := spec.Expander{Functions: functions, Job: "JOB1", Now: time.Date(2030, 1, 31, 23, 30, 0, 0, time.UTC)}
	e.Find = func(_ context.Context, name string) (api.Function, error) {
		if fn, ok := all[name]; ok {
			return fn, nil
		}
		return api.Function{}, api.Errorf(api.NotFound, "", "there is no function %q", name)
	}
	for i := 0; i < len(pairs); i += 2 {
		d, err := spec.ParseDefinition(functions, []byte(pairs[i+1]))
		if err == nil {
			_, err = new(e).CheckDefinition(ctx, pairs[i], 1, &d, []string{"output"})
		}
		if err != nil {
			return nil, err
		}
		all[pairs[i]] = api.Function{Function: *spec.Describe(pairs[i], &d), Version: 1, Trigger: d.Trigger, Definition: &d}
	}
	return &e, nil
}

// called describes the steps of a call of f, or gives its error.
func called(t testing.TB, e *spec.Expander, call string) string {
	s, err := spec.Parse(functions, []byte("{function: f, "+call+"}"))
	if err != nil {
		t.Fatal(err)
	}
	checked, err := new(*e).Prepare(t.Context(), s, new(files.System).View())
	if err != nil {
		return err.Error()
	}
	var text strings.Builder
	for _, step := range checked.Steps() {
		fmt.Fprintf(&text, "%s %s %v>%s %v %v overwrite=%t;", step.Name, step.Function, step.Input, step.Output, step.Settings, step.Env, step.Overwrite)
	}
	return text.String()
}

func TestCalls(t *testing.T) {
	const io = "input: 'dfs:///in', output: 'dfs:///out'"
	for _, c := range []struct{ definition, call, want string }{
		{"{function: grep, params: {p: null}, options: {pattern: '^${p}$${p}'}}", io + ", options: {p: '${run}'}", "pattern:[^${run}${p}]"},
		{"{function: aggregate, params: {by: [a, b]}, options: {by: '${by}', count: true}}", io, "by:[a b]"},
		{"{function: aggregate, params: {c: a}, options: {by: ['${c}'], count: true}}", io + ", options: {c: 'x,y'}", "by:[x,y]"},
		{"{function: sort, params: {k: ''}, options: {key: '${k}'}}", io, "out map[] "},
		{"{function: sort, params: {n: 1}, options: {key: '${n}'}}", io + ", options: {n: x}", `"x" is not a whole number`},
		{"{function: sort, params: {n: '1'}, options: {key: '${n}'}}", io + ", options: {n: x}", "key:[x]"},
		{"{function: join, params: {t: null}, options: {on: k, type: '${t}'}}", "input: ['dfs:///a', 'dfs:///b'], output: 'dfs:///o', options: {t: up}", "is not one of inner"},
		{"{function: stream, params: {a-b: x}, options: {mapper: 'echo ${a-b}'}}", io, "DROVER_PARAM_A_B:x DROVER_PARAM_DATE:2030-01-31 DROVER_PARAM_RUN:JOB1]"},
		{"{function: stream, params: {a: x}, options: {mapper: 'echo ${a}', pure: true}}", io, "mapper:[echo ${a}] per-file:[true] pure:[true]] map[DROVER_PARAM_A:x]"},
		{"{function: each, update: true, options: {command: cat, ext: x}}", io, "] map[] overwrite"},
		{"{function: copy, input: 'dfs:///i', trigger: {schedule: '@daily', zone: Asia/Tokyo}, output: 'dfs:///o/${date}/${run}'}", "", "[dfs:///i]>dfs:///o/2030-02-01/JOB1"},
		{"{function: copy, input: 'dfs:///i', output: 'dfs:///o/${date}'}", "options: {date: ../x}", "is not a day"},
		{"{function: copy, input: 'dfs:///i', output: 'dfs:///o'}", io + ", overwrite: true", "[dfs:///in]>dfs:///out map[] map[] overwrite=true"},
		{"{function: copy, params: {from: null}, input: '${from}/x', output: 'dfs:///o'}", "options: {from: 's3://b/a'}", "[s3://b/a/x]"},
		{"{function: copy, params: {from: null}, input: '${from}', output: 'dfs:///o'}", "options: {from: /etc}", "a server does not use its own files"},
		{`{function: sql, params: {d: x}, options: {query: "FROM 'dfs:///t/${d}'"}}`, "output: 'dfs:///o', options: {d: \"a' JOIN 'b\"}", "[dfs:///t/a' JOIN 'b]>"},
		{`{function: sql, params: {d: x}, options: {query: FROM t, table: 't=dfs:///t/${d}'}}`, "output: 'dfs:///o', options: {d: ..}", "begins with a dot"},
		{`{function: sql, params: {d: x}, options: {query: FROM t, tables: 'dfs:///t/${d}'}}`, "output: 'dfs:///o', options: {d: a/../..}", "cannot be part"},
		{`{function: sql, params: {d: x}, options: {query: SELECT $d, param: d=own}}`, "output: 'dfs:///o'", "param:[d=own date=2030-01-31 run=JOB1]"},
		{`{function: sql, params: {a: 1, b: [x, '"']}, options: {query: SELECT 1}}`, "output: 'dfs:///o'", `param:[a:int=1 b:list="x","""" date=`},
		{`{function: sql, options: {query: SELECT 1}}`, io, "takes none"},
		{"{function: stream, options: {mapper: cat}}", io + ", files: 'dfs:///x'", "takes no files"},
		{"{function: stream, options: {mapper: cat}}", io + ", options: {mapper: id}", "no such option"},
		{"{function: inner, params: {q: z}, options: {p: '${q}'}}", io + ", options: {q: '${p}'}", "pattern:[${p}]"},
		{"{steps: [{name: a, function: inner, options: {p: x}}, {name: b, function: copy, input: a}]}", io, "a grep [dfs:///in]> "},
	} {
		e, err := deployed(t.Context(), "inner", "{function: grep, params: {p: null}, options: {pattern: '${p}'}}", "f", c.definition)
		if err != nil {
			t.Errorf("%s: %v", c.definition, err)
		} else if got := called(t, e, c.call); !strings.Contains(got, c.want) {
			t.Errorf("%s with %s:\n got %s\nwant %s", c.definition, c.call, got, c.want)
		}
	}
}

func TestDefinitionsThatAreRefused(t *testing.T) {
	for definition, says := range map[string]string{
		"{function: copy, output: 'dfs:///${nmae}', params: {name: a}}":              `output: there is no parameter "nmae"; the nearest is "name"`,
		"{function: copy, output: dfs:///${run}}":                                    "needs quotes",
		"{function: copy, params: {output: a}}":                                      "flag --output",
		"{function: copy, params: {Date: a}}":                                        "has ${date} already",
		"{function: copy, params: {a-b: a, A_B: b}}":                                 "could not tell",
		"{function: copy, params: {'a b': a}}":                                       "a name is a letter",
		"{function: copy, params: {a: {type: int, default: x}}}":                     "params.a: \"x\" is not a whole number",
		"{function: copy, params: {a: {type: secret}}}":                              "params.a.type",
		"{function: copy, params: {a: 1}, input: '${a}'}":                            "must be location",
		"{function: copy, params: {a: null}, trigger: {schedule: '@daily'}}":         "needs a default",
		"{function: copy, output: 'dfs:///o', trigger: {schedule: '@daily'}}":        "input: missing",
		"{function: copy, trigger: {upload: 'dfs:///i'}}":                            "output: missing",
		"{function: grep, params: {p: null}, options: {patern: '${p}'}}":             "no such option",
		"{function: grep, options: {pattern: '('}}":                                  "grep:",
		"{function: sql, params: {t: a=b}, options: {query: FROM a, table: '${t}'}}": "NAME=LOCATION",
		"{function: f}":    "calls itself",
		"{function: gone}": "no function",
	} {
		if _, err := deployed(t.Context(), "f", definition); api.KindOf(err) != api.Invalid || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: %v, want %s", definition, err, says)
		}
	}
}

// Whatever two values are, a location that is accepted names one thing, in the folder where its author put it.
func FuzzValuesStayInTheirFolder(f *testing.F) {
	for _, pair := range [][2]string{{"a", "b"}, {".", "."}, {"..", "x"}, {"a/..", "/.."}, {"*", ""}, {"{a", "b}"}, {"${b}", "x"}, {"a\x00", "b"}, {"a#", "b"}, {"a b'", `"`}, {"a", ".."}} {
		f.Add(pair[0], pair[1])
	}
	e, err := deployed(f.Context(), "f", "{function: copy, params: {a: null, b: null}, input: 'dfs:///in/${a}${b}', output: 'dfs:///out/.${b}/x'}")
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		s, err := new(*e).Expand(t.Context(), api.Spec{Step: api.Step{Function: "f", Options: map[string]any{"a": a, "b": b}}})
		if err != nil {
			return
		}
		in, _ := files.Parse(s.Input[0])
		out, _ := files.Parse(s.Output)
		if folder, name := in.Split(); folder.Path != "/in" || name != a+b || strings.ContainsAny(name, "*?[{") || out.Path != "/out/."+b+"/x" {
			t.Errorf("%q and %q give %v and %v", a, b, in, out)
		}
	})
}

func FuzzParseDefinition(f *testing.F) {
	f.Add("{function: grep, params: {p: [a, 1], q: {default: 1.5}, r: null}, options: {pattern: '${p}$${'}, trigger: {upload: 'dfs:///a'}}")
	f.Add("steps: [{name: a, function: sql, options: {query: FROM input}}, {name: b, function: f, input: a}]")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := deployed(t.Context(), "f", text); err != nil && api.KindOf(err) != api.Invalid {
			t.Error(err)
		}
	})
}

func TestAParameterChoosesNoSecret(t *testing.T) {
	fn := &mr.Function{Options: []mr.Option{{Name: "key", Type: mr.Secret, Default: "USUAL"}, {Name: "n", Type: mr.Int}}}
	d := spec.PackageDefinition("./f", fn)
	d.Code = &api.Code{Function: *fn}
	if names := new(spec.Expander).SecretsIn(&d); len(d.Params) != 1 || fmt.Sprint(names) != "[USUAL]" {
		t.Errorf("%v, with the secrets %v", d.Params, names)
	}
}
