package e2e

import (
	"archive/zip"
	"io"
	"strings"
	"testing"
)

// unzip writes the entries of zip files, each from the piece in which it starts.
const unzip = `package unzip

import (
	"archive/zip"
	"io"

	"example.com/drover/functions/mr"
)

var Function = &mr.Function{Plan: func(mr.Setup) (*mr.Plan, error) {
	return &mr.Plan{Stages: []mr.Stage{{Name: "unzip", Read: &mr.Read{Binary: true, SplitBytes: 100_000}, Run: func(t *mr.Task) error {
		return t.Pieces(func(p *mr.Piece) error {
			t.Count("pieces", 1)
			z, err := zip.NewReader(p, p.Size)
			if err != nil {
				_, err = io.Copy(t, io.NewSectionReader(p, p.Offset, p.Length))
				return err
			}
			for _, f := range z.File {
				if at, _ := f.DataOffset(); err == nil && at >= p.Offset && at < p.Offset+p.Length {
					body, _ := f.OpenRaw()
					_, err = io.Copy(t, body)
				}
			}
			return err
		})
	}}}}, nil
}}
`

func TestAGoFunctionReadsAtRandom(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	var zipped, want strings.Builder
	w := zip.NewWriter(&zipped)
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		entry, err := w.CreateHeader(&zip.FileHeader{Name: name})
		must(t, err)
		_, err = io.WriteString(io.MultiWriter(entry, &want), strings.Repeat(name+"\n", 25_000))
		must(t, err)
	}
	must(t, w.Close())
	u.write("in/a.zip", zipped.String())
	u.write("unzip/unzip.go", unzip)
	u.ok("fs", "put", "in", "dfs:///")
	for _, in := range []string{"in", "dfs:///in"} {
		job := u.job("run", "./unzip", in, "-o", "out", "--overwrite")
		if same(t, u.parts("out"), want.String()); job.Counters["pieces"] != 3 || job.Counters["input_bytes"] < int64(want.Len()) {
			t.Errorf("%s: %v", in, job.Counters)
		}
	}
	if job := u.job("run", "./unzip", "in", "-o", "out", "--overwrite", "--split-size", "1MiB"); job.Counters["pieces"] != 1 {
		t.Errorf("with --split-size: %v", job.Counters)
	}
	u.write("text", want.String())
	u.write("job.yaml", "steps:\n- {name: a, function: copy, input: text}\n- {name: b, function: ./unzip, input: a, output: fed}\n")
	u.ok("run", "-f", "job.yaml")
	same(t, u.parts("fed"), want.String())
}
