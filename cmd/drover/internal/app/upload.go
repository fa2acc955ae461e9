package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"example.com/drover/blocks"
	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/tree"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/output"
	"example.com/drover/runtime/task"
)

// The server keeps the last few large files that were shipped, executables
// among them, by their content, so that a rerun need not send them.
const (
	cacheFolder   = dfs.System + "/shipped"
	cachedFiles   = 16
	minCacheBytes = 256 << 10
)

// load plans the upload of a local file, folder or glob, and returns where the
// server will find it.
func (f *ferry) load(ctx context.Context, p spec.Place) (string, error) {
	if _, err := os.Lstat(p.Location + p.Suffix); err == nil && p.Suffix != "" { // the # is part of the path
		to, err := f.load(ctx, spec.Place{Role: p.Role, Location: p.Location + p.Suffix})
		return to[:max(strings.LastIndexByte(to, '#'), 0)], err
	}
	at := files.Location{Path: p.Location}
	file, kind, err := local.View().Stat(ctx, at)
	if err != nil {
		return "", err
	}
	// A spec is JSON, which cannot hold every name.
	top := path.Join(f.folder, strconv.Itoa(len(f.sources)))
	mirror := func(l files.Location) string { return top + strings.ToValidUTF8(l.Path, "?") }
	to := mirror(at)
	switch {
	case kind == files.Regular:
		name := to
		if dir, _ := at.Split(); p.Role == spec.Input && !utf8.ValidString(file.Name) {
			to, name = mirror(dir), path.Join(mirror(dir), file.Name)
		}
		if (p.Role == spec.Shipped || p.Role == spec.Executable) && file.Size >= minCacheBytes {
			name, err = f.throughCache(ctx, file, to)
		}
		f.sources = append(f.sources, func(yield func(dfs.Source, error) bool) { yield(sourceOf(file, name), nil) })
	case p.Role == spec.Input:
		var root files.Location
		if root, err = selectionRoot(ctx, at); err == nil {
			to = mirror(root)
			f.sources = append(f.sources, f.selected(ctx, at, to))
		}
	case kind == files.Folder:
		f.sources = append(f.sources, dfs.Local(at.Path, to))
	default:
		err = files.Refusef("%v does not exist", at)
	}
	return tree.URL(to), err
}

var errStop = errors.New("stop")

func selectionRoot(ctx context.Context, at files.Location) (files.Location, error) {
	s, err := local.View().Select(ctx, at, files.Visitor{File: func(files.File) error { return errStop }})
	if errors.Is(err, errStop) {
		err = nil
	}
	return s.Root, err
}

func sourceOf(f files.File, to string) dfs.Source {
	return dfs.Source{Path: to, Size: f.Size, Open: func(ctx context.Context) (io.ReadCloser, error) { return local.Open(ctx, f, 0, f.Size) }}
}

func (f *ferry) standInAt(to string) dfs.Source {
	f.standIns++
	return sourceOfText(output.StandIn, to)
}

func sourceOfText(text, to string) dfs.Source {
	return dfs.Source{Path: to, Size: int64(len(text)), Open: func(context.Context) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(text)), nil
	}}
}

