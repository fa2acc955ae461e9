package files

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/tree"
	"example.com/drover/coordinator/api"
)

// searchReach is how many names one page of a search looks at.
const searchReach = 200_000

func (s *service) folderRoutes(routes huma.API) {
	huma.Register(routes, operation("search-files", http.MethodGet, "/v1/search/{path...}", "Find files and folders by name, at any depth"), s.search)
	huma.Register(routes, operation("move-file", http.MethodPost, "/v1/move", "Rename a file or a folder, or bring it back from the trash"), s.move)
	huma.Register(routes, operation("list-trash", http.MethodGet, "/v1/trash", "List what was removed, newest first"), s.trash)
	download := func(id, path, summary string) huma.Operation {
		op := operation(id, http.MethodGet, path, summary)
		op.Responses = map[string]*huma.Response{"200": {Description: "The bytes. An error midway breaks the connection.", Content: octets()}}
		return op
	}
	huma.Register(routes, download("zip-folder", "/v1/zip/{path...}", "Download a folder as a ZIP file"), s.zip)
	huma.Register(routes, download("merge-folder", "/v1/merged/{path...}", "Download a result as one file, with a table's header once"), s.merged)
}

// walk visits what the caller sees under a folder, each folder before its contents,
// beginning after the path that some names make. It passes over a folder for which visit returns fs.SkipDir.
func (s *service) walk(ctx context.Context, dir tree.Entry, after []string, visit func(tree.Entry) error) error {
	last := ""
	if len(after) > 0 {
		last = after[0]
		e, err := tree.Snapshot{Forest: s.forest, Root: dir}.Stat(ctx, last)
		if e.Path = tree.Clean(dir.Path + "/" + last); err == nil && e.IsDir() {
			err = s.walk(ctx, e, after[1:], visit)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for e, err := range s.enterable(ctx, dir, last) {
		shown := e
		if err == nil {
			shown, _, err = s.shown(ctx, e)
		}
		if err == nil {
			err = visit(shown)
		}
		if err == nil && e.IsDir() {
			err = s.walk(ctx, e, nil, visit)
		}
		if err != nil && !errors.Is(err, fs.SkipDir) {
			return err
		}
	}
	return ctx.Err()
}

func (s *service) search(ctx context.Context, in *struct {
	Page
	Name string `query:"name" required:"true" doc:"Any part of a name, in either case."`
}) (*reply[FileList], error) {
	after, err := in.cursor()
	if err != nil {
		return nil, problem(err)
	}
	dir, err := s.find(ctx, "", in.Path)
	if err != nil {
		return nil, problem(err)
	}
	list, survey, wanted := FileList{Items: []dfs.FileInfo{}}, s.ns.Survey(), strings.ToLower(in.Name)
	looked, last := 0, ""
	err = s.walk(ctx, dir, strings.FieldsFunc(tree.Clean(after), func(r rune) bool { return r == '/' }), func(e tree.Entry) error {
		if e.Hidden() && !in.All {
			return fs.SkipDir
		}
		matches := strings.Contains(strings.ToLower(e.Name()), wanted)
		if looked++; looked > searchReach || matches && len(list.Items) == in.Limit {
			list.Next = url.PathEscape(strings.TrimPrefix(last, dir.Path))
			return fs.SkipAll
		}
		if last = e.Path; matches {
			list.Items = append(list.Items, surveyed(ctx, dfs.Info(e), e, survey))
		}
		return nil
	})
	if errors.Is(err, fs.SkipAll) {
		err = nil
	}
	return answer(list, err)
}

// A Move gives something another path.
type Move struct {
	From      string `json:"from" minLength:"1" doc:"A path, with or without dfs://."`
	To        string `json:"to" minLength:"1" doc:"The whole new path. Missing parents are made."`
	Overwrite bool   `json:"overwrite,omitempty" doc:"Replace different files, which go to the trash."`
}

func (s *service) move(ctx context.Context, in *reply[Move]) (*struct{}, error) {
	clean := func(p string) string { return tree.Clean(strings.TrimPrefix(p, "dfs://")) }
	op := namespace.Move(clean(in.Body.From), clean(in.Body.To), in.Body.Overwrite)
	ops := []namespace.Op{op}
	s.noteChange(ctx, ops)
	if err := s.allowChange(ctx, namespace.Change{Ops: ops}); err != nil {
		return done(err)
	}
	return done(s.dfs.Commit(ctx, op))
}

func (s *service) trash(ctx context.Context, in *struct {
	After string `query:"after" doc:"The next of the page before."`
	Limit int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}) (*reply[api.List[dfs.Removal]], error) {
	list := api.List[dfs.Removal]{Items: []dfs.Removal{}}
	snapshot, err := s.ns.Snapshot(ctx)
	if err != nil {
		return nil, problem(err)
	}
	bins, err := dfs.Bins(ctx, snapshot)
	if err != nil {
		return nil, problem(err)
	}
	last := ""
	for _, bin := range slices.DeleteFunc(bins, func(bin tree.Entry) bool { return in.After != "" && bin.Name() >= in.After }) {
		e, filled, err := dfs.Innermost(bin, func(dir tree.Entry) iter.Seq2[tree.Entry, error] { return s.enterable(ctx, dir, "") })
		if err == nil {
			e, _, err = s.shown(ctx, e)
		}
		switch {
		case err != nil:
			return nil, problem(err)
		case !filled:
		case len(list.Items) == in.Limit:
			list.Next = last
			return answer(list, nil)
		default:
			list.Items, last = append(list.Items, dfs.RemovalOf(bin, e)), bin.Name()
		}
	}
	return answer(list, nil)
}
