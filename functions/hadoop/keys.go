package hadoop

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"example.com/drover/functions/mr"
)

// A keyField is one -k f[.c][nr][,f[.c][nr]]. Fields and bytes count from 1; a
// last field of 0 is the key's end, and a last byte of 0 the field's.
type keyField struct {
	firstField, firstByte int
	lastField, lastByte   int
	numeric, reverse      bool
}

// keyFields picks parts of a key, as KeyFieldBasedComparator and
// KeyFieldBasedPartitioner do.
type keyFields struct {
	fields    []keyField
	separator []byte
}

func parseKeyFields(options string, separator []byte) (keyFields, error) {
	syntax := regexp.MustCompile(`^-k([1-9]\d{0,5})(?:\.([1-9]\d{0,5}))?([nr]*)(?:,(\d{1,6})(?:\.(\d{1,6}))?([nr]*))?$`)
	k := keyFields{separator: separator}
	global := ""
	for words := strings.Fields(options); len(words) > 0; words = words[1:] {
		word := words[0]
		if word == "-k" && len(words) > 1 {
			words = words[1:]
			word += words[0]
		}
		if word == "-n" || word == "-r" || word == "-nr" || word == "-rn" {
			global += word
			continue
		}
		m := syntax.FindStringSubmatch(word)
		if m == nil {
			return k, fmt.Errorf("%q is not -n, -r or -k f[.c][nr][,f[.c][nr]]", word)
		}
		number := func(i int) int { n, _ := strconv.Atoi(m[i]); return n }
		k.fields = append(k.fields, keyField{
			firstField: number(1), firstByte: max(number(2), 1), lastField: number(4), lastByte: number(5),
			numeric: strings.Contains(m[3]+m[6], "n"), reverse: strings.Contains(m[3]+m[6], "r"),
		})
	}
	if k.fields == nil {
		k.fields = []keyField{{firstField: 1, firstByte: 1}}
	}
	for i := range k.fields {
		if f := &k.fields[i]; !f.numeric && !f.reverse {
			f.numeric, f.reverse = strings.Contains(global, "n"), strings.Contains(global, "r")
		}
	}
	return k, nil
}

// fieldStart returns where field n of text begins, or -1.
func fieldStart(text, separator []byte, n int) int {
	start := 0
	for ; n > 1; n-- {
		i := bytes.Index(text[start:], separator)
		if i < 0 || len(separator) == 0 {
			return -1
		}
		start += i + len(separator)
	}
	return start
}

// pick returns a part of the key, unless the key ends before it begins.
func (k keyFields) pick(key []byte, f keyField) (part []byte, ok bool) {
	start := fieldStart(key, k.separator, f.firstField)
	if start < 0 || start+f.firstByte > len(key) {
		return nil, false
	}
	start += f.firstByte - 1
	end := len(key)
	switch {
	case f.lastField == 0:
	case f.lastByte == 0:
		if next := fieldStart(key, k.separator, f.lastField+1); next >= 0 {
			end = next - len(k.separator)
		}
	default:
		if last := fieldStart(key, k.separator, f.lastField); last >= 0 {
			end = min(end, last+f.lastByte)
		}
	}
	return key[start:max(start, end)], true
}

// encode appends bytes that sort as the comparator would sort the key. They end
// with the key and its length, for decode; that also keeps equal keys together.
func (k keyFields) encode(dst, key []byte) []byte {
	for _, f := range k.fields {
		start := len(dst)
		switch part, ok := k.pick(key, f); {
		case !ok:
			dst = append(dst, 0)
		case f.numeric && (len(part) == 0 || part[0] == ' ' || part[0] == '\t'):
			dst = mr.AppendDecimal(append(dst, 1), nil) // Hadoop does not skip blanks
		case f.numeric:
			dst = mr.AppendDecimal(append(dst, 1), part)
		default:
			dst = mr.AppendString(append(dst, 1), part)
		}
		if f.reverse {
			mr.Reverse(dst[start:])
		}
	}
	return binary.BigEndian.AppendUint32(append(dst, key...), uint32(len(key)))
}

func decode(encoded []byte) []byte {
	end := len(encoded) - 4
	return encoded[end-int(binary.BigEndian.Uint32(encoded[end:])) : end]
}

func (k keyFields) partition(key []byte, n int) int {
	var sum int32
	for _, f := range k.fields {
		part, _ := k.pick(key, f)
		sum = hash(sum, part)
	}
	return int(sum&math.MaxInt32) % n
}

// hashPartition is Hadoop's default partitioner.
func hashPartition(key []byte, n int) int { return int(hash(1, key)&math.MaxInt32) % n }

func hash(sum int32, text []byte) int32 {
	for _, b := range text {
		sum = 31*sum + int32(int8(b))
	}
	return sum
}
