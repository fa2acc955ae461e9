package ingest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/files/packing"
)

const (
	readSize = 256 << 10
	// The start of the input is judged by so many bytes, or those that come at once.
	sampleSize = 8 << 10
	// Once told to stop, a Text empties the pipe with some more reads, and then waits a while for its record's end.
	drainReads = 3
	finishTime = time.Second
)

// A Text is the source that standard input is. Its records keep their line ends, and
// their offsets count from 1.
type Text struct {
	file    *os.File
	options *Options
	split   splitter
	looking looking
	began   time.Time // when the first byte came
	sniffed bool      // the input's start has been checked
	buffer  []byte    // what has been read
	start   int       // where the next record begins in it
	record  Record
	drained int
	stopped time.Time
	ended   bool
}

// looking says which lines may yet show that the input is JSON whose values have several lines.
type looking int

const (
	atFirst    looking = iota // the first that is not blank
	atBrackets                // that one was JSON, so any that is a lone bracket
	atNothing
)

func (t *Text) beginsValues(line []byte) bool {
	if line = bytes.TrimSpace(line); t.looking == atBrackets || len(line) == 0 {
		return string(line) == "{" || string(line) == "["
	}
	if t.looking = atNothing; json.Valid(line) {
		t.looking = atBrackets
		return false
	}
	return errors.Is(json.NewDecoder(io.MultiReader(bytes.NewReader(line), strings.NewReader("\n"))).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
}

// NewText returns a source of the rows of CSV in a file or else of its lines or JSON values.
func NewText(file *os.File, o *Options) *Text {
	t := &Text{file: file, options: o, split: new(lineEnds), record: Record{Partition: NoPartition, heading: o.Header}}
	if o.CSV() {
		t.split, t.looking = new(rowEnds), atNothing
	}
	return t
}

// Name implements [Source].
func (*Text) Name() string { return "" }

// Close implements [Source].
func (t *Text) Close() (rest []byte) {
	rest, t.start = t.buffer[t.start:], len(t.buffer)
	return rest
}

// Poll implements [Source]. It never leaves a read under way, whose bytes an exit would lose.
func (t *Text) Poll(ctx context.Context, c *Cursor) error {
	size := readSize
	if ctx.Err() != nil && t.drained < drainReads {
		t.drained++
	} else if ctx.Err() != nil {
		if t.stopped = cmp.Or(t.stopped, time.Now()); t.start == len(t.buffer) || time.Since(t.stopped) > finishTime {
			return io.EOF
		}
		size = 1 // what follows the record is left for the pipe's next reader
	}
	if err := t.read(size); err != nil {
		return fmt.Errorf("cannot read standard input: %w", err)
	}
	if err := t.deliver(c); err != nil || !t.ended {
		return err
	}
	if t.start < len(t.buffer) {
		// The last record needs no line end, unless a signal has cut its writer short. The two race.
		select {
		case <-ctx.Done():
		case <-time.After(PollWait / 2):
			if err := t.give(c, len(t.buffer)-t.start); err != nil {
				return err
			}
		}
	}
	return io.EOF
}

// read adds what is there, or comes soon, to the buffer.
func (t *Text) read(size int) error {
	var set unix.FdSet // poll(2) does not work on macOS's terminals
	fd, wait := int(t.file.Fd()), unix.NsecToTimeval(int64(PollWait))
	set.Set(fd)
	if n, err := unix.Select(fd+1, &set, nil, nil, &wait); errors.Is(err, unix.EINTR) || err == nil && n == 0 {
		return nil
	} else if err != nil {
		return err
	}
	if t.start > 0 {
		t.buffer, t.start = t.buffer[:copy(t.buffer, t.buffer[t.start:])], 0
	}
	t.buffer = slices.Grow(t.buffer, size)
	n, err := t.file.Read(t.buffer[len(t.buffer):][:size])
	t.buffer, t.record.Time = t.buffer[:len(t.buffer)+n], time.Now()
	if t.ended = err == io.EOF; t.ended {
		return nil
	}
	return err
}

// sniff refuses an input that cannot be cut at line ends, and drops a byte order mark.
func (t *Text) sniff() error {
	var refusal error
	if kind := packing.Of("", t.buffer); kind != packing.Plain {
		refusal = files.Refusef("standard input is %s, not lines of text: unpack it in the pipe, or store it with `drover fs put`", kind)
	} else if bytes.HasPrefix(t.buffer, []byte("\xff\xfe")) || bytes.HasPrefix(t.buffer, []byte("\xfe\xff")) {
		refusal = files.Refusef("standard input is UTF-16: pass it through `iconv -f UTF-16 -t UTF-8`")
	}
	if t.buffer, t.sniffed = bytes.TrimPrefix(t.buffer, []byte("\ufeff")), true; refusal != nil {
		t.buffer = nil
		return refusal
	}
	return t.findHeader()
}

// deliver passes on the whole records in the buffer.
func (t *Text) deliver(c *Cursor) error {
	if !t.sniffed {
		if len(t.buffer) > 0 {
			t.began = cmp.Or(t.began, time.Now())
		}
		paused := bytes.ContainsAny(t.buffer, "\r\n") && (t.drained > 0 || time.Since(t.began) >= PollWait/2 && !t.awaitsRow())
		if !t.ended && !paused && len(t.buffer) < sampleSize {
			return nil
		} else if err := t.sniff(); err != nil {
			return err
		}
	}
	for {
		data := t.buffer[t.start:]
		n := t.split.next(data)
		if n > 0 && t.looking != atNothing && t.beginsValues(data[:n]) {
			t.split, t.looking = new(valueEnds), atNothing
			continue
		}
		if n > 0 {
			data = data[:n]
		}
		if len(trimLineEnd(data)) > MaxRecord {
			return fmt.Errorf("record %d of standard input %s, or lacks its line feed, closing quote or bracket", t.record.Offset+1, tooLarge)
		} else if n == 0 {
			return nil
		} else if err := t.give(c, n); err != nil {
			return err
		}
	}
}

func (t *Text) give(c *Cursor, n int) error {
	data := t.buffer[t.start:]
	above := t.record.heading && t.record.Offset < maxAbove && aboveHeader(data)
	t.record.Offset++
	t.record.Value = data[:n]
	err := c.take(&t.record) // there is no position to keep
	if err == nil {
		t.start, t.record.heading = t.start+n, above
	}
	return err
}