// pushed makes sources of a function that sends them until it gets an error.
func pushed(push func(send func(dfs.Source) error) error) dfs.Sources {
	return func(yield func(dfs.Source, error) bool) {
		err := push(func(s dfs.Source) error {
			if !yield(s, nil) {
				return errStop
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStop) {
			yield(dfs.Source{}, err)
		}
	}
}

// selected returns the files that a job would read, and the markers of their formats. Stand-ins
// keep the count of those that it would skip.
func (f *ferry) selected(ctx context.Context, at files.Location, to string) dfs.Sources {
	return pushed(func(send func(dfs.Source) error) error {
		if err := send(dfs.Source{Path: to}); err != nil {
			return err
		}
		marked := map[string]bool{}
		s, err := local.View().Select(ctx, at, files.Visitor{File: func(file files.File) error {
			if folder := path.Dir(file.Name); file.Format != mr.Plain && !marked[folder] {
				marked[folder] = true
				if err := send(sourceOfText("", path.Join(to, folder, files.FormatName(file.Format)))); err != nil {
					return err
				}
			}
			return send(sourceOf(file, path.Join(to, file.Name)))
		}})
		for i := int64(0); err == nil && i < s.Skipped; i++ {
			err = send(f.standInAt(fmt.Sprint(to, "/.skipped-", i)))
		}
		return err
	})
}

// previous returns what --update needs to know of a local output: which files it
// has, and a manifest that is true of them. If a later step reads them, they are sent whole.
func (f *ferry) previous(ctx context.Context, out task.Output, to string, read bool) (dfs.Sources, error) {
	previous, err := output.ReadPrevious(ctx, local, &out)
	var size byteCount
	if err == nil {
		err = previous.WriteManifest(ctx, &size)
	}
	manifest := dfs.Source{Path: path.Join(to, files.ManifestName), Size: int64(size), Open: func(ctx context.Context) (io.ReadCloser, error) {
		return output.Stream(func(w io.Writer) error { return previous.WriteManifest(ctx, w) }), nil
	}}
	return pushed(func(send func(dfs.Source) error) error {
		if err := send(manifest); err != nil {
			return err
		}
		return local.View().Walk(ctx, files.Location{Path: out.Location}, files.Visitor{
			Wants: func(name string, _ bool) bool { return !files.IsMarker(name) },
			File: func(file files.File) error {
				if read || file.Size == 0 {
					return send(sourceOf(file, path.Join(to, file.Name)))
				}
				return send(f.standInAt(path.Join(to, file.Name)))
			},
		})
	}), err
}

// A byteCount is a writer that only counts.
type byteCount int64

func (n *byteCount) Write(p []byte) (int, error) {
	*n += byteCount(len(p))
	return len(p), nil
}

// throughCache returns the place of a file in the server's cache, and plans its
// copy from there.
func (f *ferry) throughCache(ctx context.Context, file files.File, to string) (string, error) {
	r, err := local.Open(ctx, file, 0, file.Size)
	if err != nil {
		return "", err
	}
	sum, err := blocks.SumOf(r)
	name := path.Join(cacheFolder, sum.String())
	f.cached = append(f.cached, namespace.Copy(name, to, false))
	return name, errors.Join(err, r.Close())
}

// upload sends all that has been planned.
func (f *ferry) upload(ctx context.Context) (err error) {
	if len(f.sources) == 0 {
		return nil
	}
	if f.client, err = f.Files(ctx); err != nil {
		return err
	}
	before, err := f.client.Snapshot(ctx)
	for i := 0; err == nil && i < len(f.steps); i++ {
		if step := &f.steps[i]; strings.HasPrefix(step.Output, "dfs://") { // not after a long upload
			err = output.Check(ctx, local.ViewOf(before), *step.Destination(""))
		}
	}
	if err != nil {
		return err
	}
	var m meter
	defer m.finish()
	_, err = f.client.Upload(ctx, dfs.Join(f.sources...), dfs.Options{
		Planned: func(files, bytes int64) {
			m.start(f.App, "uploading", files-f.standIns, bytes-f.standIns*int64(len(output.StandIn)))
		},
		Progress: m.add,
	})
	if err != nil || len(f.cached) == 0 {
		return err
	}
	stale, err := staleCache(ctx, before)
	if err != nil {
		return err
	}
	return f.client.Commit(ctx, append(f.cached, stale...)...)
}

func staleCache(ctx context.Context, s tree.Snapshot) (ops []namespace.Op, err error) {
	folder, err := s.Stat(ctx, cacheFolder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var entries []tree.Entry
	for e, err := range s.List(ctx, folder, "") {
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b tree.Entry) int { return b.Modified.Compare(a.Modified) })
	for _, e := range entries[min(cachedFiles, len(entries)):] {
		ops = append(ops, discard(e.Path))
	}
	return ops, nil
}

// A meter states the size of a transfer and, on a terminal, shows its progress.
type meter struct{ bar *progressbar.ProgressBar }

func (m *meter) start(a *App, verb string, files, bytes int64) {
	if files <= 0 {
		return
	}
	a.Say("%s %s (%s)", verb, english.Plural(int(files), "file", ""), humanize.IBytes(uint64(bytes)))
	if f, ok := a.Stderr.(*os.File); ok && term.IsTerminal(int(f.Fd())) && bytes > 1<<20 {
		m.bar = progressbar.NewOptions64(bytes, progressbar.OptionSetWriter(f), progressbar.OptionShowBytes(true),
			progressbar.OptionUseIECUnits(true), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	}
}

func (m *meter) add(n int) {
	if m.bar != nil {
		_ = m.bar.Add(n) // a bar that cannot be drawn is no loss
	}
}

func (m *meter) Write(p []byte) (int, error) {
	m.add(len(p))
	return len(p), nil
}

func (m *meter) finish() {
	if m.bar != nil {
		_ = m.bar.Finish()
	}
}
