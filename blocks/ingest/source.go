package ingest

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// MaxRecord is the size of the largest record. Even escaped in an envelope, it makes a line that jobs can read.
const MaxRecord = 32 << 20

// PollWait is about how long a source waits for records, and so how late a file may be rolled.
const PollWait = 100 * time.Millisecond

// A Source is where records come from.
type Source interface {
	// Name is fit for a file's name, and the same at any address of the source.
	// It is empty if what has been read cannot be read again.
	Name() string
	// Poll gives the cursor the records that have arrived. It returns io.EOF after
	// the last, or once it has stopped because ctx has ended. Close follows any error.
	Poll(ctx context.Context, c *Cursor) error
	// Close makes the next Poll begin at its cursor. It returns the bytes that were
	// neither delivered nor can be read again.
	Close() (rest []byte)
}

// A Record is a line or a message. Its bytes last only while it is delivered.
type Record struct {
	Subject    string // in JetStream
	Partition  int32
	Offset     int64
	Time       time.Time
	Key, Value []byte // nil is not empty
	Headers    []Header

	heading bool // it is not data, but begins each file
}

// A Header is a message's. Names may repeat.
type Header struct {
	Name  string
	Value []byte
}

type away struct{ error }

// Away marks a source's error as one that may pass. It is waited out, unless the source has never answered.
func Away(err error) error { return away{err} }

// ErrReplaced means that the position does not fit the source.
var ErrReplaced = errors.New("the source was made anew, has lost records that were read, or is another of the same name")

// A mark says how far a partition has been read.
type mark struct {
	Next int64 `json:"next"`
	// The offset and Unix nanoseconds of the last record, by which the same log is known again.
	Last int64 `json:"last"`
	Time int64 `json:"time"`
}

// A gap is records that went before they were read, at some of the offsets from first to last.
type gap struct{ first, last, count int64 }

// A Cursor takes a source's records, each once, and keeps its position.
type Cursor struct {
	id    string
	marks map[int32]mark
	gaps  map[int32]gap // yet to be told
	take  func(*Record) error
}

// Identify checks the id that the source has, if any, beside its name.
func (c *Cursor) Identify(id string) error {
	if id != "" && c.id != "" && id != c.id {
		return fmt.Errorf("%w: its id is %s, not %s", ErrReplaced, id, c.id)
	} else if id != "" {
		c.id = id
	}
	return nil
}

// Next returns the first offset of a partition that has not been read.
func (c *Cursor) Next(partition int32) int64 { return c.marks[partition].Next }

// Resume returns where to read a partition that holds the offsets from first up to
// end. That is at the last record read, if it is still there, for Deliver to check.
// The time of the first record may be left out.
func (c *Cursor) Resume(partition int32, first, end int64, firstTime time.Time) (int64, error) {
	c.Drop(partition, first)
	switch m := c.marks[partition]; {
	case m.Next > max(first, end):
		return 0, fmt.Errorf("%w: %s had been read, and it ends before %d", ErrReplaced, place(partition, m.Next-1), end)
	case m.Time == 0 || m.Last < first:
		return m.Next, nil
	case firstTime.After(time.Unix(0, m.Time)):
		return 0, fmt.Errorf("%w: its first record is newer than the last that was read", ErrReplaced)
	default:
		return m.Last, nil
	}
}

// Deliver takes a record, unless it has been read before.
func (c *Cursor) Deliver(r *Record) error {
	read := mark{r.Offset + 1, r.Offset, r.Time.UnixNano()}
	if m := c.marks[r.Partition]; r.Offset < m.Next {
		if m.Time != 0 && m.Last == read.Last && m.Time != read.Time {
			return fmt.Errorf("%w: %s is not the record that was read there", ErrReplaced, place(r.Partition, r.Offset))
		}
		return nil
	}
	if err := c.take(r); err != nil {
		return err
	}
	c.marks[r.Partition] = read
	return nil
}

// Pass moves up to an offset, over those that hold nothing to read.
func (c *Cursor) Pass(partition int32, to int64) {
	if m := c.marks[partition]; to > m.Next {
		m.Next = to
		c.marks[partition] = m
	}
}

// Drop moves up to an offset, over records that the source no longer has.
func (c *Cursor) Drop(partition int32, to int64) {
	if next := c.Next(partition); to > next {
		g, begun := c.gaps[partition]
		if !begun {
			g.first = next
		}
		c.gaps[partition] = gap{g.first, to - 1, g.count + to - next}
		c.Pass(partition, to)
	}
}

// NoPartition is the partition of a source that has none.
const NoPartition = -1

func place(partition int32, offset int64) string {
	return fmt.Sprint("offset ", offset, ofPartition(partition))
}

func ofPartition(partition int32) string {
	if partition == NoPartition {
		return ""
	}
	return fmt.Sprint(" of partition ", partition)
}
