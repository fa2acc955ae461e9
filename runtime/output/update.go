package output

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"math"

	"github.com/zeebo/xxh3"

	"example.com/drover/runtime/location"
	"example.com/drover/runtime/task"
)

// A listed output is what --update needs of a manifest's entry. Hashes stand for
// the strings so that millions fit in memory.
type listed struct{ name, stamp uint64 }

func parseEntry(line []byte) (l listed, ok bool) {
	var e struct {
		Version       int
		Output, Stamp string
		Exact         []byte `json:"output_base64"`
	}
	if json.Unmarshal(line, &e) != nil || e.Version != formatVersion || e.Output == "" {
		return l, false
	}
	if e.Exact != nil {
		e.Output = string(e.Exact)
	}
	return listed{xxh3.HashString(e.Output), xxh3.HashString(e.Stamp)}, true
}

// readManifest calls fn for each entry of the manifest in an output, if it has one.
func readManifest(ctx context.Context, a *location.Access, at location.Location, fn func(l listed, line []byte) error) error {
	file, kind, err := a.View().Stat(ctx, at.Join(location.ManifestName))
	if err != nil || kind != location.Regular {
		return err
	}
	r, err := a.Open(ctx, file, 0, file.Size)
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }()
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), math.MaxInt32)
	for number := 1; lines.Scan() && lines.Err() == nil; number++ {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		l, ok := parseEntry(line)
		if !ok {
			return location.Refusef("%v line %d is not an entry that this release can read", file.At, number)
		}
		if err := fn(l, line); err != nil {
			return err
		}
	}
	return lines.Err()
}

// writeManifest writes the entries of the results, after those of the output's
// present manifest that they do not replace.
func (r *Reservation) writeManifest(ctx context.Context, w io.Writer, results []Result) error {
	entries := func(r Result) task.Blob { return r.Manifest }
	var fresh nameSet // gathered only if there is a manifest
	err := readManifest(ctx, r.access, r.at, func(l listed, line []byte) (err error) {
		if fresh == nil {
			fresh = nameSet{}
			err = r.join(ctx, fresh, results, entries)
		}
		if _, replaced := fresh[l.name]; err == nil && !replaced {
			_, err = w.Write(append(line[:len(line):len(line)], '\n'))
		}
		return err
	})
	if err != nil {
		return err
	}
	return r.join(ctx, w, results, entries)
}

// A nameSet gathers the names in the whole entries that are written to it.
type nameSet map[uint64]struct{}

func (s nameSet) Write(entries []byte) (int, error) {
	for line := range bytes.Lines(entries) {
		l, _ := parseEntry(line)
		s[l.name] = struct{}{}
	}
	return len(entries), nil
}

// Previous is what an output holds before a per-file step with --update.
type Previous struct {
	stamps   map[uint64]uint64        // of the listed outputs that exist
	unlisted map[string]location.File // someone else's, or left by a job that was killed
}

// ReadPrevious looks at an output. Without --update it finds nothing.
func ReadPrevious(ctx context.Context, a *location.Access, out *task.Output) (*Previous, error) {
	p := &Previous{stamps: map[uint64]uint64{}, unlisted: map[string]location.File{}}
	if out == nil || !out.Update {
		return p, nil
	}
	at, err := location.Parse(out.Location)
	if err != nil {
		return nil, err
	}
	stamps := map[uint64]uint64{}
	err = readManifest(ctx, a, at, func(l listed, _ []byte) error {
		stamps[l.name] = l.stamp
		return nil
	})
	if err != nil {
		return nil, err
	}
	return p, a.View().Walk(ctx, at, location.Visitor{
		Wants: func(name string, _ bool) bool { return !location.IsMarker(name) },
		File: func(f location.File) error {
			name := xxh3.HashString(f.Name)
			if stamp, ok := stamps[name]; ok {
				p.stamps[name] = stamp
			} else {
				p.unlisted[f.Name] = f
			}
			return nil
		},
	})
}

// Listed reports whether an output file exists and is in the manifest, and if
// so whether its entry has the given stamp.
func (p *Previous) Listed(name, stamp string) (listed, current bool) {
	old, listed := p.stamps[xxh3.HashString(name)]
	return listed, listed && old == xxh3.HashString(stamp)
}

// Unlisted returns an output file that exists and is not in the manifest, or nil.
func (p *Previous) Unlisted(name string) *location.File {
	if f, ok := p.unlisted[name]; ok {
		return &f
	}
	return nil
}
