package simd

// FilterWidth is how many bytes in a row a [Filter] tests.
const FilterWidth = 4

// A Filter finds the places where any of eight short patterns may start. For each
// position, and each half of the byte there, it holds a bit for each pattern
// that allows it, so it may allow more than it was told to.
type Filter [FilterWidth]struct{ low, high [16]uint8 }

// Allow lets a pattern, from 0 to 7, have a byte at a position.
func (f *Filter) Allow(pattern, position int, c byte) {
	f[position].low[c&15] |= 1 << pattern
	f[position].high[c>>4] |= 1 << pattern
}

// Patterns returns a bit for each pattern that allows a byte at a position.
func (f *Filter) Patterns(position int, c byte) uint8 {
	return f[position].low[c&15] & f[position].high[c>>4]
}

// Index returns the first place in text that the filter allows, or -1. Positions
// past the end of text are allowed.
func (f *Filter) Index(text []byte) int {
	for i := skipRefused(f, text); i < len(text); i++ {
		patterns := uint8(0xFF)
		for position, c := range text[i:min(i+FilterWidth, len(text))] {
			patterns &= f.Patterns(position, c)
		}
		if patterns != 0 {
			return i
		}
	}
	return -1
}

// skipRefusedPortable returns a number of places that are all refused.
func skipRefusedPortable(f *Filter, text []byte) int {
	var one, two, three uint8 // the patterns that allow that many of the last bytes
	for i, c := range text {
		if three&f.Patterns(3, c) != 0 {
			return i - 3
		}
		one, two, three = f.Patterns(0, c), one&f.Patterns(1, c), two&f.Patterns(2, c)
	}
	return max(0, len(text)-3)
}
