package input_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"example.com/drover/blocks/files"
	"example.com/drover/functions/mr"
	"example.com/drover/infra/testenv/inputs"
	"example.com/drover/infra/testenv/places"
	"example.com/drover/runtime/input"
	"example.com/drover/runtime/task"
)

func TestOnlyTextIsCut(t *testing.T) {
	text := inputs.Numbered(2000)
	places.Each(t, func(t *testing.T, p *places.Place) {
		p.BlockSize = 3000
		p.Write(map[string]string{"log": inputs.Gzipped(text), "text.gz": text, "table": "PAR1\x15" + text})
		for _, c := range []input.Cut{{Size: 1000}, {Read: mr.Read{LinesPerSplit: 100}}} {
			for name, whole := range map[string]bool{"log": true, "text.gz": false} {
				splits, _ := inputs.Cut(t, p, inputs.List(t, p, name), c)
				if got, _, err := inputs.ReadAll(t, p, splits, task.Text{}); got[name] != text || err != nil || whole != (len(splits) == 1) {
					t.Errorf("%s: %d bytes from %d splits, %v", name, len(got[name]), len(splits), err)
				}
			}
			splits, _ := inputs.Cut(t, p, inputs.List(t, p, "table"), c)
			if _, _, err := inputs.ReadAll(t, p, splits, task.Text{}); len(splits) != 1 || !mr.IsFatal(err) || !strings.Contains(err.Error(), p.URL("table")+" is a Parquet file") {
				t.Errorf("%d splits, %v", len(splits), err)
			}
		}
		l := inputs.List(t, p, "table", "log")
		if p.Must(l.Look(t.Context(), p.Access)); !l.Inputs[1].Compressed {
			t.Error("the log is not known to be compressed")
		}
	})
}

func TestASampleOfASmallCompressedFileIsText(t *testing.T) {
	p := places.New(t, files.Local, 1)
	p.Write(map[string]string{"log": inputs.Gzipped(inputs.Numbered(20_000))})
	splits, _ := inputs.Cut(t, p, inputs.List(t, p, "log"), input.Cut{Size: 1 << 20, Read: mr.Read{Sample: true}})
	if got, _, err := inputs.ReadAll(t, p, splits, task.Text{}); len(got["log"]) < 2*input.WindowBytes || strings.Trim(got["log"], "0123456789\n") != "" || err != nil {
		t.Errorf("%.40q, %v", got["log"], err)
	}
}

func TestPlanningLooksOnlyAtLargeFilesAndAtOnce(t *testing.T) {
	const large = 10
	p := places.New(t, files.S3, 1)
	files, names := map[string]string{}, []string{}
	for i := range 4 * large {
		names = append(names, fmt.Sprint("f", i))
		if files[names[i]] = "small\n"; i%4 == 0 {
			files[names[i]] = inputs.Numbered(300)
		}
	}
	p.Write(files)
	l, m := inputs.List(t, p, names...), inputs.Metered(p)
	var together sync.WaitGroup // no look ends until all have begun
	together.Add(large)
	m.Before = func() { together.Done(); together.Wait() }
	if inputs.Cut(t, p, l, input.Cut{Size: 2000}); m.Gets.Load() != large || m.Bytes.Load() != large*512 {
		t.Errorf("%d requests for %d bytes", m.Gets.Load(), m.Bytes.Load())
	}
}
