package hadoop

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"example.com/drover/functions/mr"
)

// The keys of "-reducer aggregate" are TYPE:ID. These two types need every
// value at once; the result of each other type is itself a value of that type.
const (
	uniqueCount = "UniqValueCount"
	histogram   = "ValueHistogram"
)

func (j *job) combineAggregates(t *mr.Task) error {
	return t.Groups(func(g *mr.Group) error {
		kind, _, _ := bytes.Cut(j.key(g.Key), []byte(":"))
		if string(kind) == uniqueCount || string(kind) == histogram {
			for value := range g.Values() {
				t.Emit(g.Key, value)
			}
			return nil
		}
		result, err := j.aggregateGroup(t, g)
		t.Emit(g.Key, result)
		return err
	})
}

func (j *job) reduceAggregates(t *mr.Task) error {
	var line []byte
	return t.Groups(func(g *mr.Group) error {
		result, err := j.aggregateGroup(t, g)
		_, id, _ := bytes.Cut(j.key(g.Key), []byte(":"))
		line = j.output.join(line[:0], id, result)
		t.Emit(line, nil)
		return err
	})
}

func (j *job) aggregateGroup(t *mr.Task, g *mr.Group) (result []byte, err error) {
	long := func(text []byte) (int64, error) { return strconv.ParseInt(string(text), 10, 64) }
	word := func(text []byte) (string, error) { return string(text), nil }
	var n int64
	var s string
	switch kind, _, _ := bytes.Cut(j.key(g.Key), []byte(":")); string(kind) {
	case "LongValueSum":
		n, err = fold(g, long, func(a, b int64) int64 { return a + b })
	case "LongValueMax":
		n, err = fold(g, long, func(a, b int64) int64 { return max(a, b) })
	case "LongValueMin":
		n, err = fold(g, long, func(a, b int64) int64 { return min(a, b) })
	case "StringValueMax":
		s, err = fold(g, word, func(a, b string) string { return max(a, b) })
		result = []byte(s)
	case "StringValueMin":
		s, err = fold(g, word, func(a, b string) string { return min(a, b) })
		result = []byte(s)
	case "DoubleValueSum":
		var sum float64
		sum, err = fold(g, func(text []byte) (float64, error) {
			return strconv.ParseFloat(string(bytes.TrimSpace(text)), 64)
		}, func(a, b float64) float64 { return a + b })
		result = []byte(javaDouble(sum))
	case uniqueCount:
		var counts map[string]int64
		counts, err = tally(g, t.Memory/4, false)
		n = int64(len(counts))
	case histogram:
		var counts map[string]int64
		if counts, err = tally(g, t.Memory/4, true); err == nil {
			result = describe(slices.Sorted(maps.Values(counts)))
		}
	default:
		err = fmt.Errorf("a key must be TYPE:ID, TYPE being LongValueSum, LongValueMax, LongValueMin, DoubleValueSum, StringValueMax, StringValueMin, %s or %s", uniqueCount, histogram)
	}
	if err != nil {
		return nil, mr.Fatal(fmt.Errorf("aggregate: key %.200q: %w", j.key(g.Key), err))
	}
	if result == nil {
		result = strconv.AppendInt(nil, n, 10)
	}
	return result, nil
}

func fold[T any](g *mr.Group, parse func([]byte) (T, error), merge func(a, b T) T) (result T, err error) {
	first := true
	for text := range g.Values() {
		value, err := parse(text)
		if err != nil {
			return result, fmt.Errorf("%.200q is not a number of that type", text)
		}
		if !first {
			value = merge(result, value)
		}
		result, first = value, false
	}
	return result, nil
}

// tally counts each distinct value. A weighted one may end with TAB COUNT.
func tally(g *mr.Group, budget int64, weighted bool) (map[string]int64, error) {
	const entryBytes = 64
	counts := map[string]int64{}
	for value := range g.Values() {
		weight := int64(1)
		if tab := bytes.LastIndexByte(value, '\t'); weighted && tab >= 0 {
			var err error
			if weight, err = strconv.ParseInt(string(value[tab+1:]), 10, 64); err != nil {
				return nil, fmt.Errorf("%.200q is not a count", value[tab+1:])
			}
			value = value[:tab]
		}
		before := len(counts)
		if counts[string(value)] += weight; len(counts) > before {
			if budget -= entryBytes + int64(len(value)); budget < 0 {
				return nil, fmt.Errorf("its %d distinct values, so far, fill the task's memory", len(counts))
			}
		}
	}
	return counts, nil
}

// describe gives the number, least, median, greatest, mean and standard
// deviation of sorted counts.
func describe(counts []int64) []byte {
	var sum, squares float64
	for _, n := range counts {
		sum += float64(n)
	}
	mean := sum / float64(len(counts))
	for _, n := range counts {
		squares += (float64(n) - mean) * (float64(n) - mean)
	}
	return fmt.Appendf(nil, "%d\t%d\t%d\t%d\t%s\t%s", len(counts), counts[0], counts[len(counts)/2], counts[len(counts)-1],
		javaDouble(mean), javaDouble(math.Sqrt(squares/float64(len(counts)))))
}

// javaDouble prints as Java does: 3.0, 1.5E10.
func javaDouble(f float64) string {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return strings.NewReplacer("+", "", "Inf", "Infinity").Replace(fmt.Sprint(f))
	}
	format := byte('f')
	if size := math.Abs(f); size != 0 && (size < 1e-3 || size >= 1e7) {
		format = 'E'
	}
	digits, exponent, scientific := strings.Cut(strconv.FormatFloat(f, format, -1, 64), "E")
	whole, fraction, _ := strings.Cut(digits, ".")
	text := whole + "." + cmp.Or(fraction, "0")
	if scientific {
		n, _ := strconv.Atoi(exponent)
		text += "E" + strconv.Itoa(n)
	}
	return text
}
