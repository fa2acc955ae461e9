package disk

import (
	"strings"
	"testing"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/namespace"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/builtin"
	"example.com/drover/infra/testenv/places"
)

func TestUploadsOfNoJobAreFreedAtTheSecondSweep(t *testing.T) {
	p := places.New(t, files.DFS, 1)
	strays := Strays{Namespace: p.Namespace, Foreign: func(name string) bool { return name == "embedded" }}
	var jobs []*spec.Job
	submit := func(key string) {
		j, err := spec.Check(builtin.All(), api.Spec{Step: api.Step{
			Function: "copy", Input: []string{"dfs:///.drover/uploads/" + key + "/0/in"}, Output: "dfs:///.drover/results/" + key + "/out",
		}})
		p.Must(err)
		jobs = append(jobs, new(j.For(key)))
	}
	upload := func(keys ...string) {
		for _, key := range keys {
			p.Must(p.Namespace.Commit(t.Context(), "", namespace.Mkdir(files.UploadsFolder+"/"+key), namespace.Mkdir(files.ResultsFolder+"/"+key)))
		}
	}
	leaves := func(want string) {
		t.Helper()
		p.Must(strays.Sweep(t.Context(), jobs))
		now, err := p.Namespace.Snapshot(t.Context())
		p.Must(err)
		for _, top := range []string{files.UploadsFolder, files.ResultsFolder} {
			var left []string
			for _, key := range []string{"prompt", "slow", "killed", "embedded", "new"} {
				if _, err := now.Stat(t.Context(), top+"/"+key); err == nil {
					left = append(left, key)
				}
			}
			if got := strings.Join(left, " "); got != want {
				t.Errorf("%s has %q, want %q", top, got, want)
			}
		}
	}
	leaves("")
	upload("prompt", "slow", "killed", "embedded")
	submit("prompt")
	leaves("prompt slow killed embedded")
	submit("slow")
	upload("new")
	leaves("prompt slow embedded new")
}
