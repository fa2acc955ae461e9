package output

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks"
	"example.com/drover/blocks/files"
	"example.com/drover/runtime/task"
)

// Kept has the size of each file in a client's output that it has not sent for an
// update. The client has checked them against the manifest that it sends.
type Kept map[string]int64

// IsKept reports whether a file of a [Finding] has stayed with the client, and cannot be read.
func IsKept(f files.File) bool { return f.At.Kind == files.DFS && f.Blocks == nil }

// A condition is how a listed output compares with its entry.
type condition uint8

const (
	gone     condition = iota
	sound              // as the entry says
	changed            // not so
	outdated           // its document was rejected since, or the entry records too little
)

// A listed output is what --update needs of a manifest's entry. Hashes stand for
// the strings so that millions fit in memory.
type listed struct {
	stamp, source uint64 // each with the recipe
	sum           uint64
	of            uint64 // the name of the output of which it is a companion, or 0
	size          int64
	name          uint64
	logged        bool // by a job that was killed, so that nothing vouches for it
	ocr           bool
	stale         condition // if the entry itself says so
	now           condition
}

// Previous is what an output holds before a per-file step with --update.
type Previous struct {
	// Settled, if not 0, names a state of a dfs:// output in which its manifest is wholly true.
	Settled uint64

	system   *files.System
	manifest files.File
	kept     Kept
	logs     []files.File
	lines    []listed              // of those; zero for one that is left out, or that a later one replaces
	index    map[uint64]uint32     // into lines, by the hash of the name
	unlisted map[string]files.File // someone else's
}

// ReadPrevious compares an output with its manifest. Without --update it finds nothing.
func ReadPrevious(ctx context.Context, a *files.System, out *task.Output) (*Previous, error) {
	if out == nil || !out.Update {
		return &Previous{}, nil
	}
	at, err := files.Parse(out.Location)
	if err != nil {
		return nil, err
	}
	before := stateOf(ctx, a, at)
	p, err := findPrevious(ctx, a, at.CopyOf(out.Origin), "", out.Kept)
	if err != nil {
		return nil, err
	}
	p.unlisted = map[string]files.File{}
	if err := p.compare(ctx, at, nil); err != nil {
		return nil, err
	}
	unsound := slices.ContainsFunc(p.lines, func(l listed) bool { return l.now != sound })
	if !unsound && p.kept == nil && p.manifest.Size > 0 && before == stateOf(ctx, a, at) {
		p.Settled = before
	}
	return p, nil
}

// stateOf returns a number that changes with anything in a dfs:// folder, or else 0.
func stateOf(ctx context.Context, a *files.System, at files.Location) uint64 {
	if at.Kind != files.DFS {
		return 0
	}
	folder, kind, _ := a.View().Stat(ctx, at) // not knowing only costs time
	if kind != files.Folder {
		return 0
	}
	return xxh3.Hash(task.Encode(folder.Entry.Folder))
}

// settled reports whether the output's manifest needs no change: the step has done
// nothing, and the output is as its planning found it.
func (r *Reservation) settled(ctx context.Context, results []Result) bool {
	i := slices.IndexFunc(results, func(r Result) bool { return r.Settled != 0 })
	return i >= 0 && !anyHas(results, manifestOf) && !anyHas(results, rejectsOf) && results[i].Settled == stateOf(ctx, &r.access.System, r.at)
}

// entry returns what is listed under the hash of a name, which is zero if nothing is.
func (p *Previous) entry(name uint64) listed {
	if i, ok := p.index[name]; ok {
		return p.lines[i]
	}
	return listed{}
}

// findPrevious finds an output's manifest, the logs of all jobs but one, and any list of kept files.
func findPrevious(ctx context.Context, a *files.System, at files.Location, but, kept string) (p *Previous, err error) {
	p = &Previous{system: a, index: map[uint64]uint32{}}
	if kept != "" {
		if err := p.readKept(ctx, kept); err != nil {
			return nil, err
		}
	}
	if p.manifest, _, err = a.View().Stat(ctx, at.Join(files.ManifestName)); err != nil || at.Kind != files.Local {
		return p, err
	}
	return p, a.View().Walk(ctx, at.Join(files.TemporaryName), files.Visitor{
		Wants: func(name string, folder bool) bool {
			return !folder && strings.HasSuffix(name, logSuffix) && name != but+logSuffix
		},
		File: func(f files.File) error {
			p.logs = append(p.logs, f)
			return nil
		},
	})
}

func (p *Previous) readKept(ctx context.Context, location string) error {
	at, _ := files.Parse(location) // the coordinator has named it
	list, kind, err := p.system.View().Stat(ctx, at)
	if err != nil {
		return err
	} else if kind != files.Regular {
		return files.Refusef("%v, which the client sent, has been removed; run the job anew", at)
	}
	var data bytes.Buffer
	if err := p.system.Copy(ctx, &data, list); err != nil {
		return err
	}
	return task.Decode(data.Bytes(), &p.kept)
}

