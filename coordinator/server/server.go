// Package server serves an [api.Service] over HTTP.
package server

import (
	"crypto/rand"
	"encoding/json"
	"log/slog"
	"net/http"
	"path"
	"reflect"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/prometheus/client_golang/prometheus"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/dashboard"
	"example.com/drover/coordinator/registry"
	"example.com/drover/coordinator/tokens"
)

// Config says what to serve, and to whom.
type Config struct {
	Service api.Service
	// Functions are those that the service runs.
	Functions registry.Functions
	// Deployer, if set, has the deployed ones.
	Deployer api.Deployer

	// Token allows everything, and ReadToken only GET and HEAD. An empty one allows nothing.
	Token, ReadToken string
	// Tokens has the scoped tokens. It may be nil.
	Tokens *tokens.Keyring
	// Secrets may be nil.
	Secrets api.Vault

	// Private asks for no token. It is for a unix socket that only its owner
	// can open.
	Private bool

	// Routes registers more operations, each with its [access.Rule]. A path may
	// end in {name...}. Their errors pass through [Problem] if they are to keep
	// their kind.
	Routes func(huma.API)

	// Log may be nil.
	Log *slog.Logger
}

type server struct {
	Config
	requests *prometheus.CounterVec
	key      string // signs browsers' passes
	history  dashboard.History
}

// New returns the handler of the whole API. It costs nothing until the first
// request, which most embedded jobs never get.
func New(cfg Config) http.Handler { return newServer(cfg).handler() }

func newServer(cfg Config) *server {
	if cfg.Log == nil {
		cfg.Log = slog.New(slog.DiscardHandler)
	}
	return &server{Config: cfg, requests: requestCounter(), key: rand.Text()}
}

func (s *server) handler() http.Handler {
	routes := sync.OnceValue(s.routes)
	return s.observe(func(w http.ResponseWriter, r *http.Request) {
		// Whatever a response holds, a browser must not run it as a page.
		w.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		// The router would redirect to the clean path: to another row or, from the key "..", to the whole table.
		if p := r.URL.EscapedPath(); strings.HasPrefix(p, "/v1/tables/") && path.Clean(p) != strings.TrimSuffix(p, "/") {
			refuse(w, problem(http.StatusBadRequest, "a key's slashes and dots must be percent-encoded"))
			return
		}
		s.admit(w, r, routes)
	})
}

func (s *server) routes() http.Handler {
	cfg := huma.DefaultConfig("Drover", "1")
	// The library's docs page loads scripts from elsewhere, and its hooks add a
	// $schema field to every body.
	cfg.OpenAPIPath, cfg.DocsPath, cfg.SchemasPath, cfg.CreateHooks = "", "", "", nil
	cfg.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", schemaName)
	cfg.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	cfg.Security = []map[string][]string{{"token": {}}}

	mux := http.NewServeMux()
	routes := humago.New(mux, cfg)
	routes.UseMiddleware(applyRule)
	s.jobRoutes(routes)
	s.functionRoutes(routes)
	s.clusterRoutes(routes)
	s.diskRoutes(routes)
	s.secretRoutes(routes)
	s.tokenRoutes(routes)
	s.metricsRoute(routes)
	s.browserRoutes(routes, mux)
	if s.Routes != nil {
		s.Routes(routes)
	}
	mux.Handle("GET /openapi.json", document(routes.OpenAPI()))
	return mux
}

// schemaName keeps apart types of one name, such as api.Stage and mr.Stage.
func schemaName(t reflect.Type, hint string) string {
	name := huma.DefaultSchemaNamer(t, hint)
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if pkg := t.PkgPath(); strings.Contains(pkg, "/functions/") || strings.Contains(pkg, "/blocks") {
		return path.Base(pkg) + "." + name
	}
	return name
}

func document(doc *huma.OpenAPI) http.HandlerFunc {
	paths := map[string]*huma.PathItem{}
	for pattern, item := range doc.Paths {
		paths[strings.Replace(pattern, "...}", "}", 1)] = item // OpenAPI has no wildcards
	}
	doc.Paths = paths
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(doc) // only a lost client fails this
	}
}

// A reply is a response with a JSON body.
type reply[T any] struct{ Body T }

func answer[T any](body T, err error) (*reply[T], error) {
	if err != nil {
		return nil, Problem(err)
	}
	return &reply[T]{body}, nil
}

func get(id, path, summary string) huma.Operation {
	return huma.Operation{OperationID: id, Method: http.MethodGet, Path: path, Summary: summary}
}

func post(id, path, summary string) huma.Operation {
	return huma.Operation{OperationID: id, Method: http.MethodPost, Path: path, Summary: summary}
}
