package server

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"example.com/drover/blocks/tree"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/dashboard"
	"example.com/drover/coordinator/internal/access"
)

// A browser sends no token when it loads a page or saves a file, so it gets a
// narrow pass for each. A cookie opens the dashboard's own files and nothing
// else, because other servers on the same host are sent it too. A signature opens
// one download, briefly, with the rights of whoever asked for it. Both
// are void after a restart.

const signatureLife = time.Minute

func (s *server) sign(parts ...string) string {
	mac := hmac.New(sha256.New, []byte(s.key))
	mac.Write([]byte(strings.Join(parts, "\n")))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// cookieName includes the port, which cookies ignore.
func cookieName(r *http.Request) string { return "drover" + (&url.URL{Host: r.Host}).Port() }

func (s *server) signature(path string, expires time.Time, by *access.Caller) string {
	at := strconv.FormatInt(expires.Unix(), 10)
	return at + "." + s.sign(at, by.Name, string(by.Seal), path) + "." + by.Name
}

func (s *server) hasCookie(r *http.Request) bool {
	cookie, err := r.Cookie(cookieName(r))
	return dashboard.Owns(r.URL.Path) && err == nil && matches(cookie.Value, s.sign("dashboard"))
}

// signer returns whoever asked for a request's signature, with the rights that they have now.
func (s *server) signer(r *http.Request) (by *access.Caller, err error) {
	signature := r.URL.Query().Get("signature")
	at, rest, _ := strings.Cut(signature, ".")
	_, name, _ := strings.Cut(rest, ".")
	seconds, _ := strconv.ParseInt(at, 10, 64) // 0 has expired
	expires := time.Unix(seconds, 0)
	switch {
	case !reads(r) || !time.Now().Before(expires):
	case name == api.AdminName:
		by = access.TheAdmin
	case name == api.ReaderName:
		by = access.TheReader
	case s.Tokens != nil:
		by, _ = s.Tokens.Caller(r.Context(), name) // whoever has no token learns nothing of others'
	}
	if by == nil || !matches(signature, s.signature(r.URL.Path, expires, by)) {
		return nil, errNoToken
	}
	return by, nil
}

type sessionParams struct{ request *http.Request }

func (p *sessionParams) Resolve(c huma.Context) []error {
	p.request, _ = humago.Unwrap(c)
	return nil
}

type session struct {
	Name     string   `json:"name" doc:"The token's, and so the owner of its jobs."`
	ReadOnly bool     `json:"read_only"`
	Scoped   bool     `json:"scoped,omitempty" doc:"It has only the rights that follow."`
	Read     []string `json:"read,omitempty"`
	Write    []string `json:"write,omitempty"`
	Code     bool     `json:"code,omitempty"`
}

type sessionReply struct {
	Cookie http.Cookie `header:"Set-Cookie"`
	Body   session
}

type downloadLink struct {
	URL string `json:"url"`
}

func (s *server) browserRoutes(routes huma.API, mux *http.ServeMux) {
	mux.HandleFunc("GET /{$}", dashboard.Serve)
	mux.HandleFunc("GET /ui/", dashboard.Serve)
	huma.Register(routes, access.AnyToken.On(get("get-session", "/v1/session", "Check a token, and let a browser load the dashboard")),
		func(ctx context.Context, in *sessionParams) (*sessionReply, error) {
			r, c := in.request, access.From(ctx)
			return &sessionReply{
				http.Cookie{Name: cookieName(r), Value: s.sign("dashboard"), Path: "/", HttpOnly: true, Secure: r.TLS != nil, SameSite: http.SameSiteLaxMode},
				session{c.Name, c.Kind == access.Reader, c.Kind == access.Scoped, c.Read, c.Write, c.Code},
			}, nil
		})
	huma.Register(routes, access.AnyToken.On(get("get-link", "/v1/link", "Get an address that downloads one file or folder, for a minute, with no token")),
		func(ctx context.Context, in *struct {
			Path string `query:"path" required:"true"`
			As   string `query:"as" enum:"zip,merged" doc:"Leads to that route in place of /v1/files."`
		}) (*reply[downloadLink], error) {
			if c := access.From(ctx); c.Kind == access.Scoped && !c.Reads(tree.Clean(in.Path)) {
				return nil, Problem(c.MayRead(tree.URL(in.Path)))
			}
			u := url.URL{Path: "/v1/" + cmp.Or(in.As, "files") + "/" + strings.TrimLeft(in.Path, "/")}
			u.RawQuery = "signature=" + s.signature(u.Path, time.Now().Add(signatureLife), access.From(ctx))
			return answer(downloadLink{u.String()}, nil)
		})
	huma.Register(routes, access.Unscoped.On(get("list-history", "/v1/history", "List the last hour's load, a sample a second")),
		func(_ context.Context, in *struct {
			After int64 `query:"after" doc:"The time of the last sample already seen."`
		}) (*reply[api.List[dashboard.Sample]], error) {
			return answerList(api.List[dashboard.Sample]{Items: s.history.After(in.After)}, nil)
		})
}