// compare finds the condition of each listed output, but for some that it leaves out.
func (p *Previous) compare(ctx context.Context, at files.Location, but nameSet) error {
	suspects, err := p.readSuspects(ctx, at)
	if err != nil {
		return err
	}
	torn, sha256s := suspects[xxh3.HashString(files.ManifestName)], map[uint64]string{} // of suspects
	err = p.eachLine(ctx, func(line []byte, logged bool) error {
		p.lines = append(p.lines, listed{})
		e, err := parseEntry(line)
		if err != nil && logged || torn && (err != nil || e.SHA256 == "") { // a crash may have cut a log anywhere
			return nil
		} else if err != nil {
			return err
		}
		l := listed{stamp: e.stamped(), source: e.Source(), sum: xxh3.HashString(e.XXH128), size: e.Bytes, name: xxh3.HashString(e.Output), logged: logged}
		if l.ocr = len(e.OCR) > 0; e.Of != "" {
			l.of = xxh3.HashString(e.Of)
		}
		if suspects[l.name] {
			sha256s[l.name] = e.SHA256
		}
		if e.Stale == staleChanged {
			l.stale = changed
		} else if e.Stale != "" || e.XXH128 == "" {
			l.stale = outdated
		}
		if earlier, ok := p.index[l.name]; ok {
			p.lines[earlier] = listed{}
		}
		if last := len(p.lines) - 1; !but[l.name] {
			p.lines[last], p.index[l.name] = l, uint32(last)
		}
		return nil
	})
	if err != nil {
		return err
	}
	group, reading := errgroup.WithContext(ctx)
	group.SetLimit(objectsAtOnce)
	vouched := p.vouchedUntil()
	visit := func(f files.File) error {
		var l *listed
		i, ok := p.index[xxh3.HashString(f.Name)]
		if ok {
			l = &p.lines[i]
		}
		switch {
		case !ok && p.unlisted != nil:
			p.unlisted[f.Name] = f
		case !ok:
		case l.stale != gone:
			l.now = l.stale
		case IsKept(f):
			l.now = sound
		case f.Size != l.size:
			l.now = changed
		case f.Blocks != nil && !suspects[l.name]:
			l.now = l.judge(f.Blocks.Sum)
		case f.Changed < vouched && !l.logged && !suspects[l.name]:
			l.now = sound
		default:
			f := f // so that only this case moves it to the heap
			group.Go(func() (err error) {
				l.now, err = p.examine(reading, f, *l, sha256s[l.name])
				return err
			})
		}
		return nil
	}
	for name, size := range p.kept { // first, since the job may have replaced some
		_ = visit(files.File{At: at.Join(name), Name: name, Size: size}) // it reads nothing
	}
	err = p.system.View().Walk(reading, at, files.Visitor{Wants: func(name string, _ bool) bool { return !files.IsMarker(name) }, File: visit})
	if failure := group.Wait(); failure != nil {
		return failure
	}
	return err
}

// examine reads an output. A SHA-256, if one is given, must be its too: it may be the entry that has rotted.
func (p *Previous) examine(ctx context.Context, f files.File, l listed, wantSHA256 string) (condition, error) {
	quick, slow := xxh3.New(), sha256.New()
	sums := io.Writer(quick)
	if wantSHA256 != "" {
		sums = io.MultiWriter(quick, slow)
	}
	err := p.system.Copy(ctx, sums, f)
	if files.IsDamage(err) || err == nil && wantSHA256 != "" && hex.EncodeToString(slow.Sum(nil)) != wantSHA256 {
		return changed, nil
	}
	return l.judge(quick.Sum128().Bytes()), err
}

func (l listed) judge(sum blocks.Sum) condition {
	if xxh3.HashString(sum.String()) == l.sum {
		return sound
	}
	return changed
}

// vouchedUntil is when the manifest was true of its files. One that has not
// changed since then need not be read.
func (p *Previous) vouchedUntil() int64 {
	switch m := p.manifest; {
	case m.At.Kind == files.S3:
		return m.Changed
	case m.Modified < m.Changed: // see backdate
		return m.Modified
	}
	return math.MinInt64
}

// A Finding is what an output holds under one name.
type Finding struct {
	// Listed says that the file exists, and is Drover's to replace.
	Listed bool
	// Changed says that it differs from what Drover wrote.
	Changed bool
	// Current says that it is sound, and was made by this recipe of files with these stamps.
	Current bool
	// Source, if the file is sound, is the [Entry.Source] of what it was made of.
	Source uint64
	// Unlisted is a file that exists, and is not in the manifest.
	Unlisted *files.File
	// Companion says that it is listed as one, and HadOCR that its entry lists OCR.
	Companion, HadOCR bool

	entered bool // the file exists, and has an entry
	of      uint64
}

// MayBeCompanionOf reports whether no file is listed, or one that is a companion of an output.
func (f Finding) MayBeCompanionOf(output string) bool {
	return !f.entered || f.of == xxh3.HashString(output)
}

// Find looks up the output of a document.
func (p *Previous) Find(name, recipe, stamp string) (found Finding) {
	l := p.entry(xxh3.HashString(name))
	found = Finding{Listed: l.now != gone, Changed: l.now == changed}
	if found.entered = found.Listed; found.entered {
		found.of, found.Companion, found.HadOCR = l.of, l.of != 0, l.ocr
	}
	if l.now == sound {
		found.Current, found.Source = l.stamp == (&Entry{Recipe: recipe, Stamp: stamp}).stamped(), l.source
	}
	if f, ok := p.unlisted[name]; ok && f.Size == 0 { // as a power cut leaves it, and nothing is lost
		found.Listed, found.Changed = true, true
	} else if ok {
		found.Unlisted = new(f)
	}
	return found
}

// confirm fails unless the output holds what an entry says.
func (p *Previous) confirm(at files.Location, e *Entry) error {
	if l := p.entry(xxh3.HashString(e.Output)); l.now == sound && l.sum == xxh3.HashString(e.XXH128) {
		return nil
	}
	return fmt.Errorf("%v %w; run the job again", at.Join(e.Output), files.ErrChanged)
}
