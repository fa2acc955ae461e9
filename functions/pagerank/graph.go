package pagerank

import (
	"encoding/binary"

	"example.com/drover/functions/internal/links"
	"example.com/drover/functions/mr"
)

// A key is a page, a space and a tag. No page holds a space, so the records of
// one page come together, in the order of their tags.
const (
	shareTag = iota // rank sent by the pages that link here
	rankTag         // the page's rank in the previous round
	linksTag        // the number of the page's links, then a list of some
	moreTag         // a list of more of them
)

// listSize is about the most that a record holds of a page's links. Each is
// listed as the length and the bytes of the key that sends it a share.
const listSize = 32 << 10

func pageOf(key []byte) []byte { return key[:len(key)-1] }

func readLinks(t *mr.Task) error { return links.Read(t, t.Emit) }

func listLinks(t *mr.Task) error {
	var key, list, first []byte
	return t.Groups(func(g *mr.Group) error {
		key, list = append(append(key[:0], g.Key...), ' ', moreTag), list[:0]
		var degree uint64
		for to := range g.Values() {
			if len(list) >= listSize {
				t.Emit(key, list)
				list = list[:0]
			}
			list = append(append(binary.AppendUvarint(list, uint64(len(to)+2)), to...), ' ', shareTag)
			degree++
		}
		key[len(key)-1] = linksTag
		first = append(binary.AppendUvarint(first[:0], degree), list...)
		t.Emit(key, first)
		return nil
	})
}

// visit reads the records of a page. It asks rankOf, once, for the page's rank
// and, with send, divides that among its links. It reports whether it has any.
func visit(t *mr.Task, page *mr.Group, rankOf func(shares, before int64) int64, send bool) (linked bool) {
	var shares, share int64
	before := int64(unit)
	for key, value := range page.Records() {
		switch key[len(key)-1] {
		case shareTag:
			shares += mr.DecodeInt(value)
		case rankTag:
			before = mr.DecodeInt(value)
		case linksTag:
			degree, n := binary.Uvarint(value)
			linked, value = true, value[n:]
			share = (rankOf(shares, before) + int64(degree/2)) / int64(degree)
			fallthrough
		case moreTag:
			for send && len(value) > 0 {
				size, n := binary.Uvarint(value)
				t.EmitInt(value[n:n+int(size)], share)
				value = value[n+int(size):]
			}
		}
	}
	if !linked {
		rankOf(shares, before)
	}
	return linked
}
