// Package secret keeps the values that jobs need and nobody is to see.
package secret

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks/namespace"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
	"example.com/drover/coordinator/internal/shelf"
	"example.com/drover/coordinator/spec"
)

const (
	formatVersion = 1
	maxUsers      = 1000
)

type record struct {
	api.Secret
	sealed
}

// A Store is the secrets of one namespace, as the caller in each context may use them.
type Store struct {
	shelf *shelf.Shelf[record]
	key   string
	lent  sync.Map // of values, by name
}

var _ api.Vault = (*Store)(nil)

// New returns the store of a namespace, which seals values with a key. That may be empty.
func New(ns *namespace.Namespace, key string) *Store {
	return &Store{shelf: shelf.New[record](ns, "secrets", formatVersion), key: key}
}

// Lend gives every job of this process a secret that is stored nowhere.
func (s *Store) Lend(name, value string) { s.lent.Store(name, value) }

// SetSecret implements [api.Vault].
func (s *Store) SetSecret(ctx context.Context, name, value string, users []string) (set api.Secret, err error) {
	caller := access.From(ctx)
	switch err := spec.CheckSecretName("", name); {
	case err != nil:
		return set, err
	case strings.TrimSpace(value) == "":
		return set, api.Errorf(api.Invalid, "", "the value is empty")
	case len(value) > api.MaxSecret:
		return set, api.Errorf(api.Invalid, "", "the value is larger than %s", api.Size(api.MaxSecret))
	case strings.Contains(value, "\x00"):
		return set, api.Errorf(api.Invalid, "", "the value holds a zero byte, which no environment variable can; encode it, as with base64")
	case len(users) > maxUsers:
		return set, api.Errorf(api.Invalid, "for", "more than %d tokens", maxUsers)
	}
	if err := caller.MayRunCode("setting a secret"); err != nil {
		return set, err
	}
	err = s.shelf.Update(ctx, name, func(r *record) (_ *record, err error) {
		if r == nil {
			r = &record{Secret: api.Secret{Name: name, Owner: caller.Name, For: []string{}}}
		} else if !caller.Owns(r.Owner) {
			return nil, api.Errorf(api.Forbidden, "", "the secret %s is another token's", name)
		}
		if users != nil {
			r.For = append([]string{}, slices.Compact(slices.Sorted(slices.Values(users)))...)
			r.For = slices.DeleteFunc(r.For, func(user string) bool { return user == "" })
		}
		r.Set = time.Now().UTC()
		r.sealed, err = seal(s.key, name, value)
		set = r.Secret
		return r, err
	})
	return set, err
}

// Secrets implements [api.Vault].
func (s *Store) Secrets(ctx context.Context) ([]api.Secret, error) {
	all, err := s.shelf.All(ctx)
	list, caller := []api.Secret{}, access.From(ctx)
	for i := 0; err == nil && i < len(all); i++ {
		if r := all[i]; caller.Sees(r.Owner) || r.serves(caller) {
			list = append(list, r.Secret)
		}
	}
	return list, err
}

// RemoveSecret implements [api.Vault].
func (s *Store) RemoveSecret(ctx context.Context, name string) (gone api.Secret, err error) {
	if err := spec.CheckSecretName("", name); err != nil {
		return gone, err
	}
	caller := access.From(ctx)
	err = s.shelf.Update(ctx, name, func(r *record) (*record, error) {
		switch {
		case r == nil || !r.serves(caller):
			return nil, api.Errorf(api.NotFound, "", "there is no secret %s", name)
		case !caller.Owns(r.Owner):
			return nil, api.Errorf(api.Forbidden, "", "the secret %s is another token's", name)
		}
		gone = r.Secret
		return nil, nil
	})
	return gone, err
}

func (r *record) serves(caller *access.Caller) bool {
	return caller.Owns(r.Owner) || caller.Kind == access.Scoped && slices.Contains(r.For, caller.Name)
}

// Allow refuses the names of secrets that the caller may not use, or that cannot be opened here.
func (s *Store) Allow(ctx context.Context, names []string) error {
	_, err := s.Values(ctx, names)
	return err
}

// Values returns the values of secrets that the caller may use. They must not be logged or stored.
func (s *Store) Values(ctx context.Context, names []string) ([]string, error) {
	values := make([]string, len(names))
	var reading errgroup.Group
	for i, name := range names {
		if value, ok := s.lent.Load(name); ok {
			values[i] = value.(string)
			continue
		}
		reading.Go(func() error {
			r, err := s.shelf.Get(ctx, name)
			if err != nil {
				return err
			} else if caller := access.From(ctx); r == nil || !r.serves(caller) {
				return missing(name, caller)
			}
			values[i], err = r.open(s.key, name)
			return err
		})
	}
	return values, reading.Wait()
}

func missing(name string, caller *access.Caller) error {
	whose := ""
	if caller.Kind != access.Admin {
		whose = fmt.Sprintf(" that the token %s may use", caller.Name)
	}
	return api.Errorf(api.Invalid, "", "there is no secret %s%s; to make it: drover secret set %[1]s", name, whose)
}
