package unsnappy

// A step says what a copy's tag does. Its offset is base plus the next bytes under
// mask. An offset of 0 leaves the step to [decode].
type step struct {
	mask         uint32
	base, length uint16
}

var steps = func() (s [256]step) {
	for high := range uint16(len(s) / 4) {
		s[high<<2|1] = step{mask: 0xff, base: high >> 3 << 8, length: high&7 + 4}
		s[high<<2|2] = step{mask: 0xffff, length: high + 1}
		s[high<<2|3] = step{length: 1}
	}
	return s
}()

// margin is how far past its limits [usual] may read or write: a literal and a copy.
const margin = 144

// usual takes steps from dst[d] and src[s] on, while each is before its limit. It
// stops early at one that is rare or wrong, and returns where it got to.
//
//go:noescape
func usual(dst, src *byte, d, s, dLimit, sLimit int, steps *[256]step) (dNext, sNext int)

// decode starts at src[s].
func decode(dst, src []byte, s int) bool {
	d := 0
	for s < len(src) {
		if d < len(dst)-margin && s < len(src)-margin {
			d, s = usual(&dst[0], &src[0], d, s, len(dst)-margin, len(src)-margin, &steps)
		}
		tag := int(src[s])
		length, extra := tag>>2+1, [4]int{max(tag>>2-59, 0), 1, 2, 4}[tag&3]
		if s += 1 + extra; s > len(src) {
			return false
		}
		number := 0
		for i := range extra {
			number = number<<8 | int(src[s-1-i])
		}
		switch {
		case tag&3 == 1:
			length, number = tag>>2&7+4, tag>>5<<8|number
		case tag&3 == 0 && extra > 0:
			length = number + 1
		}
		switch end := d + length; {
		case end > len(dst):
			return false
		case tag&3 == 0 && length <= len(src)-s:
			d, s = end, s+copy(dst[d:end], src[s:])
		case tag&3 == 0, number == 0, number > d:
			return false
		default:
			for from := d - number; d < end; {
				d += copy(dst[d:end], dst[from:d])
			}
		}
	}
	return d == len(dst)
}
