package ingest

import "fmt"

// A writer makes the text of files from records.
type writer struct {
	*Options
	stdin       bool // records are written as they came, and none is unfit
	data, aside batch
	header      []byte
	noted       map[string]bool
}

func (w *writer) size() int64 { return w.data.size() + w.aside.size() }

func (w *writer) write(r *Record) error {
	line, note, unfit := r.Value, "", ""
	switch {
	case r.heading:
		w.header = append(w.header, line...)
		return nil
	case w.stdin && w.Envelope:
		r.Value = trimLineEnd(line)
	case w.stdin:
	case !w.Envelope:
		line, note, unfit = asLine(line, w.CSV())
	case len(line) > MaxRecord:
		unfit = tooLarge
	}
	switch {
	case unfit == tooLarge && !w.SetAside:
		return fmt.Errorf("the record at %s %s; --set-aside keeps it apart", place(r.Partition, r.Offset), unfit)
	case unfit != "" && !w.SetAside:
		return fmt.Errorf("the record at %s %s, so it cannot be a line; --envelope takes any record, and --set-aside keeps such ones apart", place(r.Partition, r.Offset), unfit)
	case unfit != "":
		wrap(&w.aside.text, r)
		w.aside.added()
		return nil
	case note != "" && !w.noted[note]:
		w.noted[note] = true
		w.Say("the record at %s %s (--envelope keeps them as they are)", place(r.Partition, r.Offset), note)
	}
	text := &w.data.text
	if w.data.records == 0 {
		text.Write(w.header)
	}
	if w.Envelope {
		wrap(text, r)
	} else if text.Write(line); len(line) == 0 || line[len(line)-1] != '\n' && line[len(line)-1] != '\r' {
		text.WriteByte('\n')
	}
	w.data.added()
	return nil
}
