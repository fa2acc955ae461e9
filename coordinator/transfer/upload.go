package transfer

import (
	"cmp"
	"context"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/namespace"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/output"
	"example.com/drover/runtime/ship"
	"example.com/drover/runtime/task"
)

// The server keeps the last few large files that were shipped, executables
// among them, by their content, so that a rerun need not send them. Scoped
// tokens do without: one could put something else under another's name.
const (
	cacheFolder   = dfs.System + "/shipped"
	cachedFiles   = 16
	minCacheBytes = 256 << 10
)

// load plans the upload of a local file, folder or glob.
func (t *trip) load(ctx context.Context, p spec.Mention) error {
	at, name := files.Location{Path: p.Location}, spelled(p.Location)
	to := spec.UploadOf(t.Key, spec.Mention{Role: p.Role, Location: name})
	if _, err := os.Lstat(p.Location + p.Suffix); err == nil { // a # is part of the path
		at.Path, to = at.Path+p.Suffix, to+string([]rune(p.Suffix)) // as JSON will spell it
	}
	if t.loaded[to] {
		return nil
	}
	t.loaded[to] = true
	file, kind, err := local.View().Stat(ctx, at)
	switch {
	case err != nil:
	case p.Role == spec.Input && (kind != files.Regular || files.IsPartName(file.Name) || !utf8.ValidString(file.Name)):
		t.sources = append(t.sources, t.selected(ctx, at, name, to))
	case kind == files.Regular:
		if (p.Role == spec.Shipped || p.Role == spec.Executable) && file.Size >= minCacheBytes && t.keyPrefix() == "" {
			var sum string
			sum, err = ship.Identify(ctx, local, file)
			t.cached = append(t.cached, namespace.Copy(path.Join(cacheFolder, sum), to, false))
			to = path.Join(cacheFolder, sum)
		}
		t.add(sourceOf(file, to))
	case kind == files.Folder:
		t.add(files.Source{Path: to})
		t.addFolder(ctx, at, to, nil)
	default:
		err = files.Refusef("%v does not exist", at)
	}
	return err
}

func (t *trip) add(s files.Source) {
	t.sources = append(t.sources, func(yield func(files.Source, error) bool) { yield(s, nil) })
}

// addFolder takes the files that a job on this machine would find, so no pipes or devices.
func (t *trip) addFolder(ctx context.Context, at files.Location, to string, wants func(name string, folder bool) bool) {
	t.sources = append(t.sources, files.Pushed(func(send func(files.Source) error) error {
		each := func(f files.File) error { return send(sourceOf(f, path.Join(to, f.Name))) }
		return local.View().Walk(ctx, at, files.Visitor{Wants: wants, File: each})
	}))
}

func sourceOf(f files.File, to string) files.Source {
	return files.Source{Path: to, Size: f.Size, Open: func(ctx context.Context) (io.ReadCloser, error) { return local.Open(ctx, f, 0, f.Size) }}
}

// selected returns the files that a job would read of an input, and the markers of
// their formats. It notes what else the job must know of them.
func (t *trip) selected(ctx context.Context, at files.Location, name, to string) files.Sources {
	return files.Pushed(func(send func(files.Source) error) error {
		if err := send(files.Source{Path: to}); err != nil {
			return err
		}
		marked := map[string]bool{}
		s, err := local.View().Select(ctx, at, files.Visitor{File: func(file files.File) error {
			if folder := path.Dir(file.Name); file.Format != mr.Plain && !marked[folder] {
				marked[folder] = true
				if err := send(files.SourceOfBytes(nil, path.Join(to, folder, files.FormatName(file.Format)))); err != nil {
					return err
				}
			}
			return send(sourceOf(file, path.Join(to, file.Name)))
		}})
		if err == nil && (s.Root != at || s.Skipped > 0) {
			t.Inputs[name] = api.Sent{Folder: spelled(s.Root.Path), Skipped: s.Skipped}
		}
		return err
	})
}

