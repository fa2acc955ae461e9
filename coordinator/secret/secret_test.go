package secret

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
	"example.com/drover/infra/testenv/places"
)

func TestWhoMayUseASecret(t *testing.T) {
	p := places.New(t, files.DFS, 1)
	s := New(p.Namespace, "")
	as := func(name string, code bool) context.Context {
		return access.With(t.Context(), &access.Caller{Kind: access.Scoped, Name: name, Code: code})
	}
	admin, reader, owner, friend, stranger := t.Context(), access.With(t.Context(), access.TheReader), as("owner", true), as("friend", true), as("stranger", true)
	set := func(ctx context.Context, users []string) error {
		_, err := s.SetSecret(ctx, "KEY", "value", users)
		return err
	}
	if err := set(as("guest", false), nil); api.KindOf(err) != api.Forbidden {
		t.Fatalf("without --code: %v", err)
	}
	p.Must(set(owner, []string{"friend"}))
	p.Must(set(admin, nil)) // which leaves it theirs
	for ctx, want := range map[context.Context]string{
		admin: "1 true ", owner: "1 true ", friend: "1 true forbidden", stranger: "0 false forbidden", reader: "1 false forbidden",
	} {
		list, err := s.Secrets(ctx)
		p.Must(err)
		if got := fmt.Sprint(len(list), s.Allow(ctx, []string{"KEY"}) == nil, " ", api.KindOf(set(ctx, nil))); got != want {
			t.Errorf("%s lists, uses and sets: %q, want %q", access.From(ctx).Name, got, want)
		}
	}
	for ctx, want := range map[context.Context]api.Kind{friend: api.Forbidden, stranger: api.NotFound} {
		if _, err := s.RemoveSecret(ctx, "KEY"); api.KindOf(err) != want {
			t.Errorf("%s removes it: %v", access.From(ctx).Name, err)
		}
	}
	if p.Must(set(owner, []string{})); s.Allow(friend, []string{"KEY"}) == nil {
		t.Error("a token that it is no longer for may use it")
	}
}

func TestOnlyItsKeyOpensASecret(t *testing.T) {
	p := places.New(t, files.DFS, 1)
	for name, key := range map[string]string{"BEFORE": "", "AFTER": "one"} {
		_, err := New(p.Namespace, key).SetSecret(t.Context(), name, "of "+name, nil)
		p.Must(err)
	}
	if values, err := New(p.Namespace, "one").Values(t.Context(), []string{"BEFORE", "AFTER"}); fmt.Sprint(values, err) != "[of BEFORE of AFTER] <nil>" {
		t.Errorf("got %q, %v", values, err)
	}
	for _, key := range []string{"", "two"} {
		if err := New(p.Namespace, key).Allow(t.Context(), []string{"AFTER"}); err == nil || !strings.Contains(err.Error(), "another DROVER_SECRET_KEY") {
			t.Errorf("with the key %q: %v", key, err)
		}
	}
}

func TestVersion1Opens(t *testing.T) {
	s := sealed{Salt: []byte("salt"), Box: []byte("\xc6\xcf\x6c\x75\x80\xfa\x39\x8d\xc1\x6d\x50\xc6\x1a\x49\x1a\x86\x5c\x76\xeb\xbc\x6a\x0c\x03\xfd\xad\xc8\x0b\x3e\xd0\x81\xf2\xf2\xbe"), Keyed: true}
	if value, err := s.open("key", "NAME"); value != "value" {
		t.Errorf("got %q, %v", value, err)
	}
}
