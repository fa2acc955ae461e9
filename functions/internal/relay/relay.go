// Package relay is for functions that pass on lines of their input: grep, sort
// and copy. Their result has the format of that input, and a table's header.
package relay

import (
	"errors"
	"fmt"
	"slices"

	"example.com/drover/functions/mr"
)

// Option says that a user's own files are tables.
var Option = mr.Option{Name: "header", Type: mr.Bool, Help: "each file is a table that begins with a header: keep that, and work on the rows"}

// headerStage finds the header of each file.
const headerStage = "header"

// An Input is what a step reads.
type Input struct {
	Format mr.Format // common to all of it; never Excerpt
	header bool      // the option
}

// New fails if only some of the input has a header.
func New(s mr.Setup) (Input, error) {
	in := Input{header: s.Options.Bool(Option.Name)}
	var formats []mr.Format
	for _, f := range s.Formats {
		if f == mr.Plain && in.header {
			f = mr.Delimited
		} else if f == mr.Excerpt && in.header {
			return in, errors.New("--header: the input is lines picked by an earlier grep, sort or copy, which may have lost their header; give --header to that step")
		} else if f == mr.Excerpt {
			f = mr.Plain
		}
		if !slices.Contains(formats, f) {
			formats = append(formats, f)
		}
	}
	switch {
	case len(formats) == 1:
		in.Format = formats[0]
	case !slices.ContainsFunc(formats, mr.Format.HasHeader):
		if in.header && len(formats) == 0 { // no input has been seen yet
			in.Format = mr.Delimited
		}
	case slices.Contains(formats, mr.Plain), slices.Contains(formats, mr.JSONLines):
		return in, errors.New("only some of the input is a table with a header: give --header if all its files begin with the same one, or name the table's parts, as FOLDER/part-*, to read them as plain lines")
	default:
		in.Format = mr.Delimited
	}
	return in, nil
}

// Read returns how stages must read the input.
func (in Input) Read() *mr.Read { return &mr.Read{Headers: in.header} }

// Side returns the Side of a stage that calls Header.
func (in Input) Side() []string {
	if !in.Format.HasHeader() {
		return nil
	}
	return []string{headerStage}
}

// Plan returns a plan of the stages. The last has Side, and each of its parts
// gets the header.
func (in Input) Plan(pure bool, stages ...mr.Stage) *mr.Plan {
	plan := &mr.Plan{Stages: stages, Pure: pure, Format: in.Format}
	if !in.Format.HasHeader() {
		return plan
	}
	last := &stages[len(stages)-1]
	write := last.Run
	last.Side, last.Run = in.Side(), func(t *mr.Task) error {
		header, err := Header(t)
		if err == nil {
			_, err = t.Write(header)
		}
		if err != nil {
			return err
		}
		return write(t)
	}
	read := in.Read()
	read.Aside = true
	plan.Stages = slices.Insert(stages, 0, mr.Stage{Name: headerStage, Read: read, Run: emitHeaders})
	return plan
}

func emitHeaders(t *mr.Task) error {
	last := ""
	return t.Pieces(func(p *mr.Piece) error {
		if p.Header != "" && p.Header != last {
			t.Emit([]byte(p.Header), []byte(p.Path))
			last = p.Header
		}
		return nil
	})
}

// Header returns the header of a table with its line end, or nothing if all its
// files are empty. It fails unless they have the same one.
func Header(t *mr.Task) (header []byte, err error) {
	var path string
	records := t.Side(headerStage)
	for key, value, ok := records.Next(); ok; key, value, ok = records.Next() {
		if header == nil {
			header, path = slices.Clone(key), string(value)
		} else if !slices.Equal(key, header) {
			return nil, mr.Fatal(fmt.Errorf("%s has the header %.80q, and %s has %.80q: one result cannot keep both, so give each table its own step",
				path, header[:len(header)-1], value, key[:len(key)-1]))
		}
	}
	return header, records.Err()
}

// Began is told where the first line of a task's part comes from. Unless that is
// the top of a file, the part may be rows of a table without their header.
func Began(t *mr.Task, p *mr.Piece, top bool) {
	if p.Format == mr.Excerpt || p.Format == mr.Plain && (p.Offset > 0 || !top) {
		t.Count(mr.Headless, 1)
	}
}
