// Package store opens the stores that DROVER_STORES lists.
package store

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"example.com/drover/blocks/object"
	"example.com/drover/infra/internal/folder"
	"example.com/drover/infra/store/internal/minio"
)

const forms = "write http[s]://KEY:SECRET@ADDR:PORT/BUCKET?host=h1&rack=r1 or file:///DIR?host=h1"

// Default returns the one store of a setup without DROVER_STORES. Its name
// survives a move of the folder and a new host name.
func Default(dir, host string) []object.Site {
	return []object.Site{{Name: "local", Host: host, Folder: true, Store: folder.New(dir)}}
}

// Parse opens the stores of a DROVER_STORES setting, without any I/O.
//
// Manifests refer to a store by name, so that is its name= or else its host=,
// which outlast a new address. Only with neither is it the address.
func Parse(setting string) ([]object.Site, error) {
	var sites []object.Site
	addresses := map[string]int{}
	for i, entry := range split(setting) {
		site, address, err := open(entry)
		if err != nil {
			return nil, fmt.Errorf("DROVER_STORES: store %d: %w", i+1, err)
		}
		if first, ok := addresses[address]; ok {
			return nil, fmt.Errorf("DROVER_STORES: stores %d and %d are the same place", first+1, i+1)
		}
		if first := slices.IndexFunc(sites, func(s object.Site) bool { return s.Name == site.Name }); first >= 0 {
			return nil, fmt.Errorf("DROVER_STORES: stores %d and %d are both named %q: give the newer one a name=", first+1, i+1, site.Name)
		}
		sites, addresses[address] = append(sites, site), i
	}
	return sites, nil
}

// split cuts a setting at the commas before a URL. A secret may hold others.
func split(setting string) []string {
	setting = strings.Trim(setting, ", \t\r\n")
	if setting == "" {
		return nil
	}
	setting = regexp.MustCompile(`\s*,[\s,]*(\w+://)`).ReplaceAllString(setting, "\x00$1")
	return strings.Split(setting, "\x00")
}

// open returns an entry's site and its place, which is its URL without secrets
// or labels. No error quotes the entry: in a malformed one any part may be secret.
func open(entry string) (site object.Site, address string, err error) {
	scheme, rest, _ := strings.Cut(entry, "://")
	var config minio.Config
	if scheme == "http" || scheme == "https" {
		at := strings.LastIndexByte(rest, '@')
		key, secret, _ := strings.Cut(rest[:max(at, 0)], ":")
		if key == "" || secret == "" {
			return site, "", errors.New("it has no KEY:SECRET; " + forms)
		}
		config.Key, config.Secret, rest = unescape(key), unescape(secret), rest[at+1:]
	} else if scheme != "file" {
		return site, "", errors.New("unknown kind; " + forms)
	}
	u, err := url.Parse(scheme + "://" + rest)
	_, afterComma, _ := strings.Cut(rest, ",") // with an @, the next entry, without its scheme
	if err != nil || strings.Contains(afterComma, "@") || (u.Host == "") != (scheme == "file") || strings.Trim(u.Path, "/") == "" || u.Fragment != "" {
		return site, "", errors.New("it is malformed; " + forms)
	}
	labels, err := parseLabels(u.RawQuery)
	if err != nil {
		return site, "", err
	}
	address = u.Host + strings.TrimRight(u.Path, "/")
	site = object.Site{
		Name: cmp.Or(labels.Get("name"), labels.Get("host"), address),
		Host: cmp.Or(labels.Get("host"), u.Hostname()),
		Rack: labels.Get("rack"),

		Address: scheme + "://" + address, Folder: scheme == "file",
	}
	if scheme == "file" {
		site.Store = folder.New(u.Path)
		return site, address, nil
	}
	config.Endpoint, config.Bucket, config.Region = u, strings.Trim(u.Path, "/"), labels.Get("region")
	if labels.Has("public") {
		p, err := url.Parse(labels.Get("public"))
		if err != nil || p.Scheme != "http" && p.Scheme != "https" || p.Host == "" || strings.Trim(p.Path, "/") != "" {
			return site, "", errors.New("public= must be http[s]://ADDR[:PORT]")
		}
		config.Public = p
	}
	site.Store, err = minio.New(config)
	return site, address, err
}

func parseLabels(query string) (url.Values, error) {
	known := []string{"host", "rack", "name", "public", "region"}
	labels, err := url.ParseQuery(query)
	for name, values := range labels {
		if !slices.Contains(known, name) || len(values) > 1 || strings.ContainsAny(values[0], ", ") {
			err = errors.ErrUnsupported
		}
	}
	if err != nil {
		return nil, fmt.Errorf("after the ? it may have only %s=, each once and without commas or spaces", strings.Join(known, "=, "))
	}
	return labels, nil
}

// unescape takes a credential percent-encoded or, failing that, as it is.
func unescape(s string) string {
	if plain, err := url.PathUnescape(s); err == nil {
		return plain
	}
	return s
}