// loadPrevious plans to send what --update needs to know of a local output: a
// manifest that is true of its files, and their list or, if a later step reads them, the files.
// A function that reuses OCR is also sent the outputs that have some.
func (t *trip) loadPrevious(ctx context.Context, awaited ticket, list string, read bool, d *mr.Documents) error {
	previous, err := output.ReadPrevious(ctx, local, &awaited.Output)
	if err != nil {
		return err
	}
	var size int64
	if err := previous.WriteManifest(ctx, counter(func(n int) { size += int64(n) })); err != nil {
		return err
	}
	t.add(files.Source{Path: path.Join(awaited.Result, files.ManifestName), Size: size, Open: func(ctx context.Context) (io.ReadCloser, error) {
		return output.Stream(func(w io.Writer) error { return previous.WriteManifest(ctx, w) }), nil
	}})
	at, wants := files.Location{Path: awaited.Output.Location}, func(name string, _ bool) bool { return !files.IsMarker(name) }
	if read {
		t.addFolder(ctx, at, awaited.Result, wants)
		return nil
	}
	if d != nil && d.Reuses {
		t.addFolder(ctx, at, awaited.Result, func(name string, folder bool) bool {
			found := previous.Find(name, "", "")
			return wants(name, folder) && (folder || found.HadOCR)
		})
	}
	kept := output.Kept{}
	err = local.View().Walk(ctx, at, files.Visitor{Wants: wants, File: func(f files.File) error {
		kept[f.Name] = f.Size
		return nil
	}})
	t.add(files.SourceOfBytes(task.Encode(kept), list))
	return err
}

// loadMark plans to send, into a folder, the mark of a local output that a step adds to.
func (t *trip) loadMark(ctx context.Context, step *spec.Step, folder string) error {
	if step.Feeds {
		return api.Errorf(api.Invalid, step.Field("output"), "a later step reads this folder, which the server cannot see: add to one on dfs:// or s3://")
	}
	mark, found, err := output.LastMark(ctx, local.View(), files.Location{Path: step.Output})
	if found {
		t.add(sourceOf(mark, path.Join(folder, mark.Name)))
	}
	return err
}

// A counter is a writer that is told only how much.
type counter func(n int)

func (c counter) Write(p []byte) (int, error) {
	c(len(p))
	return len(p), nil
}

// upload sends all that has been planned.
func (t *trip) upload(ctx context.Context) (err error) {
	if t.client, err = t.Files(ctx); err != nil {
		return err
	}
	before := t.client.View()
	for _, step := range t.steps {
		if strings.HasPrefix(step.Output, "dfs://") { // not after a long upload
			if err := output.Check(ctx, before, *step.Destination("")); api.KindOf(err) == api.Forbidden && t.keyPrefix() != "" {
				return api.Errorf(api.Forbidden, step.Field("output"), "the token %s may not write %s", t.server.TokenName(), step.Output)
			} else if err != nil {
				return err
			}
		}
	}
	add, done := func(int) {}, func() {}
	_, err = t.client.Upload(ctx, dfs.Join(t.sources...), dfs.Options{
		Planned:  func(files, bytes int64) { add, done = t.Meter("uploading", files, bytes) },
		Progress: func(n int) { add(n) },
	})
	if done(); err != nil || len(t.cached) == 0 {
		return err
	}
	var old []files.File
	err = t.client.View().Walk(ctx, files.Location{Kind: files.DFS, Path: cacheFolder}, files.Visitor{File: func(f files.File) error {
		old = append(old, f)
		return nil
	}})
	slices.SortFunc(old, func(a, b files.File) int { return b.Time().Compare(a.Time()) })
	for _, f := range old[min(cachedFiles, len(old)):] { // after the copies, which may be of these
		t.cached = append(t.cached, discard(f.At.Path))
	}
	return cmp.Or(err, t.client.Commit(ctx, t.cached...))
}
