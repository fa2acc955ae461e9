package output

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"
)

// An Entry is a line of _manifest.jsonl: one output file and what it was made of.
type Entry struct {
	Version     int               `json:"version"`
	Output      string            `json:"output"`
	OutputBytes []byte            `json:"output_base64,omitempty"`
	Bytes       int64             `json:"bytes"`
	SHA256      string            `json:"sha256"`
	Pages       int               `json:"pages,omitempty"`
	Repairs     []string          `json:"repairs,omitempty"`
	Fields      map[string]string `json:"fields,omitempty"`
	Inputs      []EntryInput      `json:"inputs"`
	Stamp       string            `json:"stamp"` // changes when the inputs or fields do
}

// An EntryInput is one input file of an Entry.
type EntryInput struct {
	File      string `json:"file"` // relative to its INPUT argument
	FileBytes []byte `json:"file_base64,omitempty"`
	Bytes     int64  `json:"bytes"`
	SHA256    string `json:"sha256"`
}

// Append appends the entry's line.
func (e Entry) Append(list []byte) []byte {
	e.Version, e.OutputBytes = formatVersion, exact(e.Output)
	for i := range e.Inputs {
		e.Inputs[i].FileBytes = exact(e.Inputs[i].File)
	}
	return appendLine(list, e)
}

// A Reject is a line of _rejects.jsonl: a bad record, or a bad document.
type Reject struct {
	Version     int     `json:"version"`
	File        string  `json:"file"`
	FileBytes   []byte  `json:"file_base64,omitempty"`
	Line        int64   `json:"line,omitempty"`
	AfterByte   int64   `json:"after_byte,omitempty"` // if set, Line counts from there
	Record      *string `json:"record,omitempty"`
	RecordBytes []byte  `json:"record_base64,omitempty"`
	Truncated   bool    `json:"truncated,omitempty"`
	Output      string  `json:"output,omitempty"` // that the document would have had
	Reason      string  `json:"reason"`
}

// Append appends the reject's line.
func (r Reject) Append(list []byte) []byte {
	r.Version, r.FileBytes = formatVersion, exact(r.File)
	if r.Record != nil {
		r.RecordBytes = exact(*r.Record)
	}
	return appendLine(list, r)
}

// exact returns the bytes of a string that JSON cannot hold, or else nil.
func exact(s string) []byte {
	if utf8.ValidString(s) {
		return nil
	}
	return []byte(s)
}

func appendLine(list []byte, v any) []byte {
	out := bytes.NewBuffer(list)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // strings and numbers always encode
	return out.Bytes()
}
