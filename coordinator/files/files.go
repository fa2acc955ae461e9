// Package files serves dfs:// over HTTP: whole files for curl and browsers, and
// the namespace for the clients of package remote.
package files

import (
	"context"
	"crypto/cipher"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/object"
	"example.com/drover/blocks/tree"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/files/remote"
	"example.com/drover/coordinator/internal/access"
)

// A body over smallBody may fill several blocks in memory, so only bigBodies
// are taken at once.
const (
	smallBody = 4 << 20
	bigBodies = 4
)

type service struct {
	ns     *namespace.Namespace
	dfs    *dfs.Client
	forest *tree.Forest
	passes cipher.AEAD
	large  chan struct{}
}

// Routes returns what server.Config.Routes needs. Only GET and HEAD routes
// leave the namespace and the stores as they are.
func Routes(ns *namespace.Namespace) func(huma.API) {
	return func(routes huma.API) {
		s := &service{ns: ns, dfs: dfs.New(ns, ""), forest: tree.NewForest(ns.Stores()), passes: newPasses(), large: make(chan struct{}, bigBodies)}
		const files = "/v1/files/{path...}"
		get := operation("get-file", http.MethodGet, files, "Download a file, or ranges of it, or list a folder")
		get.Responses = map[string]*huma.Response{"200": {Description: "The file's bytes, or a page of the folder as /v1/list gives it.", Content: octets()}}
		huma.Register(routes, get, s.download)
		put := operation("put-file", http.MethodPut, files, "Upload a file or, with a path that ends in a slash, make a folder")
		put.DefaultStatus = http.StatusCreated
		registerStream(routes, put, s.upload)
		huma.Register(routes, operation("delete-file", http.MethodDelete, files, "Move a file or a folder to the trash"), s.remove)
		huma.Register(routes, operation("list-files", http.MethodGet, "/v1/list/{path...}", "List a folder"), s.list)
		huma.Register(routes, operation("stat-file", http.MethodGet, "/v1/stat/{path...}", "Describe a file, with its blocks and replicas"), s.stat)
		s.folderRoutes(routes)
		s.namespaceRoutes(routes)
	}
}

// operation takes any token: each handler judges the paths and blocks that it is asked for.
func operation(id, method, path, summary string) huma.Operation {
	return access.AnyToken.On(huma.Operation{OperationID: id, Method: method, Path: path, Summary: summary})
}

func octets() map[string]*huma.MediaType {
	return map[string]*huma.MediaType{"application/octet-stream": {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}}
}

// registerStream registers a handler that reads the body itself. The body is
// documented afterwards, or huma would read it into memory.
func registerStream[I, O any](routes huma.API, op huma.Operation, handler func(context.Context, *I) (*O, error)) {
	huma.Register(routes, op, handler)
	routes.OpenAPI().Paths[op.Path].Put.RequestBody = &huma.RequestBody{Content: octets()}
}

// Raw gives a handler the request itself.
type Raw struct{ request *http.Request }

// Resolve implements huma.Resolver.
func (r *Raw) Resolve(c huma.Context) []error {
	r.request, _ = humago.Unwrap(c)
	return nil
}

// At is the path that a request is about. Huma would refuse the root's, which is empty.
type At struct {
	Raw
	Path string `path:"path" default:"/"`
}

type reply[T any] struct{ Body T }

func answer[T any](body T, err error) (*reply[T], error) {
	if err != nil {
		return nil, problem(err)
	}
	return &reply[T]{body}, nil
}

func done(err error) (*struct{}, error) {
	if err != nil {
		return nil, problem(err)
	}
	return nil, nil
}

func problem(err error) *huma.ErrorModel {
	p := &huma.ErrorModel{Status: api.KindOf(err).Status(), Detail: err.Error()}
	for _, known := range remote.Problems {
		if errors.Is(err, known.Err) {
			p.Type, p.Status = known.Type, known.Status
			break
		}
	}
	p.Title = http.StatusText(p.Status)
	return p
}

func (s *service) stat(ctx context.Context, in *At) (*reply[dfs.FileInfo], error) {
	e, err := s.describe(ctx, "", in.Path)
	return answer(surveyed(ctx, s.dfs.Describe(e), e, s.ns.Survey()), err)
}

// surveyed says nothing of a folder that is only on the way to the caller's own.
func surveyed(ctx context.Context, info dfs.FileInfo, e tree.Entry, survey *namespace.Survey) dfs.FileInfo {
	if !access.From(ctx).Reads(e.Path) {
		return info
	}
	return info.Surveyed(e, survey)
}

