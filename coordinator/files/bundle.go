package files

import (
	"archive/zip"
	"cmp"
	"context"
	"io"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	layer "example.com/drover/blocks/files"
	"example.com/drover/blocks/tree"
	"example.com/drover/coordinator/api"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/output"
)

// bundle sends what write makes as a download. An error before its first byte is
// the answer, and a later one breaks the connection, so that no client takes a part for the whole.
func bundle(name string, write func(context.Context, io.Writer) error) (*huma.StreamResponse, error) {
	return stream(func(w http.ResponseWriter, r *http.Request) {
		attach(w, name)
		out := &lateHeader{ResponseWriter: w}
		err := write(r.Context(), out)
		switch {
		case err == nil:
		case out.sent:
			panic(http.ErrAbortHandler)
		default:
			w.Header().Del("Content-Disposition")
			p := problem(refusal(err))
			writeJSON(w, "application/problem+json", p.Status, p)
		}
	})
}

// refusal gives its kind to an error of the file layer.
func refusal(err error) error {
	if layer.IsRefusal(err) {
		return api.Errorf(api.Invalid, "", "%v", err)
	}
	return err
}

func (s *service) zip(ctx context.Context, in *At) (*huma.StreamResponse, error) {
	top, err := s.find(ctx, "", in.Path)
	if err != nil {
		return nil, problem(err)
	}
	return bundle(cmp.Or(strings.Trim(top.Name(), "/"), "dfs")+".zip", func(ctx context.Context, w io.Writer) error {
		archive := zip.NewWriter(w)
		list := func(send func(layer.File) error) error { return s.zipped(ctx, top, send) }
		err := s.dfs.View().ReadEach(ctx, list, func(f layer.File, content io.Reader) error {
			to, err := archive.CreateHeader(&zip.FileHeader{Name: f.Name, Modified: f.Entry.Modified})
			if err != nil {
				return err
			}
			return layer.Pour(ctx, to, content)
		})
		if err != nil {
			return err
		}
		return archive.Close()
	})
}

// zipped sends what is at or under an entry, by its name in an archive. The root's trash and uploads are left out.
func (s *service) zipped(ctx context.Context, top tree.Entry, send func(layer.File) error) error {
	visit := func(e tree.Entry) error {
		// On Windows a backslash would part the name, and could lead out of the folder.
		name := strings.ReplaceAll(strings.TrimPrefix(e.Path[len(path.Dir(top.Path)):], "/"), `\`, "%5C")
		f := layer.File{At: layer.Location{Kind: layer.DFS, Path: e.Path}, Name: name, Folder: e.IsDir(), Entry: &e}
		switch {
		case top.Path == "/" && f.At.IsInternal():
			return fs.SkipDir
		case f.Folder:
			f.Name += "/"
		default:
			f.Size, f.Blocks = e.Size(), &e.File
		}
		return send(f)
	}
	if !top.IsDir() {
		return visit(top)
	}
	return s.walk(ctx, top, nil, visit)
}

func (s *service) merged(ctx context.Context, in *At) (*huma.StreamResponse, error) {
	at := layer.Location{Kind: layer.DFS, Path: tree.Clean(in.Path)}
	err := allow(ctx, at.Path)
	if err != nil {
		return nil, problem(err)
	}
	snapshot, err := s.ns.Snapshot(ctx)
	if err == nil {
		_, err = snapshot.Stat(ctx, at.Path) // or it would be read as a pattern
	}
	if err != nil {
		return nil, problem(err)
	}
	var parts []layer.File
	view := s.dfs.View().ViewOf(snapshot)
	_, err = view.Select(ctx, at, layer.Visitor{File: func(f layer.File) error {
		parts = append(parts, f)
		return allow(ctx, f.At.Path)
	}})
	if err != nil {
		return nil, problem(refusal(err))
	}
	return bundle(mergedName(at.Path, parts), func(ctx context.Context, w io.Writer) error { return output.Merge(ctx, w, view.System, parts) })
}

// mergedName names a result after its folder and the format of its parts.
func mergedName(folder string, parts []layer.File) string {
	ext := ".txt"
	if len(parts) > 0 {
		named, _ := layer.NamedFormat(parts[0].Name)
		switch format := cmp.Or(named, parts[0].Format); format {
		case mr.Plain, mr.Excerpt:
		case mr.Delimited:
			ext = ".csv"
		default:
			ext = "." + string(format)
		}
	}
	return strings.TrimSuffix(cmp.Or(strings.Trim(path.Base(folder), "/"), "dfs"), ext) + ext
}
