package scalar

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// A jsonPath leads from a document to some of its parts.
type jsonPath []jsonStep

type jsonStep struct {
	key               string
	index             int64 // from the end if negative
	inObject, inArray bool
	wild              bool
}

func (p jsonPath) isWild() bool {
	return slices.ContainsFunc(p, func(s jsonStep) bool { return s.wild })
}

// parsePath reads $.a[0], the pointer /a/0, or else one key.
func parsePath(s string) (path jsonPath, err error) {
	if pointer, ok := strings.CutPrefix(s, "/"); ok {
		for key := range strings.SplitSeq(pointer, "/") {
			index, err := strconv.ParseUint(key, 10, 63)
			key = strings.ReplaceAll(strings.ReplaceAll(key, "~1", "/"), "~0", "~")
			path = append(path, jsonStep{key: key, index: int64(index), inObject: true, inArray: err == nil})
		}
		return path, nil
	}
	rest, ok := strings.CutPrefix(s, "$")
	if !ok && s != "" {
		return jsonPath{{key: s, inObject: true}}, nil
	}
	for rest != "" {
		step := jsonStep{inObject: rest[0] == '.', inArray: rest[0] == '['}
		switch {
		case strings.HasPrefix(rest, `."`):
			step.key, rest, ok = strings.Cut(rest[2:], `"`)
		case step.inObject:
			end := 1 + strings.IndexAny(rest[1:]+".", ".[")
			step.key, rest = rest[1:end], rest[end:]
			step.wild, ok = step.key == "*", step.key != "" && step.key != "**"
		default:
			var index string
			if index, rest, ok = strings.Cut(rest[1:], "]"); index != "*" {
				step.index, err = strconv.ParseInt(strings.Replace(index, "#-", "-", 1), 10, 64)
			}
			step.wild, ok = index == "*", ok && step.inArray && err == nil
		}
		if !ok {
			return nil, fmt.Errorf("%s is not a JSON path such as '$.a[0]'", quoted(tText.Type(), value{Text: s}))
		}
		path = append(path, step)
	}
	return path, nil
}

// find appends what the path leads to.
func (p jsonPath) find(found []gjson.Result, r gjson.Result) []gjson.Result {
	if !r.Exists() {
		return found
	} else if len(p) == 0 {
		return append(found, r)
	}
	switch step := p[0]; {
	case r.Type != gjson.JSON, r.IsObject() && !step.inObject, r.IsArray() && !step.inArray:
	case !step.wild && r.IsObject():
		return p[1:].find(found, property(r, step.key))
	default:
		_, values := entries(r)
		for i, v := range values {
			if step.wild || int64(i) == step.index || int64(i-len(values)) == step.index {
				found = p[1:].find(found, v)
			}
		}
	}
	return found
}
