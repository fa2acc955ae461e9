package pdf

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
	"unicode/utf16"
)

// The font's one glyph is a box, in thousandths of its size. It is never painted.
const (
	glyphWidth = 500
	ascent     = 800
	descent    = 200

	fontName = "DroverUnseen"
)

// A font gives each character of a file's text a code, in the order of their first use.
type font struct {
	ref   Ref
	codes map[rune]uint16
	runes []rune // by code, from 1
}

func (f *font) code(r rune) uint16 {
	if f.codes[r] == 0 && len(f.runes) < 0xffff { // which is more than any language has
		f.runes = append(f.runes, r)
		f.codes[r] = uint16(len(f.runes))
	}
	return max(f.codes[r], 1)
}

func (w *Writer) writeFont() {
	const flate = "/Filter/FlateDecode"
	f, file := &w.font, trueType()
	program := w.bytes(fmt.Sprintf("/Length1 %d%s", len(file), flate), pack(file))
	descriptor := w.object("<</Type/FontDescriptor/FontName/%s/Flags 5/FontBBox[0 -%d %d %d]/ItalicAngle 0/Ascent %[4]d/Descent -%[2]d"+
		"/CapHeight %[4]d/StemV 80/FontFile2 %v>>", fontName, descent, glyphWidth, ascent, program)
	glyphs := w.bytes(flate, pack(append([]byte{0, 0}, slices.Repeat([]byte{0, 1}, len(f.runes))...)))
	meanings := w.bytes(flate, pack(f.toUnicode()))
	face := w.object("<</Type/Font/Subtype/CIDFontType2/BaseFont/%s/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>"+
		"/FontDescriptor %v/DW %d/CIDToGIDMap %v>>", fontName, descriptor, glyphWidth, glyphs)
	w.fill(f.ref, "<</Type/Font/Subtype/Type0/BaseFont/%s/Encoding/Identity-H/DescendantFonts[%v]/ToUnicode %v>>", fontName, face, meanings)
}

func (f *font) toUnicode() []byte {
	b := []byte("/CIDInit /ProcSet findresource begin\n12 dict begin\nbegincmap\n" +
		"/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def\n/CMapName /Adobe-Identity-UCS def\n/CMapType 2 def\n" +
		"1 begincodespacerange\n<0000> <ffff>\nendcodespacerange\n")
	for runes := range slices.Chunk(f.runes, 100) { // the most that a section may have
		b = fmt.Appendf(b, "%d beginbfchar\n", len(runes))
		for _, r := range runes {
			b = fmt.Appendf(b, "<%04x> <", f.codes[r])
			for _, unit := range utf16.AppendRune(nil, r) {
				b = fmt.Appendf(b, "%04x", unit)
			}
			b = append(b, ">\n"...)
		}
		b = append(b, "endbfchar\n"...)
	}
	return append(b, "endcmap\nCMapName currentdict /CMap defineresource pop\nend\nend\n"...)
}

// shorts spells values in 16 bits each.
func shorts(values ...int) (b []byte) {
	for _, v := range values {
		b = binary.BigEndian.AppendUint16(b, uint16(v))
	}
	return b
}

// trueType returns a font with an empty glyph 0, and the box as glyph 1.
var trueType = sync.OnceValue(func() []byte {
	const height = ascent + descent
	box := shorts(
		1, 0, -descent, glyphWidth, ascent, // one contour, and its bounds
		3, 0, 0x0101, 0x0101, // its last point, no instructions, and four points on the curve
		0, 0, glyphWidth, 0, -descent, height, 0, -height, // their steps across, and up
		0)
	name := shorts(0, 1, 18, 3, 1, 0x409, 6, 2*len(fontName), 0) // one record: the PostScript name
	for _, r := range fontName {
		name = append(name, 0, byte(r))
	}
	tables := []struct {
		tag  string
		data []byte
	}{
		{"cmap", shorts(0, 1, 3, 1, 0, 12, 4, 24, 0, 2, 2, 0, 0, 0xffff, 0, 0xffff, 1, 0)}, // which maps nothing
		{"glyf", box},
		{"head", shorts(1, 0, 1, 0, 0, 0, 0x5f0f, 0x3cf5, 3, height, 0, 0, 0, 0, 0, 0, 0, 0, 0, -descent, glyphWidth, ascent, 0, 8, 2, 0, 0)},
		{"hhea", shorts(1, 0, ascent, -descent, 0, glyphWidth, 0, 0, glyphWidth, 1, 0, 0, 0, 0, 0, 0, 0, 2)},
		{"hmtx", shorts(glyphWidth, 0, glyphWidth, 0)},
		{"loca", shorts(0, 0, len(box)/2)},
		{"maxp", shorts(1, 0, 2, 4, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0)},
		{"name", name},
		{"post", shorts(3, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0)},
	}
	be := binary.BigEndian
	file, start := shorts(1, 0, len(tables), 128, 3, 16*len(tables)-128), 12+16*len(tables)
	var body []byte
	var head int
	for _, t := range tables {
		at := start + len(body)
		if t.tag == "head" {
			head = at
		}
		body = append(append(body, t.data...), make([]byte, -len(t.data)&3)...)
		file = be.AppendUint32(be.AppendUint32(be.AppendUint32(append(file, t.tag...), checksum(body[at-start:])), uint32(at)), uint32(len(t.data)))
	}
	file = append(file, body...)
	be.PutUint32(file[head+8:], 0xb1b0afba-checksum(file))
	return file
})

func checksum(data []byte) (sum uint32) {
	for word := range slices.Chunk(data, 4) {
		sum += binary.BigEndian.Uint32(word)
	}
	return sum
}