// Page asks for part of a folder.
type Page struct {
	At
	After string `query:"after" doc:"The next of the page before."`
	Limit int    `query:"limit" default:"1000" minimum:"1" maximum:"10000"`
	All   bool   `query:"all" doc:"Include names that begin with a dot."`
}

// FileList is one page of a folder.
type FileList struct {
	Items []dfs.FileInfo `json:"items"`
	Next  string         `json:"next,omitempty" doc:"Pass as after to get the next page."`

	Hidden int `json:"hidden,omitempty" doc:"The names that begin with a dot, and that this page has passed over. Drover's own do not count."`
}

// cursor returns After, which is escaped because JSON would spoil a name that is not UTF-8.
func (p *Page) cursor() (string, error) {
	after, err := url.PathUnescape(p.After)
	if err != nil {
		return "", namespace.Refusal("after must be the next of an earlier page")
	}
	return after, nil
}

func (s *service) list(ctx context.Context, in *Page) (*reply[FileList], error) {
	survey := s.ns.Survey()
	dir, err := s.find(ctx, "", in.Path)
	if err != nil || !dir.IsDir() {
		return answer(FileList{Items: []dfs.FileInfo{surveyed(ctx, dfs.Info(dir), dir, survey)}}, err)
	}
	after, err := in.cursor()
	if err != nil {
		return nil, problem(err)
	}
	list := FileList{Items: []dfs.FileInfo{}}
	for e, err := range s.children(ctx, dir, after) {
		if err != nil {
			return nil, problem(err)
		}
		if e.Hidden() && !in.All {
			if e.Path != namespace.Trash && e.Path != dfs.System {
				list.Hidden++
			}
			continue
		}
		if len(list.Items) == in.Limit {
			list.Next = url.PathEscape(list.Items[in.Limit-1].Name)
			break
		}
		list.Items = append(list.Items, surveyed(ctx, dfs.Info(e), e, survey))
	}
	return answer(list, nil)
}

func (s *service) upload(ctx context.Context, in *struct {
	At
	Overwrite bool `query:"overwrite" doc:"Replace a different file, which goes to the trash."`
	Replicas  int  `query:"replicas" minimum:"0"`
}) (*reply[dfs.FileInfo], error) {
	ctx, r := object.WithPatience(ctx, object.Brief), in.request
	err := access.From(ctx).MayWrite(tree.URL(in.Path))
	switch folder := strings.HasSuffix(in.Path, "/"); {
	case err != nil:
	case r.Header.Get("Content-Range") != "":
		err = tree.Invalid(in.Path, "a file is uploaded whole, not by ranges")
	case folder && r.ContentLength != 0:
		err = tree.Invalid(in.Path, "a file's path cannot end in a slash")
	case folder:
		err = s.dfs.Commit(ctx, namespace.Mkdir(in.Path))
	default:
		err = s.withRoom(ctx, r.ContentLength, func() error {
			_, err := s.dfs.Upload(ctx, dfs.Stream(r.Body, in.Path), dfs.Options{Overwrite: in.Overwrite, Replicas: in.Replicas})
			return err
		})
	}
	if err != nil {
		return nil, problem(err)
	}
	e, err := s.dfs.Stat(ctx, in.Path)
	if errors.Is(err, fs.ErrNotExist) { // removed already
		e, err = tree.Entry{Path: tree.Clean(in.Path)}, nil
	}
	return answer(dfs.Info(e), err)
}

func (s *service) withRoom(ctx context.Context, size int64, read func() error) error {
	if size < 0 || size > smallBody {
		select {
		case s.large <- struct{}{}:
			defer func() { <-s.large }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return read()
}

func (s *service) remove(ctx context.Context, in *struct {
	At
	Recursive bool `query:"recursive" doc:"Needed for a folder that holds anything."`
	SkipTrash bool `query:"skip_trash"`
}) (*struct{}, error) {
	if err := access.From(ctx).MayWrite(tree.URL(in.Path)); err != nil {
		return done(err)
	}
	e, err := s.dfs.Stat(ctx, in.Path)
	if err == nil && e.IsDir() && e.Folder.Length > 0 && !in.Recursive {
		err = tree.Exists(e.Path, "is a folder that is not empty; add ?recursive=true")
	}
	if err == nil {
		op := namespace.Remove(e.Path)
		op.SkipTrash = in.SkipTrash
		err = s.dfs.Commit(ctx, op)
	}
	return done(err)
}
