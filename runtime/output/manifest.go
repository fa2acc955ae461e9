package output

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"

	"github.com/zeebo/xxh3"

	"example.com/drover/blocks/files"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/task"
)

// logSuffix ends the name of the file in a local _temporary to which a job adds
// entries as it publishes. It is what a later job goes by if this one is killed.
const logSuffix = ".jsonl"

// readLines calls fn for each line of a manifest that is not blank. It says where
// an errUnreadable was met.
func readLines(r io.Reader, at files.Location, fn func(line []byte) error) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), math.MaxInt32)
	for number := 1; lines.Scan() && lines.Err() == nil; number++ {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		if err := fn(line); errors.Is(err, errUnreadable) {
			return files.Refusef("%v line %d is %v; if it is damaged, --update drops it once \"drover verify\" has found it", at, number, err)
		} else if err != nil {
			return err
		}
	}
	return lines.Err()
}

// eachLine calls fn for each line of the manifest, and then of the logs.
func (p *Previous) eachLine(ctx context.Context, fn func(line []byte, logged bool) error) error {
	for i, f := range append([]files.File{p.manifest}, p.logs...) {
		if f.Size == 0 {
			continue
		}
		r, err := p.system.Open(ctx, f, 0, f.Size)
		if err != nil {
			return err
		}
		err = readLines(r, f.At, func(line []byte) error { return fn(line, i > 0) })
		if _ = r.Close(); err != nil {
			return err
		}
	}
	return nil
}

// WriteManifest writes a manifest that is true of the output as it was found.
func (p *Previous) WriteManifest(ctx context.Context, w io.Writer) error {
	return p.carry(ctx, w, nil, nil, nil)
}

// carry writes the entries of the outputs that exist. It gives some new stamps, and
// marks those that have changed or whose documents have been rejected, and the
// companions of outputs that have been made of other sources.
func (p *Previous) carry(ctx context.Context, w io.Writer, stamps map[uint64]string, rejected nameSet, sources map[uint64]uint64) error {
	var number uint32
	var buffer []byte
	return p.eachLine(ctx, func(line []byte, _ bool) error {
		l := p.lines[number]
		name := l.name
		if number++; l.now == gone {
			return nil
		}
		buffer = append(append(buffer[:0], line...), '\n')
		source, remade := sources[l.of]
		refused := rejected[name] || l.of != 0 && rejected[l.of]
		if stamps[name] != "" || refused || remade || l.now == changed {
			e, _ := parseEntry(line) // as it has been before
			if e.Stamp = cmp.Or(stamps[name], e.Stamp); l.now == changed {
				e.Stale = staleChanged
			} else if refused {
				e.Stale = staleRejected
			} else if remade && e.Stamp != StampOf(source) {
				e.Stale = staleLeft
			}
			buffer = e.Append(buffer[:0])
		}
		_, err := w.Write(buffer)
		return err
	})
}

// writeManifest writes the entries of the results, after those of the output's
// present manifest that they do not replace.
func (r *Reservation) writeManifest(ctx context.Context, w io.Writer, results []Result) error {
	p, err := findPrevious(ctx, &r.access.System, r.at, r.out.Job, r.out.Kept)
	if err == nil && (p.manifest.Size > 0 || len(p.logs) > 0) {
		err = r.carryOver(ctx, w, p, results)
	}
	if err != nil {
		return err
	}
	return r.eachLine(ctx, results, manifestOf, func(line []byte) (err error) {
		if !isRestamp(line) {
			_, err = w.Write(line)
		}
		return err
	})
}

// A nameSet holds the hashes of names.
type nameSet map[uint64]bool

func (r *Reservation) carryOver(ctx context.Context, w io.Writer, p *Previous, results []Result) error {
	fresh, rejected, stamps := nameSet{}, nameSet{}, map[uint64]string{}
	sources := map[uint64]uint64{}
	err := r.eachLine(ctx, results, manifestOf, func(line []byte) error {
		if isRestamp(line) {
			name, stamp, err := outputOf(line)
			stamps[name] = stamp
			return err
		}
		e, err := parseEntry(line)
		if err == nil {
			name := xxh3.HashString(e.Output)
			fresh[name], sources[name] = true, e.Source()
		}
		return err
	})
	if err == nil {
		err = r.eachLine(ctx, results, rejectsOf, func(line []byte) error {
			name, _, err := outputOf(line)
			rejected[name] = true
			return err
		})
	}
	if err == nil {
		err = p.compare(ctx, r.at, fresh)
	}
	if err == nil && r.OnSpoiled != nil && p.spoiled(rejected) {
		err = r.OnSpoiled(ctx)
	}
	if err != nil {
		return err
	}
	return p.carry(ctx, w, stamps, rejected, sources)
}

// spoiled reports whether an output, other than some, is worse than its entry says.
func (p *Previous) spoiled(but nameSet) bool {
	for _, l := range p.lines {
		if l.name != 0 && l.stale == gone && l.now != sound && !but[l.name] {
			return true
		}
	}
	return false
}

// outputOf returns the hash of the output that a line of a list is about, and its stamp.
func outputOf(line []byte) (name uint64, stamp string, err error) {
	var e struct {
		Output, Stamp string
		Exact         []byte `json:"output_base64"`
	}
	if err = json.Unmarshal(line, &e); e.Exact != nil {
		e.Output = string(e.Exact)
	}
	return xxh3.HashString(e.Output), e.Stamp, err
}

func manifestOf(r Result) task.Blob { return r.Manifest }
func rejectsOf(r Result) task.Blob  { return r.Rejects }
func skippedOf(r Result) task.Blob  { return r.Skipped }

// eachLine calls fn for each line in one blob of each result.
func (r *Reservation) eachLine(ctx context.Context, results []Result, pick func(Result) task.Blob, fn func(line []byte) error) error {
	for data, err := range blob.Each(ctx, r.access, blobsOf(results, pick)) {
		if err != nil {
			return err
		}
		for line := range bytes.Lines(data) {
			if err := fn(Renumber(line, results[0].FirstLine)); err != nil {
				return err
			}
		}
		results = results[1:]
	}
	return nil
}
