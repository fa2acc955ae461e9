// Package spec reads and checks job specs. Flags, YAML, HTTP and Hadoop
// arguments all become an api.Spec, which is validated here and nowhere else.
package spec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/registry"
)

// Limits on a spec. The last two stop YAML aliases from multiplying it.
const (
	MaxBytes  = 1 << 20
	maxValues = 200_000
	maxDepth  = 32
)

// Parse reads a spec in YAML or JSON. Its errors name the field.
func Parse(functions registry.Functions, data []byte) (s api.Spec, err error) {
	tree, err := parseTree(data)
	if err == nil {
		err = decoder{functions}.decode(tree, &s, "")
	}
	return s, err
}

func parseTree(data []byte) (any, error) {
	if len(data) > MaxBytes {
		return nil, invalid("", "the spec is larger than %s", api.Size(MaxBytes))
	}
	tree, err := readTree(data)
	if err != nil {
		if bare, _ := regexp.Match(`output: -\s`, data); bare {
			err = fmt.Errorf(`%w; write output: "-" with its quotes`, err)
		} else if bare, _ := regexp.Match(`[{\[][^"'\n]*\$\{`, data); bare {
			err = fmt.Errorf("%w; within { } or [ ], a value with ${ needs quotes", err)
		}
		return nil, invalid("", "the spec is not YAML or JSON: %v", err)
	}
	if tree == nil {
		return nil, invalid("", "the spec is empty")
	}
	return tree, nil
}

func invalid(field, format string, args ...any) error {
	return api.Errorf(api.Invalid, field, format, args...)
}

// readTree returns maps, lists and scalars. Numbers keep their spelling, so a
// pattern 007 stays "007".
func readTree(data []byte) (tree any, err error) {
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	if json.Valid(data) { // YAML parsers refuse JSON's surrogate pairs
		d := json.NewDecoder(bytes.NewReader(data))
		d.UseNumber()
		err = d.Decode(&tree)
		return tree, err
	}
	var document, extra yaml.Node
	d := yaml.NewDecoder(bytes.NewReader(data))
	if err := d.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := d.Decode(&extra); !errors.Is(err, io.EOF) && (err != nil || extra.Content[0].Tag != "!!null") {
		return nil, errors.New("it holds a second document; put several steps under steps")
	}
	budget := maxValues
	return fromYAML(document.Content[0], 0, &budget)
}

func fromYAML(n *yaml.Node, depth int, budget *int) (any, error) {
	if *budget--; *budget < 0 || depth > maxDepth {
		return nil, fmt.Errorf("line %d: more than %d values or %d levels", n.Line, maxValues, maxDepth)
	}
	switch {
	case n.Kind == yaml.AliasNode:
		return fromYAML(n.Alias, depth+1, budget)
	case n.Tag == "!!null":
		return nil, nil
	case n.Kind == yaml.ScalarNode:
		return n.Value, nil
	}
	values := make([]any, len(n.Content))
	for i, child := range n.Content {
		var err error
		if values[i], err = fromYAML(child, depth+1, budget); err != nil {
			return nil, err
		}
	}
	if n.Kind == yaml.SequenceNode {
		return values, nil
	}
	fields := map[string]any{}
	for i := 0; i < len(values); i += 2 {
		key := n.Content[i]
		if _, twice := fields[key.Value]; twice {
			return nil, fmt.Errorf("line %d: %q is given twice", key.Line, key.Value)
		}
		fields[key.Value] = values[i+1]
	}
	return fields, nil
}
