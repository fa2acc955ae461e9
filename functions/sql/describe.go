package sql

import (
	"slices"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql/internal/keyed"
	"example.com/drover/functions/sql/internal/physical"
	"example.com/drover/functions/table"
	"example.com/drover/functions/table/format"
)

// A finding is what a task has learnt of a file of a table.
type finding struct {
	Table int
	File  *format.File
}

// describe sends a finding for each file that holds anything.
func (j *job) describe(t *mr.Task) error {
	q, err := j.parse()
	if err != nil {
		return err
	}
	return t.Pieces(func(p *mr.Piece) error {
		for i, source := range q.sources {
			if !slices.Contains(source.Inputs, p.Input) {
				continue
			}
			describe := table.Describe
			if keyed.Is(p) {
				describe = keyed.Describe
			}
			file, err := describe(p, source.Options)
			if err != nil {
				return err
			}
			if file != nil {
				t.Send(0, physical.Encode(finding{i, file}))
			}
		}
		return nil
	})
}

// A surveying is the config of a stage that surveys some of a table's files.
type surveying struct {
	Table   int
	Kind    format.Kind
	Options mr.Options
}

func survey(t *mr.Task, s *surveying) error {
	return t.Pieces(func(p *mr.Piece) (err error) {
		var file *format.File
		if s.Kind == format.Keyed {
			file, err = keyed.Survey(t, p)
		} else {
			file, err = table.Reader(s.Kind).Survey(p, s.Options)
		}
		if file != nil && err == nil {
			t.Send(0, physical.Encode(finding{s.Table, file}))
		}
		return err
	})
}

// findings returns what some stages have found, by table.
func findings(t *mr.Task, stages ...string) (map[int][]*format.File, error) {
	files := map[int][]*format.File{}
	for _, stage := range stages {
		batches := t.Batches(stage)
		for data, ok := batches.Next(); ok; data, ok = batches.Next() {
			f, err := physical.Decode[finding](data)
			if err != nil {
				return nil, err
			}
			files[f.Table] = append(files[f.Table], f.File)
		}
		if err := batches.Err(); err != nil {
			return nil, err
		}
	}
	return files, nil
}
