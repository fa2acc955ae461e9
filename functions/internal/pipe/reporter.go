package pipe

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/proc"
)

const (
	maxCounters = 1000     // of one process
	maxReport   = 64 << 10 // longer lines are log text
)

// A reporter reads a command's standard error. It holds counters back, so that
// only those of a run that succeeds are counted.
type reporter struct {
	log, progress io.Writer
	separator     string

	line     []byte // not yet ended
	status   string
	counters map[string]*int64 // by "GROUP,NAME"
	tail     proc.Tail
	err      error
}

func (r *reporter) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if r.line = append(r.line, part...); part[len(part)-1] == '\n' || len(r.line) > maxReport {
			r.handle()
		}
	}
	_, _ = r.progress.Write(nil)
	return len(p), nil
}

// flush ends the last line.
func (r *reporter) flush() {
	if len(r.line) > 0 {
		r.line = append(r.line, '\n')
		r.handle()
	}
}

func (r *reporter) handle() {
	line := r.line
	r.line = r.line[:0]
	if text, ok := bytes.CutPrefix(line, []byte("reporter:counter:")); ok && r.add(text) {
		return
	}
	if text, ok := bytes.CutPrefix(line, []byte("reporter:status:")); ok {
		if text = bytes.TrimSpace(text); string(text) != r.status {
			r.status = string(text)
			_, _ = fmt.Fprintf(r.log, "status: %s\n", text)
		}
		return
	}
	_, _ = r.tail.Write(line)
	_, _ = r.log.Write(line)
}

// add takes GROUP,NAME,AMOUNT, and reports whether text has that form.
func (r *reporter) add(text []byte) bool {
	if text = bytes.TrimSpace(text); bytes.Count(text, []byte(",")) != 2 {
		return false
	}
	cut := bytes.LastIndexByte(text, ',')
	amount, err := strconv.ParseInt(string(bytes.TrimSpace(text[cut+1:])), 10, 64)
	if err != nil {
		return false
	}
	switch total := r.counters[string(text[:cut])]; {
	case total != nil:
		*total += amount
	case len(r.counters) == maxCounters:
		r.err = mr.Fatal(fmt.Errorf("it reported more than %d different counters", maxCounters))
	default:
		if r.counters == nil {
			r.counters = map[string]*int64{}
		}
		r.counters[string(text[:cut])] = new(amount)
	}
	return true
}

func (r *reporter) count(t *mr.Task) {
	for name, total := range r.counters {
		t.Count(strings.Replace(name, ",", r.separator, 1), *total)
	}
}
