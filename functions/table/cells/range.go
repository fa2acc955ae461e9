package cells

import (
	"fmt"
	"net/url"
	"strings"
)

// A Range is the keys from From up to, and without, To. An empty To is no end.
type Range struct{ From, To string }

// Only returns the range of one key.
func Only(key string) Range { return Range{key, key + "\x00"} }

// Prefixed returns the range of the keys that begin with some bytes.
func Prefixed(prefix string) Range {
	end := []byte(prefix)
	for len(end) > 0 && end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	if len(end) > 0 {
		end[len(end)-1]++
	}
	return Range{prefix, string(end)}
}

// Past reports whether a key comes after the range.
func (r Range) Past(key string) bool { return r.To != "" && key >= r.To }

// Empty reports whether the range has no key.
func (r Range) Empty() bool { return r.Past(r.From) }

// Within returns the keys that are in both ranges.
func (r Range) Within(other Range) Range {
	if r.To == "" || other.Past(r.To) {
		r.To = other.To
	}
	r.From = max(r.From, other.From)
	return r
}

// RangeOf returns the keys that a table's location selects, as in table://NAME?prefix=P&from=A&to=B.
func RangeOf(location string) (keys Range, err error) {
	_, query, _ := strings.Cut(location, "?")
	all, err := url.ParseQuery(query)
	if err != nil {
		return keys, fmt.Errorf("%s: %w; keys are percent-encoded", location, err)
	}
	for name, values := range all {
		if name != "from" && name != "to" && name != "prefix" || len(values) > 1 {
			return keys, fmt.Errorf("%s: a table takes from, to and prefix, once each", location)
		}
	}
	return Range{all.Get("from"), all.Get("to")}.Within(Prefixed(all.Get("prefix"))), nil
}
