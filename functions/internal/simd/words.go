// Package simd holds the byte scans that use AVX2 where there is any, each with
// a portable version.
package simd

// window is how much text one call of Words covers, so that an edge fits a byte.
const window = 192

// Edges holds the start and the end of each of some words. The room past the
// window is for the assembly to scribble on.
type Edges [256]uint8

var separators = [256]uint8{' ': 1, '\t': 1, '\n': 1, '\f': 1, '\r': 1}

// Words finds the first few words of text. It stores n edges, and has dealt with
// done bytes. The overhang, to be added to each end, is 0 unless the only word
// is too long for an edge.
func Words(text []byte, edges *Edges) (n uint8, overhang, done int) {
	if len(text) <= window {
		return findEdges(text, edges), 0, len(text)
	}
	n = findEdges(text[:window], edges)
	switch {
	case n == 0 || edges[n-1] < window:
		return n, 0, window
	case edges[n-2] > 0:
		return n - 2, 0, int(edges[n-2]) // the last word may go on
	}
	end := window
	for end < len(text) && separators[text[end]] == 0 {
		end++
	}
	return 2, end - window, end
}

func findEdgesPortable(text []byte, edges *Edges) (n uint8) {
	previous := uint8(1)
	for i, c := range text {
		edges[n] = uint8(i)
		n += separators[c] ^ previous
		previous = separators[c]
	}
	edges[n] = uint8(len(text))
	return n + (previous ^ 1)
}
