package pagerank

import (
	"encoding/binary"
	"math"

	"example.com/drover/functions/internal/links"
	"example.com/drover/functions/mr"
)

// A key is a page, a space and a tag. No page holds a space and then a tag, so
// the records of one page come together, in the order of their tags.
const (
	shareTag = iota // rank sent by the pages that link here
	rankTag         // the page's rank in the previous round
	linksTag        // the number of the page's links, then a list of some
	moreTag         // a list of more of them
)

// listSize is about the most that a record holds of a page's links. Each is
// listed as the length and the bytes of the key that sends it a share. A weight
// other than 1 comes before that, and the sum of such weights in place of the
// number of links, each as a zero and a float.
const listSize = 32 << 10

func pageOf(key []byte) []byte { return key[:len(key)-1] }

const floatSize = 8

func appendWeight(list []byte, weight float64) []byte {
	return mr.AppendFloat(append(list, 0), weight)
}

// readLinks emits the target under the source. No name has a tab, so one sets a weight apart.
func readLinks(t *mr.Task, in *links.Reader) error {
	var value []byte
	return in.Read(t, func(from, to []byte, weight float64) {
		if weight != 1 {
			value = mr.AppendFloat(append(append(value[:0], to...), '\t'), weight)
			to = value
		}
		t.Emit(from, to)
	})
}

func listLinks(t *mr.Task) error {
	var key, list, first []byte
	return t.Groups(func(g *mr.Group) error {
		key, list = append(append(key[:0], g.Key...), ' ', moreTag), list[:0]
		var degree uint64
		total, weighted := 0.0, false
		for to := range g.Values() {
			if len(list) >= listSize {
				t.Emit(key, list)
				list = list[:0]
			}
			weight := 1.0
			if n := len(to) - floatSize - 1; n > 0 && to[n] == '\t' {
				to, weight, weighted = to[:n], mr.DecodeFloat(to[n+1:]), true
				list = appendWeight(list, weight)
			}
			total += weight
			list = append(append(binary.AppendUvarint(list, uint64(len(to)+2)), to...), ' ', shareTag)
			degree++
		}
		key[len(key)-1] = linksTag
		if first = binary.AppendUvarint(first[:0], degree); weighted {
			first = appendWeight(first[:0], total)
		}
		first = append(first, list...)
		t.Emit(key, first)
		return nil
	})
}

// visit reads the records of a page. It asks rankOf, once, for the page's rank
// and, with send, divides that among its links. It reports whether any of them
// has weight.
func visit(t *mr.Task, page *mr.Group, rankOf func(shares, before int64) int64, send bool) (linked bool) {
	var shares, share int64
	var rank, total float64 // of a page with weights
	before, listed, weighted := int64(unit), false, false
	for key, value := range page.Records() {
		switch key[len(key)-1] {
		case shareTag:
			shares += mr.DecodeInt(value)
		case rankTag:
			before = mr.DecodeInt(value)
		case linksTag:
			degree, n := binary.Uvarint(value)
			if listed, weighted, value = true, degree == 0, value[n:]; weighted {
				rank, total, value = float64(rankOf(shares, before)), mr.DecodeFloat(value), value[floatSize:]
			} else {
				share = (rankOf(shares, before) + int64(degree/2)) / int64(degree)
			}
			fallthrough
		case moreTag:
			if send && weighted {
				sendWeighted(t, value, rank, total)
			} else if send {
				sendEqual(t, value, share)
			}
		}
	}
	if !listed {
		rankOf(shares, before)
	}
	return listed && (!weighted || total > 0)
}

func sendEqual(t *mr.Task, list []byte, share int64) {
	for len(list) > 0 {
		size, n := int(list[0]), 1
		if size >= 0x80 { // rare, and this runs for every link in every round
			long, m := binary.Uvarint(list)
			size, n = int(long), m
		}
		t.EmitInt(list[n:n+size], share)
		list = list[n+size:]
	}
}

// sendWeighted sends even a share of nothing, by which its page is known.
func sendWeighted(t *mr.Task, list []byte, rank, total float64) {
	for len(list) > 0 {
		weight := 1.0
		if list[0] == 0 {
			weight, list = mr.DecodeFloat(list[1:]), list[1+floatSize:]
		}
		var share int64
		if weight > 0 {
			share = int64(math.Round(rank * (weight / total)))
		}
		size, n := binary.Uvarint(list)
		t.EmitInt(list[n:n+int(size)], share)
		list = list[n+int(size):]
	}
}
