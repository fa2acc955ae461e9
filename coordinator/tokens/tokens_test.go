package tokens

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/shelf"
	"example.com/drover/infra/testenv/places"
)

func TestATokenIsKeptAsAHashUntilItExpires(t *testing.T) {
	p, ctx := places.New(t, files.DFS, 1), t.Context()
	k, now := New(p.Namespace), time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	k.now = func() time.Time { return now }
	made, err := k.CreateToken(ctx, api.Grant{Name: "a_b", Read: []string{"dfs:///x/", "dfs:///y/../x"}, Expires: "90d"})
	p.Must(err)
	kept, err := k.shelf.Get(ctx, "a_b")
	p.Must(err)
	if secret := made.Token[strings.LastIndexByte(made.Token, '_')+1:]; bytes.Contains(blocks.Marshal(kept), []byte(secret)) {
		t.Error("the record holds the token")
	}
	now = now.Add(90*day - time.Second)
	if c, err := k.Check(ctx, made.Token); err != nil || strings.Join(c.Read, " ") != "dfs:///x" {
		t.Errorf("before its end: %+v, %v", c, err)
	}
	now = now.Add(time.Second)
	if _, err := k.Check(ctx, made.Token); !errors.Is(err, ErrRefused) {
		t.Errorf("at its end: %v", err)
	}

	p.Must(shelf.New[record](p.Namespace, "tokens", formatVersion+1).Update(ctx, "a_b", func(r *record) (*record, error) { return r, nil }))
	if _, err := New(p.Namespace).Check(ctx, made.Token); err == nil || !strings.Contains(err.Error(), "later release") {
		t.Errorf("in a later format: %v", err)
	}
}

func TestBadGrants(t *testing.T) {
	grants := []api.Grant{{}, {Name: "Admin"}, {Name: api.ReaderName}, {Name: "a\nb"}, {Name: "a", Expires: "0d"}, {Name: "a", Expires: "-1h"}, {Name: "a", Expires: "soon"}}
	for _, prefix := range []string{"", "/local", "dfs://x", "dfs:///a*", "dfs:///.trash", "dfs:///a/../.drover/x", "s3://", "s3://b/a/..", "table://a/b"} {
		grants = append(grants, api.Grant{Name: "a", Read: []string{prefix}}, api.Grant{Name: "a", Write: []string{prefix}})
	}
	for _, grant := range grants {
		if _, err := check(grant, time.Now()); api.KindOf(err) != api.Invalid {
			t.Errorf("%+v: %v", grant, err)
		}
	}
}
